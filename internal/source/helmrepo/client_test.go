package helmrepo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
)

func TestARangeGivesTheHighestReleaseAndOnlyAnExactVersionIsPinned(t *testing.T) {
	eachKind(t, testcharts.Options{}, func(t *testing.T, s *testcharts.Server) {
		archives := map[string][]byte{}
		for _, version := range []string{"1.2.0", "1.10.0", "1.2.5", "2.0.0+build.7", "3.0.0-rc.1"} {
			archives[version] = s.Add(app(version)).Archive
		}
		for asked, want := range map[string]string{
			"": "2.0.0+build.7", "^1": "1.10.0", "1.2": "1.2.5", ">=3.0.0-0": "3.0.0-rc.1",
			"1.2.0": "1.2.0", "2.0.0+build.7": "2.0.0+build.7", "3.0.0-rc.1": "3.0.0-rc.1",
		} {
			if pinned := wantArchive(t, New(Options{}), appAt(s.URL+"/", asked), archives[want]); pinned != (asked == want) {
				t.Errorf("%q: pinned is %t", asked, pinned)
			}
		}
	})
}

func TestWhatARepositoryLacksIsNotFound(t *testing.T) {
	eachKind(t, testcharts.Options{}, func(t *testing.T, s *testcharts.Server) {
		s.Add(app("1.0.0"))
		for _, ref := range []renderdata.ChartReference{appAt(s.URL, "2.0.0"), appAt(s.URL, "^2"), {Repository: s.URL, Name: "other"}} {
			if err := wantFailure(t, New(Options{}), ref, ref.Name); !errors.Is(err, ErrNotFound) {
				t.Errorf("%v: %v", ref, err)
			}
		}
	})
}

func TestABadReferenceIsRefusedWithoutARequest(t *testing.T) {
	s := testcharts.NewOCI(t, testcharts.Options{})
	for want, ref := range map[string]renderdata.ChartReference{
		"is not an http":     appAt("@stable", ""),
		"or oci:// URL":      appAt("http://ann:"+secret+"@127.0.0.1:port", ""),
		`may not hold ".."`:  appAt(s.URL+"/../other", ""),
		"lower-case letters": {Repository: s.URL, Name: "../app"},
		"neither a semantic": appAt(s.URL, "latest"),
	} {
		_ = wantFailure(t, New(Options{}), ref, want)
	}
	if s.Requests() != 0 {
		t.Errorf("%d requests", s.Requests())
	}
}

func TestADigestOutranksAVersion(t *testing.T) {
	s := testcharts.NewOCI(t, testcharts.Options{})
	old := s.Add(app("1.0.0"))
	s.Add(app("2.0.0"))
	for _, ref := range []renderdata.ChartReference{
		appAt(s.URL, old.Digest), appAt(s.URL, "@"+old.Digest), appAt(s.URL, "2.0.0@"+old.Digest),
		{Repository: s.URL, Name: "app@" + old.Digest}, {Repository: s.URL + "/app@" + old.Digest},
	} {
		if !wantArchive(t, New(Options{}), ref, old.Archive) {
			t.Errorf("%v is not pinned", ref)
		}
	}
}

func TestARegistryIsHeldToItsDigests(t *testing.T) {
	archive, wrong := testcharts.Pack(t, app("1.0.0")), "sha256:"+digestOf(nil)
	repository := asOCI(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/2.0.0"):
			fmt.Fprintf(w, `{"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar","digest":%q}]}`, wrong)
		case strings.Contains(r.URL.Path, "/manifests/"):
			fmt.Fprintf(w, `{"layers":[{"mediaType":%q,"digest":%q}]}`, layerType, wrong)
		default:
			_, _ = w.Write(archive)
		}
	}))
	for version, want := range map[string]string{"1.0.0": "that the manifest gives", wrong: "that was asked for", "2.0.0": "not a Helm chart"} {
		_ = wantFailure(t, New(Options{}), appAt(repository, version), want)
	}
}

func TestAnArchiveIsCheckedBeforeItIsReturned(t *testing.T) {
	archive := testcharts.Pack(t, app("1.0.0"))
	for want, c := range map[string]struct {
		index, body []byte
	}{
		"not a chart's archive": {indexOf("a.tgz", ""), []byte("<html>Log in</html>")},
		"larger than 32 MiB":    {indexOf("a.tgz", ""), make([]byte, limit.FileSize.Value()+1)},
		"not http://, https://": {indexOf("file:///a.tgz", ""), archive},
		"not the index":         {[]byte("<html>Log in</html>"), archive},
	} {
		repository := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/index.yaml" {
				_, _ = w.Write(c.index)
			} else {
				_, _ = w.Write(c.body)
			}
		})
		_ = wantFailure(t, New(Options{}), appAt(repository, "1.0.0"), want)
	}
}

func TestARelativeURLKeepsTheQueryAndAnArchiveLabelledAsGzipStaysPacked(t *testing.T) {
	archive := testcharts.Pack(t, app("1.0.0"))
	repository := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.RequestURI {
		case "/a%2Fb/stable/index.yaml?sig=1":
			_, _ = w.Write(indexOf("../files/a.tgz", "sha256:"+digestOf(archive)))
		case "/a%2Fb/files/a.tgz?sig=1":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(archive)
		default:
			http.NotFound(w, r)
		}
	})
	wantArchive(t, New(Options{}), appAt(repository+"/a%2Fb/stable?sig=1", "1.0.0"), archive)
}

func TestAnIndexMayBeLaidOutInAnyWay(t *testing.T) {
	for name, index := range map[string]string{
		"helm":    "apiVersion: v1\nentries:\n  ap:\n  - {version: 9.0.0, urls: [x]}\n  app:\n  - description: |\n      a\n\n      b\n# note\n    version: 1.10\n    urls: [a]\n  zoo:\n  - {version: 9.0.0, urls: [x]}\ngenerated: now\n",
		"json":    `{"apiVersion":"v1","entries":{"app":[null,{"version":"1.10","urls":["a"]},{"version":"2.0.0"}]}}`,
		"indent":  "apiVersion: v1\r\nentries:\r\n    app:\r\n        - version: '1.10'\r\n          urls: [a]\r\n",
		"anchors": "apiVersion: v1\nentries:\n  ap:\n  - {version: 9.0.0, urls: &u [a]}\n  app:\n  - {version: '1.10', urls: *u}\n",
	} {
		if offers, err := versionsInIndex([]byte(index), "app"); err != nil || fmt.Sprint(offers) != "[{1.10  [a] }]" {
			t.Errorf("%s: %v, %v", name, offers, err)
		}
	}
}

func TestOnlyTheChartsPartOfALargeIndexIsParsed(t *testing.T) {
	index := append(indexOf("a.tgz", ""), "  zoo:\n"+strings.Repeat("  - {version: 1.0.0}\n", maxParsedBytes/20)...)
	if offers, err := versionsInIndex(index, "app"); err != nil || len(offers) != 1 {
		t.Errorf("%v, %v", offers, err)
	}
	if _, err := versionsInIndex(index, "zoo"); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("a part that is too large: %v", err)
	}
}

func TestASilentServerCostsTheTimeoutOrTheCallersPatience(t *testing.T) {
	repository := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := New(Options{Timeout: 200 * time.Millisecond})
	for _, url := range []string{repository, asOCI(repository)} {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, _, err := c.Fetch(ctx, appAt(url, ""), nil); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled: %v", err)
		}
		_ = wantFailure(t, c, appAt(url, ""), "no answer within 200ms")
	}
}

func TestRequestsGoThroughTheProxy(t *testing.T) {
	s := testcharts.NewHTTP(t, testcharts.Options{})
	proxy := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	c := New(Options{Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(proxy) }})
	_ = wantFailure(t, c, appAt(s.URL, ""), "HTTP 418")
}
