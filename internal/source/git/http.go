package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
	"github.com/gitops-ops/gitops-ops/internal/source/githubapp"
)

const (
	listingPath = "/info/refs"
	// An idle connection is probed, so that a dead one costs one timeout at most.
	pingAfter   = 15 * time.Second
	idleTimeout = 90 * time.Second
	// maxErrorTextSize is how much of an error page is read.
	maxErrorTextSize = 64 << 10
)

// httpRemote speaks git's smart HTTP protocol.
type httpRemote struct {
	// base has no user or password.
	base      *url.URL
	guard     safehttp.Transport
	transport *http.Transport
	// tokens is nil unless the credentials are a GitHub App's.
	tokens *githubapp.Tokens
	advice Advice
}

func newHTTPRemote(location *url.URL, options Options) (*httpRemote, error) {
	tlsConfig, err := safehttp.TLSConfig(options.Credentials.CA)
	if err != nil {
		return nil, err
	}
	base := *location
	base.User = nil
	transport := &http.Transport{
		Proxy:             options.Proxy,
		TLSClientConfig:   tlsConfig,
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: pingAfter},
		IdleConnTimeout:   idleTimeout,
		// A handshake goes on after its request is cancelled.
		TLSHandshakeTimeout: cmp.Or(options.Timeout, DefaultTimeout),
	}
	guard := safehttp.Transport{
		Server:         &base,
		Authorization:  authorization(location, options.Credentials),
		Next:           transport,
		AllowPlainHTTP: options.Credentials.AllowPlainHTTP,
		HowToAllow:     "--allow-insecure-http or spec.git.insecure",
	}
	remote := &httpRemote{base: &base, guard: guard, transport: transport, advice: options.Credentials.Advice}
	if options.Credentials.hasGitHubApp() {
		remote.tokens, err = githubapp.NewTokens(options.Credentials.GitHubApp, guard)
	}
	return remote, err
}

func authorization(location *url.URL, credentials Credentials) string {
	if credentials.BearerToken != "" {
		return "Bearer " + credentials.BearerToken
	}
	if username, password := basicAuth(location, credentials); username != "" {
		return safehttp.BasicAuth(username, password)
	}
	return ""
}

func basicAuth(location *url.URL, credentials Credentials) (username, password string) {
	password, _ = location.User.Password()
	password = cmp.Or(credentials.Password, password)
	username = cmp.Or(credentials.Username, location.User.Username())
	if username == "" && password != "" {
		// Hosts that take a token as the password still want some name.
		username = "git"
	}
	return username, password
}

func (r *httpRemote) close() { r.transport.CloseIdleConnections() }

func checkRedirect(request *http.Request, via []*http.Request) error {
	if via[0].Method != http.MethodGet {
		return errors.New("the server redirected a fetch; only the listing may be redirected")
	}
	return safehttp.CheckRedirect(request, via)
}

func (r *httpRemote) do(request *http.Request) (*http.Response, error) {
	if r.tokens == nil {
		return r.send(request)
	}
	token, err := r.tokens.Get(request.Context())
	if err != nil {
		return nil, err
	}
	withToken := *r
	withToken.guard.Authorization = safehttp.BasicAuth(githubapp.Username, token)
	response, err := withToken.send(request)
	if err != nil {
		r.tokens.Forget()
		redactor := newRedactor(r.base, Credentials{Username: githubapp.Username, Password: token})
		return nil, &redactedError{
			message: redactor.Replace(err.Error()),
			is:      func(target error) bool { return errors.Is(err, target) },
		}
	}
	return response, nil
}

func (r *httpRemote) send(request *http.Request) (*http.Response, error) {
	// Some hosts speak the protocol only to an agent whose name begins with git/.
	request.Header.Set("User-Agent", "git/gitops-ops")
	response, err := (&http.Client{Transport: r.guard, CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return nil, safehttp.WithoutURL(err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	return nil, r.statusError(response)
}

func (r *httpRemote) statusError(response *http.Response) error {
	message := "the server answered " + response.Status + r.accessHint(response)
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorTextSize))
		if text := bytes.TrimSpace(body); len(text) > 0 {
			message += " (" + string(text) + ")"
		}
	}
	return errors.New(message)
}

// accessHint returns the likely cause of a 401, 403 or 404, to follow the status. It is "" for any other status.
func (r *httpRemote) accessHint(response *http.Response) string {
	status := response.StatusCode
	if status != http.StatusUnauthorized && status != http.StatusForbidden && status != http.StatusNotFound {
		return ""
	}
	switch {
	case r.guard.Authorization != "" && !safehttp.SameServer(r.base, response.Request.URL):
		return " after a redirect to " + response.Request.URL.Host + ", which is not given the credentials"
	case status == http.StatusNotFound && r.guard.Authorization == "":
		return withAdvice(": no such repository, or it is private", r.advice.Password)
	case status == http.StatusNotFound:
		return ": no such repository, or no access to it"
	case r.guard.Authorization == "":
		return withAdvice(": the repository needs credentials", r.advice.Password)
	default:
		return ": the credentials were refused"
	}
}

func (r *httpRemote) connect(ctx context.Context) (session, error) {
	address := strings.TrimRight(r.base.String(), "/") + listingPath + "?service=git-upload-pack"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := r.do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	contentType := response.Header.Get("Content-Type")
	if !strings.HasPrefix(contentType, "application/x-git-upload-pack-advertisement") {
		return nil, fmt.Errorf("the answer is %q, not git's smart HTTP protocol: check the URL and the credentials",
			contentType)
	}
	offered, err := readAdvertisement(response.Body)
	if err != nil {
		return nil, err
	}
	// Reading to the end lets the connection be used again.
	_, _ = io.CopyN(io.Discard, response.Body, 1)

	// The fetch goes where the listing was redirected to.
	final := response.Request.URL
	base := url.URL{Scheme: final.Scheme, Host: final.Host}
	return httpSession{offered, r, base.String() + strings.TrimSuffix(final.EscapedPath(), listingPath)}, nil
}

type httpSession struct {
	advertisement
	remote *httpRemote
	base   string
}

func (s httpSession) close() {}

func (s httpSession) fetch(ctx context.Context, wanted fetchRequest, pack io.Writer) error {
	return s.requestPack(wanted, pack, func(message []byte) (io.ReadCloser, error) {
		address := s.base + "/git-upload-pack"
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(message))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		request.Header.Set("Accept", "application/x-git-upload-pack-result")
		response, err := s.remote.do(request)
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
}
