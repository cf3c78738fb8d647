package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/notify/forge"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

type diffFlags struct {
	diff.Options
	spec          *specFlags
	renderEnv     renderEnvFlags
	schemas       schemaFlags
	platformDir   string
	commentKey    string
	live, comment bool
	format        *format
}

func (a *app) diff() *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff [DIR...] --base REF | diff [DIR] --live --name NAME",
		Short: "Show what a change does: what differs, what restarts, and in what order",
		Long: `Show what a change does: what differs, what restarts, and in what order. Nothing is written to the cluster,
and no Secret's value is shown.

With --base REF, compare your files with the commit where your branch left REF, as a pull request does.
This needs no cluster and no decryption key.

With --live, compare your files with the cluster. This is the dry run of sync. It also tries the checks of
each group that would restart. In CI, or with --head or --comment, it tries only plain GET requests and the
checks that the sync has already accepted.

In a Flux repository, add --expand flux -R to see inside HelmReleases and Kustomizations.
In an Argo CD repository, add --expand argocd -R. Without these flags, diff only names such objects.

Exit status:
  0  no changes
  1  changes, or changed files that were not compared
  2  an error, such as a manifest that does not render or that its schema refuses
  3  denied by policy`,
		Example: `  gitops-ops diff clusters/prod --base origin/main
  gitops-ops diff clusters/prod --base origin/main --expand flux -R
  gitops-ops diff 'clusters/*' --base origin/main -R -o markdown
  gitops-ops diff ./deploy --live --name dev
  gitops-ops diff clusters/prod --live --name cluster --expand flux -R`,
		RunE: func(command *cobra.Command, args []string) error { return a.runDiff(command, args, &f) },
	}
	flags := command.Flags()
	flags.StringVar(&f.Base, "base", "", "branch, tag or commit that the change is to be merged into")
	flags.StringVar(&f.Head, "head", "", "branch, tag or commit that has the change (default the work tree)")
	flags.BoolVarP(&f.Recursive, "recursive", "R", false, "also compare the folder of each child Sync")
	flags.BoolVar(&f.live, "live", false, "compare with the cluster, as a dry run of sync")
	flags.BoolVar(&f.comment, "comment", false, "post the report on the CI job's pull request, or update it there")
	flags.StringVar(&f.commentKey, "comment-key", "", "name for this job's comment, if several jobs comment on one pull request")
	f.spec = newSpecFlags(flags)
	f.spec.addName("name of the sync, for --live")
	f.spec.addSubmodules("read each revision's submodules, which must have been fetched")
	f.renderEnv.registerOffline(flags)
	f.schemas.register(flags)
	addPlatformFlag(flags, &f.platformDir)
	f.format = addFormatFlag(command, markdownFormat)
	return command
}

func (f *diffFlags) validate(dirs []string) error {
	switch {
	case f.live == (f.Base != ""):
		return errors.New("give either --base REF, to compare with a revision, or --live, to compare with the cluster")
	case f.live && f.Sync.Name == "":
		return errors.New("--live needs --name, the sync to compare with")
	case f.live && len(dirs) > 1:
		return errors.New("--live compares one folder with one sync, so it takes no second folder")
	case f.spec.decrypt && !f.live:
		return errors.New("--decrypt is for --live; two revisions are compared with no key")
	case f.commentKey != "" && !f.comment:
		return errors.New("--comment-key needs --comment")
	}
	return nil
}

// readSync sets the Sync that the file and the flags describe.
func (a *app) readSync(f *diffFlags) (err error) {
	f.Sync, err = f.spec.read()
	if err != nil {
		return err
	}
	f.HasManifest = f.spec.file != ""
	a.useSyncNamespace(f.Sync, f.spec.flags)
	f.Namespace = a.namespace
	return nil
}

// prepare completes the options by which the folders are rendered.
func (f *diffFlags) prepare(ctx context.Context, dirs []string) (err error) {
	if err := f.locate(ctx, dirs); err != nil {
		return err
	}
	f.Now = time.Now()
	f.RenderEnv = f.renderEnv.environment(git.OriginOf(f.Root))
	f.Schemas, err = f.schemas.checker(f.renderEnv.capabilities.KubeVersion)
	return err
}

func (a *app) runDiff(command *cobra.Command, dirs []string, f *diffFlags) (err error) {
	ctx := command.Context()
	if err := a.readSync(f); err != nil {
		return err
	}
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	if err := cmp.Or(f.validate(dirs), f.prepare(ctx, dirs)); err != nil {
		return err
	}
	var result review.Report
	if f.live {
		result, err = a.diffLive(ctx, f)
	} else {
		result, err = diff.Revisions(ctx, f.Options)
	}
	if err != nil {
		return err
	}
	if err := checkCheckout(f.Root, result); err != nil {
		return err
	}
	if err := a.printReview(result, *f.format); err != nil {
		return err
	}
	if f.comment {
		if err := a.postReview(ctx, result, f.commentKey, f.renderEnv.allowPlainHTTP); err != nil {
			return err
		}
	}
	return exitCodeOf(result)
}

// exitCodeOf returns nil for a report with no changes.
func exitCodeOf(result review.Report) error {
	switch {
	case result.IsBroken():
		return exitCodeError{status: exitError}
	case result.IsDenied():
		return exitCodeError{status: exitDenied}
	case result.Differs():
		return exitCodeError{status: exitChanges}
	}
	return nil
}

func (a *app) diffLive(ctx context.Context, f *diffFlags) (review.Report, error) {
	handle, err := a.connectToSync(f.Sync.Name)
	if err != nil {
		return review.Report{}, err
	}
	cluster, options, err := a.connectToCluster(ctx, handle.Client, a.namespace, f.Sync)
	if err != nil {
		return review.Report{}, err
	}
	f.Unreviewed = f.comment || f.Head != "" || forge.InJob(os.Getenv)
	connectChild := func(ctx context.Context, child *v1alpha1.Sync) (diff.Cluster, error) {
		cluster, _, err := a.connectToCluster(ctx, handle.Client, child.Namespace, child)
		return cluster, err
	}
	result, err := diff.Live(ctx, f.Options, cluster, connectChild)
	if err != nil {
		return review.Report{}, err
	}
	notes, err := f.reconfigureNotes(ctx, handle.Client, options)
	result.Syncs[0].Notes = append(result.Syncs[0].Notes, notes...)
	return result, err
}

// connectToCluster connects to the cluster that the Sync names, with the identity that it names.
func (a *app) connectToCluster(
	ctx context.Context, home *kube.Client, namespace string, sync *v1alpha1.Sync,
) (diff.Cluster, reconcile.Options, error) {
	sync = sync.WithoutSource()
	sync.Namespace = namespace
	resolved, err := spec.Resolve(sync, spec.Caller{ReadSecret: home.SecretReader(ctx)})
	if err != nil {
		return diff.Cluster{}, reconcile.Options{}, err
	}
	target, err := a.connectToTarget(resolved, home)
	cluster := diff.Cluster{Home: home, Target: target, IsRemote: resolved.Cluster != "", Sync: resolved.Sync}
	return cluster, reconcile.Options{Options: resolved, Target: target}, err
}

// locate finds the repository, and the folders' paths in it.
func (f *diffFlags) locate(ctx context.Context, dirs []string) (err error) {
	for _, dir := range dirs {
		root, inRoot, err := findRootOfAny(dir)
		if err != nil {
			return err
		}
		inRoot, err = joinPath(inRoot, f.Sync.Spec.Path)
		if err != nil {
			return err
		}
		f.Root = cmp.Or(f.Root, root)
		if root != f.Root {
			return fmt.Errorf("%s and %s are not in the same repository", dirs[0], dir)
		}
		if !slices.Contains(f.Paths, inRoot) {
			f.Paths = append(f.Paths, inRoot)
		}
	}
	if f.spec.file != "" {
		root, inRoot, _ := findRootOfAny(filepath.Dir(f.spec.file)) // the file has just been read
		if root == f.Root {
			f.ReadSync = f.syncReader(path.Join(inRoot, filepath.Base(f.spec.file)))
		}
	}
	f.Platform, err = openPlatform(ctx, f.platformDir)
	if f.Platform != nil {
		root, inRoot, _ := findRootOfAny(f.platformDir) // the folder has just been opened, so it exists
		if root == f.Root {
			f.PlatformPath = inRoot
		}
	}
	return err
}

// syncReader returns a function that reads the file of -f from a revision, and applies the flags to its Sync.
func (f *diffFlags) syncReader(name string) func(fs.FS) (*v1alpha1.Sync, error) {
	return func(files fs.FS) (*v1alpha1.Sync, error) {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		sync, err := parseSyncFile(name, data)
		if err != nil {
			return nil, err
		}
		return sync, f.spec.edit(sync)
	}
}

// findRootOfAny is source.FindRoot for a folder that may be missing on disk, since only another revision has it.
func findRootOfAny(dir string) (root, inRoot string, err error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		root, inRoot, err = findRootOfAny(filepath.Dir(filepath.Clean(dir)))
		return root, path.Join(inRoot, filepath.Base(dir)), err
	}
	root, inRoot, err = source.FindRoot(dir)
	if err == nil {
		root, err = realPath(root)
	}
	return root, inRoot, err
}
