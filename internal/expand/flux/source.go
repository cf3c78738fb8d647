package flux

import (
	"cmp"
	"path"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// readSource sets the Sync's git, path and interval. It returns the repository, or nil if that is not in the input.
func (c converter) readSource(fluxSpec field, sync *v1alpha1.Sync) *repository {
	reference := fluxSpec.at("sourceRef")
	if !reference.present() {
		reference.note(Refused, "it is missing; if this is a patch, name the folder of its overlay instead of the file")
		return nil
	}
	sync.Spec.Path = v1alpha1.CleanPath(fluxSpec.at("path").text())
	if len(sync.Spec.Path) > maxPathLength {
		fluxSpec.at("path").note(Refused, "a Sync's path has at most %d characters; move the folder", maxPathLength)
	}
	id, isUsable := c.resolveSourceRef(reference, sync)
	if !isUsable {
		return nil
	}

	repository := c.repositories[id]
	if c.parent != nil && c.parent.shareSource(reference, id, repository, sync) {
		return repository
	}
	if repository == nil {
		reference.note(Held, "%s was not read, so the Sync has no git and would inherit its parent's; "+
			"name its file too, or import from the cluster", shortName(id))
		return nil
	}
	repository.readOnce()
	sync.Spec.Git = repository.git.DeepCopy()
	sync.Spec.OCI = repository.oci.DeepCopy()
	sync.Spec.Interval = repository.interval.DeepCopy()
	if git := sync.Spec.Git; git != nil {
		if id.Namespace != sync.Namespace {
			noteSecretsInOtherNamespace(reference.at("namespace"), git, id.Namespace)
		}
		if git.RecurseSubmodules && sync.Namespace != c.ControllerNamespace {
			reference.note(Differs, "its GitRepository reads submodules, "+
				"which a Sync outside %s may do only if the controller allows it", c.ControllerNamespace)
		}
	}
	return repository
}

// resolveSourceRef returns the GitRepository that a sourceRef leads to, and reports whether there is one.
// For an ExternalArtifact, it changes the Sync's path to the original folder in that repository.
func (c converter) resolveSourceRef(reference field, sync *v1alpha1.Sync) (object.ID, bool) {
	reference.at("apiVersion") // marks the field as known
	namespace := cmp.Or(reference.at("namespace").text(), sync.Namespace)
	name := reference.at("name").requiredText()
	kind := reference.at("kind").text()
	switch kind {
	case GitRepository.Kind, OCIRepository.Kind:
		return object.ID{Group: sourceGroup, Kind: kind, Namespace: namespace, Name: name}, true
	case externalArtifact.Kind:
		id, folder, found := c.resolveArtifact(namespace, name, sync.Spec.Path)
		if !found || len(folder) > maxPathLength {
			reference.note(Refused, "no ArtifactGenerator that was read makes the path %s a plain copy of a GitRepository's folder%s; "+
				"correct the path, write the Sync by hand, or leave this with Flux", sync.Spec.Path, c.describeCopies(namespace, name))
			return object.ID{}, false
		}
		sync.Spec.Path = folder
		reference.note(Differs, "the artifact is a copy from %s, so the Sync reads %s there", shortName(id), folder)
		return id, true
	default:
		reference.note(Refused, "a Sync reads only git and OCI artifacts, and this is of kind %q; "+
			"write one for the repository that the artifact is built from, or leave this with Flux", kind)
		return object.ID{}, false
	}
}

func noteSecretsInOtherNamespace(f field, git *v1alpha1.Git, namespace string) {
	const advice = "a Sync reads only its own namespace's Secrets; copy %s/%s there, %s"
	if git.SecretRef != nil {
		f.note(Differs, advice, namespace, git.SecretRef.Name,
			"if those who can read it there may have the credentials")
	}
	if git.Verify != nil {
		f.note(Differs, advice, namespace, git.Verify.SecretRef.Name, "and mind who can change the trusted keys there")
	}
}

// generatedArtifact is one item of an ArtifactGenerator's artifacts.
type generatedArtifact struct{ sources, copies []any }

func (c converter) artifactsNamed(namespace, name string) (found []generatedArtifact) {
	for _, generator := range c.generators {
		for _, artifact := range object.List(generator.Content, "spec", "artifacts") {
			if generator.ID().Namespace == namespace && object.String(artifact, "name") == name {
				found = append(found, generatedArtifact{object.List(generator.Content, "spec", "sources"), object.List(artifact, "copy")})
			}
		}
	}
	return found
}

// describeCopies lists where an artifact's copies go, or returns "" for one that no generator makes.
func (c converter) describeCopies(namespace, name string) string {
	var targets []string
	for _, artifact := range c.artifactsNamed(namespace, name) {
		for _, operation := range artifact.copies {
			targets = append(targets, object.String(operation, "to"))
		}
	}
	if len(targets) == 0 {
		return ""
	}
	return " (the artifact has " + strings.Join(targets, ", ") + ")"
}

// resolveArtifact finds the GitRepository, and the folder in it, from which an ArtifactGenerator copies
// a folder of the named artifact.
func (c converter) resolveArtifact(namespace, name, folder string) (repository object.ID, original string, found bool) {
	for _, artifact := range c.artifactsNamed(namespace, name) {
		alias, root, isPlainCopy := commonRoot(artifact.copies, folder)
		if !isPlainCopy {
			continue
		}
		for _, source := range artifact.sources {
			if "@"+object.String(source, "alias") != alias || object.String(source, "kind") != GitRepository.Kind {
				continue
			}
			sourceNamespace := cmp.Or(object.String(source, "namespace"), namespace)
			return idOf(GitRepository, sourceNamespace, object.String(source, "name")), path.Join(root, folder), true
		}
	}
	return object.ID{}, "", false
}

// commonRoot returns the source alias and the root folder that all of an artifact's copy operations read from.
// isPlainCopy has two conditions. All copies keep the layout below that root, so that relative paths still work.
// And one copy covers the whole of folder, so that git has no extra files in it.
func commonRoot(copies []any, folder string) (alias, root string, isPlainCopy bool) {
	for i, operation := range copies {
		from, isTree := strings.CutSuffix(object.String(operation, "from"), "/**")
		to, isArtifact := strings.CutPrefix(object.String(operation, "to"), "@artifact/")
		thisAlias, from, _ := strings.Cut(from, "/")
		to = strings.TrimSuffix(path.Clean("/"+to), "/")
		thisRoot, keepsLayout := strings.CutSuffix(strings.TrimSuffix(path.Clean("/"+from), "/"), to)

		hasOnlyFromAndTo := len(object.Map(operation)) == 2
		copiesWholeTree := hasOnlyFromAndTo && isTree && !strings.ContainsAny(from, "*?[{")
		hasOtherRoot := i > 0 && (thisAlias != alias || thisRoot != root)
		if !copiesWholeTree || !isArtifact || !keepsLayout || hasOtherRoot {
			return "", "", false
		}
		alias, root = thisAlias, thisRoot
		if strings.HasPrefix("/"+folder+"/", to+"/") {
			isPlainCopy = true
		}
	}
	return alias, v1alpha1.CleanPath(root), isPlainCopy
}
