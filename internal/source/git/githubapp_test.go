package git_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/githubapp"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

const appToken = "ghs_installation-token"

// serveApp starts a stand-in for GitHub's API. The App 7 has the installation 42, which belongs to the user ann.
func serveApp(t *testing.T, tokenLifetime time.Duration) (app githubapp.App, issued *atomic.Int32) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	issued = new(atomic.Int32)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		proof := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		_, err := jwt.Parse(proof, func(*jwt.Token) (any, error) { return key.Public(), nil }, jwt.WithIssuer("7"))
		switch request := r.Method + " " + r.URL.Path; {
		case err != nil:
			w.WriteHeader(http.StatusUnauthorized)
		case request == "GET /api/v3/users/ann/installation":
			fmt.Fprint(w, `{"id": 42}`)
		case request == "POST /api/v3/app/installations/42/access_tokens":
			issued.Add(1)
			fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, appToken, time.Now().Add(tokenLifetime).Format(time.RFC3339))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(api.Close)
	return githubapp.FromSecret(map[string][]byte{
		"githubAppID":             []byte("7\n"),
		"githubAppInstallationID": []byte("42\n"),
		"githubAppBaseURL":        []byte(api.URL + "/api/v3"),
		"githubAppPrivateKey":     pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}), issued
}

func TestAGitHubAppsTokenIsKeptUntilItIsAboutToEnd(t *testing.T) {
	repository := testgit.NewWithOptions(t, testgit.Options{Username: githubapp.Username, Password: appToken})
	repository.Commit(version("1"))
	for lifetime, wantTokens := range map[time.Duration]int32{time.Hour: 1, time.Minute: 3} {
		app, issued := serveApp(t, lifetime)
		opened := open(t, git.Options{URL: repository.URL(), Credentials: git.Credentials{GitHubApp: app}})
		wantVersion(t, latest(t, opened), "1")
		wantVersion(t, latest(t, opened), "1")
		if issued.Load() != wantTokens {
			t.Errorf("with a lifetime of %s it asked for %d tokens, want %d", lifetime, issued.Load(), wantTokens)
		}
	}
}

func TestAGitHubAppsMistakesAreNamedAndItsTokenIsNot(t *testing.T) {
	repository := testgit.NewWithOptions(t, testgit.Options{Username: githubapp.Username, Password: appToken})
	repository.Commit(version("1"))
	valid, _ := serveApp(t, time.Hour)
	optionsWith := func(edit func(*githubapp.App)) git.Options {
		app := valid
		edit(&app)
		return git.Options{URL: repository.URL(), Credentials: git.Credentials{GitHubApp: app}}
	}
	byOwner := optionsWith(func(a *githubapp.App) { a.InstallationID, a.Owner = "", "ann" })
	wantVersion(t, latest(t, open(t, byOwner)), "1")
	for want, edit := range map[string]func(*githubapp.App){
		"check githubAppID":         func(a *githubapp.App) { a.ID = "8" },
		"no such installation":      func(a *githubapp.App) { a.InstallationID = "43" },
		"either githubAppInstallat": func(a *githubapp.App) { a.Owner = "ann" },
		"not an RSA private key":    func(a *githubapp.App) { a.PrivateKey = "" },
	} {
		wantError(t, failure(t, optionsWith(edit)), want)
	}

	repository.Server.Intercept(func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "bad "+appToken, http.StatusForbidden) })
	})
	wantError(t, failure(t, byOwner), "(bad ***)")
}
