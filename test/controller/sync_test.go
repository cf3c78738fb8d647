package controller_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

func TestASyncReportsItsStateToKubectlWithOneEventPerChange(t *testing.T) {
	l := newLab(t)
	l.controller()
	revision := l.Commit(files{"web.yaml": deployment("web", "1")})
	l.create("app", "$GIT")
	l.Kubectl("wait", "sync/app", "-n", "$NS-sync", "--for=condition=Ready")
	if table := l.Kubectl("get", "syncs", "-n", "$NS-sync"); !strings.Contains(table, "True") || !strings.Contains(table, "1 object healthy at "+revision) {
		t.Errorf("kubectl shows\n%s", table)
	}
	l.WantField("sync/app -n $NS-sync", ".spec.prune}/{.spec.deletionPolicy}/{.spec.timeout}/{.status.lastAppliedRevision", "true/Orphan/10m/"+revision)

	var invalid []string
	for i := range 14 {
		invalid = append(invalid, configMap(fmt.Sprint("Bad_", i), "1"))
	}
	l.Commit(files{"web.yaml": deployment("web", "1"), "bad.yaml": stream(invalid...)})
	failed := l.await("app", v1alpha1.ReasonStepFailed, "(bad.yaml:1)", "and 11 more")
	if len(failed.Status.Steps) != 10 || failed.Status.MoreSteps != 4 {
		t.Errorf("the status lists %d steps and %d more", len(failed.Status.Steps), failed.Status.MoreSteps)
	}
	l.WantField("sync/app -n $NS-sync", ".status.conditions[*].type}/{.status.conditions[*].status", "Ready Stalled/False True")
	for _, token := range []string{"1", "2", "3"} {
		l.Kubectl("annotate", "--overwrite", "sync/app", "-n", "$NS-sync", "reconcile.fluxcd.io/requestedAt="+token)
		l.AwaitField("sync/app -n $NS-sync", ".status.lastHandledReconcileAt", token)
	}
	l.awaitReady(l.Commit(files{"web.yaml": deployment("web", "2")}), "app")
	l.AwaitField("events -n $NS-sync --field-selector reason!=Progressing --sort-by=.metadata.name", ".items[*].reason}/{.items[*].count",
		"ReconciliationSucceeded StepFailed ReconciliationSucceeded/1 1 1")
}

func TestTheCRDRefusesWhatCannotWork(t *testing.T) {
	l := newLab(t)
	for spec, want := range map[string]string{
		`git: {url: /etc/repo}`:      "a local path is not allowed",
		`git: {url: "file:///repo"}`: "a local path is not allowed",
		`path: a/../../b`:            "may not hold",
		`interval: 1ms`:              "at least 100ms",
		`timeout: soon`:              "spec.timeout",
		`deletionPolicy: Maybe`:      "Unsupported value",
		`git: {url: "https://example.com/r", ref: {branch: a, tag: b}}`:               "set one of",
		`git: {url: "https://example.com/r", secretRef: {name: a, namespace: other}}`: "unknown field",
	} {
		command := cluster.Kubectl("apply", "--dry-run=server", "-f", "-")
		command.Stdin = strings.NewReader(l.Expand(l.manifest("app", spec)))
		if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s gives %s, want %q", spec, output, want)
		}
	}
}

func TestTheCRDRefusesCredentialsInAURLWithoutRepeatingThem(t *testing.T) {
	l := newLab(t)
	syncs := l.Client.Dynamic.Resource(v1alpha1.GroupVersion.WithResource("syncs")).Namespace(l.NS)
	for url, allowed := range map[string]bool{
		"https://me:hunter2@example.com/r": false, "http://hunter2@example.com/r": false, "ssh://me:hunter2@example.com/r": false,
		"https://me:hunter2/x@example.com/r": false, "https://example.com/r?token=hunter2": false,
		"me:hunter2@example.com:r": false, "ftp://me:hunter2@example.com/r": false,
		"ssh://git@example.com:2222/r": true, "git@example.com:r": true, "https://example.com:8443/a@b": true, "https://[::1]:8443/a@b": true,
	} {
		sync := &unstructured.Unstructured{}
		l.Must(yaml.Unmarshal([]byte(l.Expand(l.manifest("$NS/app", fmt.Sprintf("git: {url: %q}", url)))), sync))
		_, err := syncs.Create(t.Context(), sync, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		leaksPassword := err != nil && strings.Contains(err.Error(), "hunter2")
		if (err == nil) != allowed || leaksPassword {
			t.Errorf("%s gives %v", url, err)
		}
		if err := repourl.CheckRemote(url); (err == nil) != allowed {
			t.Errorf("%s, read from a file, gives %v", url, err)
		}
	}
}

func TestASyncBegunOnTheCommandLineIsTakenOverWithNoWriteToItsObjects(t *testing.T) {
	l := newLab(t)
	tree := files{"app/all.yaml": stream(deployment("web", "1"), configMap("old", "1"), "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: $NS}, stringData: {a: b}}")}
	revision := l.Commit(tree)
	file := filepath.Join(t.TempDir(), "sync.yaml")
	l.Must(os.WriteFile(file, []byte(l.Expand(l.manifest("app", "$GIT, path: ./app"))), 0o600))
	laptop := l.Start("sync", "-f", file, "--watch").Says("Ready")

	mark := len(l.Requests())
	l.controller("--enable-leader-election")
	l.create("app", "$GIT, path: ./app")
	l.await("app", v1alpha1.ReasonProgressing, "this sync's Lease")
	laptop.Interrupt().Wait(0)
	l.awaitReady(revision, "app")
	if writes := l.Writes(mark); len(writes) > 0 {
		t.Errorf("the takeover wrote %q", writes)
	}

	// And back, for as long as it is suspended.
	l.Sync(2, "--path", "app", "--timeout", "13s").Says("waiting for the Lease")
	l.Run(0, "suspend", "app")
	l.await("app", v1alpha1.ReasonSuspended)
	l.Run(1, "status", "app").Says("Suspended app")
	revision = l.Commit(files{"app/all.yaml": deployment("web", "1")})
	l.Sync(0, "--path", "app").Says("pruned ConfigMap/$NS/old")
	l.Run(0, "resume", "app")
	l.awaitReady(revision, "app")
	l.Run(0, "reconcile", "app").Says(revision)
}

func TestDeletingASyncLeavesOrPrunesItsObjects(t *testing.T) {
	l := newLab(t)
	l.controller()
	revision := l.Commit(files{"a/a.yaml": configMap("a", "1"), "b/b.yaml": configMap("b", "1"), "c/c.yaml": stream(configMap("c", "1"),
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /none}}}`)})
	l.create("a", "$GIT, path: a")
	l.create("b", "$GIT, path: b, deletionPolicy: Delete")
	l.create("c", "$GIT, path: c")
	l.awaitReady(revision, "a", "b", "c")

	l.Kubectl("delete", "sync/a", "sync/b", "-n", "$NS-sync", "--timeout=1m")
	l.Run(1, "delete", "c", "--prune").Says("held prune:PersistentVolume/$NS")
	l.For("c").Approve("prune:PersistentVolume/$NS")
	l.AwaitField("syncs,secrets,leases -n $NS-sync", ".items[*].metadata.name", "")
	l.WantPresent("configmap/a")
	l.WantAbsent("configmap/b", "configmap/c", "pv/$NS")
}

// It is not parallel: a record that cannot be read holds every other sync's prunes.
func TestASyncWithADamagedRecordRecoversByTheCommandThatItNames(t *testing.T) {
	l := newSerialLab(t)
	first := l.controller()
	l.create("app", "$GIT, deletionPolicy: Delete")
	l.awaitReady(l.Commit(files{"a.yaml": configMap("a", "1")}), "app")
	uid := l.UID("configmap/a")
	first.Interrupt()
	l.Kubectl("delete", "secrets", "-n", "$NS-sync", "-l", "gitops-ops.dev/record=part")

	l.controller()
	const selector = "gitops-ops.dev/record-of=app,gitops-ops.dev/record!=requests"
	l.await("app", v1alpha1.ReasonStepFailed, "kubectl -n $NS-sync delete secrets -l '"+selector+"'")
	l.Kubectl("delete", "secrets", "-n", "$NS-sync", "-l", selector)
	l.awaitReady(l.Commit(files{"a.yaml": configMap("a", "2")}), "app")
	l.WantField("configmap/a", ".metadata.uid", uid)
}

func TestPruneAndWaitCanBeTurnedOff(t *testing.T) {
	l := newLab(t)
	l.controller()
	l.create("app", "$GIT, prune: false, wait: false")
	l.awaitReady(l.Commit(files{"a.yaml": configMap("a", "1"), "web.yaml": deployment("web", "unready")}), "app")
	l.awaitReady(l.Commit(files{"web.yaml": deployment("web", "unready")}), "app")
	l.WantPresent("configmap/a")
	l.patch("app", `{"spec":{"wait":true,"timeout":"1s"}}`)
	l.await("app", v1alpha1.ReasonTimedOut, "0 of 1 pods available")
}

func TestARunawayPolicyFailsItsOwnSyncAlone(t *testing.T) {
	l := newLab(t)
	l.controller("--render-timeout=10s", "--render-memory=200Mi")
	l.create("bad", "$GIT, path: bad")
	l.create("good", "$GIT, path: good")
	tree := files{"bad/a.yaml": configMap("bad", "1"), "good/a.yaml": configMap("good", "1")}
	l.awaitReady(l.Commit(tree), "bad", "good")
	revision := l.Commit(tree.With(files{"good/a.yaml": configMap("good", "2"), "bad/runaway.cue": `package objects
import "list"
objects: [for a in list.Range(0, 9999, 1) for b in list.Range(0, 9999, 1) {apiVersion: "v1", kind: "ConfigMap", metadata: name: "c\(a)-\(b)"}]`}))
	l.awaitReady(revision, "good")
	l.await("bad", v1alpha1.ReasonRenderFailed, "exceeded", "--render-")
	l.Kubectl("delete", "configmap/bad")
	l.AwaitField("configmap/bad", ".data.key", "1")
}

func TestASyncThatRendersItselfNeverWaitsForItself(t *testing.T) {
	l := newLab(t)
	l.controller()
	tree := files{"sync.yaml": l.manifest("app", "$GIT"), "web.yaml": deployment("web", "manual")}
	revision := l.Commit(tree)
	l.create("app", "$GIT")
	l.await("app", v1alpha1.ReasonProgressing, "running and not ready")
	l.Must(cluster.Release(t.Context(), l.NS))
	l.awaitReady(revision, "app")
	l.Run(0, "delete", "app", "--prune")
	l.WantAbsent("deployment/web", "sync/app -n $NS-sync")
}
