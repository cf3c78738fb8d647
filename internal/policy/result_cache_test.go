package policy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
)

// dependentRules has a rule for each way in which one object's judgement can depend on something else.
var dependentRules = []string{
	pinnedImages,
	`rules: order: {match: {kind: "Deployment", name: "a"}, after: [{labels: tier: "1"}], notAfter: [{kind: "Service"}]}`,
	`rules: restarts: {match: name: "b", restartOn: [{kind: "ConfigMap", name: "c"}]}`,
	`rules: renamed: {match: {kind: "Deployment", name: "c"}, replaces: {match: {kind: "Deployment", name: "a"}}}`,
	`rules: fresh: {match: kind: "ConfigMap", previous?: _, if previous == _|_ {warn: new: true}}`,
	`rules: resized: {match: kind: "Deployment", onChange: ["spec.revisionHistoryLimit", "spec.replicas"], warn: resized: true}`,
	`rules: again: {match: {kind: "Deployment", name: "b"}, recreate: true}`,
	`groups: g: members: [{match: {kind: "Deployment", labels: tier: "0"}}]`,
	oneDomain(""),
	`rules: peers: {match: kind: "Deployment", related: p: {match: kind: "Deployment", same: ["metadata.labels.tier"], objects: [...]},
		for o in related.p.objects {warn: "\(o.metadata.name) has \(o.spec.replicas)": true}, prune: len(related.p.objects) == 0}`,
	`rules: selected: {match: kind: "Service", related: p: {selectedBy: "spec.selector", limit: 1, objects: [...]},
		for o in related.p.objects {object: metadata: labels: owner: o.metadata.name}}`,
	`rules: owned: {match: {kind: "ConfigMap", labels: tier: "1"}, object: metadata: labels: owner: "a"}`,
	`rules: excused: {match: name: "a", waive: ["deny-b"], until: "2027-01-10"}, rules: "deny-b": {match: labels: tier: "2", deny: b: true}`,
}

// dependentPlatform relates objects by a label that only the repository's rules add.
const dependentPlatform = `rules: owners: {
	match: labels: owner: string
	related: p: {same: ["metadata.labels.owner"], objects: [...]}
	for o in related.p.objects {warn: "\(o.kind) \(o.metadata.name)": true}
}`

func TestTheResultCacheChangesNoResult(t *testing.T) {
	roots := []*testpki.Issued{testpki.Root("one", testpki.Options{}), testpki.Root("two", testpki.Options{})}
	skipped := 0
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		rules := slices.DeleteFunc(slices.Clone(dependentRules), func(string) bool { return random.IntN(2) == 0 })
		p := mustLoad(t, sources(strings.Join(rules, "\n"), []string{"", dependentPlatform}[seed%2]))
		var cache ResultCache
		written, applied := map[string]string{}, map[object.ID]object.Object{}
		for step := range 25 {
			for range max(random.IntN(3), 20-20*step) {
				place, manifest := randomManifest(random, roots)
				written[place] = manifest
			}
			var text strings.Builder
			for _, place := range slices.Sorted(maps.Keys(written)) {
				text.WriteString(written[place])
			}
			input := inputAfter(manifests(t, text.String()), applied, random)
			input.Now = time.Date(2027, 1, step, 0, 0, 0, 0, time.UTC)
			spared := 0
			got, _ := cache.Evaluate(p.Digest(), input, func(narrow policydata.Input) (policydata.Result, error) {
				spared = len(input.Objects) - len(narrow.Objects)
				return p.Evaluate(narrow), nil
			})
			skipped += spared
			want := p.Evaluate(input)
			got.Dependencies, want.Dependencies = nil, nil
			if asJSON(t, got) != asJSON(t, want) {
				t.Fatalf("seed %d, step %d, with\n%s\ngot  %s\nwant %s", seed, step, strings.Join(rules, "\n"), asJSON(t, got), asJSON(t, want))
			}
			for _, decision := range want.Decisions {
				if random.IntN(4) > 0 {
					applied[decision.Object.ID()] = decision.Object
				}
			}
		}
	}
	if skipped < 3000 {
		t.Errorf("only %d judgements were spared, so this proves little", skipped)
	}
}

// randomManifest returns "" for an object that is to go.
func randomManifest(random *rand.Rand, roots []*testpki.Issued) (place, manifest string) {
	kind, name := []string{"Deployment", "Deployment", "Service", "ConfigMap", "roots"}[random.IntN(5)], string(rune('a'+random.IntN(3)))
	head := fmt.Sprintf("---\n{kind: %s, metadata: {name: %s, namespace: shop, labels: {tier: '%d'}}, ", kind, name, random.IntN(3))
	switch kind {
	case "Deployment":
		manifest = head + fmt.Sprintf(`apiVersion: apps/v1, spec: {replicas: %d, selector: {matchLabels: {app: a%d}},
  template: {metadata: {labels: {app: a, v: v%d}}, spec: {containers: [{name: c, image: "i:%s"}], volumes: [{configMap: {name: %s}}]}}}}`+"\n",
			random.IntN(2), random.IntN(5)/4, random.IntN(2), []string{"1", "2", "latest"}[random.IntN(3)], []string{"c", "roots"}[random.IntN(2)])
	case "Service":
		manifest = head + fmt.Sprintf("apiVersion: v1, spec: {selector: {v: v%d}, ports: [{port: 8%d}]}}\n", random.IntN(2), random.IntN(2))
	case "ConfigMap":
		manifest = head + fmt.Sprintf("apiVersion: v1, data: {a: b%d}}\n", random.IntN(2))
	default:
		name, manifest = "", bundleOf([]string{roots[0].PEM, roots[1].PEM, "broken"}[random.IntN(3)])
	}
	if random.IntN(5) == 0 {
		manifest = ""
	}
	return kind + name, manifest
}

func inputAfter(objects []object.Object, applied map[object.ID]object.Object, random *rand.Rand) policydata.Input {
	input, rendered := policydata.Input{Objects: objects, Previous: map[object.ID]object.Object{}, Absent: map[object.ID]bool{}}, byID(objects)
	for _, id := range slices.SortedFunc(maps.Keys(applied), object.ID.Compare) {
		switch {
		case rendered[id].Content != nil:
			input.Previous[id], input.Absent[id] = applied[id], random.IntN(8) == 0
		case random.IntN(3) == 0:
			delete(applied, id)
		default:
			input.Departed = append(input.Departed, applied[id])
		}
	}
	return input
}

// Guarantee: Economy.
func TestACommitThatChangesOneObjectHasOneEvaluated(t *testing.T) {
	p := mustLoad(t, sources(pinnedImages+`, rules: named: object: metadata: name: !~"^tmp-", rules: order: {match: kind: "Service", after: [{kind: "ConfigMap"}]}`, ""))
	var cache ResultCache
	var asked []int
	previous := map[object.ID]object.Object{}
	for _, level := range []string{"info", "debug", "error"} {
		objects := fleet(t, 40)
		object.Set(objects[1].Content, level, "data", "level")
		result, _ := cache.Evaluate(p.Digest(), policydata.Input{Objects: objects, Previous: maps.Clone(previous)}, func(input policydata.Input) (policydata.Result, error) {
			asked = append(asked, len(input.Objects))
			return p.Evaluate(input), nil
		})
		for _, decision := range result.Decisions {
			previous[decision.Object.ID()] = decision.Object
		}
	}
	if !slices.Equal(asked, []int{40, 1, 1}) {
		t.Errorf("the policy was given %v objects", asked)
	}
}
