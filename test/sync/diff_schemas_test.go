package sync_test

import (
	"slices"
	"strings"
	"testing"
)

// The objects are in a new Namespace, so that no dry run can judge them.
func TestDiffLiveChecksAgainstTheClustersSchemasWhatItCannotDryRun(t *testing.T) {
	h := setUp(t)
	h.Apply(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Dial, plural: dials}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          level: {type: integer, x-kubernetes-validations: [{rule: self <= 10, message: it goes up to ten}]}
`)
	h.Kubectl("wait", "--for=condition=Established", "crd/dials.$NS.example.com")
	h.Commit(files{"all.yaml": `apiVersion: v1
kind: Namespace
metadata: {name: $NS-new}
---
apiVersion: $NS.example.com/v1
kind: Dial
metadata: {name: loud, namespace: $NS-new}
level: 11
---
apiVersion: v1
kind: ConfigMap
metadata: {name: typo, namespace: $NS-new}
date: {a: b}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: $NS}
`})
	var got []string
	for _, finding := range diffLive(h, 2).Errors {
		got = append(got, finding.Position.String()+": "+finding.Message)
	}
	wanted := []string{
		"all.yaml:8: level: it goes up to ten",
		`all.yaml:13: date: unknown field; did you mean "data"?`,
	}
	// Only the older of the two control planes lacks this kind.
	if !strings.Contains(h.Kubectl("get", "--raw", "/apis/admissionregistration.k8s.io/v1"), "MutatingAdmissionPolicy") {
		wanted = append(wanted, "all.yaml:15: apiVersion: admissionregistration.k8s.io/v1 MutatingAdmissionPolicy "+
			"needs Kubernetes 1.36, not 1.34; use admissionregistration.k8s.io/v1beta1")
	}
	for _, want := range wanted {
		if !slices.Contains(got, want) {
			t.Errorf("want %q among %q", want, got)
		}
	}
}
