package rollout

import (
	"maps"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// NextMoves is the output of Next: what to store, what to do, and what to report.
type NextMoves struct {
	Record GroupRecord
	Moves  []Move
	// FinishedTasks lists the tasks that the session may forget.
	FinishedTasks []Task
	Steps         []Step
	// Notes describe lasting faults that block nothing.
	Notes []string
	// Quorum is zero if the group has no voters.
	Quorum  status.Group
	Members []status.Member
	// WakeAt is when to call Next again even if nothing happens, or zero.
	WakeAt time.Time
}

// Step is an unfinished step of a member.
type Step struct {
	status.Step
	Member object.ID
	// Final marks a failure that quick retries have not fixed.
	Final bool
}

// pass is the state of one call of Next or Assess.
type pass struct {
	GroupFacts
	// members are part of the system.
	members []*member
	// joiners are new voters that are not yet part of the system.
	joiners     []*member
	votersCheck votersCheck
	byID        map[object.ID]*member
	// epoch is a digest of the group's state. An answer from another epoch allows no disruption.
	epoch string
	// next is the output so far. Its Record is the new record, and GroupFacts.Record is the old one.
	next NextMoves
}

// Next decides what can be done now. It changes none of its arguments.
// Repair and configuration continue after a failure. Disruption halts on one.
func Next(facts GroupFacts) NextMoves {
	p := newPass(facts)
	// The members of a group that selects pods belong to an operator, which restarts them itself.
	managesMembers := len(p.Group.Selected) == 0

	p.checkHealth()
	p.recordVoters()
	p.recordStoppedVoters()
	p.checkVoterCount()
	p.configure()
	if managesMembers {
		p.recordKnownGood()
		p.recordFailedRoll()
	}
	p.advanceIntents()
	if managesMembers {
		p.repair()
		p.rejoinVoters()
		p.joinVoters()
		p.disrupt()
	} else if p.Owner != nil {
		p.updateOwner()
	}
	p.reportQuorum()
	p.reportVoterCount()
	p.reportWrongCheck()
	p.reportHealth()
	p.askWhoLeads()
	p.describeMembers()
	p.finishOrphanedTasks()
	return p.next
}

func newPass(facts GroupFacts) *pass {
	p := &pass{GroupFacts: facts, byID: make(map[object.ID]*member, len(facts.Members))}
	p.next.Record = carryOverRecord(facts)

	// Whatever could turn a wait into a disruption is part of the epoch, so that no old answer allows a disruption.
	state := []any{p.Session.invalidations, p.Pause == nil, p.Approved}
	for _, given := range facts.Members {
		m := p.examine(given)
		p.byID[m.ID] = m
		if m.Joining {
			p.joiners = append(p.joiners, m)
		} else {
			p.members = append(p.members, m)
		}
		state = append(state, m.HasLastGoodTemplate, m.Joining, m.ID, m.Process, m.State, m.Since.UnixNano(),
			m.Target, m.Outdated, m.Pending, m.Removable, m.stabilizing, m.configured)
	}
	p.discountUnprovenChecks()
	p.recordLeaves()
	if p.Owner != nil {
		state = append(state, p.Owner.Target)
	}
	p.epoch = object.Key{}.Digest(state...)
	return p
}

// carryOverRecord starts the new record with the old intents, and with the used approvals that are still the newest.
func carryOverRecord(facts GroupFacts) GroupRecord {
	record := GroupRecord{
		Intents:       map[object.ID]Intent{},
		Configured:    map[object.ID]string{},
		KnownGood:     map[object.ID]string{},
		UsedApprovals: map[string]UsedApproval{},
	}
	maps.Copy(record.Intents, facts.Record.Intents)
	for step, used := range facts.Record.UsedApprovals {
		if facts.Approved[status.ParseStepID(step)].Equal(used.At) {
			record.UsedApprovals[step] = used
		}
	}
	return record
}

// finishOrphanedTasks lets the session forget the tasks of members that are gone and need nothing more.
func (p *pass) finishOrphanedTasks() {
	for task := range p.Session.tasks {
		isMember := p.byID[task.Member] != nil
		_, hasIntent := p.Record.Intents[task.Member]
		_, hasJoin := p.Record.Joins[task.Member]
		isOwner := p.Owner != nil && p.Owner.ID == task.Member
		if isMember || hasIntent || hasJoin || isOwner || task == votersTask {
			continue
		}
		p.finishTasks(task)
	}
}

func (p *pass) finishTasks(tasks ...Task) {
	p.next.FinishedTasks = append(p.next.FinishedTasks, tasks...)
}

func (p *pass) wakeAt(at time.Time) {
	if p.next.WakeAt.IsZero() || at.Before(p.next.WakeAt) {
		p.next.WakeAt = at
	}
}

// isBusy reports whether a task has a move that is running, or that this pass has proposed.
func (p *pass) isBusy(task Task) bool {
	return p.Session.tasks[task].running ||
		slices.ContainsFunc(p.next.Moves, func(move Move) bool { return move.Task == task })
}

// propose adds a move to the output, unless its task is busy or it is too early.
func (p *pass) propose(move Move, notBefore time.Time) {
	if p.isBusy(move.Task) {
		return
	}
	if p.Now.Before(notBefore) {
		p.wakeAt(notBefore)
		return
	}
	move.epoch = p.epoch
	p.next.Moves = append(p.next.Moves, move)
}

// poll returns a check's last answer, and whether that answer is from the present epoch.
// It proposes the check at once if the answer is stale, and after a delay if the answer is not the wanted one.
func (p *pass) poll(check Move, wanted call.Outcome) (last taskState, fresh bool) {
	last = p.lastResult(check)
	fresh = last.attempts > 0 && last.epoch == p.epoch
	switch {
	case !fresh:
		p.propose(check, time.Time{})
	case last.answer.Outcome != wanted:
		p.propose(check, last.pollAt())
	}
	return last, fresh
}

// retryUntilSuccess proposes a move unless it has succeeded, and returns the move's last result.
func (p *pass) retryUntilSuccess(move Move) taskState {
	last := p.lastResult(move)
	if !last.succeeded() {
		p.propose(move, last.retryAt())
	}
	return last
}

// lastResult returns the last result of the move's task, if that result had the same subject as the move.
func (p *pass) lastResult(move Move) taskState { return p.Session.result(move.Task, move.subject) }

// isApproved reports whether a step is approved for this incarnation of its member.
// The first call for an approval ties it, in the new record, to the member's present incarnation.
func (p *pass) isApproved(step status.StepID, m *member) bool {
	at, found := p.Approved[step]
	if !found {
		return false
	}
	used := p.next.Record.UsedApprovals
	if _, isUsed := used[step.String()]; !isUsed {
		used[step.String()] = UsedApproval{At: at, Incarnation: m.Incarnation}
	}
	return used[step.String()].Incarnation == m.Incarnation
}
