package helmrepo

import (
	"bytes"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
)

func serveIndex(t *testing.T, archiveURL string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(indexOf(archiveURL, "")) })
}

func TestAWrongDigestIsALastingWarningAndCostsOneDownload(t *testing.T) {
	archive := testcharts.Pack(t, app("1.0.0"))
	var downloads atomic.Int32
	repository := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			_, _ = w.Write(indexOf("a.tgz", digestOf(nil)))
			return
		}
		downloads.Add(1)
		_, _ = w.Write(archive)
	})
	options := Options{CacheDir: t.TempDir()}
	for _, version := range []string{"1.0.0", "1.0.0", "^1"} {
		chart, _, err := New(options).Fetch(t.Context(), appAt(repository, version), nil)
		if err != nil || !bytes.Equal(chart.Archive, archive) || !strings.Contains(chart.Warning, "does not have the digest") {
			t.Errorf("%s: got the warning %q and %v", version, chart.Warning, err)
		}
	}
	if downloads.Load() != 1 {
		t.Errorf("%d downloads", downloads.Load())
	}
}

func TestAnIndexMayLeadToARegistry(t *testing.T) {
	registry := testcharts.NewOCI(t, testcharts.Options{})
	published := registry.Add(app("1.0.0"))
	for _, suffix := range []string{"", ":1.0.0", "@" + published.Digest, ":1.0.0@" + published.Digest} {
		wantArchive(t, New(Options{}), appAt(serveIndex(t, registry.URL+"/app"+suffix), "1.0.0"), published.Archive)
	}
}

func TestAPublicIndexDoesNotShareAPrivateRegistrysChart(t *testing.T) {
	registry := testcharts.NewOCI(t, testcharts.Options{Username: "ann", Password: secret})
	published := registry.Add(app("1.0.0"))
	c, ref := New(Options{}), appAt(serveIndex(t, registry.URL+"/app:1.0.0"), "1.0.0")
	wantArchive(t, c, ref, published.Archive, login(registry.URL))
	_ = wantFailure(t, c, ref, "access denied")
}

func TestAMirrorServesRepositoriesAndWhatTheirIndexesName(t *testing.T) {
	const absent = "127.0.0.1:1"
	eachKind(t, testcharts.Options{Username: "ann", Password: secret}, func(t *testing.T, s *testcharts.Server) {
		published := s.Add(app("1.0.0"))
		written := strings.Split(s.URL, ":")[0] + "://" + absent
		var options Options
		if err := options.Mirrors.Set(written + "=" + s.URL); err != nil {
			t.Fatal(err)
		}
		wantArchive(t, New(options), appAt(written, "^1"), published.Archive, login(s.URL))
		_ = wantFailure(t, New(options), appAt(written, "^1"), "access denied", login(written))
	})

	files := testcharts.NewHTTP(t, testcharts.Options{})
	published := files.Add(app("1.0.0"))
	var options Options
	if err := options.Mirrors.Set("https://" + absent + "=" + files.URL); err != nil {
		t.Fatal(err)
	}
	wantArchive(t, New(options), appAt(serveIndex(t, "https://"+absent+"/app-1.0.0.tgz"), "1.0.0"), published.Archive)
}
