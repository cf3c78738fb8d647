package schema

import (
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

func widgetChecker(t *testing.T) Checker {
	return Checker{Definitions: DefinitionsIn(parse(t, widgetCRD))}
}

func runCases(t *testing.T, checker Checker, cases map[string]faultCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			objects := parse(t, c.manifest)
			if got := describe(checker.Check(objects)); got != c.want {
				t.Errorf("got:  %s\nwant: %s", got, c.want)
			}
			if !reflect.DeepEqual(objects, parse(t, c.manifest)) {
				t.Error("the check has changed the object")
			}
		})
	}
}

func TestFaults(t *testing.T) { runCases(t, widgetChecker(t), serverCases) }

func TestWhatOnlyAClusterKnowsIsNoFault(t *testing.T) {
	const encrypted = `"ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:int]"`
	runCases(t, widgetChecker(t), map[string]faultCase{
		"a variable":           {deployment(selector + `replicas: "${COUNT}", strategy: {type: "${HOW}"}`), ""},
		"ciphertext":           {manifest("v1", "Secret", "data: {a: "+encrypted+"}"), ""},
		"a custom variable":    {widget(`size: "${SIZE}", mode: "${MODE}", hosts: {a: "a.${DOMAIN}"}`), ""},
		"a rule on ciphertext": {widget("size: 11, limit: " + encrypted), ""},
		"a typo beside one":    {widget(`size: "${SIZE}", mode: slow`), "spec.mode: must be one of fast, safe"},
		"a rule beside one": {
			widget(`size: 1, owner: "${OWNER}", memory: 1m`), "spec.memory: must be whole",
		},
		"a rule for new objects": {widget("size: 7"), ""},
		"part of a live object": {
			"{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1}, " +
				"metadata: {name: a, annotations: {kustomize.toolkit.fluxcd.io/ssa: merge}}}",
			"",
		},
	})
}

func TestKindsWithNoSchema(t *testing.T) {
	checker := widgetChecker(t)
	checker.Definitions = checker.Definitions.Or(DefinitionsIn(parse(t,
		strings.NewReplacer("Widget", "VMAgent").Replace(widgetCRD)+"---"+
			strings.NewReplacer("Widget", "Broken", "items: {type: string}", "").Replace(widgetCRD),
	)))
	runCases(t, checker, map[string]faultCase{
		"an unknown group":        {manifest("example.org/v1", "Widget", ""), "no schema"},
		"a built-in kind's name":  {manifest("serving.knative.dev/v1", "Service", ""), "no schema"},
		"another kind of a group": {manifest("example.com/v1", "Gadget", ""), "no schema"},
		"a kind with a near name": {manifest("example.com/v1", "VLAgent", ""), "no schema"},
		"a CRD that is not valid": {manifest("example.com/v1", "Broken", ""), "no schema"},
		"a group with a near name": {
			manifest("rbac.authorisation.k8s.io/v1", "Role", ""),
			"warning: apiVersion: there is no Role in rbac.authorisation.k8s.io/v1; " +
				"did you mean \"rbac.authorization.k8s.io/v1\"?\nno schema",
		},
		"Sync has one": {
			manifest("gitops-ops.dev/v1alpha1", "Sync", "spec: {pth: a}"), `spec.pth: unknown field; did you mean "path"?`,
		},
	})
}

func TestVersionOfKubernetes(t *testing.T) {
	budget := func(version string) string { return manifest("policy/"+version, "PodDisruptionBudget", "") }
	for _, c := range []struct{ version, manifest, want string }{
		{"1.20", budget("v1beta1"), ""},
		{"1.20", budget("v1"), "apiVersion: policy/v1 PodDisruptionBudget needs Kubernetes 1.21, not 1.20; use policy/v1beta1"},
		{
			"v1.24.3-eks.1", budget("v1beta1"),
			"warning: apiVersion: policy/v1beta1 PodDisruptionBudget is deprecated since Kubernetes 1.21, " +
				"and is removed in 1.25; use policy/v1",
		},
		{"1.25", budget("v1beta1"), "apiVersion: policy/v1beta1 PodDisruptionBudget was removed in Kubernetes 1.25; use policy/v1"},
		{"1.99", pod("novelty: 1"), "warning: spec.containers[0].novelty: unknown field"},
	} {
		version, err := ParseVersion(c.version)
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(Checker{Version: version}.Check(parse(t, c.manifest))); got != c.want {
			t.Errorf("at %s got:  %s\nwant: %s", c.version, got, c.want)
		}
	}
}

func TestNewestFollowsTheLibrary(t *testing.T) {
	module, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(module), "k8s.io/api v0."+strconv.Itoa(int(Newest))+".") {
		t.Errorf("Newest is %s, but go.mod has another k8s.io/api", Newest)
	}
}

func TestAChartsUnknownFieldIsAWarning(t *testing.T) {
	objects := parse(t, deployment("selektor: {}"))
	objects[0].FromChart = true
	want := "warning: spec.selektor: unknown field, which a sync leaves out of a chart's object; did you mean \"selector\"?\n" +
		"spec.selector: is required"
	if got := describe(Checker{}.Check(objects)); got != want {
		t.Errorf("got:  %s\nwant: %s", got, want)
	}
}

func TestARulesMessageQuotesNoSecret(t *testing.T) {
	objects := parse(t, widget("size: 11, owner: abc"))
	objects[0].SecretFields = []object.Path{{{Key: "spec"}, {Key: "owner"}}}
	want := "spec: failed rule: self.size <= self.limit"
	if got := describe(widgetChecker(t).Check(objects)); got != want {
		t.Errorf("got:  %s\nwant: %s", got, want)
	}
}

func TestAFaultKeepsItsKeyWhenItsItemMoves(t *testing.T) {
	keyOf := func(env string) Key { return Checker{}.Check(parse(t, pod("env: ["+env+"]"))).Faults[0].Key() }
	first := keyOf("{name: A, value: 1}")
	if first != keyOf("{name: B}, {name: A, value: 1}") {
		t.Error("the key has changed with the item's index")
	}
	if first == keyOf("{name: B, value: 1}") {
		t.Error("another item's fault has the same key")
	}
}
