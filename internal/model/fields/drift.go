package fields

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const maxDriftedFields = 3

// The writers that managedFields do not name.
const (
	unknownWriter = "someone"
	admission     = "an admission webhook"
)

// DescribeDrift says who changed which fields of the manifest. It names no value.
func DescribeDrift(manifest object.Object, live map[string]any) string {
	wanted := WithoutPlaceholders(object.Object{Content: manifest.AsStored()})
	changed := differences(nil, withoutFilledFields(wanted, nil, live), live)
	if OwnsDigest(live) && object.String(live, "metadata", "annotations", object.DigestAnnotation) == "" {
		changed = append(changed, digestField)
	}
	var writers []string
	byWriter := map[string][]string{}
	for _, field := range changed {
		writer := writerOf(field, manifest.Content, live)
		if byWriter[writer] == nil {
			writers = append(writers, writer)
		}
		byWriter[writer] = append(byWriter[writer], field.String())
	}
	// A field that differs though it is still ours may only have been normalised, so it is the last to be blamed.
	writers = slices.DeleteFunc(writers, func(writer string) bool { return writer == admission })
	if manifest.FromChart && len(writers) > 1 { // a chart's unknown fields were never there
		writers = slices.DeleteFunc(writers, func(writer string) bool { return writer == unknownWriter })
	}
	if len(writers) == 0 && slices.Contains(byWriter[admission], digestField.String()) {
		return admission + " changed " + digestField.String()
	}
	if len(writers) == 0 {
		return unknownWriter + " changed it"
	}
	var parts []string
	for _, writer := range writers {
		names := slices.Compact(byWriter[writer])
		if manifest.ID().IsSecret() {
			names = []string{"it"}
		} else if len(names) > maxDriftedFields {
			names = append(names[:maxDriftedFields], "more")
		}
		parts = append(parts, writer+" changed "+strings.Join(names, ", "))
	}
	return strings.Join(parts, ", and ")
}

// Differ reports whether live lacks some value that wanted has.
// A value that the server has normalised counts as different.
func Differ(wanted, live map[string]any) bool { return len(differences(nil, wanted, live)) > 0 }

// writerOf returns who has made a field differ from the manifest. Removing a field leaves no name behind.
// Admission changes a field after its owner has been noted, so such a field is still ours.
func writerOf(field object.Path, manifest, live map[string]any) string {
	owns := func(entry any, content map[string]any) bool {
		return slices.ContainsFunc(leavesOf(fieldSetOf(entry)), func(leaf fieldpath.Path) bool {
			return sharePrefix(field, leaf, content)
		})
	}
	isOursStill := func(entry any) bool { return isOurs(entry) && (owns(entry, live) || owns(entry, manifest)) }
	// A path through a list of nameless items stands for all of them, so we may own it while another has changed one.
	isExact := !slices.Contains(field, object.Segment{Items: true})
	if isExact && slices.ContainsFunc(managedFields(live), isOursStill) {
		return admission
	}
	for _, entry := range managedFields(live) {
		if !isOurs(entry) && object.String(entry, "subresource") != "status" && owns(entry, live) {
			return object.String(entry, "manager")
		}
	}
	return unknownWriter
}

func differences(path object.Path, wanted, live any) []object.Path {
	var found []object.Path
	switch wanted := wanted.(type) {
	case nil:
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			fieldPath := append(slices.Clone(path), object.Segment{Key: key})
			found = append(found, differences(fieldPath, wanted[key], object.Field(live, key))...)
		}
	case []any:
		for i, item := range wanted {
			segment := object.Segment{Items: true}
			if name := object.String(item, "name"); name != "" {
				segment.Key, segment.Value = "name", name
			}
			itemPath := append(slices.Clone(path), segment)
			liveItem := matchingLiveItem(segment, item, i, object.List(live))
			found = append(found, differences(itemPath, item, liveItem)...)
		}
	default:
		if fmt.Sprint(wanted) != fmt.Sprint(live) {
			found = append(found, path)
		}
	}
	return found
}
