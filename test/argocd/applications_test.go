package argocd_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var installCRD sync.Once

// startRoot runs a controller, and a Sync that expands the folder apps.
func (l lab) startRoot() *testsync.Process {
	installCRD.Do(func() { l.Run(0, "install", "--crds-only") })
	l.Kubectl("create", "namespace", "$NS-sync")
	controller := l.Start("controller", "--watch-label-selector=shard=$NS", "--metrics-addr=0", "--health-addr=0")
	l.Apply(fmt.Sprintf(`{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: root, namespace: $NS-sync, labels: {shard: $NS}},
  spec: {git: {url: %q}, interval: 300ms, path: apps, expand: [Application]}}`, l.Git.URL()), "-n", "$NS-sync")
	return controller
}

const (
	root      = "sync/root -n $NS-sync"
	automated = "syncPolicy: {automated: {prune: true, selfHeal: true}}"
)

func child(name string) string { return "sync/$NS." + name + " -n $NS-sync" }

// application takes further lines of its spec. Unless those say otherwise, it reads the folder that has its name.
func (l lab) application(name string, lines ...string) string {
	given := strings.Join(lines, "\n")
	for key, value := range map[string]string{
		"project":     "default",
		"destination": "{server: https://kubernetes.default.svc, namespace: $NS}",
		"source":      fmt.Sprintf("{repoURL: %q, path: %s, targetRevision: HEAD}", l.Git.URL(), name),
	} {
		if !strings.Contains(given, key) {
			lines = append(lines, key+": "+value)
		}
	}
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\n" +
		"metadata: {name: " + name + ", namespace: $NS, finalizers: [resources-finalizer.argocd.argoproj.io]}\n" +
		"spec:\n  " + strings.Join(lines, "\n  ") + "\n"
}

func (l lab) awaitApplied(revision string, syncs ...string) {
	l.T.Helper()
	for _, each := range syncs {
		l.AwaitField(each, ".status.lastAppliedRevision", revision)
	}
}

func (l lab) awaitMessage(sync, text string) {
	l.T.Helper()
	l.Eventually(func() string {
		if message := l.Field(sync, `.status.conditions[?(@.type=="Ready")].message`); !strings.Contains(message, l.Expand(text)) {
			return fmt.Sprintf("%s says %q, want %q", sync, message, text)
		}
		return ""
	})
}

func withoutNamespace(manifest string) string {
	return strings.Replace(manifest, "namespace: $NS, ", "", 1)
}

// This test is not parallel, so that it runs before any other has installed Argo CD's kinds.
func TestAnAppOfAppsRunsWithNoArgoCD(t *testing.T) {
	l := lab{testsync.New(t, cluster)}
	charts := testcharts.NewHTTP(t, testcharts.Options{})
	charts.Add(testcharts.Chart("cache", "1.2.0", map[string]string{
		"large.yaml":       "{size: large, color: none}",
		"templates/a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {key: "{{ .Values.size }} {{ .Values.color }}"}}`,
	}))
	other := testgit.New(t)
	other.Commit(map[string]string{"deploy/a.yaml": withoutNamespace(configMap("foreign", "1"))})
	rest := files{
		"apps/cache.yaml": l.application("cache", automated, fmt.Sprintf(`sources:
  - {repoURL: %q, chart: cache, targetRevision: 1.x, helm: {valueFiles: [large.yaml, $values/values/cache.yaml]}}
  - {repoURL: %q, ref: values}
  - {repoURL: %q, path: deploy}`, charts.URL, l.Git.URL(), other.URL())),
		"apps/far.yaml": l.application("far", automated, "destination: {name: in-cluster, namespace: $NS-sync}",
			fmt.Sprintf("source: {repoURL: %q, path: deploy, targetRevision: main}", other.URL())),
		"apps/plugged.yaml": l.application("plugged", fmt.Sprintf("source: {repoURL: %q, path: web, plugin: {}}", l.Git.URL())),
		"values/cache.yaml": "color: red",
	}
	web := files{
		"apps/web.yaml": l.application("web", "destination: {name: in-cluster, namespace: $NS-made}",
			"syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}"),
		"web/all.yaml":     stream(withoutNamespace(deployment("web", "1")), configMap("placed", "1"), job("wipe-", "manual", hook("PostDelete"))),
		"web/below/a.yaml": configMap("unread", "1"),
	}
	revision := l.Commit(rest.With(web))
	l.startRoot()
	l.awaitApplied(revision, root, child("web"), child("cache"))
	l.WantPresent("deployment/web -n $NS-made", "configmap/placed", "configmap/foreign", "configmap/foreign -n $NS-sync")
	l.WantAbsent("configmap/unread", child("plugged"))
	l.WantField("configmap/cache", ".data.key", "large red")
	l.Run(0, "status", "root").Says("plugged is not expanded, since it uses a plugin; nothing deploys it")

	rest["values/cache.yaml"] = "color: blue"
	l.Commit(rest.With(web))
	l.AwaitField("configmap/cache", ".data.key", "large blue")

	// With its finalizer, a removed Application takes its objects along, and runs its delete hooks.
	revision = l.Commit(rest)
	l.Eventually(func() string {
		if !strings.Contains(l.Kubectl("get", "pods", "-o", "name"), "wipe-postdelete-") {
			return "the delete hook has not started"
		}
		return ""
	})
	l.WantAbsent("deployment/web -n $NS-made", "configmap/placed")
	l.Must(cluster.Release(t.Context(), l.NS))
	l.awaitApplied(revision, root)
	l.WantAbsent(child("web"))
	l.WantPresent("namespace/$NS-made")
}

func TestWithoutAutomatedAChangeWaitsAndNothingIsPruned(t *testing.T) {
	l := newLab(t)
	apps := files{"apps/web.yaml": l.application("web")}
	approve := func(revision string) {
		t.Helper()
		l.awaitMessage(child("web"), "approv")
		l.Eventually(func() string {
			output, err := l.Command("approve", "$NS.web", "--step", "revision", "--revision", revision, "--reason", "it is a test").CombinedOutput()
			if err != nil {
				return string(output)
			}
			return ""
		})
		l.awaitApplied(revision, child("web"))
	}
	revision := l.Commit(apps.With(files{"web/all.yaml": stream(configMap("web", "1"), configMap("old", "1"))}))
	l.startRoot()
	l.AwaitField(child("web"), ".spec.approval", "Manual")
	l.awaitMessage(child("web"), "approv")
	l.WantAbsent("configmap/web")
	approve(revision)
	approve(l.Commit(apps.With(files{"web/all.yaml": configMap("web", "2")})))
	l.WantField("configmap/web", ".data.key", "2")
	l.WantPresent("configmap/old")
}

func TestIgnoredDifferencesAreNoDriftAndStillFollowGit(t *testing.T) {
	l := newLab(t)
	at := func(value string) files {
		return files{
			"apps/web.yaml": l.application("web", automated, `ignoreDifferences:
  - {group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}
  - {kind: ConfigMap, name: free, jqPathExpressions: [.data.key]}`),
			"web/all.yaml": stream(deployment("web", "1"), configMap("free", value), configMap("kept", "1")),
		}
	}
	revision := l.Commit(at("1"))
	l.startRoot()
	l.awaitApplied(revision, child("web"))
	l.Kubectl("scale", "deployment/web", "--replicas=2")
	for _, name := range []string{"free", "kept"} {
		l.Kubectl("patch", "configmap", name, "-p", `{"data": {"key": "edited"}}`)
	}
	l.AwaitField("configmap/kept", ".data.key", "1")
	l.WantField("configmap/free", ".data.key", "edited")

	l.awaitApplied(l.Commit(at("2")), child("web"))
	l.WantField("configmap/free", ".data.key", "2")
	l.WantField("deployment/web", ".spec.replicas", "2")
}

func TestAProjectThatOnlyTheClusterHasStillLimits(t *testing.T) {
	l := newLab(t)
	l.needKindsOfArgoCD()
	apps := files{"apps/web.yaml": l.application("web", automated, "project: team"), "web/own.yaml": configMap("own", "1")}
	revision := l.Commit(apps)
	l.startRoot()
	l.awaitMessage(root, "its AppProject team")
	l.WantAbsent(child("web"))

	l.Apply(`{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team},
  spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: $NS}]}}`)
	l.awaitApplied(revision, child("web"))
	l.Commit(apps.With(files{"web/beyond.yaml": strings.Replace(configMap("beyond", "1"), "$NS", "$NS-sync", 1)}))
	l.awaitMessage(child("web"), "web/beyond.yaml:1: the project team does not allow ConfigMap/$NS-sync/beyond")
	l.WantAbsent("configmap/beyond -n $NS-sync")
	l.Commit(apps.With(files{"web/sync.yaml": "{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: inner, namespace: $NS}, spec: {path: inner}}"}))
	l.awaitMessage(child("web"), "a Sync would apply its objects with no project")
}

func TestAnApplicationThatCanNoLongerBeExpandedLosesNothing(t *testing.T) {
	l := newLab(t)
	web := files{"web/all.yaml": configMap("web", "1")}
	revision := l.Commit(web.With(files{"apps/web.yaml": l.application("web", automated)}))
	l.startRoot()
	l.awaitApplied(revision, child("web"))
	l.Commit(web.With(files{"apps/web.yaml": l.application("web", automated, fmt.Sprintf("source: {repoURL: %q, path: web, plugin: {}}", l.Git.URL()))}))
	l.awaitMessage(root, "it uses a plugin. It has a Sync already")
	l.WantPresent(child("web"), "configmap/web")
}

func TestTakingOverFromArgoCDRestartsNothingAndRunsNoHook(t *testing.T) {
	l := newLab(t)
	l.needKindsOfArgoCD()
	tracked := func(application string) string {
		return `argocd.argoproj.io/tracking-id: "` + application + `:any/thing:any/name"`
	}
	ofRoot := strings.Replace(l.application("web", automated), "metadata: {", "metadata: {annotations: {"+tracked("apps")+"}, ", 1)
	l.Apply(stream(l.application("apps", automated), ofRoot, deployment("web", "1", tracked("web")), configMap("stray", "1", tracked("web"))),
		"--field-manager=argocd-controller")
	l.AwaitField("deployment/web", ".status.readyReplicas", "1")
	pods := l.Kubectl("get", "pods", "-o", "name")
	l.Kubectl("patch", "application/web", "--type=merge", "-p", `{"operation": {"sync": {}}}`)

	at := func(tag string) files {
		return files{
			"apps/all.yaml": stream(l.application("web", automated), job("announce-", "1", hook("PostSync"))),
			// Argo CD's charts see a first install, and look up nothing.
			"web/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
			"web/templates/all.yaml": stream(
				deployment("web", tag+`{{ if or (lookup "v1" "Namespace" "" "default") .Release.IsUpgrade }}-other{{ end }}`),
				job("migrate", "1", "helm.sh/hook: pre-install"), job("smoke-", "1", hook("PostSync")), job("alarm-", "1", hook("SyncFail")),
			),
		}
	}
	revision := l.Commit(at("1"))
	preview := l.Run(1, "diff", l.Clone()+"/apps", "--live", "--name", "root", "--expand", "argocd", "-R",
		"--mirror", l.Git.URL()+"="+l.Git.Dir())
	preview.Says("$NS-sync/$NS.web (web, by way of $NS-sync/root): 1 adopted\n")
	l.startRoot()
	l.awaitMessage(root, "Argo CD is still syncing it")
	l.WantAbsent(child("web"))
	l.Kubectl("patch", "application/web", "--type=merge", "-p", `{"operation": null}`)
	l.awaitApplied(revision, root, child("web"))

	if after := l.Kubectl("get", "pods,jobs", "-o", "name"); after != pods {
		t.Errorf("the pods were %q, and the pods and Jobs are now %q", pods, after)
	}
	l.WantPresent("configmap/stray")
	for _, name := range []string{"application/apps", "application/web"} {
		l.WantField(name, `.metadata.annotations.argocd\.argoproj\.io/skip-reconcile}{.metadata.finalizers}{.spec.syncPolicy.automated`, "true")
	}

	l.awaitApplied(l.Commit(at("2")), child("web"))
	l.WantField("deployment/web", image, "app:2")
	if jobs := l.Kubectl("get", "jobs", "-o", "name"); len(strings.Fields(jobs)) != 2 {
		t.Errorf("want a run of migrate and of smoke, got %q", jobs)
	}
}

func TestARootTakesTheSettingsOfItsOwnApplication(t *testing.T) {
	l := newLab(t)
	l.Commit(files{
		"apps/all.yaml":     stream(l.application("apps", automated), withoutNamespace(configMap("top", "1"))),
		"apps/below/a.yaml": configMap("unread", "1"),
	})
	l.Sync(0, "--path", "apps", "--expand", "argocd")
	l.WantPresent("configmap/top")
	l.WantAbsent("configmap/unread")
}

func TestARootKeepsTheLimitsOfItsOwnApplication(t *testing.T) {
	l := newLab(t)
	tree := func(policy string, others ...string) files {
		return files{"apps/all.yaml": stream(append(others, l.application("apps", policy))...)}
	}
	l.Commit(tree("syncPolicy: {automated: {}}", configMap("old", "1"), job("migrate-", "1", hook("PreSync"))))
	l.Sync(0, "--path", "apps", "--expand", "argocd")
	l.Commit(tree("syncPolicy: {automated: {}}", configMap("new", "1"), job("migrate-", "1", hook("PreSync"))))
	l.Sync(0, "--path", "apps", "--expand", "argocd")
	l.WantPresent("configmap/old")
	if jobs := l.Kubectl("get", "jobs", "-o", "name"); len(strings.Fields(jobs)) != 1 {
		t.Errorf("want only the last run, got %q", jobs)
	}

	l.Commit(tree("syncPolicy: {}", configMap("new", "2")))
	l.Sync(1, "--path", "apps", "--expand", "argocd").Says("approv")
	l.WantField("configmap/new", ".data.key", "1")
}

func TestAnApplicationThatGitStillHasLosesNothing(t *testing.T) {
	l := newLab(t)
	web := l.application("web", automated)
	tree := files{"apps/web.yaml": web, "web/all.yaml": stream(configMap("web", "1"), job("bye-", "1", hook("PreDelete")), job("hello-", "1", hook("PostSync")))}
	revision := l.Commit(tree)
	l.startRoot()
	l.awaitApplied(revision, root, child("web"))

	// This one reads the root's folder, and is not the root.
	tree["apps/part.yaml"] = l.application("part", automated,
		fmt.Sprintf("source: {repoURL: %q, path: apps, directory: {recurse: true, include: 'part/*'}}", l.Git.URL()))
	l.awaitApplied(l.Commit(tree), root, child("part"), child("web"))

	tree["apps/web.yaml"] = strings.Replace(web, "name: web", "name: shop", 1)
	l.awaitApplied(l.Commit(tree), root, child("shop"))
	l.WantAbsent(child("web"))

	tree["apps/web.yaml"] = strings.Replace(web, "name: web", "name: shop, annotations: {"+hook("Skip")+"}", 1)
	l.awaitApplied(l.Commit(tree), root)
	l.WantPresent(child("shop"), "configmap/web")
	if events := l.Kubectl("get", "events,jobs", "-o", "name"); strings.Contains(events, "bye-") {
		t.Errorf("the delete hook has run: %s", events)
	}
}
