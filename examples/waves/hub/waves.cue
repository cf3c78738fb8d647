// Package waves makes a Sync for each cluster. A wave takes what has stayed healthy in all clusters of the one before.
package waves

_waves: [
	{clusters: ["canary"]},
	{clusters: ["eu-1"], soak: "1h"},
	{clusters: ["us-1", "us-2"], soak: "24h"},
]

objects: [for i, wave in _waves for cluster in wave.clusters {
	apiVersion: "gitops-ops.dev/v1alpha1"
	kind:       "Sync"
	metadata: {name: cluster, namespace: "gitops-ops-system"}
	spec: {
		path: "apps"
		kubeConfig: secretRef: name:    cluster
		postBuild: substitute: CLUSTER: cluster
		rollback: "OnFailure"
		if i > 0 {
			dependsOn: [for earlier in _waves[i-1].clusters {name: earlier, healthyFor: wave.soak}]
		}
	}
}]
