package argocd

import (
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

// CheckObject returns a problem if a project does not allow an object. The project may be nil.
// An id has a namespace if and only if its kind is namespaced.
func CheckObject(project *v1alpha1.Project, id object.ID, position object.Position) object.Problems {
	if project == nil {
		return nil
	}
	why := whyForbidden(project, id)
	if why == "" {
		return nil
	}
	return object.Problems{{Position: position, Message: "the project " + project.Name + " does not allow " + id.String() + ": " + why}}
}

func whyForbidden(project *v1alpha1.Project, id object.ID) string {
	scope, whitelist, blacklist := "namespace", project.NamespaceResourceWhitelist, project.NamespaceResourceBlacklist
	if id.Namespace == "" {
		scope, whitelist, blacklist = "cluster", project.ClusterResourceWhitelist, project.ClusterResourceBlacklist
	}
	matches := func(pattern v1alpha1.ResourcePattern) bool {
		isNamed := pattern.Name == "" || matchesName(pattern.Name, id.Name)
		return isNamed && matchesName(pattern.Group, id.Group) && matchesName(pattern.Kind, id.Kind)
	}
	switch {
	case slices.ContainsFunc(blacklist, matches):
		return "it is in " + scope + "ResourceBlacklist"
	case !slices.ContainsFunc(whitelist, matches):
		return "it is not in " + scope + "ResourceWhitelist"
	case id.Namespace != "" && !allowsNamespace(project.Destinations, id.Namespace):
		return "its namespace is not in destinations"
	case id.IsSync() && hasLimits(project) && !slices.ContainsFunc(whitelist, namesSync):
		return "a Sync would apply its objects with no project; to allow that, name the kind Sync in namespaceResourceWhitelist"
	}
	return ""
}

func namesSync(pattern v1alpha1.ResourcePattern) bool { return pattern.Kind == v1alpha1.Kind }

// hasLimits reports whether a project forbids any object.
func hasLimits(project *v1alpha1.Project) bool {
	everything := v1alpha1.ResourcePattern{Group: "*", Kind: "*"}
	isAnyNamespace := func(d v1alpha1.Destination) bool { return d.Namespace == "*" }
	excludes := func(d v1alpha1.Destination) bool { return strings.HasPrefix(d.Namespace, "!") }
	return len(project.ClusterResourceBlacklist)+len(project.NamespaceResourceBlacklist) > 0 ||
		!slices.Contains(project.ClusterResourceWhitelist, everything) ||
		!slices.Contains(project.NamespaceResourceWhitelist, everything) ||
		!slices.ContainsFunc(project.Destinations, isAnyNamespace) ||
		slices.ContainsFunc(project.Destinations, excludes)
}

// allowsNamespace reports whether some destination covers a namespace of Argo CD's own cluster, and none excludes it.
func allowsNamespace(destinations []v1alpha1.Destination, namespace string) (isAllowed bool) {
	own := kinds.ArgoCD().OwnCluster
	for _, each := range destinations {
		server, name, inside := judge(each.Server, own.Server), judge(each.Name, own.Name), judge(each.Namespace, namespace)
		coversCluster := server == covered || name == covered
		switch {
		case coversCluster && inside == covered:
			isAllowed = true
		case name == excluded, server == excluded && inside == covered, coversCluster && inside == excluded:
			return false
		}
	}
	return isAllowed
}

// allowsRepository reports whether some pattern covers a repository, and none excludes it.
func allowsRepository(patterns []string, url string) (isAllowed bool) {
	for _, pattern := range patterns {
		address, _ := strings.CutPrefix(pattern, "!")
		negation := strings.TrimSuffix(pattern, address)
		found := judge(negation+normalizeURL(address), normalizeURL(url), '/')
		if found == excluded {
			return false
		}
		isAllowed = isAllowed || found == covered
	}
	return isAllowed
}

// normalizeURL gives the spellings of one URL the same form, as far as Argo CD does.
func normalizeURL(url string) string {
	url = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(url)), ".git")
	if repourl.Scheme(url) == "" && strings.Contains(url, "@") {
		return strings.Replace(url, ":", "/", 1)
	}
	return strings.TrimPrefix(url, "ssh://")
}

// verdict is what one of a project's patterns says about a text.
type verdict int

const (
	notCovered verdict = iota
	covered
	excluded
)

// judge reads a pattern. One that begins with "!" excludes what the rest of it matches, and covers all else.
func judge(pattern, text string, separators ...rune) verdict {
	rest, isNegated := strings.CutPrefix(pattern, "!")
	matches := pattern == "*" || matchesGlob(rest, text, separators...)
	switch {
	case matches != isNegated:
		return covered
	case isNegated:
		return excluded
	}
	return notCovered
}

// matchesGlob and matchesName take a broken pattern for one that matches nothing, as Argo CD does.
func matchesGlob(pattern, text string, separators ...rune) bool {
	compiled, err := glob.Compile(pattern, separators...)
	return err == nil && compiled.Match(text)
}

func matchesName(pattern, text string) bool {
	matches, _ := path.Match(pattern, text)
	return matches
}
