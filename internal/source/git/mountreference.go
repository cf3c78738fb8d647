package git

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

var (
	// shortFormPattern captures the user and host of user@host:path and user@host/path, and the rest.
	shortFormPattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)@([^/:@]+)[:/](.*)$`)
	// gitHubPattern captures the scheme, user and path of the forms that kustomize knows for GitHub alone.
	gitHubPattern = regexp.MustCompile(`^(?i:(https?|ssh)://)?(?:(git)@)?(?i:github\.com)[:/](.*)$`)
	portPattern   = regexp.MustCompile(`^(?:22|443)/`)
	// invalidNamePattern matches what a mount's name leaves out. kustomize refuses ".." within a name.
	invalidNamePattern = regexp.MustCompile(`[^A-Za-z0-9.+-]+|\.\.+`)
)

// gitReference is a folder or file in a repository, as a kustomization names it.
type gitReference struct {
	url, ref, path string
	// explicitRepository is set if the text says where the repository's own path ends.
	explicitRepository bool
	submodules         bool
}

// parseGitReference splits a reference where kustomize does. Its errors quote nothing.
// Of the query it reads only ref, version and submodules. So kustomize's timeout is ignored.
func parseGitReference(reference string) (gitReference, error) {
	address, rawQuery, _ := strings.Cut(reference, "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		// kustomize would take the default branch, and so hide the mistake.
		return gitReference{}, errors.New("its query is malformed")
	}
	forced := strings.HasPrefix(strings.ToLower(address), "git::")
	if forced {
		address = address[len("git::"):]
	}
	server, rest, err := splitServer(address)
	if err != nil {
		return gitReference{}, err
	}
	repository, subPath, explicit := splitRepository(rest)
	if repository == "" {
		return gitReference{}, errors.New("it names no repository, as in host/org/repo or host/repo.git")
	}
	subPath = path.Clean(strings.TrimLeft(subPath, "/"))
	if subPath == ".." || strings.HasPrefix(subPath, "../") {
		return gitReference{explicitRepository: explicit}, errors.New("its path leads out of the repository")
	}
	submodules, err := strconv.ParseBool(query.Get("submodules"))
	return gitReference{
		url:                server + repository,
		ref:                cmp.Or(query.Get("ref"), query.Get("version")),
		path:               subPath,
		explicitRepository: explicit || forced,
		submodules:         submodules || err != nil, // on unless the query turns them off
	}, nil
}

// splitServer returns the start of a URL, to which a repository's path can be appended.
func splitServer(address string) (server, rest string, err error) {
	if parts := gitHubPattern.FindStringSubmatch(address); parts != nil {
		rest = parts[3]
		if parts[1] != "" && strings.Contains(strings.ToLower(address), "github.com:") {
			rest = portPattern.ReplaceAllString(rest, "")
		}
		if parts[2] != "" || strings.EqualFold(parts[1], "ssh") {
			return "git@github.com:", rest, nil
		}
		return "https://github.com/", rest, nil
	}
	if parts := shortFormPattern.FindStringSubmatch(address); parts != nil {
		return parts[1] + "@" + parts[2] + ":", parts[3], nil
	}
	scheme := strings.ToLower(repourl.Scheme(address))
	if !slices.Contains([]string{"https://", "http://", "ssh://"}, scheme) {
		return "", "", errors.New("use https://, http://, ssh://, user@host:path or github.com/…; " +
			"a local path is not allowed")
	}
	host, rest, _ := strings.Cut(address[len(scheme):], "/")
	return scheme + host + "/", rest, nil
}

// splitRepository tries kustomize's markers in its order, and then its rule that a repository is org/name.
func splitRepository(whole string) (repository, subPath string, explicit bool) {
	if project, rest, found := strings.Cut(whole, "_git/"); found {
		name, subPath, _ := strings.Cut(rest, "/")
		return project + "_git/" + name, subPath, true
	}
	if repository, subPath, found := strings.Cut(whole, "//"); found {
		return repository, subPath, true
	}
	if name, subPath, found := strings.Cut(whole+"/", ".git/"); found {
		return name + ".git", subPath, true
	}
	segments := strings.Split(whole, "/")
	if len(segments) < 2 {
		return "", "", false
	}
	return segments[0] + "/" + segments[1], strings.Join(segments[2:], "/"), false
}

// mountName is a readable file name for a location, without its user, password and query.
func mountName(location *url.URL, ref string) string {
	sanitize := func(text string) string {
		return strings.Trim(invalidNamePattern.ReplaceAllString(text, "_"), "_.")
	}
	name := cmp.Or(sanitize(location.Host+"/"+strings.TrimSuffix(location.Path, ".git")), "remote")
	if ref != "" {
		name += "@" + sanitize(ref)
	}
	return name
}

// redactReference leaves out whatever may be a credential, even if the reference cannot be parsed.
func redactReference(reference string) string {
	scheme := repourl.Scheme(reference)
	hostStart := max(len(scheme), strings.LastIndex(reference, "@")+1)
	shown, _, _ := strings.Cut(reference[hostStart:], "?")
	return oneLine(scheme + shown)
}
