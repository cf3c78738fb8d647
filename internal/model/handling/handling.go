// Package handling carries out the fields `ignore`, `healthChecks` and `healthCheckExprs` of a Sync or a HelmRelease.
// Those fields and a policy's decisions go in, and the decisions come out amended. It does no I/O.
package handling

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// Validate says what is wrong with the fields. Its error begins with the field's name.
func Validate(spec v1alpha1.Handling) error {
	for i, rule := range spec.Ignore {
		if err := validateIgnore(rule); err != nil {
			return fmt.Errorf("ignore[%d]: %w", i, err)
		}
	}
	for i, expressions := range spec.HealthCheckExprs {
		if err := validateExpressions(expressions); err != nil {
			return fmt.Errorf("healthCheckExprs[%d]: %w", i, err)
		}
	}
	return nil
}

// Amend adds what valid fields say about one object to its decision.
func Amend(decision *policydata.Decision, spec v1alpha1.Handling) {
	for _, rule := range spec.Ignore {
		if selects(rule.Target, decision.Object) {
			ignore(decision, rule.Paths)
			ignore(decision, selectedByJQ(rule.JQPaths, decision.Object.Content))
		}
	}
	hasOwnRule := decision.Health != nil && decision.Health.Rule.Layer != policydata.BuiltIn
	if len(spec.HealthCheckExprs) > 0 && !hasOwnRule {
		decision.Health = cmp.Or(HealthOf(decision.Object.ID(), spec.HealthCheckExprs), decision.Health)
	}
}

// AmendForDrift is like Amend, but a commit still changes the fields that it ignores.
func AmendForDrift(decision *policydata.Decision, spec v1alpha1.Handling) {
	ofPolicy := len(decision.Ignore)
	Amend(decision, spec)
	for _, path := range decision.Ignore[ofPolicy:] {
		if !slices.ContainsFunc(decision.Ignore[:ofPolicy], func(other object.Path) bool { return slices.Equal(other, path) }) {
			decision.DriftOnly = append(decision.DriftOnly, path)
		}
	}
}

// CheckedID returns the object that a health check names.
func CheckedID(check v1alpha1.HealthCheck) object.ID {
	kind := schema.FromAPIVersionAndKind(cmp.Or(check.APIVersion, "apps/v1"), check.Kind)
	return object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: check.Namespace, Name: check.Name}
}

// Check marks the decisions that a Sync's healthChecks name, themselves or by their wrapper.
// It returns the named objects that no decision is about.
func Check(decisions []policydata.Decision, checks []v1alpha1.HealthCheck) (others []object.ID) {
	for _, check := range checks {
		wanted := CheckedID(check)
		clusterWide := wanted
		clusterWide.Namespace = ""
		isOwn := false
		for i, decision := range decisions {
			id := decision.Object.ID()
			if id == wanted || id == clusterWide || decision.Wrapper == wanted {
				decisions[i].IsChecked = true
				isOwn = true
			}
		}
		if !isOwn && !slices.Contains(others, wanted) {
			others = append(others, wanted)
		}
	}
	return others
}
