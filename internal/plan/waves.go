package plan

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// waveSet names the objects whose waves are compared with one another.
type waveSet struct {
	// release is a HelmRelease, or zero for the sync's own objects.
	release       object.ID
	runsOnFailure bool
}

func (n *node) waveSet() waveSet {
	decision := n.entry.Decision
	set := waveSet{runsOnFailure: decision.RunsOnFailure()}
	if decision.Release != "" {
		set.release = decision.Wrapper
	}
	return set
}

func (n *node) hasWave() bool { return n.entry.Decision.Wave != policydata.Wave{} }

func (n *node) runsOnFailure() bool { return n.isRendered() && n.entry.Decision.RunsOnFailure() }

// addWaves makes each wave wait until the one before it has been healthy.
func (g *graph) addWaves() {
	for _, nodes := range splitIntoWaveSets(g.nodes, (*node).hasWave) {
		if nodes[0].runsOnFailure() {
			detachFailureHooks(nodes)
		}
		order := newWaveOrder(nodes, policydata.Wave.Compare)
		order.fitToNeeds(nodes)
		order.connect(nodes, healthy)
	}
}

// addPruneWaves prunes the last wave first. The graph's own edges have been reversed already.
func (g *graph) addPruneWaves() {
	isOrdered := func(n *node) bool {
		// Each of these has a turn of its own.
		isApart := n.isRun || n.prunesFirst || n.kind.IsContainer() || len(n.successors) > 0 || n.entry.isDeleteHook()
		return n.hasWave() && !isApart && !n.waitsForDeleteHook(map[*node]bool{})
	}
	for _, nodes := range splitIntoWaveSets(g.nodes, isOrdered) {
		newWaveOrder(nodes, func(a, b policydata.Wave) int { return b.Compare(a) }).connect(nodes, gone)
	}
}

func splitIntoWaveSets(nodes []*node, isOrdered func(*node) bool) (sets [][]*node) {
	indexes := map[waveSet]int{}
	for _, n := range nodes {
		if !isOrdered(n) {
			continue
		}
		index, isKnown := indexes[n.waveSet()]
		if !isKnown {
			index = len(sets)
			indexes[n.waveSet()] = index
			sets = append(sets, nil)
		}
		sets[index] = append(sets[index], n)
	}
	return sets
}

// detachFailureHooks frees the hooks from the objects that exist already, whose new content the failure holds up.
func detachFailureHooks(hooks []*node) {
	for _, hook := range hooks {
		hook.needs = slices.DeleteFunc(hook.needs, func(e edge) bool {
			return e.rule == nil && !e.to.runsOnFailure() && (e.to.entry == nil || e.to.entry.Applied != nil)
		})
	}
}

// waveOrder connects the waves of one set. A barrier stands between each two, so an object costs two edges.
type waveOrder struct {
	waves []policydata.Wave
	// turns holds an index into waves for each object of the set, and for each of their groups.
	turns map[*node]int
	// awaitsUser marks the objects that become healthy only once a later wave uses them, as a claim may.
	awaitsUser map[*node]bool
	// reached marks all that the last barrier waits for. None of that can be made to wait for a barrier.
	reached map[*node]bool
}

func newWaveOrder(nodes []*node, compare func(a, b policydata.Wave) int) *waveOrder {
	o := &waveOrder{turns: make(map[*node]int, len(nodes)), awaitsUser: map[*node]bool{}, reached: map[*node]bool{}}
	distinct := map[policydata.Wave]bool{}
	for _, n := range nodes {
		distinct[n.entry.Decision.Wave] = true
	}
	o.waves = slices.SortedFunc(maps.Keys(distinct), compare)
	for _, n := range nodes {
		o.turns[n], _ = slices.BinarySearchFunc(o.waves, n.entry.Decision.Wave, compare)
	}
	return o
}

// fitToNeeds mends the waves that could never become healthy as they are written.
func (o *waveOrder) fitToNeeds(nodes []*node) {
	for _, n := range nodes {
		// A group rolls as one, in the first wave that has a member.
		if turn, isKnown := o.turns[n.memberOf]; n.memberOf != nil && (!isKnown || o.turns[n] < turn) {
			o.turns[n.memberOf] = o.turns[n]
		}
		// A webhook or an APIService is of no use before its backend runs.
		for _, backend := range n.backends {
			o.turns[n] = max(o.turns[n], o.turns[backend])
		}
	}
	for _, n := range nodes {
		for _, e := range n.needs {
			if e.rule == nil && e.until != healthy && o.turns[e.to] < o.turns[n] {
				o.awaitsUser[e.to] = true
			}
		}
	}
}

// connect adds the barriers. It needs no search for cycles, since a wave takes along all that it needs.
func (o *waveOrder) connect(nodes []*node, until milestone) {
	byTurn := make([][]*node, len(o.waves))
	for _, n := range nodes {
		byTurn[o.turns[n]] = append(byTurn[o.turns[n]], n)
	}
	var previous *node
	for turn, written := range byTurn {
		var members []*node
		for _, n := range written {
			members = o.gather(members, n, turn)
		}
		if len(members) == 0 {
			continue
		}
		barrier := &node{barrier: true, wave: o.waves[turn]}
		for _, n := range members {
			if previous != nil {
				n.needs = append(n.needs, edge{to: previous, until: until})
			}
			if o.awaitsUser[n] {
				barrier.needs = append(barrier.needs, edge{to: n, until: applied})
			} else {
				barrier.needs = append(barrier.needs, edge{to: n.healthSource(), until: until})
			}
		}
		if previous != nil {
			barrier.needs = append(barrier.needs, edge{to: previous, until: until})
		}
		previous = barrier
	}
}

// gather adds an object to the members of a wave, with the objects of later waves that it cannot do without.
// It drops its other edges to later waves.
func (o *waveOrder) gather(members []*node, n *node, turn int) []*node {
	if n == nil || o.reached[n] {
		return members
	}
	o.reached[n] = true
	n.needs = slices.DeleteFunc(n.needs, func(e edge) bool {
		return o.turns[e.to] > turn && !o.reached[e.to] && !n.cannotDoWithout(e)
	})
	for _, e := range n.needs {
		members = o.gather(members, e.to, turn)
	}
	members = o.gather(members, n.memberOf, turn)
	if _, isOfSet := o.turns[n]; isOfSet && n.entry != nil {
		members = append(members, n)
	}
	return members
}

// cannotDoWithout reports whether one of the node's edges wins over the waves.
// Those are the edges of a rule's after or restartOn, and the edges to a Namespace or a CRD. So are a workload's edges
// to what its pods need to start: ConfigMaps, Secrets, claims, and the ServiceAccount with its bindings.
func (n *node) cannotDoWithout(e edge) bool {
	if e.rule != nil || !n.isRendered() || e.to.kind.IsContainer() {
		return true
	}
	if e.to.entry == nil || (n.isRun && e.to.entry.Applied != nil) {
		return false // as under Argo CD, a hook reads the content that a later wave has yet to change
	}
	isReferenced := slices.ContainsFunc(n.references, func(ref reference) bool { return ref.target == e.to.id })
	grantsAccess := e.to.kind.Role == kinds.Access || e.to.kind.Role == kinds.Binding
	needsInputs := n.kind.Role == kinds.Workload || n.kind.Role == kinds.Binding || n.kind.StoredData
	return needsInputs && (isReferenced || grantsAccess)
}
