package presets

import "list"

// A rule: each object has the labels in #labels.
RequiredLabels: {
	#labels!: [...string]
	object: _
	let present = [for key, _ in *object.metadata.labels | {} {key}]
	for wanted in #labels if !list.Contains(present, wanted) {
		deny: "add the label \(wanted)": true
	}
}
