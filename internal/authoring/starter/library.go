package starter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// suggestLibraryRules offers the rules of the library that the folder passes already.
func (inv *inventory) suggestLibraryRules(ctx context.Context, base baseline) (suggestions []suggestion) {
	for _, rule := range slices.Concat(loadCatalog().library, inv.rulesWithParameters()) {
		if inv.usedNames[policyName{"rules", rule.Name}] {
			continue
		}
		candidate := suggestion{
			Finding: Finding{What: fmt.Sprintf("rule %q: %s", rule.Name, rule.Title), Active: true, IsOfLibrary: true},
			comment: "The folder passes this rule of the library already: " + rule.Title + ".",
			code:    fmt.Sprintf("rules: %s: presets.%s", formatLabel(rule.Name), rule.Preset),
		}
		if base.firstNewProblem(ctx, []suggestion{candidate}) == "" {
			inv.reserveName("rules", rule.Name)
			suggestions = append(suggestions, candidate)
		}
	}
	return suggestions
}

// rulesWithParameters returns the rules whose parameters can be read off the folder's workloads.
func (inv *inventory) rulesWithParameters() (rules []libraryRule) {
	var workloads []object.Object
	for _, decision := range inv.all {
		// What a secret field holds must not be copied into the policy.
		if o := decision.Object; len(kinds.PodTemplates(o)) > 0 {
			o.Content = o.ReplaceSecretFields(func(any) any { return nil })
			workloads = append(workloads, o)
		}
	}
	if registries := registriesOf(workloads); len(registries) > 0 {
		rules = append(rules, libraryRule{
			Name:   "allowed-registries",
			Preset: "AllowedRegistries & {#registries: " + formatStrings(registries) + "}",
			Title:  "each image is from a registry that is in use today",
		})
	}
	if labels := commonLabels(workloads); len(labels) > 0 {
		rules = append(rules, libraryRule{
			Name:   "required-labels",
			Preset: "RequiredLabels & {#labels: " + formatStrings(labels) + ", pod: _}",
			Title:  "each workload has the labels that all have today",
		})
	}
	return rules
}

var imagePaths = []object.Path{
	{{Key: "pod"}, {Key: "spec"}, {Key: "containers"}, {Items: true}, {Key: "image"}},
	{{Key: "pod"}, {Key: "spec"}, {Key: "initContainers"}, {Items: true}, {Key: "image"}},
}

func registriesOf(workloads []object.Object) []string {
	registries := map[string]bool{}
	for _, o := range workloads {
		for _, path := range imagePaths {
			for _, image := range kinds.ValuesAt(o, path) {
				host, _, hasFolder := strings.Cut(object.String(image), "/")
				if !hasFolder || (!strings.ContainsAny(host, ".:") && host != "localhost") {
					host = "docker.io"
				}
				registries[host] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(registries))
}

func commonLabels(workloads []object.Object) (common []string) {
	uses := map[string]int{}
	for _, o := range workloads {
		for key := range object.Map(o.Content, "metadata", "labels") {
			uses[key]++
			if uses[key] == len(workloads) {
				common = append(common, key)
			}
		}
	}
	slices.Sort(common)
	return common
}

func formatStrings(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
