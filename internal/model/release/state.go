package release

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// NextState returns what a chart sees of a release that the sync has on record.
// input is the keyed digest of the chart and its values. isInstalling is what IsInstalling reports.
// Only a new input is an upgrade. With the same input, an object of the release that `lookup` did not find stays
// missing, so applying a chart does not change what it renders.
func (r HookRecord) NextState(input string, isInstalling bool) renderdata.ReleaseState {
	if len(r.States) == 0 {
		// Such a record was stored when charts saw only a first install, in an empty cluster.
		return renderdata.ReleaseState{Input: input, Revision: 1, FindsNothing: true}
	}
	for _, state := range r.States {
		if state.Input == input {
			return state
		}
	}
	last := r.lastState()
	if isInstalling {
		return renderdata.ReleaseState{Input: input, Revision: last.Revision}
	}
	return renderdata.ReleaseState{Input: input, Revision: last.Revision + 1, IsUpgrade: true, ChartVersion: last.ChartVersion}
}

// RollbackState is NextState for a sync that goes back. The chart sees what it saw then, and so renders the same.
func (r HookRecord) RollbackState(input string) renderdata.ReleaseState {
	state := r.NextState(input, false)
	if r.Has(state) {
		return state
	}
	if i := slices.IndexFunc(r.Earlier, func(earlier renderdata.ReleaseState) bool { return earlier.Input == input }); i >= 0 {
		state = r.Earlier[i]
	}
	state.IsRollback = true
	return state
}

// earlierThan returns the states to remember beside a release's next ones.
func (r HookRecord) earlierThan(next []renderdata.ReleaseState) []renderdata.ReleaseState {
	const kept = 3
	var earlier []renderdata.ReleaseState
	for _, state := range slices.Concat(r.States, r.Earlier) {
		if len(earlier) < kept*len(next) && !(HookRecord{States: slices.Concat(next, earlier)}).Has(state) {
			earlier = append(earlier, state)
		}
	}
	return earlier
}

// AdoptedState returns what a chart sees of a release that comes from another sync, or back from a revert.
func (r HookRecord) AdoptedState(input string) renderdata.ReleaseState {
	state := r.lastState()
	state.Input, state.IsRollback = input, false
	return state
}

func (r HookRecord) lastState() renderdata.ReleaseState {
	if len(r.States) == 0 {
		return renderdata.FirstInstall()
	}
	return slices.MaxFunc(r.States, func(a, b renderdata.ReleaseState) int { return a.Revision - b.Revision })
}

// IsInstalling reports whether an install's hooks have yet to finish. Until then a change is part of the install.
func (r HookRecord) IsInstalling(finished func(object.ID) bool) bool {
	return r.Event == Install && slices.ContainsFunc(r.Tasks, func(id object.ID) bool { return !finished(id) })
}

// Has reports whether the record is of this chart and these values.
func (r HookRecord) Has(state renderdata.ReleaseState) bool {
	return slices.ContainsFunc(r.States, func(known renderdata.ReleaseState) bool { return known.Input == state.Input })
}

// AdoptedState returns what the chart saw when Helm rendered it, so that taking it over changes nothing.
func (s Stored) AdoptedState(input string) renderdata.ReleaseState {
	state := renderdata.ReleaseState{Input: input, Revision: s.Revision, IsUpgrade: s.Revision > 1, ChartVersion: s.ChartVersion}
	for _, o := range s.Objects {
		if kinds.Of(o.ID()).RunsOnce() {
			state.HasRun = append(state.HasRun, o.ID())
		} else {
			state.Stored = append(state.Stored, o.ID())
		}
	}
	return state
}

// Witness returns an object that exists for just as long as the release is installed, or the zero ID.
func Witness(objects []object.Object) object.ID {
	for _, o := range objects {
		kind := kinds.Of(o.ID())
		mayOutliveRelease := kind.StoredData || kind.IsContainer() || o.ID().IsSecret() || kinds.Marked(o.Content, kinds.NeverPrune)
		if kind.BuiltIn && !mayOutliveRelease && !kind.RunsOnce() && !IsHook(o) {
			return o.ID()
		}
	}
	return object.ID{}
}

// statesToRecord drops from each state the missing objects that are not the release's own.
// What another makes is looked up afresh.
func statesToRecord(states []renderdata.ReleaseState, own []object.Object) []renderdata.ReleaseState {
	states = slices.Clone(states)
	for i, state := range states {
		states[i].Stored = notAmong(own, state.Stored)
		states[i].Missing = nil
		for _, missing := range state.Missing {
			if slices.ContainsFunc(own, func(o object.Object) bool { return o.ID() == missing }) {
				states[i].Missing = append(states[i].Missing, missing)
			}
		}
	}
	return states
}

// notAmong returns the ids that none of the objects has. Helm stores a namespace also for a kind that has none.
func notAmong(objects []object.Object, ids []object.ID) (others []object.ID) {
	for _, id := range ids {
		clusterWide := id
		clusterWide.Namespace = ""
		if !slices.ContainsFunc(objects, func(o object.Object) bool { return o.ID() == id || o.ID() == clusterWide }) {
			others = append(others, id)
		}
	}
	return others
}

// leftBehindWarnings names the objects of Helm's release that the sync does not take over.
// They are not pruned, since values that are missing by mistake would then delete them at the first run.
func leftBehindWarnings(release renderdata.Release, rendered []object.Object) (warnings object.Problems) {
	for _, state := range release.States {
		for _, id := range notAmong(rendered, state.Stored) {
			message := "Helm's release " + release.Name + " had " + id.String() +
				", which is not rendered now; check the values, or delete it yourself"
			warnings = append(warnings, object.Problem{Position: release.Position, Message: message})
		}
	}
	return warnings
}
