package policy

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

const importPresets = "import \"gitops-ops.dev/presets\"\n"

func TestASlipThatWouldWeakenARuleIsALoadError(t *testing.T) {
	for policy, want := range map[string]string{
		importPresets + `rules: r: presets.PinnedImages & {#digests: true}`:          "no parameter #digests; it has #digest, #moving",
		importPresets + "rules: r: presets.PinnedImages\nrules: r: #labels: []":      "no parameter #labels",
		importPresets + `rules: r: {presets.UniqueHosts, #hosts: []}`:                "no parameter #hosts; it has none",
		importPresets + `groups: g: presets.Etcd & {#prot: 1}`:                       "no parameter #prot",
		oneRule(`pod: containers: [...{image: =~"^a/"}]`):                            `unknown field "containers"; a pod has metadata and spec`,
		oneRule(`pod: spec: container: [...{image: =~"^a/"}]`):                       `did you mean "containers"?`,
		oneRule(`pod: spec: containers: [...{securityContext?: privleged?: false}]`): `did you mean "privileged"?`,
	} {
		if got := strings.Join(loadProblems(t, sources(policy, "")), "\n"); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", policy, got, want)
		}
	}
	mustLoad(t, sources(importPresets+`rules: r: presets.PinnedImages & {#tag: "edge", #moving: [#tag]}`, ""))
	mustLoad(t, sources(oneRule(`pod: spec: containerConcurrency?: <10`), ""))
}

func TestARelationThatCanFindNothingIsNamed(t *testing.T) {
	input := policydata.Input{Objects: manifests(t, "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {rules: [{host: a}]}}")}
	for relation, want := range map[string]string{
		`match: kind: "Ingress", same: ["spec.rules[*].host"]`: "",
		`match: kind: "ingress", same: ["spec.rules[*].host"]`: "its match fits no object",
		`match: kind: "Ingress", same: ["spec.rules.host"]`:    "no object has spec.rules.host",
		`match: kind: "Ingress", namedBy: ["spec.nme"]`:        "no object has spec.nme",
		`match: kind: "Ingress", selecting: "spec.selektor"`:   "no object has spec.selektor",
		`match: kind: "Ingress", selectedBy: "spec.selektor"`:  "no object has spec.selektor",
	} {
		p := mustLoad(t, sources(oneRule(`related: others: {`+relation+`}`), ""))
		got := p.Unmatched(input, p.Evaluate(input))
		if (want == "") != (len(got) == 0) || !strings.Contains(got.Error(), want) {
			t.Errorf("%s: got %v, want %q", relation, got, want)
		}
	}
}
