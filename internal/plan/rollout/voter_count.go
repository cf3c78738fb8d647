package rollout

import (
	"fmt"
	"strconv"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// votersTask belongs to the group and not to a member, since any healthy voter can answer it.
var votersTask = Task{Name: policydata.VotersCheck}

// votersCheck is the last result of the `voters` check, which asks the system how many voters it counts.
type votersCheck struct {
	taskState
	// pending says that the check has been asked, and either has not answered since the group last changed,
	// or has only just begun to fail.
	pending bool
}

func (c votersCheck) hasCount() bool { return c.answer.Value != "" }

// rejectInvalidCount turns a value that cannot be a number of voters into a failure.
// An error message, for example, has no match to count. An empty value, as from a simulation, says nothing and passes.
func rejectInvalidCount(answer call.Answer) call.Answer {
	count, _ := strconv.Atoi(answer.Value)
	if answer.Value != "" && count < 1 {
		return call.Answer{Outcome: call.Down, Detail: "its value is not a number above 0"}
	}
	return answer
}

// checkVoterCount asks the system how many voters it has. While the system does not answer, its last count stands.
// With no last count, the group's own count applies. A check that begins to fail delays restarts for gracePeriod.
func (p *pass) checkVoterCount() {
	var check Move
	var mayHaveCheck, canAsk bool
	for _, m := range p.members {
		move, defined := m.callMove(Check, policydata.VotersCheck)
		if defined || m.Calls == nil {
			mayHaveCheck = true
		}
		if defined && !canAsk && p.isAvailable(m) {
			check = move
			canAsk = true
		}
	}
	if mayHaveCheck {
		p.next.Record.VoterCount = p.Record.VoterCount
	}
	if !canAsk {
		return
	}
	check.Task = votersTask
	check.subject = ""
	last := p.lastResult(check)
	isStale := last.attempts == 0 || last.epoch != p.epoch
	mayYetAnswer := last.failed() && last.failingFor() < gracePeriod
	p.votersCheck = votersCheck{taskState: last, pending: isStale || mayYetAnswer}
	if count, err := strconv.Atoi(last.answer.Value); err == nil {
		p.next.Record.VoterCount = count
	}
	switch {
	case isStale:
		p.propose(check, p.Now)
	case p.extraVoters() > 0, mayYetAnswer:
		p.propose(check, last.pollAt())
	}
}

// extraVoters returns how many voters the system counts that are not members of the group.
func (p *pass) extraVoters() int {
	_, voters := p.countVotingMembers(p.isAvailable)
	return max(p.next.Record.VoterCount-voters-p.countJoins(), 0)
}

// uncountedVoters returns how many of the group's voters the system does not count. There is no telling which.
func (p *pass) uncountedVoters() int {
	if p.next.Record.VoterCount == 0 {
		return 0
	}
	voters, _ := p.countVotingMembers(func(m *member) bool { return !m.mayHaveLeft })
	return max(voters-p.next.Record.VoterCount, 0)
}

// describeCountMismatch returns "" if the system counts the voters as we do.
func (p *pass) describeCountMismatch() string {
	extra, uncounted := p.extraVoters(), p.uncountedVoters()
	if extra+uncounted == 0 {
		return ""
	}
	count := p.next.Record.VoterCount
	return fmt.Sprintf("the system counts %s, and the group has %d", status.Count(count, "voter"), count-extra+uncounted)
}

// reportVoterCount keeps a group from being called healthy while the system waits for voters that will never come.
func (p *pass) reportVoterCount() {
	extra := p.extraVoters()
	_, approved := p.Approved[status.VotersStep.ID(p.Group.Name)]
	switch {
	case p.votersCheck.pending && (p.votersCheck.attempts == 0 || extra > 0):
		p.report(p.groupStep(status.VotersStep, status.Working, "asks how many voters the system counts"))
	case extra > 0 && !approved:
		p.report(p.extraVotersStep())
	case p.votersCheck.failed():
		note := "group " + p.Group.Name + ": the check voters fails, so the quorum may be counted wrongly: " +
			p.votersCheck.answer.Explain()
		p.next.Notes = append(p.next.Notes, note)
	}
}

func (p *pass) extraVotersStep() *Step {
	mismatch := p.describeCountMismatch()
	step := p.groupStep(status.VotersStep, status.Waiting, mismatch+". Those that are missing count against its quorum: "+
		"remove them from the system's own membership, or bring them back")
	step.WaitsFor = "the system to count only the group's voters"
	step.LastSeen = mismatch
	step.Approvable = true
	// Some systems drop a voter by themselves, a moment after it has gone.
	if p.votersCheck.unchangedFor() >= gracePeriod {
		step.State = status.Failed
	}
	return step
}
