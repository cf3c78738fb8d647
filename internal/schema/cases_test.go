package schema

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
  - {name: v1beta1, served: true, storage: false, deprecated: true, schema: {openAPIV3Schema: {type: object}}}
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, required: [phase], properties: {phase: {type: string}}}
          spec:
            type: object
            required: [size, mode]
            x-kubernetes-validations:
            - rule: self.size <= self.limit
              messageExpression: '"size is too large for " + self.owner'
              fieldPath: .size
            - {rule: self.size >= oldSelf.size, message: it cannot shrink}
            - {rule: oldSelf.hasValue() || self.size != 7, optionalOldSelf: true, message: no new one has size 7}
            properties:
              size: {type: integer, minimum: 1}
              limit: {type: integer, default: 10}
              mode: {type: string, enum: [fast, safe], default: safe}
              owner: {type: string, default: nobody, maxLength: 40}
              since: {type: string, format: date-time}
              port: {x-kubernetes-int-or-string: true}
              memory:
                type: string
                maxLength: 40
                x-kubernetes-validations: [{rule: "quantity(self).isInteger()", message: must be whole}]
              hosts: {type: object, additionalProperties: {type: string, pattern: '^[a-z]+$'}}
              tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              values:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties: {known: {type: object, properties: {key: {type: string}}}}
              source:
                type: object
                properties: {git: {type: string}, oci: {type: string}}
                oneOf: [{required: [git]}, {required: [oci]}]
              template: {type: object, x-kubernetes-embedded-resource: true, properties: {data: {type: string}}}
`

func manifest(apiVersion, kind, rest string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a}, " + rest + "}"
}

func widget(spec string) string { return manifest("example.com/v1", "Widget", "spec: {"+spec+"}") }

func pod(container string) string {
	return manifest("v1", "Pod", "spec: {containers: [{name: a, image: a, "+container+"}]}")
}

func deployment(spec string) string {
	const template = "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}"
	return manifest("apps/v1", "Deployment", "spec: {"+template+", "+spec+"}")
}

const selector = "selector: {matchLabels: {a: b}}, "

// faultCase is a manifest and the messages about it, one a line.
type faultCase struct{ manifest, want string }

// serverCases are those on which a real API server must agree: it refuses exactly the manifests that have an error.
var serverCases = map[string]faultCase{
	"a good Deployment": {deployment(selector + "replicas: 3, strategy: {rollingUpdate: {maxSurge: 25%}}"), ""},
	"a misspelt field":  {deployment(selector + "replica: 3"), `spec.replica: unknown field; did you mean "replicas"?`},
	"a misspelt required field": {
		deployment("selektor: {matchLabels: {a: b}}"), `spec.selektor: unknown field; did you mean "selector"?`,
	},
	"a missing field":     {deployment("replicas: 1"), "spec.selector: is required"},
	"a null for a field":  {deployment("selector: null"), "spec.selector: is required"},
	"a quoted number":     {deployment(selector + `replicas: "3"`), "spec.replicas: must be a whole number, not a string"},
	"too large a number":  {deployment(selector + "replicas: 4000000000"), "spec.replicas: must be a whole number of 32 bits"},
	"good quantities":     {pod("resources: {limits: {cpu: 0.5, memory: 1Gi, ephemeral-storage: '1e9'}}"), ""},
	"nulls and empties":   {pod(`resources: null, imagePullPolicy: ""`), ""},
	"an inlined struct":   {pod("envFrom: [{configMapRef: {name: a}}], livenessProbe: {tcpSocket: {port: http}}"), ""},
	"a defaulted RoleRef": {manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: Role, name: a}"), ""},
	"no image": {
		strings.Replace(deployment(selector), ", image: a", "", 1), "spec.template.spec.containers[0].image: is required",
	},
	"an empty Pod":         {manifest("v1", "Pod", ""), "spec: is required"},
	"an empty Deployment":  {manifest("apps/v1", "Deployment", ""), "spec: is required"},
	"an empty StatefulSet": {manifest("apps/v1", "StatefulSet", ""), "spec: is required"},
	"an empty DaemonSet":   {manifest("apps/v1", "DaemonSet", ""), "spec: is required"},
	"an empty Job":         {manifest("batch/v1", "Job", ""), "spec: is required"},
	"an empty CronJob":     {manifest("batch/v1", "CronJob", ""), "spec: is required"},
	"a bad quantity": {
		pod("resources: {limits: {memory: 1GB}}"),
		"spec.containers[0].resources.limits.memory: must be a quantity, such as 500m or 2Gi",
	},
	"an unquoted string": {
		pod("env: [{name: A, value: 1}]"),
		"spec.containers[0].env[0].value: must be a string, not a whole number; put it in quotes",
	},
	"an enum": {
		pod("imagePullPolicy: always"), "spec.containers[0].imagePullPolicy: must be one of Always, IfNotPresent, Never",
	},
	"an enum in a list": {
		manifest("networking.k8s.io/v1", "NetworkPolicy", "spec: {policyTypes: [Ingress, Exgress]}"),
		"spec.policyTypes[1]: must be one of Ingress, Egress",
	},
	"not base64": {manifest("v1", "Secret", "data: {tls.key: hunter-2}"), `data["tls.key"]: must be a string in base64`},
	"an APIService": {
		manifest("apiregistration.k8s.io/v1", "APIService", "spec: {groupPriorityMinimum: 1, versionPriority: 1, grup: a}"),
		`spec.grup: unknown field; did you mean "group"?`,
	},

	"a misspelt version": {manifest("apps/v2", "Deployment", ""), `apiVersion: there is no Deployment in apps/v2; did you mean "apps/v1"?`},
	"a misspelt kind":    {manifest("apps/v1", "Statefulset", ""), `kind: apps/v1 has no kind Statefulset; did you mean "StatefulSet"?`},
	"the wrong group":    {manifest("v1", "Deployment", ""), `apiVersion: there is no Deployment in v1; did you mean "apps/v1"?`},
	"no possible group":  {manifest("app/v1", "Deployment", ""), `apiVersion: there is no Deployment in app/v1; did you mean "apps/v1"?`},
	"a removed version": {
		manifest("policy/v1beta1", "PodDisruptionBudget", ""),
		"apiVersion: policy/v1beta1 PodDisruptionBudget was removed in Kubernetes 1.25; use policy/v1",
	},
	"a successor in another group": {
		manifest("extensions/v1beta1", "Ingress", ""),
		"apiVersion: extensions/v1beta1 Ingress was removed in Kubernetes 1.22; use networking.k8s.io/v1",
	},
	"a successor that is gone too": {
		manifest("flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema", ""),
		"apiVersion: flowcontrol.apiserver.k8s.io/v1beta1 FlowSchema was removed in Kubernetes 1.26; " +
			"use flowcontrol.apiserver.k8s.io/v1",
	},
	"a version with no Go type": {
		manifest("autoscaling/v2beta2", "HorizontalPodAutoscaler", ""),
		"apiVersion: autoscaling/v2beta2 HorizontalPodAutoscaler was removed in Kubernetes 1.26; use autoscaling/v2",
	},
	"a kind that is gone": {
		manifest("policy/v1beta1", "PodSecurityPolicy", ""),
		"apiVersion: policy/v1beta1 PodSecurityPolicy was removed in Kubernetes 1.25; use Pod Security admission",
	},

	"defaults come first": {widget("size: 3, port: http, mode: null"), ""},
	"a status is ignored": {manifest("example.com/v1", "Widget", "spec: {size: 1}, status: {}"), ""},
	"preserved fields":    {widget("size: 1, values: {any: [{thing: 1}]}"), ""},
	"an embedded object":  {widget("size: 1, template: {apiVersion: v1, kind: A, metadata: {name: a}, data: b}"), ""},
	"inside preserved ones": {
		widget("size: 1, values: {known: {kye: a}}"),
		`warning: spec.values.known.kye: unknown field, which the server drops; did you mean "key"?`,
	},
	"a custom typo":      {widget("sise: 1"), `spec.sise: unknown field; did you mean "size"?`},
	"a custom type":      {widget("size: big"), "spec.size: must be a whole number, not a string"},
	"a custom lack":      {widget(""), "spec.size: is required"},
	"a custom enum":      {widget("size: 1, mode: slow"), "spec.mode: must be one of fast, safe"},
	"a minimum":          {widget("size: 0"), "spec.size: should be greater than or equal to 1"},
	"a format":           {widget("size: 1, since: hunter2"), "spec.since: must be of type date-time"},
	"a key with dots":    {widget("size: 1, hosts: {a: a, a.b: A}"), `spec.hosts["a.b"]: should match '^[a-z]+$'`},
	"a set":              {widget("size: 1, tags: [a, a]"), "spec.tags[1]: repeats an earlier item"},
	"a rule":             {widget("size: 11"), "spec.size: size is too large for nobody"},
	"a rule that breaks": {widget("size: 1, memory: hunter2"), "spec.memory: a rule of its CRD cannot be evaluated: must be whole"},
	"alternatives": {
		widget("size: 1, source: {git: a, oci: b}"),
		"spec.source: must validate one and only one schema (oneOf). Found 2 valid alternatives",
	},
	"custom metadata": {
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, label: {a: b}}, spec: {size: 1}}",
		`metadata.label: unknown field; did you mean "labels"?`,
	},
	"a custom kind": {manifest("example.com/v1", "Wigdet", ""), `kind: example.com/v1 has no kind Wigdet; did you mean "Widget"?`},
	"a version that is not served": {
		manifest("example.com/v1alpha1", "Widget", ""),
		`apiVersion: there is no Widget in example.com/v1alpha1; did you mean "example.com/v1"?`,
	},
	"a deprecated custom version": {
		manifest("example.com/v1beta1", "Widget", ""),
		"warning: apiVersion: example.com/v1beta1 Widget is deprecated by its CRD; use example.com/v1",
	},
}

func parse(t *testing.T, text string) []object.Object {
	t.Helper()
	objects, problems := parseObjects("test.yaml", []byte(text))
	if problems != nil {
		t.Fatal(problems)
	}
	return objects
}

func describe(result Result) string {
	var lines []string
	for _, fault := range result.Faults {
		if fault.IsWarning {
			lines = append(lines, "warning: "+fault.Message())
		} else {
			lines = append(lines, fault.Message())
		}
	}
	for range result.Unchecked {
		lines = append(lines, "no schema")
	}
	return strings.Join(lines, "\n")
}
