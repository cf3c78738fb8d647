// Package fields works out who owns which fields of a live object under server-side apply.
// It takes a manifest and the live object, and returns what to apply, the new managedFields, or what has drifted.
// It does no I/O.
package fields

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Manager is the field manager of every sync, so that an object keeps its field
// ownership when it moves to another sync.
const Manager = "gitops-ops"

func managedFields(live map[string]any) []any { return object.List(live, "metadata", "managedFields") }

func isOurs(entry any) bool {
	return object.String(entry, "manager") == Manager && object.String(entry, "operation") == "Apply"
}

func fieldSetOf(entry any) *fieldpath.Set {
	set := fieldpath.NewSet()
	data, err := json.Marshal(object.Map(entry, "fieldsV1"))
	if err != nil || set.FromJSON(bytes.NewReader(data)) != nil {
		return fieldpath.NewSet()
	}
	return set
}

// ourFields returns an empty set for an object that we have never applied.
func ourFields(live map[string]any) *fieldpath.Set {
	if index := slices.IndexFunc(managedFields(live), isOurs); index >= 0 {
		return fieldSetOf(managedFields(live)[index])
	}
	return fieldpath.NewSet()
}

// Fingerprint returns a digest of the set of fields that we own, without the ignored ones.
// Anyone who changes or removes one of those fields takes it out of the set.
// So the fingerprint shows drift without a request.
// Defaults, normalised values and fields that others add do not affect it.
func Fingerprint(live map[string]any, ignore []object.Path) string {
	var data []byte
	if index := slices.IndexFunc(managedFields(live), isOurs); index >= 0 {
		entry := managedFields(live)[index]
		if len(ignore) == 0 {
			data, _ = json.Marshal(object.Map(entry, "fieldsV1")) // it was decoded from JSON
		} else {
			set := fieldSetOf(entry)
			data = []byte(set.Difference(membersUnder(set, ignore, live)).String())
		}
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// LastApplied returns when we last changed the object, or "" if we never did.
// The time is RFC 3339 in UTC, so it sorts as text.
func LastApplied(live map[string]any) string {
	if index := slices.IndexFunc(managedFields(live), isOurs); index >= 0 {
		return object.String(managedFields(live)[index], "time")
	}
	return ""
}

// leavesOf returns a set's leaves as a slice, for a search that ends early.
// Breaking out of a loop over the set's own iterator panics.
func leavesOf(set *fieldpath.Set) (leaves []fieldpath.Path) {
	for leaf := range set.Leaves().All() {
		leaves = append(leaves, leaf.Copy())
	}
	return leaves
}

// membersUnder returns the members of set that lie at or below one of the paths.
func membersUnder(set *fieldpath.Set, paths []object.Path, live map[string]any) *fieldpath.Set {
	found := fieldpath.NewSet()
	if len(paths) == 0 {
		return found
	}
	for member := range set.All() {
		isUnder := func(path object.Path) bool { return len(member) >= len(path) && sharePrefix(path, member, live) }
		if slices.ContainsFunc(paths, isUnder) {
			found.Insert(member)
		}
	}
	return found
}

// sharePrefix reports whether path and member select the same fields and items of live,
// up to the end of the shorter one.
func sharePrefix(path object.Path, member fieldpath.Path, live any) bool {
	for i := range min(len(path), len(member)) {
		segment, element := path[i], member[i]
		switch {
		case segment.Items != (element.FieldName == nil):
			return false
		case segment.Items:
			live = itemAt(element, live)
			if !segment.Selects(live) {
				return false
			}
		case segment.Key != *element.FieldName:
			return false
		default:
			live = object.Field(live, segment.Key)
		}
	}
	return true
}

func itemAt(element fieldpath.PathElement, list any) any {
	for _, item := range object.List(list) {
		if selects(element, item) {
			return item
		}
	}
	return nil
}

// selects reports whether an element of a path stands for a list item.
func selects(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	differs := func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(object.Field(item, key.Name)))
	}
	return element.Key != nil && !slices.ContainsFunc(*element.Key, differs)
}

// allFields returns the fields that any of the entries of managedFields owns.
func allFields(entries []any) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, entry := range entries {
		all = all.Union(fieldSetOf(entry))
	}
	return all
}

// below returns the members of a set that lie below a field, relative to that field.
func below(set *fieldpath.Set, field fieldpath.Path) *fieldpath.Set {
	for _, element := range field {
		set = set.WithPrefix(element)
	}
	return set
}

func hasAtOrBelow(set *fieldpath.Set, field fieldpath.Path) bool {
	return set.Has(field) || !below(set, field).Empty()
}
