// What gitops-ops knows about Kubernetes' own kinds, and about other tools' conventions.
// Paths are field paths, as in a rule's `ignore`.
package kinds

#Kind: {
	clusterScoped?: true

	// The part that the kind plays in ordering.
	role?: "namespace" | "definition" | "workload" | "service" | "access" | "binding" | "limit" | "webhooks" | "apiService" |
		"admissionBinding"

	// Which built-in judge reads its status. Without one, a health rule or the standard conditions do.
	judge?: "deployment" | "statefulSet" | "daemonSet" | "pod" | "job" | "claim" | "webhooks"

	// How it gives a group its members: one for each numbered pod, itself as a whole, or itself as a pod.
	members?: "ordinals" | "whole" | "pod"

	// Where a workload keeps its pods' metadata and spec.
	pod?: [...string]

	// Objects that must be there first.
	references?: [...#Reference]

	// The structs whose caBundle says whom the API server trusts when it calls out.
	caBundle?: string

	// Deleting it loses data.
	storedData?: true

	// Where this field is "Delete", the claims that it has made go with it.
	claimsWhenDeleted?: string

	// Where this field is "Delete", a pod that is scaled away takes its claims with it.
	claimsWhenScaled?: string

	// The object runs once, and this field makes it vanish afterwards.
	// The field is held back until the result is recorded.
	expiry?: string

	// When it is deleted to be created again, its pods stay for the new one. Any other workload's go first.
	keepsPods?: true

	// Fields whose values no two objects can hold, so that a dry run beside the old object cannot try them.
	exclusive?: [...string]

	// More fields whose values no two objects can hold, but for `except`. They tell which object another is stuck behind.
	unique?: [...{field: string, except?: string}]

	// Fields that an object may have only while `when` has one of the values `is` ("" for absent).
	dependent?: [...{field: string, when: string, is: [...string]}]

	// Fields that keep their value when git stops naming them.
	keep?: [...string]

	// The maps that hold a ConfigMap's or Secret's keys. A manifest with no key in any of them is a placeholder.
	dataFields?: [...string]

	// Fields that adoption leaves with their managers, unless git names them.
	keepOnAdoption?: [...string]

	// Fields that the server fills in and then does not clear. Each is removed when git omits it,
	// and `when` has the value `is` ("" for absent).
	defaulted?: [...{field: string, when: string, is: string}]

	// Fields that others fill in. Null, "" or a `placeholder` in git asks for that, and is not written.
	// A `lasting` one cannot change afterwards, so it also keeps its value when git stops naming it.
	filledIn?: [...{field: string, placeholder?: string, lasting?: true}]

	// Fields that admission fills in and that cannot change, where "" has a meaning. Null or absent keeps the value.
	keepWhenNull?: [...string]

	// Fields that the server generates inside what cannot change. An update repeats them, or it might remove them.
	generated?: [...string]

	// Images that cannot change, or only by a restart. One that admission has pinned to a digest stays pinned.
	fixedImages?: [...string]

	// Lists in which a plain create accepts two items with the same `keys`, and an apply does not.
	repeatable?: [...#Repeatable]

	// Values by which git stops its controller from bringing it up to date.
	switchedOff?: [...#Value]
}

#Value: {field: string, is: string}

// Of two items with the same keys, the last wins.
#Repeatable: {
	list: string

	// Each key's default, or "". With no keys, an item is its own key.
	keys: [string]: string

	// A list in the item that gets the entries of both.
	joined?: string

	// A text in the item in which $(NAME) stands for the same text of an earlier item.
	expanded?: string

	// A name in the item, and the fields anywhere that refer to it. An item that is referred to wins.
	named?: {by: string, from: [...string]}
}

#Reference: {
	at:   string // the struct that holds the name
	name: *"name" | string
	kind: string // Kind.group

	// With this, the reference counts only where the struct's own `kind` agrees.
	typed?: true

	// The target need only exist: it may not become healthy before its user does.
	appliedIsEnough?: true

	// A container reads the target's content, so a group's member gets a pinned copy.
	pinned?: true
}

_claimReferences: [
	{at: "spec", name: "storageClassName", kind: "StorageClass.storage.k8s.io"},
	{at: "spec", name: "volumeAttributesClassName", kind: "VolumeAttributesClass.storage.k8s.io"},
	for source in ["dataSource", "dataSourceRef"]
	for target in ["PersistentVolumeClaim", "VolumeSnapshot.snapshot.storage.k8s.io"] {
		at: "spec.\(source)", kind: target, typed: true, appliedIsEnough: true
	},
]

_deviceReferences: [
	for request in ["", ".exactly", ".firstAvailable[*]"] {
		at: "devices.requests[*]\(request)", name: "deviceClassName", kind: "DeviceClass.resource.k8s.io"
	},
]

_podReferences: [
	for list in ["containers", "initContainers"]
	for use in [
		{at: "env[*].valueFrom.configMapKeyRef", kind: "ConfigMap"},
		{at: "env[*].valueFrom.secretKeyRef", kind: "Secret"},
		{at: "envFrom[*].configMapRef", kind: "ConfigMap"},
		{at: "envFrom[*].secretRef", kind: "Secret"},
	] {at: ".\(list)[*].\(use.at)", kind: use.kind, pinned: true},
	{at: ".volumes[*].configMap", kind: "ConfigMap", pinned: true},
	{at: ".volumes[*].secret", name: "secretName", kind: "Secret", pinned: true},
	{at: ".volumes[*].projected.sources[*].configMap", kind: "ConfigMap", pinned: true},
	{at: ".volumes[*].projected.sources[*].secret", kind: "Secret", pinned: true},
	{at: ".volumes[*].csi.nodePublishSecretRef", kind: "Secret"},
	for source in ["cephfs", "cinder", "flexVolume", "iscsi", "rbd"] {at: ".volumes[*].\(source).secretRef", kind: "Secret"},
	{at: ".volumes[*].azureFile", name: "secretName", kind: "Secret"},
	for reference in _claimReferences {
		for field, value in reference if field != "at" {(field): value}
		at: ".volumes[*].ephemeral.volumeClaimTemplate.\(reference.at)"
	},
	{at: ".resourceClaims[*]", name: "resourceClaimName", kind: "ResourceClaim.resource.k8s.io"},
	{at: ".resourceClaims[*]", name: "resourceClaimTemplateName", kind: "ResourceClaimTemplate.resource.k8s.io"},
	{at: ".volumes[*].persistentVolumeClaim", name: "claimName", kind: "PersistentVolumeClaim", appliedIsEnough: true},
	{at: ".imagePullSecrets[*]", kind: "Secret"},
	{at: "", name: "priorityClassName", kind: "PriorityClass.scheduling.k8s.io"},
	{at: "", name: "runtimeClassName", kind: "RuntimeClass.node.k8s.io"},
]

_podRepeatable: {
	#prefix: string
	lists: [
		for containers in ["containers", "initContainers"] {
			list: "\(#prefix)spec.\(containers)[*].env", keys: name: "", expanded: "value"
		},
		for containers in ["containers", "initContainers"] {
			list: "\(#prefix)spec.\(containers)[*].ports"
			keys: {containerPort: "", protocol: "TCP"}
			named: {by: "name", from: ["port", "targetPort"]}
		},
		{list: "\(#prefix)spec.imagePullSecrets", keys: name: ""},
		{list: "\(#prefix)spec.hostAliases", keys: ip: "", joined: "hostnames"},
	]
}

_workload: {
	role: "workload"
	pod: *["spec", "template"] | [...string]
	let prefix = [if len(pod) == 0 {""}, if len(pod) == 2 {"spec.template."}, "spec.jobTemplate.spec.template."][0]
	_moreReferences: *[] | [...]
	_moreDefaulted: *[] | [...]
	references: [
		for reference in _podReferences {
			for field, value in reference if field != "at" {(field): value}
			at: "\(prefix)spec\(reference.at)"
		},
		for reference in _moreReferences {reference},
	]

	// A pull policy's default depends on the image that the object first had, so defaulting it again could restart pods.
	keepOnAdoption: [
		"\(prefix)metadata.annotations[\"kubectl.kubernetes.io/restartedAt\"]",
		"\(prefix)spec.containers[*].imagePullPolicy",
		"\(prefix)spec.initContainers[*].imagePullPolicy",
	]
	defaulted: [
		if len(pod) > 0 {field: "\(prefix)spec.serviceAccount", when: "\(prefix)spec.serviceAccountName", is: ""},
		for entry in _moreDefaulted {entry},
	]
	repeatable: (_podRepeatable & {#prefix: prefix}).lists
}

_scalable: keep: ["spec.replicas"]
_onDelete: {
	_moreDefaulted: [{field: "spec.updateStrategy.rollingUpdate", when: "spec.updateStrategy.type", is: "OnDelete"}]
	switchedOff: [{field: "spec.updateStrategy.type", is: "OnDelete"}]
}
_cluster: clusterScoped: true
_binding: {
	role: "binding"
	references: [
		{at: "roleRef", kind: "Role.rbac.authorization.k8s.io", typed: true},
		{at: "roleRef", kind: "ClusterRole.rbac.authorization.k8s.io", typed: true},
	]
}
_webhooks: _cluster & {role: "webhooks", judge: "webhooks", caBundle: "webhooks[*].clientConfig", keepOnAdoption: ["webhooks[*].clientConfig.caBundle"]}

kinds: [string]: #Kind
kinds: {
	Namespace: _cluster & {role: "namespace"}
	Node: _cluster
	ConfigMap: dataFields: ["data", "binaryData"]
	Secret: dataFields: ["data", "stringData"]
	Secret: references: [{at: "metadata.annotations", name: "kubernetes.io/service-account.name", kind: "ServiceAccount"}]
	ServiceAccount: {
		role: "access"
		references: [{at: "imagePullSecrets[*]", kind: "Secret"}]
		repeatable: [{list: "secrets", keys: name: ""}]
	}
	Service: {
		role: "service"
		exclusive: ["spec.ports[*].nodePort", "spec.healthCheckNodePort"]
		unique: [{field: "spec.clusterIP", except: "None"}, {field: "spec.loadBalancerIP"}]
		filledIn: [
			{field: "spec.clusterIP"},
			{field: "spec.ports[*].nodePort", placeholder: "0"},
			{field: "spec.healthCheckNodePort", placeholder: "0"},
		]
		dependent: [
			{field: "spec.ports[*].nodePort", when: "spec.type", is: ["NodePort", "LoadBalancer"]},
			{field: "spec.healthCheckNodePort", when: "spec.externalTrafficPolicy", is: ["Local"]},
			for name in ["healthCheckNodePort", "loadBalancerClass"] {field: "spec.\(name)", when: "spec.type", is: ["LoadBalancer"]},
			for name in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
				field: "spec.\(name)", when: "spec.type", is: ["", "ClusterIP", "NodePort", "LoadBalancer"]
			},
		]
	}
	LimitRange: role:    "limit"
	ResourceQuota: role: "limit"
	Endpoints: {}
	PodTemplate: repeatable: (_podRepeatable & {#prefix: "template."}).lists
	PersistentVolume: _cluster & {
		storedData: true
		filledIn: [for name in ["", ".uid", ".resourceVersion"] {field: "spec.claimRef\(name)", placeholder: "map[]"}]
	}
	PersistentVolumeClaim: {
		storedData: true
		judge:      "claim"
		keepOnAdoption: ["spec.volumeName", "spec.storageClassName"]
		unique: [{field: "spec.volumeName"}]
		filledIn: [{field: "spec.volumeName", lasting: true}]

		// An empty class asks for no class, so only an absent one is left to the default.
		keepWhenNull: ["spec.storageClassName"]
		references: [
			for reference in _claimReferences {reference},
			{at: "spec", name: "volumeName", kind: "PersistentVolume", appliedIsEnough: true},
		]
	}

	Pod: _workload & {
		pod: []
		judge:   "pod"
		members: "pod"
		filledIn: [for name in ["nodeName", "serviceAccountName", "priorityClassName", "priority"] {field: "spec.\(name)"}]
		fixedImages: ["spec.containers[*].image", "spec.initContainers[*].image"]
	}
	ReplicationController: _workload & _scalable
	"ReplicaSet.apps":     _workload & _scalable
	"Deployment.apps": _workload & _scalable & {
		judge:   "deployment"
		members: "whole"
		switchedOff: [{field: "spec.paused", is: "true"}]
		_moreDefaulted: [{field: "spec.strategy.rollingUpdate", when: "spec.strategy.type", is: "Recreate"}]
	}
	"StatefulSet.apps": _workload & _scalable & _onDelete & {
		judge:     "statefulSet"
		members:   "ordinals"
		keepsPods: true

		claimsWhenDeleted: "spec.persistentVolumeClaimRetentionPolicy.whenDeleted"
		claimsWhenScaled:  "spec.persistentVolumeClaimRetentionPolicy.whenScaled"
		_moreReferences: [for reference in _claimReferences {
			for field, value in reference if field != "at" {(field): value}
			at: "spec.volumeClaimTemplates[*].\(reference.at)"
		}]
	}
	"DaemonSet.apps": _workload & _onDelete & {judge: "daemonSet"}
	"Job.batch": _workload & {
		judge:  "job"
		expiry: "spec.ttlSecondsAfterFinished"
		filledIn: [{field: "spec.selector", placeholder: "map[]"}]
		generated: [for prefix in ["", "batch.kubernetes.io/"] for name in ["controller-uid", "job-name"] {
			"spec.template.metadata.labels[\"\(prefix)\(name)\"]"
		}]
		fixedImages: ["spec.template.spec.containers[*].image", "spec.template.spec.initContainers[*].image"]
		switchedOff: [{field: "spec.suspend", is: "true"}, {field: "spec.parallelism", is: "0"}]
	}
	"CronJob.batch": _workload & {pod: ["spec", "jobTemplate", "spec", "template"]}

	"Role.rbac.authorization.k8s.io": role: "access"
	"ClusterRole.rbac.authorization.k8s.io": _cluster & {role: "access"}
	"RoleBinding.rbac.authorization.k8s.io":        _binding
	"ClusterRoleBinding.rbac.authorization.k8s.io": _binding & _cluster

	"CustomResourceDefinition.apiextensions.k8s.io": _cluster & {
		role:     "definition"
		caBundle: "spec.conversion.webhook.clientConfig"
		keepOnAdoption: ["spec.conversion.webhook.clientConfig.caBundle"]

		// Generators write an empty line where an injector will put the bundle.
		filledIn: [{field: "spec.conversion.webhook.clientConfig.caBundle", placeholder: "Cg=="}]
	}
	"APIService.apiregistration.k8s.io": _cluster & {role: "apiService", caBundle: "spec", keepOnAdoption: ["spec.caBundle"]}
	"MutatingWebhookConfiguration.admissionregistration.k8s.io":   _webhooks
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io": _webhooks
	for admission in ["Validating", "Mutating"] {
		"\(admission)AdmissionPolicy.admissionregistration.k8s.io": _cluster
		"\(admission)AdmissionPolicyBinding.admissionregistration.k8s.io": _cluster & {
			role: "admissionBinding"
			references: [{at: "spec", name: "policyName", kind: "\(admission)AdmissionPolicy.admissionregistration.k8s.io"}]
		}
	}

	"Ingress.networking.k8s.io": references: [{at: "spec", name: "ingressClassName", kind: "IngressClass.networking.k8s.io"}]
	"NetworkPolicy.networking.k8s.io": {}
	"EndpointSlice.discovery.k8s.io": {}
	"HorizontalPodAutoscaler.autoscaling": {}
	"PodDisruptionBudget.policy": {}
	"Lease.coordination.k8s.io": {}
	"CSIStorageCapacity.storage.k8s.io": {}
	for name, spec in {ResourceClaim: "spec", ResourceClaimTemplate: "spec.spec"} {
		"\(name).resource.k8s.io": references: [for reference in _deviceReferences {
			at: "\(spec).\(reference.at)", name: reference.name, kind: reference.kind
		}]
	}

	for name in [
		"CertificateSigningRequest.certificates.k8s.io",
		"ClusterTrustBundle.certificates.k8s.io",
		"CSIDriver.storage.k8s.io",
		"CSINode.storage.k8s.io",
		"DeviceClass.resource.k8s.io",
		"FlowSchema.flowcontrol.apiserver.k8s.io",
		"IngressClass.networking.k8s.io",
		"IPAddress.networking.k8s.io",
		"PriorityClass.scheduling.k8s.io",
		"PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io",
		"ResourceSlice.resource.k8s.io",
		"RuntimeClass.node.k8s.io",
		"ServiceCIDR.networking.k8s.io",
		"StorageClass.storage.k8s.io",
		"VolumeAttachment.storage.k8s.io",
		"VolumeAttributesClass.storage.k8s.io",
	] {(name): _cluster}
}

// Labels and annotations by which users of other tools steer an object. Values compare without case,
// and may be one of a comma-separated list. `with` is a second value that the list must have too.
marks: [string]: [...{key: string, value: string, with?: string}]
marks: {
	let flux = "kustomize.toolkit.fluxcd.io"
	let argo = "argocd.argoproj.io/sync-options"
	neverPrune: [
		{key: "\(flux)/prune", value: "disabled"},
		{key: "helm.sh/resource-policy", value: "keep"},
		{key: argo, value: "Prune=false"},
		{key: argo, value: "Delete=false"},
	]
	holdPrune: [{key: "gitops-ops.dev/prune", value: "hold"}, {key: argo, value: "Prune=confirm"}, {key: argo, value: "Delete=confirm"}]
	leaveAlone: [{key: "\(flux)/reconcile", value: "disabled"}, {key: "\(flux)/ssa", value: "ignore"}]
	createOnly: [{key: "\(flux)/ssa", value: "IfNotPresent"}]
	shared: [{key: "\(flux)/ssa", value: "merge"}]
	verbatim: [{key: "\(flux)/substitute", value: "disabled"}]
	substitute: [{key: "\(flux)/substitute", value: "enabled"}]
	leaveEncrypted: [{key: "\(flux)/decrypt", value: "disabled"}]
	recreate: [{key: "\(flux)/force", value: "enabled"}, {key: argo, value: "Force=true", with: "Replace=true"}]
	notExpanded: [for off in ["disabled", "false"] {key: "gitops-ops.dev/expand", value: off}]
	keepDrift: [{key: "helm.toolkit.fluxcd.io/driftDetection", value: "disabled"}]
}

// Annotations by which other tools say when they make an object, with the phase that Argo CD gives each event.
// The first annotation that names a known event decides, so Argo CD's wins over Helm's, as it does in Argo CD.
// "never" is for an object that no sync makes, and "ordinary" for one that is no hook after all.
#Phase: "PreSync" | "Sync" | "PostSync" | "SyncFail" | "PreDelete" | "PostDelete"
hooks: [...{key: string, anyCase?: true, events: [string]: #Phase | "never" | "ordinary"}]
hooks: [{
	key: "argocd.argoproj.io/hook"
	events: {
		for phase in ["PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete"] {(phase): phase}
		Skip: "never"
	}
}, {
	key:     "helm.sh/hook"
	anyCase: true
	events: {
		"pre-install":  "PreSync"
		"pre-upgrade":  "PreSync"
		"post-install": "PostSync"
		"post-upgrade": "PostSync"
		"pre-delete":   "PreDelete"
		"post-delete":  "PostDelete"
		"crd-install":  "ordinary"
		for event in ["pre-rollback", "post-rollback", "test", "test-success", "test-failure"] {(event): "never"}
	}
}]

// Custom resources that run to their end, as a Job does. As hooks they get a new run for each change.
taskKinds: ["Workflow.argoproj.io", "PipelineRun.tekton.dev", "TaskRun.tekton.dev"]

// The fields by which a diff pairs a list's items. The first choice that tells all of them apart wins.
mergeKeys: [...[...string]]
mergeKeys: [
	["mountPath"],
	["devicePath"],
	["containerPort"],
	["containerPort", "protocol"],
	["port"],
	["port", "protocol"],
	["name"],
	["kind", "name"],
	["kind", "namespace", "name"],
	["metadata.name"],
	["key"],
	["topologyKey"],
	["ip"],
	["host"],
	["path"],
	["type"],
]

// In Kubernetes' own kinds: the maps whose values are quantities, and those that are no different empty than absent.
quantityMaps: ["limits", "requests"]
plainMaps: ["annotations", "labels", "limits", "nodeSelector", "requests", "resources"]

// How kustomize ends the name of a generated object, after a dash.
generatedSuffix: "[2456789bcdfghkmt]{10}"

// How the API server words its refusal to change a field, in lower case.
immutableWords: [
	"immutable",
	"may not change",
	"may not be changed",
	"cannot change",
	"cannot be changed",
	"may not add or remove", // a Pod's containers
	"updates to statefulset spec for fields other than",
	" are forbidden.", // a StorageClass's parameters
	" is forbidden.",
]

// How the server or a webhook says, in lower case, that another object has what this one needs.
takenWords: [
	"already allocated",
	"already defined",
	"already in use",
	"already used",
	"already bound",
	"exceeded quota",
	"didn't have free ports",
	"didn't match pod anti-affinity",
	"readwriteoncepod",
]

// What any kind may repeat.
repeatable: [...#Repeatable]
repeatable: [{list: "metadata.finalizers", keys: {}}]

// Values by which git tells the controller of a custom resource to leave it alone.
customSwitchedOff: [...#Value]
customSwitchedOff: [for name in ["suspend", "suspended", "paused"] {field: "spec.\(name)", is: "true"}]

// How a status is read if no rule says. Phases are in lower case.
conventions: {
	phaseFields: ["status", "status.phase", "status.state", "status.status", "status.health", "status.health.status"]
	failedPhases: ["failed", "failure"]
	illPhases: ["red"]

	// A phase that has one of these in it is ill too, as CreateFailed is, unless it begins with "no" and the word.
	illWords: ["fail", "error", "degraded", "invalid", "unhealthy", "notready", "backoff"]

	// Fields that have a text only while something is wrong.
	errorFields: ["status.error", "status.errorMessage", "status.failureMessage", "status.failureReason"]

	// A condition Ready that is true outranks these.
	unfinishedPhases: ["progressing", "provisioning", "creating", "initializing", "installing", "updating", "upgrading"]

	// Some kinds rest in these. They count like no status at all.
	doubtfulPhases: ["pending", "unknown"]

	// Conditions that must be true where they are present, and those that must not.
	goodConditions: ["Ready", "Synced", "Healthy", "Reconciled", "Accepted", "Programmed", "Succeeded"]
	badConditions: ["Reconciling", "Failed", "Failure", "Error", "ReconcileError", "InvalidSpec", "Degraded"]
}

// How the field managers of people's tools begin. What they set is an edit, and no controller's answer.
handManagers: ["kubectl", "oc", "k9s", "dashboard", "headlamp", "Mozilla", "node-fetch", "rancher", "curl", "Wget", "PostmanRuntime", "python", "OpenAPI-Generator"]

// Field managers whose fields adoption takes over, so that what git does not name goes.
// kubectl's imperative commands (rollout, scale, label, edit, patch) are left out on purpose.
adoptedManagers: [
	"kubectl",
	"kubectl-client-side-apply",
	"kubectl-last-applied",
	"helm",
	"helm-controller",
	"kustomize-controller",
	"argocd-controller",
	"argocd-application-controller",
	"gitops-ops-install",
	"gitops-ops-restore",
]

// Field managers that write an object once, and keep no manifest of it. As under `kubectl apply`, their fields stay
// unless git has named them and then drops them. "kubectl" is any command of an old kubectl, when it is no apply.
oneOffManagers: ["kubectl", "kubectl-create", "kubectl-replace", "before-first-apply"]

// Lists whose items have one source. An item that git names keeps nothing that a one-off manager gave it.
unmergeableItems: ["volumes", "env"]

// Those whose fields it takes over on a `shared` object too. The mark spares what others than Flux have set.
adoptedWhenShared: ["kustomize-controller"]

// What adoption leaves with its manager, whatever the kind. Those tools are controllers too.
keepOnAdoption: ["metadata.finalizers", "metadata.ownerReferences"]

// What Kubernetes puts in a Namespace by itself. It does not make the Namespace stored data.
ambient: [...{kind: string, name?: string}]
ambient: [
	{kind: "ServiceAccount", name: "default"},
	{kind: "ConfigMap", name: "kube-root-ca.crt"},
	{kind: "Event"},
	{kind: "Event.events.k8s.io"},
	{kind: "Endpoints"},
	{kind: "Lease.coordination.k8s.io"},
]
