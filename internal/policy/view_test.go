package policy

import (
	"os"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/testing/testfleet"
)

func TestARuleThatSeesAPartOfEachObjectSaysWhatItWouldOfTheWhole(t *testing.T) {
	objects := append(fleet(t, 8), manifests(t, `
{apiVersion: v1, kind: A, metadata: {name: a, labels: {owner: me}}, spec: 3}
---
{apiVersion: v1, kind: A, metadata: {name: b, labels: null}, spec: {replicas: 2, other: 1, object: {a: 1, b: 2}}}
---
{apiVersion: v1, kind: A, metadata: {name: c, labels: {}}, spec: {replicas: 2.5, other: 2}}
---
{apiVersion: v1, kind: Secret, metadata: {name: d}, stringData: {a: hunter2}}`)...)
	for source, hasView := range map[string]bool{
		oneRule(`object: metadata: labels: owner: *"platform" | string`):                                                                 true,
		oneRule(`object: spec?: replicas?: int & <2`):                                                                                    true,
		oneRule(`object: spec: other!: _`):                                                                                               true,
		oneRule(`object: spec: close({replicas: _})`):                                                                                    true,
		oneRule(`object: spec: [string]: int`):                                                                                           true,
		oneRule(`object: spec: {replicas: _, ...}`):                                                                                      true,
		oneRule(`object: _, if (*object.spec.other | 0) > 1 {warn: "\(object.kind)": true}`):                                             true,
		oneRule(`object: _, let s = object.spec, if s.other != _|_ {warn: found: true}`):                                                 true,
		oneRule(`object: _, if object.kind == "A" {object: metadata: annotations: a: "b"}`):                                              true,
		oneRule(`object: {spec: replicas?: _, copy: *spec.other | 0}`):                                                                   true,
		oneRule(`object: {spec: replicas?: _, size: *len(spec) | 0}`):                                                                    true,
		oneRule(`object: spec: {object: a?: _, copy: *object.b | 0}`):                                                                    true,
		oneRule(`object: _, for k, _ in object.metadata {warn: (k): true}`):                                                              true,
		oneRule(`object: _, warn: (object.stringData.a): true`):                                                                          true,
		oneRule(`object: _, warn: "\(len(object))": true`):                                                                               true,
		oneRule(`object: _, warn: "\(len(object.metadata.name))": true`):                                                                 true,
		oneRule(`object: _, for k, v in *object.metadata.labels | {} {warn: "\(k) \(v)": true}`):                                         true,
		oneRule(`object: _, for k, v in object.metadata if k == "name" {warn: "\(len(v))": true}`):                                       true,
		oneRule(`object: _, for v in object if v.name != _|_ {warn: (v.name): true}, warn: (*object.metadata.namespace | "none"): true`): true,
		oneRule(`object: _, for l in [*object.spec.ports | []] for p in l {warn: "\(p.port)": true}`):                                    true,
		oneRule(`object: _, for v in [*object.spec | {}] if v.other != _|_ {warn: "\(v.other)": true}`):                                  true,
		oneRule(`object: _, for v in [for w in object.metadata {w}] if v == "a" {warn: a: true}`):                                        true,
		oneRule(`pod: spec: containers: [...{imagePullPolicy: *"Always" | string, name: _, command: [name]}]`):                           true,
		oneRule(`pod: spec: containers: [...{image: =~"1$"}]`):                                                                           true,
		oneRule(`pod: spec: containers: [...{copy: *image | "", image?: _}]`):                                                            true,
		oneRule(`pod: _, for c in pod.spec.containers let d = c {warn: (d.image): true}`):                                                true,
		oneRule(`related: all: {limit: 3, objects: [...]}, for o in related.all.objects {warn: (o.metadata.name): true}`):                true,
		oneRule(`related: all: {limit: 3, objects: [...]}, warn: (related.all.objects[2].kind): true`):                                   true,
		oneRule(`related: all: {limit: 3, objects: [...{kind: "A"}]}`):                                                                   true,
		oneRule(`object: _, warn: (object["kind"]): true`):                                                                               false,
		oneRule(`O=object: _, warn: (O.kind): true`):                                                                                     false,
		oneRule(`object: O={spec?: _, copy: O.kind}`):                                                                                    false,
		oneRule(`object: _, _more`) + "\n_more: object: kind: \"A\"":                                                                     true,
		"rules: r: _more & {object: _}\n_more: {object: _, warn: (object.metadata.name): true}":                                          true,
		"rules: r: _lib.a\n_lib: a: _b & {}\n_b: object: spec?: other?: 1\n_b: object: kind: \"A\"":                                      true,
		"rules: r: object: spec?: _small\n_small: {replicas?: <2, copy: *other | 0, other?: _}":                                          true,
		"rules: r: object: spec?: #Only\n#Only: replicas?: number":                                                                       true,
		"rules: r: object: spec?: _lib.#Only.inner\n_lib: #Only: inner: replicas?: number":                                               true,
		"rules: r: object: spec?: _only\n_only: close({replicas?: number})":                                                              true,
		"rules: r: #Rule\n#Rule: {object: _, warn: (object.kind): true}":                                                                 true,
		"rules: r: #Rule\n#Rule: object: kind: string":                                                                                   false,
		"rules: r: _lib.a\n_lib: {a: object: _, [string]: object: kind: \"A\"}":                                                          false,
		"rules: r: _lib.a\n_lib: {a: object: _} & {a: object: kind: \"A\"}":                                                              false,
		"rules: r: _more\n_more: {object: _, warn: \"\\(len(object))\": true}":                                                           true,
		"rules: r: _more\n_more: M={object: _, warn: (M.object.kind): true}":                                                             false,
		oneRule(`object: _`) + "\nrules: [string]: object: kind: \"A\"":                                                                  false,
		oneRule(`object: _`) + "\nif true {rules: r: object: kind: \"A\"}":                                                               false,
		oneRule(`object: _`) + "\nrules: r: object: kind: \"A\"":                                                                         true,
		oneRule(`object: _, previous?: _, if previous == _|_ {warn: (object.metadata.name): true}`):                                      false,
	} {
		narrow, whole := mustLoad(t, sources(source, "")), mustLoad(t, sources(source, ""))
		if got := narrow.repository.rules[0].view != nil; got != hasView {
			t.Errorf("%s: has a view: %t", source, got)
		}
		whole.repository.rules[0].view = nil
		if got, want := asJSON(t, narrow.Evaluate(policydata.Input{Objects: objects})), asJSON(t, whole.Evaluate(policydata.Input{Objects: objects})); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", source, got, want)
		}
	}
}

// Guarantee: Economy.
func TestWorkloadsOfOneShapeShareEachEvaluationOfTheLibrary(t *testing.T) {
	library, err := os.ReadFile("../../hack/bench/library.cue")
	if err != nil {
		t.Fatal(err)
	}
	p := mustLoad(t, sources("-- policy.cue --\n"+string(library), ""))
	var text strings.Builder
	for app := range 20 {
		text.WriteString("---\n" + testfleet.Fleet{Apps: 20}.Manifests(app))
	}
	p.Evaluate(policydata.Input{Objects: manifests(t, text.String())})
	if len(p.lastOutcomes) > len(p.repository.rules) {
		t.Errorf("there were %d evaluations of %d rules", len(p.lastOutcomes), len(p.repository.rules))
	}
}

func TestObjectsThatLookAlikeToARuleShareAnEvaluation(t *testing.T) {
	p := mustLoad(t, sources(oneRule(`object: apiVersion: !~"alpha"`), ""))
	p.Evaluate(policydata.Input{Objects: fleet(t, 40)})
	if len(p.lastOutcomes) != 2 {
		t.Errorf("there were %d evaluations for two API versions", len(p.lastOutcomes))
	}
}
