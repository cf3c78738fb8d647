package fields

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// copyField returns manifest with the fields at path as live has them.
func copyField(path object.Path, manifest, live any) any {
	if len(path) == 0 {
		return live
	}
	segment := path[0]
	if items, isList := manifest.([]any); isList && segment.Items {
		items = slices.Clone(items)
		for i, item := range items {
			liveItem := matchingLiveItem(segment, item, i, object.List(live))
			if liveItem != nil && segment.Selects(item) {
				items[i] = copyField(path[1:], item, liveItem)
			}
		}
		return items
	}
	liveField := object.Field(live, segment.Key)
	if segment.Items || liveField == nil {
		return manifest
	}
	copied := copyField(path[1:], object.Field(manifest, segment.Key), liveField)
	if copied == nil {
		return manifest
	}
	fields := map[string]any{}
	maps.Copy(fields, object.Map(manifest))
	fields[segment.Key] = copied
	return fields
}

// Pick returns the part of a live object that Restore needs to fill in the fields at paths.
// It returns nil if the object has none of those fields.
func Pick(live map[string]any, paths []object.Path) (picked map[string]any) {
	for _, path := range paths {
		if len(path.Values(live)) == 0 {
			continue
		}
		// A list is kept whole, so that Restore can identify its items.
		if list := slices.IndexFunc(path, func(segment object.Segment) bool { return segment.Items }); list >= 0 {
			path = path[:list]
		}
		picked = object.Map(copyField(path, picked, live))
	}
	return picked
}

// Restore returns the manifest with the picked values at paths.
// A value that the manifest sets itself wins, unless its field is ignored.
func Restore(manifest, picked map[string]any, paths, ignore []object.Path) map[string]any {
	named := manifest
	for _, path := range ignore {
		named = path.Without(named)
	}
	for _, path := range paths {
		restored := copyField(path, manifest, picked)
		manifest = object.Map(copyField(path, restored, named))
	}
	return manifest
}

// With returns a copy of the manifest with a new value in a field that the manifest already has.
func With(manifest map[string]any, path object.Path, value any) map[string]any {
	for _, segment := range slices.Backward(path) {
		if !segment.Items {
			value = map[string]any{segment.Key: value}
			continue
		}
		item := maps.Clone(object.Map(value))
		item[segment.Key] = segment.Value
		value = []any{item}
	}
	return object.Map(copyField(path, manifest, value))
}

// withoutNullsOverStructures drops each null of the manifest where the live object has a map or list.
// Applying the null would keep that map or list, emptied of our fields and filled with defaults.
func withoutNullsOverStructures(manifest, live any) any {
	switch manifest := manifest.(type) {
	case map[string]any:
		kept := make(map[string]any, len(manifest))
		for key, field := range manifest {
			liveField := object.Field(live, key)
			isStructure := object.Map(liveField) != nil || object.List(liveField) != nil
			if field == nil && isStructure {
				continue
			}
			kept[key] = withoutNullsOverStructures(field, liveField)
		}
		return kept
	case []any:
		kept := make([]any, len(manifest))
		for i, item := range manifest {
			kept[i] = withoutNullsOverStructures(item, matchingLiveItem(object.Segment{}, item, i, object.List(live)))
		}
		return kept
	}
	return manifest
}

// matchingLiveItem returns the live list item that corresponds to a manifest's item, or nil.
// It matches by the segment's field, or else by name, or else by index.
func matchingLiveItem(segment object.Segment, item any, index int, live []any) any {
	if name := object.String(item, "name"); segment.Key == "" && name != "" {
		segment.Key, segment.Value = "name", name
	}
	if segment.Key != "" {
		index = slices.IndexFunc(live, segment.Selects)
	}
	if index < 0 || index >= len(live) {
		return nil
	}
	return live[index]
}

// withoutWritten returns a manifest without a field of the live object. The manifest must have that field.
func withoutWritten(field fieldpath.Path, manifest, live any) any {
	element := field[0]
	live = valueAt(field[:1], live)
	if element.FieldName != nil {
		fields := maps.Clone(object.Map(manifest))
		if len(field) == 1 {
			delete(fields, *element.FieldName)
		} else {
			fields[*element.FieldName] = withoutWritten(field[1:], fields[*element.FieldName], live)
		}
		return fields
	}
	items := slices.Clone(object.List(manifest))
	i := indexOfItem(items, element, live)
	if len(field) == 1 {
		return slices.Delete(items, i, i+1)
	}
	items[i] = withoutWritten(field[1:], items[i], live)
	return items
}
