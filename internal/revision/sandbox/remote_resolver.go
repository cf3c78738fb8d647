package sandbox

import (
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// remoteResolver is the child's render.Resolver. It forwards every call to the parent, so that a child needs neither
// keys nor the network.
type remoteResolver func(query) response

func (ask remoteResolver) Decrypt(name string, data []byte) ([]byte, error) {
	resp := ask(query{Operation: opDecrypt, Name: name, Content: string(data)})
	return resp.Content, resp.Err.toError()
}

func (ask remoteResolver) Chart(reference renderdata.ChartReference) (renderdata.Chart, error) {
	resp := ask(query{Operation: opChart, Chart: reference})
	return resp.Chart, resp.Err.toError()
}

func (ask remoteResolver) Capabilities() (helm.Capabilities, error) {
	resp := ask(query{Operation: opCapabilities})
	return resp.Capabilities, resp.Err.toError()
}

func (ask remoteResolver) Mount(reference string) (render.Mounted, error) {
	resp := ask(query{Operation: opMount, Name: reference})
	return resp.Mounted, resp.Err.toError()
}

func (ask remoteResolver) ReleaseState(release renderdata.ReleaseQuery) (renderdata.ReleaseState, error) {
	resp := ask(query{Operation: opReleaseState, Release: release})
	return resp.State, resp.Err.toError()
}

func (ask remoteResolver) Lookup(lookup renderdata.Lookup) (map[string]any, error) {
	resp := ask(query{Operation: opLookup, Lookup: lookup})
	return resp.Found, resp.Err.toError()
}

// queryResolver runs a child's query on the parent's Resolver.
func queryResolver(resolver render.Resolver, q query) (resp response, err error) {
	switch {
	case resolver == nil:
		return response{}, errMalformed
	case q.Operation == opDecrypt:
		resp.Content, err = resolver.Decrypt(q.Name, []byte(q.Content))
	case q.Operation == opChart:
		resp.Chart, err = resolver.Chart(q.Chart)
	case q.Operation == opCapabilities:
		resp.Capabilities, err = resolver.Capabilities()
	case q.Operation == opMount:
		resp.Mounted, err = resolver.Mount(q.Name)
	case q.Operation == opReleaseState:
		resp.State, err = resolver.ReleaseState(q.Release)
	case q.Operation == opLookup:
		resp.Found, err = resolver.Lookup(q.Lookup)
	}
	resp.Err = toWireError(err)
	return resp, nil
}
