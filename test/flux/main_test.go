// Package flux_test runs repositories that were written for Flux, and charts that rely on Helm, on a real API server.
// Pods are simulated, and none of Flux's controllers runs.
package flux_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var cluster *testcluster.Cluster

func TestMain(m *testing.M) {
	os.Exit(testsync.Main(m, testcluster.Options{SimulatePods: true}, &cluster))
}

type files = testsync.Files

// lab is one test's namespace, repository and registry of charts.
type lab struct {
	*testsync.Harness
	charts *testcharts.Server
}

func newLab(t *testing.T) lab {
	t.Parallel()
	return newSerialLab(t)
}

// newSerialLab is for a test that runs before any other has installed Flux's CRDs.
func newSerialLab(t *testing.T) lab {
	return lab{testsync.New(t, cluster), testcharts.NewOCI(t, testcharts.Options{})}
}

func (l lab) sync(exit int, more ...string) *testsync.Process {
	l.T.Helper()
	return l.Sync(exit, append([]string{"--expand", "flux"}, more...)...)
}

func (l lab) watch(more ...string) *testsync.Process {
	return l.Watch(append([]string{"--expand", "flux"}, more...)...)
}

// publish adds a chart whose templates are named by their order.
func (l lab) publish(name, version string, templates ...string) {
	l.charts.Add(chart(name, version, templates...))
}

func chart(name, version string, templates ...string) map[string]string {
	content := map[string]string{"values.yaml": "tag: \"1\"\ntext: default\n"}
	for i, template := range templates {
		content[fmt.Sprintf("templates/%d.yaml", i)] = template
	}
	return testcharts.Chart(name, version, content)
}

// under returns a chart's files in a folder of the repository.
func under(folder string, content map[string]string) files {
	placed := files{}
	for name, text := range content {
		placed[folder+"/"+name] = text
	}
	return placed
}

func (l lab) source(name, tag string) string {
	return fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: %[1]s, namespace: $NS}
spec: {interval: 1h, url: "%[2]s/%[1]s", ref: {tag: %[3]s}}
`, name, l.charts.URL, tag)
}

// helmRelease reads the OCIRepository of a chart, and takes further lines of its spec.
func helmRelease(name, chart string, lines ...string) string {
	return releaseWith(name, append([]string{"chartRef: {kind: OCIRepository, name: " + chart + "}"}, lines...)...)
}

func releaseWith(name string, lines ...string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: " + name + ", namespace: $NS}\n" +
		"spec:\n  interval: 1h\n  " + strings.Join(lines, "\n  ") + "\n"
}

func kustomization(name, path string, lines ...string) string {
	lines = append([]string{"path: " + path, "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}"}, lines...)
	return "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: " + name + ", namespace: $NS}\n" +
		"spec:\n  interval: 1h\n  prune: true\n  " + strings.Join(lines, "\n  ") + "\n"
}

func leftToFlux(manifest string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {gitops-ops.dev/expand: disabled}, ", 1)
}

func stream(documents ...string) string { return strings.Join(documents, "\n---\n") }

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: $NS}\ndata: {key: %q}\n", name, value)
}

// Templates of charts.
const (
	settings = `apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}"}
data: {key: {{ .Values.text | toString | quote }}}
`
	app = `apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  replicas: 1
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata:
      labels: {app: "{{ .Release.Name }}", chart: {{ .Chart.Version | replace "+" "_" | quote }}}
      annotations: {note: none}
    spec: {containers: [{name: main, image: "app:{{ .Values.tag }}"}]}
`
)

func appWithAnnotation(value string) string {
	return strings.Replace(app, "note: none", "note: "+value, 1)
}

// job is a hook at the events, unless those are "".
func job(name, events, tag string) string {
	annotations := "{}"
	if events != "" {
		annotations = `{helm.sh/hook: "` + events + `"}`
	}
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: "%s", annotations: %s}
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:%s"}]}}
`, name, annotations, tag)
}

const (
	image      = ".spec.template.spec.containers[0].image"
	generation = ".metadata.generation"
)

var installFluxKinds sync.Once

// needFluxKinds installs CRDs that stand in for Flux's. They take any spec.
func (l lab) needFluxKinds() {
	installFluxKinds.Do(func() {
		for _, kind := range [][4]string{
			{"helm", "HelmRelease", "helmreleases", "v2"},
			{"kustomize", "Kustomization", "kustomizations", "v1"},
			{"source", "OCIRepository", "ocirepositories", "v1"},
		} {
			l.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %[3]s.%[1]s.toolkit.fluxcd.io},
  spec: {group: %[1]s.toolkit.fluxcd.io, scope: Namespaced, names: {kind: %[2]s, plural: %[3]s}, versions: [{name: %[4]s,
    served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
				kind[0], kind[1], kind[2], kind[3]), "--server-side")
			l.AwaitField("crd/"+kind[2]+"."+kind[0]+".toolkit.fluxcd.io", `.status.conditions[?(@.type=="Established")].status`, "True")
		}
	})
}

// fluxIsHealthy is a policy under which Flux's objects need no controller.
const fluxIsHealthy = `package policy

rules: flux: {match: apiVersion: =~"fluxcd", health: ready: metadata: name: string}
`

func (l lab) wantNoWrites(mark int) {
	l.T.Helper()
	if writes := l.Writes(mark); len(writes) > 0 {
		l.T.Fatalf("want no writes, got %q", writes)
	}
}

// jobsMade lists the Jobs that were written since a mark, in order, without the digests in their names.
func (l lab) jobsMade(mark int) (names []string) {
	for _, write := range l.Writes(mark) {
		if name, isJob := strings.CutPrefix(write, "patch jobs/"); isJob {
			name, _, _ = strings.Cut(name, "-")
			names = append(names, name)
		}
	}
	return names
}
