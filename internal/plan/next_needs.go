package plan

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// firstUnmetNeed returns what keeps a step from starting, or nil.
func (d *decider) firstUnmetNeed(n *node) *obstacle {
	if d.Approved[n.step] {
		return nil
	}
	var found *obstacle
	for _, e := range n.needs {
		found = worse(found, d.unmetEdge(n, e))
	}
	if found != nil && !found.namesWave && n.wave != (policydata.Wave{}) {
		inWave := *found
		inWave.waitsFor, inWave.namesWave = found.waitsFor+" ("+n.wave.String()+")", true
		return &inWave
	}
	if !n.barrier && !n.entry.Departed {
		found = worse(found, d.unmetOutsideNeed(n))
	}
	return found
}

func (d *decider) unmetOutsideNeed(n *node) (found *obstacle) {
	for _, e := range n.entry.Decision.After {
		if e.Outside {
			found = worse(found, d.unmetOutside(e.Target))
		}
	}
	return found
}

// unmetEdge returns what a step still waits for on one of its edges, or nil.
func (d *decider) unmetEdge(n *node, e edge) *obstacle {
	other := &d.progress[e.to.index]
	if e.to.barrier {
		return other.unmetNeed
	}
	switch e.until {
	case gone:
		// A registration that cannot be removed is no reason to stop applying.
		isWaived := other.isStuck() && !n.barrier && !n.entry.Departed
		if other.isDone() || isWaived {
			return nil
		}
	case replaced:
		if other.isDone() {
			return nil
		}
	case bridged:
		needsNoBridge := !other.needsBridge && other.step.State != status.Working
		if other.applied || needsNoBridge {
			return nil
		}
	case applied:
		if other.applied {
			return other.unmetNeed // an unchanged object in between does not break a chain
		}
	case healthy:
		isExplicit := e.rule != nil && e.rule.Layer != policydata.BuiltIn
		if other.proven && isExplicit && d.isAssumed(e.to) {
			return d.healthObstacle(e.to)
		}
		if other.proven {
			return other.unmetNeed // as for applied
		}
		if e.rule != nil && e.rule.Name == release.OrderRule && !isExplicit {
			return d.obstacleForHook(n, e.to)
		}
	}
	return other.asObstacle(e.to, e.until)
}

// unmetOutside returns nil once an object outside the sync has been healthy in its present version, and records that.
func (d *decider) unmetOutside(id object.ID) *obstacle {
	outside := d.Observed.Outside[id]
	switch {
	case outside.Version != "" && outside.Version == d.Record.Outside[id]:
		return nil
	case outside.Verdict.Evidence == NoStatus:
		return &obstacle{waitsFor: id.String() + " to be healthy", lastSeen: outside.Verdict.Detail + cureForNoStatus}
	case outside.Verdict.Health == Healthy:
		d.next.Outside[id] = outside.Version
		return nil
	}
	return &obstacle{waitsFor: id.String() + " to be healthy", lastSeen: outside.Verdict.Detail}
}

// findHalt returns the failure that stops every step not yet started, under `onError: "halt"`.
func (d *decider) findHalt() *obstacle {
	if !d.Record.Accepted.Settings.HaltOnError {
		return nil
	}
	index := slices.IndexFunc(d.plan.nodes, d.failedInThisRevision)
	if index < 0 {
		return nil
	}
	return &obstacle{
		waitsFor: d.plan.nodes[index].id.String() + " to be healthy",
		lastSeen: `it failed, and onError is "halt"`,
		step:     d.plan.nodes[index].step,
		stuck:    true,
	}
}

// failedInThisRevision ignores the failures of earlier revisions, so that an old failure never halts its own fix.
func (d *decider) failedInThisRevision(n *node) bool {
	entry, live := d.Record.Entries[n.id], d.Observed.Objects[n.id]
	switch {
	case entry == nil || entry.Departed:
		return false
	case !entry.contentApplied():
		return d.Attempts[n.id].Failure.causesHalt()
	case entry.Applied.Healthy || entry.Applied.Sequence != d.Record.Accepted.Sequence:
		return false
	}
	isFailing := live != nil && live.Verdict.Health == Failing
	return isFailing || entry.Applied.Failure != ""
}
