// Package argocd_test runs repositories that were written for Argo CD, on a real API server.
// Pods are simulated, and Argo CD itself does not run: kubectl writes under its name what it would have written.
package argocd_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var cluster *testcluster.Cluster

func TestMain(m *testing.M) {
	os.Exit(testsync.Main(m, testcluster.Options{SimulatePods: true}, &cluster))
}

type files = testsync.Files

// lab is one test's namespace and repository.
type lab struct{ *testsync.Harness }

func newLab(t *testing.T) lab {
	t.Parallel()
	return lab{testsync.New(t, cluster)}
}

func stream(documents ...string) string { return strings.Join(documents, "\n---\n") }

func wave(number int) string { return fmt.Sprintf(`argocd.argoproj.io/sync-wave: "%d"`, number) }

func hook(phases string) string { return `argocd.argoproj.io/hook: "` + phases + `"` }

func metadata(name string, annotations []string) string {
	key := "name"
	if strings.HasSuffix(name, "-") {
		key = "generateName"
	}
	return fmt.Sprintf("metadata: {%s: %s, namespace: $NS, annotations: {%s}}", key, name, strings.Join(annotations, ", "))
}

func configMap(name, value string, annotations ...string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\n%s\ndata: {key: %q}\n", metadata(name, annotations), value)
}

func deployment(name, tag string, annotations ...string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
%[1]s
spec:
  replicas: 1
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: main, image: "app:%[3]s"}]}
`, metadata(name, annotations), name, tag)
}

// job has a generateName if its name ends in a dash.
func job(name, tag string, annotations ...string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
%s
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:%s"}]}}
`, metadata(name, annotations), tag)
}

const image = ".spec.template.spec.containers[0].image"

// wantWrites compares the objects that were written since a mark, in order, by their names up to the first dash.
// A deletion has a dash before the name.
func (l lab) wantWrites(mark int, want string) {
	l.T.Helper()
	var names []string
	for _, write := range l.Writes(mark) {
		verb, target, _ := strings.Cut(write, " ")
		_, name, _ := strings.Cut(target, "/")
		name, _, _ = strings.Cut(name, "-")
		if verb == "delete" {
			name = "-" + name
		}
		names = append(names, name)
	}
	if got := strings.Join(slices.Compact(names), " "); got != want {
		l.T.Fatalf("got the writes %q, want %q", got, want)
	}
}

var installKinds sync.Once

// needKindsOfArgoCD installs CRDs that stand in for Argo CD's. They take any spec.
func (l lab) needKindsOfArgoCD() {
	installKinds.Do(func() {
		for _, kind := range []string{"Application", "AppProject"} {
			name := strings.ToLower(kind) + "s"
			l.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.argoproj.io},
  spec: {group: argoproj.io, scope: Namespaced, names: {kind: %[2]s, plural: %[1]s}, versions: [{name: v1alpha1,
    served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
				name, kind), "--server-side")
			l.AwaitField("crd/"+name+".argoproj.io", `.status.conditions[?(@.type=="Established")].status`, "True")
		}
	})
}
