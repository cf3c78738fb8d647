package policy

_workload: {
	#in:        string
	#name:      *"web" | string
	#pod:       _
	apiVersion: "apps/v1"
	kind:       *"Deployment" | string
	metadata: {namespace: #in, name: #name}
	spec: template: {metadata: labels: app: #name, spec: #pod}
}

_withImages: _workload & {
	#images: [...string]
	#pod: containers: [for i, each in #images {name: "c\(i)", image: each}]
}

tests: "RequiredLabels names each label that is missing": {
	objects: [
		{apiVersion: "v1", kind: "ConfigMap", metadata: {namespace: "labels", name: "none"}},
		{apiVersion: "v1", kind: "ConfigMap", metadata: {namespace: "labels", name: "one", labels: team: "a"}},
		{apiVersion: "v1", kind: "ConfigMap", metadata: {namespace: "labels", name: "both", labels: {team: "a", "app.kubernetes.io/name": "b"}}},
	]
	want: denials: [
		{object: =~"none", message: "add the label team"},
		{object: =~"none", message: "add the label app.kubernetes.io/name"},
		{object: =~"one$", message: "add the label app.kubernetes.io/name"},
	]
}

tests: "AllowedRegistries reads a name as the runtime does, and is not misled by a prefix": {
	let good = ["example.com/a:1", "ghcr.io/ours/a", "nginx:1", "docker.io/nginx", "docker.io/library/nginx"]
	let bad = ["example.com.evil.io/a", "ghcr.io/ourselves/a", "bitnami/nginx", "example.com:5000/a", "localhost/a"]
	objects: [_withImages & {#in: "registries", #images: [for group in [good, bad] for image in group {image}]}]
	want: denials: [for image in bad {message: "the image \(image) is not from example.com or ghcr.io/ours/ or docker.io/library"}]
}

tests: "AllowedRegistries sees a CronJob's init container, and an image volume": {
	objects: [{
		apiVersion: "batch/v1", kind: "CronJob", metadata: {namespace: "registries", name: "nightly"}
		spec: jobTemplate: spec: template: spec: {
			initContainers: [{name: "i", image: "quay.io/i"}]
			volumes: [{name: "v", image: reference: "quay.io/v"}, {name: "w", emptyDir: {}}]
		}
	}]
	want: denials: [{message: =~"quay.io/i "}, {message: =~"quay.io/v "}]
}

tests: "PinnedImages wants a tag that stays, or a digest": {
	objects: [_withImages & {
		#in: "pinned"
		#images: ["a:1", "b@sha256:00", "c:latest@sha256:00", "d:latest", "e", "host:5000/f", "host:5000/g:1", "h:latest-1"]
	}]
	want: denials: [{message: =~"d:latest moves"}, {message: =~"image e has no tag"}, {message: =~"host:5000/f has no tag"}]
}

tests: "PinnedImages with #digest takes no tag": {
	objects: [_withImages & {#in: "digests", #images: ["a:1", "b:1@sha256:00"]}]
	want: denials: [{message: "pin the image a:1 to a digest"}]
}

tests: "ResourceLimits takes the container's or the pod's": {
	objects: [_workload & {
		#in: "limits"
		#pod: {
			resources: limits: cpu: 1
			initContainers: [{name: "first", resources: requests: memory: "1Mi"}]
			containers: [{name: "app", resources: limits: memory: "1Mi"}]
		}
	}]
	want: denials: [{message: "give the container first a limit for memory, in resources.limits"}]
}

tests: "PodSecurityBaseline passes a plain pod, and says what another may not do": {
	objects: [
		_withImages & {#in: "baseline", #name: "plain", #images: ["a"]},
		_workload & {
			#in: "baseline"
			#pod: {
				hostPID: true
				volumes: [{name: "root", hostPath: path: "/"}]
				containers: [{name: "app", securityContext: {privileged: true, capabilities: add: ["CHOWN", "NET_ADMIN"]}}]
			}
		},
	]
	want: denials: [
		{message: "the pod may not set hostPID"},
		{message: "the pod may not mount / of its node, as a hostPath volume"},
		{message: "the container app may not be privileged"},
		{message: "the container app may not add the capability NET_ADMIN"},
	]
}

tests: "PodSecurityRestricted says what a plain pod must set, and includes the baseline": {
	objects: [
		_withImages & {#in: "restricted", #name: "plain", #images: ["a"]},
		_workload & {
			#in: "restricted"
			#pod: {
				hostNetwork: true
				securityContext: {runAsNonRoot: true, seccompProfile: type: "RuntimeDefault"}
				containers: [{name: "app", securityContext: {allowPrivilegeEscalation: false, capabilities: drop: ["ALL"]}}]
			}
		},
	]
	want: denials: [
		for field in ["runAsNonRoot", "allowPrivilegeEscalation", "capabilities.drop", "seccompProfile"] {
			object: =~"plain", message: =~field
		},
		{object: =~"web", message: "the pod may not set hostNetwork"},
	]
}

tests: "DisruptionBudgets wants a budget of the same namespace that selects the pods": {
	let workloads = {labelled: 2, listed: 2, single: 1, elsewhere: 3, bare: 2}
	let selectors = [
		["budgets", {matchLabels: app: "labelled"}],
		["budgets", {matchExpressions: [{key: "app", operator: "In", values: ["listed"]}]}],
		["other", {matchLabels: app: "elsewhere"}],
		["budgets", {matchLabels: {app: "bare", tier: "front"}}],
	]
	objects: [
		for name, count in workloads {_workload & {#in: "budgets", #name: name, #pod: {}, spec: replicas: count}},
		for i, each in selectors {
			apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: {namespace: each[0], name: "b\(i)"}
			spec: selector: each[1]
		},
	]
	want: denials: [{object: =~"elsewhere"}, {object: =~"bare"}]
}

tests: "UniqueHosts names the other Ingress, in any namespace": {
	let ingresses = [
		["hosts", "a", [{host: "a.example.com"}, {host: "a.example.com"}, {}]],
		["hosts", "b", [{host: "b.example.com"}, {host: "shared.example.com"}, {}]],
		["other", "c", [{}, {host: "shared.example.com"}]],
	]
	objects: [for each in ingresses {
		apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: {namespace: each[0], name: each[1]}
		spec: rules: each[2]
	}]
	want: denials: [{object: =~"hosts/b", message: "the Ingress other/c has the host shared.example.com too"}]
}

tests: "ServiceSelectors denies only a selector that selects nothing": {
	let specs = {
		good: selector: app:    "web"
		rollout: selector: app: "canary"
		typo: selector: app:    "wbe"
		far: selector: app:     "far"
		manual: {}
		external: {type: "ExternalName", selector: app: "none"}
	}
	objects: [
		_workload & {#in: "services", #pod: {}},
		_workload & {#in: "other", #name: "far", #pod: {}},
		{
			apiVersion: "argoproj.io/v1alpha1", kind: "Rollout", metadata: {namespace: "services", name: "canary"}
			spec: template: metadata: labels: app: "canary"
		},
		for each, written in specs {apiVersion: "v1", kind: "Service", metadata: {namespace: "services", name: each}, spec: written},
	]
	want: denials: [{object: =~"typo"}, {object: =~"far"}]
}

tests: "ConfigKeys denies a key that a rendered ConfigMap or Secret lacks": {
	objects: [
		{apiVersion: "v1", kind: "ConfigMap", metadata: {namespace: "keys", name: "app"}, data: level: "info", binaryData: logo: "AA=="},
		{apiVersion: "v1", kind: "ConfigMap", metadata: {namespace: "other", name: "far"}, data: a: "b"},
		{apiVersion: "v1", kind: "Secret", metadata: {namespace: "keys", name: "app"}, stringData: password: "hunter2"},
		{apiVersion: "v1", kind: "Secret", metadata: {namespace: "keys", name: "placeholder"}},
		_workload & {
			#in: "keys"
			#pod: containers: [{
				name: "app"
				env: [
					{name: "A", value: "a"},
					{name: "B", valueFrom: configMapKeyRef: {name: "app", key: "level"}},
					{name: "C", valueFrom: configMapKeyRef: {name: "app", key: "password"}},
					{name: "D", valueFrom: configMapKeyRef: {name: "app", key: "extra", optional: true}},
					{name: "E", valueFrom: configMapKeyRef: {name: "far", key: "unknown"}},
					{name: "F", valueFrom: secretKeyRef: {name: "app", key: "password"}},
					{name: "G", valueFrom: secretKeyRef: {name: "placeholder", key: "token"}},
				]
			}]
			#pod: volumes: [
				{name: "a", configMap: {name: "app", items: [{key: "logo", path: "a"}, {key: "icon", path: "b"}]}},
				{name: "b", secret: {secretName: "app", items: [{key: "user", path: "a"}]}},
				{name: "c", projected: sources: [{secret: {name: "app", items: [{key: "token", path: "a"}]}}]},
			]
		},
	]
	want: denials: [
		{message: "the ConfigMap app has no key password"},
		{message: "the ConfigMap app has no key icon"},
		{message: "the Secret app has no key user"},
		{message: "the Secret app has no key token"},
	]
}
