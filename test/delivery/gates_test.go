package delivery_test

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

func (l lab) awaitWaiting(revision string, state status.State, reason string) {
	l.T.Helper()
	l.AwaitStatus(revision+" to wait", func(s status.Status) bool { return s.LastAttemptedRevision == revision })
	l.AwaitStep("revision", state, reason)
}

func (l lab) approveRevision(revision string) *testsync.Process {
	l.T.Helper()
	return l.do(0, "approve", "--step", "revision", "--revision", revision, "--reason", "read it")
}

func (l lab) wantDriftRepaired(name, want string) {
	l.T.Helper()
	l.Kubectl("patch", "configmap/"+name, "-p", `{"data": {"key": "by hand"}}`)
	l.AwaitField("configmap/"+name, value, want)
}

// Guarantee: Control of when.
func TestAnApprovalIsForExactlyTheDiffThatWasShown(t *testing.T) {
	forBoth(t, func(l lab) {
		l.Kubectl("create", "configmap", "variables", "-n", "$NS-sync", "--from-literal=suffix=a")
		first := l.Commit(settings("1${suffix}"))
		l.start("approval: Manual", "postBuild: {substituteFrom: [{kind: ConfigMap, name: variables}]}")
		l.awaitWaiting(first, status.Held, "approval")
		l.WantAbsent("configmap/settings")
		l.do(2, "approve", "--step", "revision", "--reason", "whichever it is").Says("--revision must name")
		l.approveRevision(first).Says("added ConfigMap/$NS/settings")
		l.AwaitReady(first)

		second := l.Commit(settings("2${suffix}"))
		l.awaitWaiting(second, status.Held, "approval")
		l.do(1, "status").Says("+ 2a", "--step revision --revision "+status.ShortRevision(second))
		l.wantDriftRepaired("settings", "1a")
		third := l.Commit(settings("3${suffix}"))
		l.awaitWaiting(third, status.Held, "approval")
		l.do(2, "approve", "--step", "revision", "--revision", status.ShortRevision(second), "--reason", "read it").Says("nothing was approved")
		l.do(0, "approve", "--step", "revision", "--revision", status.ShortRevision(third), "--reason", "read it")
		l.AwaitReady(third)

		// The same commit with another variable is another diff.
		l.Kubectl("patch", "configmap/variables", "-n", "$NS-sync", "-p", `{"data": {"suffix": "b"}}`)
		l.awaitWaiting(third, status.Held, "approval")
		l.WantField("configmap/settings", value, "3a")
		l.approveRevision(third).Says("+ 3b")
		l.AwaitField("configmap/settings", value, "3b")

		l.commitAndAwait(files{"settings.yaml": "# a comment\n" + configMap("settings", "3${suffix}")})
		l.awaitOutcomes("Ready Ready Superseded Ready")
		l.do(0, "history").Says("$NS approved revision for " + third + ": read it")
		l.do(0, "rollback", "--reason", "no approval is needed for this")
		l.AwaitField("configmap/settings", value, "1b")
	})
}

// Guarantee: Control of when.
func TestAFreezeKeepsRevisionsOutAndRepairsDriftAlsoAfterARestart(t *testing.T) {
	forBoth(t, func(l lab) {
		first := l.Commit(settings("1"))
		process := l.start()
		l.AwaitReady(first)
		l.do(2, "freeze").Says("--reason is required")
		l.do(0, "freeze", "--reason", "the sale")
		second := l.Commit(settings("2"))
		l.awaitOutcomes("Waiting Ready")
		process.Interrupt()
		l.start()
		l.awaitFetch(0)
		l.wantDriftRepaired("settings", "1")
		l.wantFirstLine(0, "frozen by $NS (the sale)")
		l.do(0, "freeze", "--reason", "the sale is ending", "--until", "3s")
		l.awaitLock("", second)
	})
}

func closedFor(duration time.Duration) string {
	return fmt.Sprintf("deny: until: %q", time.Now().Add(duration).UTC().Format(time.RFC3339))
}

// Guarantee: Control of when.
func TestACommitCannotLiftTheWindowThatHoldsIt(t *testing.T) {
	forBoth(t, func(l lab) {
		closed := policy("windows: sale: " + closedFor(time.Hour))
		first := l.Commit(settings("1").With(closed))
		l.start()
		l.AwaitReady(first)
		l.awaitWaiting(l.Commit(settings("2").With(closed)), status.Waiting, "the window sale")
		l.Run(1, "diff", l.Clone(), "--base", "HEAD~1").Says("this waits for the window sale: changes start at 20")
		l.wantDriftRepaired("settings", "1")
		l.awaitWaiting(l.Commit(settings("1")), status.Waiting, "the window sale")
		lifted := l.Commit(settings("3"))
		l.awaitWaiting(lifted, status.Waiting, "the window sale")
		l.WantField("configmap/settings", value, "1")
		l.approveRevision(lifted)
		l.AwaitReady(lifted)

		soon := policy("windows: moment: " + closedFor(5*time.Second))
		l.commitAndAwait(settings("3").With(soon))
		l.commitAndAwait(settings("4").With(soon))
	})
}

// Guarantee: Control of when.
func TestAWindowWithAMatchHoldsOnlyItsObjects(t *testing.T) {
	l := newLab(t, false)
	const group = `groups: db: {stableFor: "0s", members: [{match: kind: "StatefulSet", voter: true}]}`
	nights := policy(group, `windows: nights: {match: name: "db" | "old", `+closedFor(time.Hour)+"}")
	tree := func(tag string) files {
		return settings(tag).With(files{"db.yaml": workload("StatefulSet", "db", tag, 3)})
	}
	l.Commit(tree("1").With(nights).With(files{"old.yaml": configMap("old", "1")}))
	l.once(0)
	pods := func() string { return l.Kubectl("get", "pods", "-o", "jsonpath={.items[*].spec.containers[0].image}") }

	l.Commit(tree("2").With(nights))
	l.Run(1, "diff", l.Clone(), "--base", "HEAD~1").Says("StatefulSet/$NS/db waits for the window nights")
	l.once(1).Says("waiting window:nights")
	l.WantField("configmap/settings", value, "2")
	l.WantPresent("configmap/old")

	// Neither does removing the window help, nor approving the object's own step. A lost pod is made as it was.
	revision := l.Commit(tree("3").With(policy(group)))
	l.start()
	l.awaitFetch(1)
	l.do(2, "approve", "--step", "apply:StatefulSet/$NS/db", "--reason", "now").Says("cannot be approved")
	// kubectl's own wait can miss the deletion, since the pod comes back under the same name.
	lost := l.Field("pod/db-1", ".metadata.uid")
	l.Kubectl("delete", "pod/db-1", "--wait=false")
	l.Eventually(func() string {
		return strings.Repeat("the pod is still there", strings.Count(l.Kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.uid}"), lost))
	})
	l.Eventually(func() string { return strings.TrimPrefix(pods()+".", "app:1 app:1 app:1.") })

	l.Approve("window:nights")
	l.AwaitReady(revision)
	l.WantAbsent("configmap/old")
	if got := pods(); got != "app:3 app:3 app:3" {
		t.Errorf("the pods have %s", got)
	}
}

func TestAWindowThatClosesInMidRollLetsThatMemberFinishAndTakesNoOther(t *testing.T) {
	l := newLab(t, false)
	const group = `groups: db: {stableFor: "0s", members: [{match: kind: "StatefulSet", voter: true}]}`
	tree := func(tag string, lines ...string) files {
		return policy(append(lines, group)...).With(files{"db.yaml": workload("StatefulSet", "db", tag, 3)})
	}
	l.Commit(tree("1"))
	l.once(0)
	l.start()
	count := func() int {
		return strings.Count(l.Kubectl("get", "pods", "-o", "jsonpath={.items[*].spec.containers[0].image}"), "manual")
	}
	l.Commit(tree("manual"))
	l.Eventually(func() string { return strings.Repeat("no member has begun", 1-min(1, count())) })
	closed := l.Commit(tree("manual", `windows: nights: {match: name: "db", `+closedFor(time.Hour)+"}"))
	l.AwaitStatus("the window", func(s status.Status) bool { return s.Revision == closed })
	l.Must(cluster.Release(t.Context(), l.NS))
	l.AwaitField("statefulset/db", ".status.readyReplicas", "3")
	l.do(1, "reconcile").Says("waiting window:nights")
	if count() != 1 {
		t.Errorf("%d members have the new image, want 1", count())
	}
}

func TestACertificateThatExpiresBeforeTheWindowOpensIsSaidLoudly(t *testing.T) {
	l := newLab(t, false)
	leaf := testpki.Root("root", testpki.Options{}).Leaf("web", testpki.Options{NotAfter: time.Now().Add(time.Hour)})
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: $NS}, data: {tls.crt: " +
		base64.StdEncoding.EncodeToString(leaf.SecretData("web")["tls.crt"]) + "}}"
	base := policy("windows: weekend: " + closedFor(48*time.Hour)).With(files{"tls.yaml": secret})
	l.Commit(base.With(settings("1")))
	l.once(0)
	l.Commit(base.With(settings("2")))
	l.once(1).Says("held revision", "A CERTIFICATE EXPIRES FIRST: that of Secret/$NS/tls")
}

// Guarantee: Control of when.
func TestATenantCanLiftNoWindowOfThePlatforms(t *testing.T) {
	l := newLab(t, true)
	platform := l.file("policy.cue", "package policy\nwindows: sale: "+closedFor(time.Hour))
	l.startController("--policy", filepath.Dir(platform))
	l.Kubectl("create", "rolebinding", "sync", "--clusterrole=admin", "--serviceaccount=$NS:default")
	l.Kubectl("create", "rolebinding", "tenant", "--clusterrole=cluster-admin", "--user=$NS-tenant")
	revision := l.Commit(settings("1").With(policy(`windows: sale: allow: until: "2999-01-01T00:00:00Z"`)))
	l.Apply(strings.Replace(l.manifest(), "-sync", "", 1))
	l.AwaitField("sync/app", ".status.steps[0].id", "revision")

	approve := func(kubeconfig string) (string, error) {
		command := l.Command("approve", "app", "--step", "revision", "--revision", revision, "--reason", "now", "--kubeconfig", kubeconfig)
		command.Args = append(command.Args, "-n", l.NS)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	tenant, _, err := cluster.User(l.NS + "-tenant")
	l.Must(err)
	if output, err := approve(tenant); err == nil || !strings.Contains(output, "Only an administrator") {
		t.Fatalf("the tenant's approval gave %v: %s", err, output)
	}
	l.WantAbsent("configmap/settings")
	if output, err := approve(l.Kubeconfig); err != nil {
		t.Fatal(output)
	}
	l.AwaitField("sync/app", `.status.conditions[?(@.type=="Ready")].status`, "True")
}

// Guarantee: Control of when.
func TestAFreezeOutlastsARollback(t *testing.T) {
	l := newLab(t, false)
	good := l.Commit(settings("good"))
	l.start()
	l.AwaitReady(good)
	l.commitAndAwait(settings("bad"))
	l.do(0, "freeze", "--reason", "the sale")
	l.do(0, "rollback", "--reason", "it is bad")
	l.AwaitField("configmap/settings", value, "good")
	l.do(0, "reconcile").Says("rolled back", "it is also frozen by $NS (the sale)")

	l.awaitLock(status.Frozen, l.Commit(settings("good")))
	l.Commit(settings("feature"))
	l.awaitOutcomes("Waiting Ready RolledBack Ready")
	l.WantField("configmap/settings", value, "good")
}

// Guarantee: Going back.
func TestNeitherAFreezeNorAWindowKeepsAFailedRevisionInPlace(t *testing.T) {
	l := newLab(t, false)
	night := policy(`windows: night: {match: name: "web", ` + closedFor(time.Hour) + "}")
	good := l.Commit(night.With(files{"web.yaml": workload("Deployment", "web", "1", 1)}))
	l.start("rollback: OnFailure", "timeout: 5s")
	l.AwaitReady(good)

	l.Commit(night.With(files{"web.yaml": workload("Deployment", "web", "missing", 1)}))
	l.AwaitStep("window:night", status.Waiting, "")
	l.do(0, "freeze", "--reason", "something is wrong")
	l.Approve("window:night")
	l.awaitLock(status.RolledBack, good)
	l.AwaitField("deployment/web", ".spec.template.spec.containers[0].image", "app:1")
}
