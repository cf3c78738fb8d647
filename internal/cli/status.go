package cli

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

// statusView reads and prints either one sync, or all the syncs of a namespace.
type statusView struct {
	client *kube.Client
	read   func(context.Context) ([]status.Status, error)
	print  func([]status.Status) error
}

func (a *app) status() *cobra.Command {
	var watch bool
	command := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show a sync's revision, and each step that waits or has failed",
		Long: `Show a sync's revision, and each step that waits or has failed, with its id and reason.
Without NAME, list the syncs of the namespace. The exit status is 1 unless all are Ready.

This is the state that the sync last recorded. If no process runs the sync, it may be old.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "print again at each change")
	outputFormat := addFormatFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		view, err := a.statusView(args, *outputFormat)
		if err != nil {
			return err
		}
		return view.show(command.Context(), a.namespace, watch)
	}
	return command
}

func (a *app) statusView(args []string, outputFormat format) (statusView, error) {
	if len(args) == 0 {
		client, err := a.connect()
		return statusView{
			client: client,
			read: func(ctx context.Context) ([]status.Status, error) {
				return control.Statuses(ctx, client, a.namespace)
			},
			print: func(all []status.Status) error { return a.printStatuses(all, outputFormat) },
		}, err
	}
	handle, err := a.connectToSync(args[0])
	var waitingDiff string
	return statusView{
		client: handle.Client,
		read: func(ctx context.Context) ([]status.Status, error) {
			current, err := handle.Status(ctx)
			waitingDiff = ""
			if err == nil && current.HasStep(status.RevisionStep) {
				waitingDiff, err = a.describeWaiting(ctx, handle)
			}
			return []status.Status{current}, err
		},
		print: func(one []status.Status) error {
			if one[0].RunBy == "" && outputFormat == textFormat {
				one[0].RunBy = "no process; this is the last state seen"
			}
			if err := a.printStatus(one[0], outputFormat); err != nil || outputFormat != textFormat {
				return err
			}
			return printQuoted(a.stdout, waitingDiff)
		},
	}, err
}

// describeWaiting returns the diff of the revision that waits for approval or for a window.
func (a *app) describeWaiting(ctx context.Context, handle control.Handle) (string, error) {
	entries, err := handle.History(ctx)
	waiting := entries.Last()
	if err != nil || waiting.Outcome != history.Waiting {
		return "", err
	}
	return styleFor(a.stdout).Diff(strings.TrimSpace(waiting.Revision+" "+waiting.DescribeCommit()), waiting.Diff), nil
}

func (a *app) printStatuses(all []status.Status, outputFormat format) (err error) {
	switch {
	case outputFormat == jsonFormat:
		return printJSON(a.stdout, all)
	case len(all) == 0:
		_, err = fmt.Fprintln(a.stderr, "no syncs in namespace", a.namespace)
	default:
		_, err = fmt.Fprint(a.stdout, report.Table(all))
	}
	return err
}

func (v statusView) show(ctx context.Context, namespace string, watch bool) error {
	var shown []status.Status
	printIfChanged := func() (done bool, err error) {
		ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
		defer cancel()
		statuses, err := v.read(ctx)
		if err != nil || reflect.DeepEqual(statuses, shown) {
			return false, err
		}
		shown = statuses
		return false, v.print(append([]status.Status{}, statuses...))
	}
	if !watch {
		if _, err := printIfChanged(); err != nil {
			return err
		}
		return requireReady(shown...)
	}
	err := record.Follow(ctx, v.client, namespace, printIfChanged)
	if ctx.Err() == nil {
		return err
	}
	return nil // a signal is the normal way to stop
}
