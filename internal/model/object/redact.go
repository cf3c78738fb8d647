package object

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Redacted replaces a secret value in text.
const Redacted = "(redacted)"

// Values shorter than this occur in ordinary words and numbers, so they are hidden only where they are quoted.
const minUnquotedSecretLength = 5

// LastAppliedAnnotation is where kubectl keeps a copy of a whole manifest, a Secret's values included.
const LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// Redactor removes the values of known Secrets from text that others wrote, such as a server's error.
// The zero value removes nothing.
type Redactor struct {
	replacer *strings.Replacer
	objects  []Object
}

// NewRedactor hides the values of Secrets and of secret fields: plain, base64, escaped, and line by line.
func NewRedactor(objects ...Object) Redactor { return newRedactor(encodings, objects) }

// NewValueRedactor hides secret values that no object holds yet.
func NewValueRedactor(values []string) Redactor {
	data := make([]any, len(values))
	for i, value := range values {
		data[i] = value
	}
	return NewRedactor(Object{Content: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": data}})
}

// NewCopyRedactor returns a Redactor for text that must stay readable, such as another object in a diff.
// It hides only values that cannot appear by chance.
// Hiding "postgres" or "false" would garble the text, and would give the value away.
func NewCopyRedactor(objects ...Object) Redactor { return newRedactor(distinctiveEncodings, objects) }

var (
	// ordinaryValue matches a short text, a single word, or a number.
	ordinaryValue = regexp.MustCompile(`^(.{0,7}|[A-Za-z][a-z]{0,10}|[0-9.]{0,11})$`)
	// keyMaterialLine matches a line of a multi-line value that looks like a key, or like a part of one.
	keyMaterialLine = regexp.MustCompile(`^[A-Za-z0-9+/=_-]{20,}$`)
)

// IsDistinctive reports whether a value is so distinctive that it cannot appear in a text by chance.
func IsDistinctive(value string) bool { return !ordinaryValue.MatchString(value) }

// distinctiveEncodings returns the encodings of a value that cannot appear in a text by chance.
func distinctiveEncodings(value string) []string {
	plain := value
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(decoded) {
		plain = string(decoded)
	}
	return slices.DeleteFunc(encodings(value), func(form string) bool {
		if ordinaryValue.MatchString(form) {
			return true
		}
		isSingleLineOfValue := len(form) < len(strings.TrimSpace(plain))
		return isSingleLineOfValue && !keyMaterialLine.MatchString(form)
	})
}

func newRedactor(encodingsOf func(string) []string, objects []Object) Redactor {
	replacements := map[string]string{}
	for _, o := range objects {
		for _, value := range o.secretValues() {
			for _, form := range encodingsOf(value) {
				if len(form) >= minUnquotedSecretLength {
					replacements[form] = Redacted
				} else if form != "" {
					replacements[`"`+form+`"`] = `"` + Redacted + `"`
				}
			}
		}
	}
	// The replacer tries its pairs in order, so a value must come before its own prefix.
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	var pairs []string
	for _, form := range slices.SortedFunc(maps.Keys(replacements), longestFirst) {
		pairs = append(pairs, form, replacements[form])
	}
	return Redactor{strings.NewReplacer(pairs...), objects}
}

func (o Object) secretValues() (values []string) {
	id := o.ID()
	for _, field := range o.SecretFields {
		values = append(values, scalarTexts(field.Values(o.Content))...)
	}
	// In a fully encrypted manifest, a secret field may repeat the object's name or namespace.
	// Every message about the object shows those, so they are not hidden.
	values = slices.DeleteFunc(values, func(value string) bool { return value == id.Name || value == id.Namespace })
	if id.IsSecret() {
		for _, field := range secretDataFields {
			values = append(values, scalarTexts(o.Content[field])...)
		}
	}
	return values
}

// With returns a Redactor that hides the values of more Secrets.
func (r Redactor) With(more ...Object) Redactor {
	return NewRedactor(slices.Concat(r.objects, more)...)
}

// Redact returns text without any known value.
func (r Redactor) Redact(text string) string {
	if r.replacer == nil {
		return text
	}
	return r.replacer.Replace(text)
}

// RedactContent returns a copy of an object's content without any known value.
func (r Redactor) RedactContent(content map[string]any) map[string]any {
	return Map(ReplaceScalars(content, func(scalar any) any {
		if text, isText := scalar.(string); isText {
			return r.Redact(text)
		}
		return scalar
	}))
}

// scalarTexts returns every scalar inside value, as text.
// It accepts any shape, because errors tend to quote the values of a malformed Secret.
func scalarTexts(value any) []string {
	var found []string
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, field := range value {
			found = append(found, scalarTexts(field)...)
		}
	case []any:
		for _, item := range value {
			found = append(found, scalarTexts(item)...)
		}
	default:
		found = append(found, fmt.Sprint(value))
	}
	return found
}

// encodings returns the forms in which a secret value may appear in a text: base64-encoded or decoded, escaped for Go
// or JSON, and line by line.
func encodings(value string) []string {
	forms := []string{base64.StdEncoding.EncodeToString([]byte(value))}
	texts := []string{value}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
		texts = append(texts, string(decoded))
	}
	for _, text := range texts {
		inGo := strconv.Quote(text)
		inJSON, _ := json.Marshal(text) // a string always encodes
		forms = append(forms, text, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]))
		for line := range strings.Lines(text) {
			forms = append(forms, strings.TrimSpace(line))
		}
	}
	return forms
}
