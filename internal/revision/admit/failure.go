package admit

import (
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Trouble is a step that has failed, or that may yet time out.
type Trouble struct {
	Reason string
	// FailsAt is when it counts as a failure. It is zero if it does already.
	FailsAt time.Time
}

// FailureFacts describe a sync, or one of its releases, that goes back by itself, and has not been healthy yet.
type FailureFacts struct {
	Now      time.Time
	Troubles []Trouble
	// LastHealthy is the revision to go back to.
	LastHealthy string
	// Tasks are the Jobs and hooks that have run since then.
	Tasks []string
	// Step is the id under which going back past them is approved.
	Step     status.StepID
	Approved map[status.StepID]bool
}

// Reaction says what a failure leads to. The zero value says that there is none.
type Reaction struct {
	// Reason is set if it is time to go back.
	Reason string
	// Steps has one if going back needs approval.
	Steps  []status.Step
	WakeAt time.Time
}

// ReactToFailure decides whether to go back now.
func ReactToFailure(facts FailureFacts) (reaction Reaction) {
	for _, trouble := range facts.Troubles {
		if facts.Now.Before(trouble.FailsAt) {
			reaction.WakeAt = sooner(reaction.WakeAt, trouble.FailsAt)
			continue
		}
		if len(facts.Tasks) == 0 || facts.Approved[facts.Step] {
			return Reaction{Reason: status.Abridge(trouble.Reason)}
		}
		step := status.Wait(facts.Step, "approval", "going back to "+status.ShortRevision(facts.LastHealthy)+
			" would not undo the work of "+strings.Join(facts.Tasks, ", ")+", and the old version may not cope with that. "+
			"A later commit that brings it back runs it again")
		step.State, step.Approvable = status.Held, true
		return Reaction{Steps: []status.Step{step}}
	}
	return reaction
}
