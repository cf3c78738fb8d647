package cli

import (
	"context"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
)

// renderEnvFlags say what a render may use besides the repository.
type renderEnvFlags struct {
	allowPlainHTTP bool
	mirrors        repourl.Mirrors
	capabilities   helm.Capabilities
}

func (r *renderEnvFlags) register(flags *pflag.FlagSet) {
	addPlainHTTPFlag(flags, &r.allowPlainHTTP)
	addMirrorFlag(flags, &r.mirrors)
}

func addMirrorFlag(flags *pflag.FlagSet, mirrors *repourl.Mirrors) {
	flags.Var(mirrors, "mirror", "replace the prefix FROM by TO in each chart, OCI or git URL; may be repeated")
}

// registerOffline also adds flags for the capabilities that a cluster would otherwise report.
func (r *renderEnvFlags) registerOffline(flags *pflag.FlagSet) {
	r.register(flags)
	flags.StringVar(&r.capabilities.KubeVersion, "kube-version", "", "Kubernetes version that charts see")
	flags.StringSliceVar(&r.capabilities.APIVersions, "api-versions", nil,
		"API versions that charts see, in addition to Kubernetes' own")
}

func addPlainHTTPFlag(flags *pflag.FlagSet, allow *bool) {
	const variable = "GITOPS_OPS_ALLOW_INSECURE_HTTP" // for CI templates, which take no flags
	flags.BoolVar(allow, "allow-insecure-http", os.Getenv(variable) == "true",
		"send credentials over plain http://, where others on the network can read them; or set "+variable+"=true")
}

// environment returns a render environment with the user's own credentials, keys and caches.
// Git credentials go only to the server of parent.
func (r *renderEnvFlags) environment(parent string) inputs.Environment {
	remotes := git.MountOptions{
		Parent:   parent,
		CacheDir: userCacheDir("git"),
		Proxy:    http.ProxyFromEnvironment,
		Mirrors:  r.mirrors,
	}
	remotes.Credentials, _ = new(gitFlags).credentials() // with no flags set, this cannot fail
	remotes.Credentials.AllowPlainHTTP = r.allowPlainHTTP
	charts := helmrepo.Options{
		CacheDir:       userCacheDir("charts"),
		Proxy:          http.ProxyFromEnvironment,
		AllowPlainHTTP: r.allowPlainHTTP,
		Mirrors:        r.mirrors,
	}
	return inputs.Environment{
		Charts:       helmrepo.New(charts),
		ChartAccess:  helmrepo.UserAccess(os.Getenv),
		Remotes:      &remotes,
		OwnKeys:      true,
		Capabilities: func(context.Context) (helm.Capabilities, error) { return r.capabilities, nil },
	}
}

// userCacheDir returns a folder of the user's cache, or "" if there is none.
func userCacheDir(name string) string {
	cache, err := os.UserCacheDir()
	if err != nil || os.MkdirAll(cache, 0o700) != nil {
		return ""
	}
	return filepath.Join(cache, "gitops-ops", name)
}
