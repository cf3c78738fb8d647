package release

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// The names of the built-in rules in the edges of hooks, and of a HelmRelease's dependsOn.
const (
	OrderRule      = "chart-hooks"
	DependencyRule = "dependsOn"
)

// edge makes the object from wait for the object to.
type edge struct {
	from, to object.ID
	position object.Position
	// rule is OrderRule or DependencyRule.
	rule            string
	appliedIsEnough bool
}

// edges orders the hooks one after the other, as Helm does, with the regular objects between the two phases.
func (p *hookPlanner) edges() (edges []edge) {
	var previous []object.ID
	addStage := func(next ...object.ID) {
		for _, from := range next {
			for _, to := range previous {
				skipsWait := p.SkipsWait && slices.Contains(p.regular, to)
				edges = append(edges, edge{from, to, p.Position, OrderRule, skipsWait})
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
	written := object.String(o.Content, "metadata", "annotations", kinds.WeightAnnotation)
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

// addDependencyEdges makes the objects of each HelmRelease wait for those of the ones in its dependsOn.
func (a *Adapted) addDependencyEdges(releases []renderdata.Release) {
	if !slices.ContainsFunc(releases, func(release renderdata.Release) bool { return len(release.DependsOn) > 0 }) {
		return
	}
	byWrapper := map[object.ID][]object.ID{}
	for _, o := range a.Objects {
		id := o.ID()
		wrapper := id // a HelmRelease that is left to Flux stands for itself
		if release := a.ofCharts[id]; release != nil {
			wrapper = release.Wrapper
		} else if kept, isKept := a.kept[id]; isKept {
			wrapper = kept.Wrapper
		}
		byWrapper[wrapper] = append(byWrapper[wrapper], id)
	}
	for _, release := range releases {
		for _, dependency := range release.DependsOn {
			for _, to := range withHealth(byWrapper[dependency]) {
				for _, from := range byWrapper[release.Wrapper] {
					// The dependency may need such an object too.
					if !slices.Contains(release.Shared, from) {
						a.edges = append(a.edges, edge{from: from, to: to, position: release.Position, rule: DependencyRule})
					}
				}
			}
		}
	}
}

// withHealth returns the objects whose health says something, or else all. It keeps the number of edges down.
func withHealth(ids []object.ID) []object.ID {
	telling := slices.DeleteFunc(slices.Clone(ids), func(id object.ID) bool {
		kind := kinds.Of(id)
		return kind.BuiltIn && kind.Role != kinds.Workload && kind.Role != kinds.APIService
	})
	if len(telling) == 0 {
		return ids
	}
	return telling
}
