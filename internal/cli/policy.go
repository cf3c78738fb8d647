package cli

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

func (a *app) policy() *cobra.Command {
	command := &cobra.Command{
		Use:   "policy",
		Short: "Start, check and test a policy",
		Example: `  gitops-ops policy init clusters/prod
  gitops-ops policy vet clusters/prod`,
		// Without these, cobra would answer a misspelt command with help and status 0.
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		withRenderLimits(a.policyInit()),
		withRenderLimits(a.policyVet()),
		withRenderLimits(a.policyTest()),
		withRenderLimits(a.policyCheck()),
	)
	return command
}

// workTree is a folder on disk, as the policy commands read it.
type workTree struct {
	policy.Sources
	// root is the repository's path on disk.
	root string
	// platformDir is the path of the platform's policy in the repository, or "".
	platformDir string
	inputs      inputs.Gathered
	folder      offlineFolder
	kubeVersion string
}

// onWorkTree gives a command the argument and flags by which render finds a folder.
func onWorkTree(command *cobra.Command, run func(context.Context, workTree) error) *cobra.Command {
	flags := newOfflineFlags(command.Flags())
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, args []string) error {
		tree, err := flags.openWorkTree(command.Context(), dirArgument(args))
		if err != nil {
			return err
		}
		return run(command.Context(), tree)
	}
	return command
}

func (f *offlineFlags) openWorkTree(ctx context.Context, dir string) (workTree, error) {
	folder, err := f.open(ctx, dir)
	if err != nil {
		return workTree{}, err
	}
	if info, err := fs.Stat(folder.files, folder.Folder); err != nil || !info.IsDir() {
		return workTree{}, fmt.Errorf("%s: %w", folder.Folder, render.ErrNoDirectory)
	}
	tree := workTree{
		Sources:     policy.Sources{Repository: folder.files, Path: folder.Folder, Platform: folder.platform},
		root:        folder.Root,
		inputs:      folder.inputs,
		folder:      folder,
		kubeVersion: f.renderEnv.capabilities.KubeVersion,
	}
	if !f.spec.decrypt {
		tree.inputs = tree.inputs.WithoutKeys()
	}
	if folder.platform == nil {
		return tree, nil
	}
	platform, err := realPath(f.platformDir)
	if inRoot, relErr := filepath.Rel(tree.root, platform); relErr == nil && filepath.IsLocal(inRoot) {
		tree.platformDir = filepath.ToSlash(inRoot)
	}
	return tree, err
}
