package revision

import (
	"context"
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// judgeDeleteHooks has policy judge the hooks that run when a release is removed. It does so now, since by then the
// chart is not rendered, and the deletion of a whole sync runs no policy.
// A release that has a hook which cannot run gets none, and a warning.
func (j *Judgement) judgeDeleteHooks(ctx context.Context, resolved Resolved, cache *JudgeCache) (object.Problems, error) {
	input := policydata.Input{Now: j.Input.Now}
	isListed := map[object.ID]bool{}
	names := []string{release.OwnHooks}
	for _, each := range resolved.Releases {
		names = append(names, each.Name)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return len(j.Releases[name].DeleteHooks) == 0 })
	for _, name := range names {
		for _, hook := range j.Releases[name].DeleteHooks {
			if o := hook.Decision.Object; !isListed[o.ID()] {
				isListed[o.ID()] = true
				input.Objects = append(input.Objects, o)
			}
		}
	}
	if len(input.Objects) == 0 {
		return nil, nil
	}
	result, err := cache.evaluate(ctx, &cache.deleteHooks, resolved.Policy, input)
	if err != nil {
		return nil, err
	}

	var warnings object.Problems
	j.Releases = maps.Clone(j.Releases)
	for _, name := range names {
		record := j.Releases[name]
		var problem *object.Problem
		record.DeleteHooks, problem = j.decideDeleteHooks(record.DeleteHooks, result)
		if problem != nil {
			problem.Message = "the delete hooks of " + release.Describe(name) + " will not run, since " + problem.Message
			warnings = append(warnings, *problem)
		}
		j.Releases[name] = record
	}
	return warnings, nil
}

func (j *Judgement) decideDeleteHooks(hooks []release.DeleteHook, result policydata.Result) ([]release.DeleteHook, *object.Problem) {
	hooks = slices.Clone(hooks)
	for i, hook := range hooks {
		o := hook.Decision.Object
		id := o.ID()
		for _, violation := range result.Violations {
			if violation.Denied && violation.Object == id {
				return nil, &object.Problem{Position: o.Position, Message: violation.Rule.String() + " denies " + id.String()}
			}
		}
		isAppliedAlready := slices.ContainsFunc(j.Objects, func(applied object.Object) bool { return applied.ID() == id })
		if isAppliedAlready {
			hooks[i].Decision.Object = identityOf(o) // the record has its entry
			continue
		}
		if o.HoldsSecrets() {
			return nil, &object.Problem{Position: o.Position, Message: id.String() + " holds a secret value, which no record keeps"}
		}
		index := slices.IndexFunc(result.Decisions, func(decision policydata.Decision) bool { return decision.Object.ID() == id })
		hooks[i].Decision.Object.Content = result.Decisions[index].Object.Content
		hooks[i].Decision.Health = result.Decisions[index].Health
	}
	return hooks, nil
}

func identityOf(o object.Object) object.Object {
	id := o.ID()
	metadata := map[string]any{"namespace": id.Namespace, "name": id.Name}
	return object.Object{Content: map[string]any{"apiVersion": o.Content["apiVersion"], "kind": id.Kind, "metadata": metadata}}
}
