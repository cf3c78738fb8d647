package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// inWaves gives each object the wave of that number, in the manifests' order.
func inWaves(t fataler, manifests string, numbers ...int) []policydata.Decision {
	all := decisions(t, manifests)
	for i := range all {
		all[i].Wave = policydata.Wave{Phase: kinds.Sync, Number: numbers[i]}
	}
	return all
}

func runIn(t fataler, phase kinds.Phase, name, podSpec string) policydata.Decision {
	run := decisions(t, manifest("batch/v1", "Job", "a", name, "spec: {template: {spec: {"+podSpec+"}}}"))[0]
	object.Set(run.Object.Content, "true", "metadata", "labels", release.TaskLabel)
	run.Wave = policydata.Wave{Phase: phase}
	return run
}

const mountsSettings = "volumes: [{configMap: {name: settings}}]"

func settingsWith(value string) string {
	return manifest("v1", "ConfigMap", "a", "settings", "data: {key: "+value+"}")
}

func TestWavesOrderObjectsUnlessTheClusterNeedsOtherwise(t *testing.T) {
	webhook := hook("hook", "service", "x.dev", "mice", "")
	for name, test := range map[string]struct {
		manifests string
		waves     []int
		want      string
	}{
		"by number": {
			deployment("a", "x", "") + deployment("a", "v", "") + deployment("b", "z", "") + deployment("a", "w", ""),
			[]int{10, -1, 2, 2}, "v, w z, x",
		},
		"a definition and a namespace come first": {
			resource + definition + manifest("v1", "Namespace", "", "a", "") + deployment("b", "between", ""),
			[]int{0, 5, 5, 3}, "a crd, mouse, between",
		},
		"what a pod cannot start without comes first": {
			deployment("a", "web", "serviceAccountName: account, "+mountsSettings) + settingsWith("x") + identity + deployment("b", "between", ""),
			[]int{0, 5, 5, 5, 5, 3}, "account role settings, binding, web, between",
		},
		"a webhook waits for the wave of its backend": {
			webhook + service + deployment("a", "backend", "") + deployment("b", "between", ""),
			[]int{0, 0, 5, 3}, "service, between, backend, hook",
		},
		"a resource does not pull forward the webhook that may serve it": {
			resource + webhook + service + deployment("a", "backend", ""),
			[]int{0, 5, 5, 5}, "mouse, backend service, hook",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit(inWaves(t, test.manifests, test.waves...))
			if got := w.converge(); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestALaterWaveDoesNotWaitForItsClaimToBind(t *testing.T) {
	w := newWorld(t)
	claim := manifest("v1", "PersistentVolumeClaim", "a", "data", "")
	w.commit(inWaves(t, claim+deployment("a", "web", "volumes: [{persistentVolumeClaim: {claimName: data}}]"), 0, 1))
	w.perform(w.decide().Actions[0])
	if actions := w.decide().Actions; len(actions) != 1 || actions[0].ID.Name != "web" {
		t.Errorf("with the claim Pending, the actions are %+v", actions)
	}
}

func TestPrunesRunFromTheLastWaveToTheFirst(t *testing.T) {
	w := newWorld(t)
	stays := deployment("a", "stays", "")
	w.commit(inWaves(t, stays+deployment("a", "x", "")+deployment("a", "v", "")+deployment("a", "z", ""), 0, 1, 3, 2))
	w.converge()
	w.commit(decisions(t, stays))
	if got, want := w.converge(), "-v, -z, -x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAHookGetsItsInputsEarlyOnlyIfTheyAreMissing(t *testing.T) {
	w := newWorld(t)
	w.commit(append(inWaves(t, settingsWith("old"), 0), runIn(t, kinds.PreSync, "first", mountsSettings)))
	first := w.converge()
	w.commit(append(inWaves(t, settingsWith("new"), 0), runIn(t, kinds.PreSync, "second", mountsSettings)))
	if second := w.converge(); first != "settings, first" || second != "second, settings, -first" {
		t.Errorf("got %q, and then %q", first, second)
	}
}

func TestAFailureHookRunsOnlyAfterAFailureAndHoldsTheWayBack(t *testing.T) {
	w := newWorld(t)
	revision := func(value string) []policydata.Decision {
		return append(inWaves(t, settingsWith(value), 0),
			runIn(t, kinds.PreSync, "migrate-"+value, ""), runIn(t, kinds.SyncFail, "alarm-"+value, mountsSettings))
	}
	w.commit(revision("old"))
	if got := w.converge(); got != "migrate-old, settings" {
		t.Fatalf("with no failure it writes %q", got)
	}

	w.commit(revision("new"))
	act := func(want string) NextActions {
		t.Helper()
		next := w.decide()
		writes := slices.DeleteFunc(slices.Clone(next.Actions), func(action Action) bool { return action.Verb == Inspect })
		if len(writes) != 1 || writes[0].ID.Name != want {
			t.Fatalf("want a write of %s, got %+v", want, next.Steps)
		}
		w.perform(writes[0])
		return next
	}
	job := func(name string) *Live {
		return w.Observed.Objects[object.ID{Group: "batch", Kind: "Job", Namespace: "a", Name: name}]
	}
	act("migrate-new")
	job("migrate-new").Verdict = Verdict{Health: Failing, Detail: "it crashed"}
	if act("alarm-new").Troubles[object.ID{}].HasFailed || w.decide().Troubles[object.ID{}].HasFailed {
		t.Error("the sync may go back before the hook has ended")
	}
	job("alarm-new").Verdict = Verdict{Health: Healthy}
	if !w.decide().Troubles[object.ID{}].HasFailed {
		t.Error("the failure is not reported once the hook has ended")
	}
	if tasks := w.Record.TasksSince(1, object.ID{}); len(tasks) != 1 {
		t.Errorf("the migrations are %v", tasks)
	}
}

func TestWavesCostEdgesInProportionToTheObjects(t *testing.T) {
	const count = 600
	var manifests strings.Builder
	var waves []int
	for i := range count {
		manifests.WriteString(manifest("v1", "ConfigMap", "a", fmt.Sprint("c", i), ""))
		waves = append(waves, i%3)
	}
	w := newWorld(t)
	w.commit(inWaves(t, manifests.String(), waves...))
	edges := 0
	for _, n := range w.plan.nodes {
		edges += len(n.needs)
	}
	if edges < count || edges > 2*count {
		t.Errorf("%d objects have %d edges", count, edges)
	}
}

// Any waves, over any references and rules, give a plan that ends. An object that nothing needs keeps its wave.
func TestAnyWavesCanBeCarriedOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	manifests := deployment("b", "free", "") + deployment("b", "other", "") + identity + resource + definition + service +
		hook("hook", "service", "x.dev", "mice", "") + settingsWith("x") + manifest("v1", "Namespace", "", "a", "") +
		deployment("a", "backend", "serviceAccountName: account, "+mountsSettings)
	for range 200 {
		waves := make([]int, strings.Count(manifests, "\n"))
		for i := range waves {
			waves[i] = random.IntN(4)
		}
		all := inWaves(t, manifests, waves...)
		from, to := 2+random.IntN(len(all)-2), 2+random.IntN(len(all)-2)
		if from != to {
			all[from].After = []policydata.Edge{{Target: all[to].Object.ID()}}
		}
		w := newWorld(t)
		w.commit(all)
		order := w.converge()
		if len(w.Observed.Objects) != len(all) {
			t.Fatalf("the waves %v end after %q", waves, order)
		}
		isBefore := func(a, b object.Object) bool { return w.plan.Waits(b.ID(), a.ID()) }
		if isBefore(all[0].Object, all[1].Object) != (waves[0] < waves[1]) || (from != to && !isBefore(all[to].Object, all[from].Object)) {
			t.Fatalf("the waves %v, with %d after %d, give %q", waves, from, to, order)
		}
	}
}
