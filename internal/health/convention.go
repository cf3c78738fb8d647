package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// judgeByConvention judges an object that has no rule and no judge, by the phases and conditions that most kinds use.
// A status that does not name the present generation is Undated. It counts as current only if it was written after the
// last change to the spec.
func judgeByConvention(live map[string]any, generation int64) plan.Verdict {
	isBuiltIn := kinds.Of(object.Object{Content: live}.ID()).BuiltIn
	if isBlank(live["status"]) {
		if isBuiltIn {
			return healthy
		}
		return plan.Verdict{Health: plan.Healthy, Evidence: plan.NoStatus, Detail: "it has no status yet"}
	}
	current := withoutStaleConditions(live, generation)
	if hasOnlyStaleAnswers(live, current) {
		return progressing(unobserved)
	}
	verdict := readStatus(current)
	if isBuiltIn && verdict.Health == plan.Healthy {
		return judgeByKstatus(current)
	}
	doubt := findPhase(current, isOneOf(kinds.StatusConventions().DoubtfulPhases))
	if doubt != "" && verdict.Health == plan.Healthy && findCondition(current, "Ready") == nil {
		return plan.Verdict{Health: plan.Healthy, Evidence: plan.NoStatus, Detail: doubt}
	}
	if !isBuiltIn && !namesGeneration(current, generation) {
		verdict.Evidence = plan.Undated
	}
	return verdict
}

// isBlank reports whether a value is null or "", or holds only such values.
func isBlank(value any) bool {
	hasContent := func(inner any) bool { return !isBlank(inner) }
	switch value := value.(type) {
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), hasContent)
	case []any:
		return !slices.ContainsFunc(value, hasContent)
	}
	return value == nil || value == ""
}

// hasOnlyStaleAnswers reports whether the conditions that say "ready", or that said "not", are about earlier content.
func hasOnlyStaleAnswers(live, current map[string]any) bool {
	if findCondition(current, "Ready") != nil {
		return false
	}
	isStale := func(name string) bool { return findCondition(live, name) != nil && findCondition(current, name) == nil }
	return isStale("Available") || slices.ContainsFunc(kinds.StatusConventions().GoodConditions, isStale)
}

func namesGeneration(live map[string]any, generation int64) bool {
	holders := append(slices.Clone(object.List(live, "status", "conditions")), live["status"])
	return slices.ContainsFunc(holders, func(holder any) bool {
		observed, _ := observedGeneration(holder, generation)
		return observed == generation
	})
}

func readStatus(live map[string]any) plan.Verdict {
	conventions := kinds.StatusConventions()
	if stalled := findCondition(live, "Stalled"); isTrue(stalled) {
		return failing(cmp.Or(pods.Explain(stalled), "it is Stalled"))
	}
	if phase := findPhase(live, isOneOf(conventions.FailedPhases)); phase != "" {
		return failing(explainPhase(live, phase))
	}
	ready := findCondition(live, "Ready")
	mustHold := conventions.GoodConditions
	if ready == nil {
		mustHold = append(slices.Clip(mustHold), "Available")
	}
	for _, name := range mustHold {
		if found := findCondition(live, name); found != nil && !isTrue(found) {
			return progressing("%s", cmp.Or(explainConditions(live, "False"), pods.Explain(found), "it is not "+name))
		}
	}
	for _, name := range conventions.BadConditions {
		if found := findCondition(live, name); isTrue(found) {
			return progressing("%s", cmp.Or(pods.Explain(found), "its condition "+name+" is true"))
		}
	}
	phase := findPhase(live, isIllPhase)
	if ready == nil {
		phase = cmp.Or(phase, findPhase(live, isOneOf(conventions.UnfinishedPhases)))
	}
	if phase != "" {
		return progressing("%s", explainPhase(live, phase))
	}
	if ready != nil {
		return healthy
	}
	return readPlainFields(live)
}

// readPlainFields judges a status that has no condition Ready by its fields for errors and readiness.
func readPlainFields(live map[string]any) plan.Verdict {
	for _, field := range kinds.StatusConventions().ErrorFields {
		for _, value := range field.Values(live) {
			if !isBlank(value) && value != false {
				return progressing("its %s is set: %s", field, cmp.Or(object.String(value), pods.Explain(value)))
			}
		}
	}
	if strings.EqualFold(fmt.Sprint(object.Field(live, "status", "ready")), "false") {
		return progressing("its status.ready is false")
	}
	return healthy
}

func isOneOf(phases []string) func(string) bool {
	return func(phase string) bool { return slices.Contains(phases, phase) }
}

func isIllPhase(phase string) bool {
	conventions := kinds.StatusConventions()
	isInPhase := func(word string) bool { return strings.Contains(phase, word) && !strings.HasPrefix(phase, "no"+word) }
	isOneWord := !strings.Contains(phase, " ") // a sentence may well say "0 errors"
	return slices.Contains(conventions.IllPhases, phase) || (isOneWord && slices.ContainsFunc(conventions.IllWords, isInPhase))
}

// isTrue also understands the controllers that write a boolean, or lower case.
func isTrue(condition map[string]any) bool {
	return strings.EqualFold(fmt.Sprint(condition["status"]), "true")
}

// findPhase describes the field of the status that has a wanted phase, or returns "".
func findPhase(live map[string]any, isWanted func(lowerCase string) bool) string {
	for _, field := range kinds.StatusConventions().PhaseFields {
		for _, value := range field.Values(live) {
			if isWanted(strings.ToLower(object.String(value))) {
				return fmt.Sprintf("its %s is %q", field, value)
			}
		}
	}
	return ""
}

func explainPhase(live map[string]any, phase string) string {
	if reason := cmp.Or(pods.Explain(live["status"]), explainConditions(live, "False")); reason != "" {
		return phase + ": " + reason
	}
	return phase
}

// judgeByKstatus judges those of Kubernetes' own kinds that have no judge here, such as a ReplicaSet.
func judgeByKstatus(live map[string]any) plan.Verdict {
	result, err := kstatus.Compute(&unstructured.Unstructured{Object: live})
	switch {
	case err != nil:
		return progressing("its status cannot be read: %v", err)
	case result.Status == kstatus.FailedStatus:
		return failing(result.Message)
	case result.Status != kstatus.CurrentStatus:
		return progressing("%s", cmp.Or(explainConditions(live, "False"), result.Message, "it is not Ready"))
	}
	return healthy
}
