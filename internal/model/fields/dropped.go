package fields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// losesDroppedFields reports whether a manager's share in a field ends when git drops that field.
// The server would keep the field for anyone who has ever set the same value. Only a program that applies it still
// wants it.
func losesDroppedFields(entry any) bool {
	if isOurs(entry) || object.String(entry, "subresource") != "" {
		return false
	}
	return object.String(entry, "operation") == "Update" || !isController(entry)
}

// isController reports whether a manager is a program that tends the object, and neither a person nor a predecessor.
func isController(entry any) bool {
	name := object.String(entry, "manager")
	return name != Manager && !kinds.IsHandManager(name) && !kinds.IsAdoptedManager(name) && !isOneOff(entry)
}

// removals finds the fields of other managers that an update removes.
type removals struct {
	manifest, live map[string]any
	// applied holds the fields of our last manifest that nobody has changed since.
	applied *fieldpath.Set
	// previous is our last manifest, or nil if applied holds all its fields.
	previous map[string]any
	// kubectlApplied is the manifest that kubectl has noted on the object, or nil.
	kubectlApplied map[string]any
}

func newRemovals(manifest, previous, live map[string]any) *removals {
	return &removals{
		manifest:       manifest,
		live:           live,
		applied:        ourFields(live),
		previous:       previous,
		kubectlApplied: kubectlManifest(live),
	}
}

// selectDropped returns the members of a manager's set that git has named, and no longer names.
func (r *removals) selectDropped(set *fieldpath.Set) *fieldpath.Set {
	dropped, kept := fieldpath.NewSet(), fieldpath.NewSet()
	for _, leaf := range leavesOf(set) {
		if r.isDropped(leaf) {
			dropped.Insert(leaf)
		} else {
			kept.Insert(leaf)
		}
	}
	// A struct or a list goes with the last thing that is in it.
	for member := range set.All() {
		isEmptied := hasAtOrBelow(dropped, member) && !hasAtOrBelow(kept, member)
		if isEmptied && !r.isNamed(member) {
			dropped.Insert(member.Copy())
		}
	}
	return dropped
}

// isDropped reports whether git has dropped a field, or the list item that it is in.
func (r *removals) isDropped(leaf fieldpath.Path) bool {
	for i, element := range leaf {
		part := leaf[:i+1]
		isItemOrLeaf := element.FieldName == nil || len(part) == len(leaf)
		if !isItemOrLeaf || r.isNamed(part) {
			continue
		}
		before, _ := findIn(r.previous, part, r.live)
		if r.applied.Has(part) || before != nil {
			return true
		}
	}
	return false
}

func (r *removals) isNamed(field fieldpath.Path) bool {
	value, _ := findIn(r.manifest, field, r.live)
	return value != nil
}

// findIn returns a manifest's value for a field of the live object, and whether the manifest has the field at all.
func findIn(manifest map[string]any, field fieldpath.Path, live map[string]any) (value any, isWritten bool) {
	value = manifest
	for i, element := range field {
		if element.FieldName != nil {
			value, isWritten = object.Map(value)[*element.FieldName]
			continue
		}
		items := object.List(value)
		index := indexOfItem(items, element, valueAt(field[:i+1], live))
		if index < 0 {
			return nil, false
		}
		value, isWritten = items[index], true
	}
	return value, isWritten
}

// indexOfItem finds, among a manifest's items, the one that stands for a live item. element selects that live item.
func indexOfItem(items []any, element fieldpath.PathElement, liveItem any) int {
	exact := slices.IndexFunc(items, func(item any) bool { return selects(element, item) })
	if exact >= 0 || element.Key == nil {
		return exact
	}
	return slices.IndexFunc(items, func(item any) bool { return sameKey(*element.Key, item, liveItem) })
}
