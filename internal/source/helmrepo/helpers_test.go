package helmrepo

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
)

const secret = "hunter2"

func app(version string) map[string]string { return testcharts.Chart("app", version, nil) }

func appAt(repository, version string) renderdata.ChartReference {
	return renderdata.ChartReference{Repository: repository, Name: "app", Version: version}
}

func login(url string) Access { return Access{URL: url, Username: "ann", Password: secret} }

// eachKind runs a test against an HTTP repository and against a registry.
func eachKind(t *testing.T, options testcharts.Options, test func(*testing.T, *testcharts.Server)) {
	t.Run("http", func(t *testing.T) { test(t, testcharts.NewHTTP(t, options)) })
	t.Run("oci", func(t *testing.T) { test(t, testcharts.NewOCI(t, options)) })
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func asOCI(url string) string { return strings.Replace(url, "http://", "oci://", 1) }

func indexOf(url, digest string) []byte {
	return []byte("apiVersion: v1\nentries:\n  app:\n  - version: 1.0.0\n    digest: '" + digest + "'\n    urls: ['" + url + "']\n")
}

func wantArchive(t *testing.T, c *Client, ref renderdata.ChartReference, want []byte, access ...Access) (pinned bool) {
	t.Helper()
	got, pinned, err := c.Fetch(t.Context(), ref, access)
	if err != nil {
		t.Fatalf("%v: %v", ref, err)
	}
	if !bytes.Equal(got.Archive, want) {
		t.Fatalf("%v: got another archive", ref)
	}
	return pinned
}

func wantFailure(t *testing.T, c *Client, ref renderdata.ChartReference, want string, access ...Access) error {
	t.Helper()
	_, _, err := c.Fetch(t.Context(), ref, access)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Fatalf("got %v; want %q, and no secret", err, want)
	}
	return err
}
