package fields

import (
	"encoding/json"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// isOneOff reports whether an entry of managedFields comes from a command such as `kubectl create`.
// No manifest maintains that entry's fields, so their absence from git is not a request to remove them.
func isOneOff(entry any) bool {
	isPlainWrite := object.String(entry, "operation") == "Update" && object.String(entry, "subresource") == ""
	return isPlainWrite && kinds.IsOneOffManager(object.String(entry, "manager"))
}

// kubectlManifest returns the manifest that `kubectl apply` or `--save-config` has noted on an object, or nil.
func kubectlManifest(live map[string]any) map[string]any {
	var manifest map[string]any
	noted := object.String(live, "metadata", "annotations", object.LastAppliedAnnotation)
	if json.Unmarshal([]byte(noted), &manifest) != nil {
		return nil
	}
	return manifest
}

var kubectlManifestField = fieldpath.MakePathOrDie("metadata", "annotations", object.LastAppliedAnnotation)

// selectFromOneOff returns the members of a one-off manager's set that must be removed. As under `kubectl apply`,
// those are the fields that an earlier manifest named and this one does not.
func (r *removals) selectFromOneOff(set *fieldpath.Set) *fieldpath.Set {
	found := fieldpath.NewSet()
	for member := range set.All() {
		if member.Equals(kubectlManifestField) || r.removes(member) {
			found.Insert(member)
		}
	}
	return found
}

// removes reports whether the update removes a field.
// The outermost part of the field's path that the manifest lacks decides.
// A struct is removed whole, along with its defaults.
// The keys of a map and the items of a list are removed one by one.
func (r *removals) removes(member fieldpath.Path) bool {
	for length := 1; length <= len(member); length++ {
		part := member[:length]
		value, isWritten := findIn(r.manifest, part, r.live)
		if value != nil || r.isMapOfKeys(part) {
			continue
		}
		if r.isInUnmergeableItem(part) {
			return true
		}
		if isWritten { // the manifest sets it to null
			return true
		}
		if object.List(valueAt(part, r.live)) == nil {
			return r.wasNamed(part)
		}
	}
	return false
}

func (r *removals) isMapOfKeys(field fieldpath.Path) bool {
	name := field[len(field)-1].FieldName
	if name == nil {
		return false
	}
	kind := kinds.Of(object.Object{Content: r.live}.ID())
	isDataField := len(field) == 1 && slices.Contains(kind.DataFields, *name)
	return isDataField || kinds.IsPlainMap(*name)
}

// isInUnmergeableItem reports whether a field belongs to a list item that cannot be merged.
// For example, a volume cannot have two sources.
func (r *removals) isInUnmergeableItem(field fieldpath.Path) bool {
	if len(field) < 3 {
		return false
	}
	list, item := field[len(field)-3], field[len(field)-2]
	return list.FieldName != nil && item.Key != nil && kinds.HasUnmergeableItems(*list.FieldName)
}

// wasNamed reports whether our last manifest, or kubectl's, named the field or a field below it.
func (r *removals) wasNamed(field fieldpath.Path) bool {
	noted, _ := findIn(r.kubectlApplied, field, r.live)
	return hasAtOrBelow(r.applied, field) || noted != nil
}

// keptForPlaceholder returns all the content of a live ConfigMap or Secret whose manifest has no keys, whoever set it.
// It returns nothing if `kubectl apply` manages the object, since that would remove the keys too.
func keptForPlaceholder(manifest object.Object, live map[string]any) []object.Path {
	dataFields := kinds.Of(manifest.ID()).DataFields
	hasKeys := func(field string) bool { return len(object.Map(manifest.Content, field)) > 0 }
	if len(dataFields) == 0 || slices.ContainsFunc(dataFields, hasKeys) || kubectlManifest(live) != nil {
		return nil
	}
	var kept []object.Path
	for _, field := range slices.AppendSeq(slices.Clone(dataFields), maps.Keys(live)) {
		if field != "metadata" {
			kept = append(kept, object.Path{{Key: field}})
		}
	}
	return kept
}
