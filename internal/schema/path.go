package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Path leads to one value of an object. Unlike an object.Path, it names list items by their index.
type Path []Step

// Step is a key of a map, or an item of a list.
type Step struct {
	Key    string
	IsItem bool
	Index  int
}

func (p Path) field(key string) Path { return append(slices.Clip(p), Step{Key: key}) }

func (p Path) item(index int) Path { return append(slices.Clip(p), Step{IsItem: true, Index: index}) }

// contains reports whether other is p, or lies below it.
func (p Path) contains(other Path) bool {
	return len(p) <= len(other) && slices.Equal(p, other[:len(p)])
}

func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		if step.IsItem {
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
			continue
		}
		key := object.Path{{Key: step.Key}}.String()
		if i > 0 && !strings.HasPrefix(key, "[") {
			text.WriteString(".")
		}
		text.WriteString(key)
	}
	return text.String()
}

// in returns what the step leads to in a map or list, or nil.
func (s Step) in(value any) any {
	if !s.IsItem {
		return object.Field(value, s.Key)
	}
	if items := object.List(value); s.Index < len(items) {
		return items[s.Index]
	}
	return nil
}

func (p Path) in(value any) any {
	for _, step := range p {
		value = step.in(value)
	}
	return value
}

// parseServerPath reads a path as the API server's validators write it.
// They do not quote a key that has dots, so only the content tells where a key ends.
func parseServerPath(text string, content map[string]any) Path {
	var path Path
	var value any = content
	for rest := text; rest != ""; {
		var step Step
		step, rest = cutStep(strings.TrimPrefix(rest, "."), value)
		path = append(path, step)
		value = step.in(value)
	}
	return path
}

// cutStep returns the first step of a path that begins at value, and the rest of the path.
func cutStep(text string, value any) (step Step, rest string) {
	if _, isList := value.([]any); isList {
		number, rest, _ := strings.Cut(strings.TrimPrefix(text, "["), "]")
		if index, err := strconv.Atoi(number); err == nil && index >= 0 {
			return Step{IsItem: true, Index: index}, rest
		}
	}
	// A field that the object lacks ends the path.
	step = Step{Key: text}
	longest := 0
	for key := range object.Map(value) {
		for _, written := range []string{key, "[" + key + "]"} {
			after, found := strings.CutPrefix(text, written)
			endsStep := after == "" || after[0] == '.' || after[0] == '['
			if found && endsStep && len(written) > longest {
				step, rest, longest = Step{Key: key}, after, len(written)
			}
		}
	}
	return step, rest
}
