package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Suspend stops all enforcement, and returns once no process holds the sync's Lease.
func (h Handle) Suspend(ctx context.Context, act status.Act) (history.Event, error) {
	event := eventOf(status.SyncSuspended, "suspended", act)
	if err := h.markSuspended(ctx, act, event); err != nil {
		return event, err
	}
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		holder, err := h.Client.Lease(h.Sync).Holder(ctx)
		return holder == "", err
	})
	if err != nil {
		return event, fmt.Errorf("the sync is marked as suspended, but its Lease is not yet free: %w", err)
	}
	return event, nil
}

// markSuspended suspends a Sync object by its spec, which leaves the command line free to run the sync meanwhile.
// It writes to the record if there is no Sync object, if a process runs the sync in spite of the spec,
// or if the suspension is to end by itself.
func (h Handle) markSuspended(ctx context.Context, act status.Act, event history.Event) error {
	sync, err := h.Object(ctx)
	holder, _ := h.Client.Lease(h.Sync).Holder(ctx) // the wait in Suspend reports errors of the Lease
	if err != nil {
		return err
	}
	runsInSpiteOfSpec := sync != nil && sync.Spec.Suspend && holder != ""
	isByRecord := sync == nil || runsInSpiteOfSpec || !act.Until.IsZero()
	if sync != nil && sync.Spec.Suspend && !act.Until.IsZero() {
		return errors.New("its spec.suspend is set, so the suspension would not end at that time; resume it first")
	}
	err = h.updateRequests(ctx, func(requests *record.Requests) {
		requests.Suspended, requests.Suspension = isByRecord || requests.Suspended, act
		requests.AddToLog(event)
	})
	// A Sync that has never run has no record.
	if isByRecord || (err != nil && !errors.Is(err, record.ErrNoSync)) {
		return err
	}
	return h.patchSpec(ctx, `"suspend":true`)
}

// RollingGroups names the groups that are in the middle of a roll.
// There, a lost pod would come back with content that some member has not been given yet.
func (h Handle) RollingGroups(ctx context.Context) []string {
	state, _ := record.Peek(ctx, h.Client, h.Sync) // without a record, there are none
	return RollingGroups(state.Record)
}

// RollingGroups is Handle.RollingGroups for a record that has been read.
func RollingGroups(stored plan.Record) (groups []string) {
	for _, name := range slices.Sorted(maps.Keys(stored.Groups)) {
		memory := stored.Groups[name]
		if len(memory.KnownGood) > 0 && !memory.FailedRoll.IsInForce() {
			groups = append(groups, name)
		}
	}
	return groups
}

// Resume ends a suspension, a freeze and a rollback.
func (h Handle) Resume(ctx context.Context, act status.Act) (history.Event, error) {
	event := eventOf(status.SyncResumed, "resumed", act)
	sync, err := h.Object(ctx)
	if err != nil {
		return event, err
	}
	err = h.updateRequests(ctx, func(requests *record.Requests) {
		requests.Suspended, requests.Suspension = false, status.Act{}
		requests.Freeze, requests.Rollback = status.Act{}, status.Lock{}
		requests.ResumedAt = act.At.Format(time.RFC3339Nano)
		requests.AddToLog(event)
	})
	hasNeverRun := sync != nil && errors.Is(err, record.ErrNoSync)
	if err != nil && !hasNeverRun {
		return event, err
	}
	return event, h.unsuspendObject(ctx)
}

func (h Handle) unsuspendObject(ctx context.Context) error {
	sync, err := h.Object(ctx)
	if sync == nil || !sync.Spec.Suspend {
		return err
	}
	return h.patchSpec(ctx, `"suspend":null`)
}
