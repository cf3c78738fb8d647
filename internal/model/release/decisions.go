package release

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/handling"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// Amend adds what is known of the charts and wrappers to a policy's result: whose each object is, the hooks' edges, waves,
// passwords and warnings. A rule's `notAfter` drops an edge.
func (a Adapted) Amend(result *policydata.Result) {
	a.recordPasswords(result.Decisions)
	result.Warnings = slices.Concat(result.Warnings, a.warnings)
	if len(a.ofCharts)+len(a.kept)+len(a.children)+len(a.waves) == 0 && a.shared == (object.ID{}) {
		return
	}
	decisions := make(map[object.ID]*policydata.Decision, len(result.Decisions))
	for i := range result.Decisions {
		decision := &result.Decisions[i]
		id := decision.Object.ID()
		decisions[id] = decision
		decision.Wrapper, decision.Wave, decision.IsShared = a.children[id], a.waves[id], id == a.shared
		if release := a.ofCharts[id]; release != nil {
			describeMember(decision, release)
		}
	}
	for id, last := range a.kept {
		// The groups and trust domains are the new policy's.
		last.Member, last.Trust = decisions[id].Member, decisions[id].Trust
		*decisions[id] = last
	}
	result.Violations = slices.DeleteFunc(slices.Clone(result.Violations), func(violation policydata.Violation) bool {
		return a.kept[violation.Object].IsKept
	})
	for _, e := range a.edges {
		from := decisions[e.from]
		if slices.Contains(from.NotAfter, e.to) {
			continue
		}
		rule := policydata.Rule{Layer: policydata.BuiltIn, Name: e.rule, Position: e.position}
		from.After = append(slices.Clip(from.After), policydata.Edge{Target: e.to, Rule: rule, AppliedIsEnough: e.appliedIsEnough})
	}
}

func describeMember(decision *policydata.Decision, release *renderdata.Release) {
	decision.Object.FromChart = true
	decision.Release = release.Name
	decision.Wrapper = release.Wrapper
	decision.ServiceAccount = release.ServiceAccount
	decision.IsShared = slices.Contains(release.Shared, decision.Object.ID())
	decision.KeepsDrift = release.Wrapper != object.ID{} && kinds.Marked(decision.Object.Content, kinds.KeepDrift)
	handling.AmendForDrift(decision, release.Handling)
}

// keepWaiting adds the objects that each waiting wrapper had at the last revision, so that they stay as they are.
// Policy sees them too, since other objects may wait for them, or be in a group with them.
// Their drift is still repaired.
func (a *Adapted) keepWaiting(waits []renderdata.Wait, past Past) {
	if len(waits) == 0 {
		return
	}
	isWaiting, isSuspended := map[object.ID]bool{}, map[object.ID]bool{}
	for _, wait := range waits {
		isWaiting[wait.Wrapper] = true
		isSuspended[wait.Wrapper] = wait.Cause == renderdata.IsSuspended
	}
	var decisions []policydata.Decision
	if past.Expanded != nil {
		decisions = past.Expanded(isWaiting)
	}
	isRendered := map[object.ID]bool{}
	for _, o := range a.Objects {
		isRendered[o.ID()] = true
	}

	a.Objects, a.kept = slices.Clip(a.Objects), map[object.ID]policydata.Decision{}
	hasObjects := map[object.ID]bool{}
	for _, decision := range decisions {
		id := decision.Object.ID()
		hasObjects[decision.Wrapper] = true
		if isRendered[id] {
			continue
		}
		decision.IsKept, decision.IsSuspended = true, isSuspended[decision.Wrapper]
		a.kept[id] = decision
		o := decision.Object
		if unsealed := past.Object(id); id.IsSecret() && unsealed.Content != nil {
			o.Content = unsealed.Content
		}
		a.Objects = append(a.Objects, o)
	}
	for name, record := range past.Releases {
		if _, isNamedAgain := a.Releases[name]; isWaiting[record.Wrapper] && !isNamedAgain {
			if a.Releases == nil {
				a.Releases = map[string]HookRecord{}
			}
			a.Releases[name] = record
		}
	}
	for _, wait := range waits {
		wait.IsNew = !hasObjects[wait.Wrapper]
		a.Waits = append(a.Waits, wait)
	}
}
