package delivery_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
)

func (l lab) awaitPromotion(text string) {
	l.T.Helper()
	l.Eventually(func() string {
		output, _ := l.Command("status", l.Name).CombinedOutput()
		if strings.Contains(string(output), l.Expand(text)) {
			return ""
		}
		return fmt.Sprintf("want %q in:\n%s", text, output)
	})
}

// Guarantee: Control of when.
func TestProductionTakesOnlyWhatHasStayedHealthyInStaging(t *testing.T) {
	forBoth(t, func(l lab) {
		staging, production := l.named("staging"), l.named("production")
		tree := func(tag string) files {
			return files{"staging/all.yaml": workload("Deployment", "staging", tag, 1), "production/all.yaml": configMap("production", tag)}
		}
		first := l.Commit(tree("1"))
		staging.start("path: staging")
		const fields = "path: production, dependsOn: [{name: staging, healthyFor: 3s}]"
		if l.usesController {
			l.Apply(production.manifest(fields), "-n", "$NS-sync")
		} else {
			production.start(fields)
		}
		production.AwaitReady(first)
		wantSoaked := func(revision string) {
			l.T.Helper()
			tried, taken := staging.history(), production.history()[0]
			for _, entry := range tried {
				if entry.Revision == revision && taken.Revision == revision && taken.AcceptedAt.Sub(entry.ReadyAt).Seconds() >= 3 {
					return
				}
			}
			l.T.Errorf("production has %+v, and staging %+v", taken, tried)
		}
		wantSoaked(first)

		// No commit lasts as long as the soak, and still production moves.
		for tag := 2; l.Field("configmap/production", value) == "1"; tag++ {
			staging.commitAndAwait(tree(fmt.Sprint(tag)))
		}
		last := staging.commitAndAwait(tree("last"))
		production.AwaitReady(last)
		wantSoaked(last)

		l.Commit(tree("unready"))
		production.awaitPromotion("nothing new comes while $NS-sync/staging is not healthy")
		production.wantDriftRepaired("production", "last")
		fixed := staging.commitAndAwait(tree("fixed"))
		production.AwaitReady(fixed)

		l.Must(cluster.Sicken(l.T.Context(), l.NS, "app=staging"))
		staging.AwaitStatus("no healthy revision", func(s status.Status) bool { return len(s.HealthyRevisions) == 0 })
		for _, entry := range production.history() {
			if strings.Contains(fmt.Sprint(entry.Diff), "unready") {
				l.T.Errorf("production took %+v", entry)
			}
		}
	})
}

// Guarantee: Control of when.
func TestTheExampleRollsOutInWavesAndStopsAtAClusterThatCannotBeReached(t *testing.T) {
	l := newLab(t, true)
	canary, err := testcluster.Start(t.Context(), testcluster.Options{})
	l.Must(err)
	t.Cleanup(func() { _ = canary.Stop() }) // the test stops it itself
	// The canary is one control plane. The later waves are namespaces of the other.
	for name, kubeconfig := range map[string]string{"canary": canary.Kubeconfig, "eu-1": l.Kubeconfig, "us-1": l.Kubeconfig, "us-2": l.Kubeconfig} {
		l.Kubectl("create", "secret", "generic", name, "-n", "$NS-sync", "--from-file=value="+kubeconfig)
	}
	edits := strings.NewReplacer(
		`"gitops-ops-system"`, `"$NS-sync", labels: shard: "$NS"`, `"1h"`, `"2s"`, `"24h"`, `"3s"`,
		`path: "apps"`, `path: "apps", targetNamespace: "$NS-\(cluster)"`,
	)
	tree := files{}
	for _, name := range []string{"hub/waves.cue", "apps/greeting.yaml"} {
		content, err := os.ReadFile("../../examples/waves/" + name)
		l.Must(err)
		tree[name] = edits.Replace(string(content))
	}
	greeting := func(text string) files {
		return tree.With(files{"apps/greeting.yaml": strings.Replace(tree["apps/greeting.yaml"], "hello", text, 1)})
	}
	const text = ".data.text"
	l.Commit(tree)
	l.start("path: hub", "wait: false")
	sync := l.named
	for _, name := range []string{"us-1", "us-2"} {
		sync(name).AwaitStatus("Ready", func(s status.Status) bool { return s.Phase == status.Ready })
	}
	second := l.Commit(greeting("second"))
	sync("us-2").AwaitReady(second)
	inCanary, inEurope, inAmerica := sync("canary").history()[0], sync("eu-1").history()[0], sync("us-2").history()[0]
	if inEurope.AcceptedAt.Sub(inCanary.ReadyAt).Seconds() < 2 || inAmerica.AcceptedAt.Sub(inEurope.ReadyAt).Seconds() < 3 {
		t.Errorf("the waves did not wait: %+v, %+v, %+v", inCanary, inEurope, inAmerica)
	}

	l.Must(canary.Stop())
	sync("eu-1").awaitPromotion("nothing new comes while $NS-sync/canary is not healthy")
	third := l.Commit(greeting("third"))
	l.AwaitField("sync/app -n $NS-sync", ".status.revision", third)
	sync("eu-1").awaitFetch(0)
	l.WantField("configmap/greeting -n $NS-eu-1", text, "second")
}

func TestADependencyThatDoesNotExistIsNoQuietStandstill(t *testing.T) {
	l := newLab(t, true)
	revision := l.Commit(settings("1"))
	l.start()
	l.AwaitReady(revision)
	l.Apply(l.manifest("dependsOn: [{name: stagign, healthyFor: 1s}]"), "-n", "$NS-sync")
	l.AwaitField("sync/app -n $NS-sync", `.status.conditions[?(@.type=="Ready")].reason`, "DependencyNotReady")
	l.do(1, "status").Says("it does not exist")
}
