package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Join is stored before the `join` hook runs, so that no crash or revert leaves the system with a voter that never
// starts.
type Join struct {
	// Done says that the voter may start.
	Done bool `json:"done,omitempty"`
	// Undo is the voter's `leave` hook, in case git drops the voter before it has started.
	Undo *call.Call `json:"undo,omitempty"`
}

// joinVoters lets new voters start, one at a time.
func (p *pass) joinVoters() {
	p.next.Record.Joins = map[object.ID]Join{}
	for _, id := range slices.SortedFunc(maps.Keys(p.Record.Joins), object.ID.Compare) {
		p.advanceJoin(id, p.Record.Joins[id])
	}
	if len(p.next.Record.Joins) == 0 && len(p.joiners) > 0 {
		p.beginJoin(p.joiners[0])
	}
}

// advanceJoin continues, undoes or finishes a stored join. Only an unfinished join enters the new record.
func (p *pass) advanceJoin(id object.ID, join Join) {
	m := p.byID[id]
	switch {
	case m == nil: // git has dropped the voter
		step := p.undoJoin(id, join)
		if step == nil {
			p.finishMembershipTasks(id)
			return
		}
		p.report(step)
		join.Done = false
		p.next.Record.Joins[id] = join
	case m.Joining:
		p.continueJoin(m, join)
	default: // the voter has started
		p.finishMembershipTasks(id)
	}
}

func (p *pass) beginJoin(m *member) {
	// A voter of a stopped system has never left it.
	if p.next.Record.Stopped[m.ID] {
		p.continueJoin(m, Join{Done: true})
		return
	}
	if blocker := p.requireSafeJoin(m); blocker != nil {
		p.report(blocker)
		return
	}
	p.continueJoin(m, Join{})
}

// joinMove returns a member's `join` hook. A success holds until the task is forgotten.
func (m *member) joinMove() (hook Move, defined bool) {
	hook, defined = m.callMove(Hook, policydata.JoinHook)
	hook.subject = ""
	return hook, defined
}

// waitForCalls returns the step of a member whose calls are not yet evaluated, or could not be.
func (p *pass) waitForCalls(id status.StepID, m *member) *Step {
	if m.Calls != nil {
		return p.waitingUnapprovable(id, m, "its hooks", m.Calls.Broken)
	}
	return p.working(id, m, "goes on once its hooks have been evaluated")
}

// continueJoin takes a join one step further, and puts it in the new record.
func (p *pass) continueJoin(m *member, join Join) {
	if leave, defined := m.callMove(Hook, policydata.LeaveHook); defined && join.Undo == nil {
		join.Undo = &leave.Call
	}
	step := p.runJoinIfNeeded(m, join)
	if step == nil {
		join.Done = true
		step = p.working(p.joinStepID(m), m, "has joined, and is about to start")
	}
	p.report(step)
	p.next.Record.Joins[m.ID] = join
}

// runJoinIfNeeded returns nil once a new voter may start.
func (p *pass) runJoinIfNeeded(m *member, join Join) *Step {
	hook, defined := m.joinMove()
	switch {
	case p.isBusy(Task{m.ID, policydata.LeaveHook}): // git has dropped the voter and brought it back
		return p.working(p.hookStepID(m, policydata.LeaveHook), m, "runs leave")
	case join.Done:
		return nil
	case !m.hasCalls():
		return p.waitForCalls(p.joinStepID(m), m)
	case !defined:
		return nil
	}
	return p.runJoin(m, hook, p.requireAllAvailable(m))
}

// runJoin runs the `join` hook unless there is a blocker.
// The blocker applies to every attempt, since members may have failed since the first.
func (p *pass) runJoin(m *member, hook Move, blocker *Step) *Step {
	last := p.lastResult(hook)
	needsNoAttempt := last.running || last.succeeded() || p.isHookSkipped(m, policydata.JoinHook)
	if needsNoAttempt || p.isApproved(p.joinStepID(m), m) {
		return p.runMembershipHook(m, hook)
	}
	switch {
	case blocker != nil:
		return blocker
	case p.isHealthFresh():
		return p.runMembershipHook(m, hook)
	case last.failed():
		return p.hookProgress(m, policydata.JoinHook, last)
	}
	return p.working(p.joinStepID(m), m, "joins once the checks have answered")
}

// undoJoin removes from the system a voter that never started. It returns nil once that is done.
// It holds the step if the group has no `leave` hook.
func (p *pass) undoJoin(id object.ID, join Join) *Step {
	gone := &member{Member: Member{ID: id, Name: id.Name, Leaving: true}}
	switch {
	case p.Session.tasks[Task{id, policydata.JoinHook}].running:
		return p.working(p.hookStepID(gone, policydata.JoinHook), gone, "runs join")
	case !p.keepsAVoter():
		return nil
	case join.Undo != nil:
		return p.runMembershipHook(gone, Move{Task: Task{id, policydata.LeaveHook}, Verb: Hook, Call: *join.Undo})
	case p.isHookSkipped(gone, policydata.LeaveHook):
		return nil
	}
	return p.held(p.hookStepID(gone, policydata.LeaveHook), gone,
		"join has run for it, and git has dropped it before it could start; "+
			"take the voter from the system yourself and approve")
}

// requireSafeJoin requires, among other things, that the system keeps its quorum even if the new voter never starts.
// It holds a voter that would start with an earlier member's claim, since the system may refuse that data.
func (p *pass) requireSafeJoin(m *member) *Step {
	id := p.joinStepID(m)
	switch {
	case p.Pause != nil:
		return p.paused(id, m)
	case p.isApproved(id, m):
		return nil
	case m.LeftoverClaim != "":
		return p.held(id, m, m.LeftoverClaim+" is left from an earlier member, whose data the system may no longer accept; "+
			"delete that claim, or approve to start with it")
	case p.next.Record.FailedRoll.IsInForce():
		return p.waitForFailedRoll(id, m)
	case !m.hasCalls():
		return p.waitForCalls(id, m)
	}
	if blocker := p.requireAllAvailable(m); blocker != nil {
		return blocker
	}
	if !p.isHealthFresh() {
		return p.working(id, m, "joins next, once the checks have answered")
	}
	healthy, voters := p.countVoters(p.isAvailable)
	uncounted := p.uncountedVoters()
	return p.requireQuorumDuringJoin(m, healthy-uncounted, voters-uncounted+1)
}

// requireQuorumDuringJoin holds a join that would cost the quorum until m has started.
// voters includes m, and healthy does not.
func (p *pass) requireQuorumDuringJoin(m *member, healthy, voters int) *Step {
	downtimeIsAllowed := voters <= 2 && p.Group.AllowDowntime
	if healthy > voters/2 || downtimeIsAllowed {
		return nil
	}
	why := fmt.Sprintf("the system would have %d of %d voters until it has started, which is no quorum", healthy, voters)
	return p.held(p.joinStepID(m), m, why)
}

// requireAllAvailable makes m's join wait until every member is available and has no intent.
func (p *pass) requireAllAvailable(m *member) *Step {
	for _, other := range p.members {
		switch {
		case other.mustRejoin():
			return p.waiting(p.joinStepID(m), m, other.Name+" to join again", "leave has run for it")
		case !p.isAvailable(other) || p.hasIntent(other):
			lastSeen := cmp.Or(other.unhealthyReason, "its restart or removal is under way")
			return p.waiting(p.joinStepID(m), m, other.Name+" to be healthy", lastSeen)
		}
	}
	return nil
}
