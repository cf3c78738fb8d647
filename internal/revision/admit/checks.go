package admit

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// checks are all the reasons to delay a revision. Their steps are shown in this order.
var checks = []func(RevisionFacts) delay{
	specMayChange,
	dependencyIsNotReady,
	needsApproval,
	windowIsClosed,
	lastTryFailed,
	writesAreUnderWay,
}

// delay is the reason that one check has for not judging the candidate now. The zero value means no delay.
type delay struct {
	// steps last until their cause ends, or until a person approves them.
	steps []status.Step
	// isGate marks a delay that people have asked for. Its check alone says what an approval lifts.
	isGate bool
	// quietFor is how long the candidate may wait for the steps before they are reported.
	quietFor time.Duration
	// until is when the delay ends by itself, if it does. A delay of more than moments needs a step too:
	// without one it is not reported, and drift is not repaired meanwhile.
	until time.Time
}

const (
	// After most commits a dependency catches up in moments, and a wait that short is not worth a status write.
	quietForDependency = time.Second
	// A parent with work of its own takes longer to report a commit.
	quietForParent = 3 * time.Second
	// maxWaitForWrites keeps a slow write from holding up the commit that may fix it.
	maxWaitForWrites = 2 * time.Second
)

// specMayChange keeps a commit from being applied under a spec that the same commit changes.
func specMayChange(facts RevisionFacts) delay {
	// Under any spec, such a candidate does no harm.
	if facts.Candidate.IsEnforced || facts.Candidate.ChangesNothing {
		return delay{}
	}
	found := delay{quietFor: quietForDependency}
	for _, step := range facts.OtherSyncs {
		if step.ID.Kind == status.DependencyStep {
			continue
		}
		found.steps = append(found.steps, step)
		if step.ID.Kind == status.ParentStep {
			found.quietFor = quietForParent
		}
	}
	return found
}

func dependencyIsNotReady(facts RevisionFacts) delay {
	// No dependency would fix a broken candidate, though a new spec might.
	if facts.Candidate.IsEnforced || facts.Candidate.IsBroken {
		return delay{}
	}
	found := delay{quietFor: quietForDependency}
	for _, step := range facts.OtherSyncs {
		if step.ID.Kind == status.DependencyStep {
			found.steps = append(found.steps, step)
		}
	}
	return found
}

func lastTryFailed(facts RevisionFacts) delay {
	return delay{until: facts.Candidate.RetryAt}
}

// writesAreUnderWay lets running writes finish first, since they decide what rules see as `previous`.
func writesAreUnderWay(facts RevisionFacts) delay {
	if !facts.IsWriting {
		return delay{}
	}
	return delay{until: facts.Candidate.Since.Add(maxWaitForWrites)}
}
