package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/notify"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/report"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

const defaultTimeout = v1alpha1.DefaultTimeout

// lastMessagesTimeout is how long a run that ends waits for its channels and its forge.
const lastMessagesTimeout = 10 * time.Second

type syncFlags struct {
	spec         *specFlags
	git          gitFlags
	renderEnv    renderEnvFlags
	renderLimits limitFlags
	platformDir  string
	watch        bool
	reconfigure  bool
	format       *format
}

func (a *app) sync() *cobra.Command {
	var f syncFlags
	command := &cobra.Command{
		Use:   "sync URL|DIR --name NAME",
		Short: "Make the cluster equal to a repository, once or continually",
		Long: `Make the cluster equal to a repository. Nothing needs to be installed in the cluster.
To see first what would change, run ` + "`gitops-ops diff --live`" + `.

  1. Fetch the revision, render it, and check it against policy. If that fails, nothing changes.
  2. Record the revision in Secrets, in the namespace of -n.
  3. Apply each object as soon as the objects that it depends on are healthy.
  4. When all objects are healthy, delete those that the revision no longer has.

Without --watch, the command ends when all objects are healthy, when every open step has failed or
needs approval, or at the timeout. With --watch, it follows new commits and repairs drift until Ctrl-C.

-n does not move the objects. An object that names no namespace goes to --target-namespace, or else to default.

If the sync exists with another repository, branch, path, target namespace or set of variables,
the command changes nothing. Pass --reconfigure to make such a change on purpose.

URL is a git repository, or oci://HOST/PATH for an artifact in a registry.
DIR is read as it is on disk, unless it is a bare repository or you give a branch, tag or commit.

For a private repository, set these environment variables:
  GITOPS_OPS_GIT_USERNAME    the user, over HTTPS
  GITOPS_OPS_GIT_PASSWORD    that user's password or access token
  GITOPS_OPS_GIT_TOKEN       a bearer token, in place of those two
  GITOPS_OPS_SSH_PASSPHRASE  the passphrase of --ssh-key-file`,
		Example: `  gitops-ops sync ./deploy --name dev
  gitops-ops sync https://example.com/platform.git --name platform --path clusters/prod --watch`,
		Args: func(command *cobra.Command, args []string) error {
			if f.spec.file != "" && len(args) == 0 {
				return nil
			}
			return oneArgument("a git URL or a directory")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			a.announceCluster()
			location := ""
			if len(args) > 0 {
				location = args[0]
			}
			return a.runSync(command.Context(), location, &f)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&f.watch, "watch", false, "keep running, follow new commits and repair drift")
	flags.BoolVar(&f.reconfigure, "reconfigure", false,
		"let an existing sync change its repository, branch, path, manifest or target namespace, or lose a variable")
	f.spec = newSpecFlags(flags)
	f.spec.addName("name of the sync; it owns the objects that it applies (required)")
	f.spec.addTimes()
	f.spec.addRef()
	f.spec.addSubmodules("read the repository's submodules too")
	f.spec.addVerify()
	f.git.register(flags)
	f.renderEnv.register(flags)
	addPlatformFlag(flags, &f.platformDir)
	f.renderLimits.registerForChildren(flags)
	f.format = addFormatFlag(command)
	return command
}

func (a *app) runSync(ctx context.Context, location string, f *syncFlags) error {
	run, err := a.describeSync(location, f)
	if err != nil {
		return err
	}
	home, options, err := a.openSync(ctx, run, f)
	if err != nil {
		return err
	}
	defer options.Source.Close()
	if options.Cluster != "" {
		fmt.Fprintln(a.stderr, report.Clean("the objects go to the server "+options.Cluster))
	}
	options.Setup = f.setup(run, options.URL)
	if err := f.checkAgainstExisting(ctx, home, run, &options); err != nil {
		return err
	}
	progress, stopProgress := a.startProgress()
	options.Sink = progress
	progress.DelaysRejections = !f.watch && *f.format == textFormat
	options.WatchSoaks = watchSoaks(home, run.Sync, options)
	hub := notify.NewHub(notify.Options{Warn: func(_ object.Owner, event status.Event) { progress.Event(event) }})
	options.Notifier = hub
	options.Warnings = append(options.Warnings, notify.CheckChannels(options.Channels)...)
	outcome, err := reconcile.Run(ctx, home, options)
	closeCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastMessagesTimeout)
	defer cancel()
	hub.Close(closeCtx)
	stopProgress()
	switch {
	case err != nil:
		return err
	case outcome.Deleted && f.watch:
		return a.println("stopped: " + options.Sync.Name + " is being deleted")
	case outcome.Deleted:
		return exitCodeError{exitUnhealthy, options.Sync.Name + " is being deleted"}
	case f.watch:
		progress.Event(status.Inform("stopped; the next run goes on from here"))
		return nil
	}
	return a.reportOutcome(ctx, outcome, options.Timeout, *f.format)
}

// reportOutcome prints how a run ended, and chooses the exit status.
func (a *app) reportOutcome(
	ctx context.Context, outcome reconcile.Outcome, timeout time.Duration, outputFormat format,
) error {
	_, isDenied := errors.AsType[revision.Denied](outcome.Rejection)
	problems, hasProblems := errors.AsType[object.Problems](outcome.Rejection)
	shown := outcome.Status
	if outcome.Rejection != nil && !isDenied && !hasProblems && outputFormat == textFormat {
		shown = withoutSourceStep(shown)
	}
	if shown.Phase != "" {
		if err := a.printStatus(shown, outputFormat); err != nil {
			return err
		}
	}
	attempted := outcome.Status.LastAttemptedRevision
	switch {
	case isDenied:
		return exitCodeError{exitDenied, "policy denies " + attempted + ", so nothing of it was applied"}
	case hasProblems:
		return fmt.Errorf("%s has %s, so nothing of it was applied", attempted, status.Count(len(problems), "error"))
	case outcome.Rejection != nil:
		return outcome.Rejection
	case outcome.Status.Lock.Cause == status.RolledBack:
		return exitCodeError{exitUnhealthy, "the sync is rolled back, so what git has now is not applied"}
	case outcome.Status.Lock.Cause == status.Frozen && attempted != outcome.Status.Revision:
		return exitCodeError{exitUnhealthy, "the sync is frozen, so " + attempted + " was not applied"}
	case outcome.Status.Phase == status.Ready: // even if a signal or the timeout came while the status was being stored
		return nil
	case ctx.Err() != nil:
		return exitCodeError{exitUnhealthy, "interrupted; the next run goes on from here"}
	case outcome.TimedOut:
		return exitCodeError{exitUnhealthy, fmt.Sprintf("not healthy after %s; the next run goes on from here", timeout)}
	}
	return requireReady(outcome.Status)
}

// withoutSourceStep is for a status that is followed by the source's error.
func withoutSourceStep(current status.Status) status.Status {
	current.Steps = slices.DeleteFunc(slices.Clone(current.Steps), func(step status.Step) bool {
		return step.ID.Kind == status.SourceStep
	})
	return current
}
