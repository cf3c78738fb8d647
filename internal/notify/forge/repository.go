package forge

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
)

// Repository is where a forge's API has a repository.
type Repository struct {
	API string
	// Owner is, on GitLab, a group with its subgroups.
	Owner, Name string
}

const gitLabAPIPath = "/api/v4"

// Locate derives the API's address and the repository's name from a git URL. Its errors quote neither URL.
func Locate(target notice.Forge) (Repository, error) {
	web, isSSH, err := webAddress(target.Repository)
	if err != nil {
		return Repository{}, err
	}
	path := strings.TrimSuffix(strings.Trim(web.Path, "/"), ".git")
	api := strings.TrimRight(target.APIURL, "/")
	if api != "" {
		parsed, err := url.Parse(api)
		isHTTP := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https")
		if !isHTTP || parsed.Hostname() == "" || strings.ContainsAny(api, "@?#") {
			return Repository{}, errors.New("apiURL is not an http:// or https:// URL without user, query and fragment")
		}
		// A GitLab that is served under a path has that path in its HTTP clone URLs too.
		if target.Provider == v1alpha1.GitLab && !isSSH {
			root := strings.Trim(strings.TrimSuffix(parsed.Path, gitLabAPIPath), "/")
			path = strings.TrimPrefix(path, root+"/")
		}
	}
	parts := strings.Split(path, "/")
	if len(parts) < 2 || slices.ContainsFunc(parts, isBadPathPart) {
		return Repository{}, errors.New("the git URL does not end in OWNER/NAME")
	}
	last := len(parts) - 1
	repository := Repository{Owner: parts[last-1], Name: parts[last]}
	origin := web.Scheme + "://" + web.Host
	switch target.Provider {
	case v1alpha1.GitHub:
		repository.API = gitHubAPIAddress(web)
	case v1alpha1.GitLab:
		repository.API = origin + gitLabAPIPath
		repository.Owner = strings.Join(parts[:last], "/")
	case v1alpha1.Gitea:
		// Gitea has no subgroups, so what precedes the owner is the path that it is served under.
		repository.API = strings.Join(append([]string{origin}, parts[:last-1]...), "/") + giteaAPIPath
	default:
		return Repository{}, fmt.Errorf("the provider %q is not github, gitlab or gitea", target.Provider)
	}
	if api != "" {
		repository.API = api
	}
	return repository, nil
}

func isBadPathPart(part string) bool {
	return strings.Trim(part, ".") == "" || strings.ContainsAny(part, "?#% ")
}

var scpPattern = regexp.MustCompile(`^([^/:]+):(.+)$`)

// webHosts maps other names of the public forges, such as those for SSH on port 443, to their own.
var webHosts = map[string]string{
	"ssh.github.com": "github.com", "www.github.com": "github.com", "altssh.gitlab.com": "gitlab.com",
}

// webAddress returns the HTTP form of a git URL, without its user.
func webAddress(gitURL string) (web *url.URL, isSSH bool, err error) {
	if match := scpPattern.FindStringSubmatch(gitURL); match != nil && !strings.Contains(gitURL, "://") {
		gitURL = "ssh://" + match[1] + "/" + match[2]
	}
	parsed, err := url.Parse(gitURL)
	if err != nil || parsed.Hostname() == "" {
		return nil, false, errors.New("the git URL names no host")
	}
	web = &url.URL{Scheme: parsed.Scheme, Host: strings.ToLower(parsed.Host), Path: parsed.Path}
	isSSH = parsed.Scheme != "http" && parsed.Scheme != "https"
	if isSSH {
		web.Scheme = "https"
		web.Host = strings.TrimSuffix(web.Host, ":"+parsed.Port())
	}
	if host, ok := webHosts[web.Host]; ok {
		web.Host = host
	}
	return web, isSSH, nil
}

func gitHubAPIAddress(web *url.URL) string {
	if host := web.Hostname(); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host
	}
	return web.Scheme + "://" + web.Host + "/api/v3"
}
