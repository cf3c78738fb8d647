package plan

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// failedAfter is how long a pod that cannot run must have been unready to count as failed. One crash is no failure.
const failedAfter = 15 * time.Second

// successor takes the place of a departed object.
type successor struct {
	*node
	when policydata.When
}

// findSuccessors links each departed object to the objects that replace it.
// It skips a departed member of a group that still exists, since only the group may take a member down.
func findSuccessors(prunes, applies *graph) {
	for _, n := range applies.nodes {
		for _, predecessor := range n.entry.Decision.Replaces {
			old := prunes.byID[predecessor.Object]
			if old == nil || old.leavesGroup || n.memberOf != nil {
				continue
			}
			old.successors = append(old.successors, successor{n, predecessor.When})
			n.predecessors = append(n.predecessors, old)
		}
	}
}

// orderReplacements drops a replaced object's edges to the other prunes, which wait for the whole sync.
// An object that goes before its successor inherits the successor's edges, so it goes only once nothing else is lacking.
func orderReplacements(prunes *graph) {
	for _, old := range prunes.nodes {
		if len(old.successors) > 0 {
			old.needs = nil
		}
	}
	for _, old := range prunes.nodes {
		var inherited []edge
		for _, next := range old.successors {
			if next.when == policydata.Before {
				inherited = append(inherited, next.needs...)
				prunes.connect(next.node, edge{to: old, until: replaced})
			}
		}
		for _, e := range inherited {
			prunes.connect(old, e)
		}
	}
}

// isProven reports whether a successor exists and has been healthy. It may run before the successor's own step.
func (d *decider) isProven(next successor) bool {
	if d.progress[next.index].leftAlone {
		return true
	}
	entry := d.entry(next.node)
	return entry.contentApplied() && entry.Applied.Healthy && !entry.Applied.Assumed && d.Observed.Objects[next.id] != nil
}

// servingPredecessors returns the replaced workloads whose pods serve until this workload's pods can.
func (n *node) servingPredecessors() []*node {
	return slices.DeleteFunc(slices.Clone(n.predecessors), func(old *node) bool {
		return old.kind.Role != kinds.Workload || slices.Contains(old.successors, successor{n, policydata.Before})
	})
}

// isTakingOver reports whether a workload has a serving predecessor, and has yet to be healthy.
func (d *decider) isTakingOver(n *node) bool {
	return len(n.servingPredecessors()) > 0 && !d.isProven(successor{node: n})
}

func (d *decider) successorsProven(old *node) bool {
	return !slices.ContainsFunc(old.successors, func(next successor) bool { return !d.isProven(next) })
}

// awaitsSuccessors keeps a replaced object in the inventory until its successors have been healthy,
// and restores it if one of them fails. It reports false where the object is to be pruned like any other.
func (d *decider) awaitsSuccessors(n *node, entry *Entry, live *Live, progress *stepProgress) bool {
	if len(n.successors) == 0 || entry.Applied == nil {
		return false
	}
	if d.Observed.Views[n.scope].State != ViewOpen || d.Approved[n.step] || d.successorsProven(n) {
		return false
	}
	d.replacing = append(d.replacing, n)
	if digest := d.successorsDigest(n); entry.Restored.Content != digest {
		if live != nil {
			return false
		}
		reason := d.successorsFailure(n)
		if reason == "" {
			return true
		}
		changed := *entry
		changed.Restored = Restoration{Content: digest, Reason: reason}
		entry = d.setEntry(n, &changed)
	}
	d.restorePredecessor(n, entry, live, progress)
	return true
}

// restorePredecessor creates a replaced object again, with its last applied content, and keeps it.
// The successors are left as they are. The object stays until they are healthy, a commit changes them or what they
// depend on, or its prune is approved.
func (d *decider) restorePredecessor(n *node, entry *Entry, live *Live, progress *stepProgress) {
	retryAt := d.Attempts[n.id].Repairs.NextAt
	switch {
	case d.isBeingDeleted(n, live):
		progress.wait("the old object to go, to create it again", describeDeletion(live))
	case live != nil:
		progress.fail("it has been restored, since "+entry.Restored.Reason, true)
		progress.step.Approvable = true
	case d.Now.Before(retryAt):
		progress.fail("it could not be restored", true)
		d.wakeAt(retryAt)
	default:
		last, _ := entry.LastApplied()
		d.try(Action{
			Verb: Create, ID: n.id, Digest: entry.Applied.Digest, AfterRecord: true,
			Write: Write{
				Manifest: last,
				Ignore:   entry.Decision.Ignore,
				Form:     form.Parse(entry.Applied.Form),
				Retain:   entry.Decision.Retain,
				Retained: entry.Retained,
				Restores: entry.Restored.Reason,
			},
		}, progress, "restoring it")
	}
}

// successorsDigest changes with any commit that could fix an object's successors, and with no other commit.
func (d *decider) successorsDigest(old *node) string {
	var digests []string
	for _, next := range old.successors {
		digests = append(digests, next.entry.Digest)
		for _, e := range next.needs {
			if e.to.entry != nil {
				digests = append(digests, e.to.entry.Digest)
			}
		}
	}
	return d.Key.Digest(digests)
}

// successorsFailure says which of an object's successors has failed and why, or returns "".
func (d *decider) successorsFailure(old *node) string {
	for _, next := range old.successors {
		if reason := d.whyFailed(next.node); reason != "" && !d.isProven(next) {
			return next.id.String() + " has failed: " + reason
		}
	}
	return ""
}

// whyFailed says why a successor has failed, or returns "".
func (d *decider) whyFailed(n *node) string {
	entry, live := d.entry(n), d.Observed.Objects[n.id]
	switch failure := d.Attempts[n.id].Failure; {
	case failure.isFinal():
		return failure.Message
	case !entry.contentApplied() || live == nil || live.Digest != entry.Digest:
		return ""
	case live.Verdict.Health == Failing:
		return live.Verdict.Detail
	case !n.kind.Rolls():
		return ""
	}
	found, unread := d.generationsOf(n, live)
	if unread != nil {
		return ""
	}
	for _, pod := range found.current {
		// A pod that waits for a node may yet get one, and its workload's own deadline says for how long.
		if pod.Node() == "" || pod.Problem() == "" {
			continue
		}
		if d.reachedOrWake(pod.Since().Add(failedAfter)) {
			return describeStart([]pods.Pod{pod})
		}
	}
	return ""
}

// awaitSuccessorStage returns what a replaced object must stay for, or nil once each successor has reached its `when`.
func (d *decider) awaitSuccessorStage(old *node) (unmet *obstacle) {
	if reason := d.successorsFailure(old); reason != "" {
		return &obstacle{waitsFor: "what replaces it to be healthy", lastSeen: reason, stuck: true}
	}
	for _, next := range old.successors {
		if d.isProven(next) {
			if next.when == policydata.WhenHealthy {
				unmet = worse(unmet, d.awaitServiceSwitch(old, next))
			}
			continue
		}
		switch next.when {
		case policydata.Before:
			unmet = worse(unmet, d.unmetOutsideNeed(next.node))
			unmet = worse(unmet, d.halted)
		case policydata.WhenStarted:
			unmet = worse(unmet, d.awaitStart(next.node))
		default:
			unmet = worse(unmet, d.healthObstacle(next.node))
		}
	}
	return unmet
}

// awaitStart returns nil once a successor has a pod that has started. An object with no pods starts when it is applied.
func (d *decider) awaitStart(n *node) *obstacle {
	entry, live := d.entry(n), d.Observed.Objects[n.id]
	unmet := d.progress[n.index].asObstacle(n, healthy)
	unmet.waitsFor = n.id.String() + " to start"
	if !entry.contentApplied() || live == nil || live.Digest != entry.Digest {
		return unmet
	}
	if n.kind.Role != kinds.Workload {
		return nil
	}
	found, unread := d.generationsOf(n, live)
	if unread != nil {
		unmet.lastSeen = unread.lastSeen
		return unmet
	}
	if slices.ContainsFunc(found.current, d.hasStarted) {
		return nil
	}
	unmet.lastSeen = describeStart(found.current)
	return unmet
}

// recheckReplacements asks for another pass if a successor was found healthy after its predecessor's step was decided.
func (d *decider) recheckReplacements() {
	if slices.ContainsFunc(d.replacing, d.successorsProven) {
		d.requestAnotherPass()
	}
}
