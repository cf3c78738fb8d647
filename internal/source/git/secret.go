package git

import (
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/source/githubapp"
)

// SecretAdvice is for credentials that come from a Secret, or would.
var SecretAdvice = Advice{
	Password:   "name a Secret in secretRef that has the keys username and password (or a token as the password)",
	SSHKey:     "name a Secret in secretRef that has the private key under identity",
	KnownHosts: "name a Secret in secretRef that has the server's key under known_hosts",
}

// CredentialsFromSecret reads a Secret that has the same keys as Flux uses.
func CredentialsFromSecret(data map[string][]byte) Credentials {
	credentials := Credentials{
		CA:         data["ca.crt"],
		SSHKey:     data["identity"],
		KnownHosts: data["known_hosts"],
		Advice:     SecretAdvice,
	}
	if credentials.CA == nil {
		credentials.CA = data["caFile"]
	}
	// A Secret made from a file usually ends in a newline, which no header may hold.
	text := func(key string) string { return strings.TrimRight(string(data[key]), "\r\n") }
	if credentials.SSHKey != nil {
		credentials.SSHPassphrase = text("password")
		return credentials
	}
	credentials.Username = text("username")
	credentials.Password = text("password")
	credentials.BearerToken = text("bearerToken")
	credentials.GitHubApp = githubapp.FromSecret(data)
	return credentials
}
