package reconcile

import (
	"context"
	"time"
)

// sideFetch renders a revision that is not the candidate. It runs beside the loop's own fetch, so that a git server
// which does not answer holds up no rollback.
type sideFetch struct {
	wanted string
	// result is nil unless a fetch is running.
	result chan *candidate
	cancel context.CancelFunc
	// found is the last result.
	found *candidate
	isDue bool
}

func (s *sideFetch) isRunning() bool { return s.result != nil }

func (s *sideFetch) poll() {
	select {
	case s.found = <-s.result:
		s.cancel()
		s.result = nil
	default:
	}
}

func (s *sideFetch) stop() {
	if s.isRunning() {
		s.cancel()
	}
	*s = sideFetch{}
}

// startSideFetch fetches and renders a revision, or the newest if wanted is "". It wakes the loop when it is done.
func (l *loop) startSideFetch(ctx context.Context, side *sideFetch, wanted string, isRollback bool, now time.Time) {
	f, found := l.newFetcher(wanted, isRollback, now)
	f.store = l.InputStore(l.home) // the loop's own store watches only what its last render has read
	if side.found != nil && side.found.acceptedInputs == found.acceptedInputs && side.found.sourceErr == nil {
		f.last = side.found
	}
	result := make(chan *candidate, 1)
	ctx, cancel := context.WithCancel(ctx)
	*side = sideFetch{wanted: wanted, result: result, cancel: cancel, found: side.found}
	go func() {
		result <- f.fetch(ctx, found)
		l.wakes.Raise()
	}()
}
