// Package reconcile is the loop that runs one sync: it observes, decides, records and acts.
// A cluster client and the sync's Options go in. Writes to the cluster, the stored record, events and statuses
// come out. The command line and the controller both call Run and Delete.
//
// A sync at rest only renews its Lease, and reopens its watches every 5 to 10 minutes. A new process runs each member's
// `healthy` check once. Before an object's first write, the names of its kind may be listed, a page at a time.
//
// When ctx ends, as on Ctrl-C, a run lets the requests under way finish, stores the record and frees the Lease.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/wake"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

var (
	errSuspended = errors.New("the sync is suspended")
	errDeleted   = errors.New("the sync is being deleted")
)

// Run reconciles until the sync settles or times out. With Watch, it reconciles until ctx ends.
func Run(ctx context.Context, home *kube.Client, options Options) (Outcome, error) {
	if options.Host == nil {
		isNew, err := home.EnsureNamespace(ctx, options.Sync.Namespace)
		if err != nil {
			return Outcome{}, err
		}
		if isNew {
			options.Sink.Event(status.Inform("made the namespace " + options.Sync.Namespace + ", for the sync's record"))
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r, waitCtx, stop := newRunner(ctx, home, options, enforcing, func() { cancel(errDeleted) })
	defer stop()

	failures := 0
	hasStarted := false
	for {
		began := r.Clock.Now()
		outcome, err := r.runOnce(ctx, waitCtx, &hasStarted)
		// A controller restarts its loops itself.
		mayRestart := options.Watch && hasStarted && options.Host == nil
		switch {
		case errors.Is(context.Cause(ctx), errDeleted):
			return Outcome{Status: outcome.Status, Deleted: true}, nil
		case ctx.Err() != nil:
			return outcome, nil
		case errors.Is(err, errSuspended) && !options.Watch:
			return outcome, nil
		case errors.Is(err, errSuspended):
			continue
		case err == nil || !mayRestart:
			return outcome, err
		}
		failures++
		if r.Clock.Since(began) > time.Minute {
			failures = 1
		}
		options.Sink.Event(status.Warn(err.Error() + "; starting over"))
		select {
		case <-ctx.Done():
		case <-r.Clock.After(plan.Backoff(failures)):
		}
	}
}

// mode says what a loop works towards.
type mode int

const (
	enforcing mode = iota // apply the source's revisions
	deleting              // prune every object; the source is not read
)

// runner holds what all the loops of one run share. A new loop starts each time that the Lease is taken.
type runner struct {
	Options
	mode mode
	// isCommand says that no controller runs the sync.
	isCommand bool
	home      *kube.Client
	// lease keeps one holder identity, so that a restart does not wait for our own hold on it to expire.
	lease    *kube.Lease
	inbox    *record.Inbox
	store    *inputs.ClusterStore
	wakes    wake.Signal
	deadline time.Time
}

// newRunner returns a runner, and a context that bounds its waits for the Lease and for a resume.
func newRunner(
	ctx context.Context, home *kube.Client, options Options, mode mode, onDelete func(),
) (*runner, context.Context, context.CancelFunc) {
	r := &runner{
		Options:   options,
		mode:      mode,
		isCommand: options.Host == nil,
		home:      home,
		lease:     home.Lease(options.Sync).WithParent(options.ParentLease),
	}
	if r.Clock == nil {
		r.Clock = clock.RealClock{}
	}
	ctx, stop := context.WithCancel(ctx)
	if r.isCommand {
		host := noHost{wakes: wake.NewSignal(), soaks: func() []admit.Soak { return nil }}
		if r.WatchSoaks != nil {
			host.soaks = r.WatchSoaks(ctx, host.wakes.Raise)
		}
		r.Host = host
	}
	if r.Neighbors == nil {
		r.Neighbors = neighbors.NewShared()
	}
	r.Target = cmp.Or(r.Target, home)
	r.wakes = r.Host.Wakes()
	r.inbox = record.OpenInbox(ctx, home, options.Sync, r.wakes.Raise, onDelete)
	r.RenderEnv.Capabilities = inputs.CapabilitiesOf(r.Target)
	r.store = r.InputStore(home)
	if options.Watch {
		if r.Watches == nil {
			r.Watches = kube.NewNamedWatches(ctx)
		}
		r.store.Watches = r.Watches.NewReader(r.wakes.Raise)
		context.AfterFunc(ctx, r.store.Watches.Close)
		return r, ctx, stop
	}
	r.deadline = r.Clock.Now().Add(options.Timeout)
	timedOut := fmt.Errorf("timed out after %s", options.Timeout)
	waitCtx, stopWaiting := context.WithTimeoutCause(ctx, options.Timeout, timedOut)
	stopAll := func() {
		stopWaiting()
		stop()
	}
	return r, waitCtx, stopAll
}

// runOnce waits until this process may run the sync, and then runs one loop. It sets *hasStarted if the loop starts.
func (r *runner) runOnce(ctx, waitCtx context.Context, hasStarted *bool) (Outcome, error) {
	if err := r.awaitResume(waitCtx); err != nil {
		return Outcome{Status: r.suspendedStatus(status.Status{})}, err
	}
	var outcome Outcome
	err := r.withLease(ctx, waitCtx, func(ctx context.Context) error {
		l, err := newLoop(ctx, r)
		if err != nil {
			return err
		}
		*hasStarted = true
		outcome, err = l.run(ctx)
		return err
	})
	return outcome, err
}

// withLease calls work while it holds the sync's Lease. While it waits for the Lease, it reports who has it.
func (r *runner) withLease(ctx, waitCtx context.Context, work func(context.Context) error) error {
	var holder atomic.Pointer[string]
	heldBy := func(other string) {
		holder.Store(&other)
		r.Sink.Event(status.Inform("waiting for " + other + ", which holds this sync's Lease"))
		r.Host.Report(r.leaseWaitReport(other))
	}
	worked := false
	err := r.lease.Hold(ctx, waitCtx, heldBy, func(ctx context.Context) error {
		worked = true
		return work(ctx)
	})
	if other := holder.Load(); err != nil && !worked && other != nil {
		return fmt.Errorf("waiting for the Lease of %s, which lapses within 15s if that process is dead: %w",
			*other, err)
	}
	return err
}

// awaitResume returns nil once the sync is not suspended. Without Watch, it returns errSuspended and does not wait.
func (r *runner) awaitResume(ctx context.Context) error {
	reported := false
	for {
		requests, isCurrent, err := r.inbox.Read()
		var expiry <-chan time.Time
		if until := requests.Suspension.Until; !until.IsZero() {
			expiry = r.Clock.After(until.Sub(r.Clock.Now()))
		}
		switch {
		case apierrors.IsForbidden(err) || errors.Is(err, record.ErrDamaged) || errors.Is(err, record.ErrNewer):
			return fmt.Errorf("reading the record: %w", err)
		case isCurrent && !requests.IsSuspended(r.Clock.Now()):
			return nil
		case isCurrent && !r.Watch:
			return errSuspended
		case isCurrent && !reported:
			reported = true
			r.takeLastReport()
			r.Sink.Status(r.suspendedStatus(status.Status{}))
			r.Host.Report(Report{Status: r.suspendedStatus(status.Status{}), Suspension: requests.Suspension, Settled: true, Partial: true})
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.wakes:
		case <-expiry:
		}
	}
}

func (r *runner) suspendedStatus(last status.Status) status.Status {
	last.Name, last.Namespace = r.Sync.Name, r.Sync.Namespace
	requests, _, _ := r.inbox.Read() // without them, only who did it is not said
	return last.Suspend(requests.Suspension)
}
