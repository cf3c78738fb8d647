package plan

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// ExpandStep returns the id of the step by which a HelmRelease or Kustomization waits.
func ExpandStep(wrapper object.ID) status.StepID { return status.ExpandStep.ID(wrapper.String()) }

// reportWaits lists a step for each wrapper that could not be expanded. Approving it lets the rest go on without it.
func (d *decider) reportWaits() {
	for _, wait := range d.Record.Accepted.Waits {
		if wait.Cause == renderdata.NotAsked {
			continue
		}
		d.unready[wait.Wrapper] = wait.IsNew || wait.Cause != renderdata.IsSuspended
		if wait.Cause == renderdata.IsSuspended || d.Approved[ExpandStep(wait.Wrapper)] {
			d.addNote(wait.String())
			continue
		}
		step := status.Wait(ExpandStep(wait.Wrapper), wait.WaitsFor, wait.LastSeen)
		step.Position, step.Approvable = wait.Position, true
		d.reportStep(step, false)
		if !d.SkipHealth || wait.IsChecked {
			d.next.Proven = false
		}
	}
}

// possibleTaker returns the obstacle for a prune whose object may be one of a wrapper that has never been expanded.
func (d *decider) possibleTaker(n *node) *obstacle {
	for _, wait := range d.Record.Accepted.Waits {
		mayHaveIt := wait.Namespace == "" || n.id.Namespace == "" || n.id.Namespace == wait.Namespace
		if wait.IsNew && mayHaveIt && !d.Approved[ExpandStep(wait.Wrapper)] {
			return &obstacle{
				waitsFor: wait.Wrapper.String() + " to be expanded",
				lastSeen: "the object may be one of its own",
				stuck:    wait.Cause == renderdata.IsSuspended,
			}
		}
	}
	return nil
}

// listUnreadyWrappers returns the wrappers that wait, or have an object that has not been healthy.
func (d *decider) listUnreadyWrappers() []object.ID {
	maps.DeleteFunc(d.unready, func(_ object.ID, isUnready bool) bool { return !isUnready })
	return slices.SortedFunc(maps.Keys(d.unready), object.ID.Compare)
}

// checkOutsideHealth lists a step for each object outside the sync that its Sync waits for.
func (d *decider) checkOutsideHealth() {
	for _, check := range d.Record.Accepted.Settings.HealthChecks {
		id := status.HealthStep.ID(check.Target.String())
		unmet := d.unmetOutside(check.Target)
		if unmet == nil || d.Approved[id] {
			continue
		}
		step := status.Wait(id, unmet.waitsFor, unmet.lastSeen)
		step.Approvable = true
		d.reportStep(step, false)
		d.next.Proven = false
	}
}

// skipsHealthOf reports whether an object's step counts as finished once it is applied.
func (d *decider) skipsHealthOf(n *node) bool { return d.SkipHealth && !n.entry.Decision.IsChecked }
