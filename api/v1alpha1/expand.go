package v1alpha1

// Expandable is a kind of another tool that a Sync can carry out itself.
// +kubebuilder:validation:Enum=HelmRelease;Kustomization;Application
type Expandable string

// The kinds. The first two are Flux's, and the last is Argo CD's.
const (
	HelmRelease   Expandable = "HelmRelease"
	Kustomization Expandable = "Kustomization"
	Application   Expandable = "Application"
)

// ExpandedFrom names the Flux Kustomization that a Sync stands for. The Sync's parent sets it.
type ExpandedFrom struct {
	// Namespace is the Kustomization's namespace, where the Sync reads its variables, decryption keys and kubeconfig.
	// Only a Sync in the controller's namespace may name a namespace other than its own.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
	// Name is the Kustomization's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Source names the Flux source that the Kustomization reads. The Secrets that `git` and `oci` name are read in that
	// source's namespace.
	Source SourceReference `json:"source"`
	// OtherRepository is true if the Kustomization reads another source than the root Sync does.
	OtherRepository bool `json:"otherRepository,omitempty"`
}

// SourceReference names a GitRepository or an OCIRepository of Flux.
type SourceReference struct {
	// Kind is the kind of the Flux source, such as `GitRepository` or `OCIRepository`.
	Kind string `json:"kind"`
	// Namespace is the namespace of the Flux source.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
	// Name is the name of the Flux source.
	Name string `json:"name"`
}

// ReferenceNamespace returns the namespace of the Sync's variables, keys and kubeconfig.
func (s *Sync) ReferenceNamespace() string {
	if s.Spec.ExpandedFrom != nil {
		return s.Spec.ExpandedFrom.Namespace
	}
	return s.Namespace
}

// SourceNamespace returns the namespace of the Secrets that the Sync's own source names.
func (s *Sync) SourceNamespace() string {
	if s.Spec.ExpandedFrom != nil {
		return s.Spec.ExpandedFrom.Source.Namespace
	}
	return s.Namespace
}
