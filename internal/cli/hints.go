package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	howToPreview = "to see what a sync would change, run `gitops-ops diff DIR --live --name NAME`"
	howToApply   = "to apply a folder, run `gitops-ops sync DIR --name NAME`"
)

// applyHint answers the command that users of kubectl try first.
func applyHint() *cobra.Command {
	return &cobra.Command{
		Use:                "apply",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("there is no command apply:\n  " + howToApply + "\n  " + howToPreview)
		},
	}
}

// explainFlagError adds where to find help.
func explainFlagError(command *cobra.Command, err error) error {
	// pflag quotes the value, and a mirror's URL may hold a password.
	if invalid, found := errors.AsType[*pflag.InvalidValueError](err); found && invalid.GetFlag().Name == "mirror" {
		err = fmt.Errorf("--mirror: %w", invalid.Unwrap())
	}
	if unknown, found := errors.AsType[*pflag.NotExistError](err); found && unknown.GetSpecifiedName() == "dry-run" {
		if hint := insteadOfDryRun(command.Name()); hint != "" {
			return fmt.Errorf("%s has no --dry-run; %s", command.Name(), hint)
		}
	}
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}

func insteadOfDryRun(command string) string {
	switch command {
	case "gitops-ops", "sync", "diff", "render", "reconcile", "resume":
		return howToPreview
	case "install":
		return "to print the objects and apply nothing, pass --export"
	case "init":
		return "to print the policy and write nothing, pass --print"
	}
	return ""
}
