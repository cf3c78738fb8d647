package diff

import (
	"context"
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/health/groupcheck"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// CheckGroups tries the checks and gates of a folder's groups on the live pods.
// The sync need not exist.
// A policy denial is returned only as a warning, since a sync may have an approval for it.
// The folder is rendered as a sync would render it, with the cluster's versions and variables.
func CheckGroups(
	ctx context.Context, options Options, cluster Cluster,
) (results []groupcheck.Result, warnings []string, err error) {
	r, err := openLive(ctx, options, cluster, nil)
	if err != nil {
		return nil, nil, err
	}
	defer r.close()
	revision, _, err := r.openHead(ctx)
	if err != nil {
		return nil, nil, err
	}
	head := r.read(ctx, revision.Files, target{r.Paths[0], *r.Sync}, nil, nil)
	if head.err != nil {
		return nil, nil, head.err
	}
	head.judgeAsAdopted()
	for _, denial := range head.Denied {
		warnings = append(warnings, denial.String())
	}
	// Live Secrets are read so that they can be redacted: their values may differ from git's, and a pod may quote them.
	var needed []object.Object
	for _, decision := range head.Result.Decisions {
		if decision.Member != nil || decision.Object.ID().IsSecret() {
			needed = append(needed, decision.Object)
		}
	}
	live, err := cluster.Target.Existing(ctx, needed)
	if err != nil {
		return nil, nil, err
	}
	checker := head.newChecker(cluster, live)
	for _, group := range head.Result.Settings.Groups {
		results = append(results, checker.Check(ctx, group))
	}
	return results, warnings, ctx.Err()
}

func (s *side) newChecker(cluster Cluster, live map[object.ID]object.Object) groupcheck.Checker {
	hidden := slices.Concat(s.Objects, s.resolved.Secrets, slices.Collect(maps.Values(live)))
	return groupcheck.Checker{
		Client:    cluster.Target,
		Decisions: s.Result.Decisions,
		Live:      live,
		Bind:      s.toSimulate().Bind,
		Redactor:  object.NewRedactor(hidden...),
	}
}

// checkGroups runs the checks of each group that the plan disrupts, and adds the results to the report.
func (p *syncPair) checkGroups(ctx context.Context, cluster Cluster, stored plan.Record, unreviewed bool) {
	groups := slices.DeleteFunc(slices.Clone(p.head.Result.Settings.Groups), func(group policydata.Group) bool {
		return !p.disrupts(group)
	})
	if len(groups) == 0 {
		return
	}
	checker := p.head.newChecker(cluster, p.live)
	if unreviewed {
		checker.Accepted = &stored
	}
	rendered := object.IDs(p.head.Objects)
	for _, decision := range p.base.Result.Decisions {
		if decision.Member != nil && !slices.Contains(rendered, decision.Object.ID()) {
			checker.Departed = append(checker.Departed, decision)
		}
	}
	for _, group := range groups {
		p.addCheckResult(group, checker.Check(ctx, group))
	}
}

func (p *syncPair) addCheckResult(group policydata.Group, result groupcheck.Result) {
	verdict := result.Conclude()
	prefix := "group " + group.Name + ": "
	for _, problem := range verdict.Problems {
		p.Warnings = append(p.Warnings, review.Finding{Position: group.Position, Message: prefix + problem})
	}
	for _, note := range slices.Concat(verdict.Untried, verdict.Notes) {
		p.note(prefix + note)
	}
	turns := map[string]int{}
	for _, member := range result.Members {
		turns[member.Name] = member.Turn
	}
	p.PlaceLeaders(group.Name, verdict.Leaders, turns)
}

// disrupts reports whether the plan restarts, removes or adds a member of a group, or lets its operator do so.
func (p *syncPair) disrupts(group policydata.Group) bool {
	return slices.ContainsFunc(p.Steps, func(step simulate.Step) bool {
		if step.Group != group.Name {
			return false
		}
		isRestarted := func(restarted simulate.Restarted) bool { return restarted.Object == step.Object }
		memberActions := []simulate.Action{simulate.Restart, simulate.Remove, simulate.Join}
		return slices.Contains(memberActions, step.Action) || slices.ContainsFunc(p.Restarts, isRestarted)
	})
}
