package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// recordWriter saves the loop's state to the stored record, and tracks what is still unsaved.
type recordWriter struct {
	store          *record.Store
	clock          clock.PassiveClock
	entriesChanged bool
	headChanged    bool
	// saved is the state that was last loaded or saved.
	saved                       record.State
	headSavedAt, entriesSavedAt time.Time
	loadedAt                    time.Time
	// postponedUntil is when to ask the host again whether progress may be saved.
	postponedUntil time.Time
	// unrecorded says that the accepted revision has yet to be stored.
	unrecorded bool
	// verifiedAtList is the inbox's count of lists when the stored record was last known to be ours.
	verifiedAtList int
	// failure tracks the saves that have failed since the last good one.
	failure retryState
}

// save stores the record's head, and its entries too if withEntries is set.
func (w *recordWriter) save(ctx context.Context, state record.State, withEntries bool) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	// After a failure the stored head may name other parts than we think, or none.
	withEntries = withEntries || w.failure.err != nil
	save := w.store.SaveHead
	if withEntries {
		save = w.store.Save
	}
	if err := save(ctx, state); err != nil {
		w.failure = w.failure.afterFailure(err, w.clock.Now())
		return err
	}
	w.saved = state
	w.failure = retryState{}
	w.headSavedAt = w.clock.Now()
	w.headChanged = false
	if withEntries {
		w.entriesSavedAt = w.headSavedAt
		w.entriesChanged = false
		w.unrecorded = false
	}
	return nil
}

func (w *recordWriter) savedOrLoadedAt() time.Time { return cmp.Or(w.headSavedAt, w.loadedAt) }

func (w *recordWriter) hasChanges() bool { return w.entriesChanged || w.headChanged }

// checkpoint saves the record. It returns only an error that ends the loop. It reports and retries any other failure.
func (l *loop) checkpoint(ctx context.Context, withEntries bool) error {
	recorder := &l.recorder
	isBackingOff := recorder.failure.err != nil && l.Clock.Now().Before(recorder.failure.retryAt)
	if !isBackingOff {
		wasUnrecorded := recorder.unrecorded
		err := recorder.save(ctx, l.state, withEntries)
		if wasUnrecorded && err == nil {
			l.wakes.Raise() // the actions that waited for the record can start now
		}
		if errors.Is(err, record.ErrSuperseded) {
			return err
		}
		if err != nil && recorder.failure.count == 2 {
			l.emit(status.Warn(err.Error()))
		}
	}
	if recorder.failure.err != nil {
		l.wakeAt(recorder.failure.retryAt)
	}
	return nil
}

// entriesAreDue reports whether changed entries should be saved now. If it is too early, it schedules a pass for then.
func (l *loop) entriesAreDue(now time.Time) bool {
	if !l.recorder.entriesChanged {
		return false
	}
	delay := time.Duration(len(l.state.Record.Entries)) * saveDelayPerEntry
	if !l.isIdle() {
		delay = max(delay, saveEntriesEvery)
	}
	dueAt := l.recorder.entriesSavedAt.Add(delay)
	if now.Before(dueAt) {
		l.wakeAt(dueAt)
		return false
	}
	return true
}

// verifyRecord ends the loop if the stored record has changed while the cluster was out of reach. After a restore
// from a backup, only that record knows the objects that have come back, so the next loop must start from it.
func (l *loop) verifyRecord(ctx context.Context) error {
	lists := l.inbox.ListCount()
	if l.recorder.verifiedAtList == 0 { // the record has just been loaded
		l.recorder.verifiedAtList = lists
	}
	if lists == l.recorder.verifiedAtList {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	err := l.recorder.store.Verify(ctx)
	if errors.Is(err, record.ErrSuperseded) {
		return fmt.Errorf("%w, or the cluster was restored from a backup", err)
	}
	if err != nil {
		l.wakeAt(l.Clock.Now().Add(kube.RetryPeriod))
		return nil
	}
	l.recorder.verifiedAtList = lists
	return nil
}
