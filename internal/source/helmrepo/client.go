// Package helmrepo fetches Helm charts from HTTP repositories and OCI registries. It takes a chart reference and
// credentials, and returns the chart's archive, which it caches. Other artifacts are read from registries by the same
// rules, through an ArtifactRepository.
package helmrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

const defaultTimeout = 2 * time.Minute

var (
	// ErrNotFound says that the repository answered, and has no such chart or version.
	ErrNotFound = errors.New("not found")
	// ErrDenied says that the repository wants credentials, or other ones.
	ErrDenied = errors.New("access denied")
)

// Options configure a Client. The zero value is valid.
type Options struct {
	// CacheDir keeps archives, and may be shared by processes. Without it they are kept in memory.
	CacheDir string
	// Timeout bounds one Fetch. It is two minutes by default.
	Timeout time.Duration
	// Proxy is as in http.Transport: nil is no proxy.
	Proxy func(*http.Request) (*url.URL, error)
	// AllowPlainHTTP lets credentials go to any http:// repository, as Access.Insecure does for one.
	AllowPlainHTTP bool
	// Mirrors rewrite a URL before its credentials are chosen.
	Mirrors repourl.Mirrors
}

// Client is safe for concurrent use, and for use by tenants that do not trust each other.
type Client struct {
	options  Options
	cache    cache
	listings listingCache
	fetches  singleflight.Group
}

// New returns a Client. It touches neither disk nor network.
func New(options Options) *Client {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	c := &Client{
		options:  options,
		cache:    cache{newMemoryStore(maxMemoryBytes)},
		listings: listingCache{lifetime: listingLifetime},
	}
	if options.CacheDir != "" {
		c.cache = cache{&diskStore{dir: options.CacheDir, limit: maxDiskBytes}}
	}
	return c
}

// Fetch returns a chart. pinned is set if ref names one exact version, so that fetching again would give the same
// archive.
// Such a version is served from the cache, even while its repository is down.
func (c *Client) Fetch(
	ctx context.Context, ref renderdata.ChartReference, access []Access,
) (chart renderdata.Chart, pinned bool, err error) {
	t, err := newMirroredTarget(ref, access, c.options.Mirrors)
	if err != nil {
		return renderdata.Chart{}, false, fmt.Errorf("chart %s: %w", ref.Name, err)
	}
	if t.selector.isPinned() {
		if cached, found := c.cache.get(t.key(t.selector.text)); found {
			return cached.asChart(t), true, nil
		}
	}
	// An index may lead to a registry, so only callers with all the same credentials may share a download.
	sharedAs := fmt.Sprintf("%s %#v", t.key(t.selector.text+ref.Filter), access)
	// The download goes on if this caller gives up, since other callers may be waiting for it.
	done := c.fetches.DoChan(sharedAs, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.options.Timeout)
		defer cancel()
		fetched, err := c.download(ctx, t, access)
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("no answer within %s: %w", c.options.Timeout, ctx.Err())
		}
		return fetched, err
	})
	select {
	case <-ctx.Done():
		return renderdata.Chart{}, false, fmt.Errorf("%s: %w", t, ctx.Err())
	case result := <-done:
		if result.Err != nil {
			return renderdata.Chart{}, false, fmt.Errorf("%s: %w", t, result.Err)
		}
		chart = result.Val.(download).asChart(t)
		chart.Archive = bytes.Clone(chart.Archive)
		return chart, t.selector.isPinned(), nil
	}
}
