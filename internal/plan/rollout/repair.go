package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// gracePeriod is how long a failure may last before it is acted on. It covers a container's restart, or an election.
// A member whose old content has worked may be down for this long before it is replaced.
const gracePeriod = 10 * time.Second

// updateKey identifies the update of this incarnation to its target.
func (m *member) updateKey() string { return m.Incarnation + " " + m.Target }

// recordKnownGood marks the outdated members whose old content has worked.
// It leaves out a member that is still stabilizing. If marked, a member that keeps failing soon after its start
// would never be down for long enough to be repaired.
func (p *pass) recordKnownGood() {
	for _, m := range p.members {
		if !m.Outdated {
			continue
		}
		failsUnprovenCheck := m.checkInDoubt && !m.checkHasWorked
		if m.isHealthy() || failsUnprovenCheck || p.Record.KnownGood[m.ID] == m.updateKey() {
			p.next.Record.KnownGood[m.ID] = m.updateKey()
		}
	}
}

func (p *pass) isKnownGood(m *member) bool { return p.next.Record.KnownGood[m.ID] != "" }

// repair replaces members that do not serve. The budget and the gates do not apply.
// A member that has terminated, or an outdated member whose main container cannot run, is replaced first. Outdated
// members that run and are unready follow one by one.
func (p *pass) repair() {
	var unready []*member
	for _, m := range p.members {
		if m.State > Unready || p.isBeingDisrupted(m) {
			continue
		}
		if m.Leaving && !p.leavesAfterServingMember(m) && !p.isNeededForLeave(m) {
			p.removeLostMember(m)
			continue
		}
		if m.State == Terminated || p.needsLastGoodContent(m) {
			p.repairMember(m)
			continue
		}
		if !p.wouldGetBetterContent(m) {
			continue
		}
		if m.State == Stopped {
			p.repairMember(m)
		} else {
			unready = append(unready, m)
		}
	}
	for _, m := range unready {
		p.repairUnreadyMember(m)
	}
}

// wouldGetBetterContent reports whether replacing a broken member would give it content that is worth trying.
func (p *pass) wouldGetBetterContent(m *member) bool {
	if !m.Outdated || m.Pending {
		return false
	}
	return !m.HasLastGoodTemplate || p.gainsFromRevert(m) || p.isApproved(p.repairStepID(m), m)
}

// repairUnreadyMember replaces a member that runs, but only once every member replaced before it runs again.
func (p *pass) repairUnreadyMember(m *member) {
	id := p.repairStepID(m)
	earlier := p.findUnstartedReplacement(m)
	if earlier == nil || p.isApproved(id, m) {
		p.repairMember(m)
		return
	}
	p.report(p.waiting(id, m, earlier.Name+" to run", cmp.Or(earlier.unhealthyReason, "it is being replaced")))
}

// removeLostMember removes a leaving member that does not serve, once it is that member's turn.
func (p *pass) removeLostMember(m *member) {
	if !m.Removable || m.State == Terminating || !p.checkDataLoss(m) {
		return
	}
	step := p.requireLeaveHook(m)
	if step == nil {
		step = p.runLeave(m)
	}
	if step == nil {
		step = p.replace(m, Remove, p.repairStepID(m), "git no longer has it", nil)
	}
	p.report(step)
}

// leavesAfterServingMember reports whether a leaving member can only go after another member that serves.
// That other member may need it for a quorum.
func (p *pass) leavesAfterServingMember(m *member) bool {
	servesAndGoesNext := func(other *member) bool { return other.Removable && other.State >= Degraded }
	return !m.Removable && !m.Departed && slices.ContainsFunc(p.members, servesAndGoesNext)
}

// findUnstartedReplacement returns a member, other than except, whose new pod has yet to show that it runs.
func (p *pass) findUnstartedReplacement(except *member) *member {
	for _, m := range p.members {
		if m == except || m.Leaving {
			continue
		}
		task := Task{m.ID, replaceTask}
		isBeingReplaced := p.isBusy(task) || m.State == Terminating
		awaitsNewPod := m.State == Missing && p.Session.tasks[task].succeeded()
		newPodIsStopped := m.State == Stopped && m.isUpToDate()
		if isBeingReplaced || awaitsNewPod || newPodIsStopped {
			return m
		}
	}
	return nil
}

// repairMember deletes a broken member's pod, if that is safe or approved.
func (p *pass) repairMember(m *member) {
	id := p.repairStepID(m)
	if !p.isApproved(id, m) {
		if !p.checkBeyondRecovery(m) || !p.checkDataLoss(m) {
			return
		}
	}
	p.report(p.replace(m, Delete, id, m.unhealthyReason, nil))
}

// checkBeyondRecovery returns true if a broken member is not expected to recover by itself.
// Otherwise it reports what the repair waits for.
func (p *pass) checkBeyondRecovery(m *member) bool {
	id := p.repairStepID(m)
	if m.State != Terminated && p.isKnownGood(m) {
		// The old content is known to work and the new content is not, so a repair could spread a bad revision.
		failsWithNewContent := func(other *member) bool { return other.isUpToDate() && !other.isHealthy() }
		if other := p.findMember(failsWithNewContent); other != nil {
			p.report(p.waiting(id, m, other.Name+" to be healthy with the new content", other.unhealthyReason))
			return false
		}
		if end := m.Since.Add(gracePeriod); p.Now.Before(end) {
			p.wakeAt(end)
			return false
		}
	}
	if m.State.runs() && !m.hasCalls() {
		p.report(p.waiting(id, m, "its checks", "they have not been evaluated"))
		return false
	}
	wait, fresh := p.requireNotRecovering(m, id)
	p.report(wait)
	return wait == nil && fresh
}

// requireNotRecovering returns a step that waits while a member may be recovering.
// A closed port counts as "no", since no recovery runs behind it.
// An unknown answer protects the member, as a true answer does.
func (p *pass) requireNotRecovering(m *member, id status.StepID) (wait *Step, fresh bool) {
	check, defined := m.callMove(Check, policydata.RecoveringCheck)
	if !defined || !m.State.runs() || p.isApproved(id, m) {
		return nil, true
	}
	last, fresh := p.poll(check, call.No)
	switch {
	case last.succeeded():
		return p.waiting(id, m, "its recovery to end", "check recovering is true"), fresh
	case last.attempts > 0 && last.answer.Outcome == call.Unknown:
		return p.waiting(id, m, "check recovering to answer", last.answer.Detail), fresh
	}
	return nil, fresh
}

// checkDataLoss returns true if a member may be deleted.
// If the member may hold the last copy of a voter's state, it reports a step and returns false.
// That is so for a voter with no persistent volume, while the group has no quorum.
func (p *pass) checkDataLoss(m *member) bool {
	id := p.repairStepID(m)
	healthy, voters := p.countVoters(p.isAvailable)
	losesVoterData := m.Voter && !m.Persistent && m.State != Missing
	if !losesVoterData || healthy > voters/2 || p.isApproved(id, m) {
		return true
	}
	mayBecomeHealthy := func(other *member) bool { return other.State == Ready && !other.isHealthy() && !other.failsCheck }
	if slices.ContainsFunc(p.members, mayBecomeHealthy) {
		p.report(p.waiting(id, m, "a quorum", "it has no persistent volume"))
	} else {
		p.report(p.held(id, m,
			"the group has no quorum, and this voter has no persistent volume, so its data would be lost"))
	}
	return false
}

// lastReplacement returns the last result of replacing or removing this incarnation of a member.
func (p *pass) lastReplacement(m *member) taskState {
	return p.Session.result(Task{m.ID, replaceTask}, m.Incarnation)
}

// replace proposes the move that ends a member's incarnation, and returns the step that describes its progress.
func (p *pass) replace(m *member, verb Verb, id status.StepID, why string, reliesOn []*member) *Step {
	move := Move{Task: Task{m.ID, replaceTask}, Verb: verb, Why: why, subject: m.Incarnation}
	for _, other := range reliesOn {
		move.ReliesOn = append(move.ReliesOn, other.ID)
	}
	last := p.lastResult(move)
	var notBefore time.Time
	if last.attempts > 0 {
		notBefore = last.retryAt()
	} else if m.State == Terminated && !m.Outdated {
		// The backoff carries over from the member's earlier incarnations.
		notBefore = p.Session.tasks[move.Task].retryAt()
	}
	p.propose(move, notBefore)
	switch {
	case last.failed() && (last.answer.Outcome != call.Unknown || last.attempts >= finalAfter):
		return p.failed(id, m, "could not be replaced", last)
	case verb == Remove:
		return p.working(id, m, "is being removed")
	}
	return p.working(id, m, "is being replaced")
}
