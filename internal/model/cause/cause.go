// Package cause sorts unfinished steps by why they are unfinished. The statuses of syncs go in. Trees come out: each
// root is a step that waits for no other, and below it are the steps that wait for it, in any sync.
package cause

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Node is one unfinished step.
type Node struct {
	Sync object.Owner
	status.Step
	// Waiters are the steps that wait for this one.
	Waiters []*Node
	// Alike are, for a root, the steps of other syncs that fail in just the same way.
	Alike []*Node

	blocker *Node
}

// Descendants returns all steps that wait for this one, directly or not.
func (n *Node) Descendants() []*Node {
	all := slices.Clone(n.Waiters)
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Waiters...)
	}
	return all
}

// forest holds the steps of all syncs while they are linked.
type forest struct {
	bySync map[object.Owner][]*Node
	byID   map[object.Owner]map[status.StepID]*Node
	// syncOfStep holds, for the step that applies a Sync, that sync.
	syncOfStep map[status.StepID]object.Owner
}

// Find returns the roots. Those that need a person come first, and among them the oldest.
func Find(statuses []status.Status) []*Node {
	f := forest{
		bySync:     map[object.Owner][]*Node{},
		byID:       map[object.Owner]map[status.StepID]*Node{},
		syncOfStep: map[status.StepID]object.Owner{},
	}
	var all []*Node
	for _, each := range statuses {
		all = append(all, f.add(each)...)
	}
	var roots []*Node
	for _, n := range all {
		blocker := f.blockerOf(n)
		if blocker == nil || blocker.isBelow(n) {
			roots = append(roots, n)
			continue
		}
		n.blocker = blocker
		blocker.Waiters = append(blocker.Waiters, n)
	}
	roots = mergeAlike(roots)
	slices.SortStableFunc(roots, func(a, b *Node) int { return cmp.Or(a.rank()-b.rank(), a.Since.Compare(b.Since)) })
	return roots
}

func (f forest) add(current status.Status) []*Node {
	sync := object.Owner{Namespace: current.Namespace, Name: current.Name}
	if len(current.Steps) == 0 || current.Phase == status.Suspended {
		return nil
	}
	f.syncOfStep[status.ApplyStep.ID(sync.SyncID().String())] = sync
	f.byID[sync] = make(map[status.StepID]*Node, len(current.Steps))
	for _, step := range current.Steps {
		n := &Node{Sync: sync, Step: step}
		f.bySync[sync] = append(f.bySync[sync], n)
		f.byID[sync][step.ID] = n
	}
	return f.bySync[sync]
}

func (f forest) blockerOf(n *Node) *Node {
	if !n.BlockedBy.IsZero() {
		if blocker := f.byID[n.Sync][n.BlockedBy]; blocker != nil || n.BlockedBy.Kind != status.GroupStep {
			return blocker
		}
		group := n.BlockedBy.Subject
		return cmp.Or(f.illMember(n.Sync, group), f.first(n.Sync, func(other *Node) bool { return other.isOfGroup(group) }))
	}
	if child, appliesSync := f.syncOfStep[n.ID]; appliesSync {
		return f.first(child, func(other *Node) bool { return other.ID.Kind != status.ParentStep })
	}
	isWait := n.State == status.Waiting || n.State == status.Blocked
	switch {
	case n.ID.Kind == status.DependencyStep:
		namespace, name, _ := strings.Cut(n.ID.Subject, "/")
		return f.first(object.Owner{Namespace: namespace, Name: name}, func(*Node) bool { return true })
	case n.ID.Kind == status.RestartStep && isWait:
		group, _, _ := strings.Cut(n.ID.Subject, "/")
		return f.illMember(n.Sync, group)
	}
	return nil
}

func (f forest) illMember(sync object.Owner, group string) *Node {
	return f.first(sync, func(n *Node) bool { return n.ID.Kind == status.MemberStep && n.ID.IsUnder(group) })
}

// first returns the most urgent step of a sync that fits, or nil.
func (f forest) first(sync object.Owner, fits func(*Node) bool) *Node {
	if i := slices.IndexFunc(f.bySync[sync], fits); i >= 0 {
		return f.bySync[sync][i]
	}
	return nil
}

func (n *Node) isOfGroup(group string) bool { return n.ID.Kind.IsOfGroup() && n.ID.IsUnder(group) }

func (n *Node) isBelow(other *Node) bool {
	for ; n != nil; n = n.blocker {
		if n == other {
			return true
		}
	}
	return false
}

func (n *Node) rank() int {
	switch {
	case n.State == status.Failed:
		return 0
	case n.NeedsPerson():
		return 1
	}
	return 2
}

// mergeAlike makes one root of the same fault in many syncs, such as a git server that is down.
// A step that can be approved stays apart, since each needs its own approval.
func mergeAlike(roots []*Node) (merged []*Node) {
	type fault struct {
		id     status.StepID
		state  status.State
		reason string
	}
	first := map[fault]*Node{}
	for _, n := range roots {
		key := fault{n.ID, n.State, n.Reason}
		if earlier := first[key]; earlier != nil && !n.Approvable {
			earlier.Alike = append(earlier.Alike, n)
			earlier.Waiters = append(earlier.Waiters, n.Waiters...)
			continue
		}
		first[key] = n
		merged = append(merged, n)
	}
	return merged
}
