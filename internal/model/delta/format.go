package delta

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Placeholders for values that cannot be shown.
const (
	hidden    = "(hidden)"
	encrypted = "(unknown: encrypted)"
)

var (
	certificateBlock = regexp.MustCompile(`-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----`)
	privateKeyBlock  = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(-----END [A-Z ]*-----|$)`)
	// Tools keep copies of whole manifests in annotations. A patch or a ConfigMap may hold a manifest too.
	secretKind = regexp.MustCompile(`(?i)kind\\?["']?\s*:\s*\\?["']?Secret\b`)
	secretData = regexp.MustCompile(`\b(data|stringData)\\?["']?\s*:`)
	plainText  = regexp.MustCompile(`^[A-Za-z0-9/_(-]([^#"'\\\n\t]*[^#"'\\\s:])?$`)
)

// formatLeaf returns the lines of a scalar node, with secrets hidden and certificates described.
func (c *comparer) formatLeaf(n *node) []string {
	text, isText := n.scalar.(string)
	switch {
	case isText && object.HoldsCiphertext(text):
		return []string{encrypted}
	case n.secret:
		return formatSecretText(text)
	case !isText:
		return []string{formatScalar(n.scalar)}
	case n.inSecret || secretKind.MatchString(text):
		text = hideData(text)
	}
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		switch {
		case strings.Contains(string(decoded), "-----BEGIN "):
			text = string(decoded)
		case c.redactor.Redact(string(decoded)) != string(decoded):
			return []string{object.Redacted}
		case len(decoded) > maxShownBinary && !utf8.Valid(decoded):
			return []string{fmt.Sprintf("(%d bytes, SHA-256 %.4x)", len(decoded), sha256.Sum256(decoded))}
		}
	}
	described := certificateBlock.ReplaceAllStringFunc(text, describeCertificate)
	described = privateKeyBlock.ReplaceAllLiteralString(described, "(private key, hidden)")
	if described != text || n.isMultiline() || n.asLines {
		shown := c.redactor.Redact(described)
		return strings.Split(strings.TrimSuffix(shown, "\n"), "\n")
	}
	return []string{formatScalar(c.redactor.Redact(text))}
}

func (n *node) isMultiline() bool {
	return strings.Contains(strings.TrimSuffix(object.String(n.scalar), "\n"), "\n")
}

// hideData hides everything under each data or stringData key in a text.
// The text may be a manifest, or a script that holds one.
func hideData(text string) string {
	var lines []string
	keyIndent := -1 // of the key whose value is being hidden, or -1 outside such a value
	openBraces := 0
	for line := range strings.SplitSeq(text, "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		isBlank := indent == len(line)
		isInValue := keyIndent >= 0 && (indent > keyIndent || openBraces > 0 || isBlank)
		value := line
		if isInValue {
			if !isBlank {
				line = line[:indent] + hidden
			}
		} else if key := secretData.FindStringIndex(line); key != nil {
			keyIndent = indent
			openBraces = 0
			value = line[key[1]:]
			if strings.TrimSpace(value) != "" {
				line = line[:key[1]] + " " + hidden
			}
		} else {
			keyIndent = -1
		}
		lines = append(lines, line)
		openBraces += strings.Count(value, "{") - strings.Count(value, "}")
	}
	return strings.Join(lines, "\n")
}

// maxShownBinary is the size in bytes above which binary data is summarized.
// Shorter values are shown, since digests and names often happen to be valid base64.
const maxShownBinary = 128

// formatSecretText describes the certificates in a secret text, and hides the rest.
// A certificate is not secret, since it is sent to every peer.
func formatSecretText(text string) (lines []string) {
	rest := certificateBlock.ReplaceAllStringFunc(text, func(block string) string {
		described := describeCertificate(block)
		if described == block {
			return block
		}
		lines = append(lines, described)
		return ""
	})
	if len(lines) == 0 || strings.TrimSpace(rest) != "" {
		lines = append(lines, hidden)
	}
	return lines
}

func describeCertificate(block string) string {
	encoded := strings.Join(strings.Fields(certificateBlock.FindStringSubmatch(block)[1]), "")
	der, _ := base64.StdEncoding.DecodeString(encoded) // bad base64 fails to parse below
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return block
	}
	profile := certs.Chain{certificate}.Profile()
	text := fmt.Sprintf("(certificate %s, issuer %q, expires %s",
		certs.Describe(certificate), certificate.Issuer.String(), certificate.NotAfter.UTC().Format(time.DateOnly))
	if names := profile.Names(); len(names) > 0 {
		text += ", for " + strings.Join(names, " ")
	}
	// An authority's usages matter only where they restrict the certificates below it.
	if !certificate.IsCA || len(certificate.ExtKeyUsage)+len(certificate.UnknownExtKeyUsage) > 0 {
		text += ", usages " + strings.Join(profile.Usages, " ")
	}
	return text + ")"
}

// formatScalar returns a scalar as YAML. It quotes a string that YAML would read as anything else.
func formatScalar(scalar any) string {
	text, isText := scalar.(string)
	if !isText {
		encoded, _ := json.Marshal(scalar) // the value came from JSON
		return string(encoded)
	}
	var parsed any
	if plainText.MatchString(text) && yaml.Unmarshal([]byte(text), &parsed) == nil && parsed == scalar {
		return text
	}
	return strconv.Quote(text)
}

// formatNode returns a node as lines of YAML.
func (c *comparer) formatNode(n *node, op Op) (lines []Line) {
	switch {
	case len(n.fields) > 0:
		for _, key := range n.keys() {
			lines = append(lines, c.formatField(key, n.fields[key], op)...)
		}
	case len(n.items) > 0:
		for _, item := range n.items {
			lines = append(lines, c.formatChild("-", item, true, op)...)
		}
	case n.fields != nil:
		lines = []Line{{Op: op, Text: "{}"}}
	case n.isList:
		lines = []Line{{Op: op, Text: "[]"}}
	default:
		for _, text := range c.formatLeaf(n) {
			lines = append(lines, Line{Op: op, Text: text})
		}
	}
	if lines[0].Note == "" {
		lines[0].Note = n.note
	}
	return lines
}

func (c *comparer) formatField(key string, value *node, op Op) []Line {
	prefix := formatScalar(c.redactor.Redact(key)) + ":"
	inline := len(value.fields)+len(value.items) == 0
	if inline && value.scalar != nil && len(c.formatLeaf(value)) > 1 {
		prefix += " |"
		inline = false
	}
	return c.formatChild(prefix, value, inline, op)
}

// formatChild returns a node after its prefix, a key or "-". With inline, the node starts on the prefix's line.
func (c *comparer) formatChild(prefix string, child *node, inline bool, op Op) []Line {
	lines := c.formatNode(child, op)
	if inline {
		lines[0].Text = prefix + " " + lines[0].Text
	} else {
		lines = slices.Insert(lines, 0, Line{Op: op, Text: prefix})
	}
	if child.isList && prefix != "-" {
		return lines // a list is not indented under its key
	}
	for i := 1; i < len(lines); i++ {
		lines[i].Text = "  " + lines[i].Text
	}
	return lines
}
