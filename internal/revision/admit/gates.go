package admit

import (
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
)

// This file has the checks by which people control when a change starts.

// passesGates reports whether a candidate is none of their business. A broken one is judged, so that it is reported.
func passesGates(candidate *Candidate) bool { return candidate.IsHarmless || candidate.IsBroken }

func isFrozen(facts RevisionFacts) delay {
	if facts.Lock.Cause != status.Frozen || passesGates(facts.Candidate) {
		return delay{}
	}
	return delay{isGate: true, until: facts.Lock.Until}
}

// needsApproval binds an approval to the diff, since a commit renders differently once its variables change.
func needsApproval(facts RevisionFacts) delay {
	candidate := facts.Candidate
	if !lacksApproval(facts) {
		return delay{}
	}
	step := status.Wait(status.RevisionStep.ID(), "approval", "each revision that changes something needs it")
	step.State, step.Approvable, step.Digest = status.Held, true, candidate.DiffDigest
	return delay{isGate: true, steps: []status.Step{step}}
}

func lacksApproval(facts RevisionFacts) bool {
	candidate := facts.Candidate
	isExempt := passesGates(candidate) || candidate.IsRollback
	return facts.NeedsApproval && !isExempt && !facts.ApprovedDigests[candidate.DiffDigest]
}

// windowIsClosed comes after the approval and needs one of its own, so that a revision can be approved ahead of time.
func windowIsClosed(facts RevisionFacts) delay {
	candidate := facts.Candidate
	if passesGates(candidate) || candidate.IsRollback || lacksApproval(facts) {
		return delay{}
	}
	closure := window.Check(window.ForRevisions(facts.Windows), facts.Now)
	digest := WindowDigest(candidate.DiffDigest, closure.IsPlatforms())
	if !closure.IsClosed() || facts.ApprovedDigests[digest] {
		return delay{}
	}
	step := closure.Step(status.RevisionStep.ID())
	step.Digest = digest
	return delay{isGate: true, steps: []status.Step{step}, until: closure.OpensAt}
}

// WindowDigest returns what is approved to take a revision outside a window.
func WindowDigest(diffDigest string, isPlatforms bool) string {
	if isPlatforms {
		return "platform-window:" + diffDigest
	}
	return "window:" + diffDigest
}
