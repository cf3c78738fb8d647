package controller_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

func TestADependencyIsReleasedOnlyWithTheSyncsThatItApplies(t *testing.T) {
	l := newLab(t)
	l.controller()
	tree := func(tag, value string) files {
		return files{
			"infra/syncs.yaml": stream(l.manifest("infra", "$GIT, path: infra"), l.manifest("storage", "path: storage")),
			"storage/db.yaml":  l.manifest("db", "path: db"), "db/db.yaml": deployment("db", tag), "app/a.yaml": configMap("app", value),
		}
	}
	revision := l.Commit(tree("1", "1"))
	l.create("infra", "$GIT, path: infra")
	l.create("app", "$GIT, path: app, dependsOn: [{name: infra}]")
	// Labels alone make no child, or anyone could hold a dependent back.
	l.Apply(strings.Replace(l.manifest("stranger", "suspend: true"), "labels: {", "labels: {gitops-ops.dev/namespace: $NS-sync, gitops-ops.dev/name: infra, ", 1), "-n", "$NS-sync")
	l.awaitReady(revision, "app")

	revision = l.Commit(tree("manual", "2"))
	l.await("app", v1alpha1.ReasonDependencyNotReady, "$NS-sync/infra to be healthy at "+revision, "it applies $NS-sync/db: its state is Progressing")
	l.WantField("configmap/app", ".data.key", "1")
	l.Must(cluster.Release(t.Context(), l.NS))
	l.awaitReady(revision, "app")

	l.patch("db", `{"spec":{"suspend":true}}`)
	l.await("db", v1alpha1.ReasonSuspended)
	l.awaitReady(l.Commit(tree("3", "3")), "app")
}

func TestAChildThatDependsOnItsParentIsACycleOnlyWhileTheParentWaitsForIt(t *testing.T) {
	l := newLab(t)
	l.controller()
	tree := func(value string) files {
		return files{
			"root/syncs.yaml": stream(l.manifest("a", "path: a, dependsOn: [{name: root}]"), l.manifest("b", "path: b, dependsOn: [{name: root}]")),
			"a/a.yaml":        configMap("a", value), "b/b.yaml": configMap("b", value),
		}
	}
	revision := l.Commit(tree("1"))
	l.create("root", "$GIT, path: root")
	l.await("a", v1alpha1.ReasonDependencyNotReady, "makes a cycle: $NS-sync/a → $NS-sync/root → $NS-sync/a")
	l.patch("root", `{"spec":{"wait":false}}`)
	l.awaitReady(revision, "a", "b")

	l.patch("root", `{"spec":{"dependsOn":[{"name":"a"}]}}`)
	l.AwaitField("sync/root -n $NS-sync", ".status.observedGeneration", "3")
	// A commit that leaves the root's own objects as they are would wait for nothing.
	l.Commit(tree("2").With(files{"root/own.yaml": configMap("own", "1")}))
	l.await("root", v1alpha1.ReasonDependencyNotReady, "makes a cycle: $NS-sync/root → $NS-sync/a → $NS-sync/root")
}

func TestAChildStartsACommitOnlyUnderThatCommitsSpec(t *testing.T) {
	l := newLab(t)
	l.controller()
	l.controller("--watch-label-selector=shard=$NS-other")
	source := fmt.Sprintf("git: {url: %q}, ", l.Git.URL())
	children := func(spec string) string {
		return stream(l.manifest("heir", "interval: 1h, path: heir"+spec), l.manifest("twin", source+"interval: 1h, path: twin"+spec), l.manifest("idle", "interval: 1h, path: idle"))
	}
	tree := files{
		"root/syncs.yaml": children(""), "root/first.yaml": deployment("first", "1"), "idle/a.yaml": configMap("idle", "1"),
		"root/policy.cue": "package policy\nrules: x: {match: kind: \"Sync\", after: [{name: \"first\"}]}",
		"heir/a.yaml":     configMap("heir", "1"), "heir/old.yaml": configMap("heir-old", "1"),
		"twin/a.yaml": configMap("twin", "1"), "twin/old.yaml": configMap("twin-old", "1"),
	}
	revision := l.Commit(tree)
	l.Apply(strings.Replace(l.manifest("root", source+"interval: 1h, path: root"), "shard: $NS", "shard: $NS-other", 1), "-n", "$NS-sync")
	l.awaitReady(revision, "root", "heir", "twin", "idle")

	// The parent is in another shard, and hears of the commit from its children.
	tree = tree.Without("heir/old.yaml", "twin/old.yaml").With(files{
		"root/syncs.yaml": children(", prune: false"), "root/first.yaml": deployment("first", "manual"), "root/ill.yaml": deployment("ill", "unready"),
	})
	revision = l.Commit(tree)
	l.Kubectl("annotate", "sync/heir", "-n", "$NS-sync", "reconcile.fluxcd.io/requestedAt=1")
	for _, child := range []string{"heir", "twin"} {
		l.await(child, v1alpha1.ReasonDependencyNotReady, "parent:$NS-sync/root", "it has not written the spec yet")
	}
	l.Must(cluster.Release(t.Context(), l.NS))
	l.awaitReady(revision, "heir", "twin")
	l.WantPresent("configmap/heir-old", "configmap/twin-old")

	// And they hear of this one from their parent, which cannot accept it.
	revision = l.Commit(tree.With(files{"root/bad.yaml": "kind: Half", "heir/a.yaml": configMap("heir", "2")}))
	l.Kubectl("annotate", "sync/root", "-n", "$NS-sync", "reconcile.fluxcd.io/requestedAt=2")
	l.awaitReady(revision, "idle")
	l.await("heir", v1alpha1.ReasonDependencyNotReady, revision, "its state is RenderFailed")
	l.For("heir").Approve("parent:$NS-sync/root")
	l.awaitReady(revision, "heir")
}

func TestASyncThatRendersItselfPrunesOnlyUnderTheSpecThatItWrote(t *testing.T) {
	l := newLab(t)
	l.controller()
	revision := l.Commit(files{"sync.yaml": l.manifest("app", "$GIT"), "old.yaml": configMap("old", "1")})
	l.create("app", "$GIT")
	l.awaitReady(revision, "app")
	revision = l.Commit(files{"sync.yaml": l.manifest("app", "$GIT, prune: false")})
	l.awaitReady(revision, "app")
	l.WantPresent("configmap/old")
}
