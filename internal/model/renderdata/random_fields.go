package renderdata

import "github.com/gitops-ops/gitops-ops/internal/model/object"

// RandomFields lists the fields of an object to which a chart gives new random values at each render.
type RandomFields struct {
	// Object is an index into Output.Objects.
	Object int
	Fields []object.Path
	// Texts holds the strings of each field.
	// An entry is nil if the field differs between renders in more than the random parts of its strings.
	Texts [][]Text
	// Inputs holds, for each field that is derived from more than chance, a text that changes when the rest does.
	// Such a field is a checksum, or holds a password's salted hash. For any other field the entry is "".
	Inputs []string
	// Stem is the fixed part of the name, for a Job or Pod whose name is random.
	Stem string
}

// Text is a string that contains values that a chart generated at random.
type Text struct {
	// Parts alternates between fixed and random parts. The first and the last part are fixed.
	Parts []string
	// Base64 is set if the field holds the text base64-encoded.
	Base64 bool
}

// FixedParts returns the parts that are the same at each render.
func (t Text) FixedParts() (parts []string) {
	for i := 0; i < len(t.Parts); i += 2 {
		parts = append(parts, t.Parts[i])
	}
	return parts
}

// Strings takes the values found at a field path.
// If there is exactly one, and it is a string or a list of strings, it returns those strings.
// Otherwise it returns nil.
func Strings(values []any) (texts []string) {
	if len(values) != 1 {
		return nil
	}
	if items, isList := values[0].([]any); isList {
		values = items
	}
	for _, value := range values {
		text, isText := value.(string)
		if !isText {
			return nil
		}
		texts = append(texts, text)
	}
	return texts
}
