package health

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/handling"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

var healthy = plan.Verdict{Health: plan.Healthy}

func progressing(format string, args ...any) plan.Verdict {
	return plan.Verdict{Health: plan.Progressing, Detail: fmt.Sprintf(format, args...)}
}

func failing(detail string) plan.Verdict { return plan.Verdict{Health: plan.Failing, Detail: detail} }

const unobserved = "its controller has not yet seen the latest change"

var judges = map[string]func(live map[string]any) plan.Verdict{
	"deployment":  judgeDeployment,
	"statefulSet": judgeStatefulSet,
	"daemonSet":   judgeDaemonSet,
	"pod":         judgePod,
	"claim":       judgeClaim,
}

// Judge returns the verdict that follows from an object's own state. rule may be nil. It does no I/O.
func Judge(live map[string]any, rule *policydata.Health) plan.Verdict {
	id := object.Object{Content: live}.ID()
	generation, _ := object.Int(live, "metadata", "generation")
	observed, isSet := observedGeneration(live["status"], generation)
	if isSet && observed < generation && !isReadyByManifest(rule, live) {
		return judgeUnobserved(live, generation, rule)
	}
	if isTerminating(live) {
		return progressing("it is being deleted")
	}
	if rule != nil && rule.Expressions != nil {
		return judgeByExpressions(live, *rule.Expressions)
	}
	current := withoutStaleConditions(live, generation)
	if rule != nil && rule.Failed != nil && rule.Failed.Matches(current) {
		reasons := explainConditions(current, "")
		if isBuiltIn(rule) {
			reasons = cmp.Or(explainStatus(current), reasons)
		}
		return failing(cmp.Or(reasons, "it matches `failed` of "+rule.Rule.String()))
	}
	if rule != nil && rule.Ready != nil {
		return judgeByRule(id, current, rule)
	}
	if judge := judges[kinds.Of(id).Judge]; judge != nil {
		return judge(live)
	}
	return judgeByConvention(live, generation)
}

func judgeByExpressions(live map[string]any, expressions v1alpha1.HealthExpressions) plan.Verdict {
	outcome, err := handling.Evaluate(expressions, live)
	switch {
	case err != nil:
		return progressing("%s", err)
	case outcome == handling.Failed:
		return failing("`failed` of its healthCheckExprs is true")
	case outcome == handling.Current:
		return plan.Verdict{Health: plan.Healthy}
	}
	return progressing("its healthCheckExprs say that it is not current")
}

// judgeByRule judges an object by its rule's `ready` pattern.
func judgeByRule(id object.ID, live map[string]any, rule *policydata.Health) plan.Verdict {
	mismatch := rule.Ready.Mismatch(live)
	reasons := explainConditions(live, "False")
	// How a pattern failed to match helps only its author, so for a built-in rule the status is quoted where possible.
	builtIn := isBuiltIn(rule)
	switch {
	case mismatch == "":
		return healthy
	case id.IsSecret():
		return progressing("it does not match `ready` of %s", rule.Rule)
	case builtIn && kinds.Of(id).Judge == "job":
		return judgeRunningJob(live)
	case builtIn && len(object.Map(live, "status")) == 0:
		return progressing("its controller has not yet given it a status")
	case builtIn && len(badConditionReasons(live)) > 0:
		return progressing("%s", explainStatus(live))
	case builtIn:
		// A built-in pattern names the usual state first, and then the exceptions.
		mismatch, _, _ = strings.Cut(mismatch, "; or ")
		reasons = pods.Explain(live["status"])
	}
	if reasons != "" {
		return progressing("%s (%s)", mismatch, reasons)
	}
	return progressing("%s", mismatch)
}

// isReadyByManifest reports whether the rule's `ready` matches the manifest alone, whatever the status says.
// That is how a rule describes a suspended object, whose controller will never observe its generation.
func isReadyByManifest(rule *policydata.Health, live map[string]any) bool {
	if rule == nil || rule.Ready == nil || rule.Ready.Matches(map[string]any{}) {
		return false
	}
	manifest := maps.Clone(live)
	delete(manifest, "status")
	return rule.Ready.Matches(manifest)
}

// judgeUnobserved judges an object whose observedGeneration is behind.
// It still quotes the status, since some controllers record a generation only once they have succeeded with it.
func judgeUnobserved(live map[string]any, generation int64, rule *policydata.Health) plan.Verdict {
	for _, found := range object.List(live, "status", "conditions") {
		observed, _ := observedGeneration(found, generation)
		if observed >= generation && isBadCondition(found) && pods.Explain(found) != "" {
			return progressing("%s", explainStatus(withoutStaleConditions(live, generation)))
		}
	}
	if last := explainStatus(live); last != "" && isBuiltIn(rule) {
		return progressing("%s, or has not finished with it (%s)", unobserved, last)
	}
	return progressing(unobserved)
}

func isBuiltIn(rule *policydata.Health) bool {
	return rule != nil && rule.Rule.Layer == policydata.BuiltIn
}
