package reconcile

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// compare returns how decisions differ from the accepted revision. secrets hold further values to hide.
func (l *loop) compare(decisions []policydata.Decision, secrets []object.Object, limit history.Limit) history.Diff {
	changed, departed := l.state.Record.Compare(decisions, l.state.Key)
	var changes []history.Change
	for _, id := range departed {
		if !release.IsRun(l.state.Record.Entries[id].Decision.Object) { // an old hook makes way for the next
			changes = append(changes, history.Change{Object: id, Action: history.Removed})
		}
	}
	for _, decision := range decisions {
		if decision.RunsOnFailure() && release.IsRun(decision.Object) {
			continue
		}
		id := decision.Object.ID()
		old := l.state.Record.Entries[id]
		change := history.Change{Object: id, Action: history.Changed}
		switch {
		case old == nil || (old.Departed && old.Applied == nil):
			change.Action = history.Added
		case kinds.Of(id).Rolls():
			change.Restarts = restarts(old.Decision, decision, changed)
		}
		if _, isChanged := changed[id]; isChanged || change.Restarts {
			changes = append(changes, change)
		}
	}
	rank := []history.Action{history.Removed, history.Changed, history.Added}
	slices.SortFunc(changes, func(a, b history.Change) int {
		return cmp.Or(slices.Index(rank, a.Action)-slices.Index(rank, b.Action), a.Object.Compare(b.Object))
	})

	var diff history.Diff
	for _, change := range changes {
		diff.Count(change)
	}
	diff.Changes = changes[:min(len(changes), limit.Objects)]
	l.addEdits(diff.Changes, changed, secrets, limit == history.ToDecide)
	return diff.Within(limit)
}

// restarts reports whether a workload's pod template changes, or an object that it restarts on.
func restarts(before, after policydata.Decision, changed map[object.ID]object.Object) bool {
	if len(changed) == 0 {
		return false
	}
	_, isChanged := changed[after.Object.ID()]
	isTrigger := func(edge policydata.Edge) bool { return changed[edge.Target].Content != nil }
	template := func(decision policydata.Decision) any {
		return object.Field(decision.Object.Content, "spec", "template")
	}
	return slices.ContainsFunc(after.RestartOn, isTrigger) || (isChanged && !reflect.DeepEqual(template(before), template(after)))
}

func (l *loop) addEdits(changes []history.Change, changed map[object.ID]object.Object, secrets []object.Object, showsAdded bool) {
	var redactor *object.Redactor
	key := l.state.Key
	for i, change := range changes {
		after, isChanged := changed[change.Object]
		if !isChanged || (change.Action == history.Added && !showsAdded) {
			continue
		}
		if redactor == nil {
			redactor = new(l.copyRedactor(changed, secrets))
		}
		var before object.Object
		if change.Action == history.Changed {
			before = l.state.Record.Entries[change.Object].Decision.Object
		}
		// The record may have only the digests of secret values, so digests are what both sides are compared by.
		hidden := slices.Concat(before.SecretFields, after.SecretFields)
		version := func(o object.Object) delta.Version {
			if o.Content == nil {
				return delta.Version{}
			}
			return delta.Version{Content: key.SealFields(o.WithSecretFields(hidden...)).Content, Secret: hidden}
		}
		if change.Object.IsSecret() {
			after = key.Seal(after)
		}
		changes[i].Edits = delta.Compare(version(before), version(after), *redactor)
	}
}

// copyRedactor hides a secret value, old or new, where git has copied it into another object.
func (l *loop) copyRedactor(changed map[object.ID]object.Object, secrets []object.Object) object.Redactor {
	all := slices.Concat(secrets, l.secrets.variables, l.secrets.earlierVariables, slices.Collect(maps.Values(l.secrets.byDigest)))
	for _, o := range changed {
		if o.HoldsSecrets() {
			all = append(all, o)
		}
	}
	return object.NewCopyRedactor(all...)
}
