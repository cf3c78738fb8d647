package fields

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repeats"
)

// The pod of a Job or a bare Pod cannot change. So an update must repeat what the server, admission or an earlier tool
// has made of the same manifest.

// withFixedFields returns the manifest with the live object's generated fields and rewritten images.
// previous may be nil.
func withFixedFields(manifest, previous, live map[string]any) map[string]any {
	kind := kinds.Of(object.Object{Content: live}.ID())
	for _, field := range kind.Generated {
		if len(field.Values(manifest)) == 0 {
			manifest = object.Map(copyField(field, manifest, live))
		}
	}
	for _, field := range kind.FixedImages {
		manifest = field.Replace(manifest, func(image any) (any, bool) {
			isNew := previous != nil && !slices.Contains(field.Values(previous), any(object.String(image)))
			for _, running := range field.Values(live) {
				if !isNew && isRewritten(object.String(image), object.String(running), kind) {
					return running, true
				}
			}
			return image, true
		})
	}
	return manifest
}

// isRewritten reports whether admission may have made the running image out of the written one.
// Where people can edit the image, only an added digest counts.
func isRewritten(written, running string, kind kinds.Kind) bool {
	if strings.HasPrefix(running, written+"@") {
		return true
	}
	if kind.Members == kinds.BarePod || strings.Contains(written, "@") {
		return false
	}
	// A mirror changes the registry, and a resolver may put the digest in place of the tag.
	running, _, hasDigest := strings.Cut(running, "@")
	name, _, _ := strings.Cut(path.Base(written), ":")
	return strings.HasSuffix(running, "/"+written) || (hasDigest && slices.Contains([]string{name, path.Base(written)}, path.Base(running)))
}

// fixedListsWithRepeats returns the lists that differ from the manifest's only by repeated items, and cannot change.
func fixedListsWithRepeats(manifest, live map[string]any) (lists []object.Path) {
	kind := kinds.Of(object.Object{Content: live}.ID())
	if !kind.RunsOnce() {
		return nil
	}
	cleaned, _ := repeats.Remove([]object.Object{{Content: live}})
	for _, repeatable := range kind.Repeatable {
		written, expected := repeatable.List.Values(manifest), repeatable.List.Values(cleaned[0].Content)
		isSameList := func(a, b any) bool {
			return len(object.List(a)) == len(object.List(b)) && len(differences(nil, a, b)) == 0
		}
		if !reflect.DeepEqual(expected, repeatable.List.Values(live)) && slices.EqualFunc(written, expected, isSameList) {
			lists = append(lists, repeatable.List)
		}
	}
	return lists
}
