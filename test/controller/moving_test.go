package controller_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Neither Flux nor Argo CD runs here. These CRDs are stand-ins that take any field, and kubectl writes objects as those controllers do.
const standInCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s}, spec: {group: %[1]s, scope: Namespaced,
  names: {kind: %[2]s, plural: %[3]s}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

var installFluxCRDs sync.Once

func newFluxLab(t *testing.T) lab {
	l := newLab(t)
	installFluxCRDs.Do(func() {
		l.Apply(stream(
			fmt.Sprintf(standInCRD, "kustomize.toolkit.fluxcd.io", "Kustomization", "kustomizations"),
			fmt.Sprintf(standInCRD, "source.toolkit.fluxcd.io", "GitRepository", "gitrepositories"),
			fmt.Sprintf(standInCRD, "source.toolkit.fluxcd.io", "OCIRepository", "ocirepositories"),
		))
		l.Kubectl("wait", "--for=condition=Established", "crd/kustomizations.kustomize.toolkit.fluxcd.io", "crd/gitrepositories.source.toolkit.fluxcd.io",
			"crd/ocirepositories.source.toolkit.fluxcd.io")
	})
	return l
}

func gitRepository(namespace, spec string) string {
	return fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: git, namespace: %s}, spec: {%s}}", namespace, spec)
}

// movedApp has metadata and a pod's field that the tests change.
func movedApp(metadata, environment, data string) string {
	annotated := func(name, annotation string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: $NS, %s}, data: {kept: a%s}}",
			name, strings.Replace(metadata, "annotations: {", "annotations: {"+annotation+", ", 1), data)
	}
	return stream(
		fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: $NS, %s}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "app:1", ports: [{containerPort: 80}]%s}]}}}}`, metadata, environment),
		fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS, %s}, spec: {selector: {app: web}, ports: [{port: 80}]}}", metadata),
		annotated("plain", "note: none"), annotated("merged", "kustomize.toolkit.fluxcd.io/ssa: Merge"), annotated("seeded", "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent"),
	)
}

const (
	ownMetadata = "labels: {team: a}, annotations: {team: a}"
	debugging   = ", env: [{name: DEBUG, value: '1'}]"
	extraKey    = ", extra: b"
	movedKinds  = "deployments,services,configmaps -l team=a"
)

func TestMovingInFromFluxRestartsAndDeletesNothingAndAFieldRemovedLaterGoes(t *testing.T) {
	l := newFluxLab(t)
	const fluxOwner = "kustomize.toolkit.fluxcd.io/name=app,kustomize.toolkit.fluxcd.io/namespace=$NS-sync"
	applied := movedApp("labels: {team: a, kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: $NS-sync}, annotations: {team: a}", debugging, extraKey)
	// Flux passes built-in kinds through their Go types, which adds empty fields that it then owns.
	applied = strings.NewReplacer("{containerPort: 80}]", "{containerPort: 80, protocol: TCP}], resources: {}", "selector: {matchLabels", "strategy: {}, selector: {matchLabels").Replace(applied)
	l.Apply(applied, "--server-side", "--field-manager=kustomize-controller")
	l.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: merged}, data: {theirs: c}}", "--server-side")
	l.Apply(stream(
		gitRepository("$NS-sync", fmt.Sprintf("url: %q, ref: {branch: main}, interval: 300ms", l.Git.URL())),
		`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: app, labels: {shard: $NS}},
  spec: {interval: 1h, path: ./app, prune: true, wait: true, sourceRef: {kind: GitRepository, name: git}},
  status: {inventory: {entries: [{id: $NS_web_apps_Deployment, v: v1}, {id: $NS_web__Service, v: v1},
    {id: $NS_plain__ConfigMap, v: v1}, {id: $NS_merged__ConfigMap, v: v1}, {id: $NS_seeded__ConfigMap, v: v1}]}}}`,
	), "-n", "$NS-sync")
	first := l.Commit(files{"app/all.yaml": movedApp(ownMetadata, debugging, extraKey)})
	l.AwaitField("deployment/web", ".status.readyReplicas", "1")
	pods, before, template := l.Witness("$NS"), l.Field(movedKinds, ".items[*].metadata.uid"), l.Field("deployment/web", ".spec")

	mark := len(l.Requests())
	imported := l.Run(0, "import", "flux", "--controller-namespace=$NS-sync").Says("Kustomization/$NS-sync/app: spec.interval: dropped")
	for _, request := range l.Requests()[mark:] {
		if request.Verb != "get" && request.Verb != "list" {
			t.Errorf("the import asked for %+v", request)
		}
	}
	manifest := filepath.Join(t.TempDir(), "app.yaml")
	l.Must(os.WriteFile(manifest, []byte(imported.Stdout()), 0o600))
	if preview := l.Diff(1, "--live", "-f", manifest); len(preview.Changes) == 0 || len(preview.Restarts) > 0 {
		t.Errorf("diff foresees %+v", preview)
	}
	l.Kubectl("patch", "kustomization/app", "-n", "$NS-sync", "--type=merge", "-p", `{"spec":{"suspend":true}}`)
	l.controller()
	l.Apply(imported.Stdout(), "-n", "$NS-sync")
	l.awaitReady(first, "app")

	// Flux deletes only those of its inventory that still have its labels.
	l.WantField("deployments,services,configmaps -l "+fluxOwner, ".items[*].metadata.name", "seeded")
	l.Kubectl("delete", "kustomization/app", "-n", "$NS-sync")
	l.WantField(movedKinds, ".items[*].metadata.uid", before)
	l.WantField("deployment/web", ".spec", template)
	pods.Want("", 1)

	l.awaitReady(l.Commit(files{"app/all.yaml": movedApp(ownMetadata, "", "")}), "app")
	l.WantField("deployment/web", ".spec.template.spec.containers[0].env", "")
	l.WantField("configmap plain merged", ".items[*].data", `{"kept":"a"} {"kept":"a","theirs":"c"}`)

	// The imported Sync has deletionPolicy: Delete, and leaving still keeps the objects.
	l.Run(0, "delete", "app")
	l.WantField(movedKinds, ".items[*].metadata.uid", before)
}

func TestMovingInFromArgoCDRemovesItsTrackingAndKeepsWhatItWouldNotPrune(t *testing.T) {
	for name, flags := range map[string][]string{"client-side": nil, "server-side": {"--server-side"}} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.Apply(movedApp("labels: {team: a, app.kubernetes.io/instance: app}, annotations: {argocd.argoproj.io/tracking-id: app}", debugging, extraKey),
				append(flags, "--field-manager=argocd-controller")...)
			l.AwaitField("deployment/web", ".status.readyReplicas", "1")
			pods, template := l.Witness("$NS"), l.Field("deployment/web", ".spec")
			optioned := func(name, options string) string {
				return strings.Replace(configMap(name, "1"), "$NS}", "$NS, annotations: {argocd.argoproj.io/sync-options: '"+options+"'}}", 1)
			}
			l.Commit(files{
				"all.yaml":  movedApp(ownMetadata, debugging, extraKey),
				"more.yaml": stream(optioned("spared", "Validate=false, Prune=false"), optioned("asked", "Prune=confirm"), optioned("pruned", "Validate=false")),
			})
			l.Sync(0)
			l.WantField("deployment/web", `.metadata.labels.app\.kubernetes\.io/instance}{.metadata.annotations.argocd\.argoproj\.io/tracking-id`, "")
			l.WantField("deployment/web", ".spec", template)
			pods.Want("", 1)

			l.Commit(files{"all.yaml": movedApp(ownMetadata, "", "")})
			l.Sync(1).Says("prune:ConfigMap/$NS/asked")
			l.WantField("deployment/web", ".spec.template.spec.containers[0].env", "")
			l.WantPresent("configmap/spared", "configmap/asked")
			l.WantAbsent("configmap/pruned")
		})
	}
}

func TestImportFindsASourceInAnotherNamespaceAndReadsOthersOnlyWhenAsked(t *testing.T) {
	l := newFluxLab(t)
	const kustomization = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s}, spec: {prune: false, sourceRef: {kind: GitRepository, name: git, namespace: $NS}}}"
	l.Apply(stream(gitRepository("$NS", "url: https://git.example/a, secretRef: {name: key}"), fmt.Sprintf(kustomization, "there")))
	l.Apply(fmt.Sprintf(kustomization, "here"), "-n", "$NS-sync")

	one := l.Run(0, "import", "flux").Says("url: https://git.example/a", "name: here", "copy $NS/key there")
	l.wantSilence(one, "name: there")
	l.wantSilence(one, "last-applied")
	l.Run(0, "import", "flux", "-A").Says("name: here", "name: there")
}

func TestImportReadsAnArtifactsSourceFromTheCluster(t *testing.T) {
	l := newFluxLab(t)
	l.Apply(stream(
		`{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: artifact}, spec: {url: "oci://registry.example/a"}}`,
		`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: app}, spec: {prune: false, sourceRef: {kind: OCIRepository, name: artifact}}}`,
	), "-n", "$NS-sync")
	l.Run(0, "import", "flux").Says("url: oci://registry.example/a")
}

func TestTheAPIServerAcceptsEverySyncThatTheImportsGoldenFilesHold(t *testing.T) {
	l := newLab(t)
	scripts, err := filepath.Glob("../../cmd/gitops-ops/testdata/import_*.txtar")
	l.Must(err)
	checked := 0
	for _, script := range scripts {
		archive, err := txtar.ParseFile(script)
		l.Must(err)
		for _, file := range archive.Files {
			if strings.HasSuffix(file.Name, ".syncs") {
				l.Apply(strings.NewReplacer("\n  namespace: flux-system", "", "\n  namespace: apps", "").Replace(string(file.Data)), "--dry-run=server", "--validate=strict")
				checked += strings.Count(string(file.Data), "\nkind: Sync\n")
			}
		}
	}
	if checked == 0 {
		t.Error("found no Sync")
	}
}
