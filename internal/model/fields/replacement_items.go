package fields

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// replacementItems returns the list items of others that stand in for a missing item of the manifest that we applied.
// Editing an item's key, such as a port's number, makes it a different item. Unless that item is removed, a write would
// leave it beside ours. An item that the new manifest names stays.
func replacementItems(applied, manifest, live map[string]any) *fieldpath.Set {
	found := fieldpath.NewSet()
	for _, entry := range managedFields(live) {
		// An item that was set before our apply replaces nothing of ours. Times sort as text.
		setAt, appliedAt := object.String(entry, "time"), LastApplied(live)
		cameBeforeUs := setAt < appliedAt || (isOneOff(entry) && setAt == appliedAt)
		if isOurs(entry) || cameBeforeUs {
			continue
		}
		for member := range fieldSetOf(entry).All() {
			if member[len(member)-1].Key == nil {
				continue
			}
			_, isWanted := findIn(manifest, member, live)
			if !isWanted && standsInForMissingItem(member, applied, live) {
				found.Insert(member)
			}
		}
	}
	return found
}

func standsInForMissingItem(member fieldpath.Path, applied, live map[string]any) bool {
	list, key := member[:len(member)-1], *member[len(member)-1].Key
	ourItems, _ := findIn(applied, list, live)
	present := object.List(valueAt(list, live))
	return slices.ContainsFunc(object.List(ourItems), func(ours any) bool {
		isPresent := slices.ContainsFunc(present, func(theirs any) bool { return sameKey(key, ours, theirs) })
		return !isPresent && resembles(valueAt(member, live), ours, key)
	})
}

// resembles reports whether an item has a value of ours besides the key, or ours has nothing but its key.
func resembles(theirs, ours any, key value.FieldList) bool {
	rest := maps.Clone(object.Map(ours))
	for _, part := range key {
		delete(rest, part.Name)
	}
	for name, field := range rest {
		if len(differences(nil, field, object.Field(theirs, name))) == 0 {
			return true
		}
	}
	return len(rest) == 0
}

func valueAt(member fieldpath.Path, content any) any {
	for _, element := range member {
		if element.FieldName != nil {
			content = object.Field(content, *element.FieldName)
		} else {
			content = itemAt(element, content)
		}
	}
	return content
}

// sameKey reports whether two list items have the same key.
// It ignores the parts of the key that our item leaves to a default.
func sameKey(key value.FieldList, ours, theirs any) bool {
	return !slices.ContainsFunc(key, func(part value.Field) bool {
		written := object.Field(ours, part.Name)
		if written == nil {
			return false
		}
		actual := object.Field(theirs, part.Name)
		return !value.Equals(value.NewValueInterface(written), value.NewValueInterface(actual))
	})
}
