package delivery_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

// Guarantee: Going back.
func TestARollbackShowsItsDiffPrunesAndStaysUntilGitRendersTheSame(t *testing.T) {
	forBoth(t, func(l lab) {
		good := l.Commit(settings("good"))
		l.start()
		l.AwaitReady(good)
		l.do(2, "rollback", "--reason", "why not").Says("no earlier revision that was healthy")
		bad := settings("bad").With(files{"extra.yaml": configMap("extra", "1")})
		l.commitAndAwait(bad)

		l.do(2, "rollback").Says("--reason is required")
		l.do(0, "rollback", "--dry-run").Says("removed ConfigMap/$NS/extra", "- bad", "+ good")
		l.WantField("configmap/settings", value, "bad")
		l.do(0, "rollback", "--reason", "checkout fails").Says("+ good")
		l.awaitLock(status.RolledBack, good)
		l.WantAbsent("configmap/extra")
		l.wantFirstLine(0, "by $NS (checkout fails)")
		l.awaitOutcomes("Ready RolledBack Ready")

		l.Commit(bad.With(files{"bot.yaml": configMap("bot", "1")}))
		l.awaitFetch(0)
		l.Kubectl("patch", "configmap/settings", "-p", `{"data": {"key": "by hand"}}`)
		l.AwaitField("configmap/settings", value, "good")
		l.WantAbsent("configmap/bot")

		// Its lines have moved, and still it renders the same.
		l.Commit(files{"moved.yaml": "# reverted\n" + configMap("settings", "good")})
		if text := l.do(0, "reconcile").Stdout(); strings.Contains(text, "rolled back") {
			l.T.Errorf("reconcile has returned before the revert was seen:\n%s", text)
		}
		l.commitAndAwait(settings("fixed"))
		l.do(0, "history").Says("rolled back to", "the rollback has ended", "removed ConfigMap/$NS/extra\n")
		if requests, _ := record.ReadRequests(l.T.Context(), l.Client, l.Owner()); requests.Rollback.Revision != "" || len(requests.Log) == 0 {
			l.T.Errorf("the rollback would start again if the record were lost: %+v", requests)
		}
	})
}

// Guarantee: Going back.
func TestARollbackWorksAfterARestartWhileGitIsDownOrSaysWhatItLacks(t *testing.T) {
	forBoth(t, func(l lab) {
		l.flags = []string{"--cache-dir", l.T.TempDir()}
		good := l.Commit(secretAndCopy("Xk29-good-Zq81"))
		process := l.start()
		l.AwaitReady(good)
		bad := l.commitAndAwait(secretAndCopy("Xk29-bad-Zq81"))
		l.Git.Stop()
		process.Interrupt()

		withoutCache := l
		withoutCache.flags = []string{"--cache-dir", l.T.TempDir()}
		process = withoutCache.start()
		l.AwaitStep("source", status.Failed, "")
		l.do(2, "rollback", "--reason", "now").Says("the commit "+strings.TrimPrefix(good, "main@sha1:")+" cannot be had", "Nothing was changed")
		process.Interrupt()

		process = l.start()
		l.awaitFetch(2)
		if output := l.do(0, "rollback", "--reason", "now").Output(); strings.Contains(output, "Xk29") {
			l.T.Errorf("the diff has a secret:\n%s", output)
		}
		l.AwaitField("configmap/copy", value, "db://Xk29-good-Zq81")
		l.AwaitField("secret/db", ".data.password", "WGsyOS1nb29kLVpxODE=")

		l.Git.Restart()
		process.Interrupt()
		l.start()
		l.awaitFetch(0)
		l.awaitLock(status.RolledBack, good)
		l.do(0, "resume").Says("the sync follows git again")
		l.awaitLock("", bad)
	})
}

func TestARollbackVerifiesTheSignatureAgain(t *testing.T) {
	l := newLab(t, false)
	old, current := testgit.NewSSHKey(t), testgit.NewSSHKey(t)
	l.Git.CommitSigned(old, testgit.Change{Files: files{"all.yaml": l.Expand(configMap("settings", "1"))}})
	l.Sync(0, "--verify-keys", l.file("old.pub", old.Public()))
	hash := l.Git.CommitSigned(current, testgit.Change{Files: files{"all.yaml": l.Expand(configMap("settings", "2"))}})
	l.Watch("--verify-keys", l.file("current.pub", current.Public()))
	l.AwaitReady("main@sha1:" + hash)
	l.do(2, "rollback", "--reason", "now").Says("is refused")
	l.WantField("configmap/settings", value, "2")
}

// Guarantee: Going back.
func TestARevisionWhoseChangeWasSkippedIsNotTheLastHealthyOne(t *testing.T) {
	l := newLab(t, false)
	good := l.Commit(settings("good"))
	l.once(0)
	l.Kubectl("annotate", "configmap/settings", "kustomize.toolkit.fluxcd.io/reconcile=disabled")
	skipped := l.Commit(settings("never ran"))
	l.once(0).Says("last healthy   " + good)
	l.do(0, "history").Says("a rollback passes over this revision")
	l.Commit(settings("bad"))
	l.Kubectl("annotate", "configmap/settings", "kustomize.toolkit.fluxcd.io/reconcile-")
	l.once(0)
	l.do(0, "rollback", "--dry-run", "--to", skipped).Says("never became wholly healthy")
	l.do(0, "rollback", "--reason", "now").Says("back to "+good, "No process runs", "the next one carries it out")
	l.once(1).Says("the sync is rolled back")
	l.WantField("configmap/settings", value, "good")

	l.Commit(settings("good").With(files{"README.md": "reverted"}))
	l.once(0)
}

func TestARollbackGoesThroughPolicyAndToANamedRevision(t *testing.T) {
	l := newLab(t, false)
	first := l.Commit(settings("1"))
	process := l.start()
	l.AwaitReady(first)
	l.commitAndAwait(settings("2"))
	l.commitAndAwait(settings("3"))
	process.Interrupt()

	platform := l.file("policy.cue", "package policy\nrules: \"not-one\": {match: kind: \"ConfigMap\", object: data: key: !=\"1\"}")
	l.Watch("--policy", strings.TrimSuffix(platform, "/policy.cue"))
	l.awaitFetch(0)
	l.do(2, "rollback", "--to", "abcdef0", "--dry-run").Says("has accepted no revision")
	l.do(3, "rollback", "--to", strings.TrimPrefix(first, "main@sha1:")[:8], "--reason", "now").Says("denied: ", "not-one")
	l.WantField("configmap/settings", value, "3")
	l.Approve(l.AwaitStatus("a denial", status.Status.IsRefused).Steps[0].ID.String())
	l.awaitLock(status.RolledBack, first)
}

func child(name string, fields ...string) string {
	return `{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: ` + name + `, namespace: $NS-sync, labels: {shard: $NS}},
  spec: {` + strings.Join(append(fields, "path: "+name), ", ") + "}}\n"
}

// family has two children, of which b depends on a.
func family(a, b string) files {
	return files{
		"root/a.yaml": child("a"), "root/b.yaml": child("b", "dependsOn: [{name: a}]"),
		"a/all.yaml": configMap("a", a), "b/all.yaml": configMap("b", b),
	}
}

func (l lab) awaitAll(revision string) {
	l.T.Helper()
	for _, name := range []string{"a", "b", "app"} {
		l.AwaitField("sync/"+name+" -n $NS-sync", ".status.lastAppliedRevision", revision)
	}
}

// Guarantee: Going back.
func TestARollbackAndAFreezeCoverTheChildren(t *testing.T) {
	l := newLab(t, true)
	revision := l.Commit(family("1", "1"))
	l.start("path: root")
	l.awaitAll(revision)
	good := l.Commit(family("2", "1"))
	l.awaitAll(good)
	l.awaitAll(l.Commit(family("2", "bad")))

	l.do(0, "rollback", "--reason", "b is bad").Says("back to "+good, "$NS-sync/b: 1 changed")
	l.awaitAll(good)
	l.WantField("configmap/a", value, "2")
	l.WantField("configmap/b", value, "1")
	l.named("b").wantFirstLine(0, "resume app -n $NS-sync")

	// The root and a have no need of the rollback at this commit, but b has.
	bot := l.Commit(family("2", "bad").With(files{"README.md": "bot"}))
	l.AwaitField("sync/a -n $NS-sync", ".status.lock.endsAtRevision", bot)
	l.awaitFetch(0)
	l.WantField("configmap/b", value, "1")
	l.awaitAll(l.Commit(family("2", "1")))
	l.WantField("sync/b -n $NS-sync", ".status.lock", "")

	l.do(0, "freeze", "--reason", "the sale")
	revision = l.Commit(family("3", "3"))
	for _, name := range []string{"a", "b"} {
		l.named(name).AwaitStatus("a revision that is kept out", func(s status.Status) bool {
			return s.LastAttemptedRevision == revision && s.Lock.Cause == status.Frozen
		})
	}
	l.WantField("configmap/a", value, "2")
	l.do(0, "resume")
	l.awaitAll(revision)

	// A child goes back alone, though its parent and its dependency do not.
	l.named("b").do(0, "rollback", "--reason", "only b")
	l.AwaitField("configmap/b", value, "1")
	l.WantField("configmap/a", value, "3")
}

// Guarantee: Going back.
func TestAFailedRevisionGoesBackByItselfOnceUntilACommitChangesTheRender(t *testing.T) {
	forBoth(t, func(l lab) {
		good := l.Commit(settings("good"))
		l.start("rollback: OnFailure")
		l.AwaitReady(good)
		bad := settings("bad").With(files{"refused.yaml": refused})
		l.Commit(bad)
		l.awaitLock(status.RolledBack, good)
		l.AwaitStep("rolledBack", status.Failed, "ConfigMap/$NS/refused")
		l.WantField("configmap/settings", value, "good")
		l.wantFirstLine(1, "rolled back from")

		bot := l.Commit(bad.With(files{"README.md": "bot"}))
		l.awaitFetch(1)
		l.awaitOutcomes("Ready RolledBack Ready")

		l.do(0, "resume")
		l.AwaitStep("apply:ConfigMap/$NS/refused", status.Failed, "")
		l.do(1, "reconcile").Says("at " + bot)
		l.WantField("configmap/settings", value, "bad")

		l.Commit(settings("worse").With(files{"refused.yaml": refused}))
		l.awaitLock(status.RolledBack, good)
		l.awaitLock("", l.Commit(settings("fixed")))
	})
}

func TestARunThatTimesOutGoesBackBeforeItEnds(t *testing.T) {
	l := newLab(t, false)
	l.Commit(web("1"))
	l.once(0, "rollback: OnFailure")
	l.Commit(web("unready"))
	l.once(1, "rollback: OnFailure", "timeout: 8s").Says("the sync goes back to", "the sync is rolled back")
	l.WantField("deployment/web", image, "app:1")
}

// Guarantee: Going back.
func TestNothingGoesBackPastAMigrationWithoutApproval(t *testing.T) {
	l := newLab(t, true)
	good := l.Commit(settings("good"))
	l.start("rollback: OnFailure")
	l.AwaitReady(good)
	order := policy(`rules: order: {match: name: "refused", after: [{kind: "Job"}]}`)
	l.Commit(settings("bad").With(order).With(files{"job.yaml": job("migrate", "1"), "refused.yaml": refused}))
	l.AwaitStep("rollback", status.Held, "Job/$NS/migrate")
	l.do(0, "rollback", "--dry-run").Says("Job/$NS/migrate has run since then")
	l.WantField("configmap/settings", value, "bad")
	l.Approve("rollback")
	l.awaitLock(status.RolledBack, good)
}

func TestAParentsAutomaticRollbackEndsWithAFixInAChildsFolder(t *testing.T) {
	l := newLab(t, true)
	revision := l.Commit(family("1", "1"))
	l.start("path: root", "rollback: OnFailure")
	l.awaitAll(revision)
	good := l.Commit(family("2", "1"))
	l.awaitAll(good)

	broken := family("2", "1").With(files{"root/own.yaml": configMap("own", "1"), "root/c.yaml": child("c"), "c/all.yaml": refused})
	l.Commit(broken)
	l.awaitLock(status.RolledBack, good)
	l.WantField("configmap/a", value, "2")
	l.AwaitField("sync/a -n $NS-sync", ".status.lock.cause", "RolledBack")
	l.awaitAll(l.Commit(broken.With(family("3", "1")).With(files{"c/all.yaml": configMap("c", "1")})))
}

func TestARollbackSaysWhenItWouldChangeNoObject(t *testing.T) {
	l := newLab(t, false)
	first := l.Commit(settings("1"))
	l.start()
	l.AwaitReady(first)
	l.commitAndAwait(settings("1").With(policy(`rules: keep: {match: kind: "ConfigMap", prune: false}`)))
	l.do(0, "rollback", "--dry-run").Says("at most the policy differs")
}

func TestAChildInheritsGoingBackOnFailure(t *testing.T) {
	l := newLab(t, true)
	good := l.Commit(family("1", "1"))
	l.start("path: root", "rollback: OnFailure")
	l.awaitAll(good)
	l.Commit(family("2", "2").With(files{"b/refused.yaml": refused}))
	l.AwaitField("sync/b -n $NS-sync", ".status.lock.revision", good)
	l.AwaitField("configmap/b", value, "1")
	l.WantField("configmap/a", value, "2")
}

func TestAParentDoesNotGoBackPastAChildsMigrationWithoutApproval(t *testing.T) {
	l := newLab(t, true)
	good := l.Commit(family("1", "1"))
	l.start("path: root", "rollback: OnFailure")
	l.awaitAll(good)
	l.Commit(family("1", "1").With(files{"root/c.yaml": child("c"), "c/job.yaml": job("migrate", "crash")}))
	l.AwaitStep("rollback", status.Held, "Job/$NS/migrate of the Sync $NS-sync/c")
}

func TestARollbackFailsWhileAChildThatItCoversIsSuspended(t *testing.T) {
	l := newLab(t, true)
	good := l.Commit(family("1", "1"))
	l.start("path: root")
	l.awaitAll(good)
	l.awaitAll(l.Commit(family("2", "2")))
	l.named("b").do(0, "suspend", "--reason", "an edit by hand")
	l.do(2, "rollback", "--reason", "it is a test").Says("$NS-sync/b is suspended, and has not gone back")
	l.AwaitField("configmap/a", value, "1")
	l.named("b").do(0, "resume")
	l.AwaitField("configmap/b", value, "1")
}
