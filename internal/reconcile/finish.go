package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// drain waits for the results of the running actions and moves. It calls cancel after drainTimeout.
func (l *loop) drain(cancel context.CancelFunc) {
	timer := time.AfterFunc(drainTimeout, cancel)
	defer timer.Stop()
	for l.isBusy() {
		select {
		case result := <-l.actions.results:
			l.handleActionResult(result)
		case done := <-l.moves.results:
			l.handleMoveResult(done)
		}
	}
}

func (l *loop) outcome() Outcome {
	in := &l.intake
	outcome := Outcome{
		Status:    l.state.Status,
		Rejection: in.rejection,
		TimedOut:  l.timedOut(l.Clock.Now()) && !l.state.Settled,
	}
	if outcome.TimedOut && outcome.Status.Phase == status.Reconciling {
		outcome.Status.Phase = status.Stalled
	}
	switch {
	case in.sourceErr != nil && !in.anyRevisionPassed:
		outcome.Rejection = in.sourceErr
	case !in.hasNewStatus() && outcome.Status.Phase != status.Suspended:
		outcome.Status = status.Status{} // the stored status is from an earlier run
		if outcome.TimedOut && l.fetches.isFetching {
			outcome.Rejection = fmt.Errorf("%s was not fetched and rendered within %s", l.URL, l.Timeout)
		}
	}
	return outcome
}

// finish stores the last state, even though ctx may have ended.
func (l *loop) finish(ctx context.Context, suspended bool) error {
	if suspended {
		// The suspension is not saved in the status, since the `status` command reads it from the requests.
		defer func() { l.state.Status = l.suspendedStatus(l.state.Status) }()
	}
	if !l.intake.hasNewStatus() {
		return nil
	}
	// A settled state has been published, and is the result. Observing again could only find later changes.
	if !l.state.Settled {
		l.updateFinalStatus(l.Clock.Now())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalSaveTimeout)
	defer cancel()
	// Retry here, since no later pass will repeat a save that fails now.
	for try := 1; ; try++ {
		err := l.recorder.save(ctx, l.state, true)
		if err == nil || try == finalSaveTries || ctx.Err() != nil || errors.Is(err, record.ErrSuperseded) {
			return err
		}
		l.Clock.Sleep(plan.Backoff(try))
	}
}

// updateFinalStatus works out the last status of a loop that ends before it has settled.
func (l *loop) updateFinalStatus(now time.Time) {
	watchesSynced := l.decide(now)
	// Until the watches have answered, the last status is kept.
	// But a run without Watch must not end with a Ready that it has not observed.
	wouldEndReady := !l.Watch && l.state.Status.Phase == status.Ready
	if watchesSynced || wouldEndReady {
		l.updateStatus(now)
		l.notify()
	}
	l.state.Settled = watchesSynced && l.state.Status.Phase == status.Ready && !l.Watch
	if l.timedOut(now) && l.state.Status.Phase == status.Reconciling {
		l.state.Status.Phase = status.Stalled
	}
}
