// Package testregistry runs go-containerregistry's in-memory OCI registry on loopback, and pushes artifacts to it.
package testregistry

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Username is the user of a registry that has a password.
const Username = "ann"

// Registry has one repository. It stops when the test ends.
type Registry struct {
	// URL is the repository's, with oci://.
	URL string

	t        testing.TB
	server   *httptest.Server
	password string
}

// New starts a registry. If password is "", anyone may read it.
func New(t testing.TB, password string) *Registry {
	backend := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); password != "" && given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="artifacts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return &Registry{URL: "oci://" + server.Listener.Addr().String() + "/platform", t: t, server: server, password: password}
}

// Stop makes the registry refuse connections.
func (r *Registry) Stop() { r.server.Close() }

// Push publishes files with the media types of `flux push artifact`, and returns the manifest's digest.
func (r *Registry) Push(tag string, files map[string]string) string {
	return r.PushLayer(tag, Gzip(r.t, Tar(r.t, files)))
}

// PushLayer is Push for any bytes.
func (r *Registry) PushLayer(tag string, layer []byte) string {
	r.t.Helper()
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), "application/vnd.cncf.flux.config.v1+json")
	image, err := mutate.AppendLayers(image, static.NewLayer(layer, "application/vnd.cncf.flux.content.v1.tar+gzip"))
	must(r.t, err)
	reference, err := name.ParseReference(r.server.Listener.Addr().String() + "/platform:" + tag)
	must(r.t, err)
	must(r.t, remote.Write(reference, image, remote.WithAuth(&authn.Basic{Username: Username, Password: r.password})))
	digest, err := image.Digest()
	must(r.t, err)
	return digest.String()
}

// Tar packs files, and then entries that have no content.
func Tar(t testing.TB, files map[string]string, more ...tar.Header) []byte {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, file := range slices.Sorted(maps.Keys(files)) {
		must(t, writer.WriteHeader(&tar.Header{Name: file, Mode: 0o644, Size: int64(len(files[file]))}))
		_, err := io.WriteString(writer, files[file])
		must(t, err)
	}
	for _, header := range more {
		must(t, writer.WriteHeader(&header))
	}
	must(t, writer.Close())
	return packed.Bytes()
}

// Gzip compresses data.
func Gzip(t testing.TB, data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(data)
	must(t, err)
	must(t, writer.Close())
	return packed.Bytes()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
