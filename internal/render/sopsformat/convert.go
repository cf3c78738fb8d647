package sopsformat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/getsops/sops/v3"
)

var metadataPatterns = map[Format]*regexp.Regexp{
	JSON:   regexp.MustCompile(`(?s)^\s*\{.*"sops"\s*:\s*\{.*"(mac"\s*:\s*"ENC\[|lastmodified")`),
	Dotenv: regexp.MustCompile(`(?m)^sops_(mac=ENC\[|lastmodified=)`),
	INI:    regexp.MustCompile(`(?ms)^\[sops\].*^(mac\s*=\s*ENC\[|lastmodified\s*=)`),
	YAML:   regexp.MustCompile(`(?ms)^sops:.*\b(mac: ["']?ENC\[|lastmodified:)`),
}

// HasMetadata reports whether a file has SOPS's metadata in this format, even if the file cannot be parsed.
func (f Format) HasMetadata(data []byte) bool { return f != Binary && metadataPatterns[f].Match(data) }

// Decrypted is a file before and after its decryption.
type Decrypted struct {
	Name             string
	Encrypted, Plain []byte
}

// ForKey returns the plaintext in the format that a Secret's key implies, as Flux does.
// A key that implies none gets the file's string "data", if that is all it has. Its error quotes nothing.
func (d Decrypted) ForKey(key string) ([]byte, error) {
	from, to := d.format(), ForName(key)
	if strings.HasSuffix(key, ".dockerconfigjson") {
		to = JSON
	}
	if from == to || from == Binary {
		return d.Plain, nil
	}
	unfit := fmt.Errorf("its plaintext is %s that cannot be written as %s, which the key %s asks for", from, to, key)
	branches, err := from.Parse(d.Plain)
	var branch sops.TreeBranch
	isOneDocument := err == nil && len(branches) == 1
	if isOneDocument {
		branch = branches[0]
	}
	if to != YAML && to != Dotenv { // only those have a place for every comment
		branch = withoutComments(branch).(sops.TreeBranch)
	}
	if to == Binary && !IsBinary(branch) {
		return d.Plain, nil
	}
	if !isOneDocument || !to.canHold(branch) {
		return nil, unfit
	}
	converted, err := to.Print(branch)
	if err != nil {
		return nil, unfit
	}
	return converted, nil
}

// canHold reports whether a document is nested as the format needs.
func (f Format) canHold(branch sops.TreeBranch) bool {
	isNoSection := func(item sops.TreeItem) bool {
		section, isMap := item.Value.(sops.TreeBranch)
		return !isMap || slices.ContainsFunc(section, isNested)
	}
	switch f {
	case Dotenv:
		return !slices.ContainsFunc(branch, isNested)
	case INI:
		return !slices.ContainsFunc(branch, isNoSection)
	}
	return true
}

// withoutComments returns a copy of a value of SOPS's tree, of the same type.
func withoutComments(value any) any {
	switch value := value.(type) {
	case sops.TreeBranch:
		var kept sops.TreeBranch
		for _, item := range value {
			if _, isComment := item.Key.(sops.Comment); !isComment {
				kept = append(kept, sops.TreeItem{Key: item.Key, Value: withoutComments(item.Value)})
			}
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			if _, isComment := item.(sops.Comment); !isComment {
				kept = append(kept, withoutComments(item))
			}
		}
		return kept
	}
	return value
}

// format returns the format of the plaintext.
func (d Decrypted) format() Format {
	for _, format := range []Format{JSON, Dotenv, INI, YAML} {
		if !format.HasMetadata(d.Encrypted) {
			continue
		}
		if format == JSON && ForName(d.Name) != JSON && holdsOnlyData(d.Encrypted) {
			return Binary
		}
		return format
	}
	return Binary
}

func holdsOnlyData(encryptedJSON []byte) bool {
	branch, err := parseJSON(encryptedJSON)
	isMetadata := func(item sops.TreeItem) bool { return item.Key == "sops" }
	return err == nil && IsBinary(slices.DeleteFunc(branch, isMetadata))
}

func isNested(item sops.TreeItem) bool {
	switch item.Value.(type) {
	case sops.TreeBranch, []any:
		return true
	}
	return false
}
