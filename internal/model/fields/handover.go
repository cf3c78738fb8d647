package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// trackingFields are the owner labels and the digest annotation. We keep owning them even if a rule ignores them.
var trackingFields = []object.Path{
	{{Key: "metadata"}, {Key: "labels"}, {Key: object.OwnerNameLabel}},
	{{Key: "metadata"}, {Key: "labels"}, {Key: object.OwnerNamespaceLabel}},
	digestField,
}

var digestField = object.Path{{Key: "metadata"}, {Key: "annotations"}, {Key: object.DigestAnnotation}}

// handover is a change to the owners of a live object's fields.
type handover struct {
	live     map[string]any
	drop     []object.Path             // fields that we stop owning
	claim    []object.Path             // fields that we take from every other manager
	removed  *fieldpath.Set            // fields that must go with all that is in them, whoever owns that
	takeOver func(manager string) bool // nil unless the object is being adopted
	removals *removals                 // nil unless a manager may lose what git has dropped
	keep     []object.Path             // fields that a takeover leaves with their managers
}

func (h handover) isEmpty() bool {
	return h.takeOver == nil && h.removals == nil && len(h.drop) == 0 && len(h.claim) == 0 && h.removed.Empty()
}

// newManagedFields returns the new managedFields, or nil if no field changes owner.
func (h handover) newManagedFields(apiVersion string) ([]any, error) {
	ourEntry := map[string]any{
		"manager":    Manager,
		"operation":  "Apply",
		"apiVersion": apiVersion,
		"fieldsType": "FieldsV1",
	}
	before, gained := fieldpath.NewSet(), fieldpath.NewSet().Union(h.removed)
	for _, path := range h.claim {
		insertTree(gained, path, h.live)
	}
	var entries []any
	changed := false
	for _, entry := range managedFields(h.live) {
		set := fieldSetOf(entry)
		if isOurs(entry) {
			ourEntry = object.Map(entry)
			before = set
			continue
		}
		lost := h.lostBy(entry, set)
		if h.takesOver(entry) {
			gained = gained.Union(dataKeysFromStringData(lost, h.live))
		}
		changed = changed || !lost.Empty()
		gained = gained.Union(lost)
		if rest := set.Difference(lost); !rest.Empty() {
			kept, err := withFieldSet(object.Map(entry), rest)
			if err != nil {
				return nil, err
			}
			entries = append(entries, kept)
		}
	}
	after := before.Union(gained)
	dropped := membersUnder(after, h.drop, h.live).Difference(membersUnder(after, trackingFields, h.live))
	after = after.Difference(dropped)
	if !changed && after.Equals(before) {
		return nil, nil
	}
	ours, err := withFieldSet(ourEntry, after)
	return append(entries, ours), err
}

// lostBy returns the fields that another manager loses to us. set holds all that it owns.
func (h handover) lostBy(entry any, set *fieldpath.Set) *fieldpath.Set {
	removed := set.Difference(set.RecursiveDifference(h.removed))
	lost := membersUnder(set, h.claim, h.live).Union(removed)
	if h.takesOver(entry) {
		return lost.Union(h.withoutKept(set))
	}
	if h.removals != nil && losesDroppedFields(entry) {
		lost = lost.Union(h.removals.selectDropped(h.withoutKept(set)))
	}
	if h.removals != nil && isOneOff(entry) {
		lost = lost.Union(h.removals.selectFromOneOff(h.withoutKept(set)))
	}
	return lost
}

// takesOver reports whether adoption takes all the fields of this entry of managedFields.
func (h handover) takesOver(entry any) bool {
	if h.takeOver == nil || object.String(entry, "subresource") != "" {
		return false
	}
	if isOneOff(entry) && h.removals != nil {
		return false
	}
	return h.takeOver(object.String(entry, "manager"))
}

func (h handover) withoutKept(set *fieldpath.Set) *fieldpath.Set {
	return set.Difference(membersUnder(set, h.keep, h.live))
}

// dataKeysFromStringData returns the keys of a Secret's data that were applied as stringData.
// No manager owns those keys.
func dataKeysFromStringData(set *fieldpath.Set, live map[string]any) *fieldpath.Set {
	stored := fieldpath.NewSet()
	if !(object.Object{Content: live}).ID().IsSecret() {
		return stored
	}
	for key := range object.Map(live, "data") {
		if set.Has(fieldpath.MakePathOrDie("stringData", key)) {
			stored.Insert(fieldpath.MakePathOrDie("data", key))
		}
	}
	return stored
}

func withFieldSet(entry map[string]any, set *fieldpath.Set) (map[string]any, error) {
	var encoded map[string]any
	data, err := set.ToJSON()
	if err == nil {
		err = json.Unmarshal(data, &encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding managed fields: %w", err)
	}
	entry = maps.Clone(entry)
	entry["fieldsV1"] = encoded
	return entry, nil
}

// insertTree adds to set the field at a path of map keys, and all fields below it.
func insertTree(set *fieldpath.Set, path object.Path, live map[string]any) {
	member := make(fieldpath.Path, len(path))
	for i := range path {
		member[i].FieldName = &path[i].Key
	}
	set.Insert(member)
	for _, value := range path.Values(live) {
		for key := range object.Map(value) {
			insertTree(set, append(slices.Clone(path), object.Segment{Key: key}), live)
		}
	}
}
