package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/gitops-ops/gitops-ops/internal/kube"
)

const (
	callbackPath = "/auth/callback"
	logoutPath   = "/auth/logout"

	// A session ends soon, so that a change of someone's groups takes effect. The provider mostly lets them straight back in.
	sessionLifetime = time.Hour
	loginLifetime   = 10 * time.Minute
	maxSessions     = 10_000
)

// OIDCGuard admits those who log in at an OpenID Connect provider. Kubernetes' RBAC then says what each may do.
type OIDCGuard struct {
	options  OIDCOptions
	client   *kube.Client
	own      *url.URL
	config   oauth2.Config
	verifier *oidc.IDTokenVerifier
	// sessions holds each *user by their cookie.
	sessions *cache.LRUExpireCache
}

// NewOIDCGuard asks the provider for its endpoints.
func NewOIDCGuard(ctx context.Context, client *kube.Client, options OIDCOptions) (*OIDCGuard, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, providerClient), options.Issuer)
	if err != nil {
		return nil, fmt.Errorf("asking the OIDC provider: %w", err)
	}
	own, _ := url.Parse(strings.TrimSuffix(options.URL, "/")) // Validate has parsed it
	return &OIDCGuard{
		options: options,
		client:  client,
		own:     own,
		config: oauth2.Config{
			ClientID:     options.ClientID,
			ClientSecret: options.ClientSecret,
			Endpoint:     provider.Endpoint(),
			RedirectURL:  own.String() + callbackPath,
			Scopes:       append([]string{oidc.ScopeOpenID}, options.Scopes...),
		},
		verifier: provider.Verifier(&oidc.Config{ClientID: options.ClientID}),
		sessions: cache.NewLRUExpireCache(maxSessions),
	}, nil
}

var providerClient = &http.Client{Timeout: 15 * time.Second}

func (g *OIDCGuard) base() string { return "" }

func (g *OIDCGuard) admit(w http.ResponseWriter, r *http.Request) *user {
	isOwnHost := strings.EqualFold(r.Host, g.own.Host)
	switch {
	case r.URL.Path == "/healthz":
		w.WriteHeader(http.StatusNoContent)
	case !isOwnHost || isFromOtherOrigin(r, g.own.String()):
		http.Error(w, "This page is served only at "+g.own.String()+".", http.StatusForbidden)
	case r.URL.Path == callbackPath:
		g.finishLogin(w, r)
	case r.URL.Path == logoutPath && r.Method == http.MethodPost:
		g.logOut(w, r)
	default:
		if known := g.userOf(r); known != nil {
			return known
		}
		g.startLogin(w, r)
	}
	return nil
}

func (g *OIDCGuard) userOf(r *http.Request) *user {
	found, _ := g.sessions.Get(g.readCookie(r, "session"))
	known, _ := found.(*user)
	return known
}

// startLogin keeps what it needs in the browser's cookie, so that a stranger's requests cost no memory.
func (g *OIDCGuard) startLogin(w http.ResponseWriter, r *http.Request) {
	isNavigation := r.Method == http.MethodGet && !isStream(r) && !strings.HasPrefix(r.URL.Path, "/static/")
	if !isNavigation {
		http.Error(w, "Your session has ended, and nothing was done. Reload the page to log in again.", http.StatusUnauthorized)
		return
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	login := url.Values{"nonce": {nonce}, "verifier": {verifier}, "next": {r.URL.RequestURI()}}
	g.setCookie(w, "login-"+state, login.Encode(), loginLifetime)
	http.Redirect(w, r, g.config.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), http.StatusFound)
}

func (g *OIDCGuard) finishLogin(w http.ResponseWriter, r *http.Request) {
	cookie := "login-" + r.FormValue("state")
	login, _ := url.ParseQuery(g.readCookie(r, cookie))
	loggedIn, err := g.identify(r, login)
	if err != nil {
		http.Error(w, "The login failed: "+err.Error(), http.StatusForbidden)
		return
	}
	session := rand.Text()
	g.sessions.Add(session, loggedIn, sessionLifetime)
	g.setCookie(w, cookie, "", -time.Second)
	g.setCookie(w, "session", session, sessionLifetime)
	http.Redirect(w, r, g.own.String()+"/"+strings.TrimPrefix(login.Get("next"), "/"), http.StatusSeeOther)
}

func (g *OIDCGuard) identify(r *http.Request, login url.Values) (*user, error) {
	if !login.Has("nonce") {
		return nil, errors.New("it was not started in this browser, or took too long; open the page again")
	}
	if refusal := r.FormValue("error"); refusal != "" {
		return nil, fmt.Errorf("the provider says %q", refusal)
	}
	ctx := oidc.ClientContext(r.Context(), providerClient)
	tokens, err := g.config.Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(login.Get("verifier")))
	if err != nil {
		return nil, fmt.Errorf("the provider gave no token: %w", err)
	}
	text, _ := tokens.Extra("id_token").(string)
	token, err := g.verifier.Verify(ctx, text)
	if err != nil {
		return nil, err
	}
	if token.Nonce != login.Get("nonce") {
		return nil, errors.New("the token is for another login")
	}
	name, groups, err := g.options.readClaims(token)
	if err != nil {
		return nil, err
	}
	return newUser(g.client, name, groups, time.Now().Add(sessionLifetime)), nil
}

func (g *OIDCGuard) logOut(w http.ResponseWriter, r *http.Request) {
	if known := g.userOf(r); known != nil {
		known.endSession()
	}
	g.sessions.Remove(g.readCookie(r, "session"))
	g.setCookie(w, "session", "", -time.Second)
	fmt.Fprintln(w, "You are logged out of this page. You may still be logged in at your provider.")
}

// cookieName has, under HTTPS, the prefix that keeps a neighbouring host from setting the cookie.
func (g *OIDCGuard) cookieName(name string) string {
	if g.own.Scheme == "https" {
		return "__Host-gitops-ops-" + name
	}
	return "gitops-ops-" + name
}

func (g *OIDCGuard) readCookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(g.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (g *OIDCGuard) setCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: g.cookieName(name), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: g.own.Scheme == "https", SameSite: http.SameSiteLaxMode,
	})
}
