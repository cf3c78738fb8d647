package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// ApplicationSpec says how to render an Application of Argo CD. The Sync's parent sets it.
type ApplicationSpec struct {
	// Namespace and Name are the Application's.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`

	// Sources are rendered in order. If two have the same object, the later one wins.
	// +kubebuilder:validation:MaxItems=100
	Sources []ApplicationSource `json:"sources"`

	// DefaultNamespace is for the objects that name no namespace. It moves no other object.
	DefaultNamespace string `json:"defaultNamespace,omitempty"`
	// CreateNamespace makes that Namespace, with NamespaceMetadata. It is never pruned.
	CreateNamespace   bool            `json:"createNamespace,omitempty"`
	NamespaceMetadata *CommonMetadata `json:"namespaceMetadata,omitempty"`

	// RespectIgnoreDifferences keeps a commit, too, from changing the fields that the Sync ignores.
	RespectIgnoreDifferences bool `json:"respectIgnoreDifferences,omitempty"`

	// Project limits the objects that the sources may render.
	Project *Project `json:"project,omitempty"`
}

// ApplicationSource is a folder or a chart. Its fields have the names and the meanings that Argo CD gives them.
type ApplicationSource struct {
	// RepoURL and TargetRevision are empty for a folder of the Sync's own source.
	RepoURL        string `json:"repoURL,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`
	Path           string `json:"path,omitempty"`
	Chart          string `json:"chart,omitempty"`
	// Ref lets other sources name this repository's files, as $REF/values.yaml.
	Ref string `json:"ref,omitempty"`

	// +optional
	Directory DirectoryOptions `json:"directory,omitzero"`
	// +optional
	Helm HelmOptions `json:"helm,omitzero"`
	// +optional
	Kustomize KustomizeOptions `json:"kustomize,omitzero"`
}

// DirectoryOptions choose the files of a plain folder.
type DirectoryOptions struct {
	Recurse bool   `json:"recurse,omitempty"`
	Include string `json:"include,omitempty"`
	Exclude string `json:"exclude,omitempty"`
}

// HelmOptions are the arguments of `helm template`. ValueFiles come first, then Values, then the parameters.
type HelmOptions struct {
	ReleaseName             string              `json:"releaseName,omitempty"`
	Namespace               string              `json:"namespace,omitempty"`
	ValueFiles              []string            `json:"valueFiles,omitempty"`
	IgnoreMissingValueFiles bool                `json:"ignoreMissingValueFiles,omitempty"`
	Values                  string              `json:"values,omitempty"`
	Parameters              []HelmParameter     `json:"parameters,omitempty"`
	FileParameters          []HelmFileParameter `json:"fileParameters,omitempty"`
	SkipCRDs                bool                `json:"skipCrds,omitempty"`
	SkipSchemaValidation    bool                `json:"skipSchemaValidation,omitempty"`
	KubeVersion             string              `json:"kubeVersion,omitempty"`
	APIVersions             []string            `json:"apiVersions,omitempty"`
}

// HelmParameter is one --set, or with ForceString one --set-string.
type HelmParameter struct {
	Name        string `json:"name,omitempty"`
	Value       string `json:"value,omitempty"`
	ForceString bool   `json:"forceString,omitempty"`
}

// HelmFileParameter is one --set-file.
type HelmFileParameter struct {
	Name string `json:"name,omitempty"`
	Path string `json:"path,omitempty"`
}

// KustomizeOptions edit the folder's kustomization before it is built.
type KustomizeOptions struct {
	NamePrefix string `json:"namePrefix,omitempty"`
	NameSuffix string `json:"nameSuffix,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	// Images have the form that `kustomize edit set image` takes.
	Images                  []string           `json:"images,omitempty"`
	CommonLabels            map[string]string  `json:"commonLabels,omitempty"`
	LabelWithoutSelector    bool               `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates   bool               `json:"labelIncludeTemplates,omitempty"`
	CommonAnnotations       map[string]string  `json:"commonAnnotations,omitempty"`
	Replicas                []KustomizeReplica `json:"replicas,omitempty"`
	Patches                 []KustomizePatch   `json:"patches,omitempty"`
	Components              []string           `json:"components,omitempty"`
	IgnoreMissingComponents bool               `json:"ignoreMissingComponents,omitempty"`
}

// KustomizeReplica sets the replicas of the workload with this name.
type KustomizeReplica struct {
	Name  string             `json:"name"`
	Count intstr.IntOrString `json:"count"`
}

// KustomizePatch is an item of a kustomization's patches.
type KustomizePatch struct {
	Path    string          `json:"path,omitempty"`
	Patch   string          `json:"patch,omitempty"`
	Target  *Selector       `json:"target,omitempty"`
	Options map[string]bool `json:"options,omitempty"`
}

// Project holds the limits that an AppProject sets on objects. An empty whitelist allows nothing.
type Project struct {
	// Namespace and Name are the AppProject's.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`

	Destinations               []Destination     `json:"destinations,omitempty"`
	ClusterResourceWhitelist   []ResourcePattern `json:"clusterResourceWhitelist,omitempty"`
	ClusterResourceBlacklist   []ResourcePattern `json:"clusterResourceBlacklist,omitempty"`
	NamespaceResourceWhitelist []ResourcePattern `json:"namespaceResourceWhitelist,omitempty"`
	NamespaceResourceBlacklist []ResourcePattern `json:"namespaceResourceBlacklist,omitempty"`
}

// Destination names a cluster, by its address or by its name, and a namespace. In a Project each is a pattern.
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// ResourcePattern matches objects. Without a Name it matches every name.
type ResourcePattern struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind,omitempty"`
	Name  string `json:"name,omitempty"`
}
