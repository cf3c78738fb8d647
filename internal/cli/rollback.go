package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

func (a *app) rollback() *cobra.Command {
	var to, reason string
	var dryRun bool
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "rollback NAME --reason TEXT",
		Short: "Return to the last healthy revision, and stay there",
		Long: `Print the diff to the last healthy revision before the present one, and return to that revision.
The rollback passes through policy and follows the same safe order as any commit.

Child Syncs that read the same commits go back too. A suspended sync starts running again.

The sync stays at that revision until you run ` + "`gitops-ops resume`" + `, or until a commit renders the same objects.`,
		Example: `  gitops-ops rollback platform --dry-run
  gitops-ops rollback platform --reason 'checkout fails since 14:05'`,
	}
	flags := command.Flags()
	flags.StringVar(&to, "to", "", "hash or tag of the revision to return to; it must be in the history")
	flags.StringVar(&reason, "reason", "", "reason to show in the history (required, except with --dry-run)")
	flags.BoolVar(&dryRun, "dry-run", false, "only print the diff")
	flags.DurationVar(&timeout, "timeout", 3*time.Minute, "how long to wait for the sync's answer")
	return a.onSync(command, func(ctx context.Context, handle control.Handle) error {
		if err := checkReason(reason, !dryRun); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		rollback, err := handle.PrepareRollback(ctx, to)
		if err != nil {
			return err
		}
		if err := rollback.Lacks(); err != nil {
			return fmt.Errorf("%w\nNothing was changed", err)
		}
		if err := printQuoted(a.stdout, a.describeRollback(rollback)); err != nil {
			return err
		}
		if !dryRun {
			return a.rollBack(ctx, handle, rollback, reason)
		}
		if rollback.IsDenied() {
			return exitCodeError{status: exitDenied}
		}
		return nil
	})
}

func (a *app) describeRollback(rollback control.Rollback) string {
	var text strings.Builder
	style := styleFor(a.stdout)
	line := func(format string, args ...any) { fmt.Fprintln(&text, report.Clean(fmt.Sprintf(format, args...))) }
	line("From %s back to %s", rollback.From, rollback.To)
	for _, each := range rollback.Syncs {
		if each.Preview == nil {
			if each.StaysSuspended {
				line("%s is suspended. Once it is resumed, it undoes these changes:", each.Sync)
			} else {
				line("No process runs %s, so it is not yet known whether it has that commit. It would undo these changes:", each.Sync)
			}
			for _, entry := range slices.Backward(each.Undone) {
				text.WriteString(style.Diff(status.ShortRevision(entry.Revision), entry.Diff))
			}
			continue
		}
		text.WriteString(style.Diff(each.Sync.String(), each.Preview.Diff))
		for _, task := range each.Preview.Tasks {
			line("warning: %s has run since then, and its work is not undone; a commit that brings it back runs it again", task)
		}
		for _, change := range each.Preview.Diff.Changes {
			if change.Object.IsSync() && change.Action == history.Removed {
				line("warning: the objects of %s go with it only under `deletionPolicy: Delete`", change.Object)
			}
		}
		for _, denial := range each.Preview.Denials {
			line("denied: %s", denial)
		}
	}
	if rollback.WasUnhealthy {
		line("warning: %s never became wholly healthy", rollback.To)
	}
	if rollback.ChangesNoObject() {
		line("warning: at most the policy differs; --to names an earlier revision")
	}
	return text.String()
}

func (a *app) rollBack(ctx context.Context, handle control.Handle, rollback control.Rollback, reason string) error {
	act := handle.NewAct(ctx, reason, time.Time{})
	event, err := handle.RollBack(ctx, rollback, act)
	if err != nil {
		return err
	}
	a.emitEvent(ctx, handle, event)
	syncs := []object.Owner{handle.Sync}
	for _, each := range rollback.Syncs[1:] {
		if each.Preview != nil {
			syncs = append(syncs, each.Sync)
		}
	}
	err = handle.AwaitLock(ctx, act, syncs)
	if control.IsNotRunning(err) {
		return a.println("the rollback is recorded. No process runs " + handle.Sync.Name + " now; the next one carries it out")
	}
	if err != nil {
		return fmt.Errorf("the rollback is recorded, but is not yet under way: %w", err)
	}
	current, err := handle.Status(ctx)
	if err != nil {
		return err
	}
	if err := a.printStatus(current, textFormat); err != nil {
		return err
	}
	switch {
	case rollback.IsDenied() || current.HasStep(status.DenialStep):
		return exitCodeError{exitDenied, "policy denies the way back. No new commit is taken meanwhile; approve the denial, or resume"}
	case current.IsRefused():
		return exitCodeError{status: exitError}
	}
	return checkSuspendedChildren(rollback)
}

// checkSuspendedChildren fails for a child that has not gone back. Resuming it would undo someone's edits by hand.
func checkSuspendedChildren(rollback control.Rollback) (err error) {
	for _, each := range rollback.Syncs {
		if each.StaysSuspended {
			err = errors.Join(err, fmt.Errorf("%s is suspended, and has not gone back; run `gitops-ops resume %s -n %s`",
				each.Sync, each.Sync.Name, each.Sync.Namespace))
		}
	}
	return err
}

func (a *app) freeze() *cobra.Command {
	var reason, until string
	command := &cobra.Command{
		Use:   "freeze NAME --reason TEXT",
		Short: "Take no new revision, and go on repairing drift",
		Long: `Stay at the present revision until the time of --until, or until you run ` + "`gitops-ops resume`" + `.
Drift is still repaired, and a revision that is under way is finished.

Child Syncs that read the same commits are frozen too. A suspended sync starts running again.`,
		Example: `  gitops-ops freeze platform --reason 'the sale' --until 72h`,
	}
	command.Flags().StringVar(&reason, "reason", "", "reason to show in the status and the history (required)")
	command.Flags().StringVar(&until, "until", "", "when the freeze ends: "+timeForms)
	return a.onSync(command, withRequestTimeout(func(ctx context.Context, handle control.Handle) error {
		act, err := newAct(ctx, handle, reason, true, until)
		if err != nil {
			return err
		}
		event, err := handle.Freeze(ctx, act)
		if err != nil {
			return err
		}
		a.emitEvent(ctx, handle, event)
		// A later process reads the freeze first, and one that is rolled back shows it only once that has ended.
		holder, _ := handle.Client.Lease(handle.Sync).Holder(ctx)
		if current, _ := handle.Status(ctx); holder != "" && current.Lock.Cause != status.RolledBack {
			if err := handle.AwaitLock(ctx, act, []object.Owner{handle.Sync}); err != nil && !control.IsNotRunning(err) {
				return fmt.Errorf("the freeze is recorded, but the sync has not confirmed it: %w", err)
			}
		}
		return a.println(handle.Sync.Name + " is " + event.Message)
	}))
}
