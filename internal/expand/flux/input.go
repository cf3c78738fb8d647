package flux

import (
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Input is an object, from a file or from a cluster.
type Input struct {
	object.Object
	// SourceOnly is set if the object was read only in case a Kustomization refers to it.
	SourceOnly bool

	// node is the object's definition in its file, or nil.
	node *yaml.Node
}

// InputFromFile returns the Input for an object from a file. The file's documents give each field its line.
// An overlay may have added fields to the object. Such a field gets the line of its nearest parent in the file.
func InputFromFile(o object.Object, documents []*yaml.Node) Input {
	input := Input{Object: o}
	for _, each := range documents {
		document.Walk(each, func(node *yaml.Node) {
			if input.node == nil && node.Line == o.Position.Line && document.Field(node, "spec") != nil {
				input.node = node
			}
		})
	}
	return input
}

// PositionAt returns where a field is written. A key that is a number is an index into a list.
func (i Input) PositionAt(keys []string) object.Position {
	path := make([]pathStep, len(keys))
	for n, key := range keys {
		index, err := strconv.Atoi(key)
		path[n] = pathStep{key: key, index: index, isItem: err == nil && index >= 0}
	}
	return i.positionOf(path)
}

func (i Input) positionOf(path []pathStep) object.Position {
	position, node := i.Position, i.node
	for _, s := range path {
		items := document.Items(node)
		switch {
		case s.isItem && s.index < len(items):
			node = items[s.index]
			position.Line = node.Line
		case !s.isItem && document.Field(node, s.key) != nil:
			position.Line = document.Line(node, s.key)
			node = document.Field(node, s.key)
		default:
			return position
		}
	}
	return position
}
