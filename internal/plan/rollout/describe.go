package rollout

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// askWhoLeads finds the leader of a group at rest, so that people can see it. No decision rests on the answers.
func (p *pass) askWhoLeads() {
	isAtRest := len(p.next.Steps)+len(p.next.Moves) == 0
	if !isAtRest {
		return
	}
	for _, m := range p.members {
		check, defined := m.callMove(Check, policydata.LeaderCheck)
		if last := p.lastResult(check); defined && m.isHealthy() && (last.attempts == 0 || last.epoch != p.epoch) {
			p.propose(check, time.Time{})
		}
	}
}

func (p *pass) describeMembers() {
	for _, m := range slices.Concat(p.members, p.joiners) {
		described := status.Member{
			Group: p.Group.Name, Name: m.Name, Object: m.ID, Voter: m.Voter,
			Problem:    status.Abridge(m.unhealthyReason),
			IsOutdated: m.Outdated || m.Pending,
			IsLeaving:  m.Leaving,
			Leader:     p.lastReply(m, policydata.LeaderCheck),
		}
		if m.Calls != nil {
			for _, gate := range m.Calls.Gates() {
				if reply := p.lastReply(m, gate); reply != nil {
					reply.Check, _ = policydata.GateName(gate)
					described.Gates = append(described.Gates, *reply)
				}
			}
		}
		p.next.Members = append(p.next.Members, described)
	}
}

// lastReply returns nil if the member's present process has not been asked.
func (p *pass) lastReply(m *member, name string) *status.Reply {
	check, defined := m.callMove(Check, name)
	last := p.lastResult(check)
	if !defined || last.attempts == 0 {
		return nil
	}
	return &status.Reply{
		Check:     name,
		IsTrue:    last.succeeded(),
		IsUnknown: last.failed() && last.answer.Outcome != call.No,
		Detail:    status.Abridge(last.answer.Detail),
		Since:     last.unchangedSince.UTC().Truncate(time.Second),
	}
}
