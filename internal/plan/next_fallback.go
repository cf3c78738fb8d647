package plan

import (
	"fmt"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// A sync that does not watch gives up on restoring an object after this many tries.
const maxRestoreTries = 6

// RecreateStep returns the id of the step whose approval lets an object be deleted once more.
func RecreateStep(id object.ID) status.StepID { return status.RecreateStep.ID(id.String()) }

// recordFallback returns the entry with a note that creating its object again has failed for good.
// It returns nil if there is no previous content to fall back on, or nothing new to note.
// An object that runs once, such as a Job, is not restored, since it would run again.
func recordFallback(entry *Entry, action Action, attempt Attempt) *Entry {
	isRecreation := action.Verb == Create && action.Write.Recreates
	existedBefore := entry.Applied != nil || attempt.DeletedToRecreate != nil
	canRestore := existedBefore && !runsOnce(action.Write.Manifest)
	if !isRecreation || !canRestore || !attempt.Failure.isPersistent() {
		return nil
	}
	fallback := Fallback{
		Reason:    attempt.Failure.Message,
		Retained:  action.blamesRetained(attempt.Failure.Message),
		Approvals: action.Write.Approvals,
	}
	if fallback == entry.Fallback {
		return nil
	}
	changed := *entry
	changed.Fallback = fallback
	return &changed
}

// retryApprovals returns a text that changes with each approval of another try. It is "" while the revision has none.
func (d *decider) retryApprovals(n *node) (approvals string) {
	for _, step := range []status.StepID{RecreateStep(n.id), RetainStep(n.id)} {
		if at, approved := d.ApprovedAt[step]; approved {
			approvals += fmt.Sprint(at.UnixNano(), " ")
		}
	}
	return approvals
}

// fallsBack reports whether an object is to have its previous content, and not to be deleted again.
func (d *decider) fallsBack(n *node, entry *Entry) bool {
	if entry.Fallback == (Fallback{}) || !n.mayRecreate(entry) {
		return false
	}
	approvals := d.retryApprovals(n)
	return approvals == "" || approvals == entry.Fallback.Approvals
}

// applyUnderFallback first restores the object's previous content. It still tries any write that would delete nothing.
func (d *decider) applyUnderFallback(n *node, entry *Entry, live *Live, progress *stepProgress) {
	attempt := d.Attempts[n.id]
	writesPrevious := d.keepPrevious(n, entry, live)
	restores := writesPrevious && live == nil
	action := d.writeAction(n, entry, live, progress)
	if action.Disrupts {
		progress.disrupts = false
		progress.final = true
	} else {
		d.try(action, progress, "applying")
		if progress.step.State != status.Failed {
			return
		}
	}
	reason := "it could not be created again: " + entry.Fallback.Reason
	final := progress.final
	switch {
	case restores && attempt.Repairs.recentCount(d.Now) < maxRestoreTries:
		final = false
	case restores:
		reason += "; its previous content could not be restored either"
	default:
		reason += "; it is not deleted again until its content changes"
	}
	progress.fail(reason, final)
	progress.step.Approvable = true
	if entry.Fallback.Retained && !d.Approved[RetainStep(n.id)] {
		progress.offerToDropRetained(n)
	} else {
		progress.step.ID = RecreateStep(n.id)
		progress.step.Reason += "; approval tries once more"
	}
}

// reinstate puts back an object that was deleted on its adoption. The record has no content for such an object.
func (d *decider) reinstate(n *node, entry *Entry) {
	attempt := d.Attempts[n.id]
	action := Action{
		Verb: Reinstate, ID: n.id, AfterRecord: true,
		Write: Write{Manifest: object.Object{Content: attempt.DeletedToRecreate.Content}, Restores: entry.whyRestored()},
	}
	d.offer(action, attempt.Repairs.NextAt)
}

func (e *Entry) whyRestored() string {
	if e.Fallback == (Fallback{}) {
		return "its new content has to wait"
	}
	return "it could not be created with its new content"
}
