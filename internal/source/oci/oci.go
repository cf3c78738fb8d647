// Package oci takes the URL of a repository in a registry, a ref and credentials, and returns the files of an artifact
// as a revision. An artifact's first layer is a gzipped tar archive, as `flux push artifact` makes it.
package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
)

const defaultTimeout = time.Minute

// Config is the source.Config of a repository in a registry.
type Config struct {
	URL string
	Ref Ref
	// Access holds the credentials. Those for exactly URL also go to its mirror.
	Access []helmrepo.Access
	// Insecure lets the registry speak plain HTTP.
	Insecure bool
}

// Key implements source.Config.
func (c Config) Key() source.Key {
	return source.Key{Access: fmt.Sprintf("%q %#v %t", c.URL, c.Access, c.Insecure), Selection: fmt.Sprintf("%#v", c.Ref)}
}

// Open implements source.Config.
func (c Config) Open(env source.Environment) (source.Source, error) {
	if !urlPattern.MatchString(c.URL) {
		// The URL is not quoted, since it may hold a password.
		return nil, errors.New("an artifact's URL has the form oci://HOST/PATH, with a lower-case path; " +
			"a tag, a digest and credentials are given apart from it")
	}
	opened, err := c.open(env)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.URL, err)
	}
	return opened, nil
}

func (c Config) open(env source.Environment) (*repository, error) {
	if err := c.Ref.validate(); err != nil {
		return nil, err
	}
	mirrored, err := env.Mirrors.Apply(c.URL)
	if err != nil {
		return nil, err
	}
	r := &repository{name: c.URL, ref: c.Ref, timeout: cmp.Or(env.Timeout, defaultTimeout)}
	if mirrored != c.URL {
		r.name += " from the mirror " + repourl.CleanURL(mirrored)
	}
	access := slices.Clone(c.Access)
	for i := range access {
		if access[i].URL == c.URL {
			access[i].URL = mirrored
		}
	}
	r.remote, err = helmrepo.OpenArtifactRepository(mirrored, access, c.Insecure, helmrepo.Options{Proxy: env.Proxy})
	if err != nil {
		return nil, err
	}
	r.cache, err = openCache(env.CacheDir, r.remote.Scope())
	if err != nil {
		return nil, fmt.Errorf("create the cache: %w", err)
	}
	r.lifetime, r.stop = context.WithCancel(context.Background())
	return r, nil
}

// repository is the source.Source.
type repository struct {
	// name is the URL, as errors show it.
	name    string
	ref     Ref
	timeout time.Duration
	remote  *helmrepo.ArtifactRepository
	cache   *cache
	// Close cancels lifetime.
	lifetime context.Context
	stop     context.CancelFunc
}

func (r *repository) Latest(ctx context.Context) (source.Revision, error) {
	return r.fetch(ctx, r.ref)
}

// At takes the hexadecimal part of a manifest's digest.
func (r *repository) At(ctx context.Context, hex string) (source.Revision, error) {
	ref := Ref{Digest: "sha256:" + hex}
	if err := ref.validate(); err != nil {
		return source.Revision{}, fmt.Errorf("%s: %w: %w", r.name, source.ErrRefNotFound, err)
	}
	return r.fetch(ctx, ref)
}

func (r *repository) Accepted(ctx context.Context, hex string) (source.Revision, error) {
	return r.At(ctx, hex)
}

func (r *repository) Close() error {
	r.stop()
	r.remote.Close()
	return r.cache.close()
}

// fetch runs fetchRef under the timeout, and names the repository in its error.
// A poll costs one manifest, and for a range the list of tags. A cached artifact that is named by its digest needs no
// network.
func (r *repository) fetch(parent context.Context, ref Ref) (source.Revision, error) {
	ctx, cancel := context.WithTimeout(parent, r.timeout)
	defer cancel()
	unregister := context.AfterFunc(r.lifetime, cancel)
	defer unregister()
	revision, err := r.fetchRef(ctx, ref)
	switch {
	case err == nil:
		return revision, nil
	case r.lifetime.Err() != nil:
		err = errors.New("the source is closed")
	case parent.Err() != nil:
		err = parent.Err()
	case ctx.Err() != nil:
		err = fmt.Errorf("timed out after %s: %w", r.timeout, ctx.Err())
	}
	return source.Revision{}, fmt.Errorf("%s: %w", r.name, err)
}

func (r *repository) fetchRef(ctx context.Context, ref Ref) (source.Revision, error) {
	session := r.remote.NewSession()
	tag, err := chooseTag(ctx, session, ref)
	if err != nil {
		return source.Revision{}, err
	}
	if pinned, err := v1.NewHash(ref.Digest); err == nil {
		if files, found := r.cache.get(pinned.Hex); found {
			return newRevision("", pinned, files), nil
		}
	}
	wanted := cmp.Or(ref.Digest, tag)
	manifest, digest, err := session.Manifest(ctx, wanted)
	if errors.Is(err, helmrepo.ErrNotFound) {
		return source.Revision{}, fmt.Errorf("%w: there is no %s, or no access to it", source.ErrRefNotFound, wanted)
	}
	if err != nil {
		return source.Revision{}, err
	}
	if files, found := r.cache.get(digest.Hex); found {
		return newRevision(tag, digest, files), nil
	}
	if len(manifest.Layers) == 0 {
		return source.Revision{}, errors.New(wanted + " has no layer, so it is no artifact of files")
	}
	files, err := r.cache.put(ctx, digest.Hex, func(to io.Writer) error {
		return session.CopyLayer(ctx, manifest.Layers[0].Digest, to)
	})
	if err != nil {
		return source.Revision{}, err
	}
	return newRevision(tag, digest, files), nil
}

// chooseTag returns the tag that a ref follows now, or "" for a digest.
func chooseTag(ctx context.Context, session helmrepo.Session, ref Ref) (string, error) {
	if ref.Digest != "" {
		return "", nil
	}
	if ref.Semver == "" {
		return cmp.Or(ref.Tag, DefaultTag), nil
	}
	tags, err := session.Tags(ctx)
	if err != nil {
		return "", err
	}
	return highestTag(tags, ref.Semver)
}

func newRevision(tag string, digest v1.Hash, files *archive) source.Revision {
	kind := source.Tag
	if tag == "" {
		kind = source.Pinned
	}
	return source.Revision{Kind: kind, Ref: tag, Digest: source.Digest(digest), Files: source.FilesOf(files)}
}
