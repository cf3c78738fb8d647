package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/authoring/vet"
	"github.com/gitops-ops/gitops-ops/internal/diff"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

func (a *app) policyVet() *cobra.Command {
	var schemas schemaFlags
	command := onWorkTree(&cobra.Command{
		Use:   "vet [DIR]",
		Short: "Check a folder's policy and manifests for mistakes",
		Long: `Check a folder's policy and manifests for mistakes. No cluster is needed.

It lists the policy's files, its errors, and the rules that match nothing. It checks the manifests against
the schemas of Kubernetes' own kinds, of the CRDs that the folder renders, and of the CRDs in --schemas.

Exit status:
  0  no error, though there may be warnings
  2  the policy, a test case or a manifest has an error
  3  denied by policy`,
		Example: `  gitops-ops policy vet clusters/prod
  gitops-ops policy vet clusters/prod --kube-version 1.34`,
	}, func(ctx context.Context, tree workTree) error { return a.runPolicyVet(ctx, tree, schemas) })
	schemas.register(command.Flags())
	return command
}

func (a *app) runPolicyVet(ctx context.Context, tree workTree, flags schemaFlags) error {
	checker, err := flags.checker(tree.kubeVersion)
	if err != nil {
		return err
	}
	schemas := vet.Schemas{Checker: checker, RenderChildren: func() []object.Object { return renderAll(ctx, tree.folder) }}
	found := vet.Check(ctx, tree.Sources, tree.platformDir, tree.inputs)
	found.CheckSchemas(tree.Repository, schemas)
	if err := a.println(describePolicyFiles(found)); err != nil {
		return err
	}
	if len(found.NoSchema) > 0 {
		if err := a.println(report.NoSchema(found.NoSchema)); err != nil {
			return err
		}
	}
	for _, warning := range found.Warnings {
		a.warn(warning)
	}
	switch {
	case len(found.Errors) > 0 && len(found.Denied) > 0:
		return exitCodeError{exitError, found.Errors.Error() + "\n" + found.Denied.Error()}
	case len(found.Errors) > 0:
		return found.Errors
	case len(found.Denied) > 0:
		return found.Denied
	}
	objects := status.Count(found.Objects, "object")
	warnings := status.Count(len(found.Warnings), "warning")
	return a.println(fmt.Sprintf("%s, no error, %s", objects, warnings))
}

// renderAll returns the objects of a folder and of the Syncs that it leads to, as far as they render.
func renderAll(ctx context.Context, folder offlineFolder) (objects []object.Object) {
	for _, each := range diff.Render(ctx, folder.recursiveOptions(false), folder.files) {
		objects = append(objects, each.Resolved.Objects...)
	}
	return objects
}

func describePolicyFiles(found vet.Findings) string {
	var lines []string
	for _, layer := range found.Files {
		lines = append(lines, string(layer.Layer)+":")
		for _, name := range layer.Own {
			lines = append(lines, "  "+name)
		}
		for _, name := range layer.Imported {
			lines = append(lines, "  "+name+" (imported)")
		}
		if len(layer.Own) == 0 {
			lines = append(lines, "  no policy")
		}
	}
	for _, name := range found.Below {
		lines = append(lines, "  "+name+" (not loaded: it is below the folder)")
	}
	return strings.Join(lines, "\n")
}
