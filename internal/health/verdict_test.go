package health

import (
	"fmt"
	"strings"
	"testing"

	"cuelang.org/go/cue/cuecontext"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// These are the states that are hard to hold still in a cluster. test/sync and test/e2e meet the rest there.

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var content map[string]any
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

func live(t *testing.T, kind, spec, status string) map[string]any {
	apiVersion := map[string]string{"Pod": "v1", "PersistentVolumeClaim": "v1", "Widget": "example.com/v1"}[kind]
	if apiVersion == "" {
		apiVersion = "apps/v1"
	}
	return parse(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x, uid: set, generation: 2}, spec: {%s}, status: {%s}}", apiVersion, kind, spec, status))
}

func TestVerdicts(t *testing.T) {
	const seen = "observedGeneration: 2, "
	for _, test := range []struct {
		kind, spec, status string
		health             plan.Health
		detail             string
	}{
		{"Deployment", "replicas: 0", "", plan.Progressing, "not yet seen"},
		{"Deployment", "replicas: 0", seen, plan.Healthy, ""},
		{"Deployment", "replicas: 1", "observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1", plan.Progressing, "not yet seen"},
		{"Deployment", "replicas: 1", seen + "replicas: 2, updatedReplicas: 1, availableReplicas: 1", plan.Progressing, "replace 1 old one"},
		{"Deployment", "replicas: 1, paused: true", seen + "replicas: 1, availableReplicas: 1", plan.Progressing, "paused"},
		{"Deployment", "replicas: 1", seen + `conditions: [{type: ReplicaFailure, status: "True", message: exceeded quota}]`, plan.Progressing, "exceeded quota"},
		{"Deployment", "replicas: 1", seen + "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded, lastUpdateTime: \"2026-01-01T00:00:00Z\"}]", plan.Failing, "0 of 1 pods updated"},
		{"StatefulSet", "replicas: 2, updateStrategy: {type: OnDelete}", seen + "replicas: 2, readyReplicas: 2, updatedReplicas: 1", plan.Progressing, "OnDelete"},
		{"StatefulSet", "replicas: 2, updateStrategy: {type: OnDelete}", seen + "replicas: 2, readyReplicas: 2, updatedReplicas: 2, currentRevision: a, updateRevision: b", plan.Healthy, ""},
		{"StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}", seen + "replicas: 3, readyReplicas: 3, updatedReplicas: 1", plan.Healthy, ""},
		{"StatefulSet", "replicas: 1", seen + "replicas: 2, readyReplicas: 2, updatedReplicas: 2", plan.Progressing, "scaling down"},
		{"StatefulSet", "replicas: 1, minReadySeconds: 9", seen + "replicas: 1, readyReplicas: 1, updatedReplicas: 1", plan.Progressing, "0 of 1 pods available"},
		{"DaemonSet", "", seen + "desiredNumberScheduled: 0", plan.Healthy, ""},
		{"DaemonSet", "", seen + "desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2", plan.Progressing, "1 of 2 pods updated"},
		{"Pod", "", "phase: Succeeded", plan.Healthy, ""},
		{"Pod", "", "phase: Failed, containerStatuses: [{name: c, state: {terminated: {reason: OOMKilled, exitCode: 137, message: private}}}]", plan.Failing, "container c: OOMKilled, exit status 137"},
		{"Pod", "", "phase: Pending, initContainerStatuses: [{name: i, state: {waiting: {reason: ErrImagePull}}}]", plan.Progressing, "container i: ErrImagePull"},
		{"PersistentVolumeClaim", "", "phase: Lost", plan.Failing, "lost"},
		{"Widget", "", "", plan.Healthy, ""},
		{"Widget", "", "conditions: 7", plan.Healthy, ""},
		{"Widget", "", `conditions: [{type: Stalled, status: "True", message: no quota}]`, plan.Failing, "no quota"},
		{"Widget", "", `observedGeneration: 1, conditions: [{type: Ready, status: "False", reason: Old, observedGeneration: 1}]`, plan.Progressing, "not yet seen"},
		{"Widget", "", `observedGeneration: 1, conditions: [{type: Ready, status: "False", reason: New, observedGeneration: 2}]`, plan.Progressing, "New"},
		{"Widget", "", `phase: Failed`, plan.Failing, "Failed"},
		{"Widget", "", `state: error, message: no disk`, plan.Progressing, "no disk"},
		{"Widget", "", `phase: Provisioning`, plan.Progressing, "Provisioning"},
		{"Widget", "", `health: {status: Degraded}`, plan.Progressing, "Degraded"},
		{"Widget", "", `state: CreateFailed`, plan.Progressing, "CreateFailed"},
		{"Widget", "", `phase: CrashLoopBackOff`, plan.Progressing, "BackOff"},
		{"Widget", "", `state: NoErrors, error: "", status: done with 0 errors`, plan.Healthy, ""},
		{"Widget", "", `error: cannot connect`, plan.Progressing, "cannot connect"},
		{"Widget", "", `ready: "False"`, plan.Progressing, "ready"},
		{"Widget", "", `conditions: {Ready: {status: "False"}}`, plan.Progressing, "Ready"},
		{"Widget", "", `ready: false`, plan.Progressing, "ready"},
		{"Widget", "", `conditions: [{type: Ready, status: "True"}, {type: Synced, status: "False", reason: Denied}]`, plan.Progressing, "Denied"},
		{"Widget", "", `conditions: [{type: Ready, status: false}]`, plan.Progressing, "Ready"},
		{"Widget", "", `conditions: [{type: Ready, status: "False", lastTransitionTime: 7, reason: 7}]`, plan.Progressing, ""},
		{"Widget", "", `conditions: [{type: Synced, status: "False", observedGeneration: 1}]`, plan.Progressing, "not yet seen"},
		{"Widget", "", `observedGeneration: "1", phase: Healthy`, plan.Progressing, "not yet seen"},
		{"Widget", "", `observedGeneration: "2", phase: Healthy`, plan.Healthy, ""},
		{"Widget", "", `observedGeneration: "2", phase: Degraded`, plan.Progressing, "Degraded"},
		{"Widget", "", `observedGeneration: 5b8f, conditions: [{type: Available, status: "False"}]`, plan.Progressing, "Available"},
		{"Widget", "", `conditions: [{type: Ready, status: Unknown}]`, plan.Progressing, ""},
		{"Widget", "", `conditions: [{type: Available, status: "False", reason: NoReplicas}]`, plan.Progressing, "NoReplicas"},
	} {
		verdict := Judge(live(t, test.kind, test.spec, test.status), nil)
		if verdict.Health != test.health || !strings.Contains(verdict.Detail, test.detail) || strings.Contains(verdict.Detail, "private") {
			t.Errorf("%+v is judged %+v", test, verdict)
		}
	}
}

func TestVerdictsByABuiltInRule(t *testing.T) {
	const (
		upOrPaused = `{status: phase: "Up"} | {spec: paused: true}`
		allUp      = `status: peers: [_, ...{conditions: [{type: "Up", status: "True"}]}]`
		up         = `{conditions: [{type: Up, status: "True", observedGeneration: 2}]}`
		wasUp      = `{conditions: [{type: Up, status: "True", observedGeneration: 1}]}`
		wasDown    = `{conditions: [{type: Up, status: "False", observedGeneration: 1}]}`
		halfSeen   = `{conditions: [{type: Up, status: "True", observedGeneration: 1}, {type: Seen, status: "True", observedGeneration: 2}]}`
	)
	for name, test := range map[string]struct {
		ready, spec, status string
		detail              string // none if it is healthy
	}{
		"a paused object need not be observed": {upOrPaused, "paused: true", "observedGeneration: 1", ""},
		"any other must be":                    {upOrPaused, "", "observedGeneration: 1, phase: Up", unobserved + `, or has not finished with it (its phase is "Up")`},
		"also if anything is ready":            {`{}`, "", "observedGeneration: 1", unobserved},
		"or if a field need only be absent":    {`error?: _|_`, "", "observedGeneration: 1", unobserved},
		"no status":                            {upOrPaused, "", "", "its controller has not yet given it a status"},
		"the exceptions are not quoted":        {upOrPaused, "", "phase: Down, message: no disk", `status.phase is "Down", want "Up" (no disk)`},
		"only conditions that point the wrong way are": {upOrPaused, "",
			`phase: Down, conditions: [{type: NotReady, status: "True", reason: A}, {type: Degraded, status: "False", reason: B}, {type: Up, status: Unknown, reason: C}, {reason: D}]`,
			`its phase is "Down"; A; C`},
		"an item's condition is quoted":      {allUp, "", `peers: [` + up + `, {conditions: [{type: Up, status: "False", reason: Refused}]}]`, "Refused"},
		"an item's stale condition is void":  {allUp, "", "peers: [" + halfSeen + "]", `item 0 of status.peers: conditions has no item with type "Up", status "True"`},
		"a stale item proves nothing":        {allUp, "", "peers: [" + wasUp + "]", "status.peers has no item at all"},
		"an abandoned item holds nothing up": {allUp, "", "peers: [" + wasDown + ", " + up + "]", ""},
	} {
		ready, err := object.CompilePattern(cuecontext.New().CompileString(test.ready))
		if err != nil {
			t.Fatal(err)
		}
		widget := live(t, "Widget", test.spec, test.status)
		verdict := Judge(widget, &policydata.Health{Ready: &ready, Rule: policydata.Rule{Layer: policydata.BuiltIn}})
		if verdict.Detail != test.detail || (verdict.Health == plan.Healthy) != (test.detail == "") {
			t.Errorf("%s: judged %+v, want %q", name, verdict, test.detail)
		}
		if diff := cmp.Diff(live(t, "Widget", test.spec, test.status), widget); diff != "" {
			t.Errorf("%s: judging changed the object:\n%s", name, diff)
		}
	}
}

func TestOnlyAnOutdatedPodThatCannotRecoverIsReplaced(t *testing.T) {
	const (
		ready    = `phase: Running, conditions: [{type: Ready, status: "True"}]`
		unready  = "phase: Running"
		crashing = "phase: Running, containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]"
		rolling  = "updateStrategy: {type: RollingUpdate}"
	)
	type pod struct{ revision, status string }
	for name, test := range map[string]struct {
		spec string
		pods []pod
		want string
	}{
		"left by an abandoned rollout":        {rolling, []pod{{"old", ready}, {"bad", unready}}, "x-1"},
		"old and crashing":                    {rolling, []pod{{"old", crashing}, {"new", ready}}, "x-0"},
		"old and perhaps recovering":          {rolling, []pod{{"old", unready}, {"old", ready}}, ""},
		"while the new revision is no better": {rolling, []pod{{"old", crashing}, {"new", unready}}, ""},
		"below the partition":                 {"updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}", []pod{{"old", crashing}, {"new", ready}}, ""},
		"under OnDelete":                      {"updateStrategy: {type: OnDelete}", []pod{{"bad", crashing}}, ""},
	} {
		var pods []map[string]any
		for i, p := range test.pods {
			pods = append(pods, parse(t, fmt.Sprintf(
				"{metadata: {name: x-%d, ownerReferences: [{uid: set}], labels: {controller-revision-hash: %s}}, status: {%s}}", i, p.revision, p.status)))
		}
		got := ""
		if stuck := stuckPod(live(t, "StatefulSet", test.spec, "observedGeneration: 2, readyReplicas: 1, currentRevision: old, updateRevision: new"), pods); stuck != nil {
			got = stuck.ID.Name
		}
		if got != test.want {
			t.Errorf("%s: replaces %q, want %q", name, got, test.want)
		}
	}
}

func TestWhatIsSwitchedOffIsNotWaitedForButWhatRunsIs(t *testing.T) {
	const seen, onDelete = "observedGeneration: 2, ", "updateStrategy: {type: OnDelete}"
	for _, test := range []struct {
		kind, spec, status string
		health             plan.Health
	}{
		{"DaemonSet", onDelete, seen + "desiredNumberScheduled: 2, numberAvailable: 2", plan.Healthy},
		{"DaemonSet", onDelete, seen + "desiredNumberScheduled: 2, numberAvailable: 1", plan.Progressing},
		{"DaemonSet", onDelete, "observedGeneration: 1, desiredNumberScheduled: 2, numberAvailable: 2", plan.Progressing},
		{"StatefulSet", "replicas: 2, " + onDelete, seen + "replicas: 2, readyReplicas: 2", plan.Healthy},
		{"StatefulSet", "replicas: 2, " + onDelete, seen + "replicas: 1, readyReplicas: 1", plan.Progressing},
		{"Deployment", "replicas: 1, paused: true", seen + "replicas: 1, availableReplicas: 1", plan.Healthy},
		{"Deployment", "replicas: 1, paused: true", seen + "replicas: 1", plan.Progressing},
		{"Deployment", "replicas: 1, paused: true", seen, plan.Healthy},
		{"Deployment", "replicas: 1", seen + "replicas: 1, availableReplicas: 1", plan.Progressing},
		{"Widget", "suspend: true", "observedGeneration: 1", plan.Healthy},
		{"Widget", "paused: true", "phase: Failed", plan.Failing},
	} {
		verdict := judgeSubject(live(t, test.kind, test.spec, test.status), plan.Subject{SwitchedOff: true})
		if verdict.Health != test.health || (verdict.Note != "") != (test.health == plan.Healthy) {
			t.Errorf("%+v is judged %+v", test, verdict)
		}
	}
}

func TestAStatusThatGivesNoVerdictIsNoEvidence(t *testing.T) {
	for status, want := range map[string]plan.Evidence{
		"": plan.NoStatus, "conditions: []": plan.NoStatus, "phase: Unknown": plan.NoStatus, "phase: Pending": plan.NoStatus,
		"phase: Running": plan.Undated, `observedGeneration: "2"`: plan.Conclusive,
		`conditions: [{type: Ready, status: "True", observedGeneration: 2}]`: plan.Conclusive,
	} {
		if got := Judge(live(t, "Widget", "", status), nil); got.Health != plan.Healthy || got.Evidence != want {
			t.Errorf("{%s} is judged %+v", status, got)
		}
	}
	if got := judgeSubject(live(t, "Widget", "suspend: true", ""), plan.Subject{SwitchedOff: true}); got.Evidence != plan.NoStatus {
		t.Errorf("one that has never run is judged %+v", got)
	}
}
