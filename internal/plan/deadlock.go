package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// nameCureOfDeadlock adds advice to a step that lacks something which another object of the sync keeps until that
// step is done. It does not delete that object by itself, since the one that replaces it may yet fail.
func (d *decider) nameCureOfDeadlock(n *node, progress *stepProgress) {
	isOwnTrouble := progress.step.State == status.Failed || progress.awaitsHealth
	if progress.isDone() || !isOwnTrouble {
		return
	}
	// A claim whose volume is taken only says that it is not bound.
	if !n.kind.StoredData && !kinds.SaysTaken(progress.step.Reason) {
		return
	}
	holder := d.holderOfValue(n)
	if holder == nil && !n.kind.StoredData && len(n.kind.Exclusive) == 0 {
		holder = d.departedRival(n, progress.step.Reason)
	}
	if holder != nil && len(holder.successors) == 0 {
		progress.step.Reason += ". " + describeCure(holder)
	}
}

func describeCure(holder *node) string {
	switch {
	case holder.kind.StoredData:
		return holder.id.String() + " has its volume, so go back to that name. To move the volume instead, first set its " +
			"reclaim policy to Retain; only then delete the old claim, and remove the volume's claimRef"
	case holder.entry.Departed:
		return fmt.Sprintf("%s may have what it needs, and is pruned only once this is healthy. "+
			"Approve %s, or give this one `replaces: {match: {kind: %q, name: %q}, when: \"before\"}` in a rule",
			holder.id, holder.step, holder.id.Kind, holder.id.Name)
	}
	return holder.id.String() + " has it. To swap the two, give one a free value in a commit before"
}

// holderOfValue returns another object of the sync that has a value, such as a node port, which this one asks for.
func (d *decider) holderOfValue(n *node) *node {
	wanted := n.kind.HeldValues(n.object().Content)
	if len(wanted) == 0 {
		return nil
	}
	isWanted := func(value string) bool { return slices.Contains(wanted, value) }
	for _, other := range d.plan.sorted {
		if other == n || other.id.GroupKind() != n.id.GroupKind() {
			continue
		}
		if live := d.Observed.Objects[other.id]; live != nil && slices.ContainsFunc(n.kind.HeldValues(live.Content), isWanted) {
			return other
		}
	}
	return nil
}

// departedRival returns an object like this one that waits to be pruned: the one that the reason names, or else one in
// the same namespace. It returns no stored data, whose deletion is never advised.
func (d *decider) departedRival(n *node, reason string) (rival *node) {
	for _, old := range d.plan.departed {
		areWorkloads := old.kind.Role == kinds.Workload && n.kind.Role == kinds.Workload
		isAlike := areWorkloads || old.id.GroupKind() == n.id.GroupKind()
		if !isAlike || d.Observed.Objects[old.id] == nil || old.entry.Decision.HoldsData() {
			continue
		}
		if strings.Contains(reason, old.id.Namespace+"/"+old.id.Name) {
			return old
		}
		if rival == nil && old.id.Namespace == n.id.Namespace {
			rival = old
		}
	}
	return rival
}

// obstacleForHook describes an object of a chart for a hook that runs after it. Helm without --wait would run the hook.
func (d *decider) obstacleForHook(hook, needed *node) *obstacle {
	progress := &d.progress[needed.index]
	found := progress.asObstacle(needed, healthy)
	isRegular := needed.entry == nil || !release.IsHook(needed.object())
	if isRegular && release.IsHook(hook.object()) && (progress.applied || needed.group != nil) {
		found.lastSeen += "; if that needs this hook, give the hook a rule with `notAfter`"
	}
	return found
}
