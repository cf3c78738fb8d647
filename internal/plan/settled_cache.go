package plan

import (
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// SettledCache holds, in the plan's order, the inputs of each step that had nothing to do.
// While its inputs are the same a step still has nothing to do, so a pass need not read every object again.
type SettledCache []settledStep

type settledStep struct {
	entry *Entry
	live  *Live
}

// applyUnlessSettled has the same outcome as apply, but skips the work for a step that is in the SettledCache.
func (d *decider) applyUnlessSettled(n *node, progress *stepProgress) {
	inputs := settledStep{d.Record.Entries[n.id], d.Observed.Objects[n.id]}
	cacheable := inputs.live != nil && inputs.live.Verdict.Note == "" && n.isSelfContained() && d.Attempts[n.id] == Attempt{}
	if cacheable && n.index < len(d.SettledCache) && d.SettledCache[n.index] == inputs {
		progress.applied, progress.proven, progress.inSync = true, true, true
		progress.awaitsHealth = true
		d.next.SettledCache[n.index] = inputs
		return
	}
	d.apply(n, progress)
	hasPresentContent := progress.applied && progress.inSync && !progress.leftAlone
	settled := progress.isDone() && progress.proven && hasPresentContent
	if cacheable && settled && d.next.Entries[n.id] == nil && form.Of(inputs.live.Content).IsZero() {
		d.next.SettledCache[n.index] = inputs
	}
}

// isSelfContained reports whether a step, once it has started, reads nothing but its own entry, object and attempt.
func (n *node) isSelfContained() bool {
	readsOtherSteps := len(n.bridgedWorkloads)+len(n.backends) > 0
	hasLease := n.entry.Decision.Lease != object.ID{}
	return !readsOtherSteps && !hasLease && n.kind.Expiry == nil && !n.hasCustomForm()
}
