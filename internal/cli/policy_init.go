package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/authoring/cuemod"
	"github.com/gitops-ops/gitops-ops/internal/authoring/starter"
	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

func (a *app) policyInit() *cobra.Command {
	var printOnly bool
	command := onWorkTree(&cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter policy for a folder",
		Long: `Write a starter policy for a folder. No cluster is needed, and no file of yours is overwritten.

  1. Render DIR, and write DIR/policy.cue unless the folder has a policy. The file has the groups and
     trust domains that were recognised, and the rules of the library that the folder already passes.
  2. Copy the presets into cue.mod, so that editors and the cue command can resolve the imports.

Run the command again after an upgrade, to refresh that copy.`,
		Example: `  gitops-ops policy init clusters/prod
  gitops-ops policy init clusters/prod --print`,
	}, func(ctx context.Context, tree workTree) error {
		if !printOnly {
			return a.runPolicyInit(ctx, tree)
		}
		written, err := starter.Write(ctx, tree.Sources, tree.inputs.Reader(revision.Read))
		if err == nil {
			_, err = a.stdout.Write(written.Text)
		}
		return err
	})
	command.Flags().BoolVar(&printOnly, "print", false, "print the entries that the policy lacks, and write nothing")
	return command
}

func (a *app) runPolicyInit(ctx context.Context, tree workTree) error {
	// Every file on disk counts when deciding what to write, even one that git ignores.
	directory, err := source.OpenDirectory(tree.root)
	if err != nil {
		return err
	}
	onDisk, err := directory.Latest(ctx)
	if err != nil {
		return err
	}
	name := path.Join(tree.Path, starter.FileName)
	existing := cueload.Packages(onDisk.Files, tree.Path)["policy"]
	if _, err := fs.Lstat(onDisk.Files, name); len(existing) == 0 && !errors.Is(err, fs.ErrNotExist) {
		existing = []string{name}
	}
	changes, err := cuemod.Plan(onDisk.Files, tree.Path)
	if err != nil {
		return err
	}
	var written starter.Policy
	if len(existing) == 0 {
		written, err = starter.Write(ctx, tree.Sources, tree.inputs.Reader(revision.Read))
		if err != nil {
			return fmt.Errorf("nothing was written, since the folder does not render; "+
				"name one that a sync reads\n%w", err)
		}
	}

	repository, err := os.OpenRoot(tree.root)
	if err != nil {
		return err
	}
	defer repository.Close()
	if len(existing) > 0 {
		err = a.println("kept " + strings.Join(existing, ", ") + "; --print shows what could be added")
	} else {
		err = a.createStarter(repository, name, written)
	}
	if err != nil {
		return err
	}
	return a.setUpModule(repository, changes)
}

func (a *app) createStarter(repository *os.Root, name string, policy starter.Policy) error {
	if err := cuemod.CreateFile(repository, name, policy.Text); err != nil {
		return err
	}
	return a.println(describeStarter(name, policy.Findings))
}

func describeStarter(name string, findings []starter.Finding) string {
	text := "wrote " + name
	if !slices.ContainsFunc(findings, func(finding starter.Finding) bool { return !finding.IsOfLibrary }) {
		text += "\n  no group or trust domain was recognised"
	}
	for _, finding := range findings {
		text += "\n  " + finding.What
		if !finding.Active {
			text += " (commented out)"
		}
		if finding.LacksBudget {
			text += "\n    " + starter.BudgetAdvice
		}
	}
	if slices.ContainsFunc(findings, func(finding starter.Finding) bool { return finding.IsGroup }) {
		text += "\n  " + starter.CheckAdvice
	}
	return text
}

func (a *app) setUpModule(repository *os.Root, changes cuemod.Changes) error {
	for _, note := range changes.Notes {
		a.warn(note)
	}
	if err := changes.Apply(repository); err != nil {
		return err
	}
	switch {
	case changes.Library == "":
		return nil
	case changes.IsEmpty():
		return a.println(changes.Library + " is up to date")
	}
	return a.println("wrote " + changes.Library + ", for the cue command and editors")
}
