package groupcheck

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Conclusion is what a group's replies mean for a roll.
type Conclusion struct {
	// Problems say what cannot work.
	Problems []string
	// Untried says what could not be found out.
	Untried []string
	// Notes describe checks that work, but whose present answers would make a roll wait.
	Notes []string
	// Leaders is empty unless the `leader` check works.
	Leaders []string
}

// maxVoters is more than any system has. A larger number is not a count, and may be data that must not be shown.
const maxVoters = 9999

// Count returns the number in a reply to the `voters` check.
func (r Reply) Count() (count int, isCount bool) {
	count, err := strconv.Atoi(r.Value)
	if r.Outcome != call.Yes || err != nil || count < 1 || count > maxVoters {
		return 0, false
	}
	return count, true
}

// Describe returns a reply's answer as text, with the reason for it.
func (r Reply) Describe() string {
	count, isCount := r.Count()
	switch {
	case r.Skipped:
		return "not tried"
	case r.Call == policydata.VotersCheck && isCount:
		return strconv.Itoa(count)
	case r.Call == policydata.VotersCheck && r.Outcome == call.Yes:
		return "unknown: its value is no number of voters"
	case r.Outcome == call.Yes:
		return "true"
	case r.Outcome == call.No:
		return "false: " + r.Explain()
	case r.Outcome == call.Down:
		return "down: " + r.Explain()
	}
	return "unknown: " + r.Explain()
}

// isUsable reports whether a reply answers the question.
func (r Reply) isUsable() bool {
	switch r.Call {
	case policydata.VotersCheck:
		_, isCount := r.Count()
		return isCount
	case policydata.HealthyCheck:
		return r.Outcome != call.Unknown // a member that is down is not healthy
	}
	return r.Outcome == call.Yes || r.Outcome == call.No
}

func (r Reply) wasTried() bool { return !r.Skipped && !r.Forbidden }

// seemsHealthy reports whether a member is ready, and has not said that it is unhealthy.
func (m Member) seemsHealthy() bool {
	saysUnhealthy := func(r Reply) bool {
		return r.Call == policydata.HealthyCheck && (r.Outcome == call.No || r.Outcome == call.Down)
	}
	return m.Trouble == "" && !slices.ContainsFunc(m.Replies, saysUnhealthy)
}

// memberReply is a reply with the member that gave it.
type memberReply struct {
	Reply
	from Member
}

func (r memberReply) String() string { return r.from.Name + ": " + r.Describe() }

// Conclude says whether a roll could rely on the group's checks and gates. It does no I/O.
//
// A group has a problem if none of its pods runs, if `healthy` is true on no member or unknown on a ready one, or if
// another call is down or unknown on every member or on a healthy one. It also has one if `leader` is true on no
// member, or if `voters` differs from the group's own count. Members that are missing or unhealthy, a closed gate, and
// a `leader` that is true on every member are only notes.
func (r Result) Conclude() Conclusion {
	if r.Unlisted != "" {
		return Conclusion{Untried: []string{"no check was tried, since its pods cannot be listed: " + r.Unlisted}}
	}
	if !slices.ContainsFunc(r.Members, func(m Member) bool { return m.Runs }) {
		return Conclusion{Problems: []string{"no pod of it runs, so there is no member to ask"}}
	}
	var v Conclusion
	names, replies := groupByCall(r.Members)
	if i := slices.IndexFunc(r.Members, func(m Member) bool { return m.Broken != "" }); i >= 0 {
		v.Problems = append(v.Problems, "the calls of "+r.Members[i].Name+" cannot be evaluated: "+r.Members[i].Broken)
	}
	for _, name := range names {
		v.judgeCall(name, replies[name], r.Members)
	}
	// If the `healthy` check passes on no member, a note about a closed gate would only repeat that problem.
	healthReplies := replies[policydata.HealthyCheck]
	healthyFailsEverywhere := len(healthReplies) > 0 && !slices.ContainsFunc(healthReplies, isTrue)
	if len(v.Problems) > 0 && healthyFailsEverywhere {
		v.Notes = nil
	}
	unhealthy := namesOf(r.Members, func(m Member) bool { return !m.seemsHealthy() })
	if len(unhealthy) > 0 && len(unhealthy) < len(r.Members) {
		v.Notes = append(v.Notes, "not healthy now: "+strings.Join(unhealthy, ", "))
	}
	return v
}

// groupByCall returns the names of the calls in the order of their first reply, and the replies to each call.
func groupByCall(members []Member) (names []string, replies map[string][]memberReply) {
	replies = map[string][]memberReply{}
	for _, m := range members {
		for _, reply := range m.Replies {
			if replies[reply.Call] == nil {
				names = append(names, reply.Call)
			}
			replies[reply.Call] = append(replies[reply.Call], memberReply{reply, m})
		}
	}
	return names, replies
}

func namesOf(members []Member, matches func(Member) bool) (names []string) {
	for _, m := range members {
		if matches(m) {
			names = append(names, m.Name)
		}
	}
	return names
}

func filterReplies(replies []memberReply, keep func(memberReply) bool) []memberReply {
	return slices.DeleteFunc(slices.Clone(replies), func(r memberReply) bool { return !keep(r) })
}

func isTrue(r memberReply) bool { return r.Outcome == call.Yes }

func isFromHealthyMember(r memberReply) bool { return r.from.seemsHealthy() }

func describeCall(name string) string {
	if policydata.IsGate(name) {
		return "the " + name
	}
	return "the check " + name
}

func (v *Conclusion) judgeCall(name string, replies []memberReply, members []Member) {
	title := describeCall(name)
	if untried := filterReplies(replies, func(r memberReply) bool { return !r.wasTried() }); len(untried) > 0 {
		v.Untried = append(v.Untried, describeUntried(title, untried, len(replies)))
		return
	}
	// An unhealthy member may fail to answer.
	// If a healthy member fails to, the call is at fault, and a roll would stop at that member.
	unusable := filterReplies(replies, func(r memberReply) bool { return !r.isUsable() })
	unusableFromHealthy := filterReplies(unusable, isFromHealthyMember)
	switch {
	case name == policydata.HealthyCheck && !slices.ContainsFunc(replies, isTrue):
		v.Problems = append(v.Problems, fmt.Sprintf("%s is true on no member; %s", title, chooseExample(replies)))
	case len(unusable) == len(replies):
		v.Problems = append(v.Problems, fmt.Sprintf("%s gets no usable answer; %s", title, chooseExample(unusable)))
	case len(unusableFromHealthy) > 0:
		count := status.Count(len(unusableFromHealthy), "member")
		problem := fmt.Sprintf("%s gets no usable answer from %s; %s", title, count, unusableFromHealthy[0])
		v.Problems = append(v.Problems, problem)
	case name == policydata.LeaderCheck:
		v.judgeLeader(replies, len(members))
	case name == policydata.VotersCheck:
		v.judgeVoters(replies, len(namesOf(members, func(m Member) bool { return m.Voter })))
	case policydata.IsGate(name):
		if closed := filterReplies(replies, func(r memberReply) bool { return r.Outcome == call.No }); len(closed) > 0 {
			note := fmt.Sprintf("%s is closed now, so a roll would wait; %s", title, chooseExample(closed))
			v.Notes = append(v.Notes, note)
		}
	}
}

func describeUntried(title string, untried []memberReply, all int) string {
	text := title + " was not tried"
	if len(untried) < all {
		text += " on " + status.Count(len(untried), "member")
	}
	if untried[0].Skipped {
		return text + ", since it does more than a plain GET, and the sync has not accepted it"
	}
	return text + ", for want of rights: " + untried[0].Detail
}

// chooseExample prefers a ready member's reply, since that reply says more about the call than about the member.
func chooseExample(replies []memberReply) memberReply {
	ready := slices.IndexFunc(replies, func(r memberReply) bool { return r.from.Trouble == "" })
	return replies[max(ready, 0)]
}

func (v *Conclusion) judgeLeader(replies []memberReply, size int) {
	leading := filterReplies(replies, isTrue)
	switch {
	case len(leading) == 0:
		v.Problems = append(v.Problems, fmt.Sprintf("the check leader is true on no member; %s", chooseExample(replies)))
	case len(leading) == size && size > 1:
		v.Notes = append(v.Notes, "the check leader is true on every member, so it gives no order")
	default:
		for _, r := range leading {
			v.Leaders = append(v.Leaders, r.from.Name)
		}
	}
}

// judgeVoters goes by the healthy members, if there are any. An unhealthy member may have an old count.
func (v *Conclusion) judgeVoters(replies []memberReply, voters int) {
	replies = filterReplies(replies, memberReply.isUsable)
	if fromHealthy := filterReplies(replies, isFromHealthyMember); len(fromHealthy) > 0 {
		replies = fromHealthy
	}
	for _, r := range replies {
		if count, _ := r.Count(); count != voters {
			problem := fmt.Sprintf("the system counts %s, says %s, and the group has %d",
				status.Count(count, "voter"), r.from.Name, voters)
			v.Problems = append(v.Problems, problem)
			return
		}
	}
}
