package render_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// renderApplication takes the members of a flow map, for the field application.
func renderApplication(t *testing.T, files tree, fields string) string {
	t.Helper()
	var options render.Options
	options.Application = &v1alpha1.ApplicationSpec{}
	if err := yaml.UnmarshalStrict([]byte("{name: shop, namespace: argocd, "+fields+"}"), options.Application); err != nil {
		t.Fatal(err)
	}
	files["app/README.md"] = "the sync's own folder"
	return renderWith(t, files, options)
}

func TestADirectorySourceReadsTheFilesThatArgoCDReads(t *testing.T) {
	files := tree{
		"app/top.yaml":        configMap("top"),
		"app/other.yml":       configMap("other"),
		"app/skipped.yaml":    "# +argocd:skip-file-rendering\n" + configMap("skipped"),
		"app/below/deep.yaml": configMap("deep"),
	}
	for options, want := range map[string][]string{
		"{}":              {"name: top", "name: other", "!deep", "!skipped"},
		"{recurse: true}": {"name: top", "name: deep"},
		"{recurse: true, exclude: '{below/*,top.*}'}": {"!name: top", "name: other", "!deep"},
		"{recurse: true, include: '*.yaml'}":          {"name: top", "!other", "name: deep"},
		"{include: '['}":                              {"directory.include is no pattern"},
	} {
		wantTexts(t, renderApplication(t, files, "sources: [{path: app, directory: "+options+"}]"), want...)
	}
	files["app/more.jsonnet"] = "{}"
	wantTexts(t, renderApplication(t, files, "sources: [{path: app}]"), "app/more.jsonnet: Jsonnet is not rendered")
	wantTexts(t, renderApplication(t, files, "sources: [{path: gone}]"), "gone: no such directory")
}

func TestTheDestinationIsADefaultThatMovesNothing(t *testing.T) {
	files := tree{
		"app/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}",
		"app/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: placed, namespace: elsewhere}}",
		"app/c.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: wide}}",
	}
	const fields = "sources: [{path: app}], defaultNamespace: team"
	wantTexts(t, renderApplication(t, files, fields),
		"name: plain\n  namespace: team", "name: placed\n  namespace: elsewhere", "!name: wide\n  namespace", "!kind: Namespace")
	wantTexts(t, renderApplication(t, files, fields+", createNamespace: true, namespaceMetadata: {labels: {tier: gold}}"),
		"kind: Namespace", "tier: gold", "prune: disabled")
	wantTexts(t, renderApplication(t, tree{}, fields+", createNamespace: true"), "!kind: Namespace")
}

func TestAChartSourceTakesItsValuesInArgoCDsOrder(t *testing.T) {
	files := tree{
		"chart/Chart.yaml":  "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/values.yaml": "{a: own, b: own, c: own, d: own, e: own}",
		"chart/prod.yaml":   "{b: file, c: file, d: file, e: file}",
		"chart/text.txt":    "one,two",
		"values/1.yaml":     "{c: ref, d: ref, e: ref}",
		"chart/templates/a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-{{ .Release.Namespace }}"},
  data: { {{ range $key, $value := .Values }}{{ $key }}: "{{ kindOf $value }} {{ $value }}", {{ end }} } }`,
	}
	const source = `defaultNamespace: team, sources: [{ref: values}, {path: chart, helm: {
  valueFiles: [prod.yaml, "$values/values/*.yaml", missing.yaml], values: "{d: inline, e: inline}",
  fileParameters: [{name: file, path: /chart/text.txt}],
  parameters: [{name: e, value: "x,y"}, {name: big, value: "10000000"}, {name: text, value: "1", forceString: true}, {name: list, value: "{p,q}"}]`
	wantTexts(t, renderApplication(t, files, source+", ignoreMissingValueFiles: true}}]"),
		"name: shop-team", "a: string own", "b: string file", "c: string ref", "d: string inline", "e: string x,y",
		"big: int64 10000000", "text: string 1", "list: slice [p q]", "file: string one,two")
	wantTexts(t, renderApplication(t, files, source+"}}]"), "chart/missing.yaml: it is in the Application's valueFiles")
	wantTexts(t, renderApplication(t, files, "sources: [{path: chart, helm: {valueFiles: [../../out.yaml]}}]"), "outside its repository")

	files["chart/.argocd-source-shop.yaml"] = "helm: {parameters: [{name: a, value: updated, forcestring: true}], version: v3}"
	wantTexts(t, renderApplication(t, files, "sources: [{path: chart, helm: {valueFiles: [prod.yaml]}}]"), "a: string updated", "b: string file")
	files["chart/.argocd-source.yaml"] = "helm: {parametters: []}"
	wantTexts(t, renderApplication(t, files, "sources: [{path: chart}]"), "chart/.argocd-source.yaml:1", `unknown field "parametters"`)
}

func TestAKustomizeSourceEditsItsKustomization(t *testing.T) {
	files := tree{
		"app/kustomization.yaml": "resources: [web.yaml]\nnamePrefix: old-\nimages: [{name: app, newTag: old}]\n",
		"app/web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {spec: {containers: [{name: a, image: app}, {name: b, image: "example.com:5000/side:1"}]}}}}`,
	}
	const options = `sources: [{path: app, kustomize: {namePrefix: new-, namespace: moved, replicas: [{name: web, count: "4"}],
  images: ["app=example.com/app:2", "example.com:5000/side:3"], commonLabels: {team: a}, commonAnnotations: {note: text},
  patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'}]`
	wantTexts(t, renderApplication(t, files, options+"}}]"), "name: new-web", "namespace: moved", "replicas: 4", "paused: true",
		"image: example.com/app:2", "image: example.com:5000/side:3", "note: text", "app: web\n      team: a")
	wantTexts(t, renderApplication(t, files, options+", labelWithoutSelector: true}}]"), "team: a", "!app: web\n      team: a")
}

func TestALaterSourceWinsAndMayBeInAnotherRepository(t *testing.T) {
	files := tree{
		"app/a.yaml":                "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {from: first}}",
		".remote/other/more/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {from: second}}",
	}
	wantTexts(t, renderApplication(t, files, "sources: [{path: app}, {repoURL: 'https://example.com/other', path: more}]"),
		"from: second", "!from: first", "takes the place of the one at app/a.yaml:1")
}

func TestTheLastOfARepeatedObjectWinsInOneSourceToo(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: '{{ randAlphaNum 20 }}'}}"
	files := tree{
		"app/a.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {from: first}}",
		"app/b.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {from: second}}",
		"chart/Chart.yaml":       "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/templates/s.yaml": secret + "\n---\n" + secret,
	}
	files["chart/templates/a.yaml"], files["chart/templates/b.yaml"] = files["app/a.yaml"], files["app/b.yaml"]
	wantTexts(t, renderApplication(t, files, "sources: [{path: app}]"),
		"from: second", "!from: first", "takes the place of the one at app/a.yaml:1")
	wantTexts(t, renderApplication(t, files, "sources: [{path: chart}]"),
		"from: second", "!from: first", "the place of the one at chart/templates/a.yaml", "the place of the one at chart/templates/s.yaml")
}
