// Package starter holds what `gitops-ops policy init` recognises in a repository, and what it says of each.
package starter

// A product whose workloads make a group. The first that matches a workload takes it.
//
// Its patterns are tried on each container, described by:
//
//	kind, name, labels  of the workload, and of its pods
//	image               without its registry, folders, tag and digest
//	ports               the numbers that it declares
//	settings            a line for each word of its command, each NAME=value of its environment, and each
//	                    key=value of the ConfigMaps that its pod reads
#System: {
	title:  string
	preset: string
	match: {...}

	// The workloads that vote. Without it none does.
	voter?: {...}

	// What proves that the preset's checks will be answered. Without it the group is written commented out.
	sure?: {...}

	// Whether several StatefulSets of one namespace and release are one system.
	spans: *false | bool

	// The names of the port that the preset asks, and its default number.
	port?: {names: [...string], default: int}

	// Whether the preset runs commands, and so has #container.
	execs: *false | bool

	// What to check before declaring it.
	advice: string
}

let stateful = "StatefulSet" | "Pod"

systems: [...#System] & [{
	title:  "etcd"
	preset: "Etcd"
	match: {kind: stateful, image: "etcd"}
	voter: {}
	sure: {
		kind:     "StatefulSet"
		settings: =~#"(?im)listen[-_]client[-_]urls[=:\s]+["']?http://(0\.0\.0\.0|\[::\]):2379["']?(\s|$)"#
	}
	port: {names: ["client"], default: 2379}
	advice: "The preset asks /health and /metrics over plain HTTP, on the pod's loopback address. Set #tls if the client port has TLS, or #port to that of --listen-metrics-urls and #clientPort. Set #joinAndLeave to false if the pods add and remove themselves."
}, {
	title:  "OpenSearch"
	preset: "OpenSearch"
	match: {kind: stateful, image: "opensearch"}
	// A node with no roles set has them all.
	voter: {settings: =~#"(?im)node[._]roles[=:][^\n]*(cluster_manager|master)"#} | {settings: !~#"(?i)node[._]roles[=:]"#}
	spans: true
	port: {names: ["http"], default: 9200}
	advice: "Check that the voters are the nodes that may become cluster manager. With the security plugin, set #secretRef; #tls has the certificate checked."
}, {
	title:  "Kafka"
	preset: "Kafka"
	match: {kind: stateful, image: "kafka" | "cp-kafka" | "cp-server"}
	voter: settings: =~#"(?im)process[._]roles[=:][^\n]*controller"#
	spans:  true
	execs:  true
	advice: "The preset is for KRaft. Check that the voters are the controllers, and set #bin, #bootstrapServer and #firstControllerID where the defaults do not fit; for TLS or SASL, #commandConfig."
}, {
	title:  "Ceph's monitors"
	preset: "CephMon"
	match: {kind: "Deployment", image: "ceph" | "daemon"} & ({ports: [3300]} | {ports: [6789]} | {settings: =~#"(?m)(^|/)ceph-mon$"#})
	voter: {}
	execs:  true
	advice: "Each monitor needs the strategy Recreate, its id in the pod label that #idLabel names, and a client key that #command finds."
}, {
	title:  "ZooKeeper"
	preset: "ZooKeeper"
	match: {kind: stateful, image: "zookeeper" | "cp-zookeeper"}
	voter: settings: !~#"(?i)peer_?type[=:]\s*observer"#
	port: {names: ["admin", "admin-server", "http-admin"], default: 8080}
	advice: "The preset needs the AdminServer, which some images switch off."
}, {
	title:  "Redis"
	preset: "Redis"
	match: {kind: stateful, image: "redis" | "redis-sentinel"} & ({ports: [26379]} | {settings: =~"(?i)sentinel"})
	voter: {}
	advice: "The preset is for one primary and its replicas under Sentinel. Set #masterName, and #container if the server is not the pod's first. Set #passwordFrom if the password is not where the usual charts put it."
}, {
	title:  "Patroni"
	preset: "Patroni"
	match: {kind: stateful} & ({image: =~"^(patroni|spilo)"} | {settings: =~"(?m)^PATRONI_"})
	port: {names: ["patroni", "restapi"], default: 8008}
	advice: "A pod's name must be its Patroni name. Set #secretRef if the REST API needs a login, and #tls if it has TLS."
}]

// The pod label that tells two installations in one namespace apart.
releaseLabel: "app.kubernetes.io/instance"

// Custom resources whose operator runs the pods, which carry the resource's name in this label.
owners: [{
	title:  "OpenSearch under its operator"
	preset: "OpenSearch"
	match: kind: "OpenSearchCluster"
	label:  "opster.io/opensearch-cluster"
	advice: "The operator restarts the pods, and the checks hold back a change to the resource. Check the label, give the entry its size, and set #tls and #secretRef."
}]

// Objects for which someone writes a Secret with ca.crt, tls.crt and tls.key. Those of one issuer share a root.
issuers: [{
	title: "cert-manager"
	match: {apiVersion: =~"^cert-manager\\.io/", kind: "Certificate"}
	unless: spec: isCA: true
	secret: "spec.secretName"
	issuer: "spec.issuerRef.name"
	advice: "It needs ca.crt in the Secret, which a public issuer such as ACME does not write."
}]

// Registrations whose caBundle someone else keeps.
injected: [for from in ["inject-ca-from", "inject-ca-from-secret"] {metadata: annotations: "cert-manager.io/\(from)": string}]

// Registrations whose backend is given a rule.
servers: [{
	title:  "an aggregated API server"
	preset: "AggregatedAPIServer"
	match: {apiVersion: =~"^apiregistration\\.k8s\\.io/", kind: "APIService"}
	advice: "This restarts it when the cluster's front-proxy CA changes; declaring it restarts nothing. Drop it if the server reloads that CA by itself."
}]

// The library's rules that need no parameter. Each is offered if it applies to an object of the folder, and all pass.
library: [{
	name:   "pinned-images"
	preset: "PinnedImages"
	title:  "no image has a tag that moves"
}, {
	name:   "resource-limits"
	preset: "ResourceLimits"
	title:  "each container has limits for cpu and memory"
}, {
	name:   "pod-security"
	preset: "PodSecurityRestricted"
	title:  "pods meet Pod Security's restricted level"
}, {
	name:   "pod-security"
	preset: "PodSecurityBaseline"
	title:  "pods meet Pod Security's baseline level"
}, {
	name:   "disruption-budgets"
	preset: "DisruptionBudgets"
	title:  "each workload with several replicas has a PodDisruptionBudget"
}, {
	name:   "unique-hosts"
	preset: "UniqueHosts"
	title:  "no two Ingresses share a host"
}, {
	name:   "service-selectors"
	preset: "ServiceSelectors"
	title:  "each Service selects a workload"
}, {
	name:   "config-keys"
	preset: "ConfigKeys"
	title:  "each key that a pod takes from a ConfigMap or Secret is there"
}]

// A rule to start from.
example: {
	comment: "A rule denies a revision, adds defaults, orders objects or says when one is healthy. This one gives workloads a default."
	code: """
		rules: "short-history": {
			match: kind: "Deployment" | "StatefulSet" | "DaemonSet"
			object: spec: revisionHistoryLimit: *3 | int
		}
		"""
}
