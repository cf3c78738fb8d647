package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Deletion is the revision of a sync that is being deleted with its objects. It renders nothing.
const Deletion = "deletion"

// Delete stops the process that runs a sync, and removes its record. It does not use options.Source.
//
// With prune, the record stays for as long as one of the sync's objects does, and the outcome says which objects.
// With Watch as well, Delete waits for those objects to go.
//
// An error together with Outcome.Deleted means that only the record or the Lease remains. The next Delete removes it.
func Delete(ctx context.Context, client *kube.Client, options Options, prune bool) (Outcome, error) {
	_, err := record.Peek(ctx, client, options.Sync)
	if errors.Is(err, record.ErrNoSync) {
		return Outcome{}, cmp.Or(removeLeftovers(ctx, client, options.Sync), err)
	}
	isHarmlessDamage := !prune && errors.Is(err, record.ErrDamaged)
	if err != nil && !isHarmlessDamage {
		return Outcome{}, record.ExplainDamage(err, options.Sync)
	}

	options.Settings = options.ForDeletion()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r, waitCtx, stop := newRunner(ctx, client, options, deleting, func() {})
	defer stop()
	deleteAt := r.Clock.Now().UTC().Format(time.RFC3339Nano)
	err = record.UpdateRequests(ctx, client, options.Sync, func(requests *record.Requests) { requests.DeleteAt = deleteAt })
	if err != nil {
		return Outcome{}, err
	}
	watchCtx, stopWatchingRecord := context.WithCancel(ctx)
	defer stopWatchingRecord()
	if prune && options.Watch {
		go cancelWhenRecordIsGone(watchCtx, client, options.Sync, cancel)
	}

	var outcome Outcome
	err = r.withLease(ctx, waitCtx, func(ctx context.Context) (err error) {
		if prune {
			outcome, err = r.pruneAll(ctx)
		} else {
			err = r.orphanAll(ctx)
			outcome.Deleted = err == nil
		}
		if !outcome.Deleted {
			return err
		}
		stopWatchingRecord()
		return record.NewStore(client, options.Sync).Delete(ctx)
	})
	if err != nil || !outcome.Deleted {
		return outcome, err
	}
	return outcome, client.Lease(options.Sync).Delete(ctx)
}

// cancelWhenRecordIsGone ends a deletion if the record disappears, as it does when its namespace is deleted.
// Otherwise a held prune would block the deletion of that namespace for ever.
func cancelWhenRecordIsGone(
	ctx context.Context, client *kube.Client, sync object.Owner, cancel context.CancelCauseFunc,
) {
	isGone := func() (bool, error) {
		_, err := record.Peek(ctx, client, sync)
		return errors.Is(err, record.ErrNoSync), nil
	}
	err := record.Follow(ctx, client, sync.Namespace, isGone)
	if err == nil && ctx.Err() == nil {
		cancel(record.ErrNoSync)
	}
}

// removeLeftovers finishes a deletion that was interrupted after it had removed the record's head.
func removeLeftovers(ctx context.Context, client *kube.Client, sync object.Owner) error {
	requests, _ := record.ReadRequests(ctx, client, sync) // the missing head is the error to report
	if requests.DeleteAt == "" {
		return nil
	}
	if err := client.Lease(sync).Delete(ctx); err != nil {
		return err
	}
	return record.NewStore(client, sync).Delete(ctx)
}

// pruneAll runs a loop on a revision that has no objects.
func (r *runner) pruneAll(ctx context.Context) (Outcome, error) {
	l, err := newLoop(ctx, r)
	if err != nil {
		return Outcome{}, err
	}
	l.requests, err = record.ReadRequests(ctx, r.home, r.Sync)
	if err != nil {
		return Outcome{}, err
	}
	if l.state.Attempted.Name != Deletion {
		l.state.Attempted = status.Revision{Name: Deletion, Sequence: l.state.Attempted.Sequence + 1}
	}
	if err := l.enforce(ctx, l.trustedRecord(nil).Dismantle(l.state.Attempted), l.state.History); err != nil {
		return Outcome{}, err
	}
	l.intake.triedSource = true
	l.intake.anyRevisionPassed = true
	outcome, err := l.run(ctx)
	outcome.Deleted = err == nil && outcome.Status.Phase == status.Ready
	return outcome, err
}

// orphanAll prepares the sync's objects to be left in the cluster.
// It runs the hooks that are owed, and writes the final form of each object that is in a temporary form.
func (r *runner) orphanAll(ctx context.Context) error {
	state, err := r.loadRecord(ctx, record.NewGuardedStore(r.home, r.Sync, r.Guard))
	if err != nil && !errors.Is(err, record.ErrDamaged) {
		return err
	}
	if state.Cluster != r.Cluster {
		return nil
	}
	if state.Doubt.Unverified {
		r.Sink.Event(status.Warn(
			"the controller did not write the record, so the objects are left exactly as they are"))
		return nil
	}
	worker := apply.Worker{Writer: apply.Writer{Client: r.Target, Owner: r.Sync}}
	r.runOwedHooks(ctx, worker, state.Record)
	return r.writeFinalForms(ctx, worker, state)
}

func (r *runner) writeFinalForms(ctx context.Context, worker apply.Worker, state record.State) error {
	discover := sync.OnceValue(func() error { return r.Target.Discover(ctx) })
	for id, entry := range state.Record.Entries {
		if !mayHaveTemporaryForm(entry) {
			continue
		}
		if err := discover(); err != nil {
			return err
		}
		warning, err := worker.LetGo(ctx, entry, state.Key)
		if warning != "" {
			r.Sink.Event(status.Warn(warning))
		}
		// An account that has lost its rights must not make the sync undeletable.
		if apierrors.IsForbidden(err) {
			r.Sink.Event(status.Warn(id.String() + " is left without its final form: " + err.Error()))
		} else if err != nil {
			return fmt.Errorf("giving %s its final form: %w", id, err)
		}
	}
	return nil
}

func mayHaveTemporaryForm(entry *plan.Entry) bool {
	// A group's member may have been written just before the last process was killed, so its entry proves nothing.
	if entry.Decision.Member != nil {
		return true
	}
	if entry.Applied == nil {
		return false
	}
	return entry.Applied.Staged || entry.Applied.Form != ""
}

// runOwedHooks tries once each postRestart that a sync still owes when it is deleted.
func (r *runner) runOwedHooks(ctx context.Context, w apply.Worker, record plan.Record) {
	for group, memory := range record.Groups {
		for member, intent := range memory.Intents {
			if intent.Owed == nil {
				continue
			}
			answer := w.RunOwedHook(ctx, member, intent)
			if answer.Outcome != call.Yes {
				r.Sink.Event(status.Warn("group " + group + ": the postRestart owed for " + member.Name +
					" failed, and is left to you: " + answer.Detail))
			}
		}
	}
}
