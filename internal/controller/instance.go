package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/go-logr/logr"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/wake"
	"github.com/gitops-ops/gitops-ops/internal/notify"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source/pool"
)

// instance runs one Sync's loop on its own goroutine. It is that loop's reconcile.Host and status.Sink.
type instance struct {
	r      *reconciler
	key    object.Owner
	task   task
	log    logr.Logger
	source *pool.Subscription
	wakes  wake.Signal
	stop   context.CancelFunc
	ended  chan struct{}
	// endTurn lets the next queued loop start.
	endTurn func()
	// objectsHandled says that the objects have been pruned or orphaned, so a missing record is one that we deleted.
	objectsHandled bool

	mu       sync.Mutex
	triggers reconcile.Triggers
	// sourceErr is why the source may not be used.
	sourceErr error
	progress  loopProgress
}

// loopProgress is what a loop last reported to the reconciler.
type loopProgress struct {
	report *reconcile.Report
	// failure is why the loop is not running.
	failure error
	// isQueued says that the loop waits for its turn to start.
	isQueued bool
	// busySince is when the loop started, or last stopped being settled.
	busySince time.Time
	// finished says that a deleted Sync's record is gone.
	finished bool
	// recordLost says that the record was gone before the objects could be deleted.
	recordLost bool
}

// startInstance starts a goroutine that runs a task once previousEnded is closed. That channel may be nil.
func (r *reconciler) startInstance(
	sync *v1alpha1.Sync, t task, sourceErr error, previousEnded <-chan struct{},
) (*instance, error) {
	ctx, stop := context.WithCancel(r.loopCtx)
	in := &instance{
		r:         r,
		key:       ownerOf(sync),
		task:      t,
		log:       r.Log.WithValues("sync", ownerOf(sync).String()),
		wakes:     wake.NewSignal(),
		stop:      stop,
		ended:     make(chan struct{}),
		sourceErr: sourceErr,
		progress:  loopProgress{busySince: time.Now(), isQueued: true},
	}
	options, err := in.loopOptions()
	options.IsNew = sync.Status.Revision == ""
	options.LastReported = &status.Status{
		Revision:            sync.Status.Revision,
		LastAppliedRevision: sync.Status.LastAppliedRevision,
		HealthyRevisions:    status.HealthyRevisionsFromAPI(sync.Status.HealthyRevisions),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	err = cmp.Or(ctx.Err(), err)
	if err != nil {
		in.close()
		return nil, err
	}
	hasNewSpec := sync.Status.ObservedGeneration != sync.Generation
	if in.source != nil && !t.inherited && hasNewSpec {
		// Whoever has just edited a Sync expects the current state of git.
		in.source.Refresh(fmt.Sprint(sync.UID, sync.Generation))
	}
	requestedAt := sync.Annotations[meta.ReconcileRequestAnnotation]
	if requestedAt == sync.Status.LastHandledReconcileAt {
		in.triggers.RequestedAt = requestedAt // an earlier loop has handled this request
	}
	in.requestReconcile(requestedAt)
	r.loops.Go(func() {
		defer in.close()
		if previousEnded != nil {
			<-previousEnded
		}
		in.run(ctx, options)
		r.neighbors.Withdraw(in.key)
		in.deleteKeyIfGone(options.Guard)
	})
	return in, nil
}

func (in *instance) close() {
	in.stop()
	if in.source != nil {
		_ = in.source.Close() // it only frees a cache
	}
	in.r.waiters.remove(in.wakes)
	in.r.lockWaiters.remove(in.wakes)
	close(in.ended)
}

// loopOptions returns the options of the loop. It also subscribes to the task's source, if there is one.
func (in *instance) loopOptions() (reconcile.Options, error) {
	t := in.task
	r := in.r
	options := reconcile.Options{
		Options:     t.options,
		Generation:  t.generation,
		Watch:       true,
		Host:        in,
		Sink:        in,
		Notifier:    r.hub,
		Platform:    r.Platform,
		Guard:       r.guardFor(in.key, t.uid),
		ParentLease: r.parentLease,
		Watches:     r.watches,
		Neighbors:   r.neighbors,
		Read:        r.ReaderFor(in.key.Namespace),
		RenderEnv:   in.renderEnvironment(),
	}
	options.Warnings = slices.Concat(options.Warnings, notify.CheckChannels(options.Channels))
	config, err := t.options.TargetConfig(r.config)
	if err != nil {
		return options, err
	}
	options.Target, err = r.clients.For(t.options.Identity(), config)
	if err != nil {
		return options, err
	}
	if t.job != jobEnforce {
		return options, nil
	}
	options.Source = guardedSource{in}
	if t.options.SourceConfig != nil {
		in.source, err = r.Sources.Subscribe(t.options.SourceConfig, t.options.Interval, in.handleSourceChange)
	}
	return options, asSourceError(err)
}

// renderEnvironment returns what the Sync's renders may use. A tenant never gets the controller's own keys,
// and gets remote bases only if the platform allows them.
func (in *instance) renderEnvironment() inputs.Environment {
	isPlatformSync := in.key.Namespace == in.r.Namespace
	env := inputs.Environment{Charts: in.r.Charts, OwnKeys: isPlatformSync}
	env.Identity = renderdata.Identity{KeepsAccount: isPlatformSync, ShardLabels: in.task.shardLabels}
	if in.r.allowsRemotes(in.key.Namespace) {
		env.Remotes = new(in.r.Remotes)
		// A tenant may use inherited credentials only for one folder of one repository.
		if !in.task.inherited || isPlatformSync {
			in.task.options.ShareCredentialsWith(env.Remotes)
		}
	}
	return env
}

// run restarts the loop with backoff, until ctx ends or the Sync's deletion has finished.
func (in *instance) run(ctx context.Context, options reconcile.Options) {
	options.QueuedAt = time.Now()
	in.endTurn = in.r.turns.await(ctx, in.key.Namespace)
	in.updateProgress(func(progress *loopProgress) {
		progress.isQueued = false
		progress.busySince = time.Now()
	})
	for failures := 1; ctx.Err() == nil; failures++ {
		began := time.Now()
		finished, err := in.runOnce(ctx, options)
		in.endTurn()
		options.QueuedAt, options.LastReported = time.Time{}, &status.Status{}
		if ctx.Err() != nil {
			return
		}
		in.updateProgress(func(progress *loopProgress) {
			progress.finished = finished
			progress.failure = err
		})
		if finished {
			return
		}
		if err != nil {
			in.log.Error(err, "the loop stopped, and starts again")
		}
		if time.Since(began) > time.Minute {
			failures = 1
		}
		select {
		case <-ctx.Done():
		case <-time.After(10 * plan.Backoff(min(failures, 6))):
		}
	}
}

func (in *instance) runOnce(ctx context.Context, options reconcile.Options) (finished bool, err error) {
	if in.task.job == jobEnforce {
		_, err := reconcile.Run(ctx, in.r.home, options)
		return false, err
	}
	return in.delete(ctx, options)
}

// updateProgress changes the progress, and enqueues the Sync so that its status is written.
func (in *instance) updateProgress(change func(*loopProgress)) {
	in.mu.Lock()
	change(&in.progress)
	in.mu.Unlock()
	in.r.enqueue(in.key)
}

func (in *instance) currentProgress() loopProgress {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.progress
}

// requestReconcile passes the value of the Sync's reconcile annotation to the loop, if that value is new.
func (in *instance) requestReconcile(requestedAt string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if requestedAt != in.triggers.RequestedAt && requestedAt != "" {
		in.Refresh(requestedAt)
		if in.source != nil && in.sourceErr == nil {
			in.source.Prefetch() // a push is announced to one Sync for all that share its source
		}
		in.triggers.RequestedAt = requestedAt
		in.wakes.Raise()
	}
}

func (in *instance) sourceChanged() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.triggers.SourceChanges++
	in.wakes.Raise()
}

func (in *instance) Wakes() wake.Signal { return in.wakes }

func (in *instance) Triggers() reconcile.Triggers {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.triggers
}

func (in *instance) Refresh(token string) {
	if in.source != nil {
		in.source.Refresh(token)
	}
}

// getAndWatch returns a cached Sync or nil, and wakes the loop at the next change of that Sync.
func (in *instance) getAndWatch(key object.Owner) *v1alpha1.Sync {
	in.r.waiters.add(key, in.wakes)
	in.r.deferred.hurry(key)
	return in.r.cachedSync(key)
}

func (in *instance) SuspendedAncestor(revision string) (reconcile.ParentAndChild, bool) {
	sync := in.getAndWatch(in.key)
	if sync == nil {
		return reconcile.ParentAndChild{}, false
	}
	return syncLookup(in.getAndWatch).suspendedAncestor(sync, revision)
}

func (in *instance) BlockingSteps(revision string, lock status.Lock) []status.Step {
	find := syncLookup(in.getAndWatch)
	sync := find(in.key)
	if sync == nil || sync.UID != in.task.uid || sync.Generation != in.task.generation {
		return []status.Step{status.Wait(status.SpecStep.ID(), "a restart", "the Sync has changed")}
	}
	in.fetchIfUnseen(find.otherRevisions(sync, revision, find.dependenciesOf(sync)))
	sync.Status.Lock = lock.ToAPI() // the status may lag behind the loop; this field is not shared with the cache
	return find.blockingSteps(sync, revision)
}

// fetchIfUnseen fetches ahead of the interval if one of these revisions is new here.
// A Sync in another shard fetches by itself, and may be ahead of this one.
func (in *instance) fetchIfUnseen(revisions []string) {
	if in.source == nil {
		return
	}
	for _, revision := range revisions {
		isUnseen := in.source.Refresh(revision)
		if isUnseen {
			in.sourceChanged()
		}
	}
}

// MayBlockPrune keeps a tenant from blocking a prune by the platform or by another tenant.
func (in *instance) MayBlockPrune(other object.Owner) bool {
	return other.Namespace == in.key.Namespace || other.Namespace == in.r.Namespace
}

func (in *instance) MaySaveProgress() bool { return in.r.progressSaves.Allow() }

func (in *instance) Report(report reconcile.Report) {
	if report.Settled {
		in.endTurn()
	}
	in.r.metrics.observe(in.key, report, time.Now())
	in.updateProgress(func(progress *loopProgress) {
		if progress.report != nil && progress.report.Settled {
			progress.busySince = time.Now()
		}
		progress.report = &report
		progress.failure = nil
	})
}

func (in *instance) Event(event status.Event) {
	if event.RepairsDrift {
		in.r.metrics.countRepair(in.key)
	}
	sync := in.r.cachedSync(in.key)
	if sync == nil || sync.UID != in.task.uid {
		in.r.events.writeLog(in.key, event, "")
		return
	}
	in.r.events.send(sync, event)
}

// Status does nothing, since Report gets the same status and more.
func (*instance) Status(status.Status) {}
