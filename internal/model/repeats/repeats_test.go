package repeats_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repeats"
)

func pod(t *testing.T, spec string) object.Object {
	t.Helper()
	var o object.Object
	if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {"+spec+"}}"), &o.Content); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestARepeatedItemGoesAndThePodMeansTheSame(t *testing.T) {
	const twoNames = "ports: [{containerPort: 80, name: web}, {containerPort: 80, protocol: TCP, name: metrics}]"
	for written, want := range map[string]string{
		"containers: [{env: [{name: A, value: a}, {name: B}, {name: A, value: b}, {name: A, value: c}]}]":                                     "containers: [{env: [{name: B}, {name: A, value: c}]}]",
		`initContainers: [{env: [{name: A, value: a}, {name: B, value: "$(A)$$(A)"}, {name: A, value: "$(A):b"}, {name: C, value: "$(A)"}]}]`: `initContainers: [{env: [{name: B, value: "a$$(A)"}, {name: A, value: "a:b"}, {name: C, value: "$(A)"}]}]`,
		"containers: [{" + twoNames + "}]":                                            "containers: [{ports: [{containerPort: 80, protocol: TCP, name: metrics}]}]",
		"containers: [{livenessProbe: {httpGet: {port: web}}, " + twoNames + "}]":     "containers: [{livenessProbe: {httpGet: {port: web}}, ports: [{containerPort: 80, name: web}]}]",
		"hostAliases: [{ip: a, hostnames: [b]}, {ip: a, hostnames: [c]}]":             "hostAliases: [{ip: a, hostnames: [b, c]}]",
		`containers: [{env: [{name: A, valueFrom: {}}, {name: A, value: "$(A)-x"}]}]`: `containers: [{env: [{name: A_EARLIER_0, valueFrom: {}}, {name: A, value: "$(A_EARLIER_0)-x"}]}]`,
		"containers: [{env: [{name: A, valueFrom: {}}, {name: A, value: b}]}]":        "containers: [{env: [{name: A, value: b}]}]",
		"imagePullSecrets: [{name: a}, {name: a}]":                                    "imagePullSecrets: [{name: a}]",
	} {
		original := pod(t, written)
		cleaned, warnings := repeats.Remove([]object.Object{original})
		if diff := cmp.Diff(pod(t, want), cleaned[0]); diff != "" || len(warnings) != 1 {
			t.Errorf("%s gave the warnings %v, and differs by:\n%s", written, warnings, diff)
		}
		if !cmp.Equal(original, pod(t, written)) {
			t.Errorf("%s was changed in place", written)
		}
	}
}

func TestItemsThatOnlyLookAlikeStay(t *testing.T) {
	original := pod(t, "containers: [{env: [{name: A}], ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}, {env: [{name: A}]}]")
	cleaned, warnings := repeats.Remove([]object.Object{original})
	if !object.Identical(original.Content, cleaned[0].Content) || len(warnings) > 0 {
		t.Errorf("got %v, with the warnings %v", cleaned[0].Content, warnings)
	}
}
