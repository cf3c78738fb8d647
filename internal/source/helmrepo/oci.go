package helmrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
)

const (
	layerType       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyLayerType = "application/tar+gzip"

	// These bound a list of tags that never ends.
	maxTagBytes = 4 << 20
	maxTagPages = 200
)

// registry is a chart's repository in an OCI registry.
type registry struct {
	*target
	listings *listingCache
	client   *http.Client
	// blobLimit bounds a layer.
	blobLimit *limit.Limit
	// puller and repository are set by connect, which is not called if the tags and the archive are cached.
	puller     *remote.Puller
	repository name.Repository
}

func (r *registry) connect(ctx context.Context) error {
	if r.puller != nil {
		return nil
	}
	authenticator, err := r.access.authenticator(r.url)
	if err != nil {
		return err
	}
	var options []name.Option
	if r.access.Insecure || safehttp.IsLoopback(r.url) {
		options = append(options, name.Insecure)
	}
	host, err := name.NewRegistry(r.url.Host, options...)
	if err != nil {
		return errors.New("the registry's host is not valid")
	}
	r.repository = host.Repo(r.url.Path[1:])
	scopes := []string{r.repository.Scope(transport.PullScope)}
	bounded := boundedClient{r.client, r.blobLimit}
	authorized, err := transport.NewWithContext(ctx, host, authenticator, bounded, scopes)
	if err != nil {
		return fmt.Errorf("connecting: %w", sanitizeError(err))
	}
	r.puller, err = remote.NewPuller(remote.WithTransport(authorized))
	return err
}

// boundedClient makes the registry library follow our rules for redirects, and our limit on the size of a reply.
type boundedClient struct {
	*http.Client
	blobLimit *limit.Limit
}

func (c boundedClient) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, identityEncoding())
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	bound := limit.FileSize
	if path.Base(path.Dir(request.URL.Path)) == "blobs" {
		bound = c.blobLimit
	}
	response.Body = http.MaxBytesReader(nil, response.Body, bound.Value())
	return response, nil
}

func (r *registry) resolve(ctx context.Context) (chartVersion, error) {
	if r.selector.isPinned() {
		return chartVersion{Version: r.selector.text}, nil
	}
	if r.selector.isTag {
		_, digest, err := r.readManifest(ctx, r.selector.text)
		return chartVersion{Version: digest.String()}, err
	}
	tags, _, err := r.listings.get(r.scope(), func() ([]byte, error) { return r.listTags(ctx) })
	if err != nil {
		return chartVersion{}, err
	}
	var versions []chartVersion
	for tag := range strings.FieldsSeq(string(tags)) {
		// A tag cannot hold "+", so it has "_" instead. A tag such as 1.2 may move, and is no chart's version.
		if version := strings.ReplaceAll(tag, "_", "+"); isExact(version) {
			versions = append(versions, chartVersion{Version: version})
		}
	}
	return r.selector.choose(versions)
}

// listTags returns one tag a line.
func (r *registry) listTags(ctx context.Context) ([]byte, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	pages, err := r.puller.Lister(ctx, r.repository)
	if err != nil {
		return nil, pullError("the list of tags", "is not valid", err)
	}
	var tags []byte
	for count := 0; pages.HasNext(); count++ {
		if count == maxTagPages || len(tags) > maxTagBytes {
			return nil, errors.New("the list of tags is too long; name an exact version")
		}
		page, err := pages.Next(ctx)
		if err != nil {
			return nil, pullError("the list of tags", "is not valid", err)
		}
		tags = append(tags, strings.Join(page.Tags, "\n")+"\n"...)
	}
	return tags, nil
}

func (r *registry) download(ctx context.Context, version chartVersion) ([]byte, error) {
	manifest, _, err := r.readManifest(ctx, strings.ReplaceAll(version.Version, "+", "_"))
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(manifest.Layers, func(layer v1.Descriptor) bool {
		return layer.MediaType == layerType || layer.MediaType == legacyLayerType
	})
	if index < 0 {
		return nil, errors.New("the artifact is not a Helm chart")
	}
	var archive bytes.Buffer
	if err := r.copyLayer(ctx, manifest.Layers[index].Digest, &archive); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

// readManifest returns a manifest and its digest.
func (r *registry) readManifest(ctx context.Context, tagOrDigest string) (*v1.Manifest, v1.Hash, error) {
	if err := r.connect(ctx); err != nil {
		return nil, v1.Hash{}, err
	}
	var reference name.Reference = r.repository.Tag(tagOrDigest)
	problem := "is not valid"
	if manifestDigest.MatchString(tagOrDigest) {
		reference = r.repository.Digest(tagOrDigest)
		problem = "does not have the digest that was asked for"
	}
	found, err := r.puller.Get(ctx, reference)
	if err != nil {
		return nil, v1.Hash{}, pullError("the manifest", problem, err)
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(found.Manifest))
	if err != nil {
		return nil, v1.Hash{}, errors.New("the manifest is not valid")
	}
	return manifest, found.Digest, nil
}

// copyLayer writes a layer as the registry stores it. After an error, what it has written must not be used.
func (r *registry) copyLayer(ctx context.Context, digest v1.Hash, to io.Writer) error {
	err := r.streamLayer(ctx, digest, to)
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return r.blobLimit.Exceeded("the archive is larger than %s")
	}
	if _, isOfDisk := errors.AsType[*fs.PathError](err); isOfDisk || err == nil {
		return err
	}
	return pullError("the archive", "does not have the digest that the manifest gives", err)
}

func (r *registry) streamLayer(ctx context.Context, digest v1.Hash, to io.Writer) error {
	layer, err := r.puller.Layer(ctx, r.repository.Digest(digest.String()))
	if err != nil {
		return err
	}
	content, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}

// pullError rewords an error of the registry library so that it quotes nothing from the reply. problem is what to say
// if the reply arrived whole, and the library rejected it.
func pullError(what, problem string, err error) error {
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return limit.FileSize.Exceeded(what + " is larger than %s")
	}
	_, isStatusError := errors.AsType[*transport.Error](err)
	_, isNetworkError := errors.AsType[net.Error](err)
	if isStatusError || isNetworkError || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: %w", what, sanitizeError(err))
	}
	return errors.New(what + " " + problem)
}
