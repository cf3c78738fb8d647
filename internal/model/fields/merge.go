package fields

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Merged returns what the update would make of the live object, before defaults and admission.
// It stands in for the server's own merge, which a dry run cannot combine with a change of managedFields.
func (u Update) Merged(live map[string]any) map[string]any {
	entries := u.Managers
	if entries == nil {
		entries = managedFields(live)
	}
	ours := allFields(slices.DeleteFunc(slices.Clone(entries), func(entry any) bool { return !isOurs(entry) }))
	theirs := allFields(slices.DeleteFunc(slices.Clone(entries), isOurs))

	merged := overlay(u.Manifest, live, shape{below: allFields(managedFields(live))})
	for member := range ours.All() {
		if unwanted := u.unwantedPart(member, theirs, live); unwanted != nil {
			merged = withoutMember(unwanted, merged)
		}
	}
	return object.Map(merged)
}

// unwantedPart returns the outermost part of one of our fields that the apply removes, or nil.
func (u Update) unwantedPart(member fieldpath.Path, theirs *fieldpath.Set, live map[string]any) fieldpath.Path {
	for i, element := range member {
		part := member[:i+1]
		if _, isWritten := findIn(u.Manifest, part, live); isWritten {
			continue
		}
		isItem := element.FieldName == nil
		if !hasAtOrBelow(theirs, part) || (isItem && !theirs.Has(part)) {
			return part
		}
	}
	return nil
}

// shape is what managedFields reveal of how the server merges a value. We have no schema to ask.
type shape struct {
	// below holds the owned fields inside the value.
	below *fieldpath.Set
	// isAtomic says that the value is owned, and nothing in it is. Such a value is replaced as a whole.
	isAtomic bool
}

func (s shape) of(element fieldpath.PathElement) shape {
	inside := s.below.WithPrefix(element)
	return shape{below: inside, isAtomic: inside.Empty() && s.below.Members.Has(element)}
}

// elementFor returns the element that selects an item of this list. It reports false if items cannot be selected.
func (s shape) elementFor(item any) (fieldpath.PathElement, bool) {
	leaves := leavesOf(s.below)
	if len(leaves) == 0 {
		return fieldpath.PathElement{}, false
	}
	example := leaves[0][0]
	if example.Key == nil {
		return fieldpath.PathElement{Value: new(value.NewValueInterface(item))}, example.Value != nil
	}
	var key value.FieldList
	for _, part := range *example.Key {
		key = append(key, value.Field{Name: part.Name, Value: value.NewValueInterface(object.Field(item, part.Name))})
	}
	return fieldpath.PathElement{Key: &key}, true
}

// overlay returns the live value with all that the manifest's value has.
func overlay(written, live any, s shape) any {
	if s.isAtomic {
		return written
	}
	if items := object.List(written); items != nil {
		return overlayItems(items, object.List(live), s)
	}
	if object.Map(written) == nil || object.Map(live) == nil {
		return written
	}
	merged := maps.Clone(object.Map(live))
	for name, field := range object.Map(written) {
		merged[name] = overlay(field, merged[name], s.of(fieldpath.PathElement{FieldName: &name}))
	}
	return merged
}

func overlayItems(written, live []any, s shape) []any {
	merged := slices.Clone(written)
	var unmatched []int
	for position, liveItem := range live {
		element, isSelectable := s.elementFor(liveItem)
		if !isSelectable {
			return written
		}
		if i := indexOfItem(written, element, liveItem); i >= 0 {
			merged[i] = overlay(written[i], liveItem, s.of(element))
		} else {
			unmatched = append(unmatched, position)
		}
	}
	for _, position := range unmatched {
		merged = slices.Insert(merged, min(position, len(merged)), live[position])
	}
	return merged
}
