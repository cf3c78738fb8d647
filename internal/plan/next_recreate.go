package plan

import (
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// mayRecreate reports whether the object may be deleted for a change from git. Drift is no reason to delete anything.
func (n *node) mayRecreate(entry *Entry) bool {
	return n.entry.Decision.Recreate && !entry.contentApplied()
}

// retainedPaths returns the fields that a rule retains.
// For an object that may be about to be deleted, it adds the fields that an update would have kept.
// One of those is the number of replicas, where git leaves that to others.
func (d *decider) retainedPaths(n *node, entry *Entry, live *Live) []object.Path {
	paths := n.entry.Decision.Retain
	if n.mayRecreate(entry) {
		paths = slices.Concat(paths, n.kind.Keep)
	}
	if entry.Growing {
		paths = slices.Concat(paths, d.foreignPodMetadata(n, entry, live))
	}
	return paths
}

// liveOrAdoptable returns our own live object, or else one that the next write will take over, or nil.
func (d *decider) liveOrAdoptable(n *node, live *Live) *Live {
	if found := d.Attempts[n.id].Found; live == nil && found != nil && found.Refusal == "" {
		return found.Live
	}
	return live
}

// recordRetained records the live values that creating an object again would need. They stay while the object is gone.
func (d *decider) recordRetained(n *node, entry *Entry, live *Live) *Entry {
	live = d.liveOrAdoptable(n, live)
	var retained map[string]any
	if paths := d.retainedPaths(n, entry, live); len(paths) > 0 {
		if live == nil {
			return entry
		}
		retained = fields.Pick(live.Content, paths)
	} else if entry.Retained == nil {
		return entry
	}
	if reflect.DeepEqual(retained, entry.Retained) {
		return entry
	}
	changed := *entry
	changed.Retained = retained
	return d.setEntry(n, &changed)
}

// allowRecreation lets a write delete its object. A group's member may be deleted only by one of the group's moves.
func (d *decider) allowRecreation(n *node, entry *Entry, action *Action) {
	action.Write.Retain = d.retainedPaths(n, entry, action.Live)
	action.Write.Retained = d.retainedValues(n, entry)
	if !n.mayRecreate(entry) {
		return
	}
	if action.Live != nil && d.fallsBack(n, entry) {
		return
	}
	if n.memberOf != nil && !n.kind.KeepsPods && action.Live != nil {
		// Deleting an operator's resource takes all its members down, which no gate allows.
		if n.isOwner() || n.kind.Members == kinds.BarePod {
			return
		}
		action.Disrupts = action.Disrupts || d.Attempts[n.id].Failure.Immutable
		if !action.Disrupts && replicasOf(action.Live.Content) > 0 {
			return
		}
	}
	action.Consent.Approved = d.Approved[RecreateStep(n.id)]
	action.Consent.AllowsDataLoss = entry.Decision.AllowsDataLoss()
	action.Write.Recreates = true
	action.Write.Approvals = d.retryApprovals(n)
	action.AfterRecord = action.AfterRecord || action.Write.Retained != nil
}

func (d *decider) retainedValues(n *node, entry *Entry) map[string]any {
	if d.Approved[RetainStep(n.id)] {
		return nil
	}
	return entry.Retained
}

// RetainStep returns the id of the step whose approval lets an object be created without its retained values.
func RetainStep(id object.ID) status.StepID { return status.RetainStep.ID(id.String()) }

// offerToDropRetained lets approval drop a retained value that the server refuses, such as an address that is taken.
func (d *decider) offerToDropRetained(n *node, action Action, progress *stepProgress) {
	creates := action.Verb == Create || action.Write.Recreates
	if creates && progress.step.State == status.Failed && action.blamesRetained(d.Attempts[n.id].Failure.Message) {
		progress.offerToDropRetained(n)
	}
}

func (p *stepProgress) offerToDropRetained(n *node) {
	p.step.ID = RetainStep(n.id)
	p.step.Approvable = true
	p.step.Reason += "; approval creates it without the values that it retains"
}
