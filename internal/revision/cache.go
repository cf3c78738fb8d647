package revision

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// Cache remembers the last successful read of one sync, so that the next read renders only what has changed.
// Results share their objects, which nobody may modify. The zero value is ready to use, for one read at a time.
type Cache struct {
	key      cacheKey
	rendered Rendered
	parts    map[render.PartKey]*render.Part
	// reads holds, in order, everything that the render and the policy depend on.
	reads        []trackedRead
	fingerprints map[trackedRead]fingerprint
	decrypted    map[render.Read]decryption

	// extras holds the caches of the extra reads since the folder was last read, and idleExtras those from before.
	extras, idleExtras map[string]*Cache
	hasOtherFiles      bool
}

// cacheKey holds the inputs that every part depends on. If one of them changes, nothing is reused.
type cacheKey struct {
	path, keys  string
	settings    renderdata.Settings
	hasPlatform bool
}

// Reader wraps read with this cache. keys must change whenever the keys that decrypt the request's files do.
// Charts, capabilities and remote bases are requested again and compared, so they need not be pinned.
func (c *Cache) Reader(read Reader, keys string) Reader {
	return func(ctx context.Context, request Request) (Rendered, error) {
		if request.Extra != "" {
			return c.extra(request).read(ctx, read, request, keys)
		}
		if len(c.extras) > 0 {
			c.idleExtras, c.extras = c.extras, nil
		}
		return c.read(ctx, read, request, keys)
	}
}

// extra returns the cache for an extra read. One that a whole round of reads has not used is dropped.
func (c *Cache) extra(request Request) *Cache {
	if c.extras == nil {
		c.extras = map[string]*Cache{}
	}
	extra := cmp.Or(c.extras[request.Extra], c.idleExtras[request.Extra], &Cache{})
	extra.hasOtherFiles = request.HasOtherFiles
	c.extras[request.Extra] = extra
	return extra
}

func (c *Cache) read(ctx context.Context, read Reader, request Request, keys string) (Rendered, error) {
	key := cacheKey{
		path:        request.Path,
		keys:        keys,
		settings:    request.Settings,
		hasPlatform: request.Platform != nil,
	}
	tracker := newReadTracker(request, len(c.fingerprints))
	request = tracker.wrap(request)
	request.Reuse = &render.Reuse{}
	if c.fingerprints != nil && reflect.DeepEqual(key, c.key) {
		if !c.anyChanged(tracker) {
			tracker.resolver.addCachedDecryptions(c.reads, c.decrypted)
			return c.rendered, nil
		}
		request.Reuse.Outlines = c.reusableOutlines(tracker)
	}
	tracker.started = true
	rendered, err := read(ctx, request)
	if err != nil {
		return rendered, err
	}
	used := rendered.Assemble(c.parts)
	c.store(key, rendered, used, tracker)
	return rendered, nil
}

// store replaces the cache's content by the result of a successful read.
func (c *Cache) store(key cacheKey, rendered Rendered, parts []*render.Part, tracker *readTracker) {
	c.key = key
	c.rendered = rendered
	c.parts = make(map[render.PartKey]*render.Part, len(parts))
	for _, part := range parts {
		c.parts[part.Key] = part
	}
	resolver := tracker.resolver // finish clears this field
	c.reads, c.fingerprints = tracker.finish(parts)
	c.decrypted = resolver.addCachedDecryptions(c.reads, c.decrypted)
}

func (c *Cache) anyChanged(tracker *readTracker) bool {
	return slices.ContainsFunc(c.reads, func(read trackedRead) bool { return c.hasChanged(read, tracker) })
}

// hasChanged reports whether a read now gives another result than it did last time.
func (c *Cache) hasChanged(read trackedRead, tracker *readTracker) bool {
	if read.Aspect == render.Plaintext { // the plaintext changes only with the files or the keys
		return false
	}
	last := c.fingerprints[read]
	// As under Helm, a release does not follow what it has looked up. Reading hundreds of archives would be slow.
	isPinnedChart := c.key.settings.Release != nil && strings.HasPrefix(string(last), string(pinnedPrefix))
	if !tracker.refresh && (read.Aspect == render.ClusterObject || isPinnedChart) {
		return false
	}
	return last == unreliable || last != tracker.currentFingerprint(read)
}

// reusableOutlines returns the outlines of the parts whose reads are all unchanged. It checks each part's reads in
// their original order, so that a part whose own files have changed fetches nothing.
func (c *Cache) reusableOutlines(tracker *readTracker) []render.Part {
	outlines := make([]render.Part, 0, len(c.parts))
	hasChanged := func(read render.Read) bool { return c.hasChanged(trackedRead{Read: read}, tracker) }
	for _, part := range c.parts {
		if !part.Volatile && !slices.ContainsFunc(part.Reads, hasChanged) {
			outlines = append(outlines, part.Outline())
		}
	}
	return outlines
}
