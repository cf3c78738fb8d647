package plan

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan/rollout"
)

// unblockOrderedReady does what a StatefulSet's controller, under OrderedReady, puts off while some pod is unready.
// It creates no pod out of order if git itself asks for OrderedReady and the members are not voters.
func (d *decider) unblockOrderedReady(n *node, state *groupState) {
	progress := &d.progress[n.index]
	if n.kind.Members != kinds.Ordinals || !progress.inSync || progress.leftAlone {
		return
	}
	live := d.Observed.Objects[n.id]
	if !isObserved(live) || object.String(live.Content, "spec", "podManagementPolicy") == "Parallel" {
		return
	}
	members := slices.DeleteFunc(slices.Clone(state.members), func(m *groupMember) bool { return m.workload != n })
	d.deleteStrandedPods(n, members)
	gitAsksForOrder := object.String(n.object().Content, "spec", "podManagementPolicy") != ""
	if !gitAsksForOrder || n.entry.Decision.Member.Voter {
		d.createMissingPods(live, members)
	}
}

// createMissingPods creates the pods that wait behind an unready pod. One voter may not become ready without the next.
func (d *decider) createMissingPods(set *Live, members []*groupMember) {
	behindUnready := false
	for _, member := range members {
		if behindUnready && member.State == rollout.Missing && !member.Leaving && !member.Joining {
			var progress stepProgress
			action := Action{Verb: CreatePod, ID: member.ID, PodAndClaims: pods.ForOrdinal(set.Content, member.Ordinal)}
			d.try(action, &progress, "")
			if progress.step.State == status.Failed {
				d.addNote(member.ID.String() + " cannot be created ahead of its turn: " + progress.step.Reason)
			}
		}
		if member.State != rollout.Ready && member.State != rollout.Missing {
			behindUnready = true
		}
	}
}

// deleteStrandedPods deletes the unready pods that have been scaled away.
// If there are two such pods, the StatefulSet's controller deletes neither.
func (d *decider) deleteStrandedPods(n *node, members []*groupMember) {
	var stranded []Target
	for _, member := range members {
		isScaledAway := member.Leaving && member.State == rollout.Terminating
		if isScaledAway && !member.pods[0].Terminating() && !member.pods[0].Ready() {
			stranded = append(stranded, NewLive(member.pods[0]).Target())
		}
	}
	if len(stranded) < 2 {
		return
	}
	attempt := d.Attempts[n.id]
	if last := stranded[len(stranded)-1]; last.UID != attempt.Deleted {
		action := Action{Verb: DeleteStuckPod, ID: n.id, Digest: n.entry.Digest, Removal: Removal{Target: last}}
		d.offer(action, attempt.Failure.RetryAt)
	}
}
