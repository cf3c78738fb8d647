package health

import (
	"maps"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// judgeSubject judges one of the sync's own objects.
func judgeSubject(live map[string]any, subject plan.Subject) plan.Verdict {
	verdict := Judge(live, subject.Health)
	isUnfinished := verdict.Health == plan.Progressing || verdict.Evidence != plan.Conclusive
	if !subject.SwitchedOff || !isUnfinished || verdict.Health == plan.Failing || isTerminating(live) {
		return verdict
	}
	return judgeSwitchedOff(live, subject.Health, verdict)
}

// judgeSwitchedOff does not wait for what git has switched off. What still runs must be healthy.
func judgeSwitchedOff(live map[string]any, rule *policydata.Health, verdict plan.Verdict) plan.Verdict {
	by, isOff := kinds.SwitchedOffBy(live)
	kind := kinds.Of(object.Object{Content: live}.ID())
	ruleDecides := rule != nil && rule.Ready != nil && (!isBuiltIn(rule) || !kind.BuiltIn)
	if !isOff || ruleDecides {
		return verdict
	}
	if !kind.Rolls() {
		if verdict.Evidence == plan.NoStatus { // it has never run, so nothing may rely on it
			verdict.Detail = "it has no status, and " + by.String()
			verdict.Note = "is not waited for, since " + by.String()
			return verdict
		}
		return plan.Verdict{Health: plan.Healthy, Note: "is not waited for, since " + by.String()}
	}
	if rest := Judge(asIfUpToDate(live, kind), rule); rest.Health != plan.Healthy {
		return rest
	}
	return plan.Verdict{Health: plan.Healthy, Note: "has outdated or missing pods, since " + by.String()}
}

// asIfUpToDate returns a workload whose status counts all its pods as updated.
func asIfUpToDate(live map[string]any, kind kinds.Kind) map[string]any {
	status := map[string]any{}
	maps.Copy(status, object.Map(live, "status"))
	status["updatedNumberScheduled"] = status["desiredNumberScheduled"]
	status["updatedReplicas"] = status["replicas"]
	// A Deployment that is paused from the start gets no pods.
	if kind.Members == kinds.Whole && statusInt(live, "replicas") == 0 {
		status["updatedReplicas"], status["availableReplicas"] = specReplicas(live), specReplicas(live)
	}
	live = maps.Clone(live)
	live["status"] = status
	return live
}
