package git_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

// absent is a server that refuses connections.
const absent = "https://127.0.0.1:1"

func mirrors(t *testing.T, settings ...string) (all repourl.Mirrors) {
	for _, setting := range settings {
		check(t, all.Set(setting))
	}
	return all
}

func TestAMirrorServesARepositoryAndGetsItsCredentials(t *testing.T) {
	mirror := testgit.NewWithOptions(t, testgit.Options{Username: "ann", Password: "hunter2"})
	mirror.Commit(version("1"))
	options := git.Options{URL: absent + "/app.git", Mirrors: mirrors(t, absent+"/app="+mirror.URL())}
	wantError(t, failure(t, options), absent+"/app.git from the mirror "+mirror.URL())
	options.Credentials = git.Credentials{Username: "ann", Password: "hunter2"}
	wantVersion(t, latest(t, open(t, options)), "1")
	options.Mirrors = mirrors(t, absent+"/app="+mirror.Dir())
	wantVersion(t, latest(t, open(t, options)), "1")
}

func TestTheMirrorOfABaseGetsNoCredentialsOfAnotherServer(t *testing.T) {
	const manifest = "kind: ConfigMap"
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the mirror was sent credentials")
		}
		_, _ = w.Write([]byte(manifest))
	}))
	defer files.Close()
	base := testgit.New(t)
	base.Commit(map[string]string{"a.yaml": manifest})
	mounts := git.NewMounts(fstest.MapFS{}, git.MountOptions{
		Parent:      absent + "/own",
		Credentials: git.Credentials{Password: "hunter2"},
		Mirrors:     mirrors(t, absent+"/files="+files.URL, absent+"/team/base="+base.URL()),
	})
	defer mounts.Close()
	for _, reference := range []string{absent + "/files/a.yaml", absent + "/team/base.git//a.yaml?ref=main"} {
		_, path, _, err := mounts.Mount(t.Context(), reference)
		check(t, err)
		wantFile(t, mounts, path, manifest)
	}
}
