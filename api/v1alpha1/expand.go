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
	// Namespace is the Kustomization's. The Sync's variables and keys are read there.
	// Only a Sync in the controller's namespace may name another namespace than its own.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Source is the Flux source that the Sync reads. The Secrets of git and oci are read in its namespace.
	Source SourceReference `json:"source"`
	// OtherRepository says that the source is not the root Sync's.
	OtherRepository bool `json:"otherRepository,omitempty"`
}

// SourceReference names a GitRepository or an OCIRepository of Flux.
type SourceReference struct {
	Kind string `json:"kind"`
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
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
