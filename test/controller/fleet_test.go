package controller_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
)

func TestASyncOfSyncsSharesOneFetchAndACommitCostsTheUntouchedOneStatusWrite(t *testing.T) {
	l := newLab(t)
	l.controller("--enable-leader-election")
	children := []string{"c1", "c2", "c3", "c4"}
	tree := files{}
	for _, name := range children {
		tree["root/"+name+".yaml"], tree[name+"/a.yaml"] = l.manifest(name, "interval: 1h, deletionPolicy: Delete, path: "+name), configMap(name, "1")
	}
	revision := l.Commit(tree)
	l.create("root", fmt.Sprintf("git: {url: %q}, interval: 1h, path: root", l.Git.URL()))
	all := append([]string{"root"}, children...)
	l.awaitReady(revision, all...)

	// Only the root is asked to look.
	look := func(token string, tree files) {
		revision = l.Commit(tree)
		l.Kubectl("annotate", "--overwrite", "sync/root", "-n", "$NS-sync", "reconcile.fluxcd.io/requestedAt="+token)
	}
	mark := len(l.Requests())
	l.Git.Server.ResetRequests()
	look("1", tree.With(files{"README.md": "read by no one"}))
	l.awaitReady(revision, all...)
	var requests, fetches []string
	for _, request := range l.Requests()[mark:] {
		requests = append(requests, request.Verb+" "+request.Resource+"/"+request.Subresource)
	}
	if want := slices.Repeat([]string{"patch syncs/status"}, len(all)); !slices.Equal(requests, want) {
		t.Errorf("the commit cost %q", requests)
	}
	for _, request := range l.Git.Server.Requests() {
		fetches = append(fetches, request.Method)
	}
	if !slices.Equal(fetches, []string{http.MethodGet, http.MethodPost}) {
		t.Errorf("git was asked %q, want one listing and one fetch", fetches)
	}
	l.Run(0, "status", "c1").Says("Ready c1 at " + revision)

	look("2", tree.Without("root/c3.yaml", "c3/a.yaml", "root/c4.yaml", "c4/a.yaml").With(files{"c1/a.yaml": configMap("c1", "2")}))
	l.awaitReady(revision, "root", "c1", "c2")
	l.WantField("configmaps -l gitops-ops.dev/name", ".items[*].data.key", "2 1")

	leases, err := cluster.Requests(l.NS)
	l.Must(err)
	if writes := len(slices.DeleteFunc(slices.Clone(leases), func(r testcluster.Request) bool { return r.Name != "gitops-ops.c1" || !r.IsWrite() })); writes > 1 {
		t.Errorf("a sync's own Lease was written %d times", writes)
	}
}

func TestDependsOnIsSatisfiedAtTheSameCommitAndNeedsNoWorker(t *testing.T) {
	l := newLab(t)
	l.controller()
	tree := func(tag, value string) files {
		return files{"db/db.yaml": deployment("db", tag), "between/a.yaml": configMap("between", "1"), "app/a.yaml": configMap("app", value), "idle/README.md": ""}
	}
	// More Syncs wait here than the controller has workers.
	var waiting []string
	for i := range 10 {
		waiting = append(waiting, l.manifest(fmt.Sprint("idle", i), "$GIT, path: idle, dependsOn: [{name: missing}]"))
	}
	revision := l.Commit(tree("1", "1"))
	l.Apply(stream(waiting...), "-n", "$NS-sync")
	l.create("app", "$GIT, path: app, dependsOn: [{name: between}]")
	l.create("between", "$GIT, path: between, dependsOn: [{name: db}]")
	l.await("between", v1alpha1.ReasonDependencyNotReady, "it does not exist")
	l.create("db", "$GIT, path: db")
	l.awaitReady(revision, "app")

	revision = l.Commit(tree("manual", "2"))
	l.await("db", v1alpha1.ReasonProgressing, "running and not ready")
	l.await("app", v1alpha1.ReasonDependencyNotReady, "$NS-sync/between to be healthy at "+revision)
	l.Kubectl("delete", "configmap/app")
	l.AwaitField("configmap/app", ".data.key", "1")
	l.Must(cluster.Release(t.Context(), l.NS))
	l.awaitReady(revision, "app")

	// Later illness does not block a fix.
	l.Must(cluster.Sicken(t.Context(), l.NS, "app=db"))
	l.await("db", v1alpha1.ReasonProgressing)
	l.awaitReady(l.Commit(tree("manual", "3")), "app")

	l.patch("db", `{"spec":{"dependsOn":[{"name":"app"}]}}`)
	l.AwaitField("sync/db -n $NS-sync", ".status.observedGeneration", "2")
	revision = l.Commit(tree("2", "4"))
	l.await("db", v1alpha1.ReasonDependencyNotReady, "makes a cycle")
	l.For("db").Approve("dependsOn:$NS-sync/app")
	l.awaitReady(revision, "db", "app")
}

func TestTwoShardsSplitTheWork(t *testing.T) {
	l := newLab(t)
	one := l.controller("--enable-leader-election")
	other := l.controller("--enable-leader-election", "--watch-label-selector=shard=$NS-other")
	tree := func(value string) files {
		return files{"a/a.yaml": configMap("a", value), "b/b.yaml": configMap("b", value)}
	}
	revision := l.Commit(tree("1"))
	l.create("a", "$GIT, path: a")
	l.Apply(strings.Replace(l.manifest("b", "$GIT, path: b, dependsOn: [{name: a}]"), "shard: $NS", "shard: $NS-other", 1), "-n", "$NS-sync")
	l.awaitReady(revision, "a", "b")
	one.Says("created ConfigMap/$NS/a")
	other.Says("created ConfigMap/$NS/b")
	if strings.Contains(one.Output(), l.Expand("$NS-sync/b")) || strings.Contains(other.Output(), l.Expand("ConfigMap/$NS/a")) {
		t.Error("a shard touched the other's Sync")
	}

	l.Kubectl("label", "--overwrite", "sync/a", "-n", "$NS-sync", "shard=$NS-other")
	l.Eventually(func() string {
		if l.Field("lease/gitops-ops.a -n $NS-sync", ".spec.holderIdentity") != l.Field("lease/gitops-ops.b -n $NS-sync", ".spec.holderIdentity") {
			return "the Sync never changed shards"
		}
		return ""
	})
	l.awaitReady(l.Commit(tree("2")), "a", "b")
	other.Says("updated ConfigMap/$NS/a")
}

func TestTheStandbyIsReadyAndFinishesWhatAKilledLeaderBegan(t *testing.T) {
	l := newLab(t)
	leader := l.controller("--enable-leader-election")
	revision := l.Commit(files{
		"all.yaml":   stream(deployment("db", "manual"), configMap("next", "1")),
		"policy.cue": "package policy\nrules: x: {match: name: \"next\", after: [{name: \"db\"}]}",
	})
	l.create("app", "$GIT")
	l.await("app", v1alpha1.ReasonProgressing, "running and not ready")
	health := l.freeAddress()
	standby := l.controller("--enable-leader-election", "--health-addr="+health)
	l.awaitPage("http://"+health+"/readyz", "ok")

	leader.Kill()
	l.Must(cluster.Release(t.Context(), l.NS))
	l.awaitReady(revision, "app")
	standby.Says("created ConfigMap/$NS/next").Interrupt().Wait(0)
}
