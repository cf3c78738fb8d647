package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Rollback says what going back would do.
type Rollback struct {
	From, To string
	// WasUnhealthy says that some sync accepted To, and never became healthy there.
	WasUnhealthy bool
	// Syncs has the sync itself, and those of its descendants that have changed since To.
	Syncs []SyncRollback
}

// SyncRollback is one sync's part of a rollback.
type SyncRollback struct {
	Sync object.Owner
	// Preview is the running process's answer. It is nil if no process runs the sync.
	Preview *history.Preview
	// StaysSuspended marks a child that goes back only once it is resumed.
	StaysSuspended bool
	// Undone are the revisions that the sync has accepted since.
	Undone history.History
}

// Lacks returns an error that says what each sync lacks to go back, or nil.
func (r Rollback) Lacks() (err error) {
	for _, each := range r.Syncs {
		if each.Preview != nil && each.Preview.Lacks != "" {
			err = errors.Join(err, fmt.Errorf("%s cannot go back to %s: %s", each.Sync, r.To, each.Preview.Lacks))
		}
	}
	return err
}

// ChangesNoObject reports whether the two revisions are known to differ in their policy at most.
func (r Rollback) ChangesNoObject() bool {
	return !slices.ContainsFunc(r.Syncs, func(each SyncRollback) bool { return each.Preview == nil || each.Preview.Diff.Total() > 0 })
}

// IsDenied reports whether policy denies some part of the way back.
func (r Rollback) IsDenied() bool {
	return slices.ContainsFunc(r.Syncs, func(each SyncRollback) bool { return each.Preview != nil && len(each.Preview.Denials) > 0 })
}

// PrepareRollback finds the revision to go back to, and asks what that would do. It changes no object.
// to is what a person has typed. With "" it is the last healthy revision before the present one.
// If no process runs a sync, the result has only the recorded changes that would be undone, and the next process
// carries the rollback out. If the running process lacks something, such as a commit while git is down, see Lacks.
func (h Handle) PrepareRollback(ctx context.Context, to string) (Rollback, error) {
	members, err := h.family(ctx)
	if err != nil {
		return Rollback{}, err
	}
	target, err := h.findTarget(members, to)
	if err != nil {
		return Rollback{}, err
	}
	current, err := h.Status(ctx)
	if err != nil {
		return Rollback{}, err
	}
	rollback := Rollback{From: current.Revision, To: target.Revision}
	var asking errgroup.Group
	asking.SetLimit(kube.Concurrency)
	parts := make([]SyncRollback, len(members))
	for i, each := range members {
		then, existed := each.state.History.InForceBefore(target.LeftAt)
		rollback.WasUnhealthy = rollback.WasUnhealthy || (existed && !then.WasHealthy)
		undone := each.state.History.AcceptedSince(target.LeftAt)
		// A child is asked about the last commit that it knows, which renders the same.
		revision := then.Newest()
		if i == 0 {
			revision = target.Revision
		} else if !existed || len(undone) == 0 {
			continue
		}
		shown, err := each.completeStatus(ctx, each.state)
		if err != nil {
			return Rollback{}, errors.Join(err, asking.Wait())
		}
		parts[i] = SyncRollback{Sync: each.Sync, Undone: undone, StaysSuspended: i > 0 && shown.Phase == status.Suspended}
		if parts[i].StaysSuspended {
			continue
		}
		asking.Go(func() (err error) {
			parts[i].Preview, err = each.askPreview(ctx, revision)
			return err
		})
	}
	err = asking.Wait()
	rollback.Syncs = slices.DeleteFunc(parts, func(part SyncRollback) bool { return part.Sync == object.Owner{} })
	return rollback, err
}

func (h Handle) findTarget(members []member, to string) (history.Target, error) {
	var family history.Family
	for _, each := range members {
		family = append(family, each.state.History)
	}
	if accepted := members[0].state.Record.Accepted; accepted.Name != "" && accepted.Commit == "" {
		return history.Target{}, fmt.Errorf("%s reads a folder on disk, which keeps no earlier state", h.Sync.Name)
	}
	seeHistory := "; see `gitops-ops history " + h.Sync.Name + " -n " + h.Sync.Namespace + "`"
	if to == "" {
		target, exists := family.LastHealthy()
		if !exists {
			return target, errors.New(h.Sync.Name + " has no earlier revision that was healthy" + seeHistory)
		}
		return target, nil
	}
	targets := family.Find(to)
	if len(targets) == 0 {
		return history.Target{}, fmt.Errorf("%s has accepted no revision %q%s", h.Sync.Name, to, seeHistory)
	}
	if len(targets) > 1 {
		var names []string
		for _, target := range targets {
			names = append(names, target.Revision)
		}
		slices.Sort(names)
		return history.Target{}, fmt.Errorf("%q names several revisions: %s", to, strings.Join(names, ", "))
	}
	return targets[0], nil
}

// askPreview returns nil if no process runs the sync.
func (h Handle) askPreview(ctx context.Context, revision string) (*history.Preview, error) {
	if err := h.awaitRunner(ctx); errors.Is(err, errNoRunner) {
		return nil, nil //nolint:nilnil // the caller shows the history instead
	} else if err != nil {
		return nil, err
	}
	request := record.PreviewRequest{Token: rand.Text(), Revision: revision}
	if err := h.updateRequests(ctx, func(requests *record.Requests) { requests.Preview = request }); err != nil {
		return nil, err
	}
	var preview history.Preview
	err := record.Follow(ctx, h.Client, h.Sync.Namespace, func() (bool, error) {
		state, err := record.Peek(ctx, h.Client, h.Sync)
		preview = state.Preview
		return preview.Token == request.Token, err
	})
	if err != nil {
		return nil, fmt.Errorf("the process that runs %s has not said what going back would do: %w", h.Sync, err)
	}
	return &preview, h.updateRequests(ctx, func(requests *record.Requests) {
		if requests.Preview == request {
			requests.Preview = record.PreviewRequest{}
		}
	})
}

// RollBack asks the sync to go back, and to stay there. It also ends a suspension, since `resume` would end both.
func (h Handle) RollBack(ctx context.Context, rollback Rollback, act status.Act) (history.Event, error) {
	lock := status.Lock{Cause: status.RolledBack, Revision: rollback.To, From: rollback.From, Act: act}
	event := eventOf(status.SyncRolledBack, "rolled back to "+status.ShortRevision(rollback.To), act)
	return event, h.lock(ctx, event, func(requests *record.Requests) { requests.Rollback = lock })
}

// Freeze keeps the sync at its present revision. It also ends a suspension, since `resume` would end both.
func (h Handle) Freeze(ctx context.Context, act status.Act) (history.Event, error) {
	event := eventOf(status.SyncFrozen, "frozen", act)
	return event, h.lock(ctx, event, func(requests *record.Requests) { requests.Freeze = act })
}

func (h Handle) lock(ctx context.Context, event history.Event, request func(*record.Requests)) error {
	err := h.updateRequests(ctx, func(requests *record.Requests) {
		request(requests)
		requests.Suspended, requests.Suspension = false, status.Act{}
		requests.AddToLog(event)
	})
	if err != nil {
		return err
	}
	return h.unsuspendObject(ctx)
}

// AwaitLock returns once the running process has shown a lock in its status. After a rollback it also waits until each
// sync has accepted or refused the revision, and then a moment more for it to settle.
func (h Handle) AwaitLock(ctx context.Context, act status.Act, syncs []object.Owner) error {
	const timeToSettle = 5 * time.Second
	if err := h.awaitRunner(ctx); err != nil {
		return err
	}
	follow := func(ctx context.Context, isDone func(record.State) bool) error {
		for _, sync := range syncs {
			err := record.Follow(ctx, h.Client, sync.Namespace, func() (bool, error) {
				state, err := record.Peek(ctx, h.Client, sync)
				return isDone(state), err
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := follow(ctx, func(state record.State) bool {
		lock := state.Status.Lock
		isShown := lock.At.Equal(act.At) || lock.At.Equal(act.At.Truncate(time.Second))
		isDecided := lock.Cause == status.Frozen || state.Status.Revision == lock.Revision || state.Status.IsRefused()
		return (isShown && isDecided) || state.Rollback.EndedAt.Equal(act.At)
	})
	if err != nil {
		return err
	}
	settleCtx, cancel := context.WithTimeout(ctx, timeToSettle)
	defer cancel()
	_ = follow(settleCtx, func(state record.State) bool { return state.Settled }) // the status says what is left
	return nil
}

// IsNotRunning reports whether an error says that no process runs the sync.
func IsNotRunning(err error) bool { return errors.Is(err, errNoRunner) }
