package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan/rollout"
)

// PlatformSteps are the steps whose approval would set aside something that the platform's policy imposes.
type PlatformSteps struct {
	ids map[status.StepID]bool
	// losses are the steps in ids that would lose what the platform protects.
	losses map[status.StepID]bool
	// groups and domains are the names of the platform's groups and trust domains.
	groups, domains map[string]bool
}

// PlatformSteps finds the platform's steps in the accepted revision.
// Denials are not among them, since a denial belongs to a later revision.
func (r Record) PlatformSteps() PlatformSteps {
	steps := PlatformSteps{
		ids:     map[status.StepID]bool{},
		losses:  map[status.StepID]bool{},
		groups:  map[string]bool{},
		domains: map[string]bool{},
	}
	isPlatformsEdge := func(edge policydata.Edge) bool { return edge.Rule.Layer == policydata.Platform }
	for id, entry := range r.Entries {
		decision := entry.Decision
		inGroup := decision.Member != nil && decision.Member.Platform
		if inGroup {
			steps.groups[decision.Member.Group] = true
		}
		inDomain := false
		for _, role := range decision.Trust {
			if role.Platform {
				steps.domains[role.Domain] = true
				inDomain = true
			}
		}
		ordered := slices.ContainsFunc(slices.Concat(decision.After, decision.RestartOn), isPlatformsEdge)
		steps.ids[ApplyStep(id)] = inGroup || inDomain || ordered || r.Accepted.Settings.PlatformHalts
		steps.ids[PruneStep(id)] = inGroup
		if decision.Protection == policydata.Protected {
			for _, step := range []status.StepID{PruneStep(id), ScaleStep(id), PasswordStep(id), RecreateStep(id)} {
				steps.ids[step] = true
				steps.losses[step] = true
			}
		}
	}
	for _, each := range r.Accepted.Settings.Windows {
		steps.ids[each.Step()] = each.IsPlatforms
	}
	maps.DeleteFunc(steps.ids, func(_ status.StepID, isPlatforms bool) bool { return !isPlatforms })
	return steps
}

// Has reports whether only the platform may approve a step.
func (s PlatformSteps) Has(step status.StepID) bool {
	for group := range s.groups {
		if step.Kind.IsOfGroup() && step.IsUnder(group) {
			return true
		}
	}
	for domain := range s.domains {
		if step.Kind.IsOfTrustDomain() && step.IsUnder(domain) {
			return true
		}
	}
	return s.ids[step]
}

// Reword changes the advice in a step's text where only a rule in the platform's policy would count.
func (s PlatformSteps) Reword(step status.StepID, text string) string {
	if !s.losses[step] {
		return text
	}
	return strings.ReplaceAll(text, howToAsk, "; `prune: true` in the platform's policy allows it too")
}

// Untrusted returns what is safe to keep of a record that anyone may have written: which objects it names, which tasks
// have run, and which hooks are owed. The result has no content that could be written, and no wait counts as over.
// decisions are those of the revision that is to be accepted.
func (r Record) Untrusted(key object.Key, decisions []policydata.Decision) Record {
	next := Record{Accepted: r.Accepted, PinScopes: r.PinScopes, Entries: make(map[object.ID]*Entry, len(r.Entries))}
	for id, old := range r.Entries {
		entry := old.unapplied()
		entry.Digest = ""
		entry.Retained = nil
		entry.DeleteHook = DeleteHook{}
		if entry.Decision.Protection == policydata.Unprotected {
			entry.Decision.Protection = ""
		}
		if entry.Decision.Prune != nil && *entry.Decision.Prune {
			entry.Decision.Prune = nil
		}
		if entry.Decision.AllowsDataLoss() {
			entry.Decision.StoresData = nil
		}
		next.Entries[id] = entry
	}
	// No policy would judge a delete hook again.
	next.Accepted.Releases = maps.Clone(r.Accepted.Releases)
	for name, record := range next.Accepted.Releases {
		record.DeleteHooks = nil
		next.Accepted.Releases[name] = record
	}
	// A task that has expired is not in the cluster, so only the record can say that it need not run again.
	for _, decision := range decisions {
		id := decision.Object.ID()
		old := r.Entries[id]
		if old != nil && runsOnce(decision.Object) && old.hasFinished() && old.Digest == Digest(key, decision) {
			next.Entries[id].Digest, next.Entries[id].Applied = old.Digest, old.Applied
		}
	}
	next.Groups = make(map[string]rollout.GroupRecord, len(r.Groups))
	for name, groupRecord := range r.Groups {
		groupRecord = groupRecord.Abandoned()
		// These would bring back an earlier template, or take a member for lost.
		groupRecord.FailedRoll, groupRecord.WorkingChecks = nil, nil
		next.Groups[name] = groupRecord
	}
	return next
}
