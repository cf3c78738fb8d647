package plan

import (
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// nameCureOfDeadlock adds advice to a step that lacks something which another object of the sync keeps until that
// step is done. It does not delete that object by itself, since the one that replaces it may yet fail.
func (d *decider) nameCureOfDeadlock(n *node, progress *stepProgress) {
	isOwnTrouble := progress.step.State == status.Failed || progress.awaitsHealth
	if progress.isDone() || !isOwnTrouble || !kinds.SaysTaken(progress.step.Reason) {
		return
	}
	holder := d.holderOfExclusive(n)
	if holder == nil {
		holder = d.departedRival(n)
	}
	switch {
	case holder == nil || len(holder.successors) > 0:
	case holder.entry.Departed:
		progress.step.Reason += fmt.Sprintf(". %s may have what it needs, and is pruned only once this is healthy. "+
			"Approve %s, or give this one `replaces: {match: {kind: %q, name: %q}, when: \"before\"}` in a rule",
			holder.id, holder.step, holder.id.Kind, holder.id.Name)
	default:
		progress.step.Reason += fmt.Sprintf(". %s has it. To swap the two, give one a free value in a commit before", holder.id)
	}
}

// holderOfExclusive returns another object of the sync that has a value, such as a node port, which this one asks for.
func (d *decider) holderOfExclusive(n *node) *node {
	for _, other := range d.plan.sorted {
		live := d.Observed.Objects[other.id]
		if other == n || live == nil || other.id.GroupKind() != n.id.GroupKind() {
			continue
		}
		for _, path := range n.kind.Exclusive {
			isTaken := func(value any) bool {
				return slices.ContainsFunc(path.Values(live.Content), func(held any) bool { return fmt.Sprint(held) == fmt.Sprint(value) })
			}
			if slices.ContainsFunc(path.Values(n.object().Content), isTaken) {
				return other
			}
		}
	}
	return nil
}

// departedRival returns an object like this one that waits to be pruned. One in the same namespace comes first.
// It returns no stored data, whose deletion is never advised.
func (d *decider) departedRival(n *node) (rival *node) {
	for _, old := range d.plan.departed {
		areWorkloads := old.kind.Role == kinds.Workload && n.kind.Role == kinds.Workload
		isAlike := areWorkloads || old.id.GroupKind() == n.id.GroupKind()
		if !isAlike || d.Observed.Objects[old.id] == nil || old.entry.Decision.HoldsData() {
			continue
		}
		if rival == nil || (old.id.Namespace == n.id.Namespace && rival.id.Namespace != n.id.Namespace) {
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
