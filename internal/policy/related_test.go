package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

const hasBudget = `rules: "has-budget": {
	match: kind: "StatefulSet"
	object: _
	related: budgets: {match: kind: "PodDisruptionBudget", objects: [...]}
	let near = [for b in related.budgets.objects if b.metadata.namespace == object.metadata.namespace {b}]
	if len(near) == 0 {deny: "add a budget to \(object.metadata.namespace)": true}
}`

const uniqueHosts = `import "gitops-ops.dev/presets", rules: hosts: presets.UniqueHosts`

func ingress(name, host string) string {
	return fmt.Sprintf("---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, namespace: a}, spec: {rules: [{host: %s}]}}\n", name, host)
}

func TestARuleSeesTheOtherObjectsThatMatch(t *testing.T) {
	wantLines(t, scenario{repository: hasBudget, objects: `
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: a}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: b}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db, namespace: a}}`}.violations(t),
		"deny policy.cue:6: add a budget to b")

	names := oneRule(`related: all: objects: [...], for o in related.all.objects {warn: (o.metadata.name): true}`)
	wantLines(t, scenario{repository: names, objects: ingress("one", "a") + ingress("two", "b")}.violations(t),
		"warn policy.cue:1: two", "warn policy.cue:1: one")
}

func TestARuleOnRelatedObjectsFailsClosed(t *testing.T) {
	objects := ingress("one", "a") + ingress("two", "b")
	for body, want := range map[string]string{
		`for o in related.r.objects if o.spec.missing == 1 {deny: a: true}`:                              "…o.spec.missing is missing",
		`let l = [for o in related.r.objects if o.spec.missing == 1 {o}], if len(l) > 0 {deny: a: true}`: "…o.spec.missing is missing",
		`if len(related.typo.objects) > 0 {deny: a: true}`:                                               "…related.typo is missing",
		`related: r: objects: [...{spec: tls: [_, ...]}]`:                                                "…related.r.objects[0].spec.tls…",
		`if object.kind == "Ingress" {related: r: match: name: "x"}`:                                     "…related may not depend on the object…",
		`if object.kind == "Ingress" {related: s: objects: [...]}`:                                       "…related may not depend on the object…",
	} {
		got := scenario{repository: oneRule(`match: name: "one", object: _, related: r: objects: [...], ` + body), objects: objects}.violations(t)
		wantLines(t, got[:min(1, len(got))], "deny "+want)
	}
	for body, want := range map[string]string{
		`related: r: {mach: kind: "A"}`:                            `…unknown field "mach"; did you mean "match"?`,
		`related: r: same: ["spec..a"]`:                            "…field path…",
		`related: r: limit: 0`:                                     "…limit must be at least 1",
		`object: _, related: r: match: name: object.metadata.name`: "…",
		`object: _, related: r: limit: object.spec.replicas`:       "…",
	} {
		got := loadProblems(t, sources(oneRule(body), ""))
		wantLines(t, got[:min(1, len(got))], "policy.cue:1: "+want)
	}
}

func TestARelatedSecretShowsItsKeysAndNoValue(t *testing.T) {
	result := scenario{
		repository: oneRule(`match: kind: "Deployment", related: s: {match: kind: "Secret", objects: [...]}
			for s in related.s.objects for key, value in s.stringData {
				warn: "\(key)=\(value) \(len(*s.metadata.annotations | {}))": true
				object: metadata: annotations: (key): value
			}, object: _`),
		objects: web + `---
{apiVersion: v1, kind: Secret, stringData: {pin: "42", password: hunter2},
 metadata: {name: s, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}}`,
	}.run(t)
	wantLines(t, violationLines(result), "warn …: password=(redacted) 0", "warn …: pin=(redacted) 0")
	if text := asJSON(t, result.Decisions[0]); strings.Contains(text, "hunter2") {
		t.Errorf("the value was copied: %s", text)
	}
}

func TestASecretFieldOfARelatedObjectIsComparedAndNeverShown(t *testing.T) {
	objects := manifests(t, ingress("one", "hidden.example")+ingress("two", "hidden.example")+"---"+web)
	for i := range 2 {
		objects[i] = objects[i].WithSecretFields(object.Path{{Key: "spec"}, {Key: "rules"}, {Items: true}, {Key: "host"}})
	}
	p := mustLoad(t, sources(uniqueHosts+`
		rules: copy: {match: kind: "Deployment", object: _, related: i: {limit: 1, objects: [...]}
		for i in related.i.objects {
			object: metadata: annotations: {host: "www." + i.spec.rules[0].host, by: "policy"}
			warn: "at \(i.spec.rules[0].host)": true
		}}`, ""))
	result := p.Evaluate(policydata.Input{Objects: objects})
	wantLines(t, violationLines(result),
		"deny …: the Ingress a/two has the host (redacted) too", "deny …: the Ingress a/one has the host (redacted) too", "warn …: at (redacted)")
	if got := fmt.Sprint(result.Decisions[2].Object.SecretFields); got != "[metadata.annotations.host]" {
		t.Errorf("the secret fields are %s", got)
	}
}

func TestARepositoryCannotHideAFieldFromThePlatformsRelationsByAddingIt(t *testing.T) {
	const bare = "---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, namespace: a}}\n"
	wantLines(t, scenario{
		platform:   uniqueHosts,
		repository: oneRule(`object: spec: rules: [{host: "same"}]`),
		objects:    fmt.Sprintf(bare+bare, "one", "two"),
	}.violations(t), "deny …a/two has the host same too", "deny …a/one has the host same too")
}

// Guarantee: Economy.
func TestACommitEvaluatesTheObjectsThatItChangesAndThoseRelatedToThem(t *testing.T) {
	for _, layers := range []Sources{
		sources(uniqueHosts, ""),
		sources(oneRule(`object: metadata: labels: team: "a"`), uniqueHosts),
	} {
		p := mustLoad(t, layers)
		var cache ResultCache
		var asked, denied []int
		for _, first := range []string{"h0", "new", "h7", "h0"} {
			text := ingress("i0", first)
			for i := 1; i < 50; i++ {
				text += ingress(fmt.Sprint("i", i), fmt.Sprint("h", i))
			}
			most := 0
			result, _ := cache.Evaluate(p.Digest(), policydata.Input{Objects: manifests(t, text)}, func(input policydata.Input) (policydata.Result, error) {
				most = max(most, len(input.Objects))
				return p.Evaluate(input), nil
			})
			asked, denied = append(asked, most), append(denied, len(result.Violations))
		}
		if !slices.Equal(asked, []int{50, 1, 2, 2}) || !slices.Equal(denied, []int{0, 0, 2, 0}) {
			t.Errorf("the policy was given %v objects, and denied %v", asked, denied)
		}
	}
}

func BenchmarkUniqueHosts(b *testing.B) {
	for _, size := range []int{500, 2000, 8000} {
		for name, hosts := range map[string]int{"distinct": size, "same": 1} {
			var text strings.Builder
			for i := range size {
				text.WriteString(ingress(fmt.Sprint("i", i), fmt.Sprint("h", i%hosts)))
			}
			input := policydata.Input{Objects: manifests(b, text.String())}
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for b.Loop() {
					mustLoad(b, sources(uniqueHosts, "")).Evaluate(input)
				}
			})
		}
	}
}
