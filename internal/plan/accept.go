package plan

import (
	"maps"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan/trust"
)

// digestFor returns a decision's digest. It reuses the entry's digest if the content is identical.
// A Secret's content is never identical, since the entry holds it sealed.
func (e *Entry) digestFor(key object.Key, decision policydata.Decision) string {
	sameContent := e != nil && object.Identical(e.Decision.Object.Content, decision.Object.Content)
	if sameContent && slices.EqualFunc(e.Decision.Ignore, decision.Ignore, slices.Equal) {
		return e.Digest
	}
	return Digest(key, decision)
}

// Accept returns the record that enforces a new revision. Objects that it no longer renders stay, as departed.
func (r Record) Accept(revision Accepted, result policydata.Result, key object.Key) Record {
	next := Record{
		Accepted:  revision,
		Outside:   map[object.ID]string{},
		Groups:    r.Groups,
		Trust:     maps.Clone(r.Trust),
		PinScopes: pinScopesFor(result, r.PinScopes),
		Entries:   make(map[object.ID]*Entry, len(result.Decisions)),
	}
	maps.DeleteFunc(next.Trust, func(name string, _ trust.DomainRecord) bool {
		return !slices.ContainsFunc(result.Settings.Trust, func(dom policydata.Domain) bool { return dom.Name == name })
	})
	if !slices.ContainsFunc(result.Decisions, waitsForOutside) && len(result.Settings.HealthChecks) == 0 {
		next.Accepted.Settings.OutsideHealth = nil // it would be most of a small sync's record
	}
	for _, decision := range result.Decisions {
		id := decision.Object.ID()
		old := r.Entries[id]
		next.Entries[id] = nextEntry(old, decision, key)
		next.keepOutside(r, decision.After)
	}
	next.keepOutside(r, result.Settings.HealthChecks)
	next.addDeparted(r, result)
	next.noteLeftReleases(r, key)
	return next
}

// nextEntry returns an object's entry under a decision. old is nil for a new object.
func nextEntry(old *Entry, decision policydata.Decision, key object.Key) *Entry {
	if decision.IsKept && old != nil {
		kept := *old
		// The record's own form of a Secret is sealed.
		decision.Object, decision.Ignore, decision.IsKept = old.Decision.Object, old.Decision.Ignore, false
		kept.Decision = decision
		return &kept
	}
	digest := old.digestFor(key, decision)
	if decision.Object.ID().IsSecret() {
		decision.Object = key.Seal(decision.Object)
		decision.Ignore, decision.DriftOnly = stringDataAsData(decision.Ignore), stringDataAsData(decision.DriftOnly)
	}
	return renewEntry(old, rememberPasswords(old, decision), digest)
}

// keepOutside carries over what the previous record has seen of the edges' targets.
func (r *Record) keepOutside(previous Record, edges []policydata.Edge) {
	for _, edge := range edges {
		if version, seen := previous.Outside[edge.Target]; seen {
			r.Outside[edge.Target] = version
		}
	}
}

func waitsForOutside(decision policydata.Decision) bool {
	return slices.ContainsFunc(decision.After, func(edge policydata.Edge) bool { return edge.Outside })
}

// stringDataAsData rewrites paths under a Secret's stringData to data, where the server stores the values.
func stringDataAsData(paths []object.Path) []object.Path {
	paths = slices.Clone(paths)
	for i, path := range paths {
		if path[0].Key == "stringData" {
			paths[i] = append(object.Path{{Key: "data"}}, path[1:]...)
		}
	}
	return paths
}

// renewEntry returns an object's entry for a new revision. old is nil for a new object.
func renewEntry(old *Entry, decision policydata.Decision, digest string) *Entry {
	sameDigest := old != nil && !old.Departed && old.Digest == digest
	if sameDigest && old.Applied != nil && reflect.DeepEqual(&old.Decision, &decision) {
		if object.Identical(old.Decision.Object.Content, decision.Object.Content) || decision.Object.ID().IsSecret() {
			return old
		}
		shared := *old // so that only one copy of the content is kept
		shared.Decision = decision
		return &shared
	}
	entry := &Entry{Decision: decision, Digest: digest, Growing: decision.Grows}
	if old == nil {
		return entry
	}
	entry.Retained = old.Retained
	entry.Growing = entry.Growing || old.Growing
	if sameDigest && old.Fallback != (Fallback{}) && reflect.DeepEqual(old.Decision.Retain, decision.Retain) {
		entry.Fallback = old.Fallback
	}
	content, wasApplied := old.LastApplied()
	if !wasApplied {
		return entry
	}
	applied := *old.Applied
	if applied.Digest != digest {
		entry.Previous = &content
	}
	if mustBeHealthyAgain(old, decision, digest) {
		applied.Healthy = false
	}
	entry.Applied = &applied
	return entry
}

// mustBeHealthyAgain reports whether a decision changes what health means for an object that has been applied.
func mustBeHealthyAgain(old *Entry, decision policydata.Decision, digest string) bool {
	becomesOwner := old.Decision.Member == nil && decision.Member != nil && decision.Member.Owner
	if becomesOwner && old.Applied.Digest == digest {
		return true
	}
	return !sameHealth(old.Decision.Health, decision.Health) && !runsOnce(decision.Object)
}

func sameHealth(a, b *policydata.Health) bool {
	if a == nil || b == nil {
		return a == b
	}
	var key object.Key
	return key.Digest(a.Ready, a.Failed, a.Expressions) == key.Digest(b.Ready, b.Failed, b.Expressions)
}

// Compare returns the objects to which decisions give other content than the record does, and those that they drop.
func (r Record) Compare(decisions []policydata.Decision, key object.Key) (changed map[object.ID]object.Object, dropped []object.ID) {
	changed = map[object.ID]object.Object{}
	isRendered := make(map[object.ID]bool, len(decisions))
	for _, decision := range decisions {
		id := decision.Object.ID()
		isRendered[id] = true
		old := r.Entries[id]
		if old == nil || old.Departed || (!decision.IsKept && old.digestFor(key, decision) != old.Digest) {
			changed[id] = decision.Object
		}
	}
	for id, entry := range r.Entries {
		if !entry.Departed && !isRendered[id] {
			dropped = append(dropped, id)
		}
	}
	return changed, dropped
}
