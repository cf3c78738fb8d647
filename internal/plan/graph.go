package plan

import (
	"cmp"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// node is one step.
type node struct {
	manifestInfo
	entry *Entry // as it was when the plan was built
	needs []edge

	// backends are the workloads that answer for a registration.
	backends []*node
	// outsideBackends are a registration's Services that have no workload in this sync.
	outsideBackends []object.ID
	// prunesFirst marks a prune that goes before the applies.
	prunesFirst bool
	// barrier marks a node that has no object, and only gathers edges.
	barrier bool
	// wave is set on a barrier that gathers the objects of one.
	wave policydata.Wave
	// losesProvider marks a departed object whose CRD or APIService departs too.
	losesProvider bool
	// renderedInside is a rendered object that pruning this Namespace or CRD would delete.
	renderedInside *node

	// uninstall is set on a departed object whose release has delete hooks.
	uninstall *uninstall

	// group is set on the node of a whole group, which has no object.
	group *group
	// memberOf is the node of a workload's group.
	memberOf *node
	// leavesGroup marks a departed workload whose group still exists.
	leavesGroup bool
	// pods finds the pods of a workload that is in a group or uses a trust domain.
	pods PodQuery
	// pinnedUses are the ConfigMaps and Secrets that a workload reads through pinned copies.
	pinnedUses []form.Use

	// bridgedWorkloads are the workloads for which a Service may need a bridge. bridgedServices is the reverse.
	bridgedWorkloads, bridgedServices []*node
	// successors take a departed object's place. predecessors is the reverse.
	successors   []successor
	predecessors []*node

	// index is the node's position in Plan.nodes, once placed is set.
	index  int
	placed bool
	// lastSearch is the number of the last search for a path that visited the node.
	lastSearch int
}

func (n *node) object() object.Object { return n.entry.Decision.Object }

func (n *node) name() string {
	if n.group != nil {
		return "group " + n.group.Name
	}
	return n.id.String()
}

// healthSource returns the node whose health counts as this node's: its group, or else itself.
func (n *node) healthSource() *node { return cmp.Or(n.memberOf, n) }

// milestone is how far a step must have come before a step that needs it may start.
type milestone int

const (
	healthy milestone = iota
	applied
	gone
	// bridged is like applied, but only for a Service that turns out to need a bridge.
	bridged
	// replaced is like gone, but is not waived when the prune is stuck.
	replaced
)

func (m milestone) String() string {
	return [...]string{"healthy", "applied", "gone", "applied", "gone"}[m]
}

type edge struct {
	to    *node
	until milestone
	// rule is nil for an inferred edge.
	rule *policydata.Rule
}

// graph is a set of steps whose edges never form a cycle.
type graph struct {
	nodes []*node
	byID  map[object.ID]*node
	// searches counts the searches for a path. The graphs of one plan share it, since edges lead between them.
	searches *int
}

func (g *graph) add(n *node) {
	g.nodes = append(g.nodes, n)
	g.byID[n.id] = n
}

// connect adds an edge, unless it would close a cycle. In that case it returns the cycle, starting with the edge.
func (g *graph) connect(from *node, e edge) (cycle []edge) {
	if e.until == healthy && e.to.memberOf != nil {
		e.to = e.to.memberOf
		if e.to == from.memberOf {
			return nil // members may need one another in order to become healthy
		}
	}
	if slices.ContainsFunc(from.needs, func(old edge) bool { return old.to == e.to && old.until == e.until }) {
		return nil
	}
	*g.searches++
	cycle = g.findPath(e, from)
	if cycle == nil {
		from.needs = append(from.needs, e)
	}
	return cycle
}

// findPath returns the edges that lead to the goal, starting with e, or nil. The caller first counts a new search.
func (g *graph) findPath(e edge, goal *node) []edge {
	if e.to == goal {
		return []edge{e}
	}
	if e.to.lastSearch == *g.searches {
		return nil
	}
	e.to.lastSearch = *g.searches
	for _, next := range e.to.needs {
		if rest := g.findPath(next, goal); rest != nil {
			return append([]edge{e}, rest...)
		}
	}
	return nil
}

// infer adds an edge unless a rule drops it or it would close a cycle. So the surest edges are inferred first.
func (g *graph) infer(from, to *node, until milestone) {
	if to != nil && !slices.Contains(from.entry.Decision.NotAfter, to.id) {
		g.connect(from, edge{to: to, until: until})
	}
}

func (g *graph) reaches(from, to *node) bool {
	*g.searches++
	return g.findPath(edge{to: from}, to) != nil
}

// sortTopologically lists nodes so that each follows all that it needs, and sets their indexes.
func sortTopologically(nodes []*node) []*node {
	ordered := make([]*node, 0, len(nodes))
	var place func(*node)
	place = func(n *node) {
		if n.placed {
			return
		}
		n.placed = true
		for _, e := range n.needs {
			place(e.to)
		}
		n.index = len(ordered)
		ordered = append(ordered, n)
	}
	for _, n := range nodes {
		place(n)
	}
	return ordered
}

func (n *node) podTemplate() any { return object.Field(n.object().Content, n.kind.Pod...) }

// isRendered is false of a departed object, a group and a barrier.
func (n *node) isRendered() bool { return n.entry != nil && !n.entry.Departed }
