package revision

import (
	"crypto/sha256"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// trackedResolver is a Resolver that records a fingerprint of each result. It requests each thing only once, so that
// comparing it with the cache and then rendering it takes one fetch.
type trackedResolver struct {
	render.Resolver
	tracker *readTracker
	results map[render.Read]resolverResult
	// decrypted holds the decryptions that this render depends on.
	decrypted map[render.Read]decryption
}

type decryption struct{ encrypted, plain []byte }

// DecryptionObserver is a Resolver that must learn of every decryption that a result depends on, including those that
// the cache made unnecessary.
type DecryptionObserver interface {
	ObserveCachedDecryption(encrypted, plain []byte)
}

func (r *trackedResolver) Decrypt(name string, data []byte) ([]byte, error) {
	plain, err := r.Resolver.Decrypt(name, data)
	read := render.DecryptionRead(data)
	r.decrypted[read] = decryption{data, plain}
	r.tracker.record(trackedRead{Read: read}, unreliable) // this fingerprint is never compared
	return plain, err
}

// addCachedDecryptions adds the earlier decryptions that reads still depend on to those of this render.
// It returns them all.
func (r *trackedResolver) addCachedDecryptions(
	reads []trackedRead, earlier map[render.Read]decryption,
) map[render.Read]decryption {
	for _, read := range reads {
		if read.Aspect != render.Plaintext {
			continue
		}
		if _, isFresh := r.decrypted[read.Read]; isFresh {
			continue
		}
		cached := earlier[read.Read]
		r.decrypted[read.Read] = cached
		if observer, ok := r.Resolver.(DecryptionObserver); ok {
			observer.ObserveCachedDecryption(cached.encrypted, cached.plain)
		}
	}
	return r.decrypted
}

// resolverResult is what the Resolver returned for one read.
type resolverResult struct {
	chart        renderdata.Chart
	capabilities helm.Capabilities
	mounted      render.Mounted
	state        renderdata.ReleaseState
	found        map[string]any
	err          error
}

func (r resolverResult) fingerprint() fingerprint {
	if r.err != nil {
		return unreliable
	}
	archiveSum := sha256.Sum256(r.chart.Archive)
	state := r.state
	state.Missing = nil // the render itself has found these
	sum := object.Key{}.Digest(archiveSum[:], r.chart.Warning, r.capabilities, r.mounted, state, r.found)
	if r.chart.IsPinned {
		return pinnedPrefix + fingerprint(sum)
	}
	return fingerprint(sum)
}

// track returns the result of a read and records its fingerprint. Only the first call asks the Resolver.
func (r *trackedResolver) track(read render.Read) resolverResult {
	result, found := r.results[read]
	if !found {
		result = r.fetch(read)
		r.results[read] = result
	}
	r.tracker.record(trackedRead{Read: read}, result.fingerprint())
	return result
}

func (r *trackedResolver) fetch(read render.Read) (result resolverResult) {
	switch read.Aspect {
	case render.ChartArchive:
		result.chart, result.err = r.Resolver.Chart(render.ArgumentOf[renderdata.ChartReference](read.Query))
	case render.StateOfRelease:
		result.state, result.err = r.Resolver.ReleaseState(render.ArgumentOf[renderdata.ReleaseQuery](read.Query))
	case render.ClusterObject:
		result.found, result.err = r.Resolver.Lookup(render.ArgumentOf[renderdata.Lookup](read.Query))
	case render.ClusterCapabilities:
		result.capabilities, result.err = r.Resolver.Capabilities()
	default:
		result.mounted, result.err = r.Resolver.Mount(read.Name)
	}
	return result
}

func (r *trackedResolver) Chart(reference renderdata.ChartReference) (renderdata.Chart, error) {
	result := r.track(render.Read{Aspect: render.ChartArchive, Query: render.NewQuery(reference)})
	return result.chart, result.err
}

func (r *trackedResolver) Capabilities() (helm.Capabilities, error) {
	result := r.track(render.Read{Aspect: render.ClusterCapabilities})
	return result.capabilities, result.err
}

func (r *trackedResolver) Mount(reference string) (render.Mounted, error) {
	result := r.track(render.Read{Aspect: render.RemoteBase, Name: reference})
	return result.mounted, result.err
}

func (r *trackedResolver) ReleaseState(query renderdata.ReleaseQuery) (renderdata.ReleaseState, error) {
	result := r.track(render.Read{Aspect: render.StateOfRelease, Query: render.NewQuery(query)})
	return result.state, result.err
}

func (r *trackedResolver) Lookup(query renderdata.Lookup) (map[string]any, error) {
	result := r.track(render.Read{Aspect: render.ClusterObject, Query: render.NewQuery(query)})
	return result.found, result.err
}
