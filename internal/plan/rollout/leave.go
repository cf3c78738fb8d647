package rollout

import (
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// mustLeaveSystem reports whether a member is a voter that is removed next from a system that keeps running.
func (p *pass) mustLeaveSystem(m *member) bool { return m.Voter && m.Removable && p.keepsAVoter() }

// requireLeaveHook holds the removal of a voter that the system would go on counting, for lack of a `leave` hook.
func (p *pass) requireLeaveHook(m *member) *Step {
	id := p.hookStepID(m, policydata.LeaveHook)
	leavesByPreRestart := p.Group.LeavesByPreRestart && !m.isLost()
	hasWayToLeave := m.hasHook(policydata.LeaveHook) || leavesByPreRestart
	if !p.mustLeaveSystem(m) || hasWayToLeave || p.isApproved(id, m) {
		return nil
	}
	mayBeCounted := p.mayBeCounted(m)
	needsFreshCount := p.votersCheck.pending && (!p.votersCheck.hasCount() || !mayBeCounted)
	switch {
	case m.Calls == nil || needsFreshCount:
		return p.working(id, m, "leaves once the checks have answered")
	case !mayBeCounted:
		return nil
	case m.Calls.Broken != "":
		return p.waiting(id, m, "its hooks", m.Calls.Broken)
	}
	return p.held(id, m, "it votes, and the group has no hook `leave`, "+
		"so the system would go on counting it against its quorum; "+
		"add that hook, or take the voter from the system yourself and approve")
}

// mayBeCounted reports whether the system may count a leaving voter. It goes by the `voters` check, if that answers.
// Otherwise every voter may be counted, except one that has never been ready.
func (p *pass) mayBeCounted(m *member) bool {
	known := p.next.Record.Voters
	if !p.votersCheck.hasCount() {
		return known[m.ID] || m.State >= Degraded
	}
	staying, _ := p.countVotingMembers(func(other *member) bool {
		return !other.Leaving && known[other.ID] && !other.mayHaveLeft
	})
	return p.next.Record.VoterCount > staying
}

// leaveMove returns a member's `leave` hook, if it needs one.
func (p *pass) leaveMove(m *member) (hook Move, needed bool) {
	hook, defined := m.callMove(Hook, policydata.LeaveHook)
	// The subject is not the member's process, since that may exit once the member has left.
	hook.subject = m.Incarnation
	return hook, defined && p.mustLeaveSystem(m)
}

// runLeave removes a voter from the system's own membership. It returns nil once the member may be removed.
func (p *pass) runLeave(m *member) *Step {
	hook, needed := p.leaveMove(m)
	if !needed {
		return nil
	}
	step := p.runMembershipHook(m, hook)
	if p.isBusy(hook.Task) {
		p.next.Record.Leaves[m.ID] = true
	}
	return step
}

// isNeededForLeave reports whether a broken voter that is leaving must be repaired first.
// No system drops a voter without a quorum.
func (p *pass) isNeededForLeave(m *member) bool {
	if !m.hasHook(policydata.LeaveHook) || !m.Voter || m.Departed {
		return false
	}
	gainsFromReplacement := m.Outdated && (!m.HasLastGoodTemplate || p.gainsFromRevert(m))
	canBeRepaired := m.State == Terminated || gainsFromReplacement
	if !canBeRepaired || !p.keepsAVoter() || p.isHookSkipped(m, policydata.LeaveHook) {
		return false
	}
	up, known, _ := p.countKnownVoters()
	last := p.Session.result(Task{m.ID, policydata.LeaveHook}, m.Incarnation)
	return up <= known/2 && !last.running && !last.succeeded()
}

// recordLeaves carries over the leaves that have begun, except those of voters that are gone.
// If git brings such a voter back, it joins as any new voter does.
func (p *pass) recordLeaves() {
	p.next.Record.Leaves = map[object.ID]bool{}
	for _, m := range p.members {
		if p.Record.Leaves[m.ID] {
			p.next.Record.Leaves[m.ID] = true
			m.mayHaveLeft = true
		}
	}
}

// mustRejoin reports whether git has brought a voter back between its `leave` and its removal.
func (m *member) mustRejoin() bool { return m.mayHaveLeft && !m.Leaving }

// rejoinVoters runs `join` again for each voter that git has brought back.
func (p *pass) rejoinVoters() {
	for _, m := range p.members {
		if !m.mustRejoin() {
			continue
		}
		step := p.rejoin(m)
		p.report(step)
		if step == nil {
			delete(p.next.Record.Leaves, m.ID)
			p.finishMembershipTasks(m.ID)
			m.mayHaveLeft = false
		}
	}
}

// rejoin returns nil once the system counts the member again.
// It holds the step if the group has no `join` hook, or if the member is down and has a persistent volume, whose data
// the system may refuse.
func (p *pass) rejoin(m *member) *Step {
	const returned = "leave has run for it, and git has brought it back"
	id := p.joinStepID(m)
	hook, defined := m.joinMove()
	removalIsRunning := p.isBusy(Task{m.ID, policydata.LeaveHook}) || p.isBusy(Task{m.ID, replaceTask})
	switch {
	case removalIsRunning || m.State <= Terminating || m.Pending:
		return p.waitingUnapprovable(id, m, "its removal to end or be called off", returned)
	case !m.hasCalls():
		return p.waitForCalls(id, m)
	case !defined && p.isApproved(id, m):
		return nil
	case !defined:
		return p.held(id, m, returned+"; the group has no hook `join`, "+
			"so add the voter to the system yourself and approve")
	case m.Persistent && m.isLost():
		return p.runJoin(m, hook, p.held(id, m, returned+"; the system may no longer accept its data, "+
			"so delete its claim and its pod if it does not recover, and approve"))
	}
	healthy, voters := p.countVoters(p.isAvailable)
	return p.runJoin(m, hook, p.requireQuorumDuringJoin(m, healthy, voters))
}
