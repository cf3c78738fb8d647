package policytest

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan/rollout"
)

// passesPerMember bounds the simulation. A restart takes far fewer passes: one for each round of checks, and one for
// each hook.
const passesPerMember = 40

func (t *caseRun) checkRestarts(leaders map[memberKey]bool) {
	for _, wanted := range t.want.restarts {
		group, found := t.findGroup(wanted.position, wanted.key)
		if !found {
			continue
		}
		got, stopReason := t.simulateRoll(group, leaders)
		if slices.Equal(got, wanted.value) {
			continue
		}
		if stopReason != "" {
			stopReason = ", and then " + stopReason
		}
		t.fail(wanted.position, "want the group %q to restart %s, got %s%s",
			group.Name, formatList(wanted.value), formatList(got), stopReason)
	}
}

// simulateRoll takes a healthy group through a change to all its members. Every gate is open and every hook succeeds.
// It returns the members in the order of their restarts and, if the roll did not finish, the reason.
// A member in leaders leads until it steps down or restarts.
func (t *caseRun) simulateRoll(group testGroup, leaders map[memberKey]bool) (restarted []string, stopReason string) {
	facts := rollout.GroupFacts{Group: group.Group, Now: time.Unix(0, 0)}
	isLeader := map[object.ID]bool{}
	for _, m := range group.members {
		member := t.outdatedMember(group, m)
		isLeader[member.ID] = leaders[memberKey{group.Name, m.Name}]
		facts.Members = append(facts.Members, member)
	}
	for range passesPerMember * len(group.members) {
		next := rollout.Next(facts)
		facts.Record = next.Record
		for _, move := range next.Moves {
			answer := call.Answer{Outcome: call.Yes}
			switch {
			case move.Name == policydata.RecoveringCheck:
				answer.Outcome = call.No
			case move.Name == policydata.LeaderCheck && !isLeader[move.Member]:
				answer.Outcome = call.No
			case move.Name == policydata.StepDownHook:
				isLeader[move.Member] = false
			case move.Verb == rollout.Evict:
				i := slices.IndexFunc(facts.Members, func(m rollout.Member) bool { return m.ID == move.Member })
				member := &facts.Members[i]
				member.Incarnation, member.Pods, member.Process = "new", "new", "new"
				member.Outdated = false
				isLeader[member.ID] = false
				restarted = append(restarted, member.Name)
			}
			facts.Session.Start(move)
			facts.Session.Finish(move, answer, facts.Now)
		}
		if len(restarted) == len(group.members) {
			return restarted, ""
		}
		if len(next.Steps) > 0 {
			stopReason = next.Steps[0].Reason
		}
		if len(next.Moves) > 0 {
			continue
		}
		if next.WakeAt.IsZero() {
			break
		}
		facts.Now = next.WakeAt
	}
	return restarted, stopReason
}

// outdatedMember returns a member that is ready, and needs a restart.
func (t *caseRun) outdatedMember(group testGroup, m testMember) rollout.Member {
	return rollout.Member{
		ID:          object.ID{Kind: "Pod", Namespace: m.Namespace, Name: m.Name},
		Name:        m.Name,
		Turn:        m.turn,
		Zone:        m.Labels[group.ZoneLabel],
		Ordinal:     m.Ordinal,
		Voter:       m.Voter,
		Calls:       new(t.memberCalls(group, m.MemberVars)),
		State:       rollout.Ready,
		Incarnation: "old",
		Pods:        "old",
		Process:     "old",
		Target:      "new",
		Outdated:    true,
	}
}
