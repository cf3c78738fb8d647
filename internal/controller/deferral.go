package controller

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/source/pool"
)

// A commit wakes every Sync of its source, and each writes its status. The Syncs that it does not touch are woken
// later, so that the others have the processor and the API server first.
const (
	deferralPerSync = 4 * time.Millisecond
	maxDeferral     = time.Second
)

// deferredWakes holds the wakes of the Syncs that the newest commit does not touch. The zero value is ready to use.
type deferredWakes struct {
	mu     sync.Mutex
	bySync map[object.Owner]*time.Timer
}

// add calls wake after the delay. An earlier wake of that Sync is not put off by it.
func (d *deferredWakes) add(key object.Owner, delay time.Duration, wake func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bySync == nil {
		d.bySync = map[object.Owner]*time.Timer{}
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		d.mu.Lock()
		if d.bySync[key] == timer {
			delete(d.bySync, key)
		}
		d.mu.Unlock()
		wake()
	})
	d.bySync[key] = timer
}

// hurry ends the delay of a Sync's wake, if it has one.
func (d *deferredWakes) hurry(key object.Owner) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if timer := d.bySync[key]; timer != nil && timer.Stop() {
		timer.Reset(0)
	}
}

// handleSourceChange wakes the loop for a fetch that another Sync has made.
func (in *instance) handleSourceChange(change pool.Change) {
	if !in.isUntouchedBy(change) {
		in.sourceChanged()
		return
	}
	// They are also spread out, since each holds memory until it has had the processor.
	spread := time.Duration(change.Subscribers) * deferralPerSync
	delay := min(spread, maxDeferral) + rand.N(spread/2)
	in.r.deferred.add(in.key, delay, in.sourceChanged)
	if in.isAwaited() {
		in.r.deferred.hurry(in.key)
	}
}

// isUntouchedBy reports whether the Sync is at rest, and the new revision has the same files that it last read.
func (in *instance) isUntouchedBy(change pool.Change) bool {
	report := in.currentProgress().report
	isAtRest := report != nil && report.Settled && report.Status.Phase == status.Ready
	return isAtRest && change.Files != nil && report.Footprint.Matches(change.Files)
}

// isAwaited reports whether another Sync's loop is waiting for a change of this one's status.
func (in *instance) isAwaited() bool { return in.r.waiters.hasOther(in.key, in.wakes) }
