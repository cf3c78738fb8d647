package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// ApplicationSpec says how to render an Application of Argo CD. The Sync's parent sets it.
type ApplicationSpec struct {
	// Namespace is the Application's namespace.
	Namespace string `json:"namespace"`
	// Name is the Application's name.
	Name string `json:"name"`

	// Sources lists the folders and charts to render, in order. If two sources have the same object, the later one
	// wins.
	// +kubebuilder:validation:MaxItems=100
	Sources []ApplicationSource `json:"sources"`

	// DefaultNamespace is the namespace of the objects that name none. It moves no other object.
	DefaultNamespace string `json:"defaultNamespace,omitempty"`
	// CreateNamespace creates the Namespace that `defaultNamespace` names, if it is missing. That Namespace is never
	// pruned.
	CreateNamespace bool `json:"createNamespace,omitempty"`
	// NamespaceMetadata holds labels and annotations for the Namespace that `createNamespace` creates.
	NamespaceMetadata *CommonMetadata `json:"namespaceMetadata,omitempty"`

	// RespectIgnoreDifferences keeps even a commit from changing the fields that the Sync's `ignore` lists.
	RespectIgnoreDifferences bool `json:"respectIgnoreDifferences,omitempty"`

	// Project holds the limits of the Application's AppProject. A revision with an object outside these limits is
	// refused.
	Project *Project `json:"project,omitempty"`
}

// ApplicationSource is a folder or a chart. Its fields have the names and the meanings that Argo CD gives them.
type ApplicationSource struct {
	// RepoURL is the address of a git repository or a chart repository. It is empty for a folder of the Sync's own
	// source.
	RepoURL string `json:"repoURL,omitempty"`
	// TargetRevision is the branch, tag or commit to read, or the chart's version. It is empty for a folder of the
	// Sync's own source.
	TargetRevision string `json:"targetRevision,omitempty"`
	// Path is the folder to render, within the git repository.
	Path string `json:"path,omitempty"`
	// Chart is the name of a chart in the repository at `repoURL`.
	Chart string `json:"chart,omitempty"`
	// Ref gives this source a name, by which other sources read its files. With the name `values`, they write
	// `$values/prod.yaml`.
	Ref string `json:"ref,omitempty"`

	// Directory chooses the files to read, if the source is a plain folder.
	// +optional
	Directory DirectoryOptions `json:"directory,omitzero"`
	// Helm holds the arguments of `helm template`, if the source is a chart.
	// +optional
	Helm HelmOptions `json:"helm,omitzero"`
	// Kustomize edits the kustomization before it is built, if the source has one.
	// +optional
	Kustomize KustomizeOptions `json:"kustomize,omitzero"`
}

// DirectoryOptions choose the files of a plain folder.
type DirectoryOptions struct {
	// Recurse reads the subfolders too.
	Recurse bool `json:"recurse,omitempty"`
	// Include is a glob pattern for the files to read. The default is every manifest file.
	Include string `json:"include,omitempty"`
	// Exclude is a glob pattern for the files to skip. It wins over `include`.
	Exclude string `json:"exclude,omitempty"`
}

// HelmOptions are the arguments of `helm template`. ValueFiles come first, then Values, then the parameters.
type HelmOptions struct {
	// ReleaseName is the name of the Helm release. The default is the Application's name.
	ReleaseName string `json:"releaseName,omitempty"`
	// Namespace is the namespace of the Helm release. The default is `defaultNamespace`.
	Namespace string `json:"namespace,omitempty"`
	// ValueFiles lists files of values, relative to the chart. A later file wins over an earlier one.
	ValueFiles []string `json:"valueFiles,omitempty"`
	// IgnoreMissingValueFiles skips each entry of `valueFiles` that does not exist.
	IgnoreMissingValueFiles bool `json:"ignoreMissingValueFiles,omitempty"`
	// Values holds values as YAML text. They win over `valueFiles`.
	Values string `json:"values,omitempty"`
	// Parameters sets single values, as Helm's `--set` does. They win over `values`.
	Parameters []HelmParameter `json:"parameters,omitempty"`
	// FileParameters sets single values to the content of files, as Helm's `--set-file` does. They win over
	// `parameters`.
	FileParameters []HelmFileParameter `json:"fileParameters,omitempty"`
	// SkipCRDs leaves out the chart's folder `crds`.
	SkipCRDs bool `json:"skipCrds,omitempty"`
	// SkipSchemaValidation turns off the check of the values against the chart's schema.
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty"`
	// KubeVersion is the version of Kubernetes that the chart's templates see.
	KubeVersion string `json:"kubeVersion,omitempty"`
	// APIVersions lists API versions that the chart's templates see as available.
	APIVersions []string `json:"apiVersions,omitempty"`
}

// HelmParameter is one --set, or with ForceString one --set-string.
type HelmParameter struct {
	// Name is the path of the value to set, such as `image.tag`.
	Name string `json:"name,omitempty"`
	// Value is the value to set.
	Value string `json:"value,omitempty"`
	// ForceString keeps the value a string, as Helm's `--set-string` does.
	ForceString bool `json:"forceString,omitempty"`
}

// HelmFileParameter is one --set-file.
type HelmFileParameter struct {
	// Name is the path of the value to set, such as `config.text`.
	Name string `json:"name,omitempty"`
	// Path is the file that holds the value, relative to the chart.
	Path string `json:"path,omitempty"`
}

// KustomizeOptions edit the folder's kustomization before it is built.
type KustomizeOptions struct {
	// NamePrefix is put before each object's name.
	NamePrefix string `json:"namePrefix,omitempty"`
	// NameSuffix is put after each object's name.
	NameSuffix string `json:"nameSuffix,omitempty"`
	// Namespace puts every namespaced object in this namespace.
	Namespace string `json:"namespace,omitempty"`
	// Images changes container images. Each entry has the form that `kustomize edit set image` takes.
	Images []string `json:"images,omitempty"`
	// CommonLabels adds labels to every object, and to its selectors and pod templates.
	CommonLabels map[string]string `json:"commonLabels,omitempty"`
	// LabelWithoutSelector keeps `commonLabels` out of selectors and pod templates.
	LabelWithoutSelector bool `json:"labelWithoutSelector,omitempty"`
	// LabelIncludeTemplates adds `commonLabels` to pod templates even if `labelWithoutSelector` is set.
	LabelIncludeTemplates bool `json:"labelIncludeTemplates,omitempty"`
	// CommonAnnotations adds annotations to every object, as kustomize does.
	CommonAnnotations map[string]string `json:"commonAnnotations,omitempty"`
	// Replicas sets the number of replicas of workloads.
	Replicas []KustomizeReplica `json:"replicas,omitempty"`
	// Patches lists patches to add to the kustomization.
	Patches []KustomizePatch `json:"patches,omitempty"`
	// Components lists folders of kustomize components to add, relative to the source's `path`.
	Components []string `json:"components,omitempty"`
	// IgnoreMissingComponents skips each entry of `components` whose folder does not exist.
	IgnoreMissingComponents bool `json:"ignoreMissingComponents,omitempty"`
}

// KustomizeReplica sets the replicas of the workload with this name.
type KustomizeReplica struct {
	// Name is the workload's name.
	Name string `json:"name"`
	// Count is the number of replicas.
	Count intstr.IntOrString `json:"count"`
}

// KustomizePatch is an item of a kustomization's patches.
type KustomizePatch struct {
	// Path is the file that holds the patch, relative to the kustomization.
	Path string `json:"path,omitempty"`
	// Patch is the text of the patch, in place of `path`.
	Patch string `json:"patch,omitempty"`
	// Target selects the objects to patch.
	Target *Selector `json:"target,omitempty"`
	// Options holds kustomize's options for the patch, such as `allowNameChange`.
	Options map[string]bool `json:"options,omitempty"`
}

// Project holds the limits that an AppProject sets on objects. An empty whitelist allows nothing.
type Project struct {
	// Namespace is the AppProject's namespace.
	Namespace string `json:"namespace"`
	// Name is the AppProject's name.
	Name string `json:"name"`

	// Destinations lists the clusters and namespaces that may receive objects.
	Destinations []Destination `json:"destinations,omitempty"`
	// ClusterResourceWhitelist lists the cluster-wide objects that are allowed. An empty list allows none.
	ClusterResourceWhitelist []ResourcePattern `json:"clusterResourceWhitelist,omitempty"`
	// ClusterResourceBlacklist lists the cluster-wide objects that are refused. It wins over
	// `clusterResourceWhitelist`.
	ClusterResourceBlacklist []ResourcePattern `json:"clusterResourceBlacklist,omitempty"`
	// NamespaceResourceWhitelist lists the namespaced objects that are allowed. An empty list allows none.
	NamespaceResourceWhitelist []ResourcePattern `json:"namespaceResourceWhitelist,omitempty"`
	// NamespaceResourceBlacklist lists the namespaced objects that are refused. It wins over
	// `namespaceResourceWhitelist`.
	NamespaceResourceBlacklist []ResourcePattern `json:"namespaceResourceBlacklist,omitempty"`
}

// Destination names a cluster, by its address or by its name, and a namespace. In a Project each is a pattern.
type Destination struct {
	// Server is a glob pattern for the cluster's address. A leading `!` excludes what the pattern matches.
	Server string `json:"server,omitempty"`
	// Name is a glob pattern for the cluster's name in Argo CD. A leading `!` excludes what the pattern matches.
	Name string `json:"name,omitempty"`
	// Namespace is a glob pattern for the namespace. A leading `!` excludes what the pattern matches.
	Namespace string `json:"namespace,omitempty"`
}

// ResourcePattern matches objects. Without a Name it matches every name.
type ResourcePattern struct {
	// Group is a glob pattern for the object's API group. It is empty for the core group.
	Group string `json:"group,omitempty"`
	// Kind is a glob pattern for the object's kind.
	Kind string `json:"kind,omitempty"`
	// Name is a glob pattern for the object's name. The default is every name.
	Name string `json:"name,omitempty"`
}
