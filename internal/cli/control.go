package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// onSync makes a command that acts on the one sync that its argument names.
func (a *app) onSync(command *cobra.Command, run func(context.Context, control.Handle) error) *cobra.Command {
	command.Args = oneArgument("the sync's name")
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		a.announceCluster()
		handle, err := a.connectToSync(args[0])
		if err != nil {
			return err
		}
		return run(command.Context(), handle)
	}
	return command
}

// withRequestTimeout limits a command that makes only short requests to the time of one request.
func withRequestTimeout(run func(context.Context, control.Handle) error) func(context.Context, control.Handle) error {
	return func(ctx context.Context, handle control.Handle) error {
		ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
		defer cancel()
		return run(ctx, handle)
	}
}

func (a *app) approve() *cobra.Command {
	var step, revision, reason string
	command := &cobra.Command{
		Use:   "approve NAME --step ID --reason TEXT",
		Short: "Let one held step go ahead, for one revision",
		Long: `Let one step go ahead, for one revision. The step may be a denial, a prune, a closed window,
or a wait for another object. ` + "`gitops-ops status`" + ` shows the id of each step.

The step "revision" stands for a whole revision that waits for approval. It also needs --revision,
so that you approve exactly the change that you have read.

The approval is recorded with your name and your reason, and announced as an Event.`,
		Example: `  gitops-ops approve platform --step prune:all --reason 'the shop is closed for good'`,
	}
	command.Flags().StringVar(&step, "step", "", "id of the step (required)")
	command.Flags().StringVar(&revision, "revision", "",
		"approve only if the step is held for this revision (required with --step revision)")
	command.Flags().StringVar(&reason, "reason", "", "why the step is safe (required)")
	return a.onSync(command, withRequestTimeout(func(ctx context.Context, handle control.Handle) error {
		if step == "" {
			return errors.New("--step is required, and so is --reason")
		}
		if err := checkReason(reason, true); err != nil {
			return err
		}
		approval, err := handle.Approve(ctx, status.ParseStepID(step), revision, reason)
		if err != nil {
			return err
		}
		a.emitEvent(ctx, handle, approval.Event())
		if approval.Diff != nil {
			if err := printQuoted(a.stdout, styleFor(a.stdout).Diff(approval.Revision.Name, *approval.Diff)); err != nil {
				return err
			}
		}
		return a.println(approval.String() + hintIfNotRunning(ctx, handle, approval.Approval))
	}))
}

func checkReason(reason string, isRequired bool) error {
	if isRequired && strings.TrimSpace(reason) == "" {
		return errors.New("--reason is required: it goes into the history")
	}
	if len(reason) > control.MaxReasonBytes {
		return errors.New("--reason may have at most 500 bytes")
	}
	return nil
}

// newAct returns the caller's act, from the flags --reason and --until.
func newAct(ctx context.Context, handle control.Handle, reason string, needsReason bool, until string) (status.Act, error) {
	end, err := parseUntil(until, time.Now())
	if err := errors.Join(checkReason(reason, needsReason), err); err != nil {
		return status.Act{}, err
	}
	return handle.NewAct(ctx, reason, end), nil
}

func (a *app) emitEvent(ctx context.Context, handle control.Handle, event history.Event) {
	if err := handle.EmitEvent(ctx, event); err != nil {
		a.warn("it is recorded, but its Event is not: " + err.Error())
	}
}

func hintIfNotRunning(ctx context.Context, handle control.Handle, approval status.Approval) string {
	if holder, err := handle.Client.Lease(handle.Sync).Holder(ctx); err != nil || holder != "" {
		return ""
	}
	next := "sync"
	if approval.Revision.Name == reconcile.Deletion {
		next = "delete --prune"
	}
	return "\nno process runs " + handle.Sync.Name + " now; the next `gitops-ops " + next + "` acts on it"
}

func (a *app) reconcile() *cobra.Command {
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "reconcile NAME",
		Short: "Make a running sync fetch and retry now, and wait for the result",
		Long: `Make a running sync fetch its source and retry its failed steps now, and wait for the result.
The controller, or ` + "`gitops-ops sync --watch`" + `, must be running the sync.`,
		Example: `  gitops-ops reconcile platform`,
	}
	command.Flags().DurationVar(&timeout, "timeout", defaultTimeout, "how long to wait")
	outputFormat := addFormatFlag(command)
	return a.onSync(command, func(ctx context.Context, handle control.Handle) error {
		waitCtx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		progress, stopProgress := a.startProgress()
		progress.DelaysRejections = true
		current, err := handle.Reconcile(waitCtx, progress)
		stopProgress()
		if err != nil {
			return err
		}
		if err := a.printStatus(current, *outputFormat); err != nil {
			return err
		}
		if current.HasStep(status.DenialStep) {
			return exitCodeError{status: exitDenied}
		}
		if current.HasStep(status.SourceStep) || current.HasStep(status.RenderStep) {
			return exitCodeError{status: exitError}
		}
		return requireReady(current)
	})
}

func (a *app) suspend() *cobra.Command {
	var reason, until string
	command := &cobra.Command{
		Use:   "suspend NAME",
		Short: "Stop applying, repairing and pruning, until resume",
		Long: `Stop all applying, drift repair and pruning, so that you can edit the objects by hand.
The command returns when the sync has stopped and has freed its Lease.

To keep new commits out while drift is still repaired, use ` + "`gitops-ops freeze`" + ` instead.`,
		Example: `  gitops-ops suspend platform --reason 'repairing the database' --until 2h`,
	}
	command.Flags().StringVar(&reason, "reason", "", "reason to show in the status and the history")
	command.Flags().StringVar(&until, "until", "", "when to resume: "+timeForms)
	return a.onSync(command, withRequestTimeout(func(ctx context.Context, handle control.Handle) error {
		act, err := newAct(ctx, handle, reason, false, until)
		if err != nil {
			return err
		}
		event, err := handle.Suspend(ctx, act)
		if err != nil {
			return err
		}
		a.emitEvent(ctx, handle, event)
		for _, group := range handle.RollingGroups(ctx) {
			a.warn("the group " + group + " is in the middle of a roll. " +
				"While the sync is suspended, a pod that is lost may return with the new content, even if that fails. " +
				"To be safe from that, revert the commit before you suspend")
		}
		return a.println("suspended " + handle.Sync.Name + status.Act{Until: act.Until}.Details())
	}))
}

func (a *app) resume() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use:   "resume NAME",
		Short: "End a suspension, a freeze or a rollback, and follow git again",
		Long: `End a suspension, a freeze or a rollback. The sync applies the newest revision again,
and undoes edits that were made by hand to the fields that git sets.`,
		Example: `  gitops-ops resume platform --reason 'the fix is merged'`,
	}
	command.Flags().StringVar(&reason, "reason", "", "reason to show in the history")
	return a.onSync(command, withRequestTimeout(func(ctx context.Context, handle control.Handle) error {
		act, err := newAct(ctx, handle, reason, false, "")
		if err != nil {
			return err
		}
		before, _ := handle.Status(ctx) // Resume reports a sync that cannot be read
		event, err := handle.Resume(ctx, act)
		if err != nil {
			return err
		}
		a.emitEvent(ctx, handle, event)
		if lock := before.Lock; lock.Cause != "" && lock.Cause != status.Promoted && !lock.IsOwn() {
			a.warn("its ancestor still has it " + lock.Describe(handle.Sync))
		} else if lock.Cause == status.RolledBack {
			a.warn("the rollback has ended, so the sync follows git again")
		}
		return a.println("resumed " + handle.Sync.Name)
	}))
}

func (a *app) delete() *cobra.Command {
	var timeout time.Duration
	var prune bool
	command := &cobra.Command{
		Use:   "delete NAME",
		Short: "Stop a sync and remove its record, and leave its objects running",
		Long: `Stop a sync and remove its record. Its objects keep running, and any sync may adopt them.

With --prune, the objects are deleted too, in reverse order, even if the Sync has prune: false.
Deleting stored data still needs approval. The record stays until every object is gone,
so approve the step and run the command again, with --prune.`,
		Example: `  gitops-ops delete platform
  gitops-ops delete platform --prune`,
	}
	command.Flags().BoolVar(&prune, "prune", false, "delete the sync's objects too")
	command.Flags().DurationVar(&timeout, "timeout", defaultTimeout, "how long to wait")
	return a.onSync(command, func(ctx context.Context, handle control.Handle) error {
		sync, err := handle.Object(ctx)
		if err != nil {
			return err
		}
		if !prune {
			a.warnOfAbandonedPrune(ctx, handle)
		}
		if sync != nil {
			return a.deleteObject(ctx, handle, sync, prune, timeout)
		}
		return a.deleteRecord(ctx, handle, prune, timeout)
	})
}

// warnOfAbandonedPrune names what is left if a deletion with --prune has begun, and is now ended without it.
func (a *app) warnOfAbandonedPrune(ctx context.Context, handle control.Handle) {
	current, _ := handle.Status(ctx) // the deletion reports a sync that cannot be read
	if current.Revision != reconcile.Deletion {
		return
	}
	var left []string
	for _, step := range current.Steps {
		if step.ID.Kind == status.PruneStep {
			left = append(left, step.ID.Subject)
		}
	}
	if len(left) > 0 {
		a.warn("an earlier `delete --prune` has deleted some of its objects. Without --prune, these stay even if " +
			"their deletion is approved: " + status.Abridge(strings.Join(left, ", ")))
	}
}

// deleteRecord deletes a sync that has no Sync object. No controller runs such a sync, so this process does the work.
func (a *app) deleteRecord(ctx context.Context, handle control.Handle, prune bool, timeout time.Duration) error {
	sync := &v1alpha1.Sync{ObjectMeta: metav1.ObjectMeta{Namespace: handle.Sync.Namespace, Name: handle.Sync.Name}}
	sync.Spec.Timeout = &metav1.Duration{Duration: timeout}
	resolved, err := spec.Resolve(sync, spec.Caller{})
	if err != nil {
		return err
	}
	progress, stopProgress := a.startProgress()
	options := reconcile.Options{Options: resolved, Sink: withoutReadySink{progress}}
	outcome, err := reconcile.Delete(ctx, handle.Client, options, prune)
	stopProgress()
	switch {
	case err != nil:
		return err
	case !outcome.Deleted:
		return a.reportOutcome(ctx, outcome, timeout, textFormat)
	}
	return a.printDeleted(handle, prune)
}

// deleteObject deletes a Sync object, and waits for the controller to finish with it.
func (a *app) deleteObject(
	ctx context.Context, handle control.Handle, sync *v1alpha1.Sync, prune bool, timeout time.Duration,
) error {
	waitCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	gone, err := handle.DeleteObject(waitCtx, sync, prune)
	if err != nil {
		return err
	}
	if gone {
		return a.printDeleted(handle, prune)
	}
	current, err := handle.Status(ctx)
	if errors.Is(err, record.ErrNoSync) { // the controller has finished meanwhile
		return a.printDeleted(handle, prune)
	}
	if err != nil {
		return err
	}
	if err := a.printStatus(current, textFormat); err != nil {
		return err
	}
	return exitCodeError{exitUnhealthy, "the Sync stays until its objects are gone; the controller goes on with that"}
}

func (a *app) printDeleted(handle control.Handle, prune bool) error {
	if prune {
		return a.println("deleted " + handle.Sync.Name + ", and those of its objects that may be pruned")
	}
	return a.println("deleted " + handle.Sync.Name + "; its objects are left running")
}

// withoutReadySink keeps a deletion from announcing that zero objects are healthy.
type withoutReadySink struct{ status.Sink }

func (w withoutReadySink) Status(current status.Status) {
	if current.Phase == status.Ready {
		current.Phase = status.Reconciling
	}
	w.Sink.Status(current)
}
