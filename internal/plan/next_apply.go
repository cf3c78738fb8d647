package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// runsOnce reports whether an object is a task that runs to its end, such as a Job.
func runsOnce(o object.Object) bool { return kinds.Of(o.ID()).Expiry != nil }

// expires reports whether Kubernetes deletes the object some time after it has run.
func (n *node) expires() bool {
	return n.kind.Expiry != nil && len(n.kind.Expiry.Values(n.object().Content)) > 0
}

// hasFinished reports whether the present content has been healthy, or has run and failed.
func (e *Entry) hasFinished() bool {
	return e.contentApplied() && (e.Applied.Healthy || e.Applied.Failure != "")
}

// apply decides the step of a rendered object.
func (d *decider) apply(n *node, progress *stepProgress) {
	entry, live := d.Record.Entries[n.id], d.Observed.Objects[n.id]
	found := d.Attempts[n.id].Found
	isKeptByOther := entry.Decision.IsShared && live == nil && found != nil && found.Refusal != ""
	if n.isLeftAlone(live) || isKeptByOther {
		progress.applied, progress.proven, progress.inSync = true, true, true
		progress.leftAlone = true
		isLeftByHand := !isKeptByOther && !entry.Decision.IsSuspended && !n.leftAlone
		d.next.SkipsChange = d.next.SkipsChange || (isLeftByHand && live.Digest != entry.Digest && !n.createOnly)
		if !isKeptByOther && !entry.Decision.IsSuspended {
			d.next.Notes = append(d.next.Notes, n.id.String()+" is left alone, as its annotation asks")
		}
		return
	}
	if !d.requireView(n, progress) {
		progress.applied = entry.contentApplied()
		progress.proven = progress.applied && entry.Applied.Healthy
		if progress.unmetNeed != nil && !progress.applied && d.Observed.Views[n.scope].State == ViewUnserved {
			progress.waitFor(progress.unmetNeed)
		}
		return
	}
	beingDeleted := d.isBeingDeleted(n, live)
	absent := live == nil || beingDeleted
	hasRun := n.isRun && entry.hasFinished() && entry.Applied.Healthy
	if absent && (hasRun || (n.expires() && entry.hasFinished())) {
		progress.applied = true
		progress.proven = entry.Applied.Healthy
		progress.awaitsHealth = true
		if !progress.proven {
			progress.fail(entry.Applied.Failure, true)
		}
		return
	}
	progress.missing = absent && entry.Applied != nil
	if progress.missing && !d.Attempts[n.id].Running {
		d.next.Absent[n.id] = true
	}
	if beingDeleted {
		progress.wait("the old object to go, to create it again", describeDeletion(live))
		return
	}
	if live != nil {
		entry = d.recoverLostWrite(n, entry, live)
	}
	entry = d.recordRetained(n, entry, live)
	d.chooseWrite(n, entry, live, progress)
}

// chooseWrite decides which content an object gets now: the new one, the previous one, or none.
func (d *decider) chooseWrite(n *node, entry *Entry, live *Live, progress *stepProgress) {
	if d.holdScaling(n, entry, live, progress) || d.holdDroppedPassword(n, entry, live, progress) {
		d.keepPrevious(n, entry, live)
		return
	}
	if !d.chooseForm(n, entry, live, progress) {
		willSoonBeRecreated := progress.temporary && d.Attempts[n.id].DeletedToRecreate != nil
		if progress.step.State != status.Working && !willSoonBeRecreated {
			d.keepPrevious(n, entry, live)
		}
		return
	}
	switch {
	case progress.restoresLastGood:
		d.writeLastGood(n, entry, live, progress)
	case d.returnsWithOldContent(n, entry, live, progress):
		progress.step = status.Step{State: status.Working, Reason: "creating it with its last good content"}
		d.keepPrevious(n, entry, live)
	case !progress.formApplied(entry):
		d.applyNewContent(n, entry, live, progress)
	case live == nil:
		d.repair(n, entry, nil, progress)
	default:
		d.maintain(n, entry, live, progress)
	}
}

// recoverLostWrite records a write that reached the cluster and not the record.
func (d *decider) recoverLostWrite(n *node, entry *Entry, live *Live) *Entry {
	hasPresentContent := live.Digest == entry.Digest || n.createOnly
	isRecorded := entry.contentApplied() && entry.Applied.UID == live.UID
	if !hasPresentContent || isRecorded || d.Attempts[n.id].Running {
		return entry
	}
	applied := Applied{
		Digest:   entry.Digest,
		UID:      live.UID,
		Form:     form.Of(live.Content).String(),
		Sequence: d.Record.Accepted.Sequence,
	}
	if !n.kind.BuiltIn && fields.StatusWrittenAt(live.Content) < fields.LastApplied(live.Content) {
		applied.OldStatus = fields.StatusFingerprint(live.Content)
	}
	return d.setEntry(n, entry.withApplied(applied))
}

// applyNewContent writes the present content for the first time, once all that the step needs is there.
func (d *decider) applyNewContent(n *node, entry *Entry, live *Live, progress *stepProgress) {
	attempt := d.Attempts[n.id]
	hasBegun := attempt.Running || attempt.Failure.Count != 0
	unmet := progress.unmetNeed
	if unmet == nil && !hasBegun && !d.Approved[n.step] && !n.runsOnFailure() {
		unmet = d.halted
	}
	switch {
	case unmet != nil:
		progress.waitFor(unmet)
	case d.startsChange(n, entry, live, progress.form) && d.waitsForWindow(n, progress):
		// The step says why.
	case d.fallsBack(n, entry):
		d.applyUnderFallback(n, entry, live, progress)
		return
	default:
		if d.growClaimsFirst(n, entry, live, progress) {
			break
		}
		action := d.writeAction(n, entry, live, progress)
		d.try(action, progress, "applying")
		d.holdRecreation(n, action, progress)
		d.offerToDropRetained(n, action, progress)
		if action.Verb == Create && action.Write.Recreates {
			return // until the failure is known to last, a restored object would only be deleted again
		}
	}
	if progress.step.State != status.Working && !progress.disrupts {
		d.keepPrevious(n, entry, live)
	}
}

// keepPrevious goes on enforcing the last applied content while the new content cannot be written.
// It reports whether that takes a write.
func (d *decider) keepPrevious(n *node, entry *Entry, live *Live) bool {
	attempt := d.Attempts[n.id]
	mustStayAway := live == nil && entry.Decision.Anew
	if n.kind.Expiry != nil || attempt.Found != nil || d.missingNeed(n) != nil || mustStayAway {
		return false
	}
	awaitsRecreation := live == nil && attempt.DeletedToRecreate != nil
	previous, wasApplied := entry.LastApplied()
	if !wasApplied {
		if awaitsRecreation {
			d.reinstate(n, entry)
		}
		return awaitsRecreation
	}
	action := Action{
		Verb: Create, ID: n.id, Digest: entry.Applied.Digest, Live: live,
		Write: Write{
			Manifest: previous,
			Ignore:   entry.Decision.Ignore,
			Form:     form.Parse(entry.Applied.Form),
			Retain:   d.retainedPaths(n, entry, live),
			Retained: d.retainedValues(n, entry),
		},
	}
	if live != nil {
		hasDrifted := entry.Applied.Fields != "" && live.Fields != entry.Applied.Fields
		if live.Digest != entry.Applied.Digest || !hasDrifted || entry.Decision.KeepsDrift {
			return false
		}
		action.Verb = Update
	}
	if awaitsRecreation {
		action.Write.Restores = entry.whyRestored()
		action.Write.Former = attempt.DeletedToRecreate
	} else {
		action.Write.Drift = describeDrift(action)
	}
	// A failed creation may have given a StatefulSet's pods other labels, and must be on record before it is undone.
	action.Write.Recreates = live == nil && n.mayRecreate(entry)
	action.AfterRecord = action.Write.Recreates && entry.Fallback != Fallback{}
	if disruptsGroup(n, entry, action) || d.claimsAtRisk(n, entry, previous, live) != nil {
		return false
	}
	d.offer(action, attempt.Repairs.NextAt)
	return true
}

// writeAction returns the action that gives an object its present content, in the form that progress holds.
// It notes in progress whether the action disrupts a group.
func (d *decider) writeAction(n *node, entry *Entry, live *Live, progress *stepProgress) Action {
	action := Action{
		ID: n.id, Digest: entry.Digest,
		Write: Write{Manifest: n.object(), Ignore: entry.Decision.Ignore, Form: progress.form},
	}
	action.Verb, action.Live = d.writeVerb(n, entry, live)
	action.Write.HoldsData = action.Live != nil && entry.Decision.HoldsData()
	if live != nil && entry.Applied != nil {
		action.Write.Previous = entry.Previous
		if entry.Previous != nil {
			action.Write.Ignore = entry.Decision.IgnoredOver(entry.Previous.Content)
		}
		action.Write.IsEdited = entry.Applied.Fields != "" && entry.Applied.Fields != live.Fields
	}
	if action.Verb == CheckOwner {
		d.next.Wanted = append(d.next.Wanted, n.id)
	}
	if n.expires() {
		// If the object expired before its result was stored, a new process could not tell whether it had run.
		// So the field that makes it expire is written last, and a finished Job stays while no process runs the sync.
		action.AfterRecord = entry.hasFinished()
		if !action.AfterRecord {
			action.Write.Omit = n.kind.Expiry
		}
	}
	action.Disrupts = disruptsGroup(n, entry, action)
	d.allowRecreation(n, entry, &action)
	progress.disrupts = action.Disrupts
	return action
}

// writeVerb chooses a verb by whether the object exists and whose it is. It also returns the object to write over.
func (d *decider) writeVerb(n *node, entry *Entry, live *Live) (Verb, *Live) {
	if live != nil {
		isRecorded := entry.Applied != nil && entry.Applied.UID == live.UID
		if n.hasCustomForm() && !isRecorded {
			return Adopt, live
		}
		return Update, live
	}
	found := d.Attempts[n.id].Found
	switch {
	case found == nil:
		return Create, nil
	case found.Refusal != "":
		return CheckOwner, nil
	case n.createOnly || kinds.Marked(found.Live.Content, kinds.LeaveAlone):
		return Label, found.Live
	case n.hasCustomForm():
		return LabelBeforeAdopt, found.Live
	}
	return Adopt, found.Live
}

// maintain repairs the drift, and judges the health, of an object that has been given its present content.
func (d *decider) maintain(n *node, entry *Entry, live *Live, progress *stepProgress) {
	progress.applied = true
	progress.proven = entry.Applied.Healthy
	if !n.createOnly {
		switch {
		case live.Digest != entry.Digest:
			progress.applied, progress.proven = false, false
			d.repair(n, entry, live, progress)
			return
		case entry.Applied.Fields == "":
			d.try(d.writeAction(n, entry, live, progress), progress, "applying")
			return
		case entry.Applied.Fields != live.Fields && !entry.Decision.KeepsDrift:
			d.repair(n, entry, live, progress)
			return
		}
	}
	progress.inSync = true
	entry, isGrowing := d.awaitGrowth(n, entry, live, progress)
	if isGrowing {
		return
	}
	if n.memberOf != nil {
		judgeMember(n, live, progress)
		return
	}
	entry = d.judgeHealth(n, entry, live, progress)
	progress.proven = entry.Applied.Healthy
	if entry.Applied.Staged && entry.hasFinished() {
		d.try(d.writeAction(n, entry, live, progress), progress, "letting it expire")
	}
}

// repair restores content that has been applied before, so it waits for no other object's health.
func (d *decider) repair(n *node, entry *Entry, live *Live, progress *stepProgress) {
	if need := d.missingNeed(n); need != nil && live == nil {
		progress.waitFor(need)
		return
	}
	action := d.writeAction(n, entry, live, progress)
	defer d.offerToDropRetained(n, action, progress)
	if live == nil && n.memberOf != nil && n.kind.Members == kinds.BarePod {
		// This is no drift. A bare Pod's group acts as its controller, and may have deleted it.
		d.try(action, progress, "creating")
		return
	}
	action.Write.Drift = describeDrift(action)
	attempt := d.Attempts[n.id]
	if attempt.Repairs.recentCount(d.Now) < immediateRepairs {
		d.try(action, progress, "repairing: "+action.Write.Drift)
		return
	}
	const format = "%s again, after %d repairs; they now back off. " +
		"To leave a field to another controller, `ignore` it in a rule"
	progress.fail(fmt.Sprintf(format, action.Write.Drift, attempt.Repairs.Count), true)
	d.offer(action, slices.MaxFunc([]time.Time{attempt.Repairs.NextAt, attempt.Failure.RetryAt}, time.Time.Compare))
}

// missingNeed returns a dependency that has itself to be created again, such as the object's Namespace.
func (d *decider) missingNeed(n *node) *obstacle {
	for _, e := range n.needs {
		if other := &d.progress[e.to.index]; other.missing && !d.Approved[n.step] {
			return other.asObstacle(e.to, applied)
		}
	}
	return nil
}

func describeDrift(action Action) string {
	if action.Live == nil {
		return "someone deleted it"
	}
	drift := fields.DescribeDrift(action.Write.Form.Shape(action.Write.Manifest), action.Live.Content)
	if len(action.Write.Manifest.SecretFields) > 0 { // the text names a list's items, and such a name may be secret
		return object.NewRedactor(action.Write.Manifest).Redact(drift)
	}
	return drift
}
