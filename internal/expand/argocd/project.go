package argocd

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// ProjectNamespaces lists the namespaces in which an Application's project is looked for, best first.
// Below a project, only that project's own namespace counts: a team must not bring a project of its own.
func (p *Parent) ProjectNamespaces(application object.Object) []string {
	if limits := p.Limits(); limits != nil {
		return []string{limits.Namespace}
	}
	return slices.Compact([]string{kinds.ArgoCD().Namespace, IDOf(application).Namespace})
}

// Limits returns the parent's own project, or nil.
func (p *Parent) Limits() *v1alpha1.Project {
	if p.Application == nil {
		return nil
	}
	return p.Application.Project
}

// LimitToDefault is for a child in the default project, if nobody has declared that. It then has no limits.
func (c *Child) LimitToDefault(p *Parent) {
	if limits := p.Limits(); limits != nil {
		c.checkOwnNamespace(limits.Namespace, nil)
	}
}

// Limit checks the child against its project, and gives its Sync the limits that only its render can be checked against.
func (c *Child) Limit(p *Parent, project object.Object) {
	var spec projectSpec
	at, id := specField("project"), IDOf(project)
	for _, problem := range decodeSpec(project, &spec) {
		c.fail(at, "the project at %s may have a limit that is not understood: %s: %s", project.Position, problem.Field, problem.Message)
	}
	limits := spec.Project
	limits.Namespace, limits.Name = id.Namespace, id.Name
	if limits.NamespaceResourceWhitelist == nil {
		limits.NamespaceResourceWhitelist = []v1alpha1.ResourcePattern{{Group: "*", Kind: "*"}}
	}
	application := c.Sync.Spec.Application
	application.Project = &limits

	c.checkOwnNamespace(id.Namespace, spec.SourceNamespaces)
	for _, each := range c.writtenSources() {
		if !allowsRepository(spec.SourceRepos, each.RepoURL) {
			c.fail(each.at.with("repoURL"), "the project %s does not have it in sourceRepos", id.Name)
		}
	}
	if !allowsNamespace(limits.Destinations, application.DefaultNamespace) {
		c.fail(specField("destination"), "the project %s does not have it in destinations", id.Name)
	}
	namespace := object.ID{Kind: "Namespace", Name: application.DefaultNamespace}
	if application.CreateNamespace && whyForbidden(&limits, namespace) != "" {
		application.CreateNamespace, application.NamespaceMetadata = false, nil
		c.warn(specField("syncPolicy", "syncOptions"), "%s is not created, since the project %s does not allow that", namespace, id.Name)
	}
	c.readGuards(p, spec)
}

// checkOwnNamespace refuses an Application that Argo CD would not read, since it is outside Argo CD's namespace.
func (c *Child) checkOwnNamespace(home string, allowed []string) {
	namespace := IDOf(c.application).Namespace
	allows := func(pattern string) bool {
		if len(pattern) < 2 || !strings.HasPrefix(pattern, "/") || !strings.HasSuffix(pattern, "/") {
			return matchesGlob(pattern, namespace)
		}
		found, _ := regexp.MatchString(pattern[1:len(pattern)-1], namespace) // a broken pattern allows nothing
		return found
	}
	if namespace != home && !slices.ContainsFunc(allowed, allows) {
		c.fail(Field{"metadata", "namespace"}, "the project %s does not have %s in sourceNamespaces", c.Project, namespace)
	}
}

// readGuards handles the limits that a Sync has in another form, or not at all.
func (c *Child) readGuards(p *Parent, project projectSpec) {
	at := specField("project")
	if len(project.DestinationServiceAccounts) > 0 {
		c.leave(at, "its project has destinationServiceAccounts, and its Sync would have its parent's rights")
	}
	if project.PermitOnlyProjectScopedClusters {
		c.leave(at, "its project has permitOnlyProjectScopedClusters, and only Argo CD knows those clusters")
	}
	if len(project.SignatureKeys) > 0 || project.SourceIntegrity != nil {
		if c.isVerified(p) {
			c.warn(at, "its commits are verified with the keys of the root Sync, and not with those of its project")
		} else {
			c.leave(at, "its project asks for signed commits, and no Sync's git.verify covers all its sources")
		}
	}
	if slices.ContainsFunc(project.SyncWindows, c.isCoveredBy) {
		c.Sync.Spec.Approval = v1alpha1.Manual
		c.warn(at, "a sync window of its project covers it, so each change waits for approval; "+
			"write the window in the policy's `windows`, and remove it from the project")
	}
}

func (c *Child) isVerified(p *Parent) bool {
	spec := c.Sync.Spec
	isOtherRepository := func(source v1alpha1.ApplicationSource) bool { return source.RepoURL != "" && source.Chart == "" }
	if slices.ContainsFunc(spec.Application.Sources, isOtherRepository) {
		return false
	}
	if spec.Git != nil {
		return spec.Git.Verify != nil
	}
	return !p.IsUnverified
}

func (c *Child) isCoveredBy(window syncWindow) bool {
	own := kinds.ArgoCD().OwnCluster
	var results []bool
	try := func(patterns []string, names ...string) {
		matchesOne := func(pattern string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return matchesGlob(pattern, name) })
		}
		if len(patterns) > 0 {
			results = append(results, slices.ContainsFunc(patterns, matchesOne))
		}
	}
	try(window.Applications, c.application.ID().Name)
	try(window.Namespaces, c.spec.Destination.Namespace)
	try(window.Clusters, own.Server, own.Name)
	if window.AndOperator && slices.Contains(results, false) {
		return false
	}
	return slices.Contains(results, true)
}
