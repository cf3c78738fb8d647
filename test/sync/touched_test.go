package sync_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

// withContainer adds fields to the container of a workload or Job.
func withContainer(manifest, fields string) string {
	return strings.Replace(manifest, "{name: main, ", "{name: main, "+fields+", ", 1)
}

// wantRest fails unless another sync writes nothing, and `diff --live` foresees no change.
func wantRest(h *testsync.Harness) {
	h.T.Helper()
	mark := len(h.Requests())
	h.Sync(0)
	if writes := h.Writes(mark); len(writes) > 0 {
		h.T.Errorf("at rest it wrote %q", writes)
	}
	h.Diff(0, "--live", "--name", h.Name)
}

const container = ".spec.template.spec.containers[0]"

func TestAFieldOfOthersThatMakesGitsContentInvalidGoesAndNoOther(t *testing.T) {
	h := setUp(t)
	commit := func(tag string, lines ...string) {
		env := "env: [{name: TOKEN, valueFrom: {configMapKeyRef: {name: settings, key: key}}}]"
		h.Commit(files{"all.yaml": stream(configMap("settings", "1"), withContainer(deployment("web", tag, lines...), env))})
	}
	commit("1", "    volumes: [{name: scratch, emptyDir: {}}]")
	h.Sync(0)
	h.Kubectl("set", "env", "deployment/web", "TOKEN=by-hand", "EXTRA=stays")
	h.Sync(0).Says(`env[name="TOKEN"].value is removed`)
	h.WantField("deployment/web", container+".env[*].name}/{"+container+".env[*].value", "TOKEN EXTRA/stays")

	h.Kubectl("set", "env", "deployment/web", "TOKEN=by-hand")
	h.Kubectl("patch", "deployment/web", "--field-manager=injector", "-p",
		`{"spec":{"template":{"spec":{"containers":[{"name":"main"},{"name":"side","image":"app:1","volumeMounts":[{"name":"scratch","mountPath":"/s"}]}]}}}}`)
	commit("2")
	if preview := h.Diff(1, "--live", "--name", h.Name); len(preview.Errors) > 0 || !strings.Contains(fmt.Sprint(preview.Warnings), "volumeMounts") {
		t.Errorf("diff gave the errors %v and the warnings %v", preview.Errors, preview.Warnings)
	}
	h.Sync(0)
	h.WantField("deployment/web", ".spec.template.spec.containers[*].image}/{..volumeMounts}/{"+container+".env[*].value", "app:2 app:1//stays")
	wantRest(h)

	// A fault of git's own costs nobody a field.
	commit("2", "minReadySeconds: -1")
	h.Sync(1).Says("spec.minReadySeconds")
	h.WantField("deployment/web", ".spec.template.spec.containers[*].name}/{"+container+".env[*].value", "main side/stays")
}

func TestAnInjectedCAOutranksItsPlaceholderAndGoesWithItsWebhook(t *testing.T) {
	h := setUp(t)
	const crd, bundle = "crd/" + widgets, ".spec.conversion.webhook.clientConfig.caBundle"
	converting := widgetDefinition + `  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1", caBundle: Cg==}}
`
	ca := base64.StdEncoding.EncodeToString(testpki.Root("injected", testpki.Options{}).SecretData("")["tls.crt"])
	h.Commit(files{"crd.yaml": converting})
	h.Sync(0)
	h.Kubectl("patch", crd, "--field-manager=cainjector", "--type=merge", "-p", `{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":"`+ca+`"}}}}}`)
	wantRest(h)
	h.Commit(files{"crd.yaml": annotated(converting, "a: b")})
	h.Sync(0)
	h.WantField(crd, bundle, ca)

	h.Commit(files{"crd.yaml": widgetDefinition})
	h.Sync(0)
	h.WantField(crd, ".spec.conversion", `{"strategy":"None"}`)
}

func TestAKeyThatWasSetByHandAndThenInGitGoesWithGit(t *testing.T) {
	h := setUp(t)
	commit := func(more string) {
		h.Commit(files{"all.yaml": strings.Replace(configMap("a", "1"), "{key:", "{"+more+"key:", 1)})
	}
	commit("")
	h.Sync(0)
	h.Kubectl("patch", "configmap/a", "-p", `{"data":{"b":"2","theirs":"3"}}`)
	h.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {c: "3"}}`, "--server-side", "--field-manager=operator")
	commit(`b: "2", c: "3", `)
	h.Sync(0)
	commit("")
	if changes := h.Diff(1, "--live", "--name", h.Name).Changes; len(changes) != 1 || len(changes[0].Edits) != 1 || changes[0].Edits[0].Path != "data.b" {
		t.Errorf("diff foresaw %+v", changes)
	}
	h.Sync(0)
	h.WantField("configmap/a", ".data", `{"c":"3","key":"1","theirs":"3"}`)

	// Some restores, and some failures of the server, leave an object without managedFields.
	commit(`d: "4", `)
	h.Sync(0)
	h.Kubectl("patch", "configmap/a", "--type=merge", "-p", `{"metadata":{"managedFields":[{}]}}`)
	commit("")
	h.Sync(0)
	h.WantField("configmap/a", ".data", `{"c":"3","key":"1","theirs":"3"}`)
}

// versionedWidgets defines the given versions. The last is stored, and has a field with a default that v1 lacks.
func versionedWidgets(versions ...string) string {
	definition, _, _ := strings.Cut(widgetDefinition, "  - name: v1")
	for _, version := range versions {
		mode := map[bool]string{true: ", mode: {type: string, default: strict}"}[version != "v1"]
		definition += fmt.Sprintf(`  - name: %s
    served: true
    storage: %t
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}, color: {type: string}, note: {type: string}%s}}}}}
`, version, version == "v2", mode)
	}
	return definition
}

func TestAnOldAPIVersionInManagedFieldsBlocksNothingAndKeepsNothing(t *testing.T) {
	for name, later := range map[string][]string{"with a new default": {"v1", "v2"}, "removed": {"v2"}} {
		t.Run(name, func(t *testing.T) {
			h := setUp(t)
			h.Commit(files{"all.yaml": stream(versionedWidgets("v1", "v2"), widget("a", "size: 1, color: red"))})
			h.Sync(0)
			h.Kubectl("patch", "widgets.v1.$NS.example.com/a", "--type=merge", "--field-manager=operator", "-p", `{"spec":{"note":"theirs"}}`)
			atV2 := func(spec string) string { return strings.Replace(widget("a", spec), "/v1", "/v2", 1) }
			for _, size := range []string{"2", "3"} {
				h.Commit(files{"all.yaml": stream(versionedWidgets(later...), atV2("size: "+size))})
				if errs := h.Diff(1, "--live", "--name", h.Name).Errors; len(errs) > 0 {
					t.Errorf("diff found %v", errs)
				}
				h.Sync(0)
				h.WantField("widgets.v2.$NS.example.com/a", ".spec", `{"mode":"strict","note":"theirs","size":`+size+`}`)
			}
			wantRest(h)
		})
	}
}

func TestAFieldThatGitLeavesEmptyMayBeFilledIn(t *testing.T) {
	h := setUp(t)
	tree := func(label string) files {
		var manifests []string
		for name, volumeName := range map[string]string{"empty": `""`, "null": "null"} {
			manifests = append(manifests,
				fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS-%s}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}, storageClassName: $NS-%[1]s}}`, name),
				fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "%s", namespace: $NS, labels: {v: %q}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: $NS-%[1]s, volumeName: %[3]s}}`, name, label, volumeName))
		}
		return files{"claims.yaml": stream(manifests...), "others.yaml": stream(
			annotated(`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS}, spec: {type: NodePort, clusterIP: "", ports: [{port: 80, nodePort: 0}]}}`, "v: v"+label),
			secret("tls", `data: {cert: "", edited: "", v: `+base64.StdEncoding.EncodeToString([]byte(label))+"}"),
			widgetDefinition, widget("a", `endpoint: {host: "", port: null}, v: v`+label))}
	}
	h.Commit(tree("1"))
	h.Sync(0)
	const allocated = ".spec.clusterIP}/{.spec.ports[0].nodePort"
	before := h.Field("service/web", allocated)
	h.Kubectl("patch", "secret/tls", "--field-manager=certifier", "-p", `{"data":{"cert":"Y2VydA=="}}`)
	h.Kubectl("patch", "secret/tls", "-p", `{"data":{"edited":"Y2VydA=="}}`)
	h.Kubectl("patch", widgets+"/a", "--field-manager=operator", "--type=merge", "-p", `{"spec":{"endpoint":{"host":"a","port":1}}}`)
	h.Sync(0)
	wantRest(h)
	h.Commit(tree("2"))
	h.Sync(0)
	h.WantField("pvc", ".items[*].spec.volumeName}/{.items[*].metadata.labels.v", "$NS-empty $NS-null/2 2")
	h.WantField("service/web", allocated, before)
	h.WantField("secret/tls", ".data.cert}/{.data.edited", "Y2VydA==/")
	h.WantField(widgets+"/a", ".spec", `{"endpoint":{"host":"a","port":1},"v":"v2"}`)
}

func TestWhatKubectlAndHelmAcceptIsApplied(t *testing.T) {
	h := setUp(t)
	tree := func(tag string) files {
		return files{
			"web.yaml":                 withContainer(deployment("web", tag), "env: [{name: LEVEL, value: info}, {name: LEVEL, value: debug}]"),
			"chart/Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
			"chart/templates/all.yaml": withContainer(deployment("charted", tag, "surplus: 1"), "replicas: 1, stray: {a: 1}"),
		}
	}
	for _, tag := range []string{"1", "2"} {
		h.Commit(tree(tag))
		if errs := h.Diff(1, "--live", "--name", h.Name).Errors; len(errs) > 0 {
			t.Errorf("diff found %v", errs)
		}
		h.Sync(0).Says("web.yaml:1", "LEVEL more than once", "unknown field spec.template.spec.containers[0].replicas", "unknown field spec.surplus")
		h.WantField("deployments", ".items[*]"+image+"}/{.items[*]"+container+".env[*].value", "app:"+tag+" app:"+tag+"/debug")
	}
	wantRest(h)

	h.Commit(tree("2").With(files{"web.yaml": withContainer(deployment("web", "2"), "replicas: 1")}))
	h.Sync(1).Says("field not declared in schema")
}

func TestAJobIsAdoptedAsFluxOrAWebhookLeftIt(t *testing.T) {
	h := setUp(t)
	pinned := "1@sha256:" + strings.Repeat("a", 64)
	withEmptyMetadata := strings.Replace(job("flux", "1", ""), "  template:\n", "  template:\n    metadata: {}\n", 1)
	h.Apply(stream(withEmptyMetadata, job("pinned", pinned, "")), "--server-side", "--field-manager=kustomize-controller")
	repeating := withContainer(job("helm", "1", ""), "env: [{name: A, value: a}, {name: A, value: b}]")
	h.Apply(stream(repeating, strings.Replace(job("resolved", pinned, ""), "app:1@", "mirror.example.com/app@", 1)), "--field-manager=helm")
	before := h.Field("jobs", ".items[*].metadata.uid}{.items[*].spec")
	for _, annotation := range []string{"a: b", "a: c"} {
		var manifests []string
		for _, manifest := range []string{job("flux", "1", ""), job("pinned", "1", ""), job("resolved", "1", ""), repeating} {
			manifests = append(manifests, annotated(manifest, annotation))
		}
		h.Commit(files{"all.yaml": stream(manifests...)})
		h.Sync(0)
		h.WantField("jobs", ".items[*].metadata.uid}{.items[*].spec", before)
	}
	wantRest(h)
}

func TestWhatTheServerWouldAcceptIsNotDenied(t *testing.T) {
	h := setUp(t)
	second := func(kind string) string {
		return strings.NewReplacer("widgets", "gadgets", "kind: Widget", "kind: "+kind).Replace(widgetDefinition)
	}
	unbound := strings.Replace(claim("data"), "spec: {", `spec: {volumeName: "", `, 1)
	tree := files{"a.yaml": stream(widgetDefinition, storageClass), "claim.yaml": unbound}
	h.Commit(tree)
	h.Sync(0)
	h.Commit(tree.With(files{"b.yaml": second("Widget")}))
	h.Sync(1).Says("already in use")

	h.Commit(tree.With(files{"b.yaml": second("Gadget"), "claim.yaml": strings.Replace(unbound, `""`, "$NS", 1)}))
	h.Watch()
	h.AwaitField("pvc/data", ".spec.volumeName", "$NS")
	h.AwaitField("crd/gadgets.$NS.example.com", ".status.acceptedNames.kind", "Gadget")
}

func TestRecreateKnowsAnAdmissionPolicysAndAPodsRefusalAndIsNeverAdvisedForData(t *testing.T) {
	h := setUp(t)
	h.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps]}]}
  validations: [{expression: "object.data.key == oldObject.data.key", message: key is an immutable field, reason: Forbidden}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec: {policyName: $NS, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}}
`)
	tree := func(value, containers, path string) files {
		return files{
			"all.yaml": stream(configMap("a", value),
				`{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: $NS}, spec: {containers: [{name: main, image: "app:1"}`+containers+`]}}`,
				`{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, storageClassName: none, hostPath: {path: `+path+`}}}`),
			"policy.cue": policy(`rules: x: {match: kind: "ConfigMap" | "Pod", recreate: true}`),
		}
	}
	h.Commit(tree("1", "", "/a"))
	h.Sync(0)
	h.Eventually(func() string {
		if h.Cluster.Kubectl("patch", "configmap/a", "-n", h.NS, "--dry-run=server", "-p", `{"data":{"key":"x"}}`).Run() == nil {
			return "the admission policy is not in force"
		}
		return ""
	})
	h.Commit(tree("2", `, {name: side, image: "app:1"}`, "/b"))
	h.Watch()
	refused := h.AwaitStep("apply:PersistentVolume/$NS", status.Failed, "move the data")
	if strings.Contains(refused.Reason, "recreate") {
		t.Errorf("for a volume it advises: %s", refused.Reason)
	}
	h.AwaitField("configmap/a", ".data.key", "2")
	h.AwaitField("pod/p", ".spec.containers[*].name", "main side")
}

func TestADeadlockNamesItsCure(t *testing.T) {
	h := setUp(t)
	service := func(name, nodePort string) string {
		return `{apiVersion: v1, kind: Service, metadata: {name: ` + name + `, namespace: $NS}, spec: {type: NodePort, ports: [{port: 80, nodePort: ` + nodePort + `}]}}`
	}
	h.Commit(files{"all.yaml": service("web", "0")})
	h.Sync(0)
	port := h.Field("service/web", ".spec.ports[0].nodePort")
	h.Commit(files{"all.yaml": service("front", port)})
	const cure = `replaces: {match: {kind: "Service", name: "web"}, when: "before"}`
	h.Sync(1).Says(cure)
	h.Commit(files{"all.yaml": service("front", port), "policy.cue": policy(`rules: x: {match: name: "front", ` + cure + `}`)})
	h.Sync(0)
	h.WantField("services", ".items[*].metadata.name}/{..nodePort", "front/"+port)

	address := h.Field("service/front", ".spec.clusterIP")
	h.Commit(files{"all.yaml": stream(service("front", port), service("bystander", "0"))})
	h.Sync(0)
	h.Commit(files{"all.yaml": strings.Replace(service("back", "0"), "type:", "clusterIP: "+address+", type:", 1)})
	h.Sync(1).Says("Service/$NS/front may have what it needs")

	chart := h.For("chart")
	chart.Commit(files{
		"Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/all.yaml": stream(deployment("needy", "unready"), annotated(job("migrate", "1", ""), "helm.sh/hook: post-install")),
	})
	chart.Watch()
	chart.AwaitStatus("the cure", func(s status.Status) bool { return strings.Contains(fmt.Sprint(s.Steps), "`notAfter`") })
}

// meddle answers for a mutating webhook. It strips the key "stripped", and the annotations of the ConfigMap "bare".
// It refuses to change a key "fixed".
func meddle(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	var before, after struct{ Data map[string]string }
	if json.NewDecoder(r.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &after) != nil {
		http.Error(w, "malformed", http.StatusBadRequest)
		return
	}
	_ = json.Unmarshal(review.Request.OldObject.Raw, &before) // a create has none
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte("[]")}
	switch {
	case before.Data != nil && before.Data["fixed"] != after.Data["fixed"]:
		response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "fixed is an immutable field"}}
	case review.Request.Name == "bare":
		response.Patch = []byte(`[{"op":"add","path":"/metadata/annotations","value":{}}]`)
	case after.Data["stripped"] != "":
		response.Patch = []byte(`[{"op":"remove","path":"/data/stripped"}]`)
	}
	review.Response = response
	_ = json.NewEncoder(w).Encode(review) // the test sees the request fail
}

func TestAWebhooksDoingIsBlamedOnNoManagerAndItsRefusalIsUnderstood(t *testing.T) {
	h := setUp(t)
	h.Apply(stream(backendService, strings.Replace(webhook(serveBackend(h, meddle), "", "configmaps"), "Validating", "Mutating", 1)))
	h.Eventually(func() string {
		if h.Kubectl("create", "configmap", "probe", "--from-literal=stripped=1", "--dry-run=server", "-o", "jsonpath={.data.stripped}") != "" {
			return "the webhook is not in force"
		}
		return ""
	})
	tree := func(fixed string) files {
		return files{
			"a.yaml":     strings.Replace(configMap("a", "ours"), "{key:", `{stripped: "1", fixed: "`+fixed+`", key:`, 1),
			"policy.cue": policy(`rules: x: recreate: true`),
		}
	}
	running := h.Watch()
	h.AwaitReady(h.Commit(tree("1")))
	h.Kubectl("patch", "configmap/a", "--field-manager=rival", "-p", `{"data":{"key":"theirs"}}`)
	running.Says("repaired ConfigMap/$NS/a: rival changed data.key\n")

	h.AwaitReady(h.Commit(tree("2")))
	h.WantField("configmap/a", ".data.fixed", "2")

	h.Commit(tree("2").With(files{"bare.yaml": configMap("bare", "1")}))
	h.AwaitField("configmap/bare", ".data.key", "1")
	h.Kubectl("label", "configmap/bare", "--field-manager=bystander", "a=b")
	h.AwaitStep("apply:ConfigMap/$NS/bare", status.Failed, "an admission webhook changed metadata.annotations")
}

func TestInACustomResourceOnlyTheFieldInConflictGoesAndALockHolds(t *testing.T) {
	h := setUp(t)
	definition := strings.Replace(widgetDefinition, "x-kubernetes-preserve-unknown-fields: true", `properties: {spec: {type: object,
      x-kubernetes-validations: [
        {rule: "self.mode != 'strict' || !has(self.tls) || !has(self.tls.insecure)", message: "insecure in strict mode is forbidden."},
        {rule: "!has(self.locked) || self.mode == oldSelf.mode", message: ask the operator}],
      properties: {mode: {type: string}, note: {type: string}, locked: {type: boolean}, limits: {type: object, properties: {cpu: {type: integer}}},
        tls: {type: object, required: [ca], properties: {ca: {type: string}, sni: {type: string}, insecure: {type: boolean}}}}}}`, 1)
	commit := func(spec string) { h.Commit(files{"all.yaml": stream(definition, widget("a", spec))}) }
	edit := func(spec string) {
		h.Kubectl("patch", widgets+"/a", "--field-manager=operator", "--type=merge", "-p", `{"spec":`+spec+`}`)
	}
	commit("mode: lax, note: ours, limits: {cpu: 1}")
	h.Sync(0)
	edit(`{"note":"theirs","tls":{"ca":"a","sni":"b","insecure":true}}`)
	commit(`mode: strict, note: "", limits: {}`)
	if errs := h.Diff(1, "--live", "--name", h.Name).Errors; len(errs) > 0 {
		t.Errorf("diff found %v", errs)
	}
	h.Sync(0).Says("spec.tls.insecure is removed")
	h.WantField(widgets+"/a", ".spec", `{"limits":{},"mode":"strict","note":"","tls":{"ca":"a","sni":"b"}}`)
	wantRest(h)

	edit(`{"locked":true}`)
	commit("mode: lax")
	h.Sync(1).Says("ask the operator")
	h.WantField(widgets+"/a", ".spec.locked}/{.spec.mode", "true/strict")
}

func TestAnAutoscalerThatChangesItsAPIVersionKeepsNoMetricOfTheOldOne(t *testing.T) {
	h := setUp(t)
	for _, step := range []struct{ version, spec, want string }{
		{"v2", "metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}]", "memory/70"},
		{"v1", "targetCPUUtilizationPercentage: 60", "cpu/60"},
		{"v2", "minReplicas: 1", "cpu/80"},
	} {
		h.Commit(files{"all.yaml": fmt.Sprintf(`{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, metadata: {name: a, namespace: $NS},
  spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, %s}}`, step.version, step.spec)})
		h.Sync(0)
		h.WantField("hpa.v2.autoscaling/a", ".spec.metrics[*].resource.name}/{.spec.metrics[*].resource.target.averageUtilization", step.want)
	}
}

func TestTheDiffOfARefusedAdoptionRemovesNoDefault(t *testing.T) {
	h := setUp(t)
	h.Apply(deployment("web", "1"))
	h.Commit(files{"all.yaml": configMap("a", "1")})
	h.Sync(0)
	h.Commit(files{"all.yaml": stream(configMap("a", "1"), deployment("web", "1", "minReadySeconds: -1"))})
	changes := h.Diff(2, "--live", "--name", h.Name).Changes
	if len(changes) != 1 || len(changes[0].Edits) != 1 || changes[0].Edits[0].Path != "spec.minReadySeconds" {
		t.Errorf("diff foresaw %+v", changes)
	}
}
