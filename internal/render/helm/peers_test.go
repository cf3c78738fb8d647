//go:build peers

package helm_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
)

// runHelm runs the real program in dir, which is also its home.
func runHelm(t *testing.T, dir string, args ...string) string {
	t.Helper()
	if os.Getenv("HELM") == "" {
		t.Fatal("set HELM to the path of the helm program")
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), os.Getenv("HELM"), args...)
	command.Dir, command.Env, command.Stderr = dir, []string{"HOME=" + dir}, &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

type document struct {
	File    string
	Content map[string]any
}

func parse(t *testing.T, file, text string) document {
	t.Helper()
	d := document{File: file}
	if err := yaml.Unmarshal([]byte(text), &d.Content); err != nil {
		t.Fatal(err)
	}
	return d
}

func wantAsHelm(t *testing.T, request helm.Request, output string) {
	t.Helper()
	rendering, err := helm.Render(request)
	if err != nil {
		t.Fatal(err)
	}
	var got, want []document
	for _, m := range rendering.Manifests {
		got = append(got, parse(t, m.File, string(m.Text)))
	}
	file := ""
	for text := range strings.SplitSeq(strings.ReplaceAll("\n"+output, "\n---\n", "\n\x00"), "\x00") {
		if source, ok := strings.CutPrefix(text, "# Source: "); ok {
			source, _, _ = strings.Cut(source, "\n")
			_, file, _ = strings.Cut(source, "/")
		}
		if d := parse(t, file, text); d.Content != nil {
			want = append(want, d)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		t.Errorf("%d documents; -helm +ours:\n%s", len(want), diff)
	}
}

const showValues = `kind: ConfigMap
metadata: {name: {{ .Release.Name }}-{{ .Chart.Name }}-{{ .Chart.Version }}, namespace: {{ .Release.Namespace }}}
values: {{ toJson .Values }}
template: {{ toJson .Template }}
`

func monorepo(httpURL, ociURL string) map[string]string {
	return map[string]string{
		"app/Chart.yaml": `apiVersion: v2
name: app
version: 1.0.0
kubeVersion: ">=1.25"
dependencies:
- {name: db, version: ^1, repository: "` + httpURL + `", import-values: [{child: shared, parent: imported}]}
- {name: db, version: ^1, repository: "` + httpURL + `", alias: second, tags: [more]}
- {name: db, version: ^1, repository: "` + httpURL + `", alias: idle, condition: idle.enabled}
- {name: cache, version: 2.x, repository: "` + ociURL + `"}
- {name: lib, version: 0.1.0, repository: "file://../lib"}
`,
		"app/values.yaml":             "{global: {g: 1}, idle: {enabled: false}, tags: {more: true}, big: 12345678, m: {a: 1, gone: 1}, text: '{{ .Release.Name }}'}",
		"app/values.schema.json":      `{"properties":{"big":{"type":"integer"}}}`,
		"app/.helmignore":             "*.bak\n",
		"app/config/a.conf":           "a\n",
		"app/config/b.bak":            "b\n",
		"app/crds/crds.yaml":          "# licence\n---\nkind: CustomResourceDefinition\nmetadata: {name: b}\n---\nkind: CustomResourceDefinition\nmetadata: {name: a}\n",
		"app/templates/NOTES.txt":     "Thanks",
		"app/templates/values.yaml":   showValues,
		"app/templates/nested/z.yaml": "kind: Widget\n---\nkind: Namespace\nend: |\n  no line break",
		"app/templates/features.yaml": `kind: Deployment
release: {{ toJson .Release }}
kube: {{ toJson .Capabilities.KubeVersion }}
has: [{{ .Capabilities.APIVersions.Has "x.io/v1/X" }}, {{ .Capabilities.APIVersions.Has "policy/v1" }}, {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}]
big: "{{ .Values.big }}"
tpl: {{ tpl .Values.text . }}
lib: {{ include "lib.name" . }}
lookup: {{ lookup "v1" "Secret" "a" "b" | toJson }}
date: {{ dateInZone "2006-01-02" 86400 "UTC" }}
files:
{{ (.Files.Glob "config/*").AsConfig | indent 2 }}
`,
		"app/templates/hooks.yaml": `kind: Job
metadata: {annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1"}}
---
kind: Secret
metadata: {annotations: {helm.sh/hook: post-delete}}
---
kind: Pod
metadata: {annotations: {helm.sh/hook: test-success}}
---
kind: Pod
metadata: {annotations: {helm.sh/hook: crd-install}}
`,
		"lib/Chart.yaml":       "apiVersion: v2\nname: lib\nversion: 0.1.0\ntype: library\n",
		"lib/templates/_n.tpl": `{{ define "lib.name" }}{{ .Chart.Name }}-x{{ end }}`,
		"one.yaml":             "{m: {b: 2, c: 2}, second: {size: 2}}",
		"two.yaml":             "{m: {c: 3, gone: null}, big: 87654321}",
	}
}

func TestTheOutputIsThatOfHelmTemplate(t *testing.T) {
	repository, registry := testcharts.NewHTTP(t, testcharts.Options{}), testcharts.NewOCI(t, testcharts.Options{})
	dependency := map[string]string{"values.yaml": "{size: 1, shared: {port: 5}}", "templates/values.yaml": showValues}
	repository.Add(testcharts.Chart("db", "1.1.0", dependency))
	registry.Add(testcharts.Chart("cache", "2.3.0", dependency))
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, text := range monorepo(repository.URL, registry.URL) {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	runHelm(t, dir, "dependency", "update", "app", "--plain-http")
	runHelm(t, dir, "package", "app")
	tree["app/Chart.lock"] = &fstest.MapFile{Data: read("app/Chart.lock")}
	repository.Add(testcharts.Chart("db", "1.2.0", dependency)) // which the lock must keep out

	common := helm.Request{Release: "r", Namespace: "ns", Capabilities: helm.Capabilities{KubeVersion: "1.31.4-eks.2", APIVersions: []string{"x.io/v1/X"}}}
	for _, name := range []string{"one.yaml", "two.yaml"} {
		values, err := helm.ParseValues(read(name))
		if err != nil {
			t.Fatal(err)
		}
		common.Values = append(common.Values, values)
	}
	template := func(args ...string) string {
		return runHelm(t, dir, append([]string{
			"template", "r", "--skip-tests", "--namespace=ns", "--kube-version=1.31.4-eks.2", "--api-versions=x.io/v1/X", "-f", "one.yaml", "-f", "two.yaml",
		}, args...)...)
	}
	fetched, vendored, packed := common, common, common
	fetched.Files, fetched.Dir, fetched.IncludeCRDs = tree, "app", true
	fetched.Fetch = func(ref renderdata.ChartReference) ([]byte, error) {
		chart, _, err := helmrepo.New(helmrepo.Options{}).Fetch(t.Context(), ref, nil)
		return chart.Archive, err
	}
	wantAsHelm(t, fetched, template("app", "--include-crds"))
	vendored.Files, vendored.Dir, vendored.SkipHooks = os.DirFS(dir), "app", true
	wantAsHelm(t, vendored, template("app", "--no-hooks"))
	packed.Archive = read("app-1.0.0.tgz")
	wantAsHelm(t, packed, template("app-1.0.0.tgz"))
}
