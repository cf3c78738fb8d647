package flux

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

func (c converter) readRendering(spec field, namespace string) v1alpha1.Rendering {
	target := spec.at("targetNamespace")
	rendering := v1alpha1.Rendering{
		TargetNamespace: target.validName(target.text(), validation.IsDNS1123Label),
		Patches:         readPatches(spec),
		PostBuild:       readPostBuild(spec.at("postBuild")),
		Decryption:      c.readDecryption(spec.at("decryption"), namespace),
		Components:      spec.at("components").texts(),
		Images:          readImages(spec.at("images")),
		NamePrefix:      spec.at("namePrefix").text(),
		NameSuffix:      spec.at("nameSuffix").text(),
		CommonMetadata:  readCommonMetadata(spec.at("commonMetadata")),
		Force:           spec.at("force").boolean(),

		IgnoreMissingComponents: spec.at("ignoreMissingComponents").boolean(),
	}
	spec.at("buildMetadata").noteUnsupported(Dropped,
		"its annotations go from the objects; to keep them, set it in the folder's kustomization.yaml")
	if PatchesKustomizations(rendering) {
		spec.at("patches").note(Differs, "a patch for Kustomizations changes no Sync. "+
			"The Syncs of its children have it written into them, and a new one will need a copy")
	}
	return rendering
}

// PatchesKustomizations reports whether a parent may give defaults to its children.
func PatchesKustomizations(rendering v1alpha1.Rendering) bool {
	return slices.ContainsFunc(rendering.Patches, func(patch v1alpha1.Patch) bool {
		target := patch.Target
		if target == nil {
			return strings.Contains(patch.Patch, Kustomization.Group+"/v")
		}
		isByLabel := target.Kind+target.Group == "" && strings.Contains(patch.Patch, Kustomization.Group+"/v")
		return strings.Contains(target.Kind, Kustomization.Kind) || target.Group == Kustomization.Group || isByLabel
	})
}

func readImages(list field) (images []v1alpha1.Image) {
	for _, item := range list.items() {
		images = append(images, v1alpha1.Image{
			Name:    item.at("name").requiredText(),
			NewName: item.at("newName").text(),
			NewTag:  item.at("newTag").text(),
			Digest:  item.at("digest").text(),
		})
	}
	return images
}

// readPatches also reads the two patch lists of Flux's beta APIs.
// They go before and after `patches`, in the order in which kustomize runs them.
func readPatches(spec field) (patches []v1alpha1.Patch) {
	for _, item := range spec.at("patchesStrategicMerge").items() {
		patches = append(patches, v1alpha1.Patch{Patch: item.asYAML()})
	}
	for _, item := range spec.at("patches").items() {
		patches = append(patches, v1alpha1.Patch{
			Patch:  item.at("patch").requiredText(),
			Target: readSelector(item.at("target")),
		})
	}
	late := spec.at("patchesJson6902")
	for _, item := range late.items() {
		patches = append(patches, v1alpha1.Patch{
			Patch:  item.at("patch").asYAML(),
			Target: readSelector(item.at("target")),
		})
	}
	if late.isNonZero() {
		late.note(Differs,
			"they are among the Sync's patches, which run before kustomize sets namespaces, prefixes and labels; "+
				"check that their targets still match")
	}
	return patches
}

func (f field) asYAML() string {
	text, _ := yaml.Marshal(f.markHandled().value) // it holds only JSON's values
	return string(text)
}

func readSelector(f field) *v1alpha1.Selector {
	if !f.present() {
		return nil
	}
	return &v1alpha1.Selector{
		Group:              f.at("group").text(),
		Version:            f.at("version").text(),
		Kind:               f.at("kind").text(),
		Namespace:          f.at("namespace").text(),
		Name:               f.at("name").text(),
		AnnotationSelector: f.at("annotationSelector").text(),
		LabelSelector:      f.at("labelSelector").text(),
	}
}

func readPostBuild(f field) *v1alpha1.PostBuild {
	if !f.present() {
		return nil
	}
	postBuild := &v1alpha1.PostBuild{Substitute: f.at("substitute").stringMap()}
	mayHaveNone := len(postBuild.Substitute) == 0
	for _, item := range f.at("substituteFrom").limitedItems() {
		item.at("kind").requiredText()
		kind := item.at("kind").oneOf("ConfigMap", "Secret")
		reference := item.localReference()
		optional := item.at("optional").boolean()
		if kind != "" && reference != nil {
			source := v1alpha1.VariableSource{Kind: kind, LocalReference: *reference, Optional: optional}
			postBuild.SubstituteFrom = append(postBuild.SubstituteFrom, source)
		}
		mayHaveNone = mayHaveNone && optional
	}
	strategy := f.at("substituteStrategy").oneOf(v1alpha1.WithVariables, "Always")
	if mayHaveNone && strategy != "Always" {
		if len(postBuild.SubstituteFrom) == 0 {
			f.noteNeedless("with no variables, Flux substitutes nothing, and a Sync with postBuild would; nothing is needed")
			return nil
		}
		postBuild.SubstituteStrategy = v1alpha1.WithVariables
	}
	f.note(Differs, `an unset variable is an error, a quoted "${X}" stays a string, `+
		`and a value cannot add YAML structure; check with diff --live`)
	if len(postBuild.SubstituteFrom) > 0 {
		f.at("substituteFrom").note(Differs,
			"these are read as the Sync's ServiceAccount, not as the controller; allow it to read them")
	}
	return postBuild
}

func (c converter) readDecryption(f field, namespace string) *v1alpha1.Decryption {
	if !f.present() {
		return nil
	}
	decryption := &v1alpha1.Decryption{
		Provider:  f.at("provider").oneOf("sops"),
		SecretRef: f.at("secretRef").localReference(),
	}
	f.note(Differs, "a file's MAC is verified; encrypt again any file that was edited without sops")
	f.at("serviceAccountName").noteUnsupported(Dropped,
		"a Sync cannot reach a KMS with a workload identity of its own; put credentials in the Secret of secretRef")
	if decryption.SecretRef != nil {
		return decryption
	}
	if namespace == c.ControllerNamespace {
		f.at("secretRef").note(Differs,
			"with none, the controller's own keys are used; give it those that kustomize-controller has")
	} else {
		f.at("secretRef").note(Differs,
			"with none, a Sync outside %s has no keys; put them in a Secret, and name it here", c.ControllerNamespace)
	}
	return decryption
}
