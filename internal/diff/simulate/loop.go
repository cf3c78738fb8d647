package simulate

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// maxIdlePasses bounds the passes in a row that add no step.
const maxIdlePasses = 100

// converge runs rounds until the sync is finished or stuck. It adds a note for each step that is left.
func (s *simulation) converge() {
	for idle := 0; idle < maxIdlePasses; idle++ {
		s.runInternalActions()
		stepsBefore := len(s.outcome.Steps)
		progressed := s.runRound()
		if !progressed {
			break
		}
		// No object needs nearly so many steps, so a plan that has more is in an endless loop.
		maxSteps := maxIdlePasses * (len(s.manifests) + len(s.record.Entries) + 1)
		if len(s.outcome.Steps) > stepsBefore && stepsBefore < maxSteps {
			idle = 0
		}
	}
	for _, step := range s.next.Steps {
		reason := s.cluster.replaceFakeNames(step.Reason)
		s.outcome.Notes = append(s.outcome.Notes, "the sync is not expected to get past "+step.ID.String()+": "+reason)
	}
}

// runRound does all that can be done at once. Only when nothing else is left does it approve holds, or let time pass.
// It reports whether there was anything to do.
func (s *simulation) runRound() bool {
	s.beginRound()
	actions, moves := s.next.Actions, s.next.Moves
	if len(actions)+len(moves) > 0 {
		for _, action := range actions {
			s.perform(action)
		}
		s.rollGroups(moves)
		return true
	}
	approvedAny := s.approveHolds()
	if approvedAny {
		return true
	}
	if s.next.Settled || s.next.WakeAt.IsZero() {
		return false
	}
	s.advanceClock()
	return true
}

// runInternalActions plans, and runs the internal actions and checks, until only work that makes a step is left.
func (s *simulation) runInternalActions() {
	for range maxIdlePasses {
		busy := s.planNext()
		for _, action := range s.next.Actions {
			if s.isInternal(action) {
				s.perform(action)
				busy = true
			}
		}
		for _, move := range s.next.Moves {
			if move.IsReadOnly() {
				s.performMove(move)
				busy = true
			}
		}
		if !busy {
			return
		}
	}
	s.planNext()
}

// rollGroups takes the groups that have these moves as far as they can go with no other step.
func (s *simulation) rollGroups(moves []plan.Move) {
	rolling := map[string]bool{}
	for _, move := range moves {
		rolling[move.Group] = true
	}
	maxTurns := maxIdlePasses * (s.cluster.podCount() + 1)
	for turn := 0; turn < maxTurns && len(moves) > 0; turn++ {
		s.beginTurn()
		for _, move := range moves {
			s.performMove(move)
		}
		s.runInternalActions()
		moves = slices.DeleteFunc(s.next.Moves, func(move plan.Move) bool { return !rolling[move.Group] })
	}
}

// planNext calls plan.Next once, as a pass of the real loop does. It reports whether another pass would know more.
func (s *simulation) planNext() bool {
	approved := make(map[status.StepID]bool, len(s.approved))
	for step := range s.approved {
		approved[step] = true
	}
	observed := s.cluster.observe(s.plan.WatchList(), s.next.ExtraWatches)
	s.next = plan.Next(s.plan, plan.SyncFacts{
		Observed:   observed,
		Record:     s.record,
		Attempts:   s.attempts,
		Sessions:   s.sessions,
		Key:        digestKey,
		Now:        s.cluster.now,
		Approved:   approved,
		ApprovedAt: s.approved,
		Settings:   s.Settings,

		IgnoresWindows: true,
	})
	s.record.Absorb(s.next, s.attempts, &s.sessions)
	for id, entry := range s.next.Entries {
		if entry == nil && observed.Objects[id] != nil {
			s.noteUntrack(id)
		}
	}
	if len(s.next.Unbound) > 0 {
		s.bind(s.next.Unbound)
	}
	hasNewState := len(s.next.Entries)+len(s.next.Unbound)+len(s.next.GroupRecords) > 0
	isUnanswered := func(watch plan.ExtraWatch) bool { return observed.ExtraWatches[watch].State != plan.ViewOpen }
	return hasNewState || slices.ContainsFunc(s.next.ExtraWatches, isUnanswered)
}

// bind evaluates the calls of members. It ignores errors, since the model's pods lack what a real operator's pods have.
func (s *simulation) bind(bindings []policydata.Binding) {
	calls := make([]policydata.Calls, len(bindings))
	if s.Bind != nil {
		copy(calls, s.Bind(bindings))
	}
	for i := range calls {
		calls[i].Broken = ""
	}
	s.sessions.Bind(bindings, calls)
}

// approveHolds approves every held step that can be approved, and reports whether there was one.
func (s *simulation) approveHolds() (found bool) {
	// The clock advances, since only its time distinguishes an approval from an earlier one.
	approvedAt := s.cluster.now.Add(time.Second)
	for _, step := range s.next.Steps {
		if step.State == status.Held && step.Approvable {
			s.approved[step.ID] = approvedAt
			s.noteHold(step)
			found = true
		}
	}
	if found {
		s.cluster.now = approvedAt
	}
	return found
}

// advanceClock skips to the time that the plan waits for, and adds a step for each wait that ends then.
func (s *simulation) advanceClock() {
	until := s.next.WakeAt
	for _, step := range s.next.Steps {
		if step.Until.Equal(until) {
			detail := step.WaitsFor + ": " + duration.HumanDuration(until.Sub(s.cluster.now))
			s.add(Step{Action: Wait, ID: step.ID, Detail: detail})
		}
	}
	if until.After(s.cluster.now) {
		s.cluster.now = until
	}
}
