package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Rendering is the part of a spec that says how its folder becomes objects.
type Rendering struct {
	// TargetNamespace puts every namespaced object in this namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	TargetNamespace string `json:"targetNamespace,omitempty"`

	// Components are folders of kustomize components, relative to the path.
	Components []string `json:"components,omitempty"`

	// Patches are applied as kustomize's are.
	Patches []Patch `json:"patches,omitempty"`

	// Images changes the names, tags or digests of images, as kustomize does.
	Images []Image `json:"images,omitempty"`

	// IgnoreMissingComponents leaves out the components whose folder does not exist.
	IgnoreMissingComponents bool `json:"ignoreMissingComponents,omitempty"`

	// SourceIgnore hides files, by patterns as in a .sourceignore at the repository's root.
	SourceIgnore string `json:"sourceIgnore,omitempty"`

	// NamePrefix is put before every name, as kustomize does.
	// +kubebuilder:validation:MaxLength=200
	NamePrefix string `json:"namePrefix,omitempty"`

	// NameSuffix is put after every name, as kustomize does.
	// +kubebuilder:validation:MaxLength=200
	NameSuffix string `json:"nameSuffix,omitempty"`

	// CommonMetadata is added to every object, and not to its pods.
	CommonMetadata *CommonMetadata `json:"commonMetadata,omitempty"`

	// Force allows deleting an object to create it again, if an immutable field changes. Stored data is never deleted.
	Force bool `json:"force,omitempty"`

	Handling `json:",inline"`

	// Expand lists the kinds that the Sync carries out itself, and does not apply for another controller.
	// The Syncs that it applies inherit the list.
	// +listType=set
	Expand []Expandable `json:"expand,omitempty"`

	// ExpandedFrom is set on a Sync that stands for a Kustomization.
	ExpandedFrom *ExpandedFrom `json:"expandedFrom,omitempty"`

	// Application is set on a Sync that stands for an Application. Its sources are rendered in place of the path.
	Application *ApplicationSpec `json:"application,omitempty"`

	// Helm says how to render the chart that the path is.
	Helm *Helm `json:"helm,omitempty"`

	// PostBuild turns on the substitution of ${variables}.
	PostBuild *PostBuild `json:"postBuild,omitempty"`

	// Decryption turns on the decryption of files that SOPS has encrypted.
	Decryption *Decryption `json:"decryption,omitempty"`

	// ChartRepositories gives the credentials for repositories of Helm charts.
	// +kubebuilder:validation:MaxItems=100
	ChartRepositories []ChartRepository `json:"chartRepositories,omitempty"`
}

// CommonMetadata holds labels and annotations. They win over an object's own.
type CommonMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Patch is a strategic merge patch, or a list of JSON patch operations.
type Patch struct {
	Patch  string    `json:"patch"`
	Target *Selector `json:"target,omitempty"`
}

// Selector chooses the objects to patch.
type Selector struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	Name               string `json:"name,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
}

// Image replaces the image of this name.
type Image struct {
	Name    string `json:"name"`
	NewName string `json:"newName,omitempty"`
	NewTag  string `json:"newTag,omitempty"`
	Digest  string `json:"digest,omitempty"`
}

// Helm is a chart's release. Values win over ValuesFiles, and those over the chart's own values.yaml.
type Helm struct {
	// ReleaseName is by default the chart's name.
	// +kubebuilder:validation:MaxLength=53
	ReleaseName string `json:"releaseName,omitempty"`

	// ValuesFiles are relative to the path. A later one wins.
	// +kubebuilder:validation:MaxItems=100
	ValuesFiles []string `json:"valuesFiles,omitempty"`

	// Values are seen by whoever may view the Sync. Put a secret in an encrypted values file instead.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// PostBuild holds the variables. A later source wins over an earlier one, and Substitute over all.
type PostBuild struct {
	Substitute map[string]string `json:"substitute,omitempty"`
	// +kubebuilder:validation:MaxItems=100
	SubstituteFrom []VariableSource `json:"substituteFrom,omitempty"`
	// SubstituteStrategy is by default Always. WithVariables substitutes nothing while no variable is set.
	// +kubebuilder:validation:Enum=Always;WithVariables
	SubstituteStrategy string `json:"substituteStrategy,omitempty"`
}

// WithVariables is a SubstituteStrategy.
const WithVariables = "WithVariables"

// VariableSource is an object in the Sync's namespace, whose keys are variables.
type VariableSource struct {
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	Kind           string `json:"kind"`
	LocalReference `json:",inline"`
	// Optional lets it be absent.
	Optional bool `json:"optional,omitempty"`
}

// Decryption says where the keys are.
type Decryption struct {
	// +kubebuilder:validation:Enum=sops
	// +kubebuilder:default=sops
	Provider string `json:"provider,omitempty"`

	// SecretRef names a Secret in the Sync's namespace, with the keys that Flux uses, such as age.agekey.
	// Only a Sync in the controller's namespace can also use the controller's own.
	SecretRef *LocalReference `json:"secretRef,omitempty"`
}

// ChartRepository is the way in to the charts at or below a URL.
type ChartRepository struct {
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?|oci)://`
	URL string `json:"url"`

	// SecretRef names a Secret in the Sync's namespace, with username and password, or .dockerconfigjson; and ca.crt, tls.crt and tls.key.
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Insecure reaches an OCI registry by plain HTTP, sends credentials to an http:// repository,
	// and accepts any certificate of an https:// one.
	Insecure bool `json:"insecure,omitempty"`
}

// ValuesFiles returns those of the field helm, which may be absent.
func (r *Rendering) ValuesFiles() []string {
	if r.Helm == nil {
		return nil
	}
	return r.Helm.ValuesFiles
}
