package render

import (
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// passthroughContent returns a manifest as kustomize would output it. It returns false if only kustomize can tell.
func passthroughContent(root *yaml.Node) (map[string]any, bool) {
	if root.Kind != yaml.MappingNode || !survivesKustomize(root, false) {
		return nil, false
	}
	content := object.Map(document.Value(root))
	metadata := object.Map(content, "metadata")
	if !hasOrdinaryIdentity(content) {
		return nil, false
	}
	if !isOrdinaryStringMap(metadata["labels"]) || !isOrdinaryStringMap(metadata["annotations"]) {
		return nil, false
	}
	if len(object.Map(metadata, "annotations")) == 0 {
		delete(metadata, "annotations")
	}
	return content, true
}

// hasOrdinaryIdentity reports whether a manifest is a single object with an apiVersion, a kind and a name.
// Its namespace may be absent, but not empty.
func hasOrdinaryIdentity(content map[string]any) bool {
	kind := object.String(content, "kind")
	if object.String(content, "apiVersion") == "" || kind == "" || strings.HasSuffix(kind, "List") {
		return false
	}
	metadata := object.Map(content, "metadata")
	if object.String(metadata, "name") == "" {
		return false
	}
	_, hasNamespace := metadata["namespace"]
	return !hasNamespace || object.String(metadata, "namespace") != ""
}

// isOrdinaryStringMap reports whether labels or annotations are absent, or hold only strings that kustomize ignores.
func isOrdinaryStringMap(field any) bool {
	entries, isMap := field.(map[string]any)
	if !isMap {
		return field == nil
	}
	for key, value := range entries {
		_, isText := value.(string)
		isForKustomize := strings.Contains(key, "config.kubernetes.io/") || strings.Contains(key, "config.k8s.io/")
		if !isText || key == "" || isForKustomize {
			return false
		}
	}
	return true
}

var ordinaryNumber = regexp.MustCompile(`^(0[0-7]{0,6}|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]{0,6})\.[0-9]{1,6})$`)

// survivesKustomize reports whether YAML means the same to kubectl before and after kustomize has read and written it.
// The two differ on yes, no, on, off, y and n, which kustomize keeps as strings, and on a date, which it turns into a
// timestamp. They agree on numbers such as 0644, 0x1A4, 1e3 and 1_000, though only ordinary numbers pass here.
func survivesKustomize(node *yaml.Node, inFlow bool) bool {
	if node.Style&(yaml.TaggedStyle|yaml.FoldedStyle) != 0 {
		return false
	}
	if node.Kind == yaml.ScalarNode {
		return scalarSurvives(node, inFlow)
	}
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if isKey && !isOrdinaryKey(child) {
			return false
		}
		if node.Kind == yaml.SequenceNode && document.IsNull(child) {
			return false
		}
		if !survivesKustomize(child, inFlow || node.Style&yaml.FlowStyle != 0) {
			return false
		}
	}
	return true
}

func isOrdinaryKey(key *yaml.Node) bool {
	return key.ShortTag() == "!!str" && key.Value != "<<" && key.Value != sourceMarker
}

func scalarSurvives(node *yaml.Node, inFlow bool) bool {
	switch node.ShortTag() {
	case "!!str":
		if node.Style&(yaml.DoubleQuotedStyle|yaml.LiteralStyle) != 0 {
			return true
		}
		_, isText := document.Value(node).(string) // to kubectl, yes and no are booleans
		return isText && !strings.ContainsFunc(node.Value, func(r rune) bool { return !unicode.IsPrint(r) })
	case "!!int", "!!float":
		return ordinaryNumber.MatchString(node.Value)
	case "!!bool":
		return true
	case "!!null":
		return node.Value != "" || !inFlow // {a: } is written back as {a: ''}
	}
	return false
}
