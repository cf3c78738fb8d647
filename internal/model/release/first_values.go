package release

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// firstValues maps each random value of this render to the value that the chart generated the first time.
type firstValues map[string]string

// recoverFirstValues reads the first values back from the earlier content of the random fields.
// Secrets are read last, so their values win.
func recoverFirstValues(objects []object.Object, random []renderdata.RandomFields, past Past) firstValues {
	known := firstValues{}
	for _, fromSecrets := range []bool{false, true} {
		for _, entry := range slices.Backward(random) {
			id := objects[entry.Object].ID()
			if id.IsSecret() != fromSecrets {
				continue
			}
			earlier := past.Object(id).WithDataAndStringData()
			for i, field := range entry.Fields {
				known.learn(entry.Texts[i], renderdata.Strings(field.Values(earlier)))
			}
		}
	}
	return known
}

// learn records the first values of the random parts in a field's texts, given the field's earlier strings.
func (f firstValues) learn(texts []renderdata.Text, earlier []string) {
	for i, text := range texts {
		decoded := decodeLike(text, earlier)
		isOneString := len(texts) == 1 && len(decoded) == 1
		if isOneString && isWhollyRandom(text) {
			f[text.Parts[1]] = decoded[0]
			continue
		}
		if len(texts) == len(decoded) {
			learned := f.learnFromMatches(text.Parts, matchRandomParts(text.Parts, "(?s)", decoded[i]))
			if learned {
				continue
			}
		}
		// Match each line separately, so that a change to the lines around it does not matter.
		for _, line := range linesWithRandomParts(text.Parts) {
			f.learnFromMatches(line, matchRandomParts(line, "(?m)", decoded...))
		}
	}
}

// isWhollyRandom reports whether a text is one random value with nothing around it.
func isWhollyRandom(text renderdata.Text) bool {
	return slices.Equal(text.FixedParts(), []string{"", ""})
}

// matchRandomParts finds the fixed parts in the earlier strings.
// For each match, it returns the texts that are in the place of the random parts.
func matchRandomParts(parts []string, flags string, earlier ...string) (found [][]string) {
	pattern := flags + "^" + regexp.QuoteMeta(parts[0])
	for i := 2; i < len(parts); i += 2 {
		pattern += "(.*?)" + regexp.QuoteMeta(parts[i])
	}
	compiled, err := regexp.Compile(pattern + "$")
	if err != nil { // a part is not UTF-8
		return nil
	}
	for _, text := range earlier {
		for _, match := range compiled.FindAllStringSubmatch(text, -1) {
			found = append(found, match[1:])
		}
	}
	return found
}

// learnFromMatches records the values of a match if it is the only one whose values are as long as the random parts.
// A longer value may include text that git has since removed. It reports whether there was exactly one such match.
func (f firstValues) learnFromMatches(parts []string, matches [][]string) bool {
	for i := 1; i < len(parts); i += 2 {
		matches = slices.DeleteFunc(matches, func(values []string) bool { return len(values[i/2]) != len(parts[i]) })
	}
	if len(matches) != 1 {
		return false
	}
	for i := 1; i < len(parts); i += 2 {
		f[parts[i]] = matches[0][i/2]
	}
	return true
}

// matchesFixedParts reports whether each earlier string differs from its text only in the random parts.
func matchesFixedParts(texts []renderdata.Text, earlier []string) bool {
	return slices.EqualFunc(texts, earlier, func(text renderdata.Text, previous string) bool {
		return len(matchRandomParts(text.Parts, "(?s)", decodeLike(text, []string{previous})...)) > 0
	})
}

// linesWithRandomParts splits the parts of a text into lines.
// It returns the parts of each line that has a random part.
func linesWithRandomParts(parts []string) (lines [][]string) {
	var line []string
	for i, part := range parts {
		end := strings.IndexByte(part, '\n')
		if i%2 == 1 || end < 0 {
			line = append(line, part)
			continue
		}
		lines = append(lines, append(line, part[:end]))
		line = []string{part[strings.LastIndexByte(part, '\n')+1:]}
	}
	return slices.DeleteFunc(append(lines, line), func(line []string) bool { return len(line) == 1 })
}

// decodeLike returns the earlier strings, base64-decoded if the text's field is base64-encoded.
func decodeLike(text renderdata.Text, earlier []string) []string {
	earlier = slices.Clone(earlier)
	if text.Base64 {
		for i := range earlier {
			decoded, _ := base64.StdEncoding.DecodeString(earlier[i]) // invalid base64 matches nothing
			earlier[i] = string(decoded)
		}
	}
	return earlier
}

// fill returns the texts with each random part replaced by its first value.
// It reports whether all first values were known.
func (f firstValues) fill(texts []renderdata.Text) (filled []any, complete bool) {
	complete = true
	for _, text := range texts {
		parts := slices.Clone(text.Parts)
		for i := 1; i < len(parts); i += 2 {
			if first, known := f[parts[i]]; known {
				parts[i] = first
			} else {
				complete = false
			}
		}
		whole := strings.Join(parts, "")
		if text.Base64 {
			whole = base64.StdEncoding.EncodeToString([]byte(whole))
		}
		filled = append(filled, whole)
	}
	return filled, complete
}

// takeNewHashes makes the salted hashes of this render count as the first, because their password has changed.
func (f firstValues) takeNewHashes(texts []renderdata.Text) {
	const bcryptPrefix = "$2a$"
	for _, text := range texts {
		for i := 1; i < len(text.Parts); i += 2 {
			if strings.Contains(text.Parts[i], bcryptPrefix) {
				f[text.Parts[i]] = text.Parts[i]
			}
		}
	}
}

// restore gives an object's random fields their first values. If a field's random part cannot be found,
// the field keeps its whole earlier value. frozen lists the fields for which that discards a change in git.
// hasNewInputs marks the checksums and hashes that must follow git.
func (f firstValues) restore(
	o object.Object, random renderdata.RandomFields, earlier object.Object, hasNewInputs []bool,
) (_ object.Object, frozen []string) {
	earlierContent := earlier.WithDataAndStringData()
	for i, field := range random.Fields {
		texts := random.Texts[i]
		isNewChecksum := hasNewInputs[i] && texts == nil
		if field.String() == "metadata.name" || isNewChecksum {
			continue
		}
		earlierValues := field.Values(earlierContent)
		// The field's own earlier value wins over those of other fields.
		known := maps.Clone(f)
		known.learn(texts, renderdata.Strings(earlierValues))
		if hasNewInputs[i] {
			known.takeNewHashes(texts)
		}
		filled, complete := known.fill(texts)
		switch {
		case texts != nil && (complete || len(earlierValues) == 0):
			if _, isList := field.Values(o.Content)[0].([]any); isList {
				o.Content = fields.With(o.Content, field, filled)
			} else {
				o.Content = fields.With(o.Content, field, filled[0])
			}
		case len(earlierValues) > 0:
			o.Content = fields.With(o.Content, field, earlierValues[0])
			if texts != nil && !matchesFixedParts(texts, renderdata.Strings(earlierValues)) {
				frozen = append(frozen, field.String())
			}
		}
	}
	return o, frozen
}
