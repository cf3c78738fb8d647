package helmrepo

import (
	"context"
	"errors"
	"net/http"
	"net/url"
)

const maxIndexBytes = 64 << 20

// httpRepository is a folder with an index.yaml.
type httpRepository struct {
	*target
	listings *listingCache
	client   *http.Client
}

func (r *httpRepository) resolve(ctx context.Context) (chartVersion, error) {
	chosen, reused, err := r.lookUp(ctx)
	if reused && errors.Is(err, ErrNotFound) && r.selector.isPinned() {
		// The version may have been published since the index was cached.
		r.listings.forget(r.scope())
		chosen, _, err = r.lookUp(ctx)
	}
	return chosen, err
}

func (r *httpRepository) lookUp(ctx context.Context) (chosen chartVersion, reused bool, err error) {
	index, reused, err := r.listings.get(r.scope(), func() ([]byte, error) {
		return get(ctx, r.client, getRequest{
			what:   "index.yaml",
			url:    r.resolveURL(&url.URL{Path: "index.yaml"}),
			header: http.Header{},
			limit:  maxIndexBytes,
		})
	})
	if err != nil {
		return chartVersion{}, false, err
	}
	versions, err := versionsInIndex(index, r.name)
	if err != nil {
		return chartVersion{}, reused, err
	}
	chosen, err = r.selector.choose(versions)
	return chosen, reused, err
}

func (r *httpRepository) download(ctx context.Context, version chartVersion) ([]byte, error) {
	given, err := url.Parse(version.URLs[0])
	if err != nil {
		return nil, errors.New("the index gives a URL that is not valid")
	}
	u := r.resolveURL(given)
	if u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the index gives a URL that is not http://, https:// or oci://")
	}
	return get(ctx, r.client, getRequest{what: "the archive", url: u, header: identityEncoding()})
}

// resolveURL resolves a URL against the repository's folder. A relative URL inherits the repository's query, which may
// be a token.
func (r *httpRepository) resolveURL(given *url.URL) *url.URL {
	u := r.url.JoinPath("/").ResolveReference(given)
	if given.Host == "" && given.RawQuery == "" {
		u.RawQuery = r.url.RawQuery
	}
	return u
}
