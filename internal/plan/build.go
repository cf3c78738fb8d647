package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Plan is the graph of steps that takes a cluster to the accepted revision.
type Plan struct {
	// nodes holds the early prunes, the applies and the other prunes. Each node comes after all that it needs.
	nodes  []*node
	groups []*node
	// sorted holds the nodes of objects, in the order of their ids.
	sorted []*node
	// departed holds only the prunes.
	departed   []*node
	domains    []*domain
	uninstalls []*uninstall
	watchList  WatchList
}

// PruneAllStep is the step that holds back the prunes that look like an accident, such as those of an empty render.
var PruneAllStep = status.PruneStep.ID("all")

// ApplyStep returns the id of the step that applies an object.
func ApplyStep(id object.ID) status.StepID { return status.ApplyStep.ID(id.String()) }

// PruneStep returns the id of the step that prunes an object.
func PruneStep(id object.ID) status.StepID { return status.PruneStep.ID(id.String()) }

// Build makes the plan for a record. A cycle of `after` edges is an object.Problems.
func Build(record Record) (*Plan, error) { return new(Plan).Successor(record) }

// Successor is like Build, but does not read again the manifests that this plan has read.
func (p *Plan) Successor(record Record) (*Plan, error) {
	sorted := p.nodesFor(record)
	searches := 0
	applies := &graph{byID: make(map[object.ID]*node, len(sorted)), searches: &searches}
	prunes := &graph{byID: map[object.ID]*node{}, searches: &searches}
	for _, n := range sorted {
		if n.entry.Departed {
			prunes.add(n)
		} else {
			applies.add(n)
		}
	}
	groups := buildGroups(record, applies, prunes)
	if cycles := applies.addExplicitEdges(); len(cycles) > 0 {
		return nil, cycles
	}
	applies.inferEdges()
	_ = prunes.addExplicitEdges() // edges from different revisions may disagree; any order is then as good
	prunes.inferEdges()
	applies.inferBridges()
	applies.addWaves()
	findSuccessors(prunes, applies)
	early, late := orderPrunes(prunes, applies)
	keepServicesOfMembers(prunes, groups)
	orderReplacements(prunes)
	prunes.addPruneWaves()

	next := &Plan{
		nodes:      sortTopologically(slices.Concat(early, groups, applies.nodes, late)),
		groups:     groups,
		sorted:     sorted,
		departed:   prunes.nodes,
		uninstalls: findUninstalls(prunes.nodes),
	}
	next.startWatchList(record)
	next.watchGroupPods()
	next.resolveInputs(record, applies, prunes)
	return next, nil
}

// startWatchList makes the watch list, with the sync's own objects in it.
func (p *Plan) startWatchList(record Record) {
	p.watchList = WatchList{
		Objects:           make(map[object.ID]Subject, len(p.sorted)),
		Scopes:            map[Scope]bool{},
		OutsideHealth:     record.Accepted.Settings.OutsideHealth,
		Outside:           slices.Clone(record.Accepted.Settings.HealthChecks),
		HealthExpressions: record.Accepted.Settings.HealthExpressions,
	}
	for i, n := range p.sorted {
		p.watchObject(n)
		if i == 0 || n.scope != p.sorted[i-1].scope {
			p.watchList.Scopes[n.scope] = true
		}
	}
}

// WatchList returns what the plan needs to have observed.
func (p *Plan) WatchList() WatchList { return p.watchList }

// Needs returns the objects whose steps an object's step waits for, directly or through others.
func (p *Plan) Needs(id object.ID) map[object.ID]bool {
	needed := map[object.ID]bool{}
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		for _, e := range n.needs {
			if !seen[e.to] {
				seen[e.to] = true
				needed[e.to.id] = true
				visit(e.to)
			}
		}
	}
	if n := p.find(id); n != nil {
		visit(n)
	}
	delete(needed, object.ID{}) // groups and barriers have no id
	return needed
}

func (p *Plan) watchObject(n *node) {
	if n.entry.Departed && !n.entry.isDeleteHook() {
		p.watchList.Objects[n.id] = Subject{Scope: n.scope}
		return
	}
	decision := n.entry.Decision
	p.watchList.Objects[n.id] = Subject{
		Scope:    n.scope,
		Health:   decision.Health,
		Ignore:   decision.Ignore,
		Backends: n.outsideBackends,
		// A group brings its members up to date itself.
		SwitchedOff: n.switchedOff && n.memberOf == nil,
	}
	for _, e := range decision.After {
		if e.Outside {
			p.watchList.Outside = append(p.watchList.Outside, e)
		}
	}
}

// addExplicitEdges adds the edges that rules ask for. It returns a problem for each edge that would close a cycle.
func (g *graph) addExplicitEdges() object.Problems {
	var cycles object.Problems
	for _, n := range g.nodes {
		add := func(field string, written []policydata.Edge, until milestone) {
			for _, each := range written {
				to := g.byID[each.Target]
				if to == nil || each.Outside {
					continue
				}
				needed := edge{to: to, until: until, rule: &each.Rule}
				if each.AppliedIsEnough {
					needed.until = applied
				}
				cycle := g.connect(n, needed)
				if cycle != nil {
					message := describeCycle(field, n, cycle)
					cycles = append(cycles, object.Problem{Position: each.Rule.Position, Message: message})
				}
			}
		}
		add("after", n.entry.Decision.After, healthy)
		// These are edges too, so that a cycle is refused: workloads that restart on one another would never stop.
		add("restartOn", n.entry.Decision.RestartOn, applied)
	}
	return cycles
}

func describeCycle(field string, start *node, cycle []edge) string {
	var text strings.Builder
	fmt.Fprintf(&text, "`%s` makes a cycle: %s", field, start.id)
	for _, e := range cycle {
		if e.rule == nil {
			fmt.Fprintf(&text, "\n  which has the member %s", e.to.id)
		} else {
			fmt.Fprintf(&text, "\n  after %s, by %s", e.to.name(), e.rule)
		}
	}
	return text.String()
}

// orderPrunes reverses the departed objects' edges, and picks out the registrations that go before any apply.
func orderPrunes(prunes, applies *graph) (early, late []*node) {
	for _, n := range prunes.nodes {
		n.prunesFirst = prunes.goesFirst(n) && len(n.successors) == 0
	}
	reverseEdges(prunes)
	// Any workload may be the operator that removes a custom resource's finalizer.
	customResources := &node{barrier: true}
	for _, n := range prunes.nodes {
		if !n.kind.BuiltIn {
			customResources.needs = append(customResources.needs, edge{to: n, until: gone})
		}
	}
	for _, n := range prunes.nodes {
		if slices.Contains([]kinds.Role{kinds.Workload, kinds.Access, kinds.Binding}, n.kind.Role) {
			prunes.connect(n, edge{to: customResources, until: gone})
		}
		n.renderedInside = applies.firstInside(n)
		if n.prunesFirst {
			applies.waitForRemoval(n)
			early = append(early, n)
		} else {
			late = append(late, n)
		}
	}
	return early, late
}

// reverseEdges makes each departed object wait until what needed it is gone. An early prune still goes first.
func reverseEdges(prunes *graph) {
	reversed := map[*node][]edge{}
	for _, n := range prunes.nodes {
		for _, e := range n.needs {
			isProvider := e.to.kind.Role == kinds.Definition || e.to.kind.Role == kinds.APIService
			if isProvider && e.rule == nil {
				n.losesProvider = true
			}
			switch {
			case !e.to.prunesFirst:
				reversed[e.to] = append(reversed[e.to], edge{to: n, until: gone, rule: e.rule})
			case !n.prunesFirst:
				reversed[n] = append(reversed[n], edge{to: e.to, until: gone})
			}
		}
	}
	for _, n := range prunes.nodes {
		n.needs = reversed[n]
	}
}

// firstInside returns the graph's first object that would be deleted along with a Namespace or CRD, or nil.
func (g *graph) firstInside(container *node) *node {
	var inside func(*node) bool
	switch container.kind.Role {
	case kinds.Namespace:
		inside = func(n *node) bool { return n.id.Namespace == container.id.Name }
	case kinds.Definition:
		defined, _ := kinds.Defined(container.object())
		inside = func(n *node) bool { return n.id.GroupKind() == defined }
	default:
		return nil
	}
	if index := slices.IndexFunc(g.nodes, inside); index >= 0 {
		return g.nodes[index]
	}
	return nil
}
