// What `expand` knows of Flux's kinds, beyond the fields that it carries out.
package kinds

// The API groups of Flux's own controllers end in this.
groupSuffix: ".toolkit.fluxcd.io"

// Added to the wait for one of these kinds, when no controller answers.
expandHints: {
	let hint = "; to do without Flux, set spec.expand in the Sync, or pass --expand flux"
	"HelmRelease.helm.toolkit.fluxcd.io":        hint
	"Kustomization.kustomize.toolkit.fluxcd.io": hint
	"Application.argoproj.io":                   "; to do without Argo CD, set spec.expand in the Sync, or pass --expand argocd"
	for kind in ["HelmRepository", "OCIRepository", "GitRepository", "HelmChart"] {
		"\(kind).source.toolkit.fluxcd.io": hint
	}
}

// Objects that would make Flux sync the repository too, if they have the field.
startsFlux: "FluxInstance.fluxcd.controlplane.io": "spec.sync"

// The fields that are not carried out, by kind. A field that is neither read nor listed is refused as unknown.
//   needless: it changes nothing that a sync does.
//   warn:     the sync goes on without it.
//   refuse:   it guards something, so the revision is not accepted.
// `unless` lists the values that ask for nothing.
fields: [string]: [string]: {treatment: "needless" | "warn" | "refuse", message: *"" | string, unless: [...string]}

let needless = {treatment: "needless"}
let signatures = {treatment: "refuse", message: "the signatures of charts and artifacts are not verified"}
let chartTemplate = {
	interval: needless
	// A chart in git follows each commit, whether its version changes or not.
	reconcileStrategy: needless
	verify:            signatures
}
let repository = {
	"spec.interval":   needless
	"spec.timeout":    needless
	"spec.accessFrom": needless
	"spec.provider": {treatment: "warn", unless: ["generic"], message: "a sync does not sign in through a cloud; name a Secret in secretRef"}
	"spec.serviceAccountName": {treatment: "warn", message: "its pull secrets are not used; name a Secret in secretRef"}
	"spec.proxySecretRef": {treatment: "refuse", message: "a sync has no proxy of its own; set HTTPS_PROXY on the controller"}
	"spec.verify": signatures
}

fields: HelmRelease: {
	for name, field in chartTemplate {"spec.chart.spec.\(name)": field}
	for name in ["interval", "timeout", "maxHistory", "persistentClient", "waitStrategy", "chart.metadata"] {"spec.\(name)": needless}
	for action in ["install", "upgrade"] {
		for name in ["timeout", "strategy", "replace", "force", "cleanupOnFail", "serverSideApply", "disableOpenAPIValidation", "chartNameChangeStrategy"] {
			"spec.\(action).\(name)": needless
		}
		"spec.\(action).disableTakeOwnership": {treatment: "refuse", message: "a sync adopts the objects that exist already"}
		"spec.\(action).disableWaitForJobs": {treatment: "warn", message: "a sync waits for Jobs too"}
	}

	// A failed step is tried again for as long as it fails.
	"spec.install.remediation": needless
	"spec.rollback":            needless
	"spec.upgrade.preserveValues": {treatment: "refuse", message: "the values of earlier revisions are not kept; put them all in git"}
	"spec.kubeConfig": {treatment: "refuse", message: "the objects of one sync go to one cluster; give the Sync the kubeConfig"}
	"spec.test.enable": {treatment: "warn", message: "test hooks do not run"}
	for name in ["timeout", "ignoreFailures", "filters"] {"spec.test.\(name)": needless}
	for name in ["timeout", "keepHistory", "disableWait"] {"spec.uninstall.\(name)": needless}
	"spec.uninstall.deletionPropagation": {treatment: "refuse", unless: ["background", "foreground"], message: "a prune takes an object's dependents with it"}
}

fields: HelmChart: {for name, field in chartTemplate {"spec.\(name)": field}}

fields: HelmRepository: repository & {
	"spec.passCredentials": {treatment: "warn", message: "credentials go only to the repository's own host"}
}

fields: OCIRepository: repository & {
	"spec.layerSelector.operation": needless
	"spec.layerSelector.mediaType": {
		treatment: "refuse"
		unless: ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/vnd.cncf.flux.content.v1.tar+gzip", "application/tar+gzip"]
		message: "a sync reads only a chart's layer, or the one that `flux push artifact` makes"
	}
	"spec.ignore": {treatment: "refuse", message: "a sync would read the files that this hides"}
}
