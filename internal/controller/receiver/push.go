package receiver

import (
	"net/url"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// Push says that a ref of a repository was created, moved or deleted.
type Push struct {
	// URLs are the addresses of one repository. They may hold credentials.
	URLs []string
	// Ref is refs/heads/NAME, refs/tags/NAME, a bare NAME that may be either,
	// or empty for any ref.
	Ref string
	// DefaultBranch is empty if the sender did not say.
	DefaultBranch string
}

// Concerns reports whether the push may have changed what ref selects at url.
func (p Push) Concerns(url string, ref git.Ref) bool {
	if !p.mayMove(ref) {
		return false
	}
	wanted, valid := parseRepository(url)
	return valid && slices.ContainsFunc(p.URLs, func(address string) bool {
		pushed, _ := parseRepository(address)
		return pushed == wanted
	})
}

// mayMove reports whether the pushed ref may change which commit ref selects.
// A Sync that names a commit is never woken. Any tag may move a semver range. Any branch may be the default branch,
// unless the payload names another.
func (p Push) mayMove(ref git.Ref) bool {
	branch, isBranch := p.nameUnder("refs/heads/")
	tag, isTag := p.nameUnder("refs/tags/")
	switch {
	case ref.Commit != "":
		return false
	case p.Ref == "":
		return true
	case ref.Branch != "":
		return isBranch && branch == ref.Branch
	case ref.Tag != "":
		return isTag && tag == ref.Tag
	case ref.Name != "":
		return (isBranch && branch == ref.Name) || (isTag && tag == ref.Name)
	case ref.Semver != "":
		return isTag
	default:
		return isBranch && (p.DefaultBranch == "" || p.DefaultBranch == branch)
	}
}

// nameUnder returns the pushed ref without a prefix, and whether it has that prefix. A bare name matches any prefix.
func (p Push) nameUnder(prefix string) (string, bool) {
	if !strings.HasPrefix(p.Ref, "refs/") {
		return p.Ref, true
	}
	return strings.CutPrefix(p.Ref, prefix)
}

// repository is what the spellings of one repository's URL have in common.
// The scheme, the user, letter case, a default port, .git and a trailing slash make no difference.
type repository struct {
	host string
	port string // empty if it is the scheme's default
	path string
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ssh": "22"}

func parseRepository(address string) (repository, bool) {
	if !repourl.IsURL(address) {
		return repository{}, false
	}
	address = repourl.CleanURL(address)
	if !strings.Contains(address, "://") {
		address = scpAsURL(address)
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || defaultPorts[parsed.Scheme] == "" {
		return repository{}, false
	}
	// Git hosts commonly ignore the path's case too, and a needless wake costs only a listing.
	path := strings.TrimSuffix(strings.Trim(strings.ToLower(parsed.Path), "/"), ".git")
	found := repository{host: strings.ToLower(parsed.Hostname()), path: strings.TrimSuffix(path, "/")}
	if parsed.Port() != defaultPorts[parsed.Scheme] {
		found.port = parsed.Port()
	}
	return found, true
}

// scpAsURL rewrites user@host:path, where the host may be an IPv6 address in brackets.
func scpAsURL(address string) string {
	user, _, _ := strings.Cut(address, ":")
	rest := address[strings.LastIndex(user, "@")+1:]
	host, path, _ := strings.Cut(rest, ":")
	if bracketed, after, found := strings.Cut(rest, "]:"); found && strings.HasPrefix(rest, "[") {
		host, path = bracketed+"]", after
	}
	return (&url.URL{Scheme: "ssh", Host: host, Path: "/" + path}).String()
}
