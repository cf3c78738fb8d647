package schema

import (
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/utils/ptr"
)

// celRules are the x-kubernetes-validations of one version of a CRD.
type celRules struct {
	structural *structuralschema.Structural
	// validator is nil if there are no rules.
	validator *cel.Validator
}

// compileRules leaves out the rules that look at the old object, which only a cluster has.
// If isPlain is set, no message is computed from the object, and each fault is reported where its rule stands.
func compileRules(structural *structuralschema.Structural, isPlain bool) celRules {
	structural = structural.DeepCopy()
	visitor := structuralschema.Visitor{Structural: func(s *structuralschema.Structural) bool {
		// The validator itself skips a rule that needs oldSelf, but would run these as if the object were new.
		s.XValidations = slices.DeleteFunc(slices.Clone(s.XValidations), func(rule apiextensionsv1.ValidationRule) bool {
			return ptr.Deref(rule.OptionalOldSelf, false)
		})
		if isPlain {
			for i := range s.XValidations {
				s.XValidations[i].MessageExpression = ""
				s.XValidations[i].FieldPath = ""
			}
		}
		return true
	}}
	visitor.Visit(structural)
	return celRules{structural: structural, validator: cel.NewValidator(structural, true, celconfig.PerCallLimit)}
}

// check runs the rules within the API server's own budget, which bounds their time.
func (r celRules) check(content map[string]any) []Fault {
	errs, _ := r.validator.Validate(context.Background(), nil, r.structural, content, nil, celconfig.RuntimeCELCostBudget)
	var faults []Fault
	for _, err := range errs {
		if strings.HasPrefix(err.Detail, "rule compile error") { // it may use what a newer server has
			continue
		}
		faults = append(faults, Fault{Field: parseServerPath(pathOfError(err), content), problem: describeFailedRule(err.Detail)})
	}
	sortFaults(faults)
	return faults
}

// describeFailedRule drops the reason why a rule could not be evaluated, since that may quote a value.
func describeFailedRule(detail string) string {
	for _, separator := range []string{" evaluating rule: ", " for rule: "} {
		if at := strings.LastIndex(detail, separator); at >= 0 {
			return "a rule of its CRD cannot be evaluated: " + detail[at+len(separator):]
		}
	}
	if detail == "" {
		return "fails a rule of its CRD"
	}
	return strings.Join(strings.Fields(detail), " ")
}

// blocksRules reports whether a fault breaks what the rules take for granted.
// An unknown field is pruned, but it may stand for a required one.
func blocksRules(fault Fault) bool {
	if fault.isUnknownField {
		return fault.advice != "" && !fault.IsWarning
	}
	return fault.problem == isRequired || strings.HasPrefix(fault.problem, "must ")
}
