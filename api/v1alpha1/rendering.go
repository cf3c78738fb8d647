package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Rendering is the part of a spec that says how its folder becomes objects.
type Rendering struct {
	// TargetNamespace puts every namespaced object in this namespace, even an object that names another.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	TargetNamespace string `json:"targetNamespace,omitempty"`

	// Components lists folders of kustomize components to add, relative to `path`.
	Components []string `json:"components,omitempty"`

	// Patches lists kustomize patches to apply to the objects.
	Patches []Patch `json:"patches,omitempty"`

	// Images changes the names, tags or digests of container images, as kustomize does.
	Images []Image `json:"images,omitempty"`

	// IgnoreMissingComponents skips each entry of `components` whose folder does not exist.
	IgnoreMissingComponents bool `json:"ignoreMissingComponents,omitempty"`

	// SourceIgnore hides files from the render, as `ignore` does in a Flux GitRepository. It holds patterns, written as
	// in a `.sourceignore` file at the repository's root.
	SourceIgnore string `json:"sourceIgnore,omitempty"`

	// NamePrefix is put before each object's name, as kustomize does.
	// +kubebuilder:validation:MaxLength=200
	NamePrefix string `json:"namePrefix,omitempty"`

	// NameSuffix is put after each object's name, as kustomize does.
	// +kubebuilder:validation:MaxLength=200
	NameSuffix string `json:"nameSuffix,omitempty"`

	// CommonMetadata adds labels and annotations to every object, but not to its pods.
	CommonMetadata *CommonMetadata `json:"commonMetadata,omitempty"`

	// Force lets the Sync delete any of its objects and create it again when an immutable field changes. It never
	// deletes stored data.
	Force bool `json:"force,omitempty"`

	Handling `json:",inline"`

	// Expand lists the kinds of Flux and Argo CD that the Sync carries out itself, instead of applying them for their
	// own controllers. A child Sync inherits its parent's list.
	// +listType=set
	Expand []Expandable `json:"expand,omitempty"`

	// ExpandedFrom names the Flux Kustomization that this Sync stands for. The parent Sync sets it.
	ExpandedFrom *ExpandedFrom `json:"expandedFrom,omitempty"`

	// Application describes the Argo CD Application that this Sync stands for. The parent Sync sets it. Its `sources`
	// are rendered in place of `path`.
	Application *ApplicationSpec `json:"application,omitempty"`

	// Helm gives the release name and the values, if `path` is a Helm chart.
	Helm *Helm `json:"helm,omitempty"`

	// PostBuild turns on the substitution of variables such as `${NAME}`, after kustomize and Helm have run.
	PostBuild *PostBuild `json:"postBuild,omitempty"`

	// Decryption turns on the decryption of files that SOPS has encrypted.
	Decryption *Decryption `json:"decryption,omitempty"`

	// ChartRepositories gives the credentials for repositories of Helm charts.
	// +kubebuilder:validation:MaxItems=100
	ChartRepositories []ChartRepository `json:"chartRepositories,omitempty"`
}

// CommonMetadata holds labels and annotations. They win over an object's own.
type CommonMetadata struct {
	// Labels are the labels to add. Each replaces an existing label with the same key.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are the annotations to add. Each replaces an existing annotation with the same key.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Patch is a strategic merge patch, or a list of JSON patch operations.
type Patch struct {
	// Patch is the text of a strategic merge patch, or of a list of JSON patch operations.
	Patch string `json:"patch"`
	// Target selects the objects to patch. Without it, a strategic merge patch applies to the object that it names.
	Target *Selector `json:"target,omitempty"`
}

// Selector chooses the objects to patch.
type Selector struct {
	// Group selects objects by their API group.
	Group string `json:"group,omitempty"`
	// Version selects objects by their API version, such as `v1`.
	Version string `json:"version,omitempty"`
	// Kind selects objects by their kind.
	Kind string `json:"kind,omitempty"`
	// Namespace selects objects by their namespace.
	Namespace string `json:"namespace,omitempty"`
	// Name selects objects by their name.
	Name string `json:"name,omitempty"`
	// AnnotationSelector selects objects by their annotations. It has the syntax of a label selector.
	AnnotationSelector string `json:"annotationSelector,omitempty"`
	// LabelSelector selects objects by their labels, such as `app=web`.
	LabelSelector string `json:"labelSelector,omitempty"`
}

// Image replaces the image of this name.
type Image struct {
	// Name is the image to change, without a tag.
	Name string `json:"name"`
	// NewName replaces the image's name.
	NewName string `json:"newName,omitempty"`
	// NewTag replaces the image's tag.
	NewTag string `json:"newTag,omitempty"`
	// Digest sets the image's digest.
	Digest string `json:"digest,omitempty"`
}

// Helm is a chart's release. Values win over ValuesFiles, and those over the chart's own values.yaml.
type Helm struct {
	// ReleaseName is the name of the Helm release. The default is the chart's name.
	// +kubebuilder:validation:MaxLength=53
	ReleaseName string `json:"releaseName,omitempty"`

	// ValuesFiles lists files of values, relative to `path`. A later file wins over an earlier one, and all win over
	// the chart's own `values.yaml`.
	// +kubebuilder:validation:MaxItems=100
	ValuesFiles []string `json:"valuesFiles,omitempty"`

	// Values holds values for the chart, which win over `valuesFiles`. Anyone who may view the Sync can read them, so
	// put secrets in an encrypted values file.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// PostBuild holds the variables. A later source wins over an earlier one, and Substitute over all.
type PostBuild struct {
	// Substitute gives variables and their values. They win over those of `substituteFrom`.
	Substitute map[string]string `json:"substitute,omitempty"`
	// SubstituteFrom lists ConfigMaps and Secrets whose keys are variables. A later entry wins over an earlier one.
	// +kubebuilder:validation:MaxItems=100
	SubstituteFrom []VariableSource `json:"substituteFrom,omitempty"`
	// SubstituteStrategy says when to substitute. The default is `Always`. With `WithVariables`, nothing is substituted
	// while no variable is set.
	// +kubebuilder:validation:Enum=Always;WithVariables
	SubstituteStrategy string `json:"substituteStrategy,omitempty"`
}

// WithVariables is a SubstituteStrategy.
const WithVariables = "WithVariables"

// VariableSource is an object in the Sync's namespace, whose keys are variables.
type VariableSource struct {
	// Kind is the kind of the object that holds the variables.
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	Kind           string `json:"kind"`
	LocalReference `json:",inline"`
	// Optional allows the object to be missing.
	Optional bool `json:"optional,omitempty"`
}

// Decryption says where the keys are.
type Decryption struct {
	// Provider is the tool that encrypted the files.
	// +kubebuilder:validation:Enum=sops
	// +kubebuilder:default=sops
	Provider string `json:"provider,omitempty"`

	// SecretRef names a Secret in the Sync's namespace that holds the decryption keys, under Flux's names such as
	// `age.agekey`. Only a Sync in the controller's namespace can also use the controller's own keys.
	SecretRef *LocalReference `json:"secretRef,omitempty"`
}

// ChartRepository is the way in to the charts at or below a URL.
type ChartRepository struct {
	// URL is the address of a chart repository or an OCI registry. The entry applies to every chart at or below this
	// address.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?|oci)://`
	URL string `json:"url"`

	// SecretRef names a Secret in the Sync's namespace that holds `username` and `password`, or `.dockerconfigjson`.
	// For TLS it may also hold `ca.crt`, `tls.crt` and `tls.key`.
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Insecure allows plain HTTP to an OCI registry, credentials over `http://`, and any certificate over `https://`.
	// Others on the network can then read the credentials and change the charts.
	Insecure bool `json:"insecure,omitempty"`
}

// ValuesFiles returns those of the field helm, which may be absent.
func (r *Rendering) ValuesFiles() []string {
	if r.Helm == nil {
		return nil
	}
	return r.Helm.ValuesFiles
}
