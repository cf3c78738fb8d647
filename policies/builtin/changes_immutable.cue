package policy

import "list"

// What the API server refuses to change. Where that depends on more than the manifests, the word is left to the server.

_labelling: ["labels", "annotations", "matchLabels", "values"]

rules: "immutable-selector": {
	match: {apiVersion: =~"^apps/", kind: "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet"}
	immutable: {
		fields: ["spec.selector"]
		verbatim: _labelling
		instead:  "Keep the selector as it was, and put new labels on the pod template alone (in kustomize, `labels` without `includeSelectors`)"
	}
}

rules: "immutable-statefulset": {
	match: _statefulSet
	immutable: {
		fields: ["spec.volumeClaimTemplates", "spec.serviceName"]
		filled: ["apiVersion", "kind", "status", "volumeMode"]
		verbatim: _labelling
		instead:  "Revert it: of a claim template only the size can change, and only to a larger one"
	}
}

rules: "immutable-pod-management": {
	match: _statefulSet
	onChange: ["spec.podManagementPolicy"]
	object:    _
	previous?: _
	if (*previous.spec.podManagementPolicy | "OrderedReady") != (*object.spec.podManagementPolicy | "OrderedReady") {
		immutable: {fields: ["spec.podManagementPolicy"], instead: "Revert it"}
	}
}

rules: "immutable-job": {
	match: {apiVersion: =~"^batch/", kind: "Job"}
	onChange: ["spec"]
	object:    _
	previous?: _

	// One that expires may be gone by now, and a suspended one may still be told where to run.
	if previous.spec.ttlSecondsAfterFinished == _|_ && !(*previous.spec.suspend | false) {
		immutable: {
			fields: ["spec.template", "spec.selector", "spec.completionMode", "spec.podFailurePolicy", "spec.successPolicy", "spec.backoffLimitPerIndex"]
			filled: [
				"apiVersion", "completionMode", "defaultMode", "divisor", "dnsPolicy", "enableServiceLinks", "expirationSeconds", "failureThreshold",
				"imagePullPolicy", "path", "periodSeconds", "protocol", "pullPolicy", "schedulerName", "scheme", "selector", "serviceAccount",
				"serviceAccountName", "status", "successThreshold", "terminationGracePeriodSeconds", "terminationMessagePath",
				"terminationMessagePolicy", "timeoutSeconds", "volumeMode",
			]
			verbatim: list.Concat([_labelling, ["args", "command", "nodeSelector", "value"]])
			rewritten: ["image", "imagePullPolicy"]
			instead: "Give the Job a new name, so that it runs anew"
		}
	}
}

// An address that only one side names may be the one that the server chose.
rules: "immutable-cluster-ip": {
	match: _service
	onChange: ["spec.clusterIP"]
	object:    _
	previous?: _
	let before = *previous.spec.clusterIP | ""
	let after = *object.spec.clusterIP | ""
	if (*previous.spec.type | "") != "ExternalName" && (before != "" && after != "" || after == "None") {
		immutable: {
			fields: ["spec.clusterIP"]
			instead: "Add a second Service, and remove this one when its clients have moved"
		}
	}
}

rules: "immutable-role-ref": {
	match: {apiVersion: =~"^rbac\\.authorization\\.k8s\\.io/", kind: "RoleBinding" | "ClusterRoleBinding"}
	immutable: {
		fields: ["roleRef.kind", "roleRef.name"]
		instead: "Give the binding a new name, so that its subjects are never without one"
	}
}

rules: "immutable-data": {
	match: {apiVersion: "v1", kind: "ConfigMap" | "Secret"}
	onChange: ["data", "binaryData", "immutable"]
	previous?: _
	if *previous.immutable | false {
		immutable: {
			fields: ["data", "binaryData", "immutable"]
			verbatim: ["data", "binaryData"]
			instead: "It is marked immutable, so give it a new name, as kustomize's generators do"
		}
	}
}

rules: "immutable-secret-type": {
	match: {apiVersion: "v1", kind: "Secret"}
	onChange: ["type"]
	object:    _
	previous?: _
	if (*previous.type | "Opaque") != (*object.type | "Opaque") {
		immutable: fields: ["type"]
	}
}

rules: "immutable-claim": {
	match: {apiVersion: "v1", kind: "PersistentVolumeClaim"}
	onChange: ["spec"]
	object:    _
	previous?: _

	// A claim with no volume may be given one, and an empty name leaves the choice to Kubernetes.
	let bothNameVolumes = (*previous.spec.volumeName | "") != "" && (*object.spec.volumeName | "") != ""
	immutable: {
		fields: ["spec.storageClassName", "spec.accessModes", "spec.volumeMode", if bothNameVolumes {"spec.volumeName"}, "spec.selector"]
		filled: ["storageClassName", "volumeMode", "volumeName"]
		verbatim: _labelling
		instead:  "Add a second claim, and copy the data to it"
	}
}

rules: "immutable-storage-class": {
	match: {apiVersion: =~"^storage\\.k8s\\.io/", kind: "StorageClass"}
	immutable: {
		fields: ["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]
		filled: ["reclaimPolicy", "volumeBindingMode"]
		verbatim: ["parameters"]
	}
}

rules: "immutable-class": {
	match: [
		{apiVersion: =~"^scheduling\\.k8s\\.io/", kind: "PriorityClass"},
		{apiVersion: =~"^networking\\.k8s\\.io/", kind: "IngressClass"},
		{apiVersion: =~"^node\\.k8s\\.io/", kind: "RuntimeClass"},
	]
	immutable: {
		fields: ["value", "preemptionPolicy", "spec.controller", "handler"]
		filled: ["preemptionPolicy"]
	}
}

rules: "immutable-crd": {
	match: _definition
	immutable: {
		fields: ["spec.scope", "spec.names.kind"]
		instead: "Define a new kind, and move the objects to it"
	}
}

// A new object passes all of these rules. Some versions of ingress-nginx have Jobs with no ttlSecondsAfterFinished, so
// `immutable-job` denies their upgrade unless a rule says `recreate: true`.
// A test tries each case on a real API server, which must refuse exactly the changes that these rules deny.
