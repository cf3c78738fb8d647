package sync_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

func wantOnce(t *testing.T, run *testsync.Process, text string) {
	t.Helper()
	if count := strings.Count(run.Output(), text); count != 1 {
		t.Errorf("%q is printed %d times:\n%s", text, count, run.Output())
	}
}

func TestAPrivateRepositorySaysOnceHowToGiveCredentials(t *testing.T) {
	h := setUp(t)
	private := testgit.NewWithOptions(t, testgit.Options{Username: "deploy", Password: "secret"})
	private.Commit(files{"a.yaml": h.Expand(configMap("a", "1"))})
	run := h.Run(2, "sync", private.URL(), "--name", "app").Says("GITOPS_OPS_GIT_PASSWORD")
	wantOnce(t, run, "needs credentials")
}

func TestWhyARevisionIsNotTakenIsPrintedOnce(t *testing.T) {
	h := setUp(t)
	good := files{"a.yaml": configMap("a", "1")}
	h.Commit(good)
	h.Sync(0)

	h.Commit(good.With(files{"policy.cue": "package policy\nrules: never: deny: \"not today\": true"}))
	wantOnce(t, h.Sync(3), "not today")

	h.Commit(good.With(files{"b.yaml": "{apiVersion: v1, kind: ConfigMap}"}))
	wantOnce(t, h.Sync(2), "metadata.name")

	h.Git.Stop()
	wantOnce(t, h.Sync(2), "connection refused")
}

func TestAnObjectThatGoesToDefaultThoughTheSyncIsElsewhereIsWarnedOf(t *testing.T) {
	h := setUp(t)
	h.Commit(files{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS}}"})
	const warning = "ConfigMap $NS names no namespace, so it goes to the namespace default"
	h.Sync(0).Says(warning, "--target-namespace $NS-sync")
	h.WantPresent("configmap/$NS -n default")

	if output := h.For("other").Sync(0, "--target-namespace", "$NS").Output(); strings.Contains(output, "names no namespace") {
		t.Errorf("a sync with a target namespace is warned:\n%s", output)
	}
}
