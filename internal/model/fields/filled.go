package fields

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// WithoutPlaceholders returns a manifest without the values that only ask for a field of its kind to be filled in.
func WithoutPlaceholders(manifest object.Object) map[string]any {
	kind := kinds.Of(manifest.ID())
	content := manifest.Content
	for _, filled := range kind.FilledIn {
		content = filled.Field.Replace(content, func(value any) (any, bool) { return value, !filled.IsPlaceholder(value) })
	}
	for _, path := range kind.KeepWhenNull {
		content = path.Replace(content, func(value any) (any, bool) { return value, value != nil })
	}
	return content
}

// lastingFields returns the fields that cannot change once they have been filled in.
func lastingFields(kind kinds.Kind) []object.Path {
	paths := slices.Clone(kind.KeepWhenNull)
	for _, filled := range kind.FilledIn {
		if filled.Lasting {
			paths = append(paths, filled.Field)
		}
	}
	return paths
}

// withoutFilledFields drops each field that the manifest leaves empty and that a controller has filled in.
// In Kubernetes' own kinds "" often has a meaning, so there it counts as empty only as the value of a data key.
// A commit that has just emptied the field means it. previous may be nil.
func withoutFilledFields(manifest, previous, live map[string]any) map[string]any {
	kind := kinds.Of(object.Object{Content: live}.ID())
	for _, entry := range managedFields(live) {
		if !isController(entry) || object.String(entry, "subresource") == "status" {
			continue
		}
		ours := ourFields(live)
		for member := range fieldSetOf(entry).All() {
			value, isWritten := findIn(manifest, member, live)
			isData := slices.Contains(kind.DataFields, *member[0].FieldName)
			isEmpty := value == nil || (value == "" && (isData || !kind.BuiltIn))
			before, _ := findIn(previous, member, live)
			wasEmpty := before == nil || before == ""
			if isWritten && isEmpty && wasEmpty && !ours.Has(member) {
				manifest = object.Map(withoutWritten(member, manifest, live))
			}
		}
	}
	return manifest
}
