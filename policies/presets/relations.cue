package presets

import "list"

// A rule: a PodDisruptionBudget selects each workload that has several replicas.
DisruptionBudgets: {
	match: kind: "Deployment" | "StatefulSet" | "ReplicaSet" | "ReplicationController" | "Rollout" | "CloneSet"
	object: _
	pod:    _
	related: budgets: {
		match: kind: "PodDisruptionBudget"
		selecting: "spec.selector"
		limit:     1
		objects: [...]
	}
	if (*object.spec.replicas | 1) > 1 && len(related.budgets.objects) == 0 {
		deny: "it has several replicas, and no PodDisruptionBudget selects its pods; add one": true
	}
}

// A rule: no two Ingresses name the same host.
UniqueHosts: {
	match: kind: "Ingress"
	object: _
	related: others: {
		match: kind: "Ingress"
		same: ["spec.rules[*].host"]
		limit: 3
		objects: [...]
	}
	let hosts = [for entry in *object.spec.rules | [] if entry.host != _|_ {entry.host}]
	for other in related.others.objects for entry in other.spec.rules if list.Contains(hosts, *entry.host | "-") {
		deny: "the Ingress \(other.metadata.namespace)/\(other.metadata.name) has the host \(entry.host) too": true
	}
}

// A rule: each Service that has a selector selects the pods of a workload.
ServiceSelectors: {
	match: {apiVersion: "v1", kind: "Service"}
	object: _
	related: workloads: {
		selectedBy: "spec.selector"
		limit:      1
		objects: [...]
	}
	let hasSelector = len(*object.spec.selector | {}) > 0 && (*object.spec.type | "") != "ExternalName"
	if hasSelector && len(related.workloads.objects) == 0 {
		deny: "its selector matches the pods of no workload in its namespace": true
	}
}

// The structs by which a pod takes keys from a ConfigMap or a Secret.
_keyReferences: [
	for containers in ["containers", "initContainers"] for field in ["configMapKeyRef", "secretKeyRef"] {
		at: "\(containers)[*].env[*].valueFrom.\(field)", name: "name", keys: "key"
	},
	{at: "volumes[*].configMap", name: "name", keys: "items"},
	{at: "volumes[*].secret", name: "secretName", keys: "items"},
	{at: "volumes[*].projected.sources[*].configMap", name: "name", keys: "items"},
	{at: "volumes[*].projected.sources[*].secret", name: "name", keys: "items"},
]
_keyPaths: [for each in _keyReferences {"pod.spec.\(each.at).\(each.keys)"}]
_sourcePaths: [for each in _keyReferences {"pod.spec.\(each.at).\(each.name)"}]

_referenceFields: {
	ConfigMap: {env: "configMapKeyRef", volume: "configMap", name: "name"}
	Secret: {env: "secretKeyRef", volume: "secret", name: "secretName"}
}

// A rule: each key that a pod takes from a ConfigMap or Secret of the render is in it.
ConfigKeys: {
	onlyWith: _keyPaths
	pod:      _
	related: sources: {
		match: {apiVersion: "v1", kind: "ConfigMap" | "Secret"}
		namedBy: _sourcePaths
		objects: [...]
	}

	for source in related.sources.objects {
		let name = source.metadata.name
		let keys = [for values in [*source.data | {}, *source.stringData | {}, *source.binaryData | {}] for key, _ in values {key}]
		let fields = _referenceFields[source.kind]
		let wanted = [
			for group in [*pod.spec.containers | [], *pod.spec.initContainers | []] for c in group
			for variable in *c.env | [] if variable.valueFrom[fields.env] != _|_
			let reference = variable.valueFrom[fields.env]
			if (*reference.name | "") == name && !(*reference.optional | false) {reference.key},

			for volume in *pod.spec.volumes | [] if volume[fields.volume].items != _|_
			let reference = volume[fields.volume]
			if (*reference[fields.name] | "") == name && !(*reference.optional | false)
			for item in reference.items {item.key},

			for volume in *pod.spec.volumes | [] for part in *volume.projected.sources | []
			if part[fields.volume].items != _|_
			let reference = part[fields.volume]
			if (*reference.name | "") == name && !(*reference.optional | false)
			for item in reference.items {item.key},
		]

		// One with no keys at all is a placeholder, which something in the cluster fills.
		if len(keys) > 0 for key in wanted if !list.Contains(keys, key) {
			deny: "the \(source.kind) \(name) has no key \(key)": true
		}
	}
}
