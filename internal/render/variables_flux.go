package render

import (
	"strings"

	kubeyaml "sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// fillTextAsFlux fills in one string of a Sync that stands for a Kustomization. Flux fills in the text that kustomize
// prints, and parses the result. So the quotes in the file do not count, and a value may be a list or a map.
func (s substitution) fillTextAsFlux(text string, keys []string, position object.Position) any {
	hideNames := s.isSecret(text, keys) && !wholeVariable.MatchString(text)
	filled := s.expand(text, position, hideNames)
	if filled == text || strings.Contains(text, "\n") || !isPrintedUnquoted(text) {
		return filled
	}
	converted, err := kubeyaml.YAMLToJSON([]byte("value: " + filled))
	if err != nil {
		return filled // Flux fails here, so no repository relies on that
	}
	parsed, err := decodeObject(converted)
	if err != nil || len(parsed) != 1 {
		return filled
	}
	if _, isText := parsed["value"].(string); !isText && isStringOnlyField(keys) {
		return filled // the API server would refuse what Flux makes of it
	}
	return parsed["value"]
}
