package inputs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

const fromGit = "chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}"

func wrapper(kind, name, spec string) string {
	group := map[string]string{"HelmRelease": "helm", "Kustomization": "kustomize"}[kind]
	if group == "" {
		group = "source"
	}
	return fmt.Sprintf("---\n{apiVersion: %s.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: %s, namespace: team}, spec: {%s}}\n",
		group, kind, name, spec)
}

func repositoryWith(manifests ...string) fstest.MapFS {
	return fstest.MapFS{
		"apps/all.yaml":    {Data: []byte(strings.Join(manifests, ""))},
		"chart/Chart.yaml": {Data: []byte("{apiVersion: v2, name: chart, version: 1.0.0}")},
		"chart/templates/map.yaml": {Data: []byte(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {values: {{ toJson .Values | quote }} }}")},
	}
}

func expandApps(t *testing.T, files fstest.MapFS, env Environment, read revision.Reader) (revision.Rendered, error) {
	t.Helper()
	env.Identity.Sync = object.Owner{Namespace: "platform", Name: "root"}
	spec := v1alpha1.Rendering{Expand: []v1alpha1.Expandable{v1alpha1.HelmRelease, v1alpha1.Kustomization}}
	gathered, err := Gather(t.Context(), spec, NoStore{}, env)
	if err != nil {
		t.Fatal(err)
	}
	rendered, _, err := gathered.Read(t.Context(), read, revision.Request{Files: files, Path: "apps"})
	return rendered, err
}

func TestAChangeOfValuesRendersOneChart(t *testing.T) {
	var cache revision.Cache
	var charts []string
	read := cache.Reader(func(ctx context.Context, request revision.Request) (revision.Rendered, error) {
		if request.Release != nil {
			charts = append(charts, request.Release.Name)
		}
		return revision.Read(ctx, request)
	}, "")
	for _, value := range []string{"old", "new"} {
		charts = nil
		files := repositoryWith(
			wrapper("HelmRelease", "a", fromGit),
			wrapper("HelmRelease", "b", fromGit+", values: {key: "+value+"}"),
			wrapper("HelmRelease", "c", fromGit),
		)
		if _, err := expandApps(t, files, Environment{}, read); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(charts, []string{"b"}) {
		t.Errorf("rendered %q", charts)
	}
}

func TestValuesMergeAsInHelmController(t *testing.T) {
	const from = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: from, namespace: team},
  data: {values.yaml: "{a: first, b: first}", more: "{b: second}", number: "7", quoted: "'7'", commas: "x,y"}}
`
	for name, each := range map[string]struct{ spec, want string }{
		"later wins, and inline over all": {
			"values: {a: inline}, valuesFrom: [{kind: ConfigMap, name: from}, {kind: ConfigMap, name: from, valuesKey: more}]",
			`{"a":"inline","b":"second"}`,
		},
		"a path into an inline list": {
			"values: {env: [{name: N}]}, valuesFrom: [{kind: ConfigMap, name: from, valuesKey: number, targetPath: 'env[0].value'}]",
			`{"env":[{"name":"N","value":7}]}`,
		},
		"quotes keep a string":    {"valuesFrom: [{kind: ConfigMap, name: from, valuesKey: quoted, targetPath: a.b}]", `{"a":{"b":"7"}}`},
		"a literal keeps a comma": {"valuesFrom: [{kind: ConfigMap, name: from, valuesKey: commas, targetPath: a, literal: true}]", `{"a":"x,y"}`},
		"an optional key":         {"valuesFrom: [{kind: ConfigMap, name: from, valuesKey: none, optional: true}]", `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			spec := strings.Replace(each.spec, "name: N}", "name: 'N'}", 1)
			rendered, err := expandApps(t, repositoryWith(from, wrapper("HelmRelease", "web", fromGit+", "+spec)), Environment{}, revision.Read)
			if err != nil {
				t.Fatal(err)
			}
			if got := object.String(rendered.Objects[1].Content, "data", "values"); got != each.want {
				t.Errorf("got %s, want %s", got, each.want)
			}
		})
	}
}

func TestWhatGuardsSomethingIsRefusedAndTheRestIsNamed(t *testing.T) {
	const chartRef = "chartRef: {kind: OCIRepository, name: charts}"
	const ownSource = "path: other, sourceRef: {kind: GitRepository, name: own}"
	tenant := Environment{Identity: renderdata.Identity{ServiceAccount: "limited"}}
	follows := Environment{IsUnverified: true, Follows: func(string, string) bool { return true }}
	for want, each := range map[string]struct {
		manifests string
		env       Environment
		isWarning bool
	}{
		"spec.verify: the signatures": {manifests: wrapper("HelmRelease", "web", chartRef) +
			wrapper("OCIRepository", "charts", "url: 'oci://example.com/web', verify: {provider: cosign}")},
		"spec.kubeConfig":                  {manifests: wrapper("HelmRelease", "web", fromGit+", kubeConfig: {secretRef: {name: far}}")},
		"set either chart or chartRef":     {manifests: wrapper("HelmRelease", "web", "values: {}")},
		"spec.values: it must be a map":    {manifests: wrapper("HelmRelease", "web", fromGit+", values: text")},
		"is no JSON pointer":               {manifests: wrapper("HelmRelease", "web", fromGit+", driftDetection: {ignore: [{paths: [spec.replicas]}]}")},
		"may not take another's rights":    {manifests: wrapper("HelmRelease", "web", fromGit+", serviceAccountName: admin"), env: tenant},
		"is also that of":                  {manifests: wrapper("HelmRelease", "a", fromGit) + wrapper("HelmRelease", "b", fromGit+", releaseName: a")},
		"dependsOn makes a cycle":          {manifests: wrapper("HelmRelease", "a", fromGit+", dependsOn: [{name: a}]")},
		"spec.postRenderers":               {manifests: wrapper("HelmRelease", "a", fromGit+", postRenderers: [{kustomize: {patches: [{patch: '['}]}}]")},
		"spec.healthCheckExprs[0]: failed": {manifests: wrapper("Kustomization", "a", ownSource+", healthCheckExprs: [{apiVersion: v1, current: '(('}]")},
		"verifies no signature": {env: follows, manifests: wrapper("Kustomization", "a", ownSource) +
			wrapper("GitRepository", "own", "url: 'https://example.com/own', verify: {secretRef: {name: keys}}")},
		"test hooks do not run": {manifests: wrapper("HelmRelease", "web", fromGit+", test: {enable: true}"), isWarning: true},
	} {
		t.Run(want, func(t *testing.T) {
			rendered, err := expandApps(t, repositoryWith(each.manifests), each.env, revision.Read)
			problems := revision.Problems(err)
			if each.isWarning && err == nil {
				problems = rendered.Warnings
			}
			if got := problems.Error(); !strings.Contains(got, want) || !strings.HasPrefix(got, "apps/all.yaml:") {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAGitRepositoryIsTheRootsOwnOnlyIfGitDoesNotDeclareIt(t *testing.T) {
	declared := wrapper("GitRepository", "other", "url: 'https://example.com/other', ref: {branch: main}")
	files := repositoryWith(wrapper("Kustomization", "child", "path: ./, sourceRef: {kind: GitRepository, name: other}"))
	withFile := maps.Clone(files)
	withFile["sources/other.yaml"] = &fstest.MapFile{Data: []byte(declared)}
	source := object.Object{Content: map[string]any{
		"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository",
		"metadata": map[string]any{"name": "other", "namespace": "team"},
		"spec":     map[string]any{"url": "https://example.com/other"},
	}}
	for name, each := range map[string]struct {
		files  fstest.MapFS
		others []OtherSync
		want   string
	}{
		"nowhere":                 {files, nil, "inherits"},
		"in a folder not yet run": {withFile, nil, "waits"},
		"by a trusted sync":       {withFile, []OtherSync{{IsTrusted: true, Sources: []object.Object{source}}}, "https://example.com/other"},
		"by a tenant":             {withFile, []OtherSync{{Sources: []object.Object{source}}}, "waits"},
	} {
		t.Run(name, func(t *testing.T) {
			env := Environment{Others: func(context.Context, bool) ([]OtherSync, error) { return each.others, nil }}
			rendered, err := expandApps(t, each.files, env, revision.Read)
			if err != nil {
				t.Fatal(err)
			}
			got := "waits"
			if len(rendered.Waits) == 0 {
				got = cmp.Or(object.String(rendered.Objects[0].Content, "spec", "git", "url"), "inherits")
			}
			if got != each.want {
				t.Errorf("got %s, want %s", got, each.want)
			}
		})
	}
}
