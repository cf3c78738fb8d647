package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
)

func (a *app) history() *cobra.Command {
	var at string
	var showsEdits bool
	command := &cobra.Command{
		Use:   "history NAME",
		Short: "List the revisions that a sync has tried, and who did what",
		Long: `List the revisions that a sync has tried, newest first. Each entry has the commit, its outcome,
what it changed and restarted, and who approved, suspended or rolled back.

A commit that changed nothing is not listed.`,
		Example: `  gitops-ops history platform
  gitops-ops history platform --at 14:00`,
	}
	command.Flags().StringVar(&at, "at", "", "show only the revision that was in force then: "+timeForms)
	command.Flags().BoolVar(&showsEdits, "diff", false, "also show how each object changed")
	outputFormat := addFormatFlag(command)
	command.Args = oneArgument("the sync's name")
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		handle, err := a.connectToSync(args[0])
		if err != nil {
			return err
		}
		return withRequestTimeout(func(ctx context.Context, handle control.Handle) error {
			entries, err := readHistory(ctx, handle, at)
			if err != nil {
				return err
			}
			return a.printHistory(entries, *outputFormat, showsEdits)
		})(command.Context(), handle)
	}
	return command
}

func readHistory(ctx context.Context, handle control.Handle, at string) (history.History, error) {
	entries, err := handle.History(ctx)
	if err != nil || at == "" {
		return entries, err
	}
	moment, err := parseTime(at, time.Now(), inThePast)
	if err != nil {
		return nil, fmt.Errorf("--at: %w", err)
	}
	// Times are shown in whole seconds, so a typed one stands for all of its second.
	if moment.Nanosecond() == 0 {
		moment = moment.Add(time.Second)
	}
	entry, exists := entries.InForceBefore(moment.Add(time.Nanosecond))
	if !exists {
		return nil, fmt.Errorf("the history of %s has no revision that was in force at %s", handle.Sync.Name, at)
	}
	return history.History{entry}, nil
}

func (a *app) printHistory(entries history.History, outputFormat format, showsEdits bool) error {
	if outputFormat == jsonFormat {
		newestFirst := append(history.History{}, entries...)
		slices.Reverse(newestFirst)
		return printJSON(a.stdout, newestFirst)
	}
	if len(entries) == 0 {
		return a.println("no revision has been tried yet")
	}
	return printQuoted(a.stdout, styleFor(a.stdout).History(entries, time.Local, showsEdits))
}
