package policy

// Health for the custom resources of common operators. The end of this file lists what they were checked against.
// `failed` is for what needs a person or a commit; what a controller retries is only not ready.

let isReady = {type: "Ready", status: "True"}

// A failed issuance is tried again with a new request, so only a request can fail.
rules: "cert-manager-health": {
	match: {apiVersion: =~"^cert-manager\\.io/", kind: =~"^(Certificate|CertificateRequest|Issuer|ClusterIssuer)$"}
	health: {
		ready: status: conditions: [isReady]
		failed: {kind: "CertificateRequest", status: conditions: [
			{type: "Ready", status: "False", reason: "Failed"} | {type: "Denied" | "InvalidRequest", status: "True"},
		]}
	}
}

rules: "flux-health": {
	match: {
		apiVersion: =~"^(source|kustomize|helm|image|notification)\\.toolkit\\.fluxcd\\.io/"
		kind:       =~"^((Git|Helm|OCI|Image)Repository|Bucket|HelmChart|Kustomization|HelmRelease|ImagePolicy|ImageUpdateAutomation|Receiver)$"
	}
	health: {
		// Flux reconciles neither a suspended object nor an OCI HelmRepository.
		ready: {status: conditions: [isReady]} | {spec: suspend: true} | {kind: "HelmRepository", spec: type: "oci"}
		failed: status: conditions: [{type: "Stalled", status: "True"}]
	}
}

let gatewayAPI = =~"^gateway\\.networking\\.k8s\\.io/"
let isAccepted = {type: "Accepted", status: "True"}

// Not every implementation writes ResolvedRefs, so it need only not be false.
let isAttached = {conditions: [isAccepted, ...{type: !="ResolvedRefs"} | {status: "True"}]}

rules: "gateway-health": {
	match: {apiVersion: gatewayAPI, kind: =~"^(GatewayClass|Gateway|ListenerSet)$"}
	health: {
		ready: {status: conditions: [{isAccepted, reason: !="ListenersNotValid"}, {type: "Programmed", status: "True"}]} |
			{kind: "GatewayClass", status: conditions: [isAccepted]}
		failed: status: conditions: [{type: "Accepted", status: "False", reason: "UnsupportedAddress"}]
	}
}

rules: "gateway-route-health": {
	match: {apiVersion: gatewayAPI, kind: =~"^(HTTP|GRPC|TLS|TCP|UDP)Route$"}
	health: {
		// No controller answers for a route that names no parent.
		ready: {status: parents: [_, ...isAttached]} | {spec: parentRefs?: _|_}
		// The other reasons can be cured by a change to the Gateway, which may be on its way.
		failed: status: parents: [{conditions: [{type: "Accepted", status: "False", reason: "UnsupportedValue" | "IncompatibleFilters"}]}]
	}
}

// A policy has no ancestor until a route uses its backend.
rules: "gateway-policy-health": {
	match: {apiVersion: gatewayAPI, kind: "BackendTLSPolicy"}
	health: ready: {status: ancestors: [_, ...isAttached]} | {status: ancestors?: _|_} | {status?: _|_}
}

rules: "prometheus-health": {
	match: {apiVersion: =~"^monitoring\\.coreos\\.com/", kind: =~"^(Prometheus|PrometheusAgent|Alertmanager|ThanosRuler)$"}
	let isReconciled = {type: "Reconciled", status: "True"}

	// Available counts old pods too. In DaemonSet mode it is never true.
	health: ready: {status: {conditions: [isReconciled, {type: "Available", status: "True"}], updatedReplicas: >0}} |
		{status: conditions: [isReconciled], spec: {replicas: 0} | {mode: "DaemonSet"}} |
		{spec: paused: true}
}

rules: "strimzi-health": {
	match: {apiVersion: =~"^kafka\\.strimzi\\.io/", kind: =~"^Kafka(Connect|Connector|MirrorMaker2|Bridge|Topic|User)?$"}
	health: {
		// The annotation, since a paused resource keeps its old observedGeneration.
		ready: {status: conditions: [{type: "Ready" | "Unmanaged", status: "True"}]} |
			{metadata: annotations: "strimzi.io/pause-reconciliation": "true"}
		// A topic cannot lose partitions or be renamed. InvalidResourceException may only mean a Secret that is late.
		failed: status: conditions: [{type: "Ready", status: "False", reason: "NotSupported"}]
	}
}

// Many sound clusters warn for months, and Rook itself carries on under HEALTH_WARN.
rules: "rook-cluster-health": {
	match: {apiVersion: =~"^ceph\\.rook\\.io/", kind: "CephCluster"}
	health: ready: {status: phase: "Ready" | "Connected"} &
		({status: ceph: health: "HEALTH_OK" | "HEALTH_WARN"} | {spec: healthCheck: daemonHealth: status: disabled: true})
}

// Rook retries from Failure and ReconcileFailed.
rules: "rook-health": {
	match: [{
		apiVersion: =~"^ceph\\.rook\\.io/"
		kind:       =~"^Ceph(BlockPool(RadosNamespace)?|Filesystem(Mirror|SubVolumeGroup)?|Object(Store(User|Account)?|Realm|Zone(Group)?)|BucketTopic|Client|NFS|NVMeOFGateway|RBDMirror)$"
	}, {apiVersion: =~"^objectbucket\\.io/", kind: "ObjectBucketClaim"}]
	health: ready: status: phase: "Ready" | "Bound"
}

let cnpg = =~"^postgresql\\.cnpg\\.io/"

rules: "cnpg-cluster-health": {
	match: {apiVersion: cnpg, kind: "Cluster"}
	health: {
		// A supervised update leaves the old primary serving until someone switches over.
		ready: {status: phase: "Cluster in healthy state" | "Waiting for user action"} |
			{status: conditions: [{type: "cnpg.io/hibernation", status: "True"}]} |
			{metadata: annotations: "cnpg.io/reconciliationLoop": "disabled"}
		failed: status: phase: "Cluster is unrecoverable and needs manual intervention" | "Invalid cluster definition"
	}
}

// A replica cluster is read-only, so there these wait for a promotion that may never come.
rules: "cnpg-database-health": {
	match: {apiVersion: cnpg, kind: =~"^(Database|DatabaseRole|Publication|Subscription)$"}
	health: ready: status: {applied: true} | {message: "waiting for the cluster to become primary"}
}

// Before 1.30 a Pooler has no phase. Its phase "failed" ends when the image catalog arrives.
rules: "cnpg-pooler-health": {
	match: {apiVersion: cnpg, kind: "Pooler"}
	health: ready: status: {phase: "active" | "paused"} | {phase?: _|_, secrets: {}}
}

rules: "cnpg-backup-health": {
	match: {apiVersion: cnpg, kind: "Backup"}
	health: {
		ready: status: phase:  "completed"
		failed: status: phase: "failed" | "invalid backup definition"
	}
}

let openSearch = =~"^opensearch\\.(org|opster\\.io)/"

// A cluster of one data node stays yellow. The phase stays RUNNING through a restart.
rules: "opensearch-cluster-health": {
	match: {apiVersion: openSearch, kind: "OpenSearchCluster"}
	health: ready: status: {phase: "RUNNING", initialized: true, health: "green" | "yellow"} &
		({componentsStatus: [_, ...{status: !~"^(InProgress|Upgrading)$"} | {status?: _|_}]} | {componentsStatus?: _|_})
}

rules: "opensearch-health": {
	match: {
		apiVersion: openSearch
		kind:       =~"^(OpenSearchISMPolicy|Opensearch(ActionGroup|ComponentTemplate|IndexTemplate|Role|SnapshotPolicy|Tenant|User|UserRoleBinding))$"
	}
	health: {
		ready: status: state: "CREATED"
		// The operator found one of that name which it did not make, and will never apply the manifest.
		failed: status: state: "IGNORED"
	}
}

// Active only says whether there is work.
rules: "keda-health": {
	match: {apiVersion: =~"^keda\\.sh/", kind: =~"^Scaled(Object|Job)$"}
	health: ready: status: conditions: [isReady | {type: "Paused", status: "True"}]
}

rules: "external-secrets-health": {
	match: {apiVersion: =~"^external-secrets\\.io/", kind: =~"^(Cluster)?(ExternalSecret|SecretStore|PushSecret)$"}
	health: ready: status: conditions: [isReady]
}

let isPausedInCrossplane = {type: "Synced", reason: "ReconcilePaused"}

rules: "crossplane-package-health": {
	match: {apiVersion: =~"^pkg\\.crossplane\\.io/", kind: =~"^(Provider|Configuration|Function)$"}
	health: ready: {status: conditions: [{type: "Installed", status: "True"}, {type: "Healthy", status: "True"}]} |
		{status: conditions: [isPausedInCrossplane]} |
		{status: conditions: [{type: "Installed", reason: "InactivePackageRevision"}], spec: revisionActivationPolicy: "Manual"}
}

rules: "crossplane-definition-health": {
	match: {apiVersion: =~"^apiextensions\\.crossplane\\.io/", kind: "CompositeResourceDefinition"}
	let isEstablished = {type: "Established", status: "True"}
	health: ready: {status: conditions: [isEstablished, {type: "Offered", status: "True"}]} |
		{status: conditions: [isEstablished], spec: claimNames?: _|_}
}

// Ready stays true when an update is refused; Synced does not.
rules: "crossplane-resource-health": {
	match: [
		{apiVersion: =~"(^|\\.)(aws|azure|gcp)(\\.m)?\\.upbound\\.io/", kind: !~"^(Cluster)?(ProviderConfig(Usage)?|StoreConfig)$"},
		{apiVersion: =~"^(helm|kubernetes)(\\.m)?\\.crossplane\\.io/", kind: =~"^(Release|Object)$"},
	]
	health: ready: status: conditions: [isReady, {type: "Synced", status: "True"}] | [isPausedInCrossplane]
}

let olm = =~"^operators\\.coreos\\.com/"

rules: "olm-subscription-health": {
	match: {apiVersion: olm, kind: "Subscription"}

	// The state stays AtLatestKnown when a new channel cannot be resolved.
	let isNoObstacle = {type: !~"^(ResolutionFailed|BundleUnpack(ing|Failed))$"} | {status: !="True"}
	health: {
		// An upgrade that awaits approval leaves the installed version running. A first install has nothing to run.
		ready: status: {installedCSV: string} & ({state: "AtLatestKnown", conditions: [_, ...isNoObstacle]} |
			{state: "AtLatestKnown", conditions?: _|_} |
			{conditions: [{type: "InstallPlanPending", status: "True", reason: "RequiresApproval"}]})
		failed: status: {conditions: [{type: "InstallPlanFailed", status: "True"}]} | {state: "UpgradeFailed"}
	}
}

rules: "olm-catalog-health": {
	match: {apiVersion: olm, kind: "CatalogSource"}
	health: {
		ready: status: connectionState: lastObservedState: "READY"
		failed: status: reason: "SpecInvalidError"
	}
}

// OLM takes it from Failed back to Pending by itself.
rules: "olm-csv-health": {
	match: {apiVersion: olm, kind: "ClusterServiceVersion"}
	health: ready: status: phase: "Succeeded"
}

// Progressing is true at rest, and false only once the controller has given up.
rules: "olm-v1-health": {
	match: {apiVersion: =~"^olm\\.operatorframework\\.io/", kind: =~"^Cluster(Extension|Catalog)$"}
	health: {
		ready: status: conditions: [
			{type: "Progressing", reason: "Succeeded"},
			{type: "Installed" | "Serving", status: "True"} | {type: "Serving", reason: "UserSpecifiedUnavailable"},
		]
		failed: status: conditions: [{type: "Progressing", status: "False"}]
	}
}

// These kinds have a place for a status, and often never get one. Nothing should wait for it.
rules: "no-status-health": {
	match: [
		{apiVersion: =~"^monitoring\\.coreos\\.com/", kind: =~"^((Service|Pod)Monitor|Probe|PrometheusRule|ScrapeConfig|AlertmanagerConfig)$"},
		{apiVersion: =~"^(networking|security|telemetry|extensions)\\.istio\\.io/"},
		{apiVersion: =~"^cilium\\.io/", kind: =~"NetworkPolicy$"},
		{apiVersion: =~"^keda\\.sh/", kind: =~"TriggerAuthentication$"},
		{apiVersion: =~"\\.(crossplane|upbound)\\.io/", kind: =~"^(Cluster)?ProviderConfig$"},
		{apiVersion: =~"^ceph\\.rook\\.io/", kind: "CephBucketNotification"},
		{apiVersion: =~"^kafka\\.strimzi\\.io/", kind: "KafkaNodePool"},
		{apiVersion: =~"^postgresql\\.cnpg\\.io/", kind: "ScheduledBackup"},
	]
	health: ready: {}
}

// Each rule matches every API version of its kinds. Each also judges an object outside the sync that `after` names.
//
// Two cases have no rule on purpose. A KafkaRebalance may be a template, or may await approval forever. The API groups
// of Crossplane's composite resources are not known in advance.
//
// A Subscription is ready once its ClusterServiceVersion exists, which is before the operator runs.
//
// The rules were written from the CRDs and the source of these versions. No operator was run.
//
//	Project              API versions   Version
//	cert-manager         v1             1.21.1
//	CloudNativePG        v1             1.30.0
//	Crossplane           v1, v2         1.20.0 and 2.3.4
//	  managed resources                 crossplane-runtime 2.4.0; the providers gcp 3.0.0, helm 1.4.0 and
//	                                    kubernetes 1.2.1. Only one CRD of AWS, and none of Azure.
//	External Secrets     v1, v1alpha1   2.9.0
//	Flux                 v1; Helm's v2  the controllers source 1.9.1, kustomize 1.9.4, helm 1.6.3,
//	                                    notification 1.9.3 and image 1.2
//	Gateway API          v1             1.6.1, the specification only
//	KEDA                 v1alpha1       2.20.2
//	OLM                  v1alpha1       0.46.0
//	OLM v1               v1             operator-controller 1.11.0
//	OpenSearch operator  v1             2.8.0, chart 3.0.2; the groups opensearch.org and opensearch.opster.io
//	Prometheus Operator  v1, v1alpha1   0.93.0
//	Rook                 v1             1.20.6
//	Strimzi              v1, v1beta2    1.2.0, and the v1beta2 CRDs of 0.47.0
