package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/model/safehttp"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/githubapp"
)

// Credentials hold all that is needed to reach a repository and to trust it.
type Credentials struct {
	// Username and Password are for HTTP, and replace those in the URL.
	Username, Password string
	// BearerToken is sent instead of Username and Password.
	BearerToken string
	// GitHubApp, if set, gives tokens that are sent instead of all those.
	GitHubApp githubapp.App
	// AllowPlainHTTP lets the credentials travel unencrypted beyond this machine.
	AllowPlainHTTP bool
	// CA holds PEM certificates, trusted in addition to the system's.
	CA []byte

	SSHKey         []byte
	SSHPassphrase  string
	SSHAgentSocket string
	// KnownHosts is the content of a known_hosts file. SSH requires it.
	KnownHosts []byte

	Advice Advice
}

// Advice tells a user how to give what is missing. It depends on where the credentials come from. Each may be "".
type Advice struct {
	Password, SSHKey, KnownHosts string
}

// withAdvice adds advice to the text of an error.
func withAdvice(problem, advice string) string {
	if advice == "" {
		return problem
	}
	return problem + "; " + advice
}

// credentialsFor returns the credentials for a URL that the parent repository names.
// Whoever can commit chooses that URL, so secrets go only to the parent's own
// server. The CA and the known hosts are no secrets, and apply everywhere.
func credentialsFor(parentURL string, credentials Credentials, target *url.URL) Credentials {
	withoutSecrets := Credentials{
		CA:             credentials.CA,
		KnownHosts:     credentials.KnownHosts,
		AllowPlainHTTP: credentials.AllowPlainHTTP,
	}
	parent, err := repourl.Parse(parentURL)
	if err != nil || parent.Scheme == "file" || safehttp.Origin(parent) != safehttp.Origin(target) {
		return withoutSecrets
	}
	if target.Scheme == "ssh" {
		return credentials
	}
	if _, hasOwnPassword := target.User.Password(); hasOwnPassword {
		return withoutSecrets
	}
	credentials.Username, credentials.Password = basicAuth(parent, credentials)
	return credentials
}

// explainWithheldCredentials adds to an error that the user's credentials were not sent to this URL, if that may be the
// cause.
func explainWithheldCredentials(err error, configured, sent Credentials) error {
	withheld := configured.hasSecret() && !sent.hasSecret()
	if !withheld || errors.Is(err, source.ErrRefNotFound) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%w (the sync's credentials go only to its own scheme, host and port)", err)
}

func (c Credentials) hasSecret() bool {
	return c.Password != "" || c.BearerToken != "" || c.hasGitHubApp() || len(c.SSHKey) > 0 || c.SSHAgentSocket != ""
}

func (c Credentials) hasGitHubApp() bool { return c.GitHubApp != githubapp.App{} }
