package argocd_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

func TestHooksAndWavesRunInOrderOnceForAChange(t *testing.T) {
	l := newLab(t)
	at := func(tag string) files {
		return files{"all.yaml": stream(
			job("smoke-", "1", hook("PostSync")),
			deployment("web", tag, wave(2)),
			job("drain", "1", hook("Sync"), wave(1)),
			deployment("database", tag),
			job("migrate-", "1", hook("PreSync")),
			job("backup", "1", "helm.sh/hook: pre-upgrade", `helm.sh/hook-weight: "-1"`),
			job("alarm-", "1", hook("SyncFail")),
			job("wipe", "1", hook("PostDelete")),
			configMap("skipped", "1", hook("Skip")),
		)}
	}
	l.Commit(at("1"))
	l.Sync(0)
	l.wantWrites(0, "backup migrate database drain web smoke")

	// Neither another commit, nor the loss of the runs, is a change.
	l.Kubectl("delete", "jobs", "--all")
	mark := len(l.Requests())
	l.Commit(at("1").With(files{"moved.yaml": "# a comment"}))
	l.Sync(0)
	l.wantWrites(mark, "")

	l.Commit(at("2"))
	l.Sync(0)
	l.wantWrites(mark, "backup migrate database drain web smoke")
}

func TestAWaveWaitsForTheHealthOfTheOneBeforeAsDiffForesees(t *testing.T) {
	l := newLab(t)
	at := func(database, web string) files {
		return files{"all.yaml": stream(deployment("web", web), deployment("database", database, wave(-1)))}
	}
	first := l.Commit(at("1", "1"))
	l.Watch()
	l.AwaitReady(first)
	l.Commit(at("unready", "2"))
	l.AwaitStep("apply:Deployment/$NS/web", status.Waiting, "Deployment/$NS/database to be healthy (wave -1)")
	l.WantField("deployment/web", image, "app:1")

	l.AwaitReady(l.Commit(at("2", "3")))
	var rounds []string
	for _, step := range l.Diff(1, "--base", "HEAD~").Steps {
		rounds = append(rounds, step.Object.Name+" in "+step.Wave.String())
	}
	if got := strings.Join(rounds, ", "); got != "database in wave -1, web in wave 0" {
		t.Errorf("diff foresees %s", got)
	}
}

func TestADefinitionInALaterWaveStillComesFirst(t *testing.T) {
	l := newLab(t)
	l.Commit(files{"all.yaml": stream(
		`{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: widget, namespace: $NS-late}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: $NS-late, annotations: {`+wave(9)+`}}}`,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com, annotations: {`+wave(9)+`}},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1,
    served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
		configMap("between", "1", wave(5)),
	)})
	l.Sync(0)
	l.WantOrder(0, "patch widgets/widget", "patch configmaps/between")
}

func TestAFailedHookHoldsTheChangeAndRaisesTheAlarmOnce(t *testing.T) {
	l := newLab(t)
	at := func(migration, web string) files {
		return files{"all.yaml": stream(
			job("migrate-", migration, hook("PreSync")), deployment("web", web), job("smoke", "1", hook("PostSync")),
			job("alarm", "1", hook("SyncFail")), job("tidy", "1", hook("SyncFail"), wave(1)),
		)}
	}
	l.Commit(at("1", "1"))
	l.Sync(0)
	mark := len(l.Requests())
	l.Commit(at("crash", "2"))
	l.Sync(1)
	l.Sync(1)
	l.wantWrites(mark, "migrate alarm tidy")

	l.Commit(at("2", "2"))
	l.Sync(0)
	l.WantField("deployment/web", image, "app:2")
	if jobs := l.Kubectl("get", "jobs", "-o", "name"); len(strings.Fields(jobs)) != 2 {
		t.Errorf("want only the last runs, got %s", jobs)
	}
}

func TestARollbackRunsNoHook(t *testing.T) {
	l := newLab(t)
	at := func(tag string) files {
		return files{"all.yaml": stream(job("migrate-", tag, hook("PreSync")), deployment("web", tag))}
	}
	good := l.Commit(at("1"))
	l.Watch()
	l.AwaitReady(good)
	l.AwaitReady(l.Commit(at("2")))
	mark := len(l.Requests())
	l.Run(0, "rollback", l.Name, "--reason", "it is a test")
	l.AwaitReady(good)
	l.wantWrites(mark, "web -migrate")
}

func TestDeleteHooksRunAroundTheDeletionOfTheSyncOnly(t *testing.T) {
	l := newLab(t)
	kept := files{"all.yaml": stream(
		job("backup-", "1", hook("PreDelete")), job("wipe", "1", "helm.sh/hook: post-delete"),
		deployment("web", "1", wave(1)), deployment("database", "1"),
		configMap("stays", "1", "argocd.argoproj.io/sync-options: Delete=false"),
	)}
	l.Commit(kept.With(files{"more.yaml": configMap("more", "1")}))
	l.Sync(0)
	mark := len(l.Requests())
	l.Commit(kept)
	l.Sync(0)
	l.wantWrites(mark, "-more")

	mark = len(l.Requests())
	l.Run(0, "delete", l.Name, "--prune")
	writes := strings.Join(l.Writes(mark), "\n")
	last := -1
	for _, write := range []string{"patch jobs/backup-", "delete deployments/web", "delete deployments/database", "patch jobs/wipe-"} {
		index := strings.Index(writes, write)
		if index <= last {
			t.Fatalf("%s is out of turn in\n%s", write, writes)
		}
		last = index
	}
	l.WantPresent("configmap/stays")
}

func TestReplaceWithForceRecreatesAnObjectThatCannotChange(t *testing.T) {
	l := newLab(t)
	at := func(tag, options string) files {
		return files{"job.yaml": job("task", tag, `argocd.argoproj.io/sync-options: "`+options+`"`)}
	}
	l.Commit(at("1", "Replace=true"))
	l.Sync(0)
	l.Commit(at("2", "Replace=true"))
	l.Sync(3)
	l.Commit(at("2", "Force=true,Replace=true"))
	l.Sync(0)
	l.WantField("job/task", image, "app:2")
}
