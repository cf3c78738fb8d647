package release

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// OrderRule is the name of the built-in rule in the edges of hooks.
const OrderRule = "chart-hooks"

// edge makes the object from wait for the object to.
type edge struct {
	from, to object.ID
	position object.Position
}

// edges orders the hooks one after the other, as Helm does, with the regular objects between the two phases.
func (p *hookPlanner) edges() (edges []edge) {
	var previous []object.ID
	addStage := func(next ...object.ID) {
		for _, from := range next {
			for _, to := range previous {
				edges = append(edges, edge{from, to, p.Position})
			}
		}
		if len(next) > 0 {
			previous = next
		}
	}
	for phase, hooks := range p.hooks {
		if phase > 0 {
			addStage(slices.DeleteFunc(slices.Clone(p.regular), isNamespaceOrCRD)...)
		}
		slices.SortStableFunc(hooks, compareHooks)
		for _, hook := range hooks {
			addStage(hook.ID())
		}
	}
	return edges
}

func compareHooks(a, b object.Object) int {
	return cmp.Or(
		cmp.Compare(hookWeight(a), hookWeight(b)),
		cmp.Compare(kindRank(a), kindRank(b)),
		cmp.Compare(a.ID().Name, b.ID().Name),
	)
}

func hookWeight(o object.Object) int {
	written := object.String(o.Content, "metadata", "annotations", weightAnnotation)
	weight, _ := strconv.Atoi(written) // Helm also reads an invalid weight as 0
	return weight
}

// kindRank orders hooks of the same weight, so that the objects that a task needs come before the task.
func kindRank(o object.Object) int {
	kind := kinds.Of(o.ID())
	switch {
	case isNamespaceOrCRD(o.ID()):
		return 0
	case kind.Role == kinds.Binding:
		return 2
	case kind.Role == kinds.Workload:
		return 3
	}
	return 1
}

// Order adds what is known of the charts to a policy's result: their objects, hooks' edges, passwords and warnings.
// A rule's `notAfter` drops an edge.
func (a Adapted) Order(result *policydata.Result) {
	a.recordPasswords(result.Decisions)
	result.Warnings = slices.Concat(result.Warnings, a.warnings)
	if len(a.ofCharts) == 0 {
		return
	}
	decisions := make(map[object.ID]*policydata.Decision, len(result.Decisions))
	for i, decision := range result.Decisions {
		decisions[decision.Object.ID()] = &result.Decisions[i]
		result.Decisions[i].Object.FromChart = a.ofCharts[decision.Object.ID()]
	}
	for _, e := range a.edges {
		from := decisions[e.from]
		if slices.Contains(from.NotAfter, e.to) {
			continue
		}
		rule := policydata.Rule{Layer: policydata.BuiltIn, Name: OrderRule, Position: e.position}
		from.After = append(slices.Clip(from.After), policydata.Edge{Target: e.to, Rule: rule})
	}
}
