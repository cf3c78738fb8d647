// Package object holds the types that every stage shares: a Kubernetes object with its identity and source position,
// field paths, and patterns.
// Given decoded manifests, it reads their fields, matches them against patterns, and hides their secret values.
// It does no I/O.
package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a manifest and the place where it was written.
type Object struct {
	// Content holds JSON values only: map[string]any, []any, string, bool, int64, float64 and nil.
	Content  map[string]any `json:"content"`
	Position Position       `json:"position,omitzero"`
	// SecretFields are the fields whose values came from SOPS, or from a variable in a Secret.
	// Their values are never shown or stored.
	SecretFields []Path `json:"secretFields,omitempty"`
	// FromChart says that a chart made the object, so that its user cannot edit it.
	FromChart bool `json:"fromChart,omitempty"`
}

// ID returns the object's identity.
func (o Object) ID() ID {
	gvk := o.GroupVersionKind()
	return ID{
		Group:     gvk.Group,
		Kind:      gvk.Kind,
		Namespace: String(o.Content, "metadata", "namespace"),
		Name:      String(o.Content, "metadata", "name"),
	}
}

// IDs returns each object's identity.
func IDs(objects []Object) []ID {
	ids := make([]ID, len(objects))
	for i, o := range objects {
		ids[i] = o.ID()
	}
	return ids
}

// GroupVersionKind returns the object's type.
func (o Object) GroupVersionKind() schema.GroupVersionKind {
	group, version, found := strings.Cut(String(o.Content, "apiVersion"), "/")
	if !found {
		group, version = "", group
	}
	return schema.GroupVersionKind{Group: group, Version: version, Kind: String(o.Content, "kind")}
}

// DeepCopy returns an object that shares nothing with o.
func (o Object) DeepCopy() Object {
	o.Content = runtime.DeepCopyJSON(o.Content)
	return o
}

// Field returns the value under the nested map keys, or nil.
func Field(value any, keys ...string) any {
	for _, key := range keys {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	return value
}

// String returns the string under the nested map keys, or "".
func String(value any, keys ...string) string {
	text, _ := Field(value, keys...).(string)
	return text
}

// Int returns the integer under the nested map keys, and whether there is one.
func Int(value any, keys ...string) (int64, bool) {
	switch number := Field(value, keys...).(type) {
	case int64:
		return number, true
	case float64:
		return int64(number), true
	}
	return 0, false
}

// Map returns the map under the nested map keys, or nil.
func Map(value any, keys ...string) map[string]any {
	fields, _ := Field(value, keys...).(map[string]any)
	return fields
}

// List returns the list under the nested map keys, or nil.
func List(value any, keys ...string) []any {
	items, _ := Field(value, keys...).([]any)
	return items
}

// Strings returns the strings in the list under the nested map keys.
func Strings(value any, keys ...string) []string {
	var texts []string
	for _, item := range List(value, keys...) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// StringMap returns the string entries of the map under the nested map keys.
func StringMap(value any, keys ...string) map[string]string {
	fields := Map(value, keys...)
	texts := make(map[string]string, len(fields))
	for key, field := range fields {
		if text, ok := field.(string); ok {
			texts[key] = text
		}
	}
	return texts
}

// Set stores value under the nested map keys, making the maps that are missing.
func Set(content map[string]any, value any, keys ...string) {
	last := len(keys) - 1
	for _, key := range keys[:last] {
		next, ok := content[key].(map[string]any)
		if !ok {
			next = map[string]any{}
			content[key] = next
		}
		content = next
	}
	content[keys[last]] = value
}

// ServerMetadata names the fields of metadata that only the API server sets.
var ServerMetadata = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
	"deletionGracePeriodSeconds", "managedFields", "selfLink",
}
