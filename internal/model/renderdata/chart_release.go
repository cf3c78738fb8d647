package renderdata

import (
	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// ChartRelease asks for the objects of one HelmRelease, in place of those of a folder.
type ChartRelease struct {
	// Position is the HelmRelease's.
	Position                          object.Position
	Name, Namespace, StorageNamespace string

	// Chart is fetched, unless Folder names a chart among the files.
	Chart  ChartReference
	Folder string
	// ValuesFiles replace the chart's own values.yaml. They are paths in the archive, or else among the files.
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool

	ValuesFrom []ValuesSource
	// Inline is the JSON form of an InlineSettings. PublicInline is the same without its secret fields.
	Inline, PublicInline string

	CRDs            CRDPolicy
	CreateNamespace bool
	SkipSchemas     bool
	// SparesHooks keeps the post-renderers from the chart's hooks.
	SparesHooks bool
}

// InlineSettings are the fields of a HelmRelease that may hold a secret variable.
type InlineSettings struct {
	Values         map[string]any           `json:"values,omitempty"`
	PostRenderers  []PostRenderer           `json:"postRenderers,omitempty"`
	CommonMetadata *v1alpha1.CommonMetadata `json:"commonMetadata,omitempty"`
}

// PostRenderer changes a chart's output.
type PostRenderer struct {
	Kustomize struct {
		Patches []v1alpha1.Patch `json:"patches,omitempty"`
		Images  []v1alpha1.Image `json:"images,omitempty"`
	} `json:"kustomize"`
}

// ValuesSource is one key of a ConfigMap or Secret.
type ValuesSource struct {
	// Description names it in messages.
	Description string
	// Text is YAML, unless TargetPath says where it goes as one value.
	Text, TargetPath string
	// IsLiteral says that commas and brackets in Text mean nothing.
	IsLiteral bool
	IsSecret  bool
}

// CRDPolicy says what becomes of a chart's crds/ folder. Its objects are never pruned, as under Helm.
type CRDPolicy int

// The policies.
const (
	CreateCRDs CRDPolicy = iota
	UpdateCRDs
	SkipCRDs
)
