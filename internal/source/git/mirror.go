package git

import (
	"errors"
	"net/url"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

// mirroredLocation returns where a repository is fetched from.
func mirroredLocation(mirrors repourl.Mirrors, written string) (*url.URL, error) {
	mirrored, err := mirrors.Apply(written)
	if err != nil {
		return nil, err
	}
	return repourl.Parse(mirrored)
}

// mirroredFile returns where a remote file is fetched from.
func mirroredFile(mirrors repourl.Mirrors, written *url.URL) (*url.URL, error) {
	mirrored, err := mirrors.Apply(written.String())
	if err != nil {
		return nil, err
	}
	location, err := url.Parse(mirrored)
	if err != nil || (location.Scheme != "http" && location.Scheme != "https") {
		return nil, errors.New("the mirror of a remote file must be an http:// or https:// URL")
	}
	return location, nil
}

// mirroredCredentials is credentialsFor, judged by the server from which the parent is really fetched.
// target is a mirrored location.
func mirroredCredentials(mirrors repourl.Mirrors, parentURL string, credentials Credentials, target *url.URL) Credentials {
	parent, _ := mirrors.Apply(parentURL) // after an error there is no parent, so no secret is sent
	return credentialsFor(parent, credentials, target)
}
