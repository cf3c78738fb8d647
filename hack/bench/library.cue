// Every rule of the library, with parameters that the fleet passes.
package policy

import "gitops-ops.dev/presets"

rules: {
	"required-labels": presets.RequiredLabels & {#labels: ["app"], match: kind: "Deployment"}
	"allowed-registries": presets.AllowedRegistries & {#registries: ["lab.local"]}
	"resource-limits": presets.ResourceLimits & {#resources: ["memory"]}
	"pinned-images":      presets.PinnedImages
	"baseline":           presets.PodSecurityBaseline
	"restricted":         presets.PodSecurityRestricted
	"disruption-budgets": presets.DisruptionBudgets
	"unique-hosts":       presets.UniqueHosts
	"service-selectors":  presets.ServiceSelectors
	"config-keys":        presets.ConfigKeys
}
