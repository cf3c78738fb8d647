package helmrepo

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

// target is a validated chart reference, with the Access that applies to it.
type target struct {
	// url is that of the HTTP repository or, in a registry, that of the chart itself. It has no user or password.
	url      *url.URL
	name     string
	selector versionSelector
	access   Access
}

var registryPath = regexp.MustCompile(`^(/[a-z0-9][a-z0-9._-]*)+$`)

// newMirroredTarget is newTarget for the reference's mirror, if it has one.
func newMirroredTarget(ref renderdata.ChartReference, access []Access, mirrors repourl.Mirrors) (*target, error) {
	// In a registry the chart's name is part of the URL, so a mirror may be of that one chart.
	isOCI := strings.HasPrefix(ref.Repository, "oci://")
	written := ref.Repository
	if isOCI && ref.Name != "" {
		written = strings.TrimRight(written, "/") + "/" + ref.Name
	}
	mirrored, err := mirrors.Apply(written)
	if err != nil {
		return nil, err
	}
	if mirrored == written {
		return newTarget(ref, access)
	}
	ref.Repository = mirrored
	if isOCI {
		split := splitLastName(mirrored)
		ref.Repository, ref.Name = split.Repository, split.Name
	}
	t, err := newTarget(ref, access)
	if err != nil {
		return nil, fmt.Errorf("its mirror %s: %w", repourl.CleanURL(mirrored), err)
	}
	return t, nil
}

// splitLastName takes the last element of a URL as a chart's name.
func splitLastName(address string) renderdata.ChartReference {
	repository, name := path.Split(address)
	return renderdata.ChartReference{Repository: repository, Name: name}
}

func newTarget(ref renderdata.ChartReference, access []Access) (*target, error) {
	u, err := url.Parse(ref.Repository) // its error quotes the URL, which may hold a password
	if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "oci"}, u.Scheme) {
		return nil, errors.New("the repository is not an http://, https:// or oci:// URL")
	}
	if slices.Contains(strings.Split(u.Path, "/"), "..") { // ".." would leave the path that an Access covers
		return nil, errors.New(`the repository's URL may not hold ".."`)
	}
	t := &target{url: u, name: ref.Name}
	u.Path = strings.TrimRight(u.Path, "/")
	u.RawPath = strings.TrimRight(u.RawPath, "/")
	u.Fragment = ""
	if t.isOCI() {
		var digest string
		u.Path, digest, _ = strings.Cut(strings.TrimSuffix(u.Path+"/"+ref.Name, "/"), "@")
		if digest != "" {
			ref.Version = digest
		}
		if !registryPath.MatchString(u.Path) {
			return nil, errors.New("a path in a registry has only lower-case letters, digits and . _ - /")
		}
	}
	t.selector, err = parseVersionSelector(ref, t.isOCI())
	if err != nil {
		return nil, err
	}
	t.access = accessFor(u, access)
	if u.User != nil && t.access.Username == "" && t.access.Password == "" {
		t.access.Username = u.User.Username()
		t.access.Password, _ = u.User.Password()
	}
	u.User = nil
	return t, nil
}

func (t *target) isOCI() bool { return t.url.Scheme == "oci" }

// String leaves out the query, which may be a token.
func (t *target) String() string {
	where := t.url.Scheme + "://" + t.url.Host + t.url.Path
	if !t.isOCI() {
		where = t.name + " in " + where
	}
	return strings.TrimSpace("chart " + where + " " + t.selector.text)
}

// scope identifies the repository together with the credentials. Only targets with the same scope share listings,
// downloads and cached archives.
func (t *target) scope() string {
	a := t.access
	return digestOf(fmt.Appendf(nil, "%q %q %q %q %q %q %q %t",
		t.url, a.Username, a.Password, a.DockerConfig, a.CA, a.Certificate, a.Key, a.Insecure))
}

func (t *target) key(version string) string {
	return digestOf(fmt.Appendf(nil, "%s %q %q", t.scope(), t.name, version))
}
