package revision

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/render"
)

// Footprint is what a read found in the repository's files. It never changes, and may be used concurrently.
type Footprint struct {
	reads        []trackedRead
	fingerprints map[trackedRead]fingerprint
	hasExtras    bool
}

// Footprint returns that of the last successful read.
func (c *Cache) Footprint() Footprint {
	footprint := Footprint{reads: c.reads, fingerprints: c.fingerprints}
	if len(c.extras) == 0 {
		return footprint
	}
	footprint = Footprint{reads: slices.Clone(c.reads), fingerprints: maps.Clone(c.fingerprints), hasExtras: true}
	for _, extra := range c.extras {
		for _, read := range extra.reads {
			_, isKnown := footprint.fingerprints[read]
			if read.Aspect < render.ChartArchive && !extra.hasOtherFiles && !isKnown {
				footprint.reads = append(footprint.reads, read)
				footprint.fingerprints[read] = extra.fingerprints[read]
			}
		}
	}
	return footprint
}

// Matches reports whether the read would find the same in these files. It does not ask for charts or remote bases.
// The zero Footprint matches nothing.
func (f Footprint) Matches(files fs.FS) bool {
	tracker := newReadTracker(Request{Files: files}, len(f.reads))
	differs := func(read trackedRead) bool {
		isOfRepository := !read.platform && read.Aspect < render.ChartArchive
		if !isOfRepository {
			return false
		}
		last := f.fingerprints[read]
		return last == unreliable || last != tracker.currentFingerprint(read)
	}
	return len(f.reads) > 0 && !slices.ContainsFunc(f.reads, differs)
}

// HasExternalReads reports whether the read used a chart repository, a remote base or the cluster's capabilities.
func (f Footprint) HasExternalReads() bool {
	return f.hasExtras || slices.ContainsFunc(f.reads, func(read trackedRead) bool {
		return read.Aspect >= render.ChartArchive && read.Aspect != render.Plaintext
	})
}
