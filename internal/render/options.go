package render

import (
	"errors"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// Options say how to render. The zero value is valid, and reaches nothing but the repository.
type Options struct {
	renderdata.Settings
	Resolver Resolver
	// Reuse, if set, offers parts of an earlier render. The caller must then call Result.Assemble.
	Reuse *Reuse
	// source is set while one of an Application's sources is rendered.
	source *applicationSource
	// neverComposes leaves every listing to kustomize. Tests use it to compare the two results.
	neverComposes bool
}

// Resolver provides what a render needs from outside the repository. Its errors must hold no secret.
type Resolver interface {
	Decrypt(name string, data []byte) ([]byte, error)
	Chart(renderdata.ChartReference) (renderdata.Chart, error)
	Capabilities() (helm.Capabilities, error)
	// Mount makes a remote base readable among the repository's files.
	Mount(reference string) (Mounted, error)
	ReleaseState(renderdata.ReleaseQuery) (renderdata.ReleaseState, error)
	// Lookup returns an object or a list of the cluster, or nil if there is none.
	Lookup(renderdata.Lookup) (map[string]any, error)
}

// Mounted says where a remote base was mounted. Root is the root of the remote repository, and Path is the base.
type Mounted struct{ Root, Path string }

// NoResolver is the Resolver of a render that reads only its repository.
type NoResolver struct{}

var errNoResolver = errors.New("this command reads only the repository")

// Decrypt fails.
func (NoResolver) Decrypt(string, []byte) ([]byte, error) { return nil, errNoResolver }

// Chart fails.
func (NoResolver) Chart(renderdata.ChartReference) (renderdata.Chart, error) {
	return renderdata.Chart{}, errNoResolver
}

// Capabilities returns Helm's defaults.
func (NoResolver) Capabilities() (helm.Capabilities, error) { return helm.Capabilities{}, nil }

// Mount fails.
func (NoResolver) Mount(string) (Mounted, error) { return Mounted{}, errNoResolver }

// ReleaseState returns that of a first install.
func (NoResolver) ReleaseState(renderdata.ReleaseQuery) (renderdata.ReleaseState, error) {
	return renderdata.FirstInstall(), nil
}

// Lookup finds nothing.
func (NoResolver) Lookup(renderdata.Lookup) (map[string]any, error) { return nil, nil }
