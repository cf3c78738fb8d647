package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Status returns the recorded status, with who runs the sync and what has been asked of it.
func (h Handle) Status(ctx context.Context) (status.Status, error) {
	state, peekErr := record.Peek(ctx, h.Client, h.Sync)
	if peekErr != nil && !errors.Is(peekErr, record.ErrNoSync) {
		return status.Status{}, record.ExplainDamage(peekErr, h.Sync)
	}
	current, err := h.completeStatus(ctx, state)
	if err != nil || current.Name != "" {
		return current, err
	}
	if current.RunBy == "" {
		return status.Status{}, peekErr // no record, Sync object or process gave a status
	}
	current.Name, current.Namespace = h.Sync.Name, h.Sync.Namespace
	return withoutRecord(current, time.Now()), nil
}

// withoutRecord is for a sync that runs and has no record: it has only just started, or someone has deleted that.
func withoutRecord(current status.Status, since time.Time) status.Status {
	lastSeen := "there is none; if it was deleted, `" + current.Command("reconcile") + "` writes it again"
	step := status.Wait(status.StartStep.ID(), "its record", lastSeen)
	step.Since = since
	return withOnlyStep(current, step)
}

// Statuses returns the status of every sync in a namespace.
func Statuses(ctx context.Context, client *kube.Client, namespace string) ([]status.Status, error) {
	summaries, err := record.List(ctx, client, namespace)
	if err == nil {
		summaries, err = withUnstarted(ctx, client, namespace, summaries)
	}
	statuses := make([]status.Status, len(summaries))
	for i, summary := range summaries {
		if summary.Err == nil {
			statuses[i], summary.Err = Handle{Client: client, Sync: summary.Sync}.completeStatus(ctx, summary.State)
		}
		if summary.Err != nil {
			statuses[i] = unreadableStatus(summary.Sync, summary.Err)
		}
	}
	// A Sync that has no record may have been deleted since it was listed.
	return slices.DeleteFunc(statuses, func(current status.Status) bool { return current.Name == "" }), err
}

// completeStatus adds to a recorded status the requests, the Lease's holder and what the Sync object says.
func (h Handle) completeStatus(ctx context.Context, state record.State) (status.Status, error) {
	requests, err := record.ReadRequests(ctx, h.Client, h.Sync)
	if err != nil {
		return status.Status{}, err
	}
	holder, err := h.Client.Lease(h.Sync).Holder(ctx)
	if err != nil {
		return status.Status{}, err
	}
	sync, err := h.Object(ctx)
	return statusFrom(state, requests, holder, sync, time.Now()), err
}

func unreadableStatus(sync object.Owner, err error) status.Status {
	unreadable := status.Step{ID: status.RecordStep.ID(), State: status.Failed, Reason: err.Error()}
	return withOnlyStep(status.Status{Name: sync.Name, Namespace: sync.Namespace}, unreadable)
}

// statusFrom takes nil for a sync that has no Sync object.
func statusFrom(state record.State, requests record.Requests, holder string, sync *v1alpha1.Sync, now time.Time) status.Status {
	current := state.Status
	current.Approvals = requests.Approvals
	if requests.IsSuspended(now) {
		current = current.Suspend(requests.Suspension)
	}
	current.RunBy = holder
	if sync != nil {
		current = withSyncObject(current, sync, requests.Suspension)
	}
	// No process may have acted on the last request yet.
	if hasEnded(current.Lock, state, requests) {
		current.Lock = status.Lock{}
	}
	lock := state.Rollback.LockIn(requests, now)
	if lock.Cause == status.RolledBack || (lock.Cause == status.Frozen && current.Lock.Cause != status.RolledBack) {
		current.Lock = lock
	}
	return current
}

// hasEnded reports whether a recorded lock is over, unless the requests still ask for it.
func hasEnded(lock status.Lock, state record.State, requests record.Requests) bool {
	if lock.IsAutomatic {
		return lock.IsOwn() && requests.ResumedAt != state.Rollback.ResumedAt
	}
	return lock.IsOwn() && lock.Cause != status.Promoted
}

// isSameLock is false in the moment between the write of the record and that of the Sync's status.
func isSameLock(recorded status.Lock, sync *v1alpha1.Sync) bool {
	shown := status.LockFromAPI(sync.Status.Lock)
	return recorded.Cause == shown.Cause && (recorded.Cause == status.Promoted || recorded.Revision == shown.Revision)
}

// withSyncObject adds what only the Sync object knows: that no loop can run, or that newer commits changed nothing.
func withSyncObject(current status.Status, sync *v1alpha1.Sync, suspension status.Act) status.Status {
	current.Name, current.Namespace = sync.Name, sync.Namespace
	ready := apimeta.FindStatusCondition(sync.Status.Conditions, meta.ReadyCondition)
	hasNoRunner := current.RunBy == ""
	failedWithoutSteps := ready != nil && ready.Status == metav1.ConditionFalse && len(sync.Status.Steps) == 0
	hasSucceeded := ready != nil && ready.Reason == v1alpha1.ReasonSucceeded
	switch {
	case hasNoRunner && sync.Spec.Suspend:
		return current.Suspend(suspension)
	case hasNoRunner && failedWithoutSteps:
		return withOnlyStep(current, status.Step{
			ID:     status.SpecStep.ID(),
			State:  status.Failed,
			Reason: ready.Message,
			Since:  ready.LastTransitionTime.Time,
		})
	case current.Phase == "" && !hasNoRunner:
		return withoutRecord(current, sync.CreationTimestamp.Time)
	case current.Phase == "":
		step := status.Wait(status.StartStep.ID(), "a controller", "none has started this Sync")
		step.Since = sync.CreationTimestamp.Time
		return withOnlyStep(current, step)
	case current.Phase == status.Ready && hasSucceeded && isSameLock(current.Lock, sync):
		current.Revision = sync.Status.Revision
		current.LastAppliedRevision = sync.Status.LastAppliedRevision
		current.LastAttemptedRevision = sync.Status.LastAttemptedRevision
		current.HealthyRevisions = status.HealthyRevisionsFromAPI(sync.Status.HealthyRevisions)
		if current.Lock.Cause == status.Promoted {
			current.Lock = status.LockFromAPI(sync.Status.Lock)
		}
	}
	return current
}

func withOnlyStep(current status.Status, step status.Step) status.Status {
	return current.WithSteps([]status.Step{step}, 0, time.Time{})
}

// withUnstarted adds the Syncs that have no record.
func withUnstarted(
	ctx context.Context, client *kube.Client, namespace string, recorded []record.Summary,
) ([]record.Summary, error) {
	syncs, err := client.Dynamic.Resource(kube.Syncs).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return recorded, nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing Syncs: %w", err)
	}
	all := slices.Clone(recorded)
	for _, sync := range syncs.Items {
		key := object.Owner{Namespace: sync.GetNamespace(), Name: sync.GetName()}
		if !slices.ContainsFunc(recorded, func(summary record.Summary) bool { return summary.Sync == key }) {
			all = append(all, record.Summary{Sync: key})
		}
	}
	slices.SortFunc(all, func(a, b record.Summary) int { return strings.Compare(a.Sync.String(), b.Sync.String()) })
	return all, nil
}
