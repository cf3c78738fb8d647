package handling

import (
	"slices"
	"testing"
)

func TestJQSelectsFieldsOfTheManifest(t *testing.T) {
	manifest := map[string]any{
		"data":     map[string]any{"a/b": "x"},
		"replicas": int64(3),
		"hooks":    []any{map[string]any{"name": "first", "ca": "x"}, map[string]any{"name": "second", "ca": "y"}},
	}
	for expression, want := range map[string][]string{
		`.hooks[]?.ca`:                         {"/hooks/0/ca", "/hooks/1/ca"},
		`.hooks[] | select(.name == "second")`: {"/hooks/1"},
		`.data["a/b"]`:                         {"/data/a~1b"},
		`.replicas | select(. > 2)`:            {"/replicas"},
		`.missing[].ca`:                        nil,
		`.metadata.name`:                       nil,
	} {
		if got := selectedByJQ([]string{expression}, manifest); !slices.Equal(got, want) {
			t.Errorf("%s selects %q, want %q", expression, got, want)
		}
	}
}
