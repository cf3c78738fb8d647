package render_test

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/render/decrypt"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsops"
)

// fakeResolver decrypts for real. It serves a remote base from the folder .remote/other, and no chart.
type fakeResolver struct {
	t *testing.T
	decrypt.Keys
}

func (o fakeResolver) Decrypt(name string, data []byte) ([]byte, error) {
	return o.Keys.Decrypt(o.t.Context(), name, data)
}
func (fakeResolver) ReleaseState(renderdata.ReleaseQuery) (renderdata.ReleaseState, error) {
	return renderdata.FirstInstall(), nil
}
func (fakeResolver) Lookup(renderdata.Lookup) (map[string]any, error) { return nil, nil }
func (fakeResolver) Chart(renderdata.ChartReference) (renderdata.Chart, error) {
	return renderdata.Chart{}, errors.New("it is down")
}
func (fakeResolver) Capabilities() (helm.Capabilities, error) {
	return helm.Capabilities{KubeVersion: "v1.30.0", APIVersions: []string{"example.com/v1"}}, nil
}
func (fakeResolver) Mount(string) (render.Mounted, error) {
	return render.Mounted{Root: ".remote/other", Path: ".remote/other/base"}, nil
}

// renderWith returns the YAML, or the errors.
func renderWith(t *testing.T, files tree, options render.Options) string {
	t.Helper()
	if options.Resolver == nil {
		options.Resolver = fakeResolver{t: t}
	}
	result, err := options.Render(files.fs(), "app")
	if err != nil {
		return err.Error()
	}
	return asYAML(t, result) + object.Problems(result.Warnings).Error()
}

func wantTexts(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if unwanted, isUnwanted := strings.CutPrefix(text, "!"); strings.Contains(got, unwanted) == isUnwanted {
			t.Errorf("want %q in\n%s", text, got)
		}
	}
}

// eachWay renders the files as a plain folder, and under a kustomization.
func eachWay(t *testing.T, manifest string, more tree, check func(*testing.T, tree)) {
	for _, kustomized := range []bool{false, true} {
		files := tree{"app/a.yaml": manifest}
		for name, text := range more {
			files[name] = text
		}
		if kustomized {
			files["app/kustomization.yaml"] = "resources: [a.yaml]\nnamespace: own\nimages: [{name: web, newName: own}]"
		}
		t.Run(map[bool]string{false: "plain", true: "kustomized"}[kustomized], func(t *testing.T) { check(t, files) })
	}
}

func TestAVariableIsTypedOnlyWhereItIsUnquotedAndAddsNoStructure(t *testing.T) {
	const manifest = `apiVersion: v1
kind: Thing
metadata:
  name: ${NAME}
  labels:
    count: ${COUNT}
spec:
  id: "${ID}"
  quoted: "${COUNT}"
  count: ${COUNT}
  enabled: ${ENABLED:=true}
  list: ${LIST}
  injected: ${INJECTED}
  forced: ${QUOTE}${COUNT}${QUOTE}
  kept: $${HOME} $HOME
  twice: "${UNSET:=\"4\"}"
  inner: '"${COUNT}"'
  part: ${NAME:0:1}-${NAME/e/a}
  ${NAME}: key
---
{apiVersion: v1, kind: Script, metadata: {name: s, annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}, text: "${UNSET}"}
`
	variables := map[string]string{"NAME": "web", "ID": "0999991", "COUNT": "3", "LIST": "[a, b]", "INJECTED": "a\nadmin: true", "QUOTE": `"`}
	eachWay(t, manifest, nil, func(t *testing.T, files tree) {
		settings := renderdata.Settings{Substitutes: true, Variables: variables}
		wantTexts(t, renderWith(t, files, render.Options{Settings: settings}), "  name: web\n", `    count: "3"`, `  id: "0999991"`, `  quoted: "3"`, "\n  count: 3\n", "  enabled: true\n",
			"  list: '[a, b]'", "  injected: |-\n    a\n    admin: true", `  forced: "3"`, `  twice: "4"`, `  inner: '"3"'`, "  kept: ${HOME} $HOME", "  part: w-wab", "  web: key", "text: ${UNSET}")
		wantTexts(t, renderWith(t, files, render.Options{}), "  id: ${ID}")

		settings.Variables = map[string]string{"NAME": "web", "COUNT": "3", "LIST": "", "QUOTE": ""}
		wantTexts(t, renderWith(t, files, render.Options{Settings: settings}), "app/a.yaml:8: the variable ID is not set", "app/a.yaml:13: the variable INJECTED is not set")
		settings.SomeUnknown = true
		wantTexts(t, renderWith(t, files, render.Options{Settings: settings}), "  id: ${ID}", "  enabled: ${ENABLED:=true}", "  name: web")
	})
}

func TestASyncsSettingsApplyWithAndWithoutAKustomization(t *testing.T) {
	const manifest = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: written}, spec: {template: {spec: {containers: [{name: web, image: web}]}}}}\n---\n" +
		"{apiVersion: v1, kind: Namespace, metadata: {name: written}}"
	component := tree{"extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {from: component}}"}
	eachWay(t, manifest, component, func(t *testing.T, files tree) {
		settings := renderdata.Settings{
			TargetNamespace: "target", Components: []string{"../extra"}, Images: []v1alpha1.Image{{Name: "web", NewTag: "2"}},
			Patches:     []v1alpha1.Patch{{Patch: "- op: add\n  path: /spec/replicas\n  value: ${COUNT}", Target: &v1alpha1.Selector{Kind: "Deployment"}}},
			Substitutes: true, Variables: map[string]string{"COUNT": "4"},
		}
		wantTexts(t, renderWith(t, files, render.Options{Settings: settings}), "namespace: target", "from: component", "image: web:2", "replicas: 4", "!gitops-ops-source")
		result, _ := render.Options{Settings: settings}.Render(files.fs(), "app")
		wantObjects(t, result, "Namespace/target app/a.yaml:3", "Deployment/target/web app/a.yaml:1")
		settings.Components = []string{"nowhere"}
		wantTexts(t, renderWith(t, files, render.Options{Settings: settings}), "spec: nowhere: no such file or folder")
	})
}

func TestEveryFileThatARenderReadsIsDecrypted(t *testing.T) {
	key := testsops.NewAge(t)
	files := tree{
		"app/kustomization.yaml": "resources: [secret.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\nsecretGenerator: [{name: generated, envs: [a.env], files: [key.bin]}]",
		"app/secret.yaml":        testsops.Options{EncryptedRegex: testsops.SecretData}.Encrypt(t, "secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: from-manifest}}", key),
		"app/a.env":              testsops.Encrypt(t, "a.env", "A=env\n", key),
		"app/key.bin":            testsops.Encrypt(t, "key.bin", "bin", key),
	}
	with := func(encrypted renderdata.Encrypted, keys testsops.Age) string {
		return renderWith(t, files, render.Options{Settings: renderdata.Settings{Encrypted: encrypted}, Resolver: fakeResolver{t, decrypt.Keys{Files: keys.Files()}}})
	}
	wantTexts(t, with(renderdata.Decrypt, key), "a: from-manifest", "A: ZW52", "key.bin: Ymlu", "!sops")
	wantTexts(t, with(renderdata.Decrypt, testsops.NewAge(t)), "app/secret.yaml", "app/a.env", "app/key.bin", key.Recipient)
	wantTexts(t, with(renderdata.Keep, key), "a: ENC[", "!from-manifest", "!sops")
	wantTexts(t, with(renderdata.Refuse, key), "set `decryption` in the Sync")
	files["app/secret.yaml"] = strings.Replace(files["app/secret.yaml"], "name: a", "name: b", 1)
	wantTexts(t, with(renderdata.Decrypt, key), "app/secret.yaml", "MAC", "!from-manifest")
}

func TestARemoteBaseReachesOnlyItsOwnRepository(t *testing.T) {
	files := tree{
		"app/kustomization.yaml": "resources: ['https://example.com/other//base?ref=v1']\nnamePrefix: our-", "private.yaml": configMap("private"),
		".remote/other/base/kustomization.yaml": "resources: [../map.yaml]", ".remote/other/map.yaml": configMap("theirs"),
	}
	wantTexts(t, renderWith(t, files, render.Options{}), "name: our-theirs")
	files[".remote/other/base/kustomization.yaml"] = "resources: [../../../private.yaml]"
	wantTexts(t, renderWith(t, files, render.Options{}), ".remote/other/base/kustomization.yaml:1: ../../../private.yaml: the path leaves the repository")
}

func TestAChartIsRenderedFromItsFolderOrByAKustomization(t *testing.T) {
	const template = `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {
  says: "{{ .Release.Namespace }} {{ .Values.a }}{{ .Values.b }}{{ .Values.c }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "example.com/v1" }}", twice: a, twice: b}}`
	at := func(dir, template string) tree {
		return tree{dir + "/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", dir + "/values.yaml": "{a: 0, b: 0, c: 0}", dir + "/templates/map.yaml": template}
	}
	wantTexts(t, renderWith(t, at("app", template), render.Options{Settings: renderdata.Settings{TargetNamespace: "target"}}), "name: web", "says: target 000 v1.30.0 true", "twice: b")
	wantTexts(t, renderWith(t, at("app", "a: 1\n{{ nothing }}"), render.Options{}), `app/templates/map.yaml:2: `, `"nothing" not defined`)
	wantTexts(t, renderWith(t, at("app", configMap("{{ randAlpha 9 }}")), render.Options{}), "app/templates/map.yaml: the name of this ConfigMap differs at each render")

	files := at("base/charts/web", template)
	files["base/kustomization.yaml"] = "helmCharts: [{name: web, releaseName: one, valuesFile: a.yaml, valuesInline: {b: 2, c: 2}, additionalValuesFiles: [c.yaml], kubeVersion: 1.29.1}]"
	files["base/a.yaml"], files["base/c.yaml"], files["app/kustomization.yaml"] = "{a: 1, b: 1}", "c: 3", "{resources: [../base], namespace: outer, nameSuffix: -x}"
	wantTexts(t, renderWith(t, files, render.Options{}), "name: one-x", "says: outer 123 ", "1.29.1 true", "!helm-generated")

	files["app/kustomization.yaml"], files["app/a/kustomization.yaml"], files["app/b/kustomization.yaml"] = "resources: [a, b]", "{resources: [../../base], namespace: a}", "{resources: [../../base], namespace: b}"
	wantTexts(t, renderWith(t, files, render.Options{}), "app/b/kustomization.yaml:1: a chart in base would inherit two namespaces")
	files["app/kustomization.yaml"] = "\nhelmCharts: [{name: far, repo: 'https://example.com'}]"
	wantTexts(t, renderWith(t, files, render.Options{}), "app/kustomization.yaml:2: the chart far cannot be fetched: it is down")
}

func TestAVariablesTypeDependsOnItsOwnFieldAlone(t *testing.T) {
	const manifest = `apiVersion: v1
kind: Service
metadata: {name: a}
spec:
  ports:
  - port: ${P}
  values:
    data:
      replicas: ${P}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {port: "${P}"}}
---
{apiVersion: v1, kind: Thing, metadata: {name: b}, spec: {ports: [{port: "${P}"}]}}
`
	eachWay(t, manifest, nil, func(t *testing.T, files tree) {
		settings := renderdata.Settings{Substitutes: true, Variables: map[string]string{"P": "80"}}
		wantTexts(t, renderWith(t, files, render.Options{Settings: settings}), "- port: 80\n", "replicas: 80\n", `  port: "80"`, `- port: "80"`)
	})
}

// Guarantee: Secrecy.
func TestWhatLooksLikeAVariableInsideASecretsValueIsNotNamed(t *testing.T) {
	files := tree{"app/a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: 'x${hunter2}y', b: '${PASSWORD}'}}"}
	wantTexts(t, renderWith(t, files, render.Options{Settings: renderdata.Settings{Substitutes: true}}), "app/a.yaml:1: a variable in this value", "PASSWORD is not set", "!hunter2")
}

func TestASOPSFileInASecretsDataIsDecrypted(t *testing.T) {
	key := testsops.NewAge(t)
	packed := base64.StdEncoding.EncodeToString([]byte(testsops.Encrypt(t, "v.yaml", "a: b\n", key)))
	files := tree{"app/a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {v.yaml: " + packed + "}}"}
	options := render.Options{Settings: renderdata.Settings{Encrypted: renderdata.Decrypt}, Resolver: fakeResolver{t, decrypt.Keys{Files: key.Files()}}}
	wantTexts(t, renderWith(t, files, options), "v.yaml: YTogYgo=")
	options.Resolver = fakeResolver{t: t}
	wantTexts(t, renderWith(t, files, options), "app/a.yaml:1: v.yaml cannot be read", key.Recipient)
}

func TestAChartMayHaveTheNamesakesThatHelmAccepts(t *testing.T) {
	hook := func(kind, name, events string) string {
		return "{apiVersion: " + map[string]string{"Job": "batch/v1", "ServiceAccount": "v1"}[kind] + ", kind: " + kind + ", metadata: {" + name + ", annotations: {helm.sh/hook: " + events + "}}}\n---\n"
	}
	const definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com}}"
	files := tree{
		"app/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "app/crds/a.yaml": definition, "app/crds/b.yaml": definition,
		"app/templates/hooks.yaml": hook("ServiceAccount", "name: a", "pre-delete") + hook("ServiceAccount", "name: a", "pre-install") + hook("ServiceAccount", "name: a", "post-upgrade") +
			hook("Job", "name: b", "pre-install") + hook("Job", "name: b", "pre-upgrade") + hook("Job", "generateName: c-", "post-install"),
	}
	wantTexts(t, renderWith(t, files, render.Options{}), "hook: pre-install,post-upgrade", "!pre-delete", "name: b\n", "name: b-pre-upgrade\n", "name: c\n")
	files["app/templates/more.yaml"] = hook("Job", "name: b", "pre-install")
	wantTexts(t, renderWith(t, files, render.Options{}), "duplicate object")
}

func TestAValueOfSeveralQuotedStringsStaysWhole(t *testing.T) {
	files := tree{"app/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  plain: ${V}\n  quoted: \"${V}\"\n"}
	for value, want := range map[string]string{
		`'self' https://example.com 'unsafe-inline'`: "", `"a","b"`: "", `'a' # 'b'`: "", `'it''s'`: "it's", `"a\"b"`: `a"b`,
	} {
		settings := renderdata.Settings{Substitutes: true, Variables: map[string]string{"V": value}}
		result, err := render.Options{Settings: settings}.Render(files.fs(), "app")
		if err != nil {
			t.Fatal(err)
		}
		if want == "" {
			want = value
		}
		if got := object.StringMap(result.Objects[0].Content, "data"); got["plain"] != want || got["quoted"] != want {
			t.Errorf("%s gives %q", value, got)
		}
	}
}
