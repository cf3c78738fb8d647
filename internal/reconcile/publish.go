package reconcile

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// MaxProgressDelay is the longest that a sync's progress goes unwritten because other syncs are writing theirs.
const MaxProgressDelay = time.Minute

// While work goes on, its progress is published and saved at these intervals.
// Progress that a crash loses in between costs one repeated write that changes nothing.
const (
	publishEvery     = 200 * time.Millisecond
	saveHeadEvery    = time.Second
	saveEntriesEvery = 10 * time.Second
	// Saving the entries may rewrite them all, so each entry delays the next such save by this much.
	saveDelayPerEntry = 5 * time.Millisecond

	// A new process needs a moment to learn from its checks which waits of the previous process still apply.
	inheritStepsFor = 30 * time.Second

	finalSaveTimeout = 10 * time.Second
	finalSaveTries   = 5
	maxWarnings      = 50
	maxMembers       = 1000
)

// publish reports the sync's status and saves it. Until the watches have answered, it leaves the last status in place.
func (l *loop) publish(ctx context.Context, watchesSynced bool) error {
	if err := l.verifyRecord(ctx); err != nil {
		return err
	}
	now := l.Clock.Now()
	l.state.Settled = false
	isFetchSlow := len(l.slowFetchSteps()) > 0
	hasNews := l.intake.hasNewStatus() || isFetchSlow
	if !watchesSynced || !hasNews || l.intake.admission.IsQuiet(now) {
		return nil
	}
	l.state.Settled = l.isSettled() && !isFetchSlow
	// A run without Watch that reports Ready must end as Ready, so it waits until nothing is running.
	if !l.Watch && !l.state.Settled && len(l.unfinishedSteps()) == 0 {
		return nil
	}
	dueAt := l.published.at.Add(publishEvery)
	if !l.state.Settled && now.Before(dueAt) {
		l.wakeAt(dueAt)
		return nil
	}
	l.updateStatus(now)
	l.notify()
	l.Sink.Status(l.state.Status)
	err := l.saveIfDue(ctx, now)
	// The host hears last, so that whoever the Sync's new status wakes finds the record up to date.
	l.Host.Report(l.buildReport())
	return err
}

// saveIfDue saves at once a settled state, or one that newly needs a person. It saves any other state at intervals.
func (l *loop) saveIfDue(ctx context.Context, now time.Time) error {
	if l.onlyRevisionNameChanged() {
		return nil
	}
	if l.state.Settled {
		return l.checkpoint(ctx, l.recorder.entriesChanged || l.recorder.store.HasLeftovers())
	}
	if l.state.Status.NewlyNeedsPerson(l.recorder.saved.Status) {
		return l.checkpoint(ctx, l.entriesAreDue(now))
	}
	dueAt := l.recorder.headSavedAt.Add(saveHeadEvery)
	if dueAt.Before(l.recorder.postponedUntil) {
		dueAt = l.recorder.postponedUntil
	}
	if now.Before(dueAt) {
		l.wakeAt(dueAt)
		return nil
	}
	needsPerson := l.state.Status.Phase == status.Stalled
	isOverdue := now.Sub(l.recorder.savedOrLoadedAt()) >= MaxProgressDelay
	if !needsPerson && !isOverdue && !l.Host.MaySaveProgress() {
		l.recorder.postponedUntil = now.Add(wait.Jitter(saveHeadEvery, 1))
		l.wakeAt(l.recorder.postponedUntil)
		return nil
	}
	return l.checkpoint(ctx, l.entriesAreDue(now))
}

// onlyRevisionNameChanged reports whether the name of a no-op revision is all that the stored record lacks.
func (l *loop) onlyRevisionNameChanged() bool {
	if l.intake.noOpRevision == "" || l.recorder.entriesChanged || l.recorder.failure.err != nil {
		return false
	}
	return equalIgnoringRevisionNames(l.state, l.recorder.saved)
}

func (l *loop) isSettled() bool {
	return l.nextActions.Settled && !l.isBusy() && !l.intake.hasWork() && !l.awaitsChoice() && !l.recorder.unrecorded
}

// equalIgnoringRevisionNames compares two states, except for their entries and the revision names in their statuses.
func equalIgnoringRevisionNames(a, b record.State) bool {
	for _, state := range []*record.State{&a, &b} {
		state.Record.Entries = nil
		state.Status.Revision, state.Status.LastAppliedRevision, state.Status.LastAttemptedRevision = "", "", ""
		state.Status.HealthyRevisions = nil
		state.History = state.History.WithInForce(func(entry *history.Entry) { entry.LastRevision = "" })
		if state.Status.Lock.Cause == status.Promoted {
			state.Status.Lock = status.Lock{}
		}
		if len(state.Status.Warnings) == 0 {
			state.Status.Warnings = nil
		}
	}
	return reflect.DeepEqual(a, b)
}
