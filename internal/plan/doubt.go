package plan

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// RecordStep is the step that waits because of the record itself.
var RecordStep = status.RecordStep.ID()

// RecordDoubt says why a record is not enforced. It is stored with the record, and ends when a revision passes.
type RecordDoubt struct {
	// Outdated says why the cluster may have a later revision than the record knows.
	Outdated string `json:"outdated,omitempty"`
	// Unverified says that the record is under a platform's policy, and that the controller did not write it.
	Unverified bool `json:"unverified,omitempty"`
	// Since is when the doubt arose. Approvals from before then were given for something else.
	Since time.Time `json:"since,omitzero"`
}

// Exists reports whether there is any doubt.
func (d RecordDoubt) Exists() bool { return d.Outdated != "" || d.Unverified }

// detectLaterRevision doubts the record if this sync has given an object content that the record does not know.
func (d *decider) detectLaterRevision() {
	if !d.Unconfirmed || d.Doubt.Outdated != "" {
		return
	}
	for _, n := range d.plan.sorted {
		entry, live := d.Record.Entries[n.id], d.Observed.Objects[n.id]
		wasApplied := entry != nil && entry.Applied != nil
		if !wasApplied || live == nil || n.createOnly || n.isLeftAlone(live) {
			continue
		}
		known := live.Digest == entry.Digest || live.Digest == entry.Applied.Digest
		// A digest that someone else has edited is ordinary drift.
		if !known && fields.OwnsDigest(live.Content) {
			d.Doubt.Outdated = n.id.String() + " has a revision that the record does not know"
			d.Doubt.Since = d.Now
			return
		}
	}
}

// isLeftAlone reports whether the manifest or the live object has the annotation that forbids any write.
func (n *node) isLeftAlone(live *Live) bool {
	if n.leftAlone || n.entry.Decision.IsSuspended {
		return true
	}
	return live != nil && kinds.Marked(live.Content, kinds.LeaveAlone)
}

func (d *decider) approvedDespiteDoubt(step status.StepID) bool {
	at, approved := d.ApprovedAt[step]
	return approved && at.After(d.Doubt.Since)
}

// mayEnforce reports whether the record is what the cluster should have.
func (d *decider) mayEnforce() bool {
	if d.Unconfirmed && d.Observed.Opening() {
		return false // any watch may yet show a later revision
	}
	return !d.Doubt.Exists() || len(d.Record.Entries) == 0 || d.approvedDespiteDoubt(RecordStep)
}

// decideInDoubt replaces the whole pass while the record is in doubt. It creates, prunes and restarts nothing.
func (d *decider) decideInDoubt() {
	d.next.Proven = false
	if d.Observed.Opening() {
		d.next.Settled = false
		return
	}
	d.next.Steps = append(d.next.Steps, d.describeDoubt())
	for _, n := range d.plan.sorted {
		entry := d.Record.Entries[n.id]
		if entry == nil {
			continue
		}
		live := d.Observed.Objects[n.id]
		if entry.Applied != nil && !d.matchesCluster(n, entry, live) {
			entry = d.setEntry(n, entry.unapplied())
		}
		if entry.Departed {
			continue
		}
		d.next.Objects++
		if d.Doubt.Unverified {
			continue
		}
		var progress stepProgress
		d.applyInDoubt(n, entry, live, &progress)
		d.reportNode(n, &progress)
		if progress.isDone() && (live == nil || live.Verdict.Health == Healthy) {
			d.next.Healthy++
		}
	}
}

func (d *decider) describeDoubt() status.Step {
	const notOurs = "the controller did not write this record, or has written a later one"
	var progress stepProgress
	switch {
	case !d.Doubt.Unverified:
		progress.wait("a revision to pass", d.Doubt.Outdated+", so nothing is created, changed, restarted or pruned")
		progress.step.Approvable = true
	case d.Unconfirmed:
		progress.wait("a revision to pass the platform's policy", notOurs+", so none of it is enforced")
	default: // the sync is being deleted, so no revision will come
		progress.hold(notOurs + ", so it may name objects that the platform's policy keeps")
	}
	progress.step.ID = RecordStep
	return progress.step
}

// matchesCluster reports whether the cluster agrees with what an entry says was last applied.
func (d *decider) matchesCluster(n *node, entry *Entry, live *Live) bool {
	if d.Observed.Views[n.scope].State != ViewOpen {
		return !d.Doubt.Unverified
	}
	if live == nil {
		return n.expires() && entry.hasFinished()
	}
	if live.Digest != entry.Applied.Digest || form.Of(live.Content).String() != entry.Applied.Form {
		return false
	}
	if !d.Doubt.Unverified {
		return true
	}
	// Rules see this content as `previous`, so it must be what the digest was made from.
	content, _ := entry.LastApplied()
	content = d.Key.Unseal(content, object.Object{Content: live.Content})
	return Digest(d.Key, policydata.Decision{Object: content, Ignore: entry.Decision.Ignore}) == live.Digest
}

// applyInDoubt repairs an object that still has the recorded content, and holds any other.
func (d *decider) applyInDoubt(n *node, entry *Entry, live *Live, progress *stepProgress) {
	if n.isLeftAlone(live) || !d.requireView(n, progress) {
		return
	}
	if live == nil && entry.Applied != nil {
		return // the object has run and expired
	}
	if live != nil && (live.Digest == entry.Digest || n.createOnly) {
		d.repairInDoubt(n, entry, live)
		return
	}
	why := "it does not have the recorded content, and keeps its own until a revision passes"
	if live == nil {
		why = "it is missing, and a revision that the record does not know may have pruned it"
	}
	switch {
	case n.hasCustomForm() || n.memberOf != nil: // only the whole plan can write it safely
		progress.wait("a revision to pass", why)
		progress.step.State = status.Blocked
	case d.approvedDespiteDoubt(n.step):
		d.try(d.writeAction(n, entry, live, progress), progress, "applying")
	default:
		progress.hold(why + "; approval gives it the recorded content")
	}
}

func (d *decider) repairInDoubt(n *node, entry *Entry, live *Live) {
	retryAt := d.Attempts[n.id].Failure.RetryAt
	if d.Now.Before(retryAt) {
		d.wakeAt(retryAt)
	} else if !n.createOnly && !live.Terminating {
		d.keepPrevious(n, entry, live)
	}
}

// unapplied returns the entry without what it says was applied, as for an object that is about to be adopted.
func (e *Entry) unapplied() *Entry {
	changed := *e
	changed.Applied, changed.Previous = nil, nil
	changed.Restored, changed.Fallback = Restoration{}, Fallback{}
	return &changed
}
