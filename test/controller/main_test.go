// Package controller_test runs the real controller against a real control plane and real git servers. Pods are simulated.
package controller_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var cluster *testcluster.Cluster

func TestMain(m *testing.M) {
	os.Exit(testsync.Main(m, testcluster.Options{SimulatePods: true}, &cluster))
}

type files = testsync.Files

// lab gives a test a controller of its own: the shard $NS, whose own namespace is $NS-sync. $NS is a tenant's.
type lab struct{ *testsync.Harness }

var installCRD sync.Once

func newLab(t *testing.T) lab {
	t.Parallel()
	return newSerialLab(t)
}

// newSerialLab is for a test that would disturb others.
func newSerialLab(t *testing.T) lab {
	l := lab{testsync.New(t, cluster)}
	installCRD.Do(func() { l.Run(0, "install", "--crds-only") })
	l.Kubectl("create", "namespace", "$NS-sync")
	return l
}

func (l lab) controller(flags ...string) *testsync.Process {
	return l.Start(append([]string{"controller", "--watch-label-selector=shard=$NS", "--metrics-addr=0", "--health-addr=0"}, flags...)...)
}

// manifest makes a Sync from "name" or "namespace/name", and the fields of its spec. $GIT stands for the test's repository.
func (l lab) manifest(key, spec string) string {
	namespace, name := split(key)
	spec = strings.ReplaceAll(spec, "$GIT", fmt.Sprintf("git: {url: %q}, interval: 300ms", l.Git.URL()))
	return fmt.Sprintf("{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: %s, namespace: %s, labels: {shard: $NS}}, spec: {%s}}\n", name, namespace, spec)
}

func split(key string) (namespace, name string) {
	if namespace, name, qualified := strings.Cut(key, "/"); qualified {
		return namespace, name
	}
	return "$NS-sync", key
}

func (l lab) create(key, spec string) { l.Apply(l.manifest(key, spec), "-n", first(split(key))) }

func first(namespace, _ string) string { return namespace }

func (l lab) patch(key, patch string) {
	namespace, name := split(key)
	l.Kubectl("patch", "sync", name, "-n", namespace, "--type=merge", "-p", patch)
}

// await waits until a Sync's status is of its present spec, and has the reason and each text.
func (l lab) await(key, reason string, texts ...string) (sync *v1alpha1.Sync) {
	l.T.Helper()
	handle := control.Handle{Client: l.Client}
	handle.Sync.Namespace, handle.Sync.Name = split(key)
	handle.Sync.Namespace = l.Expand(handle.Sync.Namespace)
	l.Eventually(func() string {
		var err error
		sync, err = handle.Object(l.T.Context())
		if sync == nil {
			return fmt.Sprintf("no Sync %s: %v", key, err)
		}
		ready := apimeta.FindStatusCondition(sync.Status.Conditions, meta.ReadyCondition)
		good := ready != nil && ready.Reason == reason && sync.Status.ObservedGeneration == sync.Generation
		for _, text := range texts {
			good = good && strings.Contains(ready.Message, l.Expand(text))
		}
		if good {
			return ""
		}
		shown, _ := yaml.Marshal(sync.Status)
		return fmt.Sprintf("%s never had %s with %q:\n%s", key, reason, texts, shown)
	})
	return sync
}

func (l lab) awaitReady(revision string, keys ...string) {
	l.T.Helper()
	for _, key := range keys {
		l.await(key, v1alpha1.ReasonSucceeded, revision)
	}
}

func (l lab) wantSilence(process *testsync.Process, about string) {
	l.T.Helper()
	if strings.Contains(process.Output(), l.Expand(about)) {
		l.T.Errorf("the output has %q", about)
	}
}

func (l lab) freeAddress() string {
	address, err := cluster.ReserveAddress()
	l.Must(err)
	return address
}

func stream(documents ...string) string { return strings.Join(documents, "\n---\n") }

func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: $NS}, data: {key: %q}}\n", name, value)
}

func deployment(name, tag string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: $NS}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: "app:%[2]s"}]}}}}`, name, tag)
}
