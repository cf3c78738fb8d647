package rollout

import (
	"cmp"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// findCandidates returns the members that may be disrupted next, best first.
// fresh says whether their order rests on fresh answers.
func (p *pass) findCandidates() (candidates []*member, fresh bool) {
	candidates = p.findDueMembers()
	if len(candidates) == 0 {
		return nil, true
	}
	first := slices.MinFunc(candidates, p.comparePriority)
	candidates = slices.DeleteFunc(candidates, func(m *member) bool { return p.comparePriority(first, m) != 0 })
	fresh = p.sortByZoneAndRole(candidates, first.Turn)
	return candidates, fresh
}

// findDueMembers returns the members that have a ready pod, and whose restart or removal can begin.
// New voters join first, then members are removed, and then members are restarted.
func (p *pass) findDueMembers() (due []*member) {
	joining := len(p.joiners)+len(p.next.Record.Joins) > 0 || slices.ContainsFunc(p.members, (*member).mustRejoin)
	resizing := joining || slices.ContainsFunc(p.members, func(m *member) bool { return m.Leaving && !m.Departed })
	for _, m := range p.members {
		if m.State < Degraded || p.isBeingDisrupted(m) {
			continue
		}
		if p.hasIntent(m) && m.isHealthy() {
			continue
		}
		// An unhealthy member does not wait for a resize, since the resize waits for that member.
		unhealthy := m.isReadyButUnhealthy()
		needsRestart := m.Outdated && (!m.Leaving || p.leavesAfterServingMember(m))
		restartIsDue := needsRestart && (!resizing || unhealthy)
		removalIsDue := m.Removable && (!joining || unhealthy)
		if restartIsDue || removalIsDue {
			due = append(due, m)
		}
	}
	return due
}

// comparePriority orders members into classes. Only the members of the first class are candidates.
func (p *pass) comparePriority(a, b *member) int {
	return cmp.Or(
		trueFirst(p.isApproved(p.restartStepID(a), a), p.isApproved(p.restartStepID(b), b)),
		// Restarting an unavailable member costs nothing more, and until then it uses up the budget.
		trueFirst(a.isReadyButUnhealthy(), b.isReadyButUnhealthy()),
		// All other members wait for an intent to end.
		trueFirst(p.hasIntent(a), p.hasIntent(b)),
		cmp.Compare(a.Turn, b.Turn),
	)
}

// sortByZoneAndRole sorts the candidates of one turn zone by zone, with the leader's zone and the leader last.
// Among equals, higher ordinals go first. It reports whether every role rests on a fresh answer.
func (p *pass) sortByZoneAndRole(candidates []*member, turn int) (fresh bool) {
	fresh = true
	roles := map[*member]role{}
	zoneHasLeader := map[string]bool{}
	for _, m := range candidates {
		found, _, roleFresh := p.pollRole(m)
		roles[m] = found
		fresh = fresh && roleFresh
		if found == leader {
			zoneHasLeader[m.Zone] = true
		}
	}
	zoneHasBegun := map[string]bool{}
	for _, m := range p.members {
		if m.Turn == turn && m.isUpToDate() {
			zoneHasBegun[m.Zone] = true
		}
	}
	slices.SortStableFunc(candidates, func(a, b *member) int {
		return cmp.Or(
			trueFirst(!zoneHasLeader[a.Zone], !zoneHasLeader[b.Zone]),
			trueFirst(zoneHasBegun[a.Zone], zoneHasBegun[b.Zone]),
			cmp.Compare(a.Zone, b.Zone),
			cmp.Compare(roles[a], roles[b]),
			cmp.Compare(b.Ordinal, a.Ordinal),
			b.ID.Compare(a.ID),
		)
	})
	return fresh
}

// trueFirst is a comparison that sorts true before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// chooseBatch returns the first candidate, and as many more as may safely go down with it.
// Only followers of one turn and one zone go together, and only if they have no postRestart.
func (p *pass) chooseBatch(candidates []*member) []*member {
	first := candidates[0]
	if first.mustGoAlone() {
		return candidates[:1]
	}
	size := 1
	for ; size < len(candidates); size++ {
		m := candidates[size]
		found, _, _ := p.pollRole(m)
		isLikeFirst := m.failsCheck == first.failsCheck && m.Zone == first.Zone
		if found != follower || m.mustGoAlone() || !isLikeFirst {
			break
		}
		if p.requireBudget(m, candidates[:size+1]) != nil {
			break
		}
	}
	return candidates[:size]
}

// mustGoAlone reports whether a member cannot be part of a larger batch.
// One member's postRestart may undo, for all members, what preRestart did.
func (m *member) mustGoAlone() bool { return m.hasHook(policydata.PostRestartHook) || m.Leaving }
