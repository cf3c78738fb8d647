package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	crreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/notify"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// recheckAfter is how often a configuration error is checked again, since its fix may cause no event that we watch.
const recheckAfter = 10 * time.Second

// reconciler starts and stops one loop for each Sync, and writes the loops' reports to the Syncs' status.
type reconciler struct {
	Options
	config      *rest.Config
	home        *kube.Client
	parentLease *kube.ParentLease
	syncs       client.Client
	queue       workQueue
	watches     *kube.NamedWatches
	clients     *kube.Clients
	neighbors   *neighbors.Shared
	waiters     syncWaiters
	// lockWaiters are woken only by a change of a Sync that has a lock.
	lockWaiters syncWaiters
	hub         *notify.Hub
	turns       startTurns
	deferred    deferredWakes
	// progressStatuses and progressSaves ration the writes of progress, to the status and to the record.
	progressStatuses, progressSaves *rate.Limiter
	events                          *eventSender
	metrics                         *metrics
	// listCount counts how often the cache has asked for a list of the Syncs.
	listCount atomic.Int64

	// loopCtx is the context of the loops, which outlive each call of Reconcile.
	loopCtx     context.Context
	cancelLoops context.CancelFunc
	loops       sync.WaitGroup

	mu      sync.Mutex
	entries map[object.Owner]*syncEntry
}

// syncEntry is the controller's state for one Sync. The work queue gives it to one worker at a time.
type syncEntry struct {
	// secrets reads the Secrets that the spec names, and enqueues the Sync when one changes.
	secrets *kube.NamedReader
	running *instance
	// ended is closed when the last loop that was started has ended.
	ended <-chan struct{}
	// written is the Sync as our last write returned it. The cache may not have that version yet.
	written   *v1alpha1.Sync
	writtenAt time.Time
	// listCountAtWrite is reconciler.listCount at that write.
	// Any later list includes the write, unless a restore from a backup has undone it.
	listCountAtWrite int64
}

// stopLoop tells the running loop to stop. It does not wait for that.
func (e *syncEntry) stopLoop() {
	if e.running != nil {
		e.running.stop()
		e.running = nil
	}
}

// lastEntry returns the newest entry of the history, as the running loop has reported it.
func (e *syncEntry) lastEntry() history.Entry {
	if e.running == nil {
		return history.Entry{}
	}
	return cmp.Or(e.running.currentProgress().report, &reconcile.Report{}).LastEntry
}

// hasLoopEnded reports whether the last loop has ended, or none was ever started.
func (e *syncEntry) hasLoopEnded() bool {
	if e.ended == nil {
		return true
	}
	select {
	case <-e.ended:
		return true
	default:
		return false
	}
}

// Reconcile never waits for a loop, so a Sync that waits holds no worker.
func (r *reconciler) Reconcile(ctx context.Context, request crreconcile.Request) (crreconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	key := object.Owner(request.NamespacedName)
	sync := r.cachedSync(key)
	if sync == nil || !r.Shard.Matches(labels.Set(sync.Labels)) || isFinalized(sync) {
		r.forget(key)
		return crreconcile.Result{}, nil
	}
	entry := r.entryFor(key)
	if r.isCacheBehind(entry, sync) {
		sync = entry.written
	}
	requeueAfter, err := r.reconcileSync(ctx, entry, sync.DeepCopy())
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		err = nil // the change that we missed will enqueue the Sync again
	}
	if err != nil {
		return crreconcile.Result{}, err
	}
	return crreconcile.Result{RequeueAfter: requeueAfter}, nil
}

// isFinalized reports whether a Sync is being deleted, and no longer has our finalizer.
func isFinalized(sync *v1alpha1.Sync) bool {
	return sync.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(sync, v1alpha1.Finalizer)
}

// isCacheBehind reports whether the cached Sync lacks our last write.
func (r *reconciler) isCacheBehind(entry *syncEntry, cached *v1alpha1.Sync) bool {
	if entry.written == nil || entry.listCountAtWrite != r.listCount.Load() {
		return false
	}
	return entry.written.UID == cached.UID && isNewer(entry.written, cached)
}

// reconcileSync brings the Sync's loop and status in line with its spec. It returns when to requeue, or 0 for never.
func (r *reconciler) reconcileSync(ctx context.Context, entry *syncEntry, sync *v1alpha1.Sync) (time.Duration, error) {
	if err := r.setFinalizer(ctx, entry, sync, controllerutil.AddFinalizer); err != nil {
		return 0, err
	}
	if sync.Spec.Suspend && sync.DeletionTimestamp == nil {
		entry.stopLoop()
		r.metrics.forget(ownerOf(sync))
		if sync.Status.ObservedGeneration == sync.Generation && wasShownSuspended(sync) {
			r.metrics.setReady(ownerOf(sync), sync.Status)
			return 0, nil
		}
		return 0, r.writeStatus(ctx, entry, sync, suspendedStatus(sync, r.recordSuspension(ctx, sync).Details()), true)
	}
	err := r.ensureLoop(ctx, entry, sync)
	if errors.Is(err, errSecretNotRead) || r.isShuttingDown() {
		return 0, nil
	}
	if err != nil {
		entry.stopLoop()
		r.metrics.forget(ownerOf(sync))
		return recheckAfter, r.writeStatus(ctx, entry, sync, stalledStatus(sync, v1alpha1.ReasonInvalid, err), true)
	}

	entry.running.requestReconcile(sync.Annotations[meta.ReconcileRequestAnnotation])
	find := syncLookup(r.cachedSync)
	entry.running.fetchIfUnseen(find.otherRevisions(sync, sync.Status.LastAttemptedRevision, relativesOf(sync)))
	requeueAfter, err := r.publish(ctx, entry, sync, entry.running.currentProgress())
	if entry.running.sourceError() != nil {
		requeueAfter = sooner(requeueAfter, recheckAfter)
	}
	return requeueAfter, err
}

func (r *reconciler) isShuttingDown() bool { return r.loopCtx.Err() != nil }

// ensureLoop makes sure that a loop runs with the Sync's current task.
// If only the source is unusable, the loop runs without it, and goes on enforcing the accepted revision.
func (r *reconciler) ensureLoop(ctx context.Context, entry *syncEntry, sync *v1alpha1.Sync) error {
	wanted, lineage, err := r.resolveTask(sync, entry.secrets)
	if entry.running != nil && entry.running.task.generation != sync.Generation {
		entry.stopLoop()
	}
	if err == nil {
		err = r.runWithSource(ctx, entry, sync, wanted, lineage)
	}
	_, isSourceError := errors.AsType[spec.SourceError](err)
	if !isSourceError || sync.Status.Revision == "" { // without a revision there is nothing to enforce
		return err
	}
	if entry.running != nil && entry.running.task.equalIgnoringSource(wanted) {
		entry.running.setSourceError(err)
		return nil
	}
	return r.replaceLoop(entry, sync, wanted.withoutSource(), err)
}

// runWithSource makes sure that a loop runs the wanted task, provided that the Sync may use its source.
func (r *reconciler) runWithSource(
	ctx context.Context, entry *syncEntry, sync *v1alpha1.Sync, wanted task, lineage []*v1alpha1.Sync,
) error {
	runsSameTask := entry.running != nil && reflect.DeepEqual(entry.running.task, wanted)
	if runsSameTask && entry.running.sourceError() == nil {
		return nil
	}
	if err := r.checkInheritance(ctx, lineage); err != nil {
		return asSourceError(err)
	}
	if runsSameTask {
		entry.running.setSourceError(nil)
		return nil
	}
	return r.replaceLoop(entry, sync, wanted, nil)
}

// replaceLoop starts a new loop and stops the running one. If the new loop cannot start, the old one keeps running.
func (r *reconciler) replaceLoop(entry *syncEntry, sync *v1alpha1.Sync, t task, sourceErr error) error {
	next, err := r.startInstance(sync, t, sourceErr, entry.ended)
	if err != nil {
		return err
	}
	entry.stopLoop()
	entry.running = next
	entry.ended = next.ended
	return nil
}

// finishDeletion removes the finalizer of a deleted Sync. It warns if objects remain because the record was lost.
func (r *reconciler) finishDeletion(ctx context.Context, entry *syncEntry, sync *v1alpha1.Sync, recordLost bool) error {
	shouldWarn := recordLost && mayHaveApplied(sync.Status) && controllerutil.ContainsFinalizer(sync, v1alpha1.Finalizer)
	if err := r.setFinalizer(ctx, entry, sync, controllerutil.RemoveFinalizer); err != nil {
		return err
	}
	if shouldWarn {
		r.events.send(sync, objectsOrphanedEvent(sync))
	}
	return nil
}

func mayHaveApplied(current v1alpha1.SyncStatus) bool {
	return current.Revision != "" || current.LastAppliedRevision != ""
}

// setFinalizer adds or removes our finalizer, depending on change. It writes the Sync only if that changes it.
func (r *reconciler) setFinalizer(
	ctx context.Context, entry *syncEntry, sync *v1alpha1.Sync, change func(client.Object, string) bool,
) error {
	if isFinalized(sync) {
		return nil
	}
	before := sync.DeepCopy()
	changed := change(sync, v1alpha1.Finalizer)
	if !changed {
		return nil
	}
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	if err := r.syncs.Patch(ctx, sync, patch); err != nil {
		return fmt.Errorf("writing the finalizer: %w", err)
	}
	entry.written = sync.DeepCopy()
	entry.listCountAtWrite = r.listCount.Load()
	return nil
}

func isNewer(sync, than *v1alpha1.Sync) bool {
	order, err := resourceversion.CompareResourceVersion(sync.ResourceVersion, than.ResourceVersion)
	return err == nil && order > 0
}

func (r *reconciler) entryFor(key object.Owner) *syncEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries[key] == nil {
		r.entries[key] = &syncEntry{secrets: r.watches.NewReader(func() { r.enqueue(key) })}
	}
	return r.entries[key]
}

// forget stops a Sync's loop and drops its entry.
// The entry stays until the loop has ended, so that the Sync's next loop cannot overlap that one.
func (r *reconciler) forget(key object.Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := r.entries[key]
	if entry == nil {
		return
	}
	entry.stopLoop()
	entry.secrets.KeepOnly()
	r.metrics.forget(key)
	if !entry.hasLoopEnded() {
		r.queue.AddAfter(requestFor(key), statusWriteInterval)
		return
	}
	delete(r.entries, key)
}
