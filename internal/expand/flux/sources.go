package flux

import (
	"cmp"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Sources holds the sources that git declares, each under the ids that it provides.
type Sources map[object.ID]Input

// IsSource reports whether an object is one that wrappers read from.
func IsSource(id object.ID) bool {
	return id.Group == sourceGroup || id.GroupKind() == ArtifactGenerator
}

// Provides returns the ids by which wrappers can name a source.
func Provides(source object.Object) []object.ID {
	id := source.ID()
	if id.GroupKind() != ArtifactGenerator {
		return []object.ID{id}
	}
	var artifacts []object.ID
	for _, artifact := range object.List(source.Content, "spec", "artifacts") {
		artifacts = append(artifacts, idOf(externalArtifact, id.Namespace, object.String(artifact, "name")))
	}
	return artifacts
}

// References returns the sources that one of Flux's objects names directly.
func References(o object.Object) (ids []object.ID) {
	spec := object.Map(o.Content, "spec")
	references := []any{spec["sourceRef"], spec["chartRef"], object.Field(spec, "chart", "spec", "sourceRef")}
	if o.ID().GroupKind() == ArtifactGenerator {
		isNotGit := func(source any) bool { return object.String(source, "kind") != GitRepository.Kind }
		references = slices.DeleteFunc(slices.Clone(object.List(spec, "sources")), isNotGit)
	}
	for _, reference := range references {
		id := object.ID{
			Group:     sourceGroup,
			Kind:      object.String(reference, "kind"),
			Namespace: cmp.Or(object.String(reference, "namespace"), o.ID().Namespace),
			Name:      object.String(reference, "name"),
		}
		// Reading the object reports any other reference.
		if id.Name != "" && slices.Contains(readableKinds, id.Kind) {
			ids = append(ids, id)
		}
	}
	return ids
}

var readableKinds = []string{GitRepository.Kind, OCIRepository.Kind, helmRepository.Kind, helmChart.Kind, externalArtifact.Kind}

// MayBeRoots reports whether a wrapper's source is the root Sync's own, if git does not declare it.
// readsArtifact says that the root's source is in a registry.
func MayBeRoots(source, wrapper object.ID, readsArtifact bool) bool {
	isOfManifests := source.GroupKind() == OCIRepository && wrapper.GroupKind() == Kustomization
	return source.GroupKind() == GitRepository || (isOfManifests && (readsArtifact || IsBootstrap(source)))
}

// IsBootstrap reports whether an object has the name of the cluster's own source, or of its first Kustomization.
func IsBootstrap(id object.ID) bool { return id.Name == bootstrapName && id.Namespace == bootstrapName }
