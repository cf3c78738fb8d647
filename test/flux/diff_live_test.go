package flux_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsops"
)

// diffLive commits files, and compares them with the root Sync and its descendants.
// It returns the syncs by their folders, and the whole report.
func (l lab) diffLive(exit int, content files, more ...string) (map[string]review.Sync, string) {
	l.T.Helper()
	l.needSyncKind()
	l.Commit(content)
	args := []string{"diff", l.Clone() + "/cluster", "--live", "--name", "root", "--expand", "flux", "-R", "-o", "json"}
	output := l.Run(exit, append(args, more...)...).Stdout()
	var report review.Report
	l.Must(json.Unmarshal([]byte(output), &report))
	syncs := map[string]review.Sync{}
	for _, each := range report.Syncs {
		syncs[each.Path] = each
	}
	return syncs, output
}

func (l lab) wantChanges(sync review.Sync, wanted ...string) {
	l.T.Helper()
	var got []string
	for _, change := range sync.Changes {
		got = append(got, string(change.Action)+" "+change.Object.Kind+"/"+change.Object.Name)
	}
	slices.Sort(got)
	if !slices.Equal(got, wanted) || len(sync.Errors) > 0 {
		l.T.Errorf("%s: want %q, got %q and the errors %v", sync.Path, wanted, got, sync.Errors)
	}
}

// startRootAndStop applies a tree, and then stops the controller so that later commits are only compared.
func (l lab) startRootAndStop(content files, children ...string) {
	l.T.Helper()
	revision := l.Commit(content)
	controller := l.startRoot()
	for _, name := range children {
		l.awaitApplied(revision, child(name))
		l.AwaitField(child(name), readyReason, "ReconciliationSucceeded")
	}
	l.AwaitField(root, readyReason, "ReconciliationSucceeded")
	controller.Interrupt()
}

func TestDiffLiveShowsWhatATakeoverWouldRestartWithTheParentsPatchesAndVariables(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, settings)
	running := strings.NewReplacer(`{{ .Release.Name }}`, "web", `{{ .Chart.Version | replace "+" "_" | quote }}`, "1.0.0",
		"{{ .Values.tag }}", "patched")
	l.Apply(stream(running.Replace(app), configMap("web", "old")))
	content := files{
		"cluster/all.yaml": stream(configMap("variables", "not applied yet"), kustomization("apps", "./apps", defaults)),
		"apps/all.yaml":    stream(kustomization("web", "./web"), kustomization("sources", "./sources")),
		"web/all.yaml":     helmRelease("web", "web", `values: {text: "${key}"}`),
		"sources/all.yaml": l.source("web", "1.0.0"),
	}
	syncs, output := l.diffLive(1, content)
	l.wantChanges(syncs["web"], "adopted ConfigMap/web", "adopted Deployment/web")
	l.wantText(output, "not applied yet")
	if restarts := syncs["web"].Restarts; len(restarts) > 0 {
		t.Errorf("the parent's patch gives the image that runs, yet these restart: %+v", restarts)
	}

	content["cluster/all.yaml"] = strings.Replace(content["cluster/all.yaml"], "patched", "other", 1)
	if syncs, output = l.diffLive(1, content); len(syncs["web"].Restarts) != 1 {
		t.Errorf("want one restart:\n%s", output)
	}
	l.WantField("deployment/web", image, "app:patched")
	l.WantAbsent("configmap/variables")
}

func TestDiffLiveFollowsChildrenThatChangeDriftMoveAndLeave(t *testing.T) {
	l := newLab(t)
	base := files{
		"cluster/all.yaml": stream(kustomization("a", "./a"), kustomization("b", "./b")),
		"cluster/old.yaml": kustomization("old", "./old"),
		"a/all.yaml":       stream(configMap("a", "1"), configMap("moves", "1")),
		"b/all.yaml":       configMap("b", "1"),
		"old/all.yaml":     stream(configMap("old", "1"), kustomization("older", "./older")),
		"older/all.yaml":   configMap("older", "1"),
	}
	l.startRootAndStop(base, "a", "b", "old", "older")
	if syncs, output := l.diffLive(0, base); len(syncs) != 5 {
		t.Errorf("want 5 syncs:\n%s", output)
	}

	l.Kubectl("patch", "configmap/b", "-p", `{"data": {"key": "edited"}}`)
	syncs, output := l.diffLive(1, base.Without("cluster/old.yaml").With(files{
		"a/all.yaml":   configMap("a", "2"),
		"b/moves.yaml": configMap("moves", "1"),
	}))
	l.wantChanges(syncs["a"], "changed ConfigMap/a", "released ConfigMap/moves")
	l.wantChanges(syncs["b"], "adopted ConfigMap/moves")
	l.wantChanges(syncs["old"], "deleted ConfigMap/old", l.Expand("deleted Sync/$NS.older"))
	l.wantChanges(syncs["older"], "deleted ConfigMap/older")
	if len(syncs["b"].Drift) != 1 {
		t.Errorf("want the drift of b:\n%s", output)
	}
}

func TestDiffLiveReadsAChildWithItsOwnRightsAndComparesTheOthersIfItFails(t *testing.T) {
	l := newLab(t)
	l.Kubectl("create", "serviceaccount", "team")
	syncs, output := l.diffLive(2, files{
		"cluster/all.yaml": stream(kustomization("team", "./team", "serviceAccountName: team"), kustomization("b", "./b"),
			kustomization("lacking", "./lacking", "postBuild: {substituteFrom: [{kind: ConfigMap, name: absent}]}"),
			"{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}"),
		"team/all.yaml":    configMap("own", "1"),
		"lacking/all.yaml": configMap("lacking", "1"),
		"b/all.yaml":       strings.Replace(configMap("b", "1"), "$NS", "$NS-new", 1),
	})
	l.wantText(fmt.Sprint(syncs["team"].Warnings), `"system:serviceaccount:$NS:team" cannot patch`)
	l.wantText(fmt.Sprint(syncs["lacking"].Errors), "the ConfigMap absent does not exist")
	l.wantChanges(syncs["b"], "added ConfigMap/b")
	l.wantText(output, "no dry run, since its Namespace is new")
}

func TestDiffLiveDoesNotTakeAnObjectThatItMayNotReadForDeleted(t *testing.T) {
	l := newLab(t)
	l.Commit(files{"all.yaml": configMap("a", "1")})
	l.sync(0)
	file := filepath.Join(t.TempDir(), "sync.yaml")
	manifest := "{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: " + l.Name + "}, spec: {serviceAccountName: mistyped}}"
	l.Must(os.WriteFile(file, []byte(manifest), 0o600))
	report := l.Diff(1, "--live", "-f", file)
	l.wantText(fmt.Sprint(report.Warnings), "it cannot be read", "mistyped")
	if len(report.Drift) > 0 {
		t.Errorf("got the drift %+v", report.Drift)
	}
}

// Guarantee: Secrets.
func TestDiffLiveUsesAChildsKeyOnlyIfAskedAndHidesItsSecretsInEverySync(t *testing.T) {
	l := newLab(t)
	key := testsops.NewAge(t)
	const password = "correct-horse-battery"
	secret := l.Expand("apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: $NS}\nstringData: {password: " + password + "}\n")
	content := files{
		"cluster/all.yaml": stream(kustomization("a", "./a", "decryption: {provider: sops, secretRef: {name: key}}"), kustomization("b", "./b")),
		"a/secret.yaml":    testsops.Options{EncryptedRegex: "^stringData$"}.Encrypt(t, "secret.yaml", secret, key),
		"b/copy.yaml":      configMap("copy", password),
	}
	syncs, _ := l.diffLive(1, content) // the key's Secret does not exist, and is not missed
	l.wantChanges(syncs["a"], "added Secret/s")

	for name, data := range key.Files() {
		l.Kubectl("create", "secret", "generic", "key", "--from-literal", name+"="+string(data))
	}
	syncs, output := l.diffLive(1, content, "--decrypt")
	l.wantChanges(syncs["b"], "added ConfigMap/copy")
	if strings.Contains(output, password) || len(syncs["a"].Unknown) > 0 {
		t.Errorf("want the Secret decrypted and its value hidden:\n%s", output)
	}
}
