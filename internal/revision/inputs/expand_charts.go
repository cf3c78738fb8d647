package inputs

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
)

// cacheOnlyTimeout is enough for a fetch to find its chart in the cache. It is for a repository that has just failed,
// so that a hundred releases do not each wait for it.
const cacheOnlyTimeout = 10 * time.Millisecond

// releaseAccess is how the HelmRelease that is being rendered reaches its chart and the cluster.
type releaseAccess struct {
	charts  []helmrepo.Access
	account object.Owner
	// fetchErr is why a chart could not be fetched. The render itself only says that it failed.
	fetchErr error
}

// renderChart renders one release. Its error is an object.Problems, a lacking, or worth a retry.
func (e *expansion) renderChart(spec flux.Release) (renderdata.Output, error) {
	access := &releaseAccess{account: spec.Options.ServiceAccount}
	e.release = access
	defer func() { e.release = nil }()
	request := e.request
	request.Path, request.Platform, request.Extra = ".", nil, spec.Options.Wrapper.String()
	request.Settings = renderdata.Settings{Release: &spec.Request, Encrypted: e.Encrypted}

	secrets, err := e.readSecrets(spec.Access.Namespace, spec.Access.Secrets...)
	if err != nil {
		return renderdata.Output{}, err
	}
	if len(secrets) > 0 || spec.Access.Insecure {
		access.charts = []helmrepo.Access{helmrepo.FromSecret(spec.Access.URL, secrets, spec.Access.Insecure)}
	}
	if spec.Access.Git != nil {
		files, closeFiles, err := e.openRepository(spec.Access)
		if err != nil {
			return renderdata.Output{}, err
		}
		defer closeFiles()
		request.Files, request.HasOtherFiles = files, true
	}

	e.recordUse(true, nil)
	rendered, err := e.read(e.ctx, request)
	if err != nil && access.fetchErr != nil {
		return renderdata.Output{}, lacking{renderdata.LacksChart, "its chart", access.fetchErr.Error()}
	}
	if request.HasOtherFiles {
		rendered.Used, rendered.EmptyFiles = renderdata.Used{}, nil
	}
	return rendered.Output, err
}

// readSecrets returns the keys of a source's Secrets together. Where there is no cluster, the user's own credentials do.
func (e *expansion) readSecrets(namespace string, names ...string) (map[string][]byte, error) {
	keys := map[string][]byte{}
	for _, name := range names {
		id := object.ID{Kind: "Secret", Namespace: namespace, Name: name}
		data, err := e.readData(id)
		switch {
		case errors.Is(err, ErrUnknown) || object.HoldsCiphertext(e.byID[id].Content):
			continue
		case err != nil:
			return nil, err
		case data == nil:
			return nil, lacking{renderdata.LacksChart, "the credentials in " + id.String(), "it does not exist"}
		}
		maps.Copy(keys, data)
	}
	return keys, nil
}

func (r *resolver) chartOfRelease(reference renderdata.ChartReference, access []helmrepo.Access) (renderdata.Chart, error) {
	ctx := r.ctx
	earlierErr := r.unreachable[reference.Repository]
	if earlierErr != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, cacheOnlyTimeout)
		defer cancel()
	}
	chart, pinned, err := r.env.Charts.Fetch(ctx, reference, slices.Concat(r.release.charts, access))
	r.recordUse(pinned, err)
	if err != nil && earlierErr != nil {
		err = earlierErr
	}
	if errors.Is(err, context.DeadlineExceeded) {
		if r.unreachable == nil {
			r.unreachable = map[string]error{}
		}
		r.unreachable[reference.Repository] = err
	}
	if err != nil {
		r.release.fetchErr = err
	}
	return chart, err
}

// openRepository fetches the GitRepository that a chart is in.
func (e *expansion) openRepository(access flux.Access) (files fs.FS, closeFiles func(), err error) {
	remotes := e.env.Remotes
	if remotes == nil {
		return nil, nil, lacking{renderdata.LacksChart, "its chart",
			"other git repositories are off for tenants, unless the controller runs with --allow-tenant-remotes"}
	}
	spec := access.Git
	config := git.Config{URL: spec.URL, Ref: git.Ref(*spec.Ref), Submodules: spec.RecurseSubmodules}
	config.Credentials.Advice = git.SecretAdvice
	if spec.SecretRef != nil {
		keys, err := e.readSecrets(access.Namespace, spec.SecretRef.Name)
		if err != nil {
			return nil, nil, err
		}
		config.Credentials = git.CredentialsFromSecret(keys)
	}
	if spec.Verify != nil && e.env.Cluster != nil { // a review needs no keys
		config.Verify = &git.Verification{Mode: git.VerifyMode(spec.Verify.Mode)}
		config.Verify.Keys, err = e.readSecrets(access.Namespace, spec.Verify.SecretRef.Name)
		if err != nil {
			return nil, nil, err
		}
	}

	env := source.Environment{CacheDir: remotes.CacheDir, Timeout: remotes.Timeout, Proxy: remotes.Proxy, Mirrors: remotes.Mirrors}
	opened, err := config.Open(env)
	if err != nil {
		return nil, nil, lacking{renderdata.LacksChart, "its chart", err.Error()}
	}
	closeFiles = func() { _ = opened.Close() } // it only frees a cache
	latest, err := opened.Latest(e.ctx)
	e.recordUse(spec.Ref.Commit != "" || spec.Ref.Tag != "", err)
	if err != nil {
		closeFiles()
		return nil, nil, lacking{renderdata.LacksChart, "its chart", err.Error()}
	}
	return latest.Files, closeFiles, nil
}
