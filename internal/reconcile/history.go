package reconcile

import (
	"errors"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// startHistory completes a loaded history. The record lacks the names of commits that changed nothing, and one from an
// earlier release has no history at all.
func (l *loop) startHistory() {
	state := &l.state
	accepted := state.Record.Accepted
	if _, exists := state.History.InForce(); !exists && accepted.Name != "" && l.mode == enforcing {
		now := l.Clock.Now().UTC()
		state.History = state.History.Tried(history.Entry{
			Revision: accepted.Name, Sequence: accepted.Sequence, Outcome: history.Reconciling, TriedAt: now, AcceptedAt: now,
			Reason:     "it was accepted at some earlier time",
			WasHealthy: state.Status.LastAppliedRevision == state.Status.Revision,
		})
	}
	last := l.takeLastReport()
	if last == nil {
		return
	}
	state.Status.HealthyRevisions = last.HealthyRevisions
	if _, isKnown := state.History.Find(last.LastAppliedRevision); !isKnown && last.LastAppliedRevision == last.Revision {
		l.noteLastHealthyCommit(last.Revision)
	}
}

// takeLastReport returns what a controller last showed, to the first loop of a run. After a pause it means nothing.
func (r *runner) takeLastReport() *status.Status {
	last := r.LastReported
	if last != nil {
		r.LastReported = &status.Status{}
	}
	return last
}

func (l *loop) noteLastHealthyCommit(name string) {
	if inForce, _ := l.state.History.InForce(); inForce.WasHealthy && name != "" && name != inForce.Newest() {
		l.state.History = l.state.History.WithInForce(func(entry *history.Entry) { entry.LastRevision = name })
	}
}

func (l *loop) newEntry(found *candidate, outcome history.Outcome) history.Entry {
	return history.Entry{
		Revision:     found.revision.Name(),
		Outcome:      outcome,
		Author:       found.revision.Author,
		Subject:      found.revision.Subject,
		TriedAt:      l.Clock.Now().UTC(),
		Sequence:     l.state.Attempted.Sequence,
		RenderDigest: found.renderDigest,
	}
}

func (l *loop) recordRejection(found *candidate, rejection error) {
	entry := l.newEntry(found, history.Invalid)
	if _, isDenied := errors.AsType[revision.Denied](rejection); isDenied {
		entry.Outcome = history.Denied
		if found.diff != nil { // for whoever is to approve the denial
			entry.Diff = *found.diff
		}
	}
	entry.Reason = rejection.Error()
	l.state.History = l.state.History.Tried(entry)
}

// recordWait keeps the diff of a revision that a gate holds, for whoever is to approve it.
func (l *loop) recordWait(found *candidate, admission admit.Admission) {
	entry := l.newEntry(found, history.Waiting)
	entry.Reason = "the sync is frozen"
	if i := slices.IndexFunc(admission.Steps, func(step status.Step) bool { return step.ID.Kind == status.RevisionStep }); i >= 0 {
		entry.Reason = "it " + admission.Steps[i].Reason
	}
	last := l.state.History.Last()
	isRecorded := last.Outcome == entry.Outcome && last.Sequence == entry.Sequence && last.RenderDigest == entry.RenderDigest
	if !isRecorded || last.Reason != entry.Reason {
		entry.Diff = *found.diff
		l.state.History = l.state.History.Tried(entry)
	}
}

// historyAfter returns the history once a candidate has been accepted.
func (l *loop) historyAfter(found *candidate, diff history.Diff) history.History {
	past := l.state.History
	entry := l.newEntry(found, history.Reconciling)
	entry.AcceptedAt, entry.Diff = entry.TriedAt, diff
	inForce, _ := past.InForce()
	if lock := l.chooser.Lock; lock.Cause == status.RolledBack && diff.Total() > 0 && !inForce.Names(lock.Revision) {
		entry.Reason = "a rollback from " + status.ShortRevision(lock.From) + lock.Details()
		past = past.WithInForce(func(left *history.Entry) { left.Outcome = history.RolledBack })
	}
	return past.Accepted(entry)
}

// recordEvent adds to the history what the revision's diff does not already tell.
func (l *loop) recordEvent(event status.Event) {
	switch event.Kind {
	case status.Notice, status.ServerWarned, status.RevisionAccepted, status.StepApproved:
		return
	case status.ObjectPruned:
		var isInDiff bool
		l.state.History, isInDiff = l.state.History.WithDeletion(event.Object)
		if inForce, _ := l.state.History.InForce(); isInDiff && !inForce.WasHealthy {
			return
		}
	case status.ObjectCreated, status.ObjectUpdated, status.ObjectAdopted:
		if inForce, _ := l.state.History.InForce(); !event.RepairsDrift && !inForce.WasHealthy {
			return
		}
	}
	kept := history.Event{At: l.Clock.Now().UTC(), Kind: event.Kind, Actor: event.Actor, Message: event.Message}
	if event.RepairsDrift {
		kept.Kind = status.DriftRepaired
	}
	l.state.History = l.state.History.WithEvent(kept)
}

// recordOutcome updates the entry of the accepted revision from a new status.
func (l *loop) recordOutcome(before, current status.Status, now time.Time) {
	inForce, exists := l.state.History.InForce()
	if !exists || l.mode == deleting {
		return
	}
	next := inForce
	failure, hasFailed := l.firstFailure(current.Steps, now)
	switch {
	case l.isApplied():
		if next.ReadyAt.IsZero() {
			next.ReadyAt = now.UTC()
		}
		if next.Outcome == history.Failed {
			next.Reason = ""
		}
		next.Outcome = history.Ready
		next.WasHealthy = next.WasHealthy || l.isHealthy()
	case hasFailed && next.Outcome == history.Reconciling:
		next.Outcome, next.Reason = history.Failed, failure
	case hasFailed && next.Outcome == history.Ready && before.Phase != status.Stalled:
		l.recordEvent(status.Event{Kind: status.StateChanged, Message: "stalled: " + failure})
		return
	}
	if next.Outcome != inForce.Outcome || next.WasHealthy != inForce.WasHealthy {
		l.state.History = l.state.History.WithInForce(func(entry *history.Entry) { *entry = next })
	}
	if l.isHealthy() {
		l.noteLastHealthyCommit(current.Revision)
	}
}

// isApplied reports whether the accepted revision has no unfinished step.
func (l *loop) isApplied() bool {
	return len(l.nextActions.Steps)+len(l.failures.releaseSteps) == 0 && !l.recorder.unrecorded
}

// isHealthy reports whether the cluster has all of the accepted revision, and all of that is healthy.
// A revision does not count if its change to an object was skipped, as for `reconcile: disabled` on the live object. So
// a rollback without --to never returns to it.
func (l *loop) isHealthy() bool {
	return l.isApplied() && l.nextActions.Healthy == l.nextActions.Objects && !l.nextActions.SkipsChange
}

// isOfPlan reports whether a step is about the accepted revision's objects.
func isOfPlan(step status.Step) bool {
	others := []status.StepKind{status.SpecStep, status.RecordStep, status.LeaseStep, status.RollbackStep}
	isWholeRollback := step.ID == status.RolledBackStep.ID()
	return !step.ID.Kind.PrecedesAcceptance() && !slices.Contains(others, step.ID.Kind) && !isWholeRollback
}

// firstFailure describes a step of the plan that has failed or timed out.
func (l *loop) firstFailure(steps []status.Step, now time.Time) (string, bool) {
	for _, step := range steps {
		if isOfPlan(step) && (step.State == status.Failed || step.HasTimedOut(l.Timeout, now)) {
			return step.ID.String() + ": " + step.Reason, true
		}
	}
	return "", false
}

// healthyRevisions returns the revisions that dependents may promote. Any illness empties the list.
func (l *loop) healthyRevisions(current status.Status, now time.Time) []status.HealthyRevision {
	list := current.HealthyRevisions
	_, hasFailed := l.firstFailure(current.Steps, now)
	inForce, _ := l.state.History.InForce()
	switch {
	case hasFailed || l.chooser.Lock.Cause == status.RolledBack:
		return nil
	case l.isHealthy() && current.Revision != "":
		return status.WithHealthyRevision(list, current.Revision, now)
	case inForce.WasHealthy && l.nextActions.IsIll:
		return nil
	}
	return list
}
