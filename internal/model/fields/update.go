package fields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Update is how to write a manifest over a live object.
type Update struct {
	// Manifest is what to apply.
	Manifest map[string]any
	// Managers, if not nil, must first replace the live object's managedFields.
	Managers []any
	// FormerManagers undo the handover, if the apply fails.
	FormerManagers []any
	// CopiesLive says that Manifest holds values read from the live object, which must not have changed since.
	CopiesLive bool

	// dropped are the fields that we stop owning, so that the apply leaves their live values in place.
	dropped []object.Path
}

// WriteReason is why an object is written.
type WriteReason int

// The reasons for a write.
const (
	Change WriteReason = iota
	Adoption
	Repair
)

// Occasion is what an update depends on, besides the manifest and the live object.
type Occasion struct {
	Reason         WriteReason
	Ignore, Retain []object.Path
	// Previous is the manifest that we last applied, or nil if that is this one or there is none.
	Previous map[string]any
	// IsEdited says that someone has changed fields of Previous, so that we no longer own them all.
	IsEdited bool
	// IsServed reports whether the object's kind is served at an API version. If it is nil, all are.
	IsServed func(apiVersion string) bool
	// CannotConvert says that the server has failed to convert the object to a version in its managedFields.
	CannotConvert bool
	// Conflicts are fields of others that must go.
	Conflicts []Foreign
}

// edited returns the previous manifest if managedFields no longer show all of it, and otherwise nil.
func (o Occasion) edited() map[string]any {
	if !o.IsEdited {
		return nil
	}
	return o.Previous
}

// PlanUpdate works out what to apply, and which fields must change owner first.
// An apply removes exactly the fields that we own and no longer name. So we claim a field that must be removed,
// and drop our ownership of a field that must stay.
func PlanUpdate(manifest object.Object, live map[string]any, occasion Occasion) (Update, error) {
	kind := kinds.Of(manifest.ID())
	apiVersion := object.String(manifest.Content, "apiVersion")
	moved, err := moveManagers(live, apiVersion, occasion)
	if err != nil {
		return Update{}, err
	}
	live = moved.live
	update := newUpdate(manifest, kind, live, occasion)
	update.FormerManagers = managedFields(live)

	h := handover{
		live:    live,
		drop:    update.dropped,
		claim:   staleDefaults(manifest, kind, live),
		removed: update.fieldsToRemove(live, occasion, moved.lostOurs),
		keep:    slices.Concat(update.dropped, kind.FieldsKeptOnAdoption()),
	}
	isShared := kinds.Marked(manifest.Content, kinds.Shared) || kinds.Marked(live, kinds.Shared)
	if occasion.Reason == Adoption {
		h.takeOver = kinds.IsAdoptedManager
		if isShared {
			h.takeOver = kinds.IsAdoptedWhenShared
		}
		h.keep = append(h.keep, keptForPlaceholder(manifest, live)...)
	}
	if !isShared && slices.ContainsFunc(managedFields(live), losesDroppedFields) {
		h.removals = newRemovals(manifest.Content, occasion.edited(), live)
	}
	if !h.isEmpty() {
		update.Managers, err = h.newManagedFields(apiVersion)
	}
	if update.Managers == nil && moved.isNeeded {
		update.Managers = managedFields(live)
	}
	return update, err
}

// fieldsToRemove returns the fields that must go whole, whoever owns them.
// lostOurs says that managedFields no longer tell which fields we have set.
func (u Update) fieldsToRemove(live map[string]any, occasion Occasion, lostOurs bool) *fieldpath.Set {
	removed := fieldpath.NewSet()
	if occasion.edited() != nil {
		removed = replacementItems(occasion.Previous, u.Manifest, live)
	} else if occasion.Reason == Repair {
		removed = replacementItems(u.Manifest, u.Manifest, live)
	}
	for _, conflict := range occasion.Conflicts {
		removed.Insert(conflict.member)
	}
	if lostOurs {
		owned := allFields(managedFields(live))
		for _, field := range u.foreignFields(live, live) {
			if field.isOutermost && !hasAtOrBelow(owned, field.member) {
				removed.Insert(field.member)
			}
		}
	}
	return removed
}

// newUpdate returns the manifest to apply, and the fields that we must stop owning so that they keep their values.
func newUpdate(manifest object.Object, kind kinds.Kind, live map[string]any, occasion Occasion) Update {
	update := Update{Manifest: manifest.Content}
	if kind.BuiltIn {
		update.Manifest = object.Map(withoutNullsOverStructures(manifest.Content, live))
	}
	update.Manifest = withoutFilledFields(update.Manifest, occasion.Previous, live)
	update.Manifest = withFixedFields(update.Manifest, occasion.Previous, live)
	for _, path := range slices.Concat(occasion.Ignore, fixedListsWithRepeats(update.Manifest, live)) {
		if isInsideAtomic(path, live) {
			update.Manifest = object.Map(copyField(path, update.Manifest, live))
			update.CopiesLive = true
		} else {
			update.Manifest = path.Without(update.Manifest)
			update.dropped = append(update.dropped, path)
		}
	}
	for _, path := range trackingFields {
		update.Manifest = object.Map(copyField(path, update.Manifest, manifest.Content))
	}
	for _, path := range slices.Concat(kind.Keep, lastingFields(kind), occasion.Retain) {
		if len(path.Values(update.Manifest)) == 0 {
			update.dropped = append(update.dropped, path)
		}
	}
	return update
}

// staleDefaults returns the live fields that the server has defaulted and that must go for the manifest to take effect.
func staleDefaults(manifest object.Object, kind kinds.Kind, live map[string]any) (paths []object.Path) {
	for _, defaulted := range kind.Defaulted {
		if !defaulted.IsStale(manifest.Content) {
			continue
		}
		isLive := len(defaulted.Field.Values(live)) > 0
		if isLive && mayClearDefault(defaulted, live) {
			paths = append(paths, defaulted.Field)
		}
	}
	return paths
}

// mayClearDefault reports false for a default that follows from a field that someone else has set.
func mayClearDefault(defaulted kinds.Defaulted, live map[string]any) bool {
	if defaulted.Is != "" {
		return true
	}
	for _, entry := range managedFields(live) {
		if isOurs(entry) || isOneOff(entry) || kinds.IsAdoptedManager(object.String(entry, "manager")) {
			continue
		}
		if !membersUnder(fieldSetOf(entry), []object.Path{defaulted.When}, live).Empty() {
			return false
		}
	}
	return true
}

// isInsideAtomic reports whether the path leads into a list or map that the server replaces as a whole.
// Leaving such a field out of the manifest would remove it.
func isInsideAtomic(path object.Path, live map[string]any) bool {
	return slices.ContainsFunc(leavesOf(allFields(managedFields(live))), func(leaf fieldpath.Path) bool {
		return len(leaf) < len(path) && sharePrefix(path, leaf, live)
	})
}
