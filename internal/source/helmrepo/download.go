package helmrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// download is a chart's archive, with the digest that the index gave for it, if any.
type download struct {
	archive      []byte
	listedDigest string
}

// asChart makes a wrong digest a warning. Public indexes have such digests, and Helm ignores them.
func (d download) asChart(t *target) renderdata.Chart {
	chart := renderdata.Chart{Archive: d.archive, IsPinned: t.selector.isPinned()}
	if !(chartVersion{Digest: d.listedDigest}).matchesDigest(d.archive) {
		chart.Warning = t.String() + " does not have the digest that the index gives"
	}
	return chart
}

// isOf reports whether a cached download is still what the repository lists.
func (d download) isOf(version chartVersion) bool {
	return d.listedDigest == version.Digest || version.matchesDigest(d.archive)
}

// repository is an HTTP repository or an OCI registry. A value lasts for one download.
type repository interface {
	resolve(context.Context) (chartVersion, error)
	download(context.Context, chartVersion) ([]byte, error)
}

func (c *Client) download(ctx context.Context, t *target, access []Access) (download, error) {
	transport, err := newTransport(t, c.options)
	if err != nil {
		return download{}, err
	}
	defer transport.close()
	var repo repository = &httpRepository{target: t, listings: &c.listings, client: transport.client()}
	if t.isOCI() {
		repo = &registry{target: t, listings: &c.listings, client: transport.client(), blobLimit: limit.FileSize}
	}
	chosen, err := repo.resolve(ctx)
	if err != nil {
		return download{}, err
	}
	fetched, found := c.cache.get(t.key(chosen.Version))
	if !found || !fetched.isOf(chosen) {
		var isPrivate bool
		fetched.archive, isPrivate, err = c.downloadVersion(ctx, repo, chosen, access)
		fetched.listedDigest = chosen.Digest
		if err != nil || isPrivate {
			return fetched, err
		}
		c.cache.put(t.key(chosen.Version), fetched)
	}
	if t.selector.isPinned() && t.selector.text != chosen.Version {
		// The reference spells the version differently, such as 1.2.3 for v1.2.3.
		c.cache.put(t.key(t.selector.text), fetched)
	}
	return fetched, nil
}

// downloadVersion follows the URL that an index gives. isPrivate says that it took the credentials of a registry,
// which another reader of the same index may lack.
func (c *Client) downloadVersion(
	ctx context.Context, repo repository, version chartVersion, access []Access,
) (archive []byte, isPrivate bool, err error) {
	if len(version.URLs) > 0 {
		if strings.HasPrefix(version.URLs[0], "oci://") {
			return c.downloadFromRegistry(ctx, version, access)
		}
		mirrored, err := c.options.Mirrors.Apply(version.URLs[0])
		if err != nil {
			return nil, false, err
		}
		version.URLs = []string{mirrored}
	}
	archive, err = repo.download(ctx, version)
	gzipMagic := []byte{0x1f, 0x8b}
	if err == nil && !bytes.HasPrefix(archive, gzipMagic) { // such as a login page, which must not be cached
		return nil, false, errors.New("the server's answer is not a chart's archive")
	}
	return archive, false, err
}

// downloadFromRegistry fetches a version that an index lists as oci://HOST/PATH/NAME, perhaps with a tag.
func (c *Client) downloadFromRegistry(
	ctx context.Context, version chartVersion, access []Access,
) (archive []byte, isPrivate bool, err error) {
	ref := splitLastName(version.URLs[0])
	ref.Version = version.Version
	if name, tag, hasTag := strings.Cut(ref.Name, ":"); hasTag && !strings.Contains(name, "@") {
		ref.Name, ref.Version = name, tag
	}
	t, err := newMirroredTarget(ref, access, c.options.Mirrors)
	if err != nil {
		return nil, false, fmt.Errorf("the index gives a URL that cannot be used: %w", err)
	}
	if !t.isOCI() { // its index could lead here again
		return nil, false, errors.New("the mirror of an oci:// URL in an index must be a registry")
	}
	fetched, err := c.download(ctx, t, nil)
	if err != nil {
		return nil, false, fmt.Errorf("the index leads to %s: %w", t, err)
	}
	return fetched.archive, t.access.URL != "", nil
}
