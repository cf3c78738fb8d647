package flux_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var installCRD sync.Once

func (l lab) needSyncKind() { installCRD.Do(func() { l.Run(0, "install", "--crds-only") }) }

// startRoot runs a controller, and a Sync that expands the folder cluster.
func (l lab) startRoot() (controller *testsync.Process) {
	l.needSyncKind()
	l.Kubectl("create", "namespace", "$NS-sync")
	controller = l.Start("controller", "--watch-label-selector=shard=$NS", "--metrics-addr=0", "--health-addr=0")
	l.Apply(fmt.Sprintf(`{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: root, namespace: $NS-sync, labels: {shard: $NS}},
  spec: {git: {url: %q}, interval: 300ms, path: cluster, expand: [HelmRelease, Kustomization]}}`, l.Git.URL()), "-n", "$NS-sync")
	return controller
}

// child names the Sync of a Kustomization that has its parent's rights.
func child(name string) string { return "sync/$NS." + name + " -n $NS-sync" }

const (
	root        = "sync/root -n $NS-sync"
	readyReason = `.status.conditions[?(@.type=="Ready")].reason`
)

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

// defaults gives each child a variable, and each HelmRelease below them a value.
const defaults = `patches:
  - target: {group: kustomize.toolkit.fluxcd.io, kind: Kustomization}
    patch: |
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: _}
      spec:
        postBuild: {substituteFrom: [{kind: ConfigMap, name: variables}]}
        patches:
        - target: {kind: HelmRelease}
          patch: '[{"op": "add", "path": "/spec/values/tag", "value": "patched"}]'`

func TestATreeOfKustomizationsRunsWithItsParentsPatchesAndInItsOrder(t *testing.T) {
	l := newLab(t)
	// The chart fails unless it is rendered after its dependency has been applied.
	const needsBase = `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "base") }}{{ fail "no base" }}{{ end }}`
	l.publish("web", "1.0.0", app, settings, needsBase)
	base := files{
		"cluster/all.yaml": stream(configMap("variables", "from the namespace"), kustomization("apps", "./apps", defaults)),
		"apps/base.yaml":   kustomization("base", "./base", "namePrefix: ba", "commonMetadata: {labels: {team: a}}"),
		"base/all.yaml":    stream(configMap("se", "1"), l.source("web", "1.0.0")),
	}
	revision := l.Commit(base.With(files{
		"apps/web.yaml": kustomization("web", "./web", "dependsOn: [{name: base}]", "wait: true"),
		"web/all.yaml":  helmRelease("web", "baweb", `values: {text: "${key}"}`),
	}))
	l.startRoot()
	l.awaitApplied(revision, root, child("apps"), child("base"), child("web"))
	l.WantField("deployment/web", image, "app:patched")
	l.WantField("configmap/web", ".data.key", "from the namespace")
	l.WantField("configmap/base", ".metadata.labels.team", "a")
	if found := l.Kubectl("get", "syncs,secrets", "-o", "name"); found != "" {
		t.Errorf("whoever may edit the app's namespace could change %s", found)
	}

	l.awaitApplied(l.Commit(base), child("apps"))
	l.WantAbsent("deployment/web", child("web"))
}

func TestAChildThatNamesAServiceAccountIsATenant(t *testing.T) {
	l := newLab(t)
	l.Kubectl("create", "serviceaccount", "team")
	l.Kubectl("create", "rolebinding", "team", "--clusterrole=cluster-admin", "--serviceaccount=$NS:team")
	l.Commit(files{
		"cluster/all.yaml": kustomization("team", "./team", "serviceAccountName: team"),
		"team/all.yaml":    stream(configMap("own", "1"), kustomization("nested", "./nested")),
		"nested/all.yaml":  strings.Replace(configMap("beyond", "1"), "$NS", "$NS-sync", 1),
	})
	l.startRoot()
	l.AwaitField("configmap/own", ".data.key", "1")
	l.awaitMessage("sync/nested", "system:serviceaccount:$NS:team")
	l.WantAbsent("configmap/beyond -n $NS-sync")

	l.Apply(`{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: curious, labels: {shard: $NS}},
  spec: {git: {url: "https://git.invalid/repository", secretRef: {name: token}},
    expandedFrom: {namespace: $NS, name: curious, source: {kind: GitRepository, namespace: $NS-sync, name: any}}}}`)
	l.awaitMessage("sync/curious", "it would read a Secret of the namespace $NS-sync")
}

func TestHealthChecksHoldDependentsAndOtherObjectsDoNot(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app)
	revision := l.Commit(files{
		"cluster/all.yaml": stream(
			kustomization("first", "./first",
				"healthChecks: [{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, name: checked}, {apiVersion: v1, kind: ConfigMap, name: made}]",
				`healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: "data.key == 'done'"}]`),
			kustomization("second", "./second", "dependsOn: [{name: first}]"),
		),
		"first/all.yaml": stream(l.source("web", "1.0.0"),
			helmRelease("checked", "web", "values: {tag: manual}"), helmRelease("unchecked", "web", "values: {tag: unready}")),
		"second/all.yaml": configMap("second", "1"),
	})
	l.startRoot()
	l.awaitMessage(child("first"), "Deployment/$NS/checked")
	l.Eventually(func() string {
		l.Must(cluster.Release(t.Context(), l.NS))
		if l.Field("deployment/checked", ".status.readyReplicas") != "1" {
			return "it never became ready"
		}
		return ""
	})
	l.Apply(configMap("made", "not yet"))
	l.awaitMessage(child("first"), "healthCheckExprs say that it is not current")
	l.WantAbsent("configmap/second")
	l.Apply(configMap("made", "done"))
	l.awaitApplied(revision, child("second"))
}

// Guarantee: Pruning.
func TestALiveKustomizationIsSuspendedFirstAndHandingItBackDeletesNothing(t *testing.T) {
	l := newLab(t)
	l.needFluxKinds()
	l.Apply(stream(kustomization("apps", "./apps"), configMap("kept", "1")))
	uid := l.UID("configmap/kept")
	content := files{"cluster/policy.cue": fluxIsHealthy, "apps/all.yaml": configMap("kept", "1")}
	revision := l.Commit(content.With(files{"cluster/all.yaml": kustomization("apps", "./apps")}))
	l.startRoot()
	l.awaitApplied(revision, child("apps"))
	l.WantOrder(0, "patch kustomizations/apps", "patch configmaps/kept")
	l.WantField("kustomizations/apps", ".spec.suspend", "true")

	revision = l.Commit(content.With(files{"cluster/all.yaml": leftToFlux(kustomization("apps", "./apps"))}))
	l.AwaitField(root, ".status.revision", revision)
	l.Kubectl("annotate", "kustomizations/apps", "kustomize.toolkit.fluxcd.io/reconcile-")
	l.awaitApplied(revision, root)
	l.WantField("configmap/kept", ".metadata.uid", uid)
	l.WantField(root, readyReason, "ReconciliationSucceeded")
}

// Guarantee: Pruning.
func TestARemovedKustomizationDeletesNoReleaseThatIsSuspendedOrWaitsElsewhere(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", settings, job("wipe", "pre-delete", "1"))
	commit := func(name, paused, moving string) string {
		return l.Commit(files{
			"cluster/all.yaml": stream(l.source("web", "1.0.0"), kustomization(name, "./web")),
			"web/all.yaml":     stream(helmRelease("paused", "web", paused), helmRelease("moving", "web", moving)),
		})
	}
	revision := commit("old", "", "")
	l.startRoot()
	l.awaitApplied(revision, child("old"))
	l.awaitApplied(commit("old", "suspend: true", ""), child("old"))

	mark := len(l.Requests())
	commit("new", "suspend: true", "suspend: true")
	l.awaitMessage(root, "deleting it now would delete ConfigMap/$NS/moving")
	commit("new", "suspend: true", "")
	l.Eventually(func() string { return l.Kubectl("get", "sync/$NS.old", "-n", "$NS-sync", "--ignore-not-found") })
	l.WantPresent("configmap/paused", "configmap/moving")
	if jobs := l.jobsMade(mark); len(jobs) > 0 {
		t.Errorf("ran %q", jobs)
	}
}

func TestAKustomizationThatDoesNotPruneStillLosesWhatAChartDrops(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, settings)
	l.publish("web", "2.0.0", app)
	base := files{"cluster/all.yaml": strings.Replace(kustomization("web", "./web"), "prune: true", "prune: false", 1)}
	revision := l.Commit(base.With(files{
		"web/all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"), helmRelease("gone", "web"), configMap("plain", "1")),
	}))
	l.startRoot()
	l.awaitApplied(revision, child("web"))
	l.awaitApplied(l.Commit(base.With(files{"web/all.yaml": stream(l.source("web", "2.0.0"), helmRelease("web", "web"))})), child("web"))
	l.WantAbsent("configmap/web")
	l.WantPresent("configmap/gone", "configmap/plain")
}
