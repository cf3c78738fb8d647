package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
)

// closedWindow returns the obstacle for a change of an object, or nil. It also has the window's own step reported.
// The object's step is blocked and not waiting, so that nothing times out while the window is closed.
func (d *decider) closedWindow(n *node) *obstacle {
	all := d.Record.Accepted.Settings.Windows
	if len(all) == 0 || d.IgnoresWindows {
		return nil
	}
	windows := window.ForObject(all, n.object().Content)
	// A commit must not get round a window by changing the labels that it matches.
	if last, wasApplied := d.Record.Entries[n.id].LastApplied(); wasApplied {
		windows = append(windows, window.ForObject(all, last.Content)...)
	}
	// The platform's hold even then, or a tenant could get past them by calling any change a rollback.
	goesBack := d.goesBack(n)
	isLifted := func(w window.Window) bool { return d.Approved[w.Step()] || (goesBack && !w.IsPlatforms) }
	windows = slices.DeleteFunc(windows, isLifted)
	closure := d.checkWindows(windows)
	if !closure.IsClosed() {
		return nil
	}
	for _, closed := range closure.Windows {
		own := window.Closure{Windows: []window.Window{closed}, OpensAt: closure.OpensAt}
		d.windowSteps[closed.Step()] = own.Step(closed.Step())
	}
	d.wakeAt(closure.OpensAt)
	return &obstacle{waitsFor: closure.Names(), lastSeen: closure.When(), stuck: true}
}

// goesBack reports whether an object's change undoes a bad one. Production must not stay broken until a window opens.
func (d *decider) goesBack(n *node) bool {
	for _, each := range d.Record.Accepted.Releases {
		if each.IsRolledBack && each.Wrapper == n.entry.Decision.Wrapper {
			return true
		}
	}
	return d.IsRolledBack
}

// checkWindows remembers its answers, since many objects have the same windows.
func (d *decider) checkWindows(windows []window.Window) window.Closure {
	key := d.Key.Digest(windows)
	closure, isKnown := d.closures[key]
	if !isKnown {
		closure = window.Check(windows, d.Now)
		d.closures[key] = closure
	}
	return closure
}

// waitsForWindow reports whether a step must wait. Approving that step itself does not help: the window has its own.
func (d *decider) waitsForWindow(n *node, progress *stepProgress) bool {
	closed := d.closedWindow(n)
	if closed == nil {
		return false
	}
	progress.waitFor(closed)
	progress.step.Approvable = false
	return true
}

// startsChange reports whether a write begins to change something that runs. Creating an object does not, and nor
// does a write that finishes what is under way, or that repairs a trust domain.
func (d *decider) startsChange(n *node, entry *Entry, live *Live, next form.Form) bool {
	attempt := d.Attempts[n.id]
	if attempt.Running || (live == nil && attempt.Found == nil) {
		return false
	}
	if !entry.contentApplied() {
		return true
	}
	applied := form.Parse(entry.Applied.Form)
	next.Replicas, next.Bridge = applied.Replicas, applied.Bridge
	return next.String() != applied.String() && !d.repairsTrust(n)
}

// windowPause returns the obstacle that keeps a group from taking its next member, or nil.
func (d *decider) windowPause(state *groupState) *obstacle {
	for _, member := range state.members {
		if member.workload != nil && (member.Outdated || member.Removable || member.Joining) {
			if closed := d.closedWindow(member.workload); closed != nil {
				return closed
			}
		}
	}
	return nil
}

// reportWindows lists a step for each window that holds something. The pass is settled even so: it may be for days.
func (d *decider) reportWindows() {
	bySubject := func(a, b status.Step) int { return strings.Compare(a.ID.Subject, b.ID.Subject) }
	d.next.Steps = append(d.next.Steps, slices.SortedFunc(maps.Values(d.windowSteps), bySubject)...)
}

func (d *decider) repairsTrust(n *node) bool {
	return slices.ContainsFunc(n.entry.Decision.Trust, func(role policydata.Role) bool {
		state := d.domainStates[role.Domain]
		return state != nil && state.Status.Stage == status.Repair
	})
}
