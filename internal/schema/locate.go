package schema

import (
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Locator finds the line of a fault's field.
type Locator struct {
	files   fs.FS
	patches []string
	// manifests caches the objects that each file has.
	manifests map[string][]*yaml.Node
}

// NewLocator takes the repository, and those of its files that may patch objects.
func NewLocator(files fs.FS, patches []string) *Locator {
	return &Locator{files: files, patches: patches, manifests: map[string][]*yaml.Node{}}
}

// Position returns where a fault's field is written: in the object's own file, or in a patch.
// For a missing field it is where its parent is written. Failing all that, it is the object's position.
func (l *Locator) Position(fault Fault) object.Position {
	o := fault.Object
	if o.FromChart { // a template's lines are not those of its output
		return o.Position
	}
	field := fault.Field
	if fault.problem == isRequired {
		field = field[:len(field)-1]
	}
	if len(field) == 0 {
		return o.Position
	}

	var candidates []object.Position
	for _, file := range slices.Concat([]string{o.Position.File}, l.patches) {
		for _, manifest := range l.manifestsIn(file) {
			node, line := findField(manifest, o.Content, field)
			if node == nil || !describes(manifest, file, o) {
				continue
			}
			position := object.Position{File: file, Line: line}
			if reflect.DeepEqual(document.Value(node), field.in(o.Content)) {
				return position
			}
			candidates = append(candidates, position)
		}
	}
	if len(candidates) > 0 { // a variable or a patch has changed the value
		return candidates[0]
	}
	return o.Position
}

func (l *Locator) manifestsIn(file string) []*yaml.Node {
	if manifests, isRead := l.manifests[file]; isRead {
		return manifests
	}
	// A file of CUE, or of another repository, only costs the field's line.
	data, _ := fs.ReadFile(l.files, file)
	documents, _ := document.Parse(file, data)
	var manifests []*yaml.Node
	for _, node := range documents {
		manifests = append(manifests, node)
		manifests = append(manifests, document.Items(document.Field(node, "items"))...)
	}
	l.manifests[file] = manifests
	return manifests
}

// describes reports whether a manifest in a file is the object's own, or a patch for it.
func describes(manifest *yaml.Node, file string, o object.Object) bool {
	if document.Text(document.Field(manifest, "kind")) != o.ID().Kind {
		return false
	}
	if file == o.Position.File {
		return manifest.Line == o.Position.Line
	}
	// A patch has the name from before kustomize added a prefix or suffix.
	name := document.Text(document.Field(manifest, "metadata", "name"))
	return name != "" && strings.Contains(o.ID().Name, name)
}

// findField returns a field's node and the line of its key, or nil. value is what node was rendered into.
func findField(node *yaml.Node, value any, field Path) (found *yaml.Node, line int) {
	for _, step := range field {
		value = step.in(value)
		if step.IsItem {
			node = findItem(document.Items(node), step.Index, object.String(value, "name"))
		} else {
			line = document.Line(node, step.Key)
			node = document.Field(node, step.Key)
		}
		if node == nil {
			return nil, 0
		}
		if step.IsItem {
			line = node.Line
		}
	}
	return node, line
}

// findItem prefers an item's name to its index, since a patch can move it.
func findItem(items []*yaml.Node, index int, name string) *yaml.Node {
	hasName := func(item *yaml.Node) bool {
		written := document.Text(document.Field(item, "name"))
		return name == "" || written == name || isUnknownValue(written)
	}
	if index < len(items) && hasName(items[index]) {
		return items[index]
	}
	if moved := slices.IndexFunc(items, hasName); moved >= 0 && name != "" {
		return items[moved]
	}
	return nil
}
