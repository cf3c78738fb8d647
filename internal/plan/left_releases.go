package plan

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// DeleteHook is the place of an object among the delete hooks of its release. The zero value is for any other object.
type DeleteHook struct {
	// Turn counts from 1.
	Turn   int  `json:"turn"`
	IsPost bool `json:"isPost,omitempty"`
	// IsDue says that the release's objects were all found free to go, so that the hooks have begun.
	IsDue bool `json:"isDue,omitempty"`
}

func (e *Entry) isDeleteHook() bool { return e != nil && e.DeleteHook.Turn > 0 }

func (e *Entry) withDeleteHook(hook DeleteHook) *Entry {
	changed := *e
	changed.DeleteHook = hook
	return &changed
}

// noteLeftReleases remembers the releases that a revision no longer renders, and adds entries for their delete hooks.
// The receiver has its departed entries already.
func (r *Record) noteLeftReleases(previous Record, key object.Key) {
	left := maps.Clone(previous.Accepted.LeftReleases)
	if left == nil {
		left = map[string]release.HookRecord{}
	}
	maps.Copy(left, previous.Accepted.Releases)
	hasDeparted, livesOn := map[string]bool{}, map[string]bool{}
	for id, old := range previous.Entries {
		name := old.Decision.Release
		if name == "" {
			continue
		}
		entry := r.Entries[id]
		_, isRendered := r.Accepted.Releases[name]
		hasDeparted[name] = hasDeparted[name] || entry.Departed
		// An object that is still rendered shows that the release was renamed, or written out as plain manifests.
		livesOn[name] = livesOn[name] || isRendered || (!entry.Departed && !old.Decision.IsShared)
		if entry.Departed && isRendered {
			entry.Decision.IsSuspended = false // its release goes on without it
		}
		if entry.Departed && !isRendered && left[name].KeepsObjects {
			entry.Decision.Prune = new(false)
		}
	}
	for _, entry := range r.Entries {
		livesOn[release.OwnHooks] = livesOn[release.OwnHooks] || !entry.Departed
	}
	for _, entry := range r.Entries {
		if entry.isDeleteHook() && livesOn[entry.Decision.Release] {
			entry.DeleteHook = DeleteHook{}
		}
	}

	r.Accepted.LeftReleases = nil
	for name, record := range left {
		if _, isRendered := r.Accepted.Releases[name]; isRendered || !hasDeparted[name] {
			continue
		}
		if !livesOn[name] {
			r.addDeleteHooks(record.DeleteHooks, key)
		}
		if r.Accepted.LeftReleases == nil {
			r.Accepted.LeftReleases = map[string]release.HookRecord{}
		}
		r.Accepted.LeftReleases[name] = release.HookRecord{States: record.States, Witness: record.Witness}
	}
}

func (r *Record) addDeleteHooks(hooks []release.DeleteHook, key object.Key) {
	for i, hook := range hooks {
		id := hook.Decision.Object.ID()
		entry := r.Entries[id]
		if entry == nil {
			entry = &Entry{Decision: hook.Decision, Digest: Digest(key, hook.Decision), Departed: true}
		}
		if !entry.Departed {
			continue // another release makes the same object
		}
		entry = entry.withDeleteHook(DeleteHook{Turn: i + 1, IsPost: hook.IsPost})
		entry.Decision.Release = hook.Decision.Release
		entry.Decision.After = nil // those were the edges of an install
		r.Entries[id] = entry
	}
}

// mergeDeleteHooks is for a sync that is being deleted. If it has delete hooks of its own, those of its charts join
// them, so that nothing is deleted before its first hook has run. rest holds the releases, without the hooks that moved.
func mergeDeleteHooks(releases map[string]release.HookRecord) (hooks []release.DeleteHook, rest map[string]release.HookRecord) {
	own := releases[release.OwnHooks].DeleteHooks
	if len(own) == 0 {
		return nil, releases
	}
	rest = maps.Clone(releases)
	var ofCharts []release.DeleteHook
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		record := rest[name]
		if name == release.OwnHooks || record.KeepsObjects {
			continue
		}
		ofCharts = append(ofCharts, record.DeleteHooks...)
		record.DeleteHooks = nil
		rest[name] = record
	}
	hooks = slices.Concat(hooksOfPhase(own, false), hooksOfPhase(ofCharts, false), hooksOfPhase(ofCharts, true), hooksOfPhase(own, true))
	for i := range hooks {
		hooks[i].Decision.Release = release.OwnHooks
	}
	return hooks, rest
}

func hooksOfPhase(hooks []release.DeleteHook, isPost bool) []release.DeleteHook {
	return slices.DeleteFunc(slices.Clone(hooks), func(hook release.DeleteHook) bool { return hook.IsPost != isPost })
}
