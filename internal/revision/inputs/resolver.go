package inputs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// ExternalUse says how much a render has depended on things outside its repository.
type ExternalUse int

// The uses.
const (
	Unused ExternalUse = iota
	// Pinned is for inputs that should not change: exact versions, keys, and the cluster's capabilities.
	Pinned
	// Watched is for the cluster's ConfigMaps and Secrets, and for other syncs' sources. Asking again is cheap.
	Watched
	// Floating is for a branch, a range of versions, and any request that failed. Asking again may give another answer.
	Floating
)

// Read renders a folder with these inputs, and expands its wrappers.
func (g Gathered) Read(
	ctx context.Context, read revision.Reader, request revision.Request,
) (revision.Rendered, ExternalUse, error) {
	r := &resolver{Gathered: g, ctx: ctx}
	if g.env.Remotes != nil {
		r.mounts = git.NewMounts(request.Files, *g.env.Remotes)
		defer r.mounts.Close()
		request.Files = r.mounts
	}
	request.Settings = g.Settings
	request.Resolver = r
	rendered, err := read(ctx, request)
	if err == nil && g.Expansion != nil {
		rendered, err = r.expand(read, request, rendered)
	}
	rendered.IsRollback = g.env.Cluster != nil && g.env.Cluster.isRollback
	rendered.Secrets = append(r.secretsToRedact(), r.replacedSecrets...)
	if len(r.decrypted) > 0 {
		rendered.Secrets = append(rendered.Secrets, asSecret(r.decrypted))
	}
	return rendered, r.use, err
}

// Reader returns a revision.Reader that renders with these inputs.
func (g Gathered) Reader(read revision.Reader) revision.Reader {
	return func(ctx context.Context, request revision.Request) (revision.Rendered, error) {
		rendered, _, err := g.Read(ctx, read, request)
		return rendered, err
	}
}

// resolver is the render.Resolver of one render. It needs no lock, since a render requests one thing at a time.
type resolver struct {
	Gathered
	ctx    context.Context
	mounts *git.Mounts
	use    ExternalUse
	// decrypted holds the decrypted values. They are redacted like a Secret's values, wherever they end up.
	decrypted []any

	// replacedSecrets hold the secret values of the releases that have gone back.
	replacedSecrets []object.Object
	// capabilities is the first answer, which serves all the charts of a read.
	capabilities *helm.Capabilities
	// release is set while a HelmRelease is rendered.
	release *releaseAccess
	// unreachable holds the error of each chart repository that has not answered in this read.
	unreachable map[string]error
}

func (r *resolver) recordUse(pinned bool, err error) {
	r.use = max(r.use, Pinned)
	if !pinned || err != nil {
		r.use = Floating
	}
}

func (r *resolver) Decrypt(name string, data []byte) ([]byte, error) {
	plain, err := r.keys.Decrypt(r.ctx, name, data)
	r.recordUse(true, err)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), name+": ")) // render adds the position
	}
	r.decrypted = append(r.decrypted, decryptedValues(data, plain)...)
	return plain, nil
}

var _ revision.DecryptionObserver = (*resolver)(nil)

func (r *resolver) ObserveCachedDecryption(encrypted, plain []byte) {
	r.recordUse(true, nil)
	r.decrypted = append(r.decrypted, decryptedValues(encrypted, plain)...)
}

func (r *resolver) Chart(reference renderdata.ChartReference) (renderdata.Chart, error) {
	if r.env.Charts == nil {
		return renderdata.Chart{}, errors.New("this command fetches no charts")
	}
	access := slices.Concat(r.chartAccess, r.env.ChartAccess)
	if r.release != nil {
		return r.chartOfRelease(reference, access)
	}
	chart, pinned, err := r.env.Charts.Fetch(r.ctx, reference, access)
	r.recordUse(pinned, err)
	return chart, err
}

func (r *resolver) Capabilities() (served helm.Capabilities, err error) {
	if r.capabilities != nil {
		return *r.capabilities, nil
	}
	if r.env.Capabilities != nil {
		served, err = r.env.Capabilities(r.ctx)
	}
	r.recordUse(true, err)
	if err == nil {
		r.capabilities = &served
	}
	return served, err
}

func (r *resolver) ReleaseState(query renderdata.ReleaseQuery) (renderdata.ReleaseState, error) {
	if r.env.Cluster == nil {
		return renderdata.FirstInstall(), nil
	}
	state, err := r.env.Cluster.releaseState(r.ctx, query, r.others)
	r.recordUse(true, err)
	return state, err
}

func (r *resolver) Lookup(query renderdata.Lookup) (map[string]any, error) {
	if r.env.Cluster == nil {
		return nil, nil
	}
	var account object.Owner
	if r.release != nil {
		account = r.release.account
	}
	found, err := r.env.Cluster.lookup(r.ctx, query, account)
	r.recordUse(true, err)
	return found, err
}

// others lists the other syncs, or none where that is not possible.
func (r *resolver) others(isFresh bool) ([]OtherSync, error) {
	if r.env.Others == nil {
		return nil, nil
	}
	return r.env.Others(r.ctx, isFresh)
}

func (r *resolver) Mount(reference string) (render.Mounted, error) {
	if r.mounts == nil {
		return render.Mounted{}, errors.New("remote bases are off for tenants, " +
			"unless the controller runs with --allow-tenant-remotes")
	}
	root, path, pinned, err := r.mounts.Mount(r.ctx, reference)
	r.recordUse(pinned, err)
	return render.Mounted{Root: root, Path: path}, err
}
