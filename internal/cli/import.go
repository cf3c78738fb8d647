package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

const (
	fluxNamespace  = "flux-system"
	exitIncomplete = 1
)

func (a *app) importFrom() *cobra.Command {
	command := &cobra.Command{
		Use:     "import",
		Short:   "Turn another tool's objects into Syncs",
		Example: `  gitops-ops import flux clusters/prod --root`,
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(withRenderLimits(a.importFlux()))
	return command
}

func (a *app) importFlux() *cobra.Command {
	var options flux.Options
	var namespace string
	var allNamespaces, onlyRoot bool
	command := &cobra.Command{
		Use:   "flux [FILE|DIR|- ...]",
		Short: "Print Syncs that take the place of Flux's Kustomizations",
		Long: `Print a Sync for each of Flux's Kustomizations. It has the Kustomization's name and namespace,
and the settings of its source. Nothing is written to the cluster.

With --root, print one Sync instead. That Sync carries out the Kustomizations and HelmReleases as they are
in git, so no file has to change.

A DIR is rendered, so its overlays count. With no argument, the objects are read from the cluster.

Each field that is not carried over exactly is listed on stderr, with what to do:
  differs     the field is carried over, but does not mean quite the same
  dropped     the field is left out, and the Sync applies the same objects or none
  suspended   the Sync could apply something that Flux did not, so it has suspend: true
  no Sync     the Kustomization cannot be converted

Exit status:
  0  done
  1  a Sync had to be suspended or left out
  2  any other error`,
		Example: `  gitops-ops import flux clusters/prod --root > root.yaml
  gitops-ops import flux clusters/prod > syncs.yaml
  gitops-ops import flux --all-namespaces --controller-namespace flux-system > syncs.yaml`,
		RunE: func(command *cobra.Command, args []string) error {
			var inputs []flux.Input
			var err error
			switch {
			case len(args) > 0 && allNamespaces:
				return errors.New("--all-namespaces reads the cluster, and has no use with files")
			case len(args) > 0:
				inputs, err = a.readFluxFiles(command.Context(), args, command.InOrStdin(), namespace)
			case allNamespaces:
				inputs, err = a.readFluxCluster(command.Context(), "")
			case namespace == "":
				inputs, err = a.readFluxCluster(command.Context(), fluxNamespace)
			default:
				inputs, err = a.readFluxCluster(command.Context(), namespace)
			}
			if err != nil {
				return err
			}
			result, err := flux.Convert(inputs, options)
			if err != nil {
				return err
			}
			root := rootSyncOf(result, args, options.ControllerNamespace)
			if onlyRoot {
				return a.printRoot(root)
			}
			return a.printImport(result, root)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&namespace, "namespace", "n", "",
		"namespace to read (default "+fluxNamespace+"); with files, the namespace of objects that name none")
	flags.BoolVarP(&allNamespaces, "all-namespaces", "A", false, "read every namespace of the cluster")
	flags.StringVar(&options.ControllerNamespace, "controller-namespace", v1alpha1.SystemNamespace,
		"where the gitops-ops controller runs; a Sync elsewhere is a tenant's")
	flags.BoolVar(&onlyRoot, "root", false, "print one root Sync, which needs no file to change")
	addPlainHTTPFlag(flags, &options.AllowPlainHTTP)
	return command
}

func (a *app) printImport(result flux.Result, root flux.Sync) error {
	if result.Kustomizations == 0 {
		return errors.New("found no Kustomization of " + flux.Kustomization.Group +
			"; name a cluster's folder, or read the cluster with -n or --all-namespaces")
	}
	manifests, err := result.Manifests()
	if err != nil {
		return err
	}
	var notes strings.Builder
	for _, note := range result.Notes {
		notes.WriteString(report.Clean(note.String()) + "\n")
	}
	suspended := result.Held()
	missing := result.Kustomizations - len(result.Syncs)
	if root.Spec.Path != "" {
		fmt.Fprintf(&notes, "Or change no file: one Sync of %s with `expand: [HelmRelease, Kustomization]` "+
			"carries out all of this. --root prints it.\n", report.Clean(root.Spec.Path))
	}
	fmt.Fprintf(&notes, "Kustomizations: %d converted, %d converted but suspended, %d left out\n",
		len(result.Syncs)-suspended, suspended, missing)
	if _, err := fmt.Fprint(a.stdout, manifests); err != nil {
		return err
	}
	if err := printQuoted(a.stderr, notes.String()); err != nil {
		return err
	}
	if suspended+missing > 0 {
		return exitCodeError{status: exitIncomplete}
	}
	return nil
}
