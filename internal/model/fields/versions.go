package fields

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Each entry of managedFields names its fields at some API version, and every write converts the object to all of those.
// If that fails, the write fails. If the server no longer knows the version, it forgets the entry, and with it what an
// apply should remove.

// movedManagers is a live object whose managedFields are at the manifest's API version, as far as that is safe or needed.
type movedManagers struct {
	live map[string]any
	// isNeeded says that an apply would go wrong without the move.
	isNeeded bool
	// lostOurs says that our fields, and nobody else's, have other names in this version.
	lostOurs bool
}

// UsesOtherVersions reports whether some entry of managedFields has another API version than the object.
func UsesOtherVersions(live map[string]any) bool {
	return slices.ContainsFunc(managedFields(live), func(entry any) bool {
		return object.String(entry, "apiVersion") != object.String(live, "apiVersion")
	})
}

func moveManagers(live map[string]any, apiVersion string, occasion Occasion) (movedManagers, error) {
	moved := movedManagers{live: live}
	if !UsesOtherVersions(live) {
		return moved, nil
	}
	lostTheirs := false
	var entries []any
	for _, entry := range managedFields(live) {
		if version := object.String(entry, "apiVersion"); version != apiVersion {
			fits := fitsVersion(entry, live)
			isGone := occasion.CannotConvert || (occasion.IsServed != nil && !occasion.IsServed(version))
			// The server's own conversion leaves behind what only the old version could say, as for an autoscaler.
			isGone = isGone || (isOurs(entry) && kinds.Of(object.Object{Content: live}.ID()).BuiltIn)
			isTheirs := !isOurs(entry) && object.String(entry, "subresource") != "status"
			lostTheirs = lostTheirs || (isTheirs && !fits)
			moved.lostOurs = moved.lostOurs || (isOurs(entry) && isGone && !fits)
			moved.isNeeded = moved.isNeeded || isGone || (isOurs(entry) && fits)
			if isGone || fits {
				renamed := maps.Clone(object.Map(entry))
				renamed["apiVersion"] = apiVersion
				entry = renamed
			}
		}
		var err error
		entries, err = appendOrJoin(entries, entry)
		if err != nil {
			return movedManagers{}, err
		}
	}
	metadata := maps.Clone(object.Map(live, "metadata"))
	metadata["managedFields"] = entries
	moved.live = maps.Clone(live)
	moved.live["metadata"] = metadata
	moved.lostOurs = moved.lostOurs && !lostTheirs
	return moved, nil
}

// HasManagers reports whether our entry in an object's managedFields is the one in managers.
// A server that cannot convert the object to some entry's version accepts new managedFields, and then discards them.
func HasManagers(live map[string]any, managers []any) bool {
	i := slices.IndexFunc(managers, isOurs)
	if i < 0 || fieldSetOf(managers[i]).Empty() {
		return true
	}
	return slices.ContainsFunc(managedFields(live), func(entry any) bool {
		hasSameVersion := object.String(entry, "apiVersion") == object.String(managers[i], "apiVersion")
		return isOurs(entry) && hasSameVersion && fieldSetOf(entry).Equals(fieldSetOf(managers[i]))
	})
}

// fitsVersion reports whether the live object has all of an entry's fields, so that they mean the same in its version.
func fitsVersion(entry any, live map[string]any) bool {
	for _, leaf := range leavesOf(fieldSetOf(entry)) {
		name := leaf[len(leaf)-1].FieldName
		isNeverStored := name != nil && slices.Contains(object.ServerMetadata, *name)
		if _, isThere := findIn(live, leaf, live); !isThere && !isNeverStored {
			return false
		}
	}
	return true
}

// appendOrJoin adds an entry. If its manager already has one for that version, it joins the two.
func appendOrJoin(entries []any, entry any) ([]any, error) {
	i := slices.IndexFunc(entries, func(other any) bool {
		differs := func(field string) bool { return object.String(entry, field) != object.String(other, field) }
		return !slices.ContainsFunc([]string{"manager", "operation", "apiVersion", "subresource"}, differs)
	})
	if i < 0 {
		return append(entries, entry), nil
	}
	var err error
	entries[i], err = withFieldSet(object.Map(entry), allFields([]any{entries[i], entry}))
	return entries, err
}
