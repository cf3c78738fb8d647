package sync_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

// StatefulSets and the garbage collector are real here. Operators, Flux and Argo CD are stand-ins: CRDs with no controller.

func retaining(replicas int, retention string, lines ...string) string {
	lines = append(lines, claimTemplate("data", "1Gi"), "persistentVolumeClaimRetentionPolicy: {"+retention+"}")
	return statefulSet("db", "1", replicas, lines...)
}

func installStandIn(h *testsync.Harness, group, kind string) {
	plural := strings.ToLower(kind) + "s"
	h.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, group, kind), "--server-side")
	h.AwaitField("crd/"+plural+"."+group, `.status.conditions[?(@.type=="Established")].status`, "True")
}

func custom(group, kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: %s/v1\nkind: %s\nmetadata: {name: %s, namespace: $NS}\nspec: {%s}\n", group, kind, name, spec)
}

const standInsAreHealthy = `rules: standIns: {match: apiVersion: =~"(cnpg|fluxcd)", health: ready: kind: string}`

// wantMarkedAndHeld fails unless diff marks the object as stored data, and foresees the hold.
func wantMarkedAndHeld(h *testsync.Harness, step string, args ...string) {
	h.T.Helper()
	report := h.Diff(1, args...)
	step = h.Expand(step)
	_, id, _ := strings.Cut(step, ":")
	isMarked := func(change review.Change) bool { return change.Object.String() == id && change.StoredData }
	isHeld := func(each simulate.Step) bool { return each.Action == simulate.Hold && each.ID.String() == step }
	if !slices.ContainsFunc(report.Changes, isMarked) || !slices.ContainsFunc(report.Steps, isHeld) {
		h.T.Errorf("diff %q should mark and hold %s, and has\n%+v\n%+v", args, step, report.Changes, report.Steps)
	}
}

var (
	againstBase = []string{"--base", "HEAD~"}
	againstLive = []string{"--live", "--name", "app"}
)

// Guarantee: Pruning.
func TestAStatefulSetThatWouldTakeItsClaimsIsHeld(t *testing.T) {
	const step = "prune:StatefulSet/$NS/db"
	for name, inGit := range map[string]bool{"as git says": true, "as someone has set": false} {
		t.Run(name, func(t *testing.T) {
			h := setUp(t)
			set := statefulSet("db", "1", 1, claimTemplate("data", "1Gi"))
			if inGit {
				set = retaining(1, "whenDeleted: Delete")
			}
			h.Commit(stays.With(files{"db.yaml": set}))
			h.Sync(0)
			h.Kubectl("patch", "statefulset/db", "-p", `{"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}}`)
			h.Commit(stays)
			if inGit {
				wantMarkedAndHeld(h, step, againstBase...)
			}
			wantMarkedAndHeld(h, step, againstLive...)
			h.Sync(1).Says("held "+step, "would lose stored data: PersistentVolumeClaim/$NS/data-db-0", "whenDeleted: Retain")
			h.Run(1, "delete", "app", "--prune").Says("held " + step)
			h.WantPresent("statefulset/db", "pvc/data-db-0")

			h.Approve(step)
			h.Run(0, "delete", "app", "--prune")
			h.AwaitField("pvc/data-db-0", ".metadata.name", "")
		})
	}
}

// Guarantee: Pruning.
func TestAStatefulSetDoesNotShrinkUnaskedIfThatDeletesClaims(t *testing.T) {
	const step = "scale:StatefulSet/$NS/db"
	for name, rules := range map[string]string{"alone": policy(), "in a group": group(`members: [{match: name: "db"}]`)} {
		t.Run(name, func(t *testing.T) {
			h := setUp(t)
			h.Commit(grouped(rules, retaining(3, "whenScaled: Delete")))
			h.Sync(0)
			h.Commit(grouped(rules, retaining(2, "whenScaled: Delete")))
			wantMarkedAndHeld(h, step, againstBase...)
			wantMarkedAndHeld(h, step, againstLive...)
			h.Sync(1).Says("held "+step, "PersistentVolumeClaim/$NS/data-db-2", "whenScaled: Retain")
			h.WantField("statefulset/db", ".spec.replicas", "3")

			h.Approve(step)
			h.Sync(0)
			h.AwaitField("pvc/data-db-2", ".metadata.name", "")

			h.Commit(grouped(rules, retaining(1, "whenScaled: Retain")))
			h.Sync(0)
			h.AwaitField("pod/db-1", ".metadata.name", "")
			h.WantPresent("pvc/data-db-1")
		})
	}
}

// Guarantee: Pruning.
func TestWhateverOwnsAClaimIsHeldButForAnEphemeralVolume(t *testing.T) {
	h := setUp(t)
	own := func(owner, kind, manifest string) string {
		_, name, _ := strings.Cut(owner, "/")
		reference := fmt.Sprintf("{apiVersion: v1, kind: %s, name: %s, uid: %s}", kind, name, h.UID(owner))
		return strings.Replace(manifest, "metadata: {", "metadata: {ownerReferences: ["+reference+"], ", 1)
	}
	const scratch = "    volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]"
	frozen := func(value string) files {
		return files{"frozen.yaml": configMap("frozen", value) + "immutable: true\n", "policy.cue": policy(recreates)}
	}
	h.Commit(stays.With(frozen("1")).With(files{"all.yaml": stream(configMap("anchor", "1"), deployment("web", "1", scratch))}))
	h.Sync(0)
	h.AwaitField("pvc", ".items[*].kind", "PersistentVolumeClaim")
	h.Apply(own("configmap/anchor", "ConfigMap", secret("between", "")))
	h.Apply(stream(own("secret/between", "Secret", claim("indirect")), own("configmap/frozen", "ConfigMap", claim("direct"))))

	h.Commit(stays.With(frozen("1")))
	wantMarkedAndHeld(h, "prune:ConfigMap/$NS/anchor", againstLive...)
	h.Sync(1).Says("held prune:ConfigMap/$NS/anchor", "PersistentVolumeClaim/$NS/indirect", "pruned Deployment/$NS/web")

	const step = "recreate:ConfigMap/$NS/frozen"
	h.Commit(stays.With(frozen("2")))
	wantMarkedAndHeld(h, step, againstLive...)
	h.Sync(1).Says("held "+step, "PersistentVolumeClaim/$NS/direct")
	h.WantPresent("pvc/direct", "pvc/indirect")
	h.Approve(step)
	h.Sync(1)
	h.WantField("configmap/frozen", ".data.key", "2")
}

// Guarantee: Pruning.
func TestACustomResourceThatStoresDataIsHeld(t *testing.T) {
	h := setUp(t)
	installStandIn(h, "postgresql.cnpg.io", "Cluster")
	h.Apply(widgetDefinition)
	h.AwaitField("crd/"+widgets, `.status.conditions[?(@.type=="Established")].status`, "True")
	h.Commit(stays.With(files{
		"policy.cue": policy(standInsAreHealthy, `rules: db: {match: name: "ruled", storesData: true}`, `rules: tmp: {match: name: "scratch", storesData: false}`),
		"all.yaml": stream(
			custom("postgresql.cnpg.io", "Cluster", "db", ""), custom("postgresql.cnpg.io", "Cluster", "scratch", ""), widget("ruled", ""), widget("plain", ""),
		),
	}))
	h.Sync(0)
	h.Commit(stays) // the rules go with the objects
	held := []string{"prune:Cluster.postgresql.cnpg.io/$NS/db", "prune:Widget.$NS.example.com/$NS/ruled"}
	for _, step := range held {
		wantMarkedAndHeld(h, step, againstBase...)
		wantMarkedAndHeld(h, step, againstLive...)
	}
	h.Sync(1).Says("held "+held[0], "held "+held[1])
	h.WantPresent("clusters.postgresql.cnpg.io/db", widgets+"/ruled")
	h.WantAbsent("clusters.postgresql.cnpg.io/scratch", widgets+"/plain")
}

// storedRelease is the Secret in which Helm keeps a release.
func storedRelease(h *testsync.Harness, name, manifest string) string {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	h.Must(json.NewEncoder(compressor).Encode(map[string]any{"name": name, "namespace": h.NS, "manifest": h.Expand(manifest)}))
	h.Must(compressor.Close())
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, stringData: {release: %q},
  metadata: {name: sh.helm.release.v1.%[2]s.v1, labels: {owner: helm, name: %[2]s, version: "1"}}}`, base64.StdEncoding.EncodeToString(packed.Bytes()), name)
}

// Guarantee: Pruning.
func TestAWrapperIsHeldOnlyIfItsDeletionWouldReachDataOrWhatWeRender(t *testing.T) {
	const helm, kustomize = "helm.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io"
	h := setUp(t)
	installStandIn(h, helm, "HelmRelease")
	installStandIn(h, kustomize, "Kustomization")
	h.Commit(stays.With(files{
		"policy.cue": policy(standInsAreHealthy),
		"all.yaml": stream(
			custom(helm, "HelmRelease", "web", ""), custom(helm, "HelmRelease", "stateless", ""), custom(kustomize, "Kustomization", "apps", "prune: true"),
		),
	}))
	h.Sync(0)
	h.Apply(stream(
		configMap("page", "1"), storedRelease(h, "web", configMap("page", "1")),
		configMap("other", "1"), storedRelease(h, "stateless", configMap("other", "1")),
		custom(helm, "HelmRelease", "db", ""), claim("data"), storedRelease(h, "db", claim("data")),
	))
	h.Kubectl("patch", "kustomizations/apps", "--type=merge", "-p", `{"status": {"inventory": {"entries": [{"id": "$NS_db_`+helm+`_HelmRelease"}]}}}`)

	const apps, web = "prune:Kustomization." + kustomize + "/$NS/apps", "prune:HelmRelease." + helm + "/$NS/web"
	revision := h.Commit(stays.With(files{
		"web/kustomization.yaml":            "helmCharts: [{name: web, releaseName: web, namespace: $NS}]",
		"web/charts/web/Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/charts/web/templates/map.yaml": configMap("page", "1"),
	}))
	wantMarkedAndHeld(h, apps, againstLive...)
	h.Run(1, slices.Concat([]string{"diff", h.Clone()}, againstBase)...).Says(web + ": deleting it would uninstall the release $NS/web")
	watching := h.Watch()
	h.AwaitStep(apps, status.Held, "would lose stored data: PersistentVolumeClaim/$NS/data")
	h.AwaitStep(web, status.Held, "still in git: ConfigMap/$NS/page; to lose nothing, suspend the HelmRelease")
	h.AwaitField("helmreleases/stateless", ".metadata.name", "")

	h.Kubectl("patch", "kustomizations/apps", "helmreleases/web", "--type=merge", "-p", `{"spec": {"suspend": true}}`)
	h.AwaitReady(revision)
	h.WantAbsent("kustomizations/apps", "helmreleases/web")
	watching.Kill()
}

// Guarantee: Pruning.
func TestAMadeUpPasswordStaysForAsLongAsItsData(t *testing.T) {
	const step = "prune:Secret/$NS/login"
	h := setUp(t)
	madeUp := func(name string) string { return secret(name, "data: {password: {{ randAlphaNum 16 | b64enc }} }") }
	const mounts = "    volumes: [{name: login, secret: {secretName: login}}]"
	installed := stays.With(files{
		"db/Chart.yaml":          "{apiVersion: v2, name: db, version: 1.0.0}",
		"db/templates/all.yaml":  stream(madeUp("login"), statefulSet("db", "1", 1, claimTemplate("data", "1Gi"), mounts)),
		"web/Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/templates/all.yaml": madeUp("session"),
	})
	h.Commit(installed)
	h.Sync(0)
	password := h.Field("secret/login", ".data.password")

	h.Commit(stays)
	wantMarkedAndHeld(h, step, againstBase...)
	wantMarkedAndHeld(h, step, againstLive...)
	h.Sync(1).Says("held "+step, "a password that a chart generated", "PersistentVolumeClaim/$NS/data-db-0")
	h.WantAbsent("statefulset/db", "secret/session")

	h.Commit(installed)
	h.Sync(0)
	h.WantField("secret/login", ".data.password", password)

	h.Commit(stays)
	h.Sync(1)
	h.AwaitField("pod/db-0", ".metadata.name", "")
	h.Kubectl("delete", "pvc/data-db-0")
	h.Sync(0)
	h.WantAbsent("secret/login")
}

// Guarantee: Pruning.
func TestASecretThatStaysDoesNotLoseAMadeUpPasswordUnasked(t *testing.T) {
	const step = "password:Secret/$NS/login"
	h := setUp(t)
	chart := func(withDatabase bool) files {
		return files{
			"Chart.yaml":  "{apiVersion: v2, name: app, version: 1.0.0}",
			"values.yaml": fmt.Sprint("database: ", withDatabase),
			"templates/login.yaml": secret("login", "stringData:\n  session: {{ randAlphaNum 16 | quote }}\n"+
				"{{ if .Values.database }}\n  password: {{ randAlphaNum 16 | quote }}\n{{ end }}"),
			"templates/db.yaml": "{{ if .Values.database }}\n" + statefulSet("db", "1", 1, claimTemplate("data", "1Gi")) + "{{ end }}",
		}
	}
	h.Commit(chart(true))
	h.Sync(0)
	values := h.Field("secret/login", ".data")

	h.Commit(chart(false))
	wantMarkedAndHeld(h, step, againstBase...)
	wantMarkedAndHeld(h, step, againstLive...)
	h.Sync(1).Says("held "+step, "the key password", "PersistentVolumeClaim/$NS/data-db-0")
	h.Commit(chart(true))
	h.Sync(0)
	h.WantField("secret/login", ".data", values)

	h.Commit(chart(false))
	h.Sync(1)
	h.Approve(step)
	h.Sync(0)
	h.WantField("secret/login", ".data.password", "")
}
