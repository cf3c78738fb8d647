package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// uninstall is a removed release, or a deleted sync, that has delete hooks. A hook may destroy data, so none runs until every object of the
// release is free to go. Then come the pre-delete hooks, the prunes, the post-delete hooks, and the hooks' own prunes.
type uninstall struct {
	release string
	// hooks are in the order of their turns.
	hooks   []*node
	objects []*node
}

// findUninstalls groups the departed objects of such releases.
func findUninstalls(departed []*node) (uninstalls []*uninstall) {
	byRelease := map[string]*uninstall{}
	for _, n := range departed {
		if name := n.entry.Decision.Release; n.entry.isDeleteHook() {
			byRelease[name] = cmp.Or(byRelease[name], &uninstall{release: name})
			byRelease[name].hooks = append(byRelease[name].hooks, n)
		}
	}
	for _, n := range departed {
		// The sync's own hooks come before and after all its objects.
		u := cmp.Or(byRelease[n.entry.Decision.Release], byRelease[release.OwnHooks])
		if u != nil && !n.entry.isDeleteHook() {
			n.uninstall = u
			u.objects = append(u.objects, n)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byRelease)) {
		u := byRelease[name]
		slices.SortFunc(u.hooks, func(a, b *node) int { return a.entry.DeleteHook.Turn - b.entry.DeleteHook.Turn })
		uninstalls = append(uninstalls, u)
	}
	return uninstalls
}

// waitsForDeleteHook reports whether a prune comes only after a delete hook is gone, as that of its ServiceAccount does.
func (n *node) waitsForDeleteHook(seen map[*node]bool) bool {
	if seen[n] {
		return false
	}
	seen[n] = true
	return slices.ContainsFunc(n.needs, func(e edge) bool { return e.to.entry.isDeleteHook() || e.to.waitsForDeleteHook(seen) })
}

// isOpen reports whether the hooks have neither finished nor been called off. The receiver may be nil.
func (u *uninstall) isOpen(record Record) bool {
	return u != nil && record.Entries[u.hooks[0].id].isDeleteHook()
}

func (u *uninstall) isDue(record Record) bool { return record.Entries[u.hooks[0].id].DeleteHook.IsDue }

// isCheckedAhead reports whether a prune is inspected before its turn, to find out whether the hooks may run.
// A Namespace is not, since the release's own objects would hold it.
func (d *decider) isCheckedAhead(n *node) bool {
	return n.uninstall.isOpen(d.Record) && !n.uninstall.isDue(d.Record) && n.kind.Role != kinds.Namespace
}

// awaitsDeleteHooks reports whether a prune that is free to go must still wait for its release's hooks.
func (d *decider) awaitsDeleteHooks(n *node) bool {
	u := n.uninstall
	if !u.isOpen(d.Record) {
		return false
	}
	isUnfinishedPreHook := func(hook *node) bool { return !hook.entry.DeleteHook.IsPost && !d.hasHookFinished(hook) }
	return !u.isDue(d.Record) || slices.ContainsFunc(u.hooks, isUnfinishedPreHook)
}

func (d *decider) hasHookFinished(hook *node) bool {
	entry := d.Record.Entries[hook.id]
	return d.Approved[ApplyStep(hook.id)] || (entry.contentApplied() && entry.Applied.Healthy)
}

// decideUninstall comes after the prunes of the release's objects have been decided.
func (d *decider) decideUninstall(u *uninstall) {
	if !u.isOpen(d.Record) {
		return
	}
	if !u.isDue(d.Record) {
		d.decideWhetherDue(u)
		return
	}
	for _, hook := range u.hooks {
		if d.hasHookFinished(hook) {
			continue
		}
		if !hook.entry.DeleteHook.IsPost || !d.hasObjectsLeft(u) {
			d.runDeleteHook(hook)
		}
		return
	}
	d.updateHooks(u, func(hook *DeleteHook) { *hook = DeleteHook{} })
}

// decideWhetherDue starts the hooks, or calls them off if the release is not being deleted after all.
func (d *decider) decideWhetherDue(u *uninstall) {
	anyIsFree, anyIsOpen, anyMoves := false, false, false
	for _, n := range u.objects {
		progress := &d.progress[n.index]
		anyIsFree = anyIsFree || progress.isFreeToGo
		anyMoves = anyMoves || progress.moves
		anyIsOpen = anyIsOpen || (!progress.isDone() && !progress.isFreeToGo && d.isCheckedAhead(n))
	}
	switch {
	case anyMoves || (!anyIsFree && !anyIsOpen):
		d.updateHooks(u, func(hook *DeleteHook) { *hook = DeleteHook{} })
	case !anyIsOpen:
		d.updateHooks(u, func(hook *DeleteHook) { hook.IsDue = true })
	}
}

func (d *decider) updateHooks(u *uninstall, update func(*DeleteHook)) {
	for _, hook := range u.hooks {
		entry := d.entry(hook)
		state := entry.DeleteHook
		update(&state)
		d.setEntry(hook, entry.withDeleteHook(state))
	}
	d.requestAnotherPass()
}

func (d *decider) hasObjectsLeft(u *uninstall) bool {
	return slices.ContainsFunc(u.objects, func(n *node) bool {
		return !d.progress[n.index].isDone() && !n.waitsForDeleteHook(map[*node]bool{})
	})
}

// runDeleteHook makes a hook, and waits for it. Approving its step skips it. Deleting a failed one runs it again.
func (d *decider) runDeleteHook(n *node) {
	entry, live := d.Record.Entries[n.id], d.Observed.Objects[n.id]
	var progress stepProgress
	if live != nil {
		entry = d.recoverLostWrite(n, entry, live)
	}
	switch {
	case !d.requireView(n, &progress):
		// The step says why.
	case live == nil || !entry.contentApplied():
		action := d.writeAction(n, entry, live, &progress)
		action.AfterRecord = true
		d.try(action, &progress, "running it as a delete hook of "+release.Describe(entry.Decision.Release))
	default:
		d.judgeHealth(n, entry, live, &progress)
	}
	if progress.isDone() {
		d.requestAnotherPass()
		return
	}
	progress.step.ID, progress.step.Position = ApplyStep(n.id), n.object().Position
	progress.step.Approvable = progress.step.State != status.Working
	d.reportStep(progress.step, progress.final)
}

// obstacleOf says what the prunes of a release wait for.
func (d *decider) obstacleOf(u *uninstall) *obstacle {
	found := &obstacle{waitsFor: "the delete hooks of " + release.Describe(u.release), lastSeen: "they have not finished"}
	if !u.isDue(d.Record) {
		found.lastSeen = "they start once none of its objects is held"
	}
	for _, n := range slices.Concat(u.objects, u.hooks) {
		entry, attempt := d.Record.Entries[n.id], d.Attempts[n.id]
		hasFailed := entry.isDeleteHook() && entry.Applied != nil && entry.Applied.Failure != "" && !d.hasHookFinished(n)
		isHeld := entry != nil && d.isCheckedAhead(n) && d.wouldBeHeld(n, attempt.Inspection)
		found.stuck = found.stuck || hasFailed || isHeld || attempt.Failure.isFinal()
	}
	return found
}

// wouldBeHeld predicts the step of a prune that this pass may not have come to yet.
func (d *decider) wouldBeHeld(n *node, inspection *Inspection) bool {
	live := d.Observed.Objects[n.id]
	if live == nil || inspection == nil || d.whyKept(n, live) != "" || d.Approved[n.step] {
		return false
	}
	return inspection.holdsPrune() || d.whyHeld(n, live, inspection) != ""
}

// describeWaitingHooks names, for whoever approves a prune, the tasks that may then run. An uninstall may be nil.
func (d *decider) describeWaitingHooks(uninstalls ...*uninstall) string {
	var tasks []string
	for _, u := range uninstalls {
		if !u.isOpen(d.Record) || u.isDue(d.Record) {
			continue
		}
		for _, hook := range u.hooks {
			if hook.isRun {
				tasks = append(tasks, hook.id.String())
			}
		}
	}
	if len(tasks) == 0 {
		return ""
	}
	return ". These delete hooks would run too: " + strings.Join(tasks, ", ")
}
