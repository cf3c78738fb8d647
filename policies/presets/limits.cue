package presets

import "list"

// A rule: each container has a limit for each of #resources, or its pod has one.
ResourceLimits: {
	#resources: *["cpu", "memory"] | [...string]
	pod: _
	let ofPod = [for key, _ in *pod.spec.resources.limits | {} {key}]
	for group in [*pod.spec.containers | [], *pod.spec.initContainers | []] for c in group {
		let own = [for key, _ in *c.resources.limits | {} {key}]
		for wanted in #resources if !list.Contains(own, wanted) && !list.Contains(ofPod, wanted) {
			deny: "give the container \(*c.name | "without a name") a limit for \(wanted), in resources.limits": true
		}
	}
}
