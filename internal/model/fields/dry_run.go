package fields

import (
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// A dry run cannot change managedFields first. KeepingDropped and WithoutClaimed simulate that change, for the fields
// that the update drops from our ownership and for those that it claims.

// KeepingDropped returns the manifest with the live values of the fields that the update leaves to others.
func (u Update) KeepingDropped(live map[string]any) map[string]any {
	manifest := u.Manifest
	for _, path := range u.dropped {
		manifest = object.Map(copyField(path, manifest, live))
	}
	return manifest
}

// WithoutClaimed returns the result of a dry run without the fields that the update claims in order to remove them.
func (u Update) WithoutClaimed(applied map[string]any) map[string]any {
	claimed, kept := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range u.Managers {
		if isOurs(entry) {
			claimed = fieldSetOf(entry)
		} else {
			kept = kept.Union(fieldSetOf(entry))
		}
	}
	if index := slices.IndexFunc(managedFields(applied), isOurs); index >= 0 {
		kept = kept.Union(fieldSetOf(managedFields(applied)[index]))
	}
	for member := range claimed.Difference(kept).All() {
		if below(kept, member).Empty() {
			applied = object.Map(withoutMember(member, applied))
		}
	}
	return applied
}

func withoutMember(member fieldpath.Path, value any) any {
	if name := member[0].FieldName; name != nil {
		fields := maps.Clone(object.Map(value))
		field, present := fields[*name]
		switch {
		case !present:
			return value
		case len(member) == 1:
			delete(fields, *name)
		default:
			fields[*name] = withoutMember(member[1:], field)
		}
		return fields
	}
	items := slices.Clone(object.List(value))
	item := itemAt(member[0], value)
	i := slices.IndexFunc(items, func(each any) bool { return reflect.DeepEqual(each, item) })
	switch {
	case i < 0:
		return value
	case len(member) == 1:
		return slices.Delete(items, i, i+1)
	default:
		items[i] = withoutMember(member[1:], item)
	}
	return items
}
