package revision

import (
	"sync"

	"github.com/gitops-ops/gitops-ops/internal/render"
)

// trackedRead is a read of the repository, of the Resolver, or of the platform policy.
type trackedRead struct {
	render.Read
	platform bool
}

// fingerprint identifies the result of a read.
type fingerprint string

// unreliable is a fingerprint that matches nothing. It marks a failure of the Resolver, and a result that changed
// during the render.
const unreliable fingerprint = ""

// pinnedPrefix begins the fingerprint of a chart that was asked for by its exact version.
const pinnedPrefix fingerprint = "pinned "

// readTracker records everything that one call of a Reader reads, with a fingerprint of each result.
type readTracker struct {
	repository, platform trackedFiles
	resolver             *trackedResolver

	mutex        sync.Mutex
	fingerprints map[trackedRead]fingerprint
	// reads holds what was read after started was set. Earlier reads were made only to compare with the cache.
	reads   []trackedRead
	started bool
	// refresh is the request's Refresh.
	refresh bool
}

func newReadTracker(request Request, expectedReads int) *readTracker {
	t := &readTracker{fingerprints: make(map[trackedRead]fingerprint, expectedReads), refresh: request.Refresh}
	t.repository = trackedFiles{files: request.Files, tracker: t}
	t.platform = trackedFiles{files: request.Platform, tracker: t, platform: true}
	if request.Resolver == nil {
		request.Resolver = render.NoResolver{}
	}
	t.resolver = &trackedResolver{
		Resolver:  request.Resolver,
		tracker:   t,
		results:   map[render.Read]resolverResult{},
		decrypted: map[render.Read]decryption{},
	}
	return t
}

// wrap returns the request with its files and its Resolver tracked.
func (t *readTracker) wrap(request Request) Request {
	request.Files = t.repository
	request.Resolver = t.resolver
	if request.Platform != nil {
		request.Platform = t.platform
	}
	return request
}

func (t *readTracker) record(read trackedRead, result fingerprint) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.fingerprints == nil { // finish has been called
		return
	}
	if earlier, found := t.fingerprints[read]; found && earlier != result {
		result = unreliable
	}
	t.fingerprints[read] = result
	if t.started {
		t.reads = append(t.reads, read)
	}
}

// currentFingerprint makes a read at most once, and returns its fingerprint. It may be called only before the Reader
// starts.
func (t *readTracker) currentFingerprint(read trackedRead) fingerprint {
	if known, found := t.fingerprints[read]; found {
		return known
	}
	switch {
	case read.Aspect >= render.ChartArchive:
		t.resolver.track(read.Read)
	case read.platform:
		t.platform.track(read.Read)
	default:
		t.repository.track(read.Read)
	}
	return t.fingerprints[read]
}

// finish returns the reads that the Reader made, together with those that the reused parts made earlier.
// It frees the tracker's own state, since a policy may keep the tracked files that it was loaded from.
func (t *readTracker) finish(parts []*render.Part) ([]trackedRead, map[trackedRead]fingerprint) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	reads := make([]trackedRead, 0, len(t.fingerprints))
	fingerprints := make(map[trackedRead]fingerprint, len(t.fingerprints))
	keep := func(read trackedRead) {
		if _, kept := fingerprints[read]; !kept {
			reads = append(reads, read)
			fingerprints[read] = t.fingerprints[read]
		}
	}
	for _, read := range t.reads {
		keep(read)
	}
	for _, part := range parts {
		for _, read := range part.Reads {
			keep(trackedRead{Read: read})
		}
	}
	t.reads, t.fingerprints, t.resolver = nil, nil, nil
	return reads, fingerprints
}
