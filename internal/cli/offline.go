package cli

import (
	"cmp"
	"context"
	"io/fs"

	"github.com/spf13/pflag"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// offlineFlags are the flags of the commands that render a folder with no cluster.
type offlineFlags struct {
	spec        *specFlags
	renderEnv   renderEnvFlags
	platformDir string
}

func newOfflineFlags(flags *pflag.FlagSet) *offlineFlags {
	f := &offlineFlags{spec: newSpecFlags(flags)}
	f.renderEnv.registerOffline(flags)
	addPlatformFlag(flags, &f.platformDir)
	return f
}

// offlineFolder is a folder on disk, with all that is needed to render it.
type offlineFolder struct {
	source.WorkTree
	files, platform fs.FS
	// inputs lacks what the Sync reads from its cluster.
	inputs inputs.Gathered
	sync   *v1alpha1.Sync
	env    inputs.Environment
}

func (f *offlineFlags) open(ctx context.Context, dir string) (offlineFolder, error) {
	sync, err := f.spec.read()
	if err != nil {
		return offlineFolder{}, err
	}
	origin := git.OriginOf(dir)
	env := f.renderEnv.environment(origin)
	env.Identity = renderdata.Identity{
		Sync:           object.Owner{Namespace: cmp.Or(sync.Namespace, v1alpha1.SystemNamespace), Name: sync.Name},
		ServiceAccount: sync.Spec.ServiceAccountName,
	}
	env.Follows = func(url, _ string) bool { return env.IsSameRepository(url, origin) }
	env.Git = sync.Spec.Git
	if !repourl.IsOnServer(origin) {
		env.MayBeOf = func(_, _ string) bool { return true }
	}
	folder := offlineFolder{sync: sync, env: env}
	folder.inputs, err = inputs.Gather(ctx, sync.Spec.Rendering, inputs.NoStore{}, env)
	if err != nil {
		return offlineFolder{}, err
	}
	// These commands print what they read, so a Sync's decryption alone must not make them decrypt.
	if sync.Spec.Decryption != nil && !f.spec.decrypt {
		folder.inputs = folder.inputs.WithoutKeys()
	}
	folder.WorkTree, err = findWorkTree(dir, sync.Spec.Path)
	if err != nil {
		return offlineFolder{}, err
	}
	folder.files, err = openFiles(ctx, folder.WorkTree)
	if err != nil {
		return offlineFolder{}, err
	}
	folder.platform, err = openPlatform(ctx, f.platformDir)
	return folder, err
}

// dirArgument returns a command's optional DIR.
func dirArgument(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}
