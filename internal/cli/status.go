package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

// statusView reads and prints one sync, the syncs of a namespace, or all syncs.
type statusView struct {
	client *kube.Client
	// namespace is "" for all namespaces.
	namespace string
	read      func(context.Context) ([]status.Status, error)
	print     func([]status.Status) error
}

func (a *app) status() *cobra.Command {
	var watch, allNamespaces bool
	command := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show a sync's revision, and why each unfinished step waits",
		Long: `Show a sync's revision, and each step that waits or has failed, with its id and its reason.
Without NAME, list the syncs of the namespace. With -A, list those of every namespace.

This is the state that the sync last recorded. It may be old if no process runs the sync.

The exit status is 1 unless every sync that is shown is Ready.`,
		Example: `  gitops-ops status platform
  gitops-ops status -A`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "print again at each change")
	command.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "list the syncs of every namespace")
	outputFormat := addFormatFlag(command)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		var view statusView
		switch {
		case allNamespaces && len(args) > 0:
			return errors.New("-A lists all syncs, so it takes no name; -n gives the namespace of one")
		case allNamespaces:
			view, err = a.listView(metav1.NamespaceAll, *outputFormat)
		case len(args) == 0:
			view, err = a.listView(a.namespace, *outputFormat)
		default:
			view, err = a.syncView(args[0], *outputFormat)
		}
		if err != nil {
			return err
		}
		return view.show(command.Context(), watch)
	}
	return command
}

func (a *app) listView(namespace string, outputFormat format) (statusView, error) {
	client, err := a.connect()
	return statusView{
		client:    client,
		namespace: namespace,
		read:      func(ctx context.Context) ([]status.Status, error) { return control.Statuses(ctx, client, namespace) },
		print:     func(all []status.Status) error { return a.printStatuses(all, namespace, outputFormat) },
	}, err
}

func (a *app) syncView(name string, outputFormat format) (statusView, error) {
	handle, err := a.connectToSync(name)
	var waitingDiff string
	return statusView{
		client:    handle.Client,
		namespace: a.namespace,
		read: func(ctx context.Context) ([]status.Status, error) {
			current, err := handle.Status(ctx)
			if errors.Is(err, record.ErrNoSync) {
				err = fmt.Errorf("%w; `gitops-ops status -A` lists the syncs of every namespace", err)
			}
			waitingDiff = ""
			if err == nil && current.HasStep(status.RevisionStep) {
				waitingDiff, err = a.describeWaiting(ctx, handle)
			}
			return []status.Status{current}, err
		},
		print: func(one []status.Status) error {
			if one[0].RunBy == "" && outputFormat == textFormat {
				one[0].RunBy = "no process; this is the last state seen"
				if one[0].Phase == status.Suspended {
					one[0].RunBy = "no process, while the sync is suspended"
				}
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

func (a *app) printStatuses(all []status.Status, namespace string, outputFormat format) (err error) {
	isAll := namespace == metav1.NamespaceAll
	switch {
	case outputFormat == jsonFormat:
		return printJSON(a.stdout, all)
	case len(all) == 0 && isAll:
		_, err = fmt.Fprintln(a.stderr, "no syncs in any namespace")
	case len(all) == 0:
		_, err = fmt.Fprintln(a.stderr, "no syncs in namespace", namespace)
	case isAll:
		_, err = fmt.Fprint(a.stdout, report.TableWithNamespaces(all))
	default:
		_, err = fmt.Fprint(a.stdout, report.Table(all))
	}
	return err
}

func (v statusView) show(ctx context.Context, watch bool) error {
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
	err := record.Follow(ctx, v.client, v.namespace, printIfChanged)
	if ctx.Err() == nil {
		return err
	}
	return nil // a signal is the normal way to stop
}
