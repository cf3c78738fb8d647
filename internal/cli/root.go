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
	"k8s.io/klog/v2"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/report"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/sandbox"
)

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

// Commands returns the tree of commands, from which the manual's reference is written.
func Commands() *cobra.Command {
	return (&app{stdout: os.Stdout, stderr: os.Stderr}).root()
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false // the help lists commands in the order of their use
	root := &cobra.Command{
		Use:   "gitops-ops",
		Short: "Keep a Kubernetes cluster equal to a git repository, and apply each change in a safe order",
		Long: `gitops-ops keeps a Kubernetes cluster equal to a git repository, and applies each change in a safe order.

Exit status:
  0  done
  1  the sync is not healthy, or diff found changes
  2  any other error
  3  denied by policy`,
		Example: `  gitops-ops diff clusters/prod --base origin/main
  gitops-ops sync https://example.com/platform.git --path clusters/prod --name platform
  gitops-ops status platform`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(explainFlagError)
	flags := root.PersistentFlags()
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, then ~/.kube/config)")
	flags.StringVar(&a.context, "context", "", "kubeconfig context to use")
	flags.StringVarP(&a.namespace, "namespace", "n", v1alpha1.SystemNamespace,
		"namespace of the sync and its record, not of the objects that it applies")
	flags.Var(limit.Flag{}, "limit", "change a limit on input, such as file-size=64Mi; may be repeated")
	completions := cobra.FixedCompletions(strings.Split(limit.Settings(), ","), cobra.ShellCompDirectiveNoFileComp)
	_ = root.RegisterFlagCompletionFunc("limit", completions) // the flag exists
	addGroup(root, "Review a change:", withRenderLimits(a.diff()), withRenderLimits(a.render()), a.policy())
	addGroup(root, "Sync a cluster:", a.sync(), a.install(), a.controller(), a.importFrom(), a.delete())
	addGroup(root, "See what happens:", a.status(), a.history(), a.ui())
	addGroup(root, "Step in:", a.approve(), a.reconcile(), a.rollback(), a.freeze(), a.suspend(), a.resume())
	root.AddCommand(a.version(), applyHint())
	addCompletion(root)
	return root
}

// addGroup lists commands under a title in the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// addCompletion adds cobra's own command, with an example.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd("completion")
	completion, _, _ := root.Find([]string{"completion"}) // it has just been added
	completion.Short = "Print a shell's completion script"
	completion.Long = "Print the completion script for bash, zsh, fish or powershell."
	completion.Example = "  source <(gitops-ops completion bash)"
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
