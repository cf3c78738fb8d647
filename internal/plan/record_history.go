package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/repeats"
)

// Unapplied returns the objects that the sync has never applied.
func (r Record) Unapplied(objects []object.Object) []object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool {
		_, applied := r.Entries[o.ID()].LastApplied()
		return applied
	})
}

// PolicyInput returns what policy is evaluated on. An object's `previous` is its last applied content,
// or the live object if the sync has never applied it.
func (r Record) PolicyInput(objects []object.Object, key object.Key, live map[object.ID]object.Object) policydata.Input {
	input := policydata.Input{
		Objects:      objects,
		Previous:     make(map[object.ID]object.Object, len(objects)),
		Domains:      r.PinnedDomains(),
		Certificates: r.certificates(),
	}
	departed := maps.Clone(r.Entries)
	for _, o := range objects {
		id := o.ID()
		delete(departed, id)
		if previous, applied := r.Entries[id].LastApplied(); applied {
			if previous.HoldsSecrets() {
				previous, _ = key.UnsealFields(previous, live[id].Content)
				previous = key.Unseal(previous, o)
			}
			input.Previous[id] = previous
		} else if found, exists := live[id]; exists {
			cleaned, _ := repeats.Remove([]object.Object{found}) // as the rendered object has been
			input.Previous[id] = cleaned[0]
		}
		if kinds.Of(id).Role == kinds.Definition && !r.mayBeEstablished(id, live[id]) {
			delete(input.Previous, id) // it has never defined anything, so all of it can still change
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(departed), object.ID.Compare) {
		input.Departed = append(input.Departed, departed[id].Decision.Object)
	}
	return input
}

// mayBeEstablished reports false for a CRD whose last content is known not to have been established.
func (r Record) mayBeEstablished(id object.ID, live object.Object) bool {
	if entry := r.Entries[id]; entry != nil && entry.Applied != nil {
		return entry.Applied.Healthy
	}
	isUnestablished := func(condition any) bool {
		return object.String(condition, "type") == "Established" && object.String(condition, "status") == "False"
	}
	return !slices.ContainsFunc(object.List(live.Content, "status", "conditions"), isUnestablished)
}

// Past returns what is known of a chart's earlier objects: from the record, or else from the live objects.
// A Secret always comes from the live objects, since the record does not have its values.
func (r Record) Past(key object.Key, live map[object.ID]object.Object) release.Past {
	applied := func(id object.ID) *Applied {
		if entry := r.Entries[id]; entry != nil {
			return entry.Applied
		}
		return nil
	}
	return release.Past{
		Key: key, Releases: r.Accepted.Releases,
		Object: func(id object.ID) object.Object {
			entry := r.Entries[id]
			if entry == nil || id.IsSecret() {
				return live[id]
			}
			if entry.Applied == nil && live[id].Content != nil {
				return live[id]
			}
			return entry.Unsealed(key, live[id].Content).Decision.Object.WithoutSealedValues()
		},
		Exists: func(id object.ID) bool {
			return !r.Entries[id].isKeptForItsPassword() && (applied(id) != nil || live[id].Content != nil)
		},
		IsApplied: func(id object.ID) bool { return applied(id) != nil },
		Finished:  func(id object.ID) bool { return applied(id) != nil && applied(id).Healthy },
		Failed:    func(id object.ID) bool { return applied(id) != nil && applied(id).Failure != "" },
		Expanded:  r.Expanded,
		ReleaseOf: func(id object.ID) string { return cmp.Or(r.Entries[id], &Entry{}).Decision.Release },
	}
}

// Expanded returns the decisions on the rendered objects that came from these wrappers.
func (r Record) Expanded(wrappers map[object.ID]bool) (decisions []policydata.Decision) {
	for _, id := range r.IDs() {
		if entry := r.Entries[id]; !entry.Departed && wrappers[entry.Decision.Wrapper] {
			decisions = append(decisions, entry.Decision)
		}
	}
	return decisions
}

// Enforces reports whether the record has just these decisions' objects, with the same content.
func (r Record) Enforces(decisions []policydata.Decision, key object.Key) bool {
	rendered := 0
	for _, entry := range r.Entries {
		if !entry.Departed {
			rendered++
		}
	}
	differs := func(decision policydata.Decision) bool {
		entry := r.Entries[decision.Object.ID()]
		return entry == nil || entry.Departed || (!decision.IsKept && entry.Digest != Digest(key, decision))
	}
	return rendered == len(decisions) && !slices.ContainsFunc(decisions, differs)
}
