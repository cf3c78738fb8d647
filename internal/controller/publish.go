package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
)

// statusWriteInterval is the least time between status writes while a loop is busy.
// Of work that ends sooner, the status shows only the result.
const statusWriteInterval = time.Second

// quietQueueTime is how long a Sync may wait for its turn to start before its status says so.
const quietQueueTime = 10 * time.Second

// newProgressLimiter rations one kind of write among all busy Syncs. Without it, many Syncs that are slow because the
// API server is busy would keep it busier by saying so.
// Progress can be reconcile.MaxProgressDelay old. Results, failures and a status that another Sync waits for
// are never delayed.
func newProgressLimiter() *rate.Limiter {
	const perSecond, burst = 5, 20
	return rate.NewLimiter(perSecond, burst)
}

// publish writes a loop's progress to its Sync. It returns when to requeue, or 0 for never.
func (r *reconciler) publish(
	ctx context.Context, entry *syncEntry, sync *v1alpha1.Sync, progress loopProgress,
) (time.Duration, error) {
	report := progress.report
	isUrgent := report != nil && (report.Settled || hasJustLostQuorum(sync, report) || concernsOthers(sync, report))
	unwrittenFor := min(time.Since(progress.busySince), time.Since(entry.writtenAt))
	switch {
	case progress.finished:
		return 0, r.finishDeletion(ctx, entry, sync, progress.recordLost)
	case progress.failure != nil:
		next := stalledStatus(sync, v1alpha1.ReasonStepFailed, progress.failure)
		return 0, r.writeStatus(ctx, entry, sync, next, true)
	case progress.isQueued && unwrittenFor < quietQueueTime:
		return quietQueueTime - unwrittenFor, nil
	case !isUrgent && unwrittenFor < statusWriteInterval:
		return statusWriteInterval - unwrittenFor, nil
	case report == nil && sync.Status.ObservedGeneration == sync.Generation:
		return 0, nil
	}

	now := time.Now()
	next := startingStatus(sync, progress.isQueued)
	mayAnnounce := true
	if report != nil {
		next = reportedStatus(sync, *report, now)
		mayAnnounce = !report.NoOpRevision || !isReady(sync)
	}
	needsPerson := report != nil && report.Status.Phase == status.Stalled
	mayWait := !isUrgent && !needsPerson && !entry.running.isAwaited() && unwrittenFor < reconcile.MaxProgressDelay
	if mayWait && !equality.Semantic.DeepEqual(sync.Status, next) && !r.progressStatuses.Allow() {
		return wait.Jitter(statusWriteInterval, 1), nil
	}
	return untilMessageChanges(next, now), r.writeStatus(ctx, entry, sync, next, mayAnnounce)
}

// concernsOthers reports whether children have a new lock to follow, or dependents must stop promoting.
func concernsOthers(sync *v1alpha1.Sync, report *reconcile.Report) bool {
	hasFallenIll := len(sync.Status.HealthyRevisions) > 0 && len(report.Status.HealthyRevisions) == 0
	return !report.Partial && (hasFallenIll || !equality.Semantic.DeepEqual(sync.Status.Lock, report.Status.Lock.ToAPI()))
}

// hasJustLostQuorum reports whether a report has a lost quorum, and the Sync's status does not say so yet.
func hasJustLostQuorum(sync *v1alpha1.Sync, report *reconcile.Report) bool {
	return len(report.Status.LostQuorums()) > 0 && eventStateOf(sync.Status).reason != v1alpha1.ReasonQuorumLost
}

// writeStatus is the only writer of a Sync's status. It writes only a change, and sends an event only for a change
// of state. Unless mayAnnounce is set, that must be a change of the Ready condition's reason.
func (r *reconciler) writeStatus(
	ctx context.Context, entry *syncEntry, sync *v1alpha1.Sync, next v1alpha1.SyncStatus, mayAnnounce bool,
) error {
	r.metrics.setReady(ownerOf(sync), next)
	if equality.Semantic.DeepEqual(sync.Status, next) {
		return nil
	}
	written, err := r.patchStatus(ctx, sync, next)
	if err != nil {
		return err
	}
	entry.written = written
	entry.writtenAt = time.Now()
	entry.listCountAtWrite = r.listCount.Load()

	before, after := eventStateOf(sync.Status), eventStateOf(next)
	isAnnounced := mayAnnounce || before.reason != after.reason
	if isAnnounced && after.needsEventAfter(before) {
		r.events.send(written, stateChangedEvent(written, entry.lastEntry()))
	}
	return nil
}

// patchStatus replaces the status, unless the Sync has been recreated. It returns the Sync as it was written.
func (r *reconciler) patchStatus(
	ctx context.Context, sync *v1alpha1.Sync, next v1alpha1.SyncStatus,
) (*v1alpha1.Sync, error) {
	data, err := json.Marshal(next)
	if err != nil {
		return nil, fmt.Errorf("encoding the status: %w", err)
	}
	const format = `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`
	patch := fmt.Appendf(nil, format, sync.UID, data)
	written := &v1alpha1.Sync{}
	written.Namespace, written.Name = sync.Namespace, sync.Name
	if err := r.syncs.Status().Patch(ctx, written, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return nil, fmt.Errorf("writing the status: %w", err)
	}
	written.ManagedFields = nil
	return written, nil
}
