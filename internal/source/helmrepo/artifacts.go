package helmrepo

import (
	"context"
	"errors"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// ArtifactRepository reads any artifact of one repository in a registry. It caches nothing, and is safe for concurrent
// use. Its errors hold no secret.
type ArtifactRepository struct {
	target    *target
	transport *targetTransport
}

// OpenArtifactRepository takes an oci:// URL, and makes no request. insecure is as in Access.
func OpenArtifactRepository(url string, access []Access, insecure bool, options Options) (*ArtifactRepository, error) {
	if !strings.HasPrefix(url, "oci://") {
		return nil, errors.New("the URL does not begin with oci://")
	}
	t, err := newTarget(renderdata.ChartReference{Repository: url}, access)
	if err != nil {
		return nil, err
	}
	t.access.Insecure = t.access.Insecure || insecure
	transport, err := newTransport(t, options)
	return &ArtifactRepository{t, transport}, err
}

// Scope is equal for the same repository and credentials.
func (a *ArtifactRepository) Scope() string { return a.target.scope() }

// Close frees the idle connections.
func (a *ArtifactRepository) Close() { a.transport.close() }

// Session is one login to the registry. It is not safe for concurrent use.
type Session struct{ registry *registry }

// NewSession returns a session that logs in at its first request.
func (a *ArtifactRepository) NewSession() Session {
	return Session{&registry{target: a.target, client: a.transport.client(), blobLimit: limit.RepositorySize}}
}

// Tags lists the repository's tags.
func (s Session) Tags(ctx context.Context) ([]string, error) {
	tags, err := s.registry.listTags(ctx)
	return strings.Fields(string(tags)), err
}

// Manifest returns a manifest and its digest.
func (s Session) Manifest(ctx context.Context, tagOrDigest string) (*v1.Manifest, v1.Hash, error) {
	return s.registry.readManifest(ctx, tagOrDigest)
}

// CopyLayer writes a layer of a manifest that this session has read, and checks its digest.
// After an error, what it has written must not be used.
func (s Session) CopyLayer(ctx context.Context, digest v1.Hash, to io.Writer) error {
	return s.registry.copyLayer(ctx, digest, to)
}
