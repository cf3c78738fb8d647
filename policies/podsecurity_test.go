package policies_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/pod-security-admission/api"
	admission "k8s.io/pod-security-admission/policy"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/policy"
)

// podEdits each set one field of a pod that meets the restricted level. "c" stands for a container, and "both" for a
// container's securityContext or the pod's.
var podEdits = map[string][]string{
	"spec hostNetwork": {`true`, `false`},
	"spec hostPID":     {`true`},
	"spec hostIPC":     {`true`},
	"spec hostUsers":   {`true`, `false`},
	"spec os":          {`{"name":"windows"}`, `{"name":"linux"}`},
	"spec volumes": {
		`[{"name":"v","hostPath":{"path":"/"}}]`, `[{"name":"v","nfs":{}}]`, `[{"name":"v","image":{}}]`, `[{"name":"v","csi":{}}]`,
	},
	"spec securityContext sysctls":                                          {`[{"name":"net.ipv4.tcp_wmem"}]`, `[{"name":"kernel.msgmax"}]`},
	"metadata annotations container.apparmor.security.beta.kubernetes.io/c": {`"unconfined"`, `"localhost/a"`, `""`},

	"c ports":                    {`[{"containerPort":1,"hostPort":1}]`, `[{"containerPort":1,"hostPort":0}]`},
	"c livenessProbe httpGet":    {`{"host":"a"}`, `{"host":""}`},
	"c readinessProbe tcpSocket": {`{"host":"a"}`, `{}`},
	"c startupProbe httpGet":     {`{"host":"a"}`},
	"c lifecycle preStop":        {`{"httpGet":{"host":"a"}}`},
	"c lifecycle postStart":      {`{"tcpSocket":{"host":"a"}}`},

	"c securityContext":                          {`null`},
	"c securityContext privileged":               {`true`, `false`},
	"c securityContext allowPrivilegeEscalation": {`true`, `null`},
	"c securityContext procMount":                {`"Unmasked"`, `"Default"`},
	"c securityContext capabilities add":         {`["NET_BIND_SERVICE"]`, `["CHOWN"]`, `["NET_RAW"]`},
	"c securityContext capabilities drop":        {`null`, `["all"]`},

	"both runAsNonRoot":    {`true`, `false`, `null`},
	"both runAsUser":       {`0`, `1000`},
	"both seccompProfile":  {`null`, `{"type":"Unconfined"}`, `{"type":"Localhost"}`},
	"both appArmorProfile": {`{"type":"Unconfined"}`, `{"type":"RuntimeDefault"}`},
	"both seLinuxOptions":  {`{"type":"spc_t"}`, `{"type":"container_engine_t"}`, `{"user":"a"}`, `{"role":"a"}`, `{"level":"a"}`},
	"both windowsOptions":  {`{"hostProcess":true}`, `{"hostProcess":false}`},
}

type podEdit struct {
	keys  []string
	value string
}

func allPodEdits() (edits []podEdit) {
	for _, path := range slices.Sorted(maps.Keys(podEdits)) {
		paths := []string{path}
		if field, isOfBoth := strings.CutPrefix(path, "both "); isOfBoth {
			paths = []string{"c securityContext " + field, "spec securityContext " + field}
		}
		for _, each := range paths {
			for _, value := range podEdits[path] {
				edits = append(edits, podEdit{strings.Fields(each), value})
			}
		}
	}
	return edits
}

func editedPod(t *testing.T, containers string, edits []podEdit) (content map[string]any) {
	t.Helper()
	const container = `[{"name":"c","securityContext":{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}}}]`
	decode(t, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":`+container+`,"`+containers+`":`+
		container+`,"securityContext":{"runAsNonRoot":true,"seccompProfile":{"type":"RuntimeDefault"}}}}`, &content)
	for _, edit := range edits {
		var value any
		decode(t, edit.value, &value)
		if edit.keys[0] == "c" {
			object.Set(object.Map(object.List(content, "spec", containers)[0]), value, edit.keys[1:]...)
		} else {
			object.Set(content, value, edit.keys...)
		}
	}
	return content
}

func decode[T any](t *testing.T, text string, into *T) {
	t.Helper()
	if err := kubejson.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
}

func TestThePodSecurityPresetsAgreeWithKubernetesOwnAdmission(t *testing.T) {
	reference, err := admission.NewEvaluator(admission.DefaultChecks(), nil)
	if err != nil {
		t.Fatal(err)
	}
	edits := allPodEdits()
	random := rand.New(rand.NewPCG(1, 0))
	var pods [][]podEdit
	for _, edit := range edits {
		pods = append(pods, []podEdit{edit})
		// These two relax other checks.
		pods = append(pods, []podEdit{edit, {[]string{"spec", "hostUsers"}, `false`}})
		pods = append(pods, []podEdit{edit, {[]string{"spec", "os"}, `{"name":"windows"}`}})
		pods = append(pods, []podEdit{edit, edits[random.IntN(len(edits))]})
	}
	for level, preset := range map[api.Level]string{api.LevelBaseline: "Baseline", api.LevelRestricted: "Restricted"} {
		source := "package policy\nimport \"gitops-ops.dev/presets\"\nrules: r: presets.PodSecurity" + preset
		loaded, err := policy.Load(policy.Sources{Repository: fstest.MapFS{"p.cue": {Data: []byte(source)}}, Path: "."})
		if err != nil {
			t.Fatal(err)
		}
		for _, made := range pods {
			content := editedPod(t, []string{"containers", "initContainers", "ephemeralContainers"}[random.IntN(3)], made)
			text, _ := json.Marshal(content)
			var pod corev1.Pod
			decode(t, string(text), &pod)
			// For Windows, Kubernetes' restricted level skips fields that its baseline refuses, and that no Windows pod may have.
			var results []admission.CheckResult
			for _, each := range []api.Level{api.LevelBaseline, level} {
				version := api.LevelVersion{Level: each, Version: api.LatestVersion()}
				results = append(results, reference.EvaluatePod(version, &pod.ObjectMeta, &pod.Spec)...)
			}
			want := admission.AggregateCheckResults(results)
			got := loaded.Evaluate(policydata.Input{Objects: []object.Object{{Content: content}}}).Violations
			isBroken := slices.ContainsFunc(got, func(v policydata.Violation) bool { return strings.Contains(v.Message, "evaluated") })
			if want.Allowed != (len(got) == 0) || isBroken {
				t.Errorf("%s, %v: Kubernetes says %q, and the preset %v", level, made, want.ForbiddenDetail(), got)
			}
		}
	}
}
