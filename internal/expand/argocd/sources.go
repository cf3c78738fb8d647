package argocd

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

// writtenSource is a source, with its place in the Application.
type writtenSource struct {
	source
	at Field
}

func (c *Child) writtenSources() (sources []writtenSource) {
	for i, each := range c.spec.Sources {
		sources = append(sources, writtenSource{each, specField("sources", strconv.Itoa(i))})
	}
	if len(sources) == 0 && c.spec.Source != nil { // Argo CD reads source only if there are no sources
		sources = append(sources, writtenSource{*c.spec.Source, specField("source")})
	}
	return sources
}

func (s writtenSource) isArtifact() bool { return strings.HasPrefix(s.RepoURL, "oci://") }

func (s writtenSource) isGit() bool { return s.Chart == "" && !s.isArtifact() }

// readSources gives the Sync its sources. One of their git repositories becomes the Sync's own.
func (c *Child) readSources(p *Parent) {
	written := c.writtenSources()
	if c.spec.SourceHydrator != nil {
		c.leave(specField("sourceHydrator"), "its manifests are written by the source hydrator")
	} else if len(written) == 0 {
		c.fail(specField(), "it has neither source nor sources")
	}
	isOwn := c.chooseOwnSource(p, written)

	spec := &c.Sync.Spec
	for _, each := range written {
		converted := c.convertSource(each, written)
		switch {
		case !each.isGit():
			c.readChartAddress(each, &converted)
		case isOwn(each):
			converted.RepoURL, converted.TargetRevision = "", ""
			spec.Path = cmp.Or(spec.Path, converted.Path)
		default:
			c.checkSecondRepository(each)
		}
		spec.Application.Sources = append(spec.Application.Sources, converted)
	}
	// A chart from a registry has no folder. It gets the policy of the folder in which its Application is written.
	if spec.Path == "" && !spec.HasSource() {
		spec.Path = p.Path
	}
}

// chooseOwnSource prefers the parent's repository, so that one commit changes both. It returns a test for the choice.
func (c *Child) chooseOwnSource(p *Parent, written []writtenSource) (isOwn func(writtenSource) bool) {
	isParents := func(s writtenSource) bool {
		ref := refOf(s.TargetRevision)
		_, notVersion := semver.NewVersion(ref.Name)
		mayBeBranch := ref.Tag+ref.Commit+ref.Semver == "" && notVersion != nil
		return s.isGit() && mayBeBranch && p.Reads(s.RepoURL, cmp.Or(ref.Branch, ref.Name), s.Path)
	}
	first := slices.IndexFunc(written, writtenSource.isGit)
	if first < 0 || slices.ContainsFunc(written, isParents) {
		return isParents
	}
	own := written[first]
	c.Sync.Spec.Git = c.readRepository(p, own)
	return func(s writtenSource) bool {
		return repourl.SameRepository(s.RepoURL, own.RepoURL) && refOf(s.TargetRevision) == refOf(own.TargetRevision)
	}
}

// readRepository gives a repository on the parent's server the parent's credentials, as a remote base gets them.
func (c *Child) readRepository(p *Parent, written writtenSource) *v1alpha1.Git {
	c.checkRepository(written)
	git := &v1alpha1.Git{URL: written.RepoURL}
	if ref := refOf(written.TargetRevision); !isZero(ref) {
		git.Ref = &ref
	}
	if p.Git == nil {
		return git
	}
	if isSameServer(p.Git.URL, git.URL) {
		git.SecretRef, git.Insecure = p.Git.SecretRef, p.Git.Insecure
	}
	if repourl.SameRepository(p.Git.URL, git.URL) {
		git.Verify, git.RecurseSubmodules = p.Git.Verify, p.Git.RecurseSubmodules
	}
	return git
}

func isSameServer(a, b string) bool {
	first, firstErr := repourl.Parse(a)
	second, secondErr := repourl.Parse(b)
	return firstErr == nil && secondErr == nil && first.Scheme == second.Scheme && first.Host == second.Host
}

func (c *Child) checkRepository(written writtenSource) {
	if err := repourl.CheckRemote(written.RepoURL); err != nil && written.RepoURL != "" {
		c.fail(written.at.with("repoURL"), "%v", err)
	}
}

func (c *Child) checkSecondRepository(written writtenSource) {
	c.checkRepository(written)
	if refOf(written.TargetRevision).Semver != "" {
		c.leave(written.at.with("targetRevision"), "only one of its git repositories can follow a range of versions")
	}
}

var fullHash = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)

// refOf reads a targetRevision. The zero value is the default branch.
func refOf(revision string) v1alpha1.GitRef {
	if branch, ok := strings.CutPrefix(revision, "refs/heads/"); ok {
		return v1alpha1.GitRef{Branch: branch}
	}
	if tag, ok := strings.CutPrefix(revision, "refs/tags/"); ok {
		return v1alpha1.GitRef{Tag: tag}
	}
	_, notVersion := semver.NewVersion(revision)
	_, notRange := semver.NewConstraint(revision)
	switch {
	case revision == "" || revision == "HEAD":
		return v1alpha1.GitRef{}
	case fullHash.MatchString(revision):
		return v1alpha1.GitRef{Commit: revision}
	case notVersion != nil && notRange == nil:
		return v1alpha1.GitRef{Semver: revision}
	}
	return v1alpha1.GitRef{Name: revision}
}

// readChartAddress writes a chart's address as a Sync reads it. Argo CD names a registry with no scheme.
func (c *Child) readChartAddress(written writtenSource, into *v1alpha1.ApplicationSource) {
	address := strings.TrimSuffix(written.RepoURL, "/")
	into.RepoURL, into.Path = address, ""
	switch {
	case written.isArtifact() && written.Chart == "" && isZero(written.Helm):
		c.leave(written.at.with("repoURL"), "it reads an OCI artifact that may be no chart")
	case written.isArtifact() && (written.Chart == "" || written.Chart == path.Base(address)):
		into.Chart = path.Base(address)
		into.RepoURL = strings.TrimSuffix(address, "/"+into.Chart)
	case repourl.Scheme(address) == "":
		into.RepoURL = "oci://" + address
	}
	if written.TargetRevision == "" || written.TargetRevision == "HEAD" {
		c.fail(written.at.with("targetRevision"), "a chart needs a version, or a range such as 1.x")
	}
}
