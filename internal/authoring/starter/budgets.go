package starter

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// BudgetAdvice is for a group whose pods no PodDisruptionBudget of the folder selects.
const BudgetAdvice = "no PodDisruptionBudget here covers all its pods, so draining nodes may take several down at once"

// CheckAdvice is for a policy that has a group.
const CheckAdvice = "`gitops-ops policy check` tries a group's checks on the live pods; run it before the first roll"

// addBudgetAdvice marks the suggestions as groups, and adds advice to each whose pods lack a PodDisruptionBudget.
// A group cannot stop a node's drain, and a budget can.
func (inv *inventory) addBudgetAdvice(groups []suggestion) []suggestion {
	for i := range groups {
		group := &groups[i]
		group.IsGroup = true
		group.LacksBudget = group.LacksBudget || slices.ContainsFunc(group.members, func(id object.ID) bool {
			return !inv.hasBudget(id.Namespace, object.StringMap(podOf(inv.byID[id]), "metadata", "labels"))
		})
		if group.LacksBudget {
			group.comment += " Mind that " + BudgetAdvice + "."
		}
	}
	return groups
}

// budgetSelectors returns the selector of each PodDisruptionBudget in a namespace. It skips a budget with no selector,
// which selects no pod.
func (inv *inventory) budgetSelectors(namespace string) (selectors []metav1.LabelSelector) {
	isBudget := func(decision policydata.Decision) bool {
		id := decision.Object.ID()
		return id.Group == "policy" && id.Kind == "PodDisruptionBudget" && id.Namespace == namespace
	}
	for _, decision := range inv.all {
		written := object.Map(decision.Object.Content, "spec", "selector")
		if !isBudget(decision) || written == nil {
			continue
		}
		var selector metav1.LabelSelector
		if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &selector) == nil {
			selectors = append(selectors, selector)
		}
	}
	return selectors
}

func (inv *inventory) hasBudget(namespace string, podLabels map[string]string) bool {
	return slices.ContainsFunc(inv.budgetSelectors(namespace), func(written metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		return err == nil && selector.Matches(labels.Set(podLabels))
	})
}

// hasBudgetForOperator reports whether a PodDisruptionBudget selects an operator's pods. Only one label of those pods
// is known, so a budget that also asks for other labels counts too.
func (inv *inventory) hasBudgetForOperator(owner object.ID, label string) bool {
	namesOwner := func(selector metav1.LabelSelector) bool { return selector.MatchLabels[label] == owner.Name }
	return slices.ContainsFunc(inv.budgetSelectors(owner.Namespace), namesOwner) ||
		inv.hasBudget(owner.Namespace, map[string]string{label: owner.Name})
}
