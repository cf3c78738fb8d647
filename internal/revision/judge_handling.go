package revision

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/handling"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// applyHandling adds the Sync's `ignore`, `healthChecks` and `healthCheckExprs` to a policy's result.
func (j *Judgement) applyHandling(result *policydata.Result, resolved Resolved) {
	spec := resolved.Handling
	if len(spec.Ignore)+len(spec.HealthChecks)+len(spec.HealthCheckExprs) == 0 {
		return
	}
	// Flux's Kustomization does not see the objects of a HelmRelease, except to check their health.
	healthOnly := spec
	healthOnly.Ignore = nil
	for i := range result.Decisions {
		decision := &result.Decisions[i]
		switch {
		case decision.IsKept:
			decision.IsChecked = false
		case decision.Wrapper != object.ID{}:
			handling.Amend(decision, healthOnly)
		case resolved.Application != nil && !resolved.Application.RespectIgnoreDifferences:
			handling.AmendForDrift(decision, spec)
		default:
			handling.Amend(decision, spec)
		}
	}

	others := handling.Check(result.Decisions, spec.HealthChecks)
	j.Waits = slices.Clone(j.Waits)
	for _, check := range spec.HealthChecks {
		id := handling.CheckedID(check)
		if i := slices.IndexFunc(j.Waits, func(wait renderdata.Wait) bool { return wait.Wrapper == id }); i >= 0 {
			j.Waits[i].IsChecked = true
		}
	}
	rule := policydata.Rule{Layer: policydata.Repository, Name: "healthChecks", Position: object.Position{File: "spec"}}
	for _, id := range others {
		if !slices.Contains(resolved.Omitted, id) {
			result.Settings.HealthChecks = append(result.Settings.HealthChecks, policydata.Edge{Target: id, Outside: true, Rule: rule})
			result.Settings.HealthExpressions = spec.HealthCheckExprs
		}
	}
}
