package fields

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Foreign is a field of the live object that git does not name. A person, a controller or a default has set it.
type Foreign struct {
	member fieldpath.Path
	// steps is its path as the server spells it in a refusal, in pieces.
	steps []string
	// isOutermost says that it lies in no other foreign field.
	isOutermost bool
	// parts are the foreign fields that lie directly in it.
	parts []Foreign
}

func (f Foreign) String() string { return strings.TrimPrefix(f.member.String(), ".") }

// IsMetadata reports whether the field is one of the object's own labels or annotations.
func (f Foreign) IsMetadata() bool { return f.steps[0] == "metadata" }

// Without returns content without the fields.
func Without(content map[string]any, fields []Foreign) map[string]any {
	for _, field := range fields {
		content = object.Map(withoutMember(field.member, content))
	}
	return content
}

// Suspects returns the foreign fields that may be why the server has refused the merged object.
// refused names the fields that the refusal is about. The suspects come in circles, the nearest to those fields first.
func (u Update) Suspects(merged, live map[string]any, refused []string) (circles [][]Foreign) {
	byDistance := map[int][]Foreign{}
	for _, field := range u.foreignFields(merged, live) {
		if distance, isSuspect := field.distanceFrom(refused); isSuspect {
			byDistance[distance] = append(byDistance[distance], field)
		}
	}
	for _, distance := range slices.Sorted(maps.Keys(byDistance)) {
		circles = append(circles, byDistance[distance])
	}
	return circles
}

// distanceFrom counts the steps up from the nearest refused field to where the path to this one branches off.
// A field inside another foreign field is a suspect only if a refused field is at or below it.
func (f Foreign) distanceFrom(refused []string) (distance int, isSuspect bool) {
	if len(refused) == 0 {
		return 0, f.isOutermost
	}
	var distances []int
	for _, path := range refused {
		steps := splitSpelling(path)
		shared := 0
		for shared < min(len(steps), len(f.steps)) && steps[shared] == f.steps[shared] {
			shared++
		}
		if f.isOutermost || shared == len(f.steps) {
			distances = append(distances, len(steps)-shared)
		}
	}
	if len(distances) == 0 {
		return 0, false
	}
	return slices.Min(distances), true
}

func splitSpelling(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

// foreignFields returns every foreign field of merged that an apply could remove, nested ones too.
func (u Update) foreignFields(merged, live map[string]any) []Foreign {
	s := foreignSearch{Update: u, merged: merged, kind: kinds.Of(object.Object{Content: live}.ID())}
	root := shape{below: allFields(managedFields(live))}
	s.visitChildren(Foreign{isOutermost: true}, merged, root)
	return s.found
}

type foreignSearch struct {
	Update
	merged map[string]any
	kind   kinds.Kind
	found  []Foreign
}

// visitChildren visits what is in a value, and returns the outermost foreign fields in it.
// parent.isOutermost says whether those are outermost in the whole object.
func (s *foreignSearch) visitChildren(parent Foreign, value any, within shape) (outermost []Foreign) {
	if within.isAtomic {
		return nil
	}
	visit := func(element fieldpath.PathElement, spelling string, child any) {
		field := Foreign{
			member:      append(slices.Clip(parent.member), element),
			steps:       slices.Concat(parent.steps, splitSpelling(spelling)),
			isOutermost: parent.isOutermost,
		}
		outermost = append(outermost, s.visit(field, child, within.of(element))...)
	}
	for _, name := range slices.Sorted(maps.Keys(object.Map(value))) {
		if !isKeyOf(parent.member, name) {
			visit(fieldpath.PathElement{FieldName: &name}, name, object.Field(value, name))
		}
	}
	for i, item := range object.List(value) {
		if element, isSelectable := within.elementFor(item); isSelectable {
			visit(element, strconv.Itoa(i), item)
		}
	}
	return outermost
}

// isKeyOf reports whether a field identifies the list item at a path, and so can go only with it.
func isKeyOf(item fieldpath.Path, name string) bool {
	if len(item) == 0 || item[len(item)-1].Key == nil {
		return false
	}
	return slices.ContainsFunc(*item[len(item)-1].Key, func(key value.Field) bool { return key.Name == name })
}

func (s *foreignSearch) visit(field Foreign, value any, within shape) (outermost []Foreign) {
	if s.mustStay(field.member) {
		return nil
	}
	_, isWritten := findIn(s.Manifest, field.member, s.merged)
	if isWritten || s.isCollection(field.member, value, within) {
		return s.visitChildren(field, value, within)
	}
	inner := field
	inner.isOutermost = false
	field.parts = s.visitChildren(inner, value, within)
	s.found = append(s.found, field)
	return []Foreign{field}
}

// isCollection reports whether a value's keys or items are independent of one another, and so go one by one.
func (s *foreignSearch) isCollection(member fieldpath.Path, value any, within shape) bool {
	if object.List(value) != nil {
		return !within.below.Empty()
	}
	name := member[len(member)-1].FieldName
	if name == nil || within.isAtomic || object.Map(value) == nil {
		return false
	}
	isData := len(member) == 1 && slices.Contains(s.kind.DataFields, *name)
	return isData || kinds.IsPlainMap(*name)
}

// mustStay reports whether a field is the server's, or is left to others by a rule.
func (s *foreignSearch) mustStay(member fieldpath.Path) bool {
	top := *member[0].FieldName
	if top == "metadata" && len(member) == 2 {
		return !kinds.IsPlainMap(*member[1].FieldName) // labels and annotations
	}
	isLeftToOthers := func(path object.Path) bool { return len(path) == len(member) && sharePrefix(path, member, s.merged) }
	return top == "status" || slices.ContainsFunc(s.dropped, isLeftToOthers)
}
