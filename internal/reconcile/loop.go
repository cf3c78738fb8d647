package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/health"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// loop runs a sync for as long as this process holds the Lease. One goroutine owns it.
// Fetches, actions and moves run on other goroutines, and send their results back over channels.
type loop struct {
	*runner

	// What the loop enforces.
	state    record.State
	plan     *plan.Plan
	secrets  secretCache
	platform platformRules

	// What people and the controller have asked for.
	requests record.Requests
	triggers Triggers

	// The stages of a new revision: fetch, admit, judge.
	fetches fetchSchedule
	fetched chan *candidate
	// fetchProgress is that of the running fetch.
	fetchProgress *fetchProgress
	// renderCache may only be used by the running fetch.
	renderCache revision.Cache
	intake      intake

	// Which revision is wanted, and what is made of its failure.
	chooser  chooser
	failures failureSteps
	// previewFetch renders the revision that Requests.Preview names.
	previewFetch sideFetch
	commitMarks  commitMarks

	// The stages of a pass: observe, decide, record, act.
	observer    *health.Observer
	nextActions plan.NextActions
	attempts    plan.Attempts
	recorder    recordWriter
	published   publishedStatus
	actions     actionRunner
	moves       moveRunner

	// nextPassAt is when the next pass runs even if nothing happens. It is zero if no timer is needed.
	nextPassAt time.Time
	// decidedAt is when the last pass finished deciding, and decideDuration is how long that took.
	decidedAt      time.Time
	decideDuration time.Duration
	// ended is closed when the loop no longer reads results.
	ended chan struct{}
}

// newLoop loads the record, and returns a loop that resumes from it.
func newLoop(ctx context.Context, r *runner) (*loop, error) {
	l := &loop{
		runner:   r,
		fetched:  make(chan *candidate, 1),
		recorder: recordWriter{clock: r.Clock, store: record.NewGuardedStore(r.home, r.Sync, r.Guard)},
		actions:  actionRunner{results: make(chan *plan.Result, kube.Concurrency)},
		moves:    moveRunner{results: make(chan apply.MoveResult)},
		ended:    make(chan struct{}),
	}
	loadCtx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	var err error
	l.state, err = r.loadRecord(loadCtx, l.recorder.store)
	if err != nil {
		return nil, record.ExplainDamage(err, r.Sync)
	}
	if err := r.Target.DiscoverSince(ctx, l.readsSince()); err != nil {
		return nil, err
	}
	if l.state.Cluster != r.Cluster {
		if err := l.relocate(ctx); err != nil {
			return nil, err
		}
	}
	l.plan, err = plan.Build(l.state.Record)
	if err != nil {
		return nil, err
	}
	l.secrets.sealed = sealedEntries(l.state.Record)
	l.platform.steps = l.state.Record.PlatformSteps()
	l.attempts = plan.Resume(l.state.Record, l.state.Status.Steps)
	l.recorder.saved = l.state
	l.startHistory()
	l.recorder.loadedAt = r.Clock.Now()
	l.published = publishedStatus{
		steps:          l.state.Status.Steps,
		inherited:      l.state.Status.Steps,
		inheritedUntil: r.Clock.Now().Add(inheritStepsFor),
	}
	return l, nil
}

// readsSince returns the time after which a read of the cluster must have begun, if another sync makes it for us.
// A new sync that only had to queue needs none that is newer than itself.
func (l *loop) readsSince() time.Time {
	if l.QueuedAt.IsZero() || len(l.state.Record.Entries) > 0 {
		return l.Clock.Now()
	}
	return l.QueuedAt
}

// relocate points the record at the cluster that the options name.
func (l *loop) relocate(ctx context.Context) error {
	if l.mode == deleting {
		return errors.New("the sync's objects are in another cluster than this, so they cannot be pruned from here")
	}
	l.state.Cluster = l.Cluster
	l.state.Record = l.state.Record.Relocate()
	return l.recorder.save(ctx, l.state, true)
}

// run makes passes until the loop is done or ctx ends, and then saves the final state.
func (l *loop) run(ctx context.Context) (Outcome, error) {
	// workCtx outlives ctx for a moment, so that running requests can finish and their results are recorded.
	workCtx, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	defer close(l.ended)
	l.observer = health.NewObserver(workCtx, l.Target, l.Sync, l.wakes.Raise)
	l.observer.SetWatchList(l.plan.WatchList())
	l.actions.neighbors = l.newNeighborFinder()

	err := l.passUntilDone(ctx, workCtx)
	if errors.Is(context.Cause(ctx), kube.ErrLeaseLost) || errors.Is(err, record.ErrSuperseded) {
		return Outcome{Status: l.state.Status}, err
	}
	l.drain(stopWork)
	saveErr := l.finish(ctx, errors.Is(err, errSuspended))
	if err != nil && saveErr != nil {
		l.emit(status.Warn(saveErr.Error()))
	}
	return l.outcome(), cmp.Or(err, saveErr)
}

func (l *loop) passUntilDone(ctx, workCtx context.Context) error {
	for {
		done, err := l.pass(ctx, workCtx)
		if done || err != nil {
			return err
		}
		if err := l.sleep(ctx, workCtx); err != nil {
			return err
		}
	}
}

// pass observes, decides, records and acts once.
func (l *loop) pass(ctx, workCtx context.Context) (done bool, err error) {
	began := l.Clock.Now()
	l.nextPassAt = time.Time{}
	if err := l.readRequests(); err != nil {
		return false, err
	}
	l.readTriggers()
	l.choose(workCtx, began)
	l.fetchIfDue(workCtx, began)
	watchesSynced, err := l.decideAndAdmit(ctx, began)
	if err != nil {
		return false, err
	}
	if watchesSynced {
		l.reactToFailures(l.Clock.Now())
	}
	l.choose(workCtx, l.Clock.Now()) // a failure, or the revision that has just been accepted, may change the choice
	if err := l.answerPreview(workCtx, began); err != nil {
		return false, err
	}
	if err := l.act(ctx, workCtx); err != nil {
		return false, err
	}
	if err := l.publish(ctx, watchesSynced); err != nil {
		return false, err
	}
	if l.Watch {
		allPruned := l.mode == deleting && l.state.Settled && len(l.nextActions.Steps) == 0
		return allPruned, nil
	}
	l.wakeAt(l.deadline)
	givesUp := watchesSynced && l.hasNothingToWaitFor()
	return l.state.Settled || givesUp || l.timedOut(l.Clock.Now()), nil
}

// decideAndAdmit works out the next actions, and lets a pending revision in if it may start.
// It decides again whenever the facts have changed in between.
func (l *loop) decideAndAdmit(ctx context.Context, began time.Time) (watchesSynced bool, err error) {
	watchesSynced = l.decide(began)
	l.decidedAt = l.Clock.Now()
	l.decideDuration = l.Clock.Since(began)
	if watchesSynced {
		judged, err := l.admitPending(ctx, began)
		if err != nil {
			return false, err
		}
		if judged {
			l.observer.SetWatchList(l.plan.WatchList())
			watchesSynced = l.decide(l.Clock.Now())
		}
	}
	if l.bindCalls(ctx) {
		watchesSynced = l.decide(l.Clock.Now())
	}
	return watchesSynced, nil
}

// act starts the moves and actions that were decided, unless a newer revision may be about to replace them.
func (l *loop) act(ctx, workCtx context.Context) error {
	l.actions.queue = nil
	// No further member gets a revision that the sync is about to leave.
	isLeaving := l.chooser.isUnfetched && l.chooser.Lock.Cause == status.RolledBack
	if l.intake.triedSource && !l.intake.pausesActions() && !isLeaving {
		if err := l.startMoves(ctx, workCtx); err != nil {
			return err
		}
		l.actions.queue = l.allowedActions(l.nextActions.Actions)
		l.attempts.SortByUrgency(l.actions.queue)
	}
	return l.dispatch(ctx, workCtx)
}

// hasNothingToWaitFor reports whether the source gave no usable revision, and all that could be repaired has been.
func (l *loop) hasNothingToWaitFor() bool {
	in := &l.intake
	hasNoUsableRevision := in.triedSource && !in.anyRevisionPassed && in.pending == nil
	return hasNoUsableRevision && !l.awaitsChoice() && l.isIdle() && !l.attempts.AwaitsRecreation()
}

// decide observes the cluster and sets l.nextActions. It reports whether every watch has given its first answer.
func (l *loop) decide(now time.Time) (watchesSynced bool) {
	observed, observeAgainAt := l.observer.Observe(now, l.secrets.redactor)
	l.unsealFromCluster(observed)
	accepted := l.state.Record.Accepted.Revision
	requests := l.validRequests()
	l.nextActions = plan.Next(l.plan, plan.SyncFacts{
		Observed:     observed,
		Record:       l.state.Record,
		Attempts:     l.attempts,
		Sessions:     l.moves.sessions,
		SettledCache: l.nextActions.SettledCache,
		Key:          l.state.Key,
		Now:          now,
		Approved:     requests.Approved(accepted),
		IsRolledBack: l.chooser.Lock.Cause == status.RolledBack && l.presentRevision() == l.chooser.Lock.Revision,
		ApprovedAt:   requests.ApprovedAt(accepted),
		Settings:     l.Settings,
		Unconfirmed:  !l.intake.anyRevisionPassed && l.mode == enforcing,
		Doubt:        l.state.Doubt,
	})
	l.state.Doubt = l.nextActions.Doubt
	l.state.Record.Absorb(l.nextActions, l.attempts, &l.moves.sessions)
	l.recorder.headChanged = l.recorder.headChanged || l.nextActions.ChangesRecordHead()
	l.recorder.entriesChanged = l.recorder.entriesChanged || len(l.nextActions.Entries) > 0
	if !observed.Opening() && !l.state.Doubt.Exists() {
		l.recordUnreadyWrappers()
	}
	l.observer.SetExtraWatches(l.nextActions.ExtraWatches)
	l.wakeAt(observeAgainAt)
	l.wakeAt(l.nextActions.WakeAt)
	for _, untracked := range l.nextActions.Untracked {
		l.emit(untracked.Event())
	}
	return !observed.Opening()
}

func (l *loop) setEntry(id object.ID, entry *plan.Entry) {
	l.state.Record.SetEntry(id, entry, l.attempts)
	l.recorder.entriesChanged = true
}

// sleep returns once there is a reason to decide again. Meanwhile it keeps the workers busy.
func (l *loop) sleep(ctx, workCtx context.Context) error {
	for wakeAt := l.nextPassAt; ; wakeAt = l.earliestNextPass() {
		var timer <-chan time.Time
		if !wakeAt.IsZero() {
			timer = l.Clock.After(wakeAt.Sub(l.Clock.Now()))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timer:
			return nil
		case <-l.wakes:
			if l.hasNewRequest() {
				return nil
			}
		case fetched := <-l.fetched:
			l.handleFetchResult(ctx, fetched)
			return nil
		case done := <-l.moves.results:
			l.handleMoveResult(done)
		case result := <-l.actions.results:
			l.handleActionResult(result)
			if err := l.dispatch(ctx, workCtx); err != nil {
				return err
			}
		}
		if !l.Clock.Now().Before(l.earliestNextPass()) && len(l.actions.results) == 0 {
			return nil
		}
	}
}

// earliestNextPass spaces the passes out, so that deciding does not take the processor from the requests.
func (l *loop) earliestNextPass() time.Time {
	return l.decidedAt.Add(l.nextActions.Pause(l.decideDuration, len(l.actions.queue), kube.Concurrency))
}

// wakeAt schedules a pass no later than the given time. It ignores the zero time.
func (l *loop) wakeAt(at time.Time) {
	if at.IsZero() {
		return
	}
	if l.nextPassAt.IsZero() || at.Before(l.nextPassAt) {
		l.nextPassAt = at
	}
}

func (l *loop) isBusy() bool { return l.actions.running+l.moves.running > 0 }

func (l *loop) isIdle() bool {
	return !l.isBusy() && len(l.nextActions.Actions)+len(l.nextActions.Moves) == 0
}

func (l *loop) timedOut(now time.Time) bool { return !l.Watch && !now.Before(l.deadline) }
