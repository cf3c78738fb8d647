// What the schema check knows of Kubernetes' own kinds, beyond the fields and types that k8s.io/api gives it.
package kinds

// Versions that k8s.io/api no longer has, by apiVersion and kind. The numbers are minor versions of Kubernetes 1.
// Without a `successor`, it is the same kind in the best version that is served.
retired: [string]: [string]: {deprecated: int, removed: int, successor?: string}
retired: {
	let podSecurity = "Pod Security admission"
	"policy/v1beta1": PodSecurityPolicy: {deprecated: 21, removed: 25, successor: podSecurity}
	"extensions/v1beta1": PodSecurityPolicy: {deprecated: 11, removed: 16, successor: podSecurity}
	"autoscaling/v2beta1": HorizontalPodAutoscaler: {deprecated: 22, removed: 25}
	"autoscaling/v2beta2": HorizontalPodAutoscaler: {deprecated: 23, removed: 26}
	"batch/v2alpha1": CronJob: {deprecated: 8, removed: 21}
	"apiregistration.k8s.io/v1beta1": APIService: {deprecated: 19, removed: 22}
	"scheduling.k8s.io/v1alpha1": PriorityClass: {deprecated: 14, removed: 17}

	// k8s.io/api has these, but does not say when they went.
	"node.k8s.io/v1alpha1": RuntimeClass: {deprecated: 14, removed: 24}
	for kind in ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"] {
		"rbac.authorization.k8s.io/v1alpha1": (kind): {deprecated: 17, removed: 23}
	}
}

// Rules for the Go types, by the end of their package's path and their name.
//   required: the server refuses an object without these. Its OpenAPI marks more, which it defaults or does without.
//   needed:   the server refuses an object without these too, though its OpenAPI does not say so.
//   enums:    the values that a field, or each item of a list, may have.
//   newer:    more such values, which the older of the two API servers of the tests does not have.
types: [string]: [string]: {
	required: [...string]
	needed: [...string]
	enums: [string]: [...string]
	newer: [string]: [...string]
}

let protocols = ["TCP", "UDP", "SCTP"]
let pullPolicies = ["Always", "IfNotPresent", "Never"]
let taintEffects = ["NoSchedule", "PreferNoSchedule", "NoExecute"]
let preemptionPolicies = ["PreemptLowerPriority", "Never"]
let profileTypes = ["RuntimeDefault", "Localhost", "Unconfined"]
let updateStrategies = ["RollingUpdate", "OnDelete"]

types: "meta/v1": {
	LabelSelectorRequirement: required: ["key", "operator"]
	OwnerReference: required: ["apiVersion", "kind", "name", "uid"]
}

// Pods and their containers.
types: "core/v1": {
	Pod: needed: ["spec"]
	PodSpec: {
		required: ["containers"]
		enums: {
			dnsPolicy: ["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]
			restartPolicy: ["Always", "OnFailure", "Never"]
			preemptionPolicy: preemptionPolicies
		}
	}
	Container: {
		required: ["name"]
		needed: ["image"]
		enums: imagePullPolicy: pullPolicies
		enums: terminationMessagePolicy: ["File", "FallbackToLogsOnError"]
	}
	ContainerPort: {required: ["containerPort"], enums: protocol: protocols}
	ContainerResizePolicy: required: ["resourceName", "restartPolicy"]
	EnvVar: required: ["name"]
	ConfigMapKeySelector: required: ["key"]
	SecretKeySelector: required: ["key"]
	ObjectFieldSelector: required: ["fieldPath"]
	ResourceFieldSelector: required: ["resource"]
	HTTPGetAction: {required: ["port"], enums: scheme: ["HTTP", "HTTPS"]}
	HTTPHeader: required: ["name"]
	TCPSocketAction: required: ["port"]
	GRPCAction: required: ["port"]
	HostAlias: required: ["ip"]
	PodOS: required: ["name"]
	PodReadinessGate: required: ["conditionType"]
	PodSchedulingGate: required: ["name"]
	Sysctl: required: ["name"]
	SeccompProfile: {required: ["type"], enums: type: profileTypes}
	AppArmorProfile: {required: ["type"], enums: type: profileTypes}
	SecurityContext: enums: procMount: ["Default", "Unmasked"]
	PodSecurityContext: enums: {
		fsGroupChangePolicy: ["Always", "OnRootMismatch"]
		supplementalGroupsPolicy: ["Merge", "Strict"]
	}
}

// Scheduling.
types: "core/v1": {
	Toleration: {
		enums: {effect: taintEffects, operator: ["Equal", "Exists"]}
		newer: operator: ["Gt", "Lt"]
	}
	Taint: {required: ["key", "effect"], enums: effect: taintEffects}
	NodeSelector: required: ["nodeSelectorTerms"]
	NodeSelectorRequirement: {
		required: ["key", "operator"]
		enums: operator: ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
	}
	PreferredSchedulingTerm: required: ["weight"]
	PodAffinityTerm: required: ["topologyKey"]
	WeightedPodAffinityTerm: required: ["weight", "podAffinityTerm"]
	TopologySpreadConstraint: {
		required: ["maxSkew", "topologyKey", "whenUnsatisfiable"]
		enums: {
			whenUnsatisfiable: ["DoNotSchedule", "ScheduleAnyway"]
			nodeAffinityPolicy: ["Honor", "Ignore"]
			nodeTaintsPolicy: ["Honor", "Ignore"]
		}
	}
}

// Volumes.
types: "core/v1": {
	let volumeEnums = {
		accessModes: ["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany", "ReadOnlyMany"]
		volumeMode: ["Filesystem", "Block"]
	}
	Volume: required: ["name"]
	VolumeMount: {required: ["name", "mountPath"], enums: mountPropagation: ["None", "HostToContainer", "Bidirectional"]}
	VolumeDevice: required: ["name", "devicePath"]
	KeyToPath: required: ["key", "path"]
	DownwardAPIVolumeFile: required: ["path"]
	ServiceAccountTokenProjection: required: ["path"]
	HostPathVolumeSource: {
		required: ["path"]
		enums: type: ["Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"]
	}
	ImageVolumeSource: enums: pullPolicy: pullPolicies
	NFSVolumeSource: required: ["server", "path"]
	LocalVolumeSource: required: ["path"]
	CSIVolumeSource: required: ["driver"]
	CSIPersistentVolumeSource: required: ["driver", "volumeHandle"]
	PersistentVolumeClaimVolumeSource: required: ["claimName"]
	PersistentVolumeClaimTemplate: required: ["spec"]
	PersistentVolumeClaimSpec: enums: volumeEnums
	PersistentVolumeSpec: enums: {volumeEnums, persistentVolumeReclaimPolicy: ["Retain", "Delete", "Recycle"]}
}

// Services and quotas.
types: "core/v1": {
	ServiceSpec: enums: {
		type: ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]
		sessionAffinity: ["None", "ClientIP"]
		externalTrafficPolicy: ["Cluster", "Local"]
		internalTrafficPolicy: ["Cluster", "Local"]
		ipFamilies: ["IPv4", "IPv6"]
		ipFamilyPolicy: ["SingleStack", "PreferDualStack", "RequireDualStack"]
	}
	ServicePort: {required: ["port"], enums: protocol: protocols}
	EndpointAddress: required: ["ip"]
	EndpointPort: {required: ["port"], enums: protocol: protocols}
	LimitRangeItem: required: ["type"]
	ScopedResourceSelectorRequirement: {
		required: ["scopeName", "operator"]
		enums: operator: ["In", "NotIn", "Exists", "DoesNotExist"]
	}
}

types: "apps/v1": {
	for name in ["Deployment", "StatefulSet", "DaemonSet"] {
		(name): needed: ["spec"]
	}
	DeploymentSpec: required: ["selector", "template"]
	DeploymentStrategy: enums: type: ["RollingUpdate", "Recreate"]
	StatefulSetSpec: {required: ["selector", "template"], enums: podManagementPolicy: ["OrderedReady", "Parallel"]}
	StatefulSetUpdateStrategy: {enums: type: updateStrategies, newer: type: ["Recreate"]}
	DaemonSetSpec: required: ["selector", "template"]
	DaemonSetUpdateStrategy: enums: type: updateStrategies
	ReplicaSetSpec: required: ["selector"]
}

types: "batch/v1": {
	Job: needed: ["spec"]
	CronJob: needed: ["spec"]
	JobSpec: {
		required: ["template"]
		enums: completionMode: ["NonIndexed", "Indexed"]
		enums: podReplacementPolicy: ["TerminatingOrFailed", "Failed"]
	}
	CronJobSpec: {required: ["schedule", "jobTemplate"], enums: concurrencyPolicy: ["Allow", "Forbid", "Replace"]}
	PodFailurePolicyRule: {required: ["action"], enums: action: ["FailJob", "FailIndex", "Ignore", "Count"]}
	PodFailurePolicyOnExitCodesRequirement: {required: ["operator", "values"], enums: operator: ["In", "NotIn"]}
}

for version in ["v1", "v2"] {
	types: "autoscaling/\(version)": {
		HorizontalPodAutoscalerSpec: required: ["scaleTargetRef", "maxReplicas"]
		CrossVersionObjectReference: required: ["kind", "name"]
	}
}

types: "autoscaling/v2": {
	MetricSpec: required: ["type"]
	MetricTarget: required: ["type"]
	MetricIdentifier: required: ["name"]
	ResourceMetricSource: required: ["name", "target"]
	ContainerResourceMetricSource: required: ["name", "target", "container"]
	PodsMetricSource: required: ["metric", "target"]
	ExternalMetricSource: required: ["metric", "target"]
	ObjectMetricSource: required: ["describedObject", "metric", "target"]
	HPAScalingPolicy: required: ["type", "value", "periodSeconds"]
}

types: "policy/v1": PodDisruptionBudgetSpec: enums: unhealthyPodEvictionPolicy: ["IfHealthyBudget", "AlwaysAllow"]

types: "networking/v1": {
	HTTPIngressRuleValue: required: ["paths"]
	HTTPIngressPath: {required: ["pathType", "backend"], enums: pathType: ["Prefix", "Exact", "ImplementationSpecific"]}
	IngressServiceBackend: required: ["name"]
	IngressClassParametersReference: required: ["kind", "name"]
	NetworkPolicySpec: enums: policyTypes: ["Ingress", "Egress"]
	NetworkPolicyPort: enums: protocol: protocols
	IPBlock: required: ["cidr"]
}

types: "discovery/v1": {
	EndpointSlice: {required: ["addressType"], enums: addressType: ["IPv4", "IPv6", "FQDN"]}
	Endpoint: required: ["addresses"]
	EndpointPort: enums: protocol: protocols
}

types: "rbac/v1": {
	PolicyRule: required: ["verbs"]
	RoleBinding: required: ["roleRef"]
	ClusterRoleBinding: required: ["roleRef"]
	RoleRef: required: ["kind", "name"]
	Subject: required: ["kind", "name"]
}

types: "storage/v1": {
	StorageClass: {
		required: ["provisioner"]
		enums: reclaimPolicy: ["Delete", "Retain", "Recycle"]
		enums: volumeBindingMode: ["Immediate", "WaitForFirstConsumer"]
	}
	VolumeAttributesClass: required: ["driverName"]
}

types: "scheduling/v1": PriorityClass: enums: preemptionPolicy: preemptionPolicies

types: "node/v1": RuntimeClass: required: ["handler"]

types: "flowcontrol/v1": {
	FlowSchemaSpec: required: ["priorityLevelConfiguration"]
	PriorityLevelConfigurationSpec: required: ["type"]
}

types: "admissionregistration/v1": {
	let failurePolicies = ["Fail", "Ignore"]
	let matchPolicies = ["Equivalent", "Exact"]
	for name in ["ValidatingWebhook", "MutatingWebhook"] {
		(name): {
			required: ["name", "clientConfig", "sideEffects", "admissionReviewVersions"]
			enums: {
				failurePolicy: failurePolicies
				matchPolicy:   matchPolicies
				sideEffects: ["None", "NoneOnDryRun", "Some", "Unknown"]
			}
		}
	}
	for name in ["RuleWithOperations", "NamedRuleWithOperations"] {
		(name): enums: operations: ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]
	}
	ServiceReference: required: ["namespace", "name"]
	MatchCondition: required: ["name", "expression"]
	MatchResources: enums: matchPolicy: matchPolicies
	Validation: required: ["expression"]
	Variable: required: ["name", "expression"]
	ValidatingAdmissionPolicySpec: enums: failurePolicy: failurePolicies
	ValidatingAdmissionPolicyBindingSpec: enums: validationActions: ["Deny", "Warn", "Audit"]
}

types: "apiextensions/v1": {
	CustomResourceDefinition: required: ["spec"]
	CustomResourceDefinitionSpec: required: ["group", "names", "scope", "versions"]
	CustomResourceDefinitionNames: required: ["plural", "kind"]
	CustomResourceDefinitionVersion: required: ["name"]
	CustomResourceColumnDefinition: required: ["name", "type", "jsonPath"]
	ValidationRule: required: ["rule"]
}

types: "apiregistration/v1": APIServiceSpec: required: ["groupPriorityMinimum", "versionPriority"]
