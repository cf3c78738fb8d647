// Package githubapp takes the credentials of a GitHub App, and returns short-lived tokens of its installation.
package githubapp

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-github/v93/github"

	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
)

// Username goes with a token in basic authentication.
const Username = "x-access-token"

const (
	defaultBaseURL = "https://api.github.com"
	// renewalMargin is how long a token must still last to be used, so that it does not end during a fetch.
	renewalMargin = 10 * time.Minute
)

// App holds the values of a Secret's keys. The zero value is no App.
type App struct {
	ID string
	// InstallationID or else Owner, an organization or a user, selects the installation.
	InstallationID, Owner string
	PrivateKey            string
	// BaseURL is the API of a GitHub Enterprise Server.
	BaseURL string
}

// FromSecret reads the same keys as Flux.
func FromSecret(data map[string][]byte) App {
	text := func(key string) string { return strings.TrimSpace(string(data[key])) }
	return App{
		ID:             text("githubAppID"),
		InstallationID: text("githubAppInstallationID"),
		Owner:          text("githubAppInstallationOwner"),
		PrivateKey:     text("githubAppPrivateKey"),
		BaseURL:        text("githubAppBaseURL"),
	}
}

// Tokens asks for a token when one is needed, and keeps it until it is about to end. It is safe for concurrent use.
type Tokens struct {
	app            App
	key            *rsa.PrivateKey
	installationID int64
	client         *http.Client

	mu        sync.Mutex
	token     string
	expiresAt time.Time
}

// NewTokens checks the App's credentials, and makes no request. The API is reached through guard, whose Server it sets.
func NewTokens(app App, guard safehttp.Transport) (*Tokens, error) {
	app.BaseURL = cmp.Or(app.BaseURL, defaultBaseURL)
	t := &Tokens{app: app}
	if app.ID == "" {
		return nil, errors.New("a GitHub App needs githubAppID")
	}
	if (app.InstallationID == "") == (app.Owner == "") {
		return nil, errors.New("a GitHub App needs either githubAppInstallationID or githubAppInstallationOwner")
	}
	var err error
	t.installationID, err = strconv.ParseInt(cmp.Or(app.InstallationID, "0"), 10, 64)
	if err != nil {
		return nil, errors.New("githubAppInstallationID is not a number")
	}
	t.key, err = jwt.ParseRSAPrivateKeyFromPEM([]byte(app.PrivateKey))
	if err != nil {
		return nil, errors.New("githubAppPrivateKey is not an RSA private key in PEM")
	}
	guard.Server, err = url.Parse(app.BaseURL)
	if err != nil || guard.Server.Host == "" {
		return nil, errors.New("githubAppBaseURL is not a URL")
	}
	guard.Authorization = ""
	t.client = &http.Client{Transport: guard, CheckRedirect: safehttp.NoRedirect}
	return t, nil
}

// Get returns a token.
func (t *Tokens) Get(ctx context.Context) (string, error) {
	t.mu.Lock()
	token, expiresAt := t.token, t.expiresAt
	t.mu.Unlock()
	if time.Until(expiresAt) > renewalMargin {
		return token, nil
	}
	created, err := t.create(ctx)
	if err != nil {
		return "", fmt.Errorf("getting a token for the GitHub App: %w", explain(err))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.token, t.expiresAt = created.GetToken(), created.GetExpiresAt().Time
	return t.token, nil
}

// Forget makes the next Get ask for a new token. The present one may have been revoked, or lack a new repository.
func (t *Tokens) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expiresAt = time.Time{}
}

func (t *Tokens) create(ctx context.Context) (*github.InstallationToken, error) {
	// GitHub accepts ten minutes at most, and its clock may differ from ours.
	now := time.Now()
	proof, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:    t.app.ID,
		IssuedAt:  jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(t.key)
	if err != nil {
		return nil, err
	}
	client, err := github.NewClient(github.WithHTTPClient(t.client), github.WithURLs(&t.app.BaseURL, &t.app.BaseURL),
		github.WithAuthToken(proof), github.WithUserAgent("gitops-ops"), github.WithDisableRateLimitCheck())
	if err != nil {
		return nil, err
	}
	id, err := t.findInstallation(ctx, client)
	if err != nil {
		return nil, err
	}
	token, _, err := client.Apps.CreateInstallationToken(ctx, id, nil)
	return token, err
}

func (t *Tokens) findInstallation(ctx context.Context, client *github.Client) (int64, error) {
	if t.app.Owner == "" {
		return t.installationID, nil
	}
	owner := url.PathEscape(t.app.Owner)
	installation, _, err := client.Apps.GetOrganizationInstallation(ctx, owner)
	if statusOf(err) == http.StatusNotFound {
		installation, _, err = client.Apps.GetUserInstallation(ctx, owner)
	}
	return installation.GetID(), err
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

// explain leaves out the server's own words, which may repeat what was sent.
func explain(err error) error {
	switch status := statusOf(err); status {
	case 0:
		return safehttp.WithoutURL(err)
	case http.StatusUnauthorized:
		return errors.New("HTTP 401: check githubAppID, githubAppPrivateKey, and this machine's clock")
	case http.StatusNotFound:
		return errors.New("HTTP 404: the App has no such installation, or githubAppBaseURL is wrong")
	default:
		return fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	}
}
