package plan

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// isFailureHookDue reports whether a SyncFail hook is to be made, or has been made and still runs.
func (d *decider) isFailureHookDue(hook *node) bool {
	live := d.Observed.Objects[hook.id]
	if hook.isRun && live != nil && live.Verdict.Health == Progressing {
		return true
	}
	if d.failedSets == nil {
		d.failedSets = map[object.ID]bool{}
		for _, n := range d.plan.sorted {
			if !n.runsOnFailure() && d.failedInThisRevision(n) {
				d.failedSets[n.waveSet().release] = true
			}
		}
	}
	return d.failedSets[hook.waveSet().release]
}

// awaitFailureHooks keeps the sync from going back by itself while such a hook runs, since that would prune the hook.
func (d *decider) awaitFailureHooks() {
	isRunning := func(n *node) bool {
		progress := &d.progress[n.index]
		return n.runsOnFailure() && !progress.isDone() && !progress.isStuck()
	}
	if len(d.next.Troubles) == 0 || !slices.ContainsFunc(d.plan.sorted, isRunning) {
		return
	}
	for wrapper, trouble := range d.next.Troubles {
		d.next.Troubles[wrapper] = Trouble{Reason: trouble.Reason}
	}
}
