package rollout

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// recordIntent records that a member's disruption begins. A postRestart that is still owed carries over.
func (p *pass) recordIntent(m *member) {
	intent := Intent{
		Incarnation: m.Incarnation,
		Since:       p.Now,
		Selector:    m.Selector,
		Owed:        p.next.Record.Intents[m.ID].Owed,
	}
	hook, defined := m.callMove(Hook, policydata.PostRestartHook)
	if defined && !m.isLost() && intent.Owed == nil {
		intent.Owed = &hook.Call
	}
	p.next.Record.Intents[m.ID] = intent
}

func (p *pass) hasIntent(m *member) bool {
	_, found := p.next.Record.Intents[m.ID]
	return found
}

// isBeingDisrupted reports whether this incarnation of a member has an intent that has not been abandoned.
func (p *pass) isBeingDisrupted(m *member) bool {
	intent, found := p.next.Record.Intents[m.ID]
	return found && !intent.Abandoned && intent.Incarnation == m.Incarnation
}

// membersWithIntent returns the members that have an intent, in order. A member that is gone has only its name.
func (p *pass) membersWithIntent() (found []*member) {
	for _, id := range slices.SortedFunc(maps.Keys(p.next.Record.Intents), object.ID.Compare) {
		m := p.byID[id]
		if m == nil {
			m = &member{Member: Member{ID: id, Name: id.Name, Leaving: true}, unhealthyReason: "it is gone"}
		}
		found = append(found, m)
	}
	return found
}

// advanceIntents continues, abandons or finishes each disruption that has begun.
func (p *pass) advanceIntents() {
	for _, m := range p.membersWithIntent() {
		if p.byID[m.ID] == nil {
			p.abandonIntent(m) // if the member returns to the group, its disruption starts afresh
		}
		if !p.isBeingDisrupted(m) {
			p.finishIntent(m)
			continue
		}
		if m.State == Terminating {
			continue
		}
		step, abandon := p.continueDisruption(m)
		p.report(step)
		if abandon {
			p.abandonIntent(m)
			p.finishIntent(m)
		}
	}
}

func (p *pass) abandonIntent(m *member) {
	intent := p.next.Record.Intents[m.ID]
	intent.Abandoned = true
	p.next.Record.Intents[m.ID] = intent
}

// finishIntent runs the postRestart that an intent owes, whatever git says by now, and then drops the intent.
func (p *pass) finishIntent(m *member) {
	// postRestart must not overtake preRestart.
	if p.isBusy(Task{m.ID, policydata.PreRestartHook}) {
		p.report(p.working(p.hookStepID(m, policydata.PreRestartHook), m, "runs preRestart"))
		return
	}
	if p.owesPostRestart(m) && len(p.members) > 0 {
		p.report(p.runPostRestart(m))
		return
	}
	delete(p.next.Record.Intents, m.ID)
	p.finishTasks(Task{m.ID, policydata.PreRestartHook}, Task{m.ID, policydata.PostRestartHook})
}

// continueDisruption continues a disruption whose member is still there, for as long as that stays wanted and safe.
func (p *pass) continueDisruption(m *member) (step *Step, abandon bool) {
	id := p.restartStepID(m)
	preRestartHook, _ := p.preRestartMove(m)
	preRestart := p.lastResult(preRestartHook)
	leaveHook, _ := p.leaveMove(m)
	leave := p.lastResult(leaveHook)
	replacement := p.lastReplacement(m)
	switch {
	case replacement.running:
		return p.working(id, m, "is being replaced"), false
	case preRestart.running:
		return p.hookProgress(m, policydata.PreRestartHook, preRestart), false
	case leave.running:
		return p.hookProgress(m, policydata.LeaveHook, leave), false
	case leave.succeeded() && m.Removable: // the system no longer counts on the member
		return p.replace(m, Remove, id, "git no longer has it", nil), false
	case p.Pause != nil && p.Pause.Brief:
		return p.waitingUnapprovable(id, m, p.Pause.WaitsFor, p.Pause.LastSeen), false
	case !p.isDisruptionStillDue(m) || p.wasRefusedSinceIntent(m, replacement):
		return nil, true
	case p.lacksFirstAnswers():
		return p.working(id, m, "goes on, once the checks have answered"), false
	case m.hasHook(policydata.PostRestartHook) && !m.isLost() && p.next.Record.Intents[m.ID].Owed == nil:
		// The member was taken for lost and has recovered, so it waits for its turn and gets its hooks.
		return nil, true
	}
	return p.continueIfSafe(m, preRestart, leave)
}

func (p *pass) isDisruptionStillDue(m *member) bool {
	mayGoOn := p.Pause == nil || p.Pause.LetsFinish
	return (m.Outdated || m.Removable) && mayGoOn && p.requireNoRevert(m) == nil
}

// wasRefusedSinceIntent reports whether the member's replacement has definitely failed since its intent was recorded.
func (p *pass) wasRefusedSinceIntent(m *member, replacement taskState) bool {
	wasRefused := replacement.failed() && replacement.answer.Outcome != call.Unknown
	return wasRefused && !replacement.finishedAt.Before(p.Record.Intents[m.ID].Since)
}

// continueIfSafe checks the preconditions again. preRestart and leave are the last results of those hooks.
func (p *pass) continueIfSafe(m *member, preRestart, leave taskState) (step *Step, abandon bool) {
	blocker := p.requireBudget(m, []*member{m})
	fresh := p.isHealthFresh()
	// preRestart may itself close a gate, or make its member unready. So only the budget is checked after it.
	if !preRestart.succeeded() {
		blocker, fresh = p.requireSafeDisruption(m, []*member{m})
		if blocker == nil {
			blocker = p.requireStepDown(m, false)
		}
	}
	switch {
	case blocker != nil:
		return nil, true
	case !fresh && preRestart.failed():
		return p.hookProgress(m, policydata.PreRestartHook, preRestart), false
	case !fresh && leave.failed():
		return p.hookProgress(m, policydata.LeaveHook, leave), false
	case !fresh:
		return p.working(p.restartStepID(m), m, "goes on, once the checks have answered"), false
	case p.requireLeaveHook(m) != nil:
		return nil, true
	}
	return p.runDisruption(m), false
}

// lacksFirstAnswers reports whether some ready member's `healthy` check has never answered.
// A process that has just started must not abandon a disruption only because it has no answers yet.
func (p *pass) lacksFirstAnswers() bool {
	return slices.ContainsFunc(p.members, func(m *member) bool {
		check, defined := m.healthCheckMove()
		return m.State == Ready && defined && p.lastResult(check).attempts == 0
	})
}
