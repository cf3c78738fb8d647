// Package cli is the command line. It takes arguments, flags and the environment, and runs the command.
// It prints the result, and returns the exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/report"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/sandbox"
)

const defaultNamespace = "gitops-ops-system"

// The exit statuses, beyond 0.
const (
	exitUnhealthy = 1
	exitChanges   = 1
	exitError     = 2
	exitDenied    = 3
)

// exitCodeError ends a command with the given exit status. Any other error gives exitError or exitDenied.
// Its message may be empty.
type exitCodeError struct {
	status  int
	message string
}

func (e exitCodeError) Error() string { return e.message }

// app is what all commands share.
type app struct {
	stdout, stderr *os.File

	kubeconfig, context, namespace string
}

// Main runs the command in os.Args and returns its exit status.
func Main() int {
	sandbox.ServeIfChild()
	klog.SetLogger(logr.Discard()) // what client-go would log reaches the user as a step's reason
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills

	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	err := a.root().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		_ = printQuoted(a.stderr, "error: "+report.Clean(err.Error())+"\n") // there is nowhere else to say it
	}
	var exit exitCodeError
	var denied revision.Denied
	switch {
	case errors.As(err, &exit):
		return exit.status
	case errors.As(err, &denied):
		return exitDenied
	}
	return exitError
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "gitops-ops",
		Short: "Keep a Kubernetes cluster equal to a git repository, by a safe route",
		Long: `gitops-ops keeps a Kubernetes cluster equal to a git repository, by a safe route.

Exit status: 0 done; 1 not healthy, or diff found changes; 2 any other error; 3 denied by policy.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		// pflag quotes the value, and a mirror's URL may hold a password.
		if invalid, found := errors.AsType[*pflag.InvalidValueError](err); found && invalid.GetFlag().Name == "mirror" {
			err = fmt.Errorf("--mirror: %w", invalid.Unwrap())
		}
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, then ~/.kube/config)")
	flags.StringVar(&a.context, "context", "", "kubeconfig context")
	flags.StringVarP(&a.namespace, "namespace", "n", defaultNamespace, "namespace that holds the sync's record")
	flags.Var(limit.Flag{}, "limit", "change a limit on input, such as file-size=64Mi; may be repeated")
	completions := cobra.FixedCompletions(strings.Split(limit.Settings(), ","), cobra.ShellCompDirectiveNoFileComp)
	_ = root.RegisterFlagCompletionFunc("limit", completions) // the flag exists
	root.AddCommand(
		withRenderLimits(a.render()),
		withRenderLimits(a.diff()),
		a.sync(),
		a.status(),
		a.ui(),
		a.approve(),
		a.reconcile(),
		a.history(),
		a.rollback(),
		a.freeze(),
		a.suspend(),
		a.resume(),
		a.delete(),
		a.controller(),
		a.install(),
		a.policy(),
		a.importFrom(),
		a.version(),
	)
	return root
}

// oneArgument requires exactly one argument. what describes it, for the error.
func oneArgument(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument, %s, and got %d; see `%s --help`",
				command.Name(), what, len(args), command.CommandPath())
		}
		return nil
	}
}
