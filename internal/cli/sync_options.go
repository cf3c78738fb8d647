package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/revision/sandbox"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// syncRun is what the file, the flags and the argument of `sync` ask for.
type syncRun struct {
	*v1alpha1.Sync
	// manifest names the Sync of -f, as the file does.
	manifest object.Owner
	// typedURL says that the argument gives the source.
	typedURL bool
	// workTree is set if the argument is a directory that is read as it is on disk.
	workTree *source.WorkTree
}

var errUnverifiable = errors.New("a directory is read as it is on disk, so it cannot be verified: " +
	"give a git URL, or --branch, --tag, --semver or --commit")

// describeSync edits the Sync of -f, or an empty one. location is the argument, or "".
func (a *app) describeSync(location string, f *syncFlags) (syncRun, error) {
	sync, err := f.spec.readFile()
	if err != nil {
		return syncRun{}, err
	}
	run := syncRun{
		Sync:     sync,
		manifest: object.Owner{Namespace: sync.Namespace, Name: sync.Name},
		typedURL: location != "",
	}
	a.useSyncNamespace(sync, f.spec.flags)
	sync.Namespace = a.namespace
	if f.spec.file != "" {
		if err := a.checkSyncFile(f.spec.file, sync); err != nil {
			return syncRun{}, err
		}
	}
	if err := f.editSource(sync, location); err != nil {
		return syncRun{}, err
	}
	if sync.Name == "" {
		return syncRun{}, errors.New("--name is required: it names the sync, which owns what it applies")
	}
	if sync.Spec.GetInterval() <= 0 || sync.Spec.GetTimeout() <= 0 {
		return syncRun{}, errors.New("--interval and --timeout must be above zero")
	}
	err = run.locate()
	return run, err
}

// checkSyncFile refuses a suspended Sync, and warns where a run from the command line differs from the controller's.
func (a *app) checkSyncFile(file string, sync *v1alpha1.Sync) error {
	if sync.Spec.Suspend {
		return fmt.Errorf("%s: the Sync is suspended, so nothing was changed; "+
			"to run it from here, remove spec.suspend from this file "+
			"(the Sync in the cluster may stay suspended)", file)
	}
	if slices.ContainsFunc(sync.Spec.DependsOn, func(other v1alpha1.Dependency) bool { return other.HealthyFor == nil }) {
		a.warn("spec.dependsOn is for the controller; this run waits for no other Sync, unless it has healthyFor")
	}
	// Any other namespace may be a tenant's, and only a controller knows which is its own.
	if sync.Spec.ServiceAccountName == "" && sync.Spec.KubeConfig == nil && sync.Namespace != v1alpha1.SystemNamespace {
		a.warn(fmt.Sprintf("this run has your rights, "+
			"where a controller outside %[1]s would act as the ServiceAccount %[1]s/default; "+
			"set spec.serviceAccountName to make both act alike", sync.Namespace))
	}
	return nil
}

// locate makes the URL that of the repository's root, and the path relative to that.
func (r *syncRun) locate() (err error) {
	repository := r.Spec.Git
	inRoot := "."
	switch {
	case !r.typedURL || repourl.IsURL(r.Spec.SourceURL()):
		r.Spec.Path, err = joinPath(inRoot, r.Spec.Path)
		return err
	case git.IsBareRepository(repository.URL):
		repository.URL, err = realPath(repository.URL)
	case repository.Ref != nil:
		repository.URL, inRoot, err = source.FindRoot(repository.URL)
	default:
		return r.locateWorkTree()
	}
	if err != nil {
		return err
	}
	r.Spec.Path, err = joinPath(inRoot, r.Spec.Path)
	return err
}

func (r *syncRun) locateWorkTree() error {
	if r.Spec.Git.Verify != nil {
		return errUnverifiable
	}
	tree, err := findWorkTree(r.Spec.Git.URL, r.Spec.Path)
	if err != nil {
		return err
	}
	r.workTree = &tree
	r.Spec.Git.URL = tree.Root
	r.Spec.Path = tree.Folder
	return nil
}

// openSync returns the client that keeps the record, and options whose Source the caller must close.
// A mistake in the flags is reported ahead of a missing cluster.
func (a *app) openSync(ctx context.Context, run syncRun, f *syncFlags) (*kube.Client, reconcile.Options, error) {
	platform, err := openPlatform(ctx, f.platformDir)
	if err != nil {
		return nil, reconcile.Options{}, err
	}
	renderer, err := sandbox.New(f.renderLimits.limits(2)) // one for a render, and one for a group's calls
	if err != nil {
		return nil, reconcile.Options{}, err
	}
	handle, connectErr := a.connectToSync(run.Name)
	resolved, err := f.resolve(run, func(namespace, name string) (map[string][]byte, error) {
		if connectErr != nil {
			return nil, connectErr
		}
		return handle.Client.SecretReader(ctx)(namespace, name)
	})
	if err != nil {
		return nil, reconcile.Options{}, err
	}
	options := reconcile.Options{
		Options:   resolved,
		Platform:  platform,
		Read:      renderer.Read,
		RenderEnv: f.renderEnvFor(resolved),
		Watch:     f.watch,
	}
	if run.workTree != nil {
		options.SourceConfig = *run.workTree
	}
	env := f.git.environment()
	env.Mirrors = f.renderEnv.mirrors
	options.Source, err = options.SourceConfig.Open(env)
	if err != nil {
		return nil, reconcile.Options{}, err
	}
	err = connectErr
	if err == nil {
		options.Target, err = a.connectToTarget(resolved, handle.Client)
	}
	if err != nil {
		return nil, reconcile.Options{}, errors.Join(err, options.Source.Close())
	}
	return handle.Client, options, nil
}

func (f *syncFlags) resolve(run syncRun, readSecret spec.SecretReader) (spec.Options, error) {
	keys, err := readVerifyKeys(f.spec.verifyKeys)
	if err != nil {
		return spec.Options{}, err
	}
	credentials, err := f.git.credentials()
	if err != nil {
		return spec.Options{}, err
	}
	return spec.Resolve(run.Sync, spec.Caller{
		ReadSecret:     readSecret,
		Notifies:       true,
		TypedURL:       run.typedURL,
		Credentials:    credentials,
		RegistryAccess: helmrepo.UserAccess(os.Getenv),
		VerifyKeys:     keys,
	})
}

// renderEnvFor returns a render environment that fetches remote bases with the same settings as the source.
// If the source is a local clone, the credentials go to the server that it was cloned from.
func (f *syncFlags) renderEnvFor(options spec.Options) inputs.Environment {
	env := f.renderEnv.environment("")
	gitEnv := f.git.environment()
	env.Remotes.Timeout = gitEnv.Timeout
	env.Remotes.CacheDir = gitEnv.CacheDir
	options.ShareCredentialsWith(env.Remotes)
	if env.Remotes.Parent != "" {
		env.Remotes.Parent = cmp.Or(git.OriginOf(env.Remotes.Parent), env.Remotes.Parent)
	}
	return env
}
