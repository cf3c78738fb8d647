package policy

import (
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const workloadsOfEachShape = `
{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: bad}]}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {template: {spec: {containers: [{name: c, image: bad}]}}}}
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: c, image: bad}]}}}}}}
---
{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: a}, spec: {headGroupSpec: {template: {spec: {containers: [{name: c, image: good}]}}},
  workerGroupSpecs: [{template: {spec: {containers: []}}}, {template: {spec: {containers: [{name: c, image: bad}]}}}]}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: a}, spec: {workloadRef: {name: a}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`

func TestARuleWithPodJudgesEachTemplateWhereItsKindKeepsIt(t *testing.T) {
	wantLines(t, scenario{repository: oneRule(`pod: spec: containers: [...{image: "good"}]`), objects: workloadsOfEachShape}.violations(t),
		"deny policy.cue:1: spec.containers[0].image: …",
		"deny policy.cue:1: spec.template.spec.containers[0].image: …",
		"deny policy.cue:1: spec.jobTemplate.spec.template.spec.containers[0].image: …",
		"deny policy.cue:1: spec.workerGroupSpecs[1].template.spec.containers[0].image: …")
}

func TestARuleWithPodAddsToEachTemplate(t *testing.T) {
	result := scenario{repository: oneRule(`pod: spec: priorityClassName: *"low" | string`), objects: workloadsOfEachShape}.run(t)
	for i, want := range map[int]string{0: "spec", 2: "spec.jobTemplate.spec.template.spec", 3: "spec.workerGroupSpecs[*].template.spec"} {
		path, _ := object.ParsePath(want + ".priorityClassName")
		if values := path.Values(result.Decisions[i].Object.Content); len(values) == 0 || values[len(values)-1] != "low" {
			t.Errorf("%s has %v", path, values)
		}
	}
	if len(result.Additions) != 6 {
		t.Errorf("added %v", result.Additions)
	}
}

func TestPodUnderAConditionMustBeDeclared(t *testing.T) {
	const conditional = `object: _, if object.spec.replicas > 1 {pod: spec: hostname: "a"}`
	wantLines(t, scenario{repository: oneRule(conditional)}.violations(t), "deny …also write pod: _ outside it")
	wantLines(t, scenario{repository: oneRule("pod: _, " + conditional)}.violations(t))
}

func TestADefinitionThatRefusesAFieldSaysWhyAndWhatToWrite(t *testing.T) {
	const rule = "rules: r: pod: spec: containers: [...#Container]\n"
	wantLines(t, scenario{repository: rule + "#Container: image: string"}.violations(t),
		"deny …containers[0].name: field not allowed; a #Definition … is closed…hidden field (_name), or write ...…",
		"deny …containers[1].name: field not allowed; …")
	wantLines(t, scenario{repository: rule + "#Container: {image: string, ...}"}.violations(t))
}

func TestOnlyWithPassesOverAnObjectThatLacksTheFields(t *testing.T) {
	wantLines(t, scenario{repository: oneRule(`onlyWith: ["spec.paused", "pod.spec.volumes"], deny: a: true`)}.violations(t))
	wantLines(t, scenario{repository: oneRule(`onlyWith: ["spec.paused", "pod.spec.containers[*].image"], deny: a: true`)}.violations(t), "deny …: a")
}
