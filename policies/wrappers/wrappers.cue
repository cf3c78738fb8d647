// A wrapper is an object that makes a controller deploy other objects. This table says where each kind of wrapper points,
// so that `diff` can name the changed files behind it. Fields are field paths, as in a rule's `ignore`.
package wrappers

#Wrapper: {
	pointers: [...#Pointer]

	// Fields that hold whole objects, which may be wrappers too.
	embeds: [...string]

	// Its spec has a Sync's targetNamespace, components, patches and postBuild.
	rendersLikeSync?: true

	// Fields with patterns of folders, and of files in folders. The `folderVariable` stands for each such folder.
	generatorFolders: [...string]
	generatorFiles: [...string]

	// Names of files that the controller reads in the folder, or in one above it.
	settingsFiles: [...string]
}

// A pointer names a folder of some repository.
#Pointer: {
	// The struct that holds the fields below.
	at: *"spec" | string

	folder?: string

	// With no folder, it means the repository's root. Otherwise it then means no folder.
	rootByDefault?: true

	// The repository's URL, or a reference to one of the `sources`. With neither, it is this repository.
	url?:       string
	sourceRef?: string

	// More files or folders. Their paths start from the folder, or from the repository's root.
	fromFolder: [...string]
	fromRoot: [...string]
}

_rendersLikeSync: {rendersLikeSync: true, settingsFiles: [".sourceignore"]}
_fluxChart: {folder: "chart", sourceRef: "sourceRef", fromRoot: ["valuesFiles[*]", "valuesFile"]}

_argo: {
	_spec: string
	pointers: [
		for source in ["source", "sources[*]", "sourceHydrator.drySource"] {
			at:     "\(_spec).\(source)"
			folder: "path"
			url:    "repoURL"
			fromFolder: ["helm.valueFiles[*]", "helm.fileParameters[*].path", "kustomize.components[*]", "kustomize.patches[*].path"]
			fromRoot: ["directory.jsonnet.libs[*]"]
		},
	]
	settingsFiles: [".argocd-source*.yaml"]
}

// Argo CD lets `matrix` and `merge` nest two deep.
_argoNesting: ["", ".matrix.generators[*]", ".merge.generators[*]"]
_argoGit: [for outer in _argoNesting for inner in _argoNesting if outer != "" || inner == "" {"spec.generators[*]\(outer)\(inner).git"}]

wrappers: [string]: #Wrapper
wrappers: {
	"Sync.gitops-ops.dev": _rendersLikeSync & {
		pointers: [{folder: "path", rootByDefault: true, url: "git.url", fromFolder: ["components[*]", "helm.valuesFiles[*]"]}]
	}

	"Kustomization.kustomize.toolkit.fluxcd.io": _rendersLikeSync & {
		pointers: [{folder: "path", rootByDefault: true, sourceRef: "sourceRef", fromFolder: ["components[*]"]}]
	}
	"HelmRelease.helm.toolkit.fluxcd.io": pointers: [_fluxChart & {at: "spec.chart.spec"}]
	"HelmChart.source.toolkit.fluxcd.io": pointers: [_fluxChart]
	"ArtifactGenerator.source.extensions.fluxcd.io": pointers: [{fromRoot: ["artifacts[*].copy[*].from"]}]
	"FluxInstance.fluxcd.controlplane.io": pointers: [{at: "spec.sync", folder: "path", url: "url"}]
	"ResourceSet.fluxcd.controlplane.io": embeds: ["spec.resources[*]"]

	"Application.argoproj.io": _argo & {_spec: "spec"}
	"ApplicationSet.argoproj.io": _argo & {
		_spec: "spec.template.spec"
		generatorFolders: [for git in _argoGit {"\(git).directories[*].path"}]
		generatorFiles: [for git in _argoGit {"\(git).files[*].path"}]
	}

	"GitRepo.fleet.cattle.io": pointers: [{folder: "paths[*]", rootByDefault: true, url: "repo"}]
	"App.kappctrl.k14s.io": pointers: [{at: "spec.fetch[*].git", folder: "subPath", rootByDefault: true, url: "url"}]
	"KluctlDeployment.gitops.kluctl.io": pointers: [
		{at: "spec.source.git", folder: "path", rootByDefault: true, url: "url"},
		{at: "spec.source", folder: "path", url: "url"},
	]
	for kind in ["RootSync", "RepoSync"] {
		"\(kind).configsync.gke.io": pointers: [{at: "spec.git", folder: "dir", rootByDefault: true, url: "repo"}]
	}

	// Their charts come from a chart repository.
	"HelmChart.helm.cattle.io": {}
	"Release.helm.crossplane.io": {}
	"Release.helm.m.crossplane.io": {}
}

// What a `sourceRef` can name, by kind. A kind that is not listed holds an artifact, which may have been made from this repository.
sources: [string]: {
	// The field with the URL of its git repository.
	url?: string

	// It holds no folders.
	chartsOnly?: true
}
sources: {
	GitRepository: url:         "spec.url"
	HelmRepository: chartsOnly: true
}

// The API group of those sources.
sourceGroup: "source.toolkit.fluxcd.io"

// What is filled into a path later, by Flux, Argo CD or Flux Operator.
variable: #"\$\{[^}]*\}|\{\{.*?\}\}|<<.*?>>|\$ARGOCD_\w+"#

// The variable by which an ApplicationSet names a generator's folder.
folderVariable: #"^\{\{-?\s*\.?path(\.path)?\s*-?\}\}"#

// What makes a path start from the repository's root: a slash, Argo CD's `$values/`, an ArtifactGenerator's `@alias/`.
rootPrefix: #"^([$@][\w-]+)?/"#

// Beside YAML and JSON, the files from which some controller makes objects when it finds them in a folder.
sourceExtensions: [".cue", ".jsonnet", ".libsonnet", ".gotmpl", ".star"]
