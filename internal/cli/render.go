package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/internal/diff"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

func (a *app) render() *cobra.Command {
	command := &cobra.Command{
		Use:   "render [DIR]",
		Short: "Print a folder's objects as YAML, after policy",
		Long: `Print a folder's objects as YAML, after policy has been applied to them. No cluster is needed.

The files are read as they are on disk. The repository's root is the git work tree around DIR, or else DIR itself.

The output holds the values of Secrets, as the files do. Values that SOPS has encrypted stay encrypted
unless you pass --decrypt.`,
		Example: `  gitops-ops render ./deploy
  gitops-ops render clusters/prod --expand flux -R`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := newOfflineFlags(command.Flags())
	recursive := command.Flags().BoolP("recursive", "R", false, "also print the objects of each child Sync")
	command.RunE = func(command *cobra.Command, args []string) error {
		folder, err := flags.open(command.Context(), dirArgument(args))
		if err != nil {
			return err
		}
		if *recursive {
			return a.runRenderRecursive(command.Context(), folder, flags.spec.decrypt)
		}
		return a.runRender(command.Context(), folder)
	}
	return command
}

func (a *app) runRender(ctx context.Context, folder offlineFolder) error {
	request := revision.Request{Files: folder.files, Path: folder.Folder, Platform: folder.platform}
	rendered, _, err := folder.inputs.Read(ctx, revision.Read, request)
	if err != nil {
		return err
	}
	resolved, err := rendered.ResolveNamespaces(nil)
	if err != nil {
		return err
	}
	objects, err := a.judgeForPrinting(ctx, resolved, folder.inputs.Encrypted == renderdata.Keep)
	if err != nil {
		return err
	}
	return render.WriteYAML(a.stdout, objects)
}

// recursiveOptions are for rendering the folder with the Syncs that it leads to.
func (folder offlineFolder) recursiveOptions(decrypts bool) diff.Options {
	return diff.Options{
		Root:        folder.Root,
		Paths:       []string{folder.Folder},
		Sync:        folder.sync,
		HasManifest: folder.sync.Name != "",
		RenderEnv:   folder.env,
		Recursive:   true,
		Namespace:   folder.env.Identity.Sync.Namespace,
		Decrypts:    decrypts,
		Platform:    folder.platform,
	}
}

// runRenderRecursive prints nothing unless every sync renders, and reports the errors of all.
func (a *app) runRenderRecursive(ctx context.Context, folder offlineFolder, decrypts bool) error {
	var all []object.Object
	var errs []error
	for _, each := range diff.Render(ctx, folder.recursiveOptions(decrypts), folder.files) {
		switch {
		case each.WhyNotFollowed != "":
			a.warn(each.Sync.SyncID().String() + ": " + each.WhyNotFollowed)
		case each.Err != nil:
			errs = append(errs, each.Err)
		case each.Resolved.Policy == nil:
			errs = append(errs, fmt.Errorf("%s: %w", folder.Folder, render.ErrNoDirectory))
		default:
			objects, err := a.judgeForPrinting(ctx, each.Resolved, !decrypts)
			all, errs = append(all, objects...), append(errs, err)
		}
	}
	if err := cmp.Or(ctx.Err(), errors.Join(errs...)); err != nil {
		return err
	}
	return render.WriteYAML(a.stdout, all)
}

// judgeForPrinting returns a render's objects after policy, and prints its warnings.
func (a *app) judgeForPrinting(ctx context.Context, resolved revision.Resolved, keepsEncrypted bool) ([]object.Object, error) {
	var missing object.Problems
	for _, wait := range resolved.Waits {
		if wait.Cause == renderdata.LacksChart || wait.Cause == renderdata.LacksSource {
			missing = append(missing, object.Problem{Position: wait.Position, Message: wait.String()})
		}
	}
	if len(missing) > 0 {
		return nil, missing
	}
	judgement, err := revision.Judge(ctx, resolved, revision.History{Now: time.Now(), SyncNamespace: a.namespace})
	if err != nil {
		return nil, err
	}
	for _, warning := range slices.Concat(judgement.Warnings, describeUnknown(resolved.Output, keepsEncrypted)) {
		a.warn(warning)
	}
	if len(judgement.Denied) > 0 {
		return nil, judgement.Denied
	}
	return objectsToPrint(resolved, judgement), judgement.CheckOrder()
}

// describeUnknown says what a render has done without, since only a cluster or the holder of a key has it.
func describeUnknown(rendered renderdata.Output, keepsEncrypted bool) (warnings []string) {
	if len(rendered.Unknown) > 0 {
		warnings = append(warnings, "only the cluster knows these variables, which are left as they are; "+
			"--var gives one: "+strings.Join(rendered.Unknown, ", "))
	}
	for _, guessed := range rendered.Guessed {
		warnings = append(warnings, "only the cluster knows the values in "+guessed)
	}
	if names := rendered.ReleasesThatLookUp(); len(names) > 0 {
		warnings = append(warnings, "with no cluster, `lookup` finds nothing for the charts of "+strings.Join(names, ", "))
	}
	isEncrypted := func(o object.Object) bool { return object.HoldsCiphertext(o.Content) }
	if keepsEncrypted && slices.ContainsFunc(rendered.Objects, isEncrypted) {
		warnings = append(warnings, "encrypted values are left as they are; --decrypt prints them in the clear")
	}
	return warnings
}

// objectsToPrint returns every rendered object, after policy.
// An object that a sync never applies has not been judged, and stays as it is.
// Only a cluster knows every kind's scope, so namespaces are as they were written.
// The objects of a HelmRelease show its namespace, since one output holds many releases.
func objectsToPrint(resolved revision.Resolved, judgement revision.Judgement) []object.Object {
	decided := map[object.ID]object.Object{}
	for _, decision := range judgement.Result.Decisions {
		decided[decision.Object.ID()] = decision.Object
	}
	objects := slices.Clone(resolved.Rendered.Objects)
	for i, written := range objects {
		if written.Position.Template != "" {
			written, objects[i] = resolved.Objects[i], resolved.Objects[i]
		}
		if o, wasJudged := decided[resolved.Objects[i].ID()]; wasJudged {
			objects[i] = revision.InNamespace(o, written.ID().Namespace)
		}
	}
	return objects
}
