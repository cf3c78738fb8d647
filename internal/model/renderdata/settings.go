package renderdata

import "github.com/gitops-ops/gitops-ops/api/v1alpha1"

// Kustomizes reports whether the settings change objects in a way that needs kustomize.
func (s Settings) Kustomizes() bool {
	return s.TargetNamespace+s.NamePrefix+s.NameSuffix != "" || len(s.Components)+len(s.Patches)+len(s.Images) > 0
}

// Settings are a sync's render settings.
// Their JSON form is stored in clusters, so that other syncs can work out what this sync renders.
type Settings struct {
	TargetNamespace string           `json:"targetNamespace,omitempty"`
	Components      []string         `json:"components,omitempty"`
	Patches         []v1alpha1.Patch `json:"patches,omitempty"`
	Images          []v1alpha1.Image `json:"images,omitempty"`
	NamePrefix      string           `json:"namePrefix,omitempty"`
	NameSuffix      string           `json:"nameSuffix,omitempty"`

	SourceIgnore            string                   `json:"sourceIgnore,omitempty"`
	IgnoreMissingComponents bool                     `json:"ignoreMissingComponents,omitempty"`
	CommonMetadata          *v1alpha1.CommonMetadata `json:"commonMetadata,omitempty"`
	Force                   bool                     `json:"force,omitempty"`
	Handling                v1alpha1.Handling        `json:"handling,omitzero"`

	// Expansion is nil if the sync expands nothing.
	Expansion *Expansion `json:"expansion,omitempty"`
	// ExpandedFrom is set if the sync stands for a Kustomization. Its variables then get their types as in Flux.
	ExpandedFrom *v1alpha1.ExpandedFrom `json:"expandedFrom,omitempty"`
	// Application, if set, names the sources that are rendered in place of the folder.
	Application *v1alpha1.ApplicationSpec `json:"application,omitempty"`
	// Release, if set, is rendered in place of the folder.
	Release *ChartRelease `json:"-"`

	// Helm, if set, is for the chart that the folder must be.
	Helm *Helm `json:"helm,omitempty"`

	// Substitutes turns on the substitution of Variables.
	// If SomeUnknown is set, a variable that is not in Variables stays as it is written.
	Substitutes bool              `json:"substitutes,omitempty"`
	Variables   map[string]string `json:"variables,omitempty"`
	SomeUnknown bool              `json:"someUnknown,omitempty"`
	// SecretVariables names the variables whose values come from Secrets.
	SecretVariables map[string]bool `json:"-"`

	Encrypted Encrypted `json:"encrypted,omitempty"`
}

// Helm holds the fields of v1alpha1.Helm as plain data. Values is JSON, or "".
type Helm struct {
	ReleaseName string   `json:"releaseName,omitempty"`
	ValuesFiles []string `json:"valuesFiles,omitempty"`
	Values      string   `json:"values,omitempty"`
}

// HelmOf returns the settings for a Sync's field helm, which may be nil.
func HelmOf(spec *v1alpha1.Helm) *Helm {
	if spec == nil {
		return nil
	}
	helm := &Helm{ReleaseName: spec.ReleaseName, ValuesFiles: spec.ValuesFiles}
	if spec.Values != nil {
		helm.Values = string(spec.Values.Raw)
	}
	return helm
}

// Encrypted says what becomes of data that SOPS has encrypted.
type Encrypted string

// The choices. Keep leaves the values encrypted, for a caller that has no key.
const (
	Refuse  Encrypted = ""
	Keep    Encrypted = "keep"
	Decrypt Encrypted = "decrypt"
)
