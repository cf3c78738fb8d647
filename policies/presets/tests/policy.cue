// The presets as a user would declare them, for the cases beside this file. Each group takes the workloads of its own namespace.
package policy

import "gitops-ops.dev/presets"

groups: [Name=string]: members: *[{match: namespace: Name}] | [...]

let secure = {#port: "admin", #tls: secretRef: name: "tls"}
let login = {#secretRef: name: "login"}

groups: {
	etcd:       presets.Etcd
	"etcd-tls": presets.Etcd & secure
	"etcd-given": presets.Etcd & {#port: 2381, #clientPort: "client", #clientTLS: {}, #peerURL: "https://peer-{name}:7001"}
	"etcd-alone": presets.Etcd & {#joinAndLeave: false}
	"etcd-uncounted": presets.Etcd & {voters: when: false}
	"kafka-uncounted": presets.Kafka & {voters: when: false, members: [{match: namespace: "kafka-uncounted", voter: true}]}
	zookeeper:       presets.ZooKeeper
	"zookeeper-tls": presets.ZooKeeper & secure
	patroni:         presets.Patroni
	"patroni-tls": presets.Patroni & secure & login & {#maxLag: "1MB"}
	ceph: presets.CephMon
	"ceph-given": presets.CephMon & {#container: "server", #command: ["given"], #idLabel: "mon"}
	redis: presets.Redis
	"redis-given": presets.Redis & {#container: "server", #command: ["given"], #port: 7000, #passwordFrom: ["GIVEN", "/given"]}
	"redis-no-shell": presets.Redis & {#passwordFrom: [], #sentinelHost: "sentinels"}

	opensearch: presets.OpenSearch & {
		members: [{match: {namespace: "opensearch", name: "managers"}, voter: true}, {match: {namespace: "opensearch", name: "data"}}]
	}
	"opensearch-tls": presets.OpenSearch & secure & login & {#otherNodes: 2, members: [{match: namespace: "opensearch-tls", voter: true}]}

	kafka: presets.Kafka & {
		#firstControllerID: 100
		members: [{match: {namespace: "kafka", name: "brokers"}}, {match: {namespace: "kafka", name: "controllers"}, voter: true}]
	}
	"kafka-given": presets.Kafka & {
		#container:     "server"
		#commandConfig: "given"
		members: [{match: namespace: "kafka-given", voter: true}]
	}
}

rules: aggregated: presets.AggregatedAPIServer & {match: name: "metrics"}

// A StatefulSet in the group of that name.
_set: {
	#group:     string
	apiVersion: "apps/v1"
	kind:       "StatefulSet"
	metadata: {namespace: #group, name: *"db" | string}
	spec: replicas: *3 | int
}

_secureRequest: http: {port: "admin", scheme: "https", tls: secretRef: name: "tls"}

// Each rule of the library takes the objects of its own namespace.
let library = {
	labels: presets.RequiredLabels & {#labels: ["team", "app.kubernetes.io/name"]}
	registries: presets.AllowedRegistries & {#registries: ["example.com", "ghcr.io/ours/", "docker.io/library"]}
	pinned: presets.PinnedImages
	digests: presets.PinnedImages & {#digest: true}
	limits:     presets.ResourceLimits
	baseline:   presets.PodSecurityBaseline
	restricted: presets.PodSecurityRestricted
	budgets:    presets.DisruptionBudgets
	hosts:      presets.UniqueHosts
	services:   presets.ServiceSelectors
	keys:       presets.ConfigKeys
}
for name, preset in library {
	rules: (name): preset & {match: namespace: name}
}
