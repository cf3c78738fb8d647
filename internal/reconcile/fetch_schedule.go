package reconcile

import (
	"context"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// maxPauseForWrapper bounds the time until a wrapper learns that another sync has what it waits for.
const maxPauseForWrapper = 5 * time.Second

// requestTokens identify the last two requests to reconcile: one from the command, one from the Sync's annotation.
type requestTokens struct{ reconcileAt, requestedAt string }

// fetchSchedule decides when to fetch from the source. At most one fetch runs at a time.
type fetchSchedule struct {
	isFetching bool
	dueAt      time.Time
	failures   int
	// stop ends the last fetch that was started.
	stop context.CancelFunc
	// handled holds the requests that the last finished fetch was started with.
	handled requestTokens
}

func (s *fetchSchedule) isDue(now time.Time) bool { return !s.isFetching && !now.Before(s.dueAt) }

// makeDue makes the next fetch due at once. A running fetch may have missed the change, so another one follows it.
func (s *fetchSchedule) makeDue() { s.dueAt = time.Time{} }

func (s *fetchSchedule) start(ctx context.Context, now time.Time, interval time.Duration) context.Context {
	s.cancel()
	s.isFetching = true
	s.dueAt = now.Add(interval)
	ctx, s.stop = context.WithCancel(ctx)
	return ctx
}

// cancel ends a running fetch early. Its result still arrives.
func (s *fetchSchedule) cancel() {
	if s.stop != nil {
		s.stop()
	}
}

// finish ends a fetch. If the fetch failed for a cause outside the repository, it schedules an early retry.
func (s *fetchSchedule) finish(found *candidate, now time.Time) {
	s.isFetching = false
	s.handled = found.requests
	mayRenderLater := found.renderErr != nil && found.remoteUse == inputs.Floating
	waitsForChart, waitsForOther := false, false
	for _, wait := range found.rendered.Waits {
		waitsForChart = waitsForChart || wait.Cause == renderdata.LacksChart
		waitsForOther = waitsForOther || (wait.Cause != renderdata.LacksChart && wait.Cause != renderdata.IsSuspended)
	}
	if found.sourceErr == nil && !mayRenderLater && !waitsForChart && !waitsForOther {
		s.failures = 0
		return
	}
	s.failures++
	pause := 10 * plan.Backoff(s.failures)
	if waitsForOther {
		pause = min(pause, maxPauseForWrapper)
	}
	retryAt := now.Add(pause)
	if retryAt.Before(s.dueAt) {
		s.dueAt = retryAt
	}
}
