package flux_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
)

const waitOfWeb = "expand:HelmRelease.helm.toolkit.fluxcd.io/$NS/web"

func TestWithNoFluxInstalledAWaitNamesTheSettingAndTheSettingEndsIt(t *testing.T) {
	l := newSerialLab(t)
	l.publish("web", "1.0.0", app)
	const alert = "{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: chat, namespace: $NS}}"
	l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"), alert)})
	l.Sync(1, "--timeout", "2s").Says("--expand flux")

	l.sync(0).Says("Alert.notification.toolkit.fluxcd.io/$NS/chat is not applied, since the cluster does not have Flux")
	l.WantField("deployment/web", image, "app:1")
	l.Sync(2).Says("expand: this run lacks HelmRelease")
	l.WantPresent("deployment/web")
}

func TestAHelmReleaseBecomesItsChartsObjectsUnderTheSamePolicy(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, settings)
	l.publish("web", "1.1.0", app)
	release := func(version string, lines ...string) files {
		return files{
			"source.yaml":  l.source("web", version),
			"release.yaml": helmRelease("web", "web", lines...),
			"policy.cue": `package policy
rules: tags: {match: kind: "Deployment", object: spec: template: spec: containers: [...{image: !="app:latest"}]}`,
		}
	}
	l.Commit(release("1.0.0", "values: {text: one}"))
	l.sync(0)
	l.WantField("configmap/web", ".data.key", "one")

	l.Commit(release("1.0.0", "values: {tag: latest}"))
	l.sync(3).Says("release.yaml:1 (templates/0.yaml)")
	l.Commit(release("1.0.0", "valeus: {}"))
	l.sync(2).Says("release.yaml:7", "spec.valeus: the field is unknown")

	l.Commit(release("1.1.0", "postRenderers: [{kustomize: {images: [{name: app, newTag: '2'}]}}]"))
	l.sync(0)
	l.WantField("deployment/web", image, "app:2")
	l.WantAbsent("configmap/web")
}

func TestAChartComesFromEachKindOfSource(t *testing.T) {
	l := newLab(t)
	index := testcharts.NewHTTP(t, testcharts.Options{Username: "user", Password: "sesame-4711"})
	published := chart("web", "1.2.0", settings)
	published["values-prod.yaml"] = "text: from the archive"
	index.Add(published)
	l.Commit(under("charts/local", chart("local", "0.1.0", settings)).With(files{
		"prod.yaml": "text: from git",
		"apps/all.yaml": stream(
			`{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: $NS}, stringData: {username: user, password: sesame-4711}}`,
			fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: index, namespace: $NS},
  spec: {url: %q, secretRef: {name: login}}}`, index.URL),
			releaseWith("indexed", "chart: {spec: {chart: web, version: 1.x, valuesFiles: [values.yaml, values-prod.yaml],",
				"  sourceRef: {kind: HelmRepository, name: index}}}"),
			releaseWith("local", "chart: {spec: {chart: ./charts/local, valuesFiles: [./prod.yaml],",
				"  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}",
				"targetNamespace: $NS-made", "releaseName: named", "install: {createNamespace: true}"),
		),
	}))
	l.sync(0, "--path", "apps")
	l.WantField("configmap/indexed", ".data.key", "from the archive")
	l.WantField("configmap/named -n $NS-made", ".data.key", "from git")

	l.Commit(files{"apps/all.yaml": configMap("stays", "1")})
	l.sync(0, "--path", "apps")
	l.WantAbsent("configmap/named -n $NS-made", "configmap/indexed")
	l.WantPresent("namespace/$NS-made")
}

// Guarantee: Pruning.
func TestAReleaseThatLacksItsValuesOrItsChartWaitsAndKeepsItsObjects(t *testing.T) {
	l := newLab(t)
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {password: '{{ .Values.text }}'}}"
	l.publish("web", "1.0.0", app, settings, secret)
	commit := func(version string, others ...string) string {
		release := helmRelease("web", "web", "valuesFrom: [{kind: Secret, name: made, valuesKey: password, targetPath: text}]")
		return l.Commit(files{"all.yaml": stream(append(others, l.source("web", version), release)...)})
	}
	revision := commit("1.0.0", configMap("rest", "1"), configMap("old", "1"))
	process := l.watch()
	l.AwaitStep(waitOfWeb, status.Waiting, "its values in Secret/$NS/made")
	l.AwaitField("configmap/rest", ".data.key", "1")
	l.Kubectl("create", "secret", "generic", "made", "--from-literal=password=hunter-4711")
	l.AwaitReady(revision)
	l.WantField("configmap/web", ".data.key", "hunter-4711")
	uid := l.UID("deployment/web")

	commit("2.0.0", configMap("rest", "2"))
	l.AwaitStep(waitOfWeb, status.Waiting, "its chart")
	l.AwaitField("configmap/rest", ".data.key", "2")
	l.AwaitField("configmap/old", ".metadata.name", "")
	l.Kubectl("delete", "configmap/web", "secret/web")
	l.AwaitField("configmap/web", ".data.key", "hunter-4711")
	l.AwaitField("secret/web", ".data.password", "aHVudGVyLTQ3MTE=")

	// A new process knows them only from the record.
	output := process.Interrupt().Output()
	revision = commit("2.0.0", configMap("rest", "3"))
	process = l.watch()
	l.AwaitField("configmap/rest", ".data.key", "3")
	l.publish("web", "2.0.0", app, settings, secret)
	l.AwaitReady(revision)
	l.WantField("deployment/web", ".metadata.uid", uid)
	if all := output + process.Output() + l.Records(); strings.Contains(all, "hunter-4711") {
		t.Error("a value from a Secret was printed or recorded")
	}
}

// Guarantee: Pruning.
func TestObjectsThatMayMoveIntoAWaitingReleaseAreNotPruned(t *testing.T) {
	l := newLab(t)
	l.Commit(files{"all.yaml": configMap("web", "plain")})
	l.sync(0)
	uid := l.UID("configmap/web")
	revision := l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"))})
	l.watch()
	l.AwaitStep("prune:ConfigMap/$NS/web", status.Waiting, "may be one of its own")
	l.publish("web", "1.0.0", settings)
	l.AwaitReady(revision)
	l.WantField("configmap/web", ".metadata.uid", uid)
}

func TestASourceMayBeInTheFolderOfAnotherSync(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app)
	l.publish("web", "2.0.0", app)
	commit := func(version string) string {
		return l.Commit(files{"sources/web.yaml": l.source("web", version), "apps/web.yaml": helmRelease("web", "web")})
	}
	revision := commit("1.0.0")
	l.watch("--path", "apps")
	l.AwaitStep(waitOfWeb, status.Waiting, "sources/web.yaml:1 may declare it")
	l.For("sources").Sync(0, "--expand", "flux", "--path", "sources")
	l.AwaitReady(revision)

	// The other sync does not run again, and its folder is read at our commit.
	l.AwaitReady(commit("2.0.0"))
	l.WantField("deployment/web", ".spec.template.metadata.labels.chart", "2.0.0")
}

func TestDependsOnOrdersInstallsAndUpgradesAlsoAcrossSyncs(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app)
	commit := func(tag string) string {
		values := "values: {tag: " + tag + "}"
		return l.Commit(files{
			"main/all.yaml": stream(l.source("web", "1.0.0"),
				helmRelease("db", "web", values), helmRelease("web", "web", values, "dependsOn: [{name: db}]")),
			"other/all.yaml": helmRelease("late", "web", "dependsOn: [{name: web}]"),
		})
	}
	revision := commit("manual-1")
	l.watch("--path", "main")
	other := l.For("other")
	other.Watch("--expand", "flux", "--path", "other")
	l.AwaitStep(waitOfWeb, status.Waiting, "$NS/db to be healthy")
	other.AwaitStep("expand:HelmRelease.helm.toolkit.fluxcd.io/$NS/late", status.Waiting, "$NS/web to be healthy")
	l.WantAbsent("deployment/web", "deployment/late")
	release := func() {
		l.Eventually(func() string {
			l.Must(cluster.Release(t.Context(), l.NS))
			if l.Field("deployment/web", ".status.updatedReplicas") != "1" || l.Field("deployment/web", ".status.readyReplicas") != "1" {
				return "web never became ready"
			}
			return ""
		})
	}
	release()
	l.AwaitReady(revision)
	other.AwaitReady(revision)

	commit("unready")
	l.AwaitStep("apply:Deployment/$NS/web", status.Waiting, "Deployment/$NS/db to be healthy")
	l.WantField("deployment/web", image, "app:manual-1")
}

func TestASuspendedReleaseIsNeitherChangedNorRepairedNorPruned(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", settings)
	commit := func(lines ...string) {
		l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", lines...))})
	}
	commit()
	l.sync(0)
	commit("suspend: true", "values: {text: new}")
	l.sync(0).Says("is suspended")
	l.Kubectl("patch", "configmap/web", "-p", `{"data": {"key": "by hand"}}`)
	l.sync(0)
	l.WantField("configmap/web", ".data.key", "by hand")
	commit("values: {text: new}")
	l.sync(0)
	l.WantField("configmap/web", ".data.key", "new")
}

// Guarantee: Pruning.
func TestASuspendedReleaseThatIsRemovedKeepsItsObjectsAndRunsNoHook(t *testing.T) {
	stays := files{"stays.yaml": configMap("stays", "1")}
	for name, remove := range map[string]func(lab){
		"it leaves git": func(l lab) {
			l.Commit(stays)
			l.sync(0).Says("its HelmRelease was suspended")
		},
		"the sync is deleted": func(l lab) { l.Run(0, "delete", l.Name, "--prune") },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.publish("web", "1.0.0", settings, job("wipe", "pre-delete", "1"))
			for _, suspend := range []string{"suspend: false", "suspend: true"} {
				l.Commit(stays.With(files{"web.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", suspend))}))
				l.sync(0)
			}
			mark := len(l.Requests())
			remove(l)
			l.WantPresent("configmap/web")
			if jobs := l.jobsMade(mark); len(jobs) > 0 {
				t.Errorf("ran %q", jobs)
			}
		})
	}
}

func TestAResumedReleasePrunesWhatItsChartHasDropped(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, settings)
	l.publish("web", "2.0.0", app)
	for _, each := range [][2]string{{"1.0.0", "false"}, {"1.0.0", "true"}, {"2.0.0", "false"}} {
		l.Commit(files{"all.yaml": stream(l.source("web", each[0]), helmRelease("web", "web", "suspend: "+each[1]))})
		l.sync(0)
	}
	l.WantAbsent("configmap/web")
}

func TestAnExcludedFieldTakesANewValueFromGitAndIsThenLeftToOthersAgain(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", strings.Replace(app, "replicas: 1", "replicas: {{ .Values.replicas }}", 1))
	sync := func(values string) {
		l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", "values: "+values,
			"driftDetection: {mode: enabled, ignore: [{paths: [/spec/replicas]}]}"))})
		l.sync(0)
	}
	sync("{replicas: 1}")
	l.Kubectl("scale", "deployment/web", "--replicas=2")
	sync("{replicas: 3}")
	l.WantField("deployment/web", ".spec.replicas", "3")
	sync("{replicas: 3, tag: two}")
	l.WantField("deployment/web", ".spec.replicas", "3")
	l.Kubectl("scale", "deployment/web", "--replicas=2")
	sync("{replicas: 3, tag: three}")
	l.WantField("deployment/web", ".spec.replicas", "2")
}

func TestDriftIsRepairedExceptWhereTheReleaseExcludesIt(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, settings)
	commit := func(text string) {
		l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", "values: {text: "+text+"}",
			"driftDetection: {mode: enabled, ignore: [{paths: [/spec/replicas], target: {kind: Deployment}},",
			"  {paths: [''], target: {kind: ConfigMap}}]}"))})
	}
	commit("one")
	l.sync(0)
	l.Kubectl("scale", "deployment/web", "--replicas=2")
	l.Kubectl("set", "image", "deployment/web", "main=app:edited")
	l.Kubectl("patch", "configmap/web", "-p", `{"data": {"key": "by hand"}}`)
	l.sync(0)
	l.WantField("deployment/web", ".spec.replicas", "2")
	l.WantField("deployment/web", image, "app:1")
	l.WantField("configmap/web", ".data.key", "by hand")
	commit("two")
	l.sync(0)
	l.WantField("configmap/web", ".data.key", "two")
}

func TestAReleaseIsWrittenAsItsServiceAccount(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", settings, "{apiVersion: v1, kind: Secret, metadata: {name: beyond}}")
	l.Kubectl("create", "serviceaccount", "limited")
	l.Kubectl("create", "role", "limited", "--verb=*", "--resource=configmaps")
	l.Kubectl("create", "rolebinding", "limited", "--role=limited", "--serviceaccount=$NS:limited")
	l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", "serviceAccountName: limited"))})
	l.watch()
	l.AwaitStep("apply:Secret/$NS/beyond", status.Failed, "system:serviceaccount:$NS:limited")
	l.AwaitField("configmap/web", ".data.key", "default")
}

func TestCRDsFollowTheirPolicyAreSharedAndAreNeverPruned(t *testing.T) {
	l := newLab(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		content := chart("web", version, settings)
		content["crds/all.yaml"] = l.Expand(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: widgets.$NS.example.com, labels: {version: ` + version + `}},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
		l.charts.Add(content)
	}
	const crd = "crd/widgets.$NS.example.com"
	commit := func(version string, lines ...string) {
		l.Commit(files{
			"main/all.yaml":  stream(l.source("web", version), helmRelease("a", "web", lines...), helmRelease("b", "web", lines...)),
			"other/all.yaml": helmRelease("c", "web"),
		})
		l.sync(0, "--path", "main")
	}
	commit("1.0.0", "install: {crds: Skip}")
	l.WantAbsent(crd)
	commit("1.0.0")
	l.For("other").Sync(0, "--expand", "flux", "--path", "other")
	commit("2.0.0")
	l.WantField(crd, ".metadata.labels.version", "1.0.0")
	commit("2.0.0", "upgrade: {crds: CreateReplace}")
	l.WantField(crd, ".metadata.labels.version", "2.0.0")
	l.Commit(files{"main/all.yaml": configMap("stays", "1"), "other/all.yaml": configMap("too", "1")})
	l.sync(0, "--path", "main")
	l.WantAbsent("configmap/a")
	l.WantPresent(crd)
}

// Guarantee: Pruning.
func TestAnAnnotationMovesOneReleaseFromFluxAndBackAndNothingIsDeleted(t *testing.T) {
	l := newLab(t)
	l.needFluxKinds()
	l.publish("web", "1.0.0", settings, job("bye", "pre-delete", "1"))
	commit := func(release string) {
		l.Commit(files{"policy.cue": fluxIsHealthy, "all.yaml": stream(l.source("web", "1.0.0"), release, helmRelease("ours", "web"))})
		l.sync(0)
	}
	commit(leftToFlux(helmRelease("web", "web")))
	l.WantPresent("helmreleases/web", "ocirepositories/web", "configmap/ours")
	l.WantAbsent("configmap/web", "helmreleases/ours")

	commit(helmRelease("web", "web"))
	l.WantField("helmreleases/web", ".spec.suspend", "true")
	l.WantPresent("ocirepositories/web", "configmap/web")

	mark := len(l.Requests())
	commit(leftToFlux(helmRelease("web", "web")))
	l.WantPresent("configmap/web")
	if jobs := l.jobsMade(mark); len(jobs) > 0 {
		t.Errorf("handing a release back ran %q", jobs)
	}
}

func TestAReleaseThatMovesToAnotherSyncStaysAsItIs(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", appWithAnnotation(`"{{ .Release.Revision }}"`), job("bye", "pre-delete", "1"))
	release := func(text string) string {
		return stream(l.source("web", "1.0.0"), helmRelease("web", "web", "values: {text: "+text+"}"))
	}
	old, next := l.For("old"), l.For("next")
	for _, text := range []string{"one", "two"} {
		l.Commit(files{"old/web.yaml": release(text), "old/stays.yaml": configMap("a", "1"), "next/stays.yaml": configMap("b", "1")})
		old.Sync(0, "--expand", "flux", "--path", "old")
	}
	next.Sync(0, "--expand", "flux", "--path", "next")
	before := l.Field("deployment/web", ".spec.template")

	mark := len(l.Requests())
	l.Commit(files{"next/web.yaml": release("two"), "old/stays.yaml": configMap("a", "1"), "next/stays.yaml": configMap("b", "1")})
	old.Sync(0, "--expand", "flux", "--path", "old")
	next.Sync(0, "--expand", "flux", "--path", "next")
	l.WantField("deployment/web", ".spec.template", before)
	l.WantField("deployment/web", `.metadata.labels.gitops-ops\.dev/name`, "next")
	if jobs := l.jobsMade(mark); len(jobs) > 0 {
		t.Errorf("the move ran %q", jobs)
	}
}
