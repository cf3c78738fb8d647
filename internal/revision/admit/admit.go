// Package admit decides which revision a sync takes, and when. Choose picks the candidate, Next says whether that is
// judged now, and ReactToFailure says when to go back. Their facts include the time. The package does no I/O.
package admit

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
)

// RevisionFacts is everything that Next takes into account.
type RevisionFacts struct {
	Now time.Time
	// Candidate is the newest revision, or nil if it has already been judged.
	Candidate *Candidate
	// OtherSyncs has a step for each dependency that is not ready for the candidate, and for each Sync that may still
	// change this Sync's spec.
	OtherSyncs []status.Step
	// Approved holds the steps that a person has approved for the candidate.
	Approved map[status.StepID]bool
	// IsWriting says that writes for the accepted revision are under way.
	IsWriting bool

	// Lock is the one that Choose has returned.
	Lock          status.Lock
	NeedsApproval bool
	Windows       []window.Window
	// ApprovedDigests holds the Digest of each step `revision` that has been approved for the candidate.
	ApprovedDigests map[string]bool
}

// Candidate is a revision that awaits judgement.
type Candidate struct {
	// Since is when the candidate began to wait.
	Since time.Time
	// IsEnforced says that the candidate is the accepted revision, which is to be judged again.
	IsEnforced bool
	// IsBroken says that the candidate does not render.
	IsBroken bool
	// ChangesNothing says that the candidate renders the same objects as the accepted revision, under the same policy.
	ChangesNothing bool
	// IsHarmless says that it changes no object and none of the repository's policy, though lines may have moved.
	IsHarmless bool
	// IsRollback says that it goes back to what has run before.
	IsRollback bool
	// DiffDigest identifies the change from the accepted revision to this one.
	DiffDigest string
	// RetryAt is set if the last attempt to judge the candidate failed with a transient error, such as a network error.
	RetryAt time.Time
}

// Outcome says what becomes of the candidate for now.
type Outcome int

// The outcomes.
const (
	// Idle says that there is no candidate.
	Idle Outcome = iota
	// Admit says that the candidate can be judged now.
	Admit
	// Wait is for a short delay, which is not worth reporting.
	Wait
	// Block is for a delay that people must see. The accepted revision is enforced meanwhile.
	Block
)

// Admission is the answer of Next.
type Admission struct {
	Outcome Outcome
	// Steps say what blocks the candidate. With the outcome Wait, they are not to be reported yet.
	Steps []status.Step
	// IsGated says that an approval, a freeze or a window is among the causes. Such a delay may last for days.
	IsGated bool
	// WakeAt is when the delay ends, if nothing else changes. It is zero for a Block that has no end.
	WakeAt time.Time
}

// Next runs the checks in order. It changes none of its arguments.
func Next(facts RevisionFacts) Admission {
	if facts.Candidate == nil {
		return Admission{Outcome: Idle}
	}
	if frozen := isFrozen(facts); frozen.isGate {
		return combine([]delay{frozen}, facts) // nothing else that it might wait for matters
	}
	delays := make([]delay, len(checks))
	for i, check := range checks {
		delays[i] = check(facts)
	}
	return combine(delays, facts)
}

func combine(delays []delay, facts RevisionFacts) Admission {
	var steps []status.Step
	var reportAt, stepsEndAt, judgeAt time.Time
	isGated := false
	for _, found := range delays {
		if found.isGate {
			isGated = true
			steps = append(steps, found.steps...)
			stepsEndAt = sooner(stepsEndAt, found.until)
			continue
		}
		if len(found.steps) == 0 {
			judgeAt = later(judgeAt, found.until)
		}
		for _, step := range found.steps {
			if !facts.Approved[step.ID] {
				steps = append(steps, step)
				reportAt = later(reportAt, facts.Candidate.Since.Add(found.quietFor))
				stepsEndAt = later(stepsEndAt, found.until)
			}
		}
	}
	switch {
	case len(steps) > 0 && facts.Now.Before(reportAt):
		return Admission{Outcome: Wait, Steps: steps, WakeAt: reportAt}
	case len(steps) > 0 || isGated:
		return Admission{Outcome: Block, Steps: steps, IsGated: isGated, WakeAt: stepsEndAt}
	case facts.Now.Before(judgeAt):
		return Admission{Outcome: Wait, WakeAt: judgeAt}
	}
	return Admission{Outcome: Admit}
}

// IsQuiet reports whether the admission has steps that are too recent to report.
func (a Admission) IsQuiet(now time.Time) bool {
	return a.Outcome == Wait && len(a.Steps) > 0 && now.Before(a.WakeAt)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
