package policy

import "gitops-ops.dev/presets"

// The only file that Flux would not have. The StatefulSet that it matches comes out of the chart.
groups: etcd: presets.Etcd & {
	members: [{match: {kind: "StatefulSet", name: "etcd"}}]
}
