package render

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// renderFile adds the manifests of a plain YAML or JSON file.
// A file with neither apiVersion nor kind is skipped with a warning, unless it has a metadata.name.
func (r *renderer) renderFile(file string) {
	data, err := r.readFile(file)
	if err != nil {
		r.fail(unreadableProblem(file, err))
		return
	}
	documents, problems := r.parse(file, data)
	r.fail(problems...)
	if slices.ContainsFunc(documents, declaresKustomization) {
		r.fail(problemAt(file, 0, misnamedKustomization))
		return
	}
	if len(documents) > 0 && !slices.ContainsFunc(documents, resemblesManifest) {
		r.warn(problemAt(file, 0, "skipped: it has neither apiVersion nor kind"))
		r.recordEmpty(file, isNoManifest)
		return
	}
	// In a file with a manifest, any other document is an error. It is most likely the second half of the manifest, cut
	// off by a stray ---.
	manifests, problems := flattenLists(file, documents)
	r.fail(problems...)
	for _, manifest := range manifests {
		r.add(object.Map(document.Value(manifest)), origin{locate: locateIn(file, manifest)})
	}
}

func locateIn(file string, manifest *yaml.Node) locator {
	return func(keys ...string) object.Position {
		return object.Position{File: file, Line: document.Line(manifest, keys...)}
	}
}

func resemblesManifest(node *yaml.Node) bool {
	for key := range document.Fields(node) {
		key = strings.TrimSpace(key)
		if strings.EqualFold(key, "apiVersion") || strings.EqualFold(key, "kind") {
			return true
		}
	}
	if document.Field(node, "metadata", "name") != nil {
		return true
	}
	// With no plain space after its colons, a whole manifest parses as one string.
	if strings.Contains(document.Text(node), "apiVersion:") {
		return true
	}
	return slices.ContainsFunc(document.Items(node), func(item *yaml.Node) bool {
		return document.Field(item, "kind") != nil && document.Field(item, "metadata") != nil
	})
}

// flattenLists replaces each List by its items.
func flattenLists(file string, nodes []*yaml.Node) (manifests []*yaml.Node, problems object.Problems) {
	for _, node := range nodes {
		kind := document.Text(document.Field(node, "kind"))
		items := document.Field(node, "items")
		switch {
		case node.Kind != yaml.MappingNode:
			problems = append(problems, problemAt(file, node.Line,
				"expected an object with apiVersion and kind; "+
					"separate objects with ---, or make them the items of a List"))
		case !isList(kind, items != nil, document.Text(document.Field(node, "metadata", "name"))):
			manifests = append(manifests, node)
		case !isSequenceOrNull(items):
			problems = append(problems, problemAt(file, document.Line(node, "items"), kind+" needs a list under items"))
		default:
			inferItemTypes(node, strings.TrimSuffix(kind, "List"))
			inner, innerProblems := flattenLists(file, items.Content)
			manifests = append(manifests, inner...)
			problems = append(problems, innerProblems...)
		}
	}
	return manifests, problems
}

// isList distinguishes a list such as ConfigMapList from a custom kind such as AllowList, which has a name.
func isList(kind string, hasItems bool, name string) bool {
	if kind == "List" {
		return true
	}
	return strings.HasSuffix(kind, "List") && hasItems && name == ""
}

// isSequenceOrNull is false for a field that is absent.
func isSequenceOrNull(field *yaml.Node) bool {
	if field == nil {
		return false
	}
	return field.Kind == yaml.SequenceNode || document.IsNull(field)
}

// inferItemTypes fills in what the API server leaves out of a typed list, as kubectl does.
func inferItemTypes(list *yaml.Node, kind string) {
	for _, item := range document.Items(document.Field(list, "items")) {
		if kind != "" && document.Field(item, "kind") == nil && document.Field(item, "apiVersion") == nil {
			document.SetText(item, kind, "kind")
			document.SetText(item, document.Text(document.Field(list, "apiVersion")), "apiVersion")
		}
	}
}

// decodeObject reads the JSON that CUE or kustomize wrote, with numbers as a plain file would have them.
func decodeObject(data []byte) (map[string]any, error) {
	documents, problems := document.Parse("", data)
	if len(problems) > 0 {
		return nil, errors.New(problems[0].Message)
	}
	if len(documents) != 1 {
		return nil, errors.New("expected one object")
	}
	return object.Map(document.Value(documents[0])), nil
}
