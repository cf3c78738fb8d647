// Package delta takes two versions of an object, and returns the edits between them as lines of YAML.
// It compares by meaning, not by text, and shows no secret value. It does no I/O.
package delta

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Version is one side of a comparison. With no Content, the object does not exist.
type Version struct {
	Content map[string]any
	Marks   []Mark
	// Secret lists the fields whose values may not be shown.
	Secret []object.Path
}

// Mark is a note to show beside one field.
type Mark struct {
	// At leads to the field, by map keys and by list indexes in decimal.
	At   []string
	Note string
}

// node is a map, a list or a scalar. Nulls are left out, since a null means the same as an absent field.
type node struct {
	fields map[string]*node
	items  []*node
	isList bool
	// scalar is nil for a map or list.
	scalar any
	// secret says that the scalar must not be shown.
	secret bool
	// inSecret marks an annotation of a Secret, which may hold a copy of that Secret.
	inSecret bool
	// asLines shows a text of one line as a longer one is shown, with no quotes.
	asLines bool
	note    string
}

func (v Version) buildTree() *node {
	if v.Content == nil {
		return nil
	}
	o := object.Object{Content: v.Content, SecretFields: v.Secret}
	content := o.ReplaceSecretFields(func(value any) any { return secretValue{value} })
	lastApplied := object.Path{{Key: "metadata"}, {Key: "annotations"}, {Key: object.LastAppliedAnnotation}}
	root := buildNode(lastApplied.Without(content), false)
	for _, mark := range v.Marks {
		if marked := root.lookup(mark.At); marked != nil && marked.note == "" {
			marked.note = mark.Note
		}
	}
	if metadata := root.fields["metadata"]; metadata != nil {
		isEmptyMap := func(_ string, field *node) bool { return field.fields != nil && len(field.fields) == 0 }
		maps.DeleteFunc(metadata.fields, isEmptyMap)
	}
	if (object.Object{Content: v.Content}).ID().IsSecret() {
		root.mergeSecretData()
	}
	return root
}

var publicSecretFields = []string{"apiVersion", "kind", "metadata", "type", "immutable"}

// secretValue wraps the value of a secret field in an object's content.
type secretValue struct{ value any }

// buildNode converts a JSON value to a node. With secret, every scalar in the value is secret.
func buildNode(value any, secret bool) *node {
	switch value := value.(type) {
	case secretValue:
		n := buildNode(value.value, true)
		if n.fields != nil || n.isList { // the keys of a secret value are secret too
			return &node{scalar: n.identity(), secret: true}
		}
		return n
	case map[string]any:
		return buildMapNode(value, secret)
	case []any:
		n := &node{isList: true}
		for _, item := range value {
			n.items = append(n.items, buildNode(item, secret))
		}
		return n
	case float64:
		if whole := int64(value); float64(whole) == value {
			return &node{scalar: whole, secret: secret}
		}
	}
	return &node{scalar: value, secret: secret}
}

// buildMapNode marks a Secret's data as secret at any depth, since another object may embed a whole Secret.
func buildMapNode(fields map[string]any, secret bool) *node {
	n := &node{fields: make(map[string]*node, len(fields))}
	isSecret := isSecretManifest(fields)
	for key, field := range fields {
		if field == nil {
			continue
		}
		isSecretData := isSecret && !slices.Contains(publicSecretFields, key)
		n.fields[key] = buildNode(field, secret || isSecretData)
	}
	if annotations := n.lookup([]string{"metadata", "annotations"}); isSecret && annotations != nil {
		for _, annotation := range annotations.fields {
			annotation.inSecret = true
		}
	}
	return n
}

// isSecretManifest reports whether a map is a whole Secret, as opposed to a reference to one.
func isSecretManifest(fields map[string]any) bool {
	if !strings.EqualFold(object.String(fields["kind"]), "Secret") {
		return false
	}
	return fields["metadata"] != nil || fields["data"] != nil || fields["stringData"] != nil
}

// mergeSecretData decodes a Secret's data, and merges its stringData into that.
func (n *node) mergeSecretData() {
	data := map[string]*node{}
	for _, field := range []string{"data", "stringData"} {
		holder := n.fields[field]
		if holder == nil || holder.fields == nil {
			continue
		}
		for key, value := range holder.fields {
			if text, isText := value.scalar.(string); isText && field == "data" {
				if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
					value.scalar = string(plain)
				}
			}
			data[key] = value
		}
		delete(n.fields, field)
	}
	if len(data) > 0 {
		n.fields["data"] = &node{fields: data}
	}
}

// lookup follows map keys and decimal list indexes. It returns nil if there is no such node.
func (n *node) lookup(keys []string) *node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		if !n.isList {
			n = n.fields[key]
			continue
		}
		index, err := strconv.Atoi(key)
		if err != nil || index < 0 || index >= len(n.items) {
			return nil
		}
		n = n.items[index]
	}
	return n
}

func (n *node) keys() []string { return slices.Sorted(maps.Keys(n.fields)) }

func equal(a, b *node) bool {
	if a == nil || b == nil {
		return a == b
	}
	isSameType := a.isList == b.isList && (a.fields == nil) == (b.fields == nil)
	return isSameType && a.scalar == b.scalar &&
		slices.EqualFunc(a.items, b.items, equal) && maps.EqualFunc(a.fields, b.fields, equal)
}

// identity is one line that is the same for equal nodes. It is never shown.
func (n *node) identity() string {
	var parts []string
	for _, key := range n.keys() {
		parts = append(parts, strconv.Quote(key)+":"+n.fields[key].identity())
	}
	for _, item := range n.items {
		parts = append(parts, item.identity())
	}
	if n.isList {
		return "[" + strings.Join(parts, ",") + "]"
	}
	if n.fields != nil {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return strconv.Quote(formatScalar(n.scalar))
}
