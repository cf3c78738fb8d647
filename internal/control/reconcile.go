package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Reconcile makes the running process fetch its source and retry its failures now.
// It sends each status to sink until the sync has settled, or ctx ends.
func (h Handle) Reconcile(ctx context.Context, sink status.Sink) (status.Status, error) {
	if err := h.awaitRunner(ctx); err != nil {
		return status.Status{}, err
	}
	requestedAt, err := h.requestReconcile(ctx)
	if err != nil {
		return status.Status{}, err
	}
	sink.Event(status.Inform("waiting for the process that runs " + h.Sync.Name))

	// Stop waiting if the process goes away.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := h.awaitRunner(ctx)
		if errors.Is(err, errNoRunner) && ctx.Err() == nil {
			cancel(err)
		}
	}, kube.RetryPeriod)

	last, err := h.followUntilSettled(ctx, requestedAt, sink)
	if err == nil { // the sync has settled, even if its process has ended since
		return last, nil
	}
	if cause := context.Cause(ctx); errors.Is(cause, errNoRunner) {
		return last, cause
	}
	if ctx.Err() == nil {
		return last, err
	}
	if last.Name == "" {
		return last, errors.New("the process that runs the sync has not answered")
	}
	return last, nil // running out of time is no error once there is a status to show
}

// AskToReconcile is Reconcile without the wait for the result.
func (h Handle) AskToReconcile(ctx context.Context) error {
	if err := h.awaitRunner(ctx); err != nil {
		return err
	}
	_, err := h.requestReconcile(ctx)
	return err
}

// requestReconcile writes a request to the record. It returns the request's time, which is later than any before it.
func (h Handle) requestReconcile(ctx context.Context) (time.Time, error) {
	requestedAt := time.Now().UTC()
	err := h.updateRequests(ctx, func(requests *record.Requests) {
		// Our clock may be behind that of the last person who asked.
		last, err := time.Parse(time.RFC3339Nano, requests.ReconcileAt)
		if err == nil && !requestedAt.After(last) {
			requestedAt = last.Add(time.Nanosecond)
		}
		requests.ReconcileAt = requestedAt.Format(time.RFC3339Nano)
	})
	return requestedAt, err
}

// followUntilSettled sends to sink each status that has handled the request. It returns the last of them.
func (h Handle) followUntilSettled(
	ctx context.Context, requestedAt time.Time, sink status.Sink,
) (status.Status, error) {
	var last status.Status
	err := record.Follow(ctx, h.Client, h.Sync.Namespace, func() (bool, error) {
		state, err := record.Peek(ctx, h.Client, h.Sync)
		if errors.Is(err, record.ErrNoSync) {
			return false, nil // the process has yet to write it
		}
		if err != nil {
			return false, err
		}
		handledAt, _ := time.Parse(time.RFC3339Nano, state.Status.LastHandledReconcileAt)
		if handledAt.Before(requestedAt) {
			return false, nil
		}
		last = state.Status
		sink.Status(last)
		return state.Settled, nil
	})
	return last, err
}

var errNoRunner = errors.New("no process runs")

// awaitRunner fails unless a process runs the sync. It allows a moment for one that is just starting or resuming.
func (h Handle) awaitRunner(ctx context.Context) error {
	const (
		pollInterval = 200 * time.Millisecond
		timeout      = 3 * time.Second
	)
	began := time.Now()
	for {
		current, err := h.Status(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			return err
		case current.Phase == status.Suspended:
			return fmt.Errorf("%w %s, which is suspended: %s", errNoRunner, h.Sync.Name, current.Message)
		case current.RunBy != "":
			return nil
		case time.Since(began) > timeout || ctx.Err() != nil:
			return fmt.Errorf("%w %s: %s", errNoRunner, h.Sync.Name, h.adviseStart(ctx, current))
		}
		time.Sleep(pollInterval)
	}
}

// adviseStart says how to get a process to run the sync.
func (h Handle) adviseStart(ctx context.Context, current status.Status) string {
	sync, _ := h.Object(ctx) // Status has just read the Sync, and reported any error
	switch {
	case sync == nil:
		return "start one with `gitops-ops sync`"
	case len(current.Steps) > 0 && current.Steps[0].ID.Kind == status.SpecStep:
		return "the controller cannot start it: " + current.Steps[0].Reason
	}
	return "no controller runs this Sync; check that one is up (`gitops-ops install`), " +
		"and that its --watch-label-selector matches"
}
