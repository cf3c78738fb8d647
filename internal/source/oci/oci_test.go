package oci_test

import (
	"archive/tar"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
	"github.com/gitops-ops/gitops-ops/internal/source/oci"
	"github.com/gitops-ops/gitops-ops/internal/testing/testregistry"
)

func version(v string) map[string]string { return map[string]string{"version": v} }

func latest(t *testing.T, config oci.Config, env source.Environment) (source.Revision, error) {
	opened, err := config.Open(env)
	if err != nil {
		return source.Revision{}, err
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened.Latest(t.Context())
}

func wantVersion(t *testing.T, config oci.Config, env source.Environment, want string) source.Revision {
	t.Helper()
	revision, err := latest(t, config, env)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := fs.ReadFile(revision.Files, "version"); string(got) != want {
		t.Errorf("%+v: got %q, %v; want %q", config.Ref, got, err, want)
	}
	return revision
}

func wantError(t *testing.T, config oci.Config, env source.Environment, want string) {
	t.Helper()
	if _, err := latest(t, config, env); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v; want %q, and no password", err, want)
	}
}

func TestARefSelectsATagARangeOrADigest(t *testing.T) {
	registry := testregistry.New(t, "")
	digests := map[string]string{}
	for _, tag := range []string{"latest", "v1.2.0", "1.10.0_9", "1.10.0_10", "1.11", "1.12.0-rc.1", "2.0.0"} {
		digests[tag] = registry.Push(tag, version(tag))
	}
	for ref, tag := range map[oci.Ref]string{{}: "latest", {Tag: "v1.2.0"}: "v1.2.0", {Semver: "1.x"}: "1.10.0_10"} {
		revision := wantVersion(t, oci.Config{URL: registry.URL, Ref: ref}, source.Environment{}, tag)
		if revision.Name() != tag+"@"+digests[tag] {
			t.Errorf("%+v is named %s", ref, revision.Name())
		}
	}
	wantVersion(t, oci.Config{URL: registry.URL, Ref: oci.Ref{Digest: digests["2.0.0"]}}, source.Environment{}, "2.0.0")
	for _, ref := range []oci.Ref{{Tag: "none"}, {Semver: "3.x"}} {
		if _, err := latest(t, oci.Config{URL: registry.URL, Ref: ref}, source.Environment{}); !errors.Is(err, source.ErrRefNotFound) {
			t.Errorf("%+v: got %v", ref, err)
		}
	}
	wantError(t, oci.Config{URL: registry.URL + ":latest"}, source.Environment{}, "a tag, a digest and credentials are given apart")
	wantError(t, oci.Config{URL: "oci://ann:hunter2@127.0.0.1:1/a"}, source.Environment{}, "oci://HOST/PATH")
}

func TestTheCacheOutlastsTheRegistryAndServesOnlyTheSameCredentials(t *testing.T) {
	registry, env := testregistry.New(t, "hunter2"), source.Environment{CacheDir: t.TempDir()}
	const written = "oci://127.0.0.1:1/platform"
	if err := env.Mirrors.Set(written + "=" + registry.URL); err != nil {
		t.Fatal(err)
	}
	config := oci.Config{URL: written, Access: []helmrepo.Access{{URL: written, Username: testregistry.Username, Password: "hunter2"}}}
	registry.Push("latest", version("first"))
	first := wantVersion(t, config, env, "first")
	for i := range 10 {
		config.Ref.Digest = registry.Push("latest", version(strconv.Itoa(i)))
		wantVersion(t, config, env, strconv.Itoa(i))
	}
	if kept, _ := filepath.Glob(filepath.Join(env.CacheDir, "*", "*")); len(kept) != 8 {
		t.Errorf("the cache holds %q", kept)
	}
	if got, err := fs.ReadFile(first.Files, "version"); string(got) != "first" {
		t.Errorf("a revision in use gives %q, %v", got, err)
	}
	wantError(t, oci.Config{URL: written, Ref: config.Ref}, env, "access denied")
	registry.Stop()
	wantVersion(t, config, env, "9")
}

func TestAnArtifactIsAFileSystemThatNoLinkLeaves(t *testing.T) {
	registry := testregistry.New(t, "")
	files := map[string]string{"./version": "1", "a/b/c.yaml": strings.Repeat("c", 700), "a/" + strings.Repeat("long", 50): "", ".git/config": ""}
	registry.PushLayer("latest", testregistry.Gzip(t, testregistry.Tar(t, files,
		tar.Header{Name: "a/", Typeflag: tar.TypeDir},
		tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "a/b/c.yaml"},
		tar.Header{Name: "a/soft", Typeflag: tar.TypeSymlink, Linkname: "../version"},
	)))
	revision := wantVersion(t, oci.Config{URL: registry.URL}, source.Environment{}, "1")
	if err := fstest.TestFS(revision.Files, "version", "a/b/c.yaml", "hard", "a/soft"); err != nil {
		t.Error(err)
	}
	if got, _ := fs.ReadFile(revision.Files, "hard"); string(got) != files["a/b/c.yaml"] {
		t.Errorf("the hard link gives %q", got)
	}

	registry.PushLayer("latest", testregistry.Gzip(t, testregistry.Tar(t, version("2"), tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: "/"})))
	revision = wantVersion(t, oci.Config{URL: registry.URL}, source.Environment{}, "2")
	if _, err := fs.ReadDir(revision.Files, "out"); err == nil || !strings.Contains(err.Error(), "leads out") {
		t.Errorf("got %v", err)
	}
}

func TestABrokenOrHugeArtifactIsRefused(t *testing.T) {
	defer func(before string) { _ = limit.Flag{}.Set(before) }(limit.Settings())
	if err := (limit.Flag{}).Set("repository-size=64Ki,repository-files=10"); err != nil {
		t.Fatal(err)
	}
	registry := testregistry.New(t, "")
	packed := func(files map[string]string, more ...tar.Header) []byte {
		return testregistry.Gzip(t, testregistry.Tar(t, files, more...))
	}
	for _, c := range []struct {
		want  string
		layer []byte
	}{
		{"not a gzipped tar", []byte("kind: ConfigMap")},
		{"not a gzipped tar", testregistry.Gzip(t, nil)},
		{"not a gzipped tar", testregistry.Gzip(t, testregistry.Tar(t, map[string]string{"a": "1", "b": "2"})[:1024])},
		{"leads out", packed(map[string]string{"../a": ""})},
		{"leads out", packed(map[string]string{"/a": ""})},
		{"both as a folder and as a file", packed(map[string]string{"a": "", "a/b": ""})},
		{"no plain file", packed(nil, tar.Header{Name: "a", Typeflag: tar.TypeFifo})},
		{"--limit repository-files", packed(map[string]string{strings.Repeat("a/", 10) + "a": ""})},
		{"unpacks to more than 64 KiB", packed(version(strings.Repeat("0", 1<<16)))},
		{"larger than 64 KiB; --limit repository-size", make([]byte, 1<<16+1)},
	} {
		registry.PushLayer("latest", c.layer)
		wantError(t, oci.Config{URL: registry.URL}, source.Environment{}, c.want)
	}
}
