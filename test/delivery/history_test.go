package delivery_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

func secretAndCopy(password string) files {
	return files{
		"secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: $NS}, stringData: {password: " + password + "}}",
		"copy.yaml":   configMap("copy", "db://"+password),
	}
}

// Guarantee: Secrecy.
func TestHistoryTellsWhatWasTriedAndWhoDidWhatAndSurvivesARestart(t *testing.T) {
	forBoth(t, func(l lab) {
		rules := policy(`rules: "no-latest": {match: kind: "Deployment", object: spec: template: spec: containers: [...{image: !="app:latest"}]}`)
		tree := func(tag, password string) files { return web(tag).With(rules).With(secretAndCopy(password)) }
		first := l.Commit(tree("1", "Xk29-first-Zq81"))
		process := l.start()
		l.AwaitReady(first)
		duringFirst := time.Now().Format(time.RFC3339Nano)

		l.Commit(tree("latest", "Xk29-first-Zq81"))
		l.awaitOutcomes("Denied Ready")
		l.Commit(files{"web.yaml": "kind: ["})
		l.awaitOutcomes("Invalid Denied Ready")
		l.Commit(tree("1", "Xk29-first-Zq81").With(files{"refused.yaml": refused}))
		l.awaitOutcomes("Failed Invalid Denied Ready")
		change := testgit.Change{Message: "Bump web \x1b[31m\n\nthe body", Files: files{}}
		for name, content := range tree("2", "Xk29-second-Zq81") {
			change.Files[name] = l.Expand(content)
		}
		hash := l.Git.CommitChange(change)
		l.AwaitReady("main@sha1:" + hash)

		l.Kubectl("set", "image", "deployment/web", "main=app:edited")
		l.AwaitField("deployment/web", image, "app:2")
		l.do(0, "suspend", "--reason", "a look at the database")
		l.wantFirstLine(1, "suspended by $NS (a look at the database)")
		l.do(0, "resume")
		process.Interrupt()
		l.start()
		l.awaitFetch(0)

		l.awaitOutcomes("Ready Failed Invalid Denied Ready")
		text := l.do(0, "history", "--diff").Says(`Bump web \x1b[31m`, "changed Deployment/$NS/web, which restarts", "+ app:2",
			"no-latest", "kubectl-set", "suspended by $NS (a look at the database)", "resumed by $NS").Stdout()
		if all := text + l.do(0, "history", "-o", "json").Stdout(); strings.Contains(all, "Xk29") || strings.Contains(all, "the body") {
			l.T.Errorf("the history has a secret, or more than a subject:\n%s", text)
		}
		newest := l.history()[0]
		if newest.Author == "" || newest.AcceptedAt.IsZero() || newest.ReadyAt.Before(newest.AcceptedAt) {
			l.T.Errorf("the newest entry is %+v", newest)
		}
		if then := l.history("--at", duringFirst); len(then) != 1 || then[0].Revision != first {
			l.T.Errorf("at %s ran %+v, want %s", duringFirst, then, first)
		}
		l.do(2, "history", "--at", "2001-01-01").Says("no revision that was in force")
		l.do(2, "history", "--at", "noon").Says(`"noon" is not a time`)
		if l.usesController {
			l.Eventually(func() string {
				events := l.Kubectl("get", "events", "-n", "$NS-sync", "--field-selector=involvedObject.kind=Sync")
				for _, want := range []string{"Bump web", "1 restarted", "kubectl-set", "a look at the database"} {
					if !strings.Contains(events, want) {
						return "no Event has " + want + ":\n" + events
					}
				}
				return ""
			})
		}
	})
}

func TestACommitThatChangesNothingCostsTheHistoryNoWrite(t *testing.T) {
	l := newLab(t, true)
	l.start()
	l.commitAndAwait(settings("1"))
	l.awaitFetch(0)
	const head = "secret/gitops-ops.head.app -n $NS-sync"
	before := l.Field(head, ".metadata.resourceVersion")
	for _, text := range []string{"one", "two"} {
		revision := l.Commit(settings("1").With(files{"README.md": text}))
		l.AwaitField("sync/app -n $NS-sync", ".status.lastAppliedRevision", revision)
	}
	l.WantField(head, ".metadata.resourceVersion", before)
	l.awaitOutcomes("Ready")
}

func TestASuspensionEndsAtItsTimeAndOneByTheSpecIsInTheHistory(t *testing.T) {
	forBoth(t, func(l lab) {
		l.Commit(settings("1"))
		l.start()
		l.AwaitStatus("Ready", func(s status.Status) bool { return s.Phase == status.Ready })
		l.do(2, "suspend", "--until", "2001-01-01").Says("has already passed")
		l.do(0, "suspend", "--until", "1h")
		revision := l.Commit(settings("2"))
		l.wantFirstLine(1, "until 20")
		l.do(0, "suspend", "--until", "3s")
		l.AwaitReady(revision)
		if l.usesController {
			l.do(0, "resume")
			l.Kubectl("patch", "sync/app", "-n", "$NS-sync", "--type=merge", "-p", `{"spec": {"suspend": true}}`)
			l.AwaitField("sync/app -n $NS-sync", `.status.conditions[?(@.type=="Ready")].reason`, "Suspended")
			l.do(0, "history").Says("which kubectl-patch has set")
		}
	})
}

func TestStatusListsEveryNamespaceAndSaysOnceHowAFreezeAndASuspensionEnd(t *testing.T) {
	l := newLab(t, false)
	l.Commit(settings("1"))
	l.once(0)
	l.do(0, "freeze", "--reason", "the sale")
	l.do(0, "suspend", "--reason", "by hand", "--until", "2999-01-01T00:00:00Z").Says("suspended app until 2999-01-01T00:00:00Z")
	l.wantFirstLine(1, "frozen by $NS (the sale), and suspended by $NS until 2999-01-01T00:00:00Z (by hand); nothing")

	l.Run(1, "status", "-A").Says("NAMESPACE", "\n$NS-sync ")
	l.Run(2, "status", "app", "-A").Says("takes no name")
}

func TestHistorySaysWhichRemovedObjectsWereDeleted(t *testing.T) {
	l := newLab(t, false)
	held := strings.Replace(configMap("data", "1"), "metadata: {", "metadata: {annotations: {gitops-ops.dev/prune: hold}, ", 1)
	l.Commit(settings("1").With(files{"data.yaml": held, "plain.yaml": configMap("plain", "1")}))
	l.once(0)
	l.Commit(settings("1"))
	l.once(1)
	const notDeleted = "removed ConfigMap/$NS/data from git; this revision has not deleted it\n"
	l.do(0, "history").Says(notDeleted, "removed ConfigMap/$NS/plain\n")

	l.Commit(settings("2"))
	l.once(1)
	l.Approve("prune:ConfigMap/$NS/data")
	l.once(0)
	l.do(0, "history").Says(notDeleted, "pruned ConfigMap/$NS/data\n")
}

func TestARecordThatIsDeletedUnderARunningSyncIsWrittenAgainOnRequest(t *testing.T) {
	forBoth(t, func(l lab) {
		revision := l.Commit(settings("1"))
		l.start()
		l.AwaitReady(revision)
		l.awaitFetch(0)
		l.Kubectl("delete", "secrets", "-n", "$NS-sync", "-l", "gitops-ops.dev/record-of=app,gitops-ops.dev/record!=requests")
		l.do(1, "status").Says("`gitops-ops reconcile app -n $NS-sync` writes it again")
		l.do(0, "reconcile")
		l.awaitOutcomes("Ready")
	})
}
