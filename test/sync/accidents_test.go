package sync_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

func configMapStream(count int) string {
	var all []string
	for i := range count {
		all = append(all, configMap(fmt.Sprint("c", i), "1"))
	}
	return stream(all...)
}

var againstTheCluster = []string{"--live", "--name", "app"}

// wantHoldInDiff fails unless diff foresees that prune:all is held for the reason.
func wantHoldInDiff(h *testsync.Harness, reason string, args ...string) {
	h.T.Helper()
	steps := h.Diff(1, args...).Steps
	isHold := func(step simulate.Step) bool {
		return step.ID.String() == "prune:all" && strings.Contains(step.Detail, reason)
	}
	if !slices.ContainsFunc(steps, isHold) {
		h.T.Errorf("diff %q does not hold prune:all for %q: %+v", args, reason, steps)
	}
}

// Guarantee: Pruning.
func TestABadMergeIsHeldUntilItIsApproved(t *testing.T) {
	h := setUp(t)
	const reason = "10 of the sync's 11 objects have left the source"
	h.Commit(stays.With(files{"all.yaml": configMapStream(10)}))
	h.Sync(0)
	h.Commit(stays)
	wantHoldInDiff(h, reason, "--base", "HEAD~")
	wantHoldInDiff(h, reason, againstTheCluster...)
	h.Sync(1).Says("held prune:all", reason)

	h.Commit(files{"stays.yaml": configMap("stays", "2")})
	h.Sync(1).Says("held prune:all", "updated ConfigMap/$NS/stays")
	h.WantPresent("configmap/c0", "configmap/c9")
	h.Approve("prune:all")
	h.Sync(0)
	h.WantAbsent("configmap/c0", "configmap/c9")
}

func TestMostObjectsMayMoveToAnotherSyncWithNoHold(t *testing.T) {
	h := setUp(t)
	own := files{"a/own.yaml": configMap("a", "1"), "b/own.yaml": configMap("b", "1")}
	h.Commit(own.With(files{"a/all.yaml": configMapStream(10), "a/old.yaml": configMap("old", "1")}))
	h.For("a").Sync(0, "--path", "a")
	h.For("b").Sync(0, "--path", "b")
	h.Commit(own.With(files{"b/all.yaml": configMapStream(10)}))
	h.For("a").Sync(0, "--path", "a")
	h.WantAbsent("configmap/old")
	h.WantPresent("configmap/c0", "configmap/c9")
}

// Guarantee: Pruning.
func TestAnEmptiedFileHoldsItsPrunesUntilItIsDeleted(t *testing.T) {
	h := setUp(t)
	const optional = "{{ if .Values.extra }}\n%s\n{{ end }}\n"
	before := stays.With(files{
		"emptied.yaml":           configMap("emptied", "1"),
		"commented.yaml":         configMap("commented", "1"),
		"chart/Chart.yaml":       "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"chart/values.yaml":      "extra: true\n",
		"chart/templates/a.yaml": fmt.Sprintf(optional, configMap("extra", "1")),
	})
	h.Commit(before)
	h.Sync(0)
	const reason = "chart/values.yaml is empty, and emptied.yaml is empty, so 2 objects would be deleted"
	after := before.With(files{"emptied.yaml": "", "chart/values.yaml": "", "commented.yaml": "# kind: ConfigMap\n"})
	h.Commit(before.With(files{"emptied.yaml": ""}))
	wantHoldInDiff(h, "emptied.yaml is empty", "--base", "HEAD~")
	h.Commit(after)
	h.Sync(3)
	h.Approve("deny:chart/values.yaml:built-in/emptied-file")
	h.Sync(1).Says("held prune:all", reason)
	h.WantAbsent("configmap/commented")

	h.Commit(after.With(files{"stays.yaml": configMap("stays", "2")}))
	wantHoldInDiff(h, reason, againstTheCluster...)
	h.Sync(1).Says(reason)
	h.WantPresent("configmap/emptied", "configmap/extra")

	h.Commit(after.With(files{"stays.yaml": configMap("stays", "2")}).Without("emptied.yaml", "chart/values.yaml"))
	h.Sync(0)
	h.WantAbsent("configmap/emptied", "configmap/extra")
}

func TestHooksForOtherEventsAreNeitherAppliedNorPruned(t *testing.T) {
	h := setUp(t)
	h.Commit(stays.With(files{"was.yaml": configMap("was", "1")}))
	h.Sync(0)
	h.Commit(stays.With(files{
		"was.yaml": annotated(configMap("was", "2"), "argocd.argoproj.io/hook: Skip"),
		"hooks.yaml": stream(
			annotated(job("wipe", "1", ""), "argocd.argoproj.io/hook: PostDelete"),
			annotated(job("uninstall", "1", ""), "helm.sh/hook: pre-delete"),
			annotated(configMap("skipped", "1"), "argocd.argoproj.io/hook: Skip"),
		),
	}))
	if steps := h.Diff(1, "--base", "HEAD~").Steps; len(steps) != 1 || steps[0].Action != simulate.Untrack {
		t.Errorf("diff foresees %+v, want only that an object is let go", steps)
	}
	h.Sync(0).Says("ConfigMap/$NS/skipped is not applied", "ConfigMap/$NS/was is left in the cluster")
	h.WantAbsent("job/wipe", "job/uninstall", "configmap/skipped")
	h.WantPresent("configmap/was")
}

// Guarantee: Pruning.
func TestAFileThatGitNowIgnoresHoldsItsPrunes(t *testing.T) {
	h := setUp(t)
	h.Commit(stays)
	clone := h.Clone()
	write := func(name, text string) {
		h.Must(os.MkdirAll(filepath.Dir(filepath.Join(clone, name)), 0o700))
		h.Must(os.WriteFile(filepath.Join(clone, name), []byte(h.Expand(text)), 0o600))
	}
	sync := func(exit int) *testsync.Process { return h.Run(exit, "sync", clone, "--name", "app") }
	write("secret.yaml", secret("db", "stringData: {a: b}"))
	write("local/a.yaml", configMap("local", "1"))
	sync(0)

	write(".gitignore", "secret.yaml\nlocal/\n")
	reasons := []string{"prune:all", "secret.yaml still exists, and git ignores it", "local/a.yaml is in the folder local, which git ignores"}
	h.Run(1, "diff", clone, "--live", "--name", "app").Says(reasons...)
	sync(1).Says(reasons...)
	sync(1).Says(reasons...)
	h.WantPresent("secret/db", "configmap/local")

	write(".sourceignore", "local/\n")
	sync(1)
	h.WantAbsent("configmap/local")
	h.Must(os.Remove(filepath.Join(clone, "secret.yaml")))
	sync(0)
	h.WantAbsent("secret/db")
}

// Guarantee: Pruning.
func TestARevisionThatEmptiesAPatchOrAnEnvFileIsHeldWhole(t *testing.T) {
	h := setUp(t)
	const patchStep, envStep = "deny:p.yaml:built-in/emptied-file", "deny:s.env:built-in/emptied-file"
	before := files{
		"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: p.yaml}]\n" +
			"secretGenerator: [{name: s, namespace: $NS, envs: [s.env, always-empty.env], options: {disableNameSuffixHash: true}}]\n",
		"a.yaml": configMap("a", "base"), "p.yaml": configMap("a", "patched"), "s.env": "A=1\n", "always-empty.env": "",
	}
	h.Commit(before)
	h.Sync(0)
	h.Commit(before.With(files{"p.yaml": "", "s.env": ""}))
	for _, args := range [][]string{{"--base", "HEAD~"}, againstTheCluster} {
		var steps []string
		for _, denial := range h.Diff(3, args...).Denials {
			steps = append(steps, denial.Step.String())
		}
		slices.Sort(steps)
		if !slices.Equal(steps, []string{patchStep, envStep}) {
			t.Errorf("diff %q denies %q", args, steps)
		}
	}
	h.Sync(3).Says(patchStep, envStep, "p.yaml is empty, and had content before")

	after := before.With(files{"p.yaml": "", "s.env": "# no keys\n"})
	h.Commit(after)
	h.Sync(3).Says(patchStep)
	h.WantField("configmap/a", ".data.key", "patched")
	h.WantField("secret/s", ".data.A", "MQ==")

	h.Approve(patchStep)
	h.Sync(0)
	h.WantField("configmap/a", ".data.key", "base")
	h.Commit(after.With(files{"a.yaml": configMap("a", "next")}))
	h.Sync(0)
}

func TestAChartWhoseValuesGitIgnoresIsNotRenderedWithoutThem(t *testing.T) {
	h := setUp(t)
	h.Commit(files{
		".gitignore": "values.yaml\n", "Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/a.yaml": configMap("a", "{{ .Values.key }}"),
	})
	clone := h.Clone()
	h.Must(os.WriteFile(filepath.Join(clone, "values.yaml"), []byte("key: local\n"), 0o600))
	h.Run(2, "sync", clone, "--name", "app").Says("values.yaml", "git ignores it")
}
