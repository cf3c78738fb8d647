// Package delivery_test tests history, rollback, approval, freezes, windows, promotion and notifications on real API
// servers. Pods are simulated, and chat and the forge are stand-ins on loopback.
package delivery_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

var cluster *testcluster.Cluster

func TestMain(m *testing.M) {
	os.Exit(testsync.Main(m, testcluster.Options{SimulatePods: true}, &cluster))
}

type files = testsync.Files

// lab runs the sync app, with the controller or with `sync --watch`.
type lab struct {
	*testsync.Harness
	usesController bool
	// url is the repository's, and flags go to the process that runs the sync.
	url   string
	flags []string
}

func (l lab) named(name string) lab {
	l.Harness = l.For(name)
	return l
}

func newLab(t *testing.T, usesController bool) lab {
	t.Parallel()
	l := lab{Harness: testsync.New(t, cluster), usesController: usesController}
	l.url = l.Git.URL()
	l.Kubectl("create", "namespace", "$NS-sync")
	return l
}

func forBoth(t *testing.T, test func(lab)) {
	t.Parallel()
	t.Run("watch", func(t *testing.T) { test(newLab(t, false)) })
	t.Run("controller", func(t *testing.T) { test(newLab(t, true)) })
}

// manifest takes the members of a flow map, for the spec.
func (l lab) manifest(fields ...string) string {
	fields = append(fields, fmt.Sprintf("git: {url: %q, insecure: true}, interval: 200ms", l.url))
	return l.Expand(fmt.Sprintf(`{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync,
  metadata: {name: %s, namespace: $NS-sync, labels: {shard: $NS}}, spec: {%s}}`, l.Name, strings.Join(fields, ", ")))
}

func (l lab) file(name, content string) string {
	name = filepath.Join(l.T.TempDir(), name)
	l.Must(os.WriteFile(name, []byte(content), 0o600))
	return name
}

var installCRD sync.Once

func (l lab) startController(flags ...string) *testsync.Process {
	installCRD.Do(func() { l.Run(0, "install", "--crds-only") })
	always := []string{"controller", "--watch-label-selector=shard=$NS", "--metrics-addr=0", "--health-addr=0", "--receiver-addr=0"}
	return l.Start(append(always, flags...)...)
}

func (l lab) start(fields ...string) *testsync.Process {
	if !l.usesController {
		return l.Start(append([]string{"sync", "-f", l.file("sync.yaml", l.manifest(fields...)), "--watch"}, l.flags...)...)
	}
	process := l.startController(l.flags...)
	l.Apply(l.manifest(fields...), "-n", "$NS-sync")
	return process
}

// once runs a sync that ends.
func (l lab) once(exit int, fields ...string) *testsync.Process {
	l.T.Helper()
	return l.Run(exit, "sync", "-f", l.file("sync.yaml", l.manifest(fields...)))
}

// do runs a command on the sync.
func (l lab) do(exit int, verb string, flags ...string) *testsync.Process {
	l.T.Helper()
	return l.Run(exit, append([]string{verb, l.Name}, flags...)...)
}

func (l lab) history(flags ...string) (entries []history.Entry) {
	l.T.Helper()
	l.Must(json.Unmarshal([]byte(l.do(0, "history", append(flags, "-o", "json")...).Stdout()), &entries))
	return entries
}

// awaitOutcomes takes them newest first.
func (l lab) awaitOutcomes(want string) {
	l.T.Helper()
	l.Eventually(func() string {
		var outcomes []string
		for _, entry := range l.history() {
			outcomes = append(outcomes, string(entry.Outcome))
		}
		if got := strings.Join(outcomes, " "); got != want {
			return fmt.Sprintf("the history has %s, want %s", got, want)
		}
		return ""
	})
}

// commitAndAwait returns once the sync is Ready at a commit that changes something.
func (l lab) commitAndAwait(tree files) string {
	l.T.Helper()
	revision := l.Commit(tree)
	l.AwaitReady(revision)
	return revision
}

// awaitFetch returns once the sync has fetched, and has nothing more to do.
func (l lab) awaitFetch(exit int) {
	l.T.Helper()
	// The command waits only a moment for a process that is starting.
	l.Eventually(func() string {
		current, err := control.Handle{Client: l.Client, Sync: l.Owner()}.Status(l.T.Context())
		if current.RunBy == "" {
			return fmt.Sprintf("no process runs the sync; last error %v", err)
		}
		return ""
	})
	l.do(exit, "reconcile")
}

func (l lab) awaitLock(cause status.LockCause, revision string) {
	l.T.Helper()
	l.AwaitStatus(fmt.Sprintf("the lock %q at %s", cause, revision), func(s status.Status) bool {
		return s.Lock.Cause == cause && s.Revision == revision && s.LastAppliedRevision == revision
	})
}

func (l lab) wantFirstLine(exit int, text string) {
	l.T.Helper()
	if first, _, _ := strings.Cut(l.do(exit, "status").Stdout(), "\n"); !strings.Contains(first, l.Expand(text)) {
		l.T.Errorf("want %q in the first line, got %q", text, first)
	}
}

const (
	value = ".data.key"
	image = ".spec.template.spec.containers[0].image"
)

func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: $NS}, data: {key: %q}}\n", name, value)
}

func workload(kind, name, tag string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %[2]s, namespace: $NS}, spec: {replicas: %[4]d,
  selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: "app:%[3]s"}]}}}}
`, kind, name, tag, replicas)
}

func job(name, tag string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: $NS},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:%s"}]}}}}
`, name, tag)
}

// settings is a repository of one ConfigMap.
func settings(value string) files { return files{"settings.yaml": configMap("settings", value)} }

func web(tag string) files { return files{"web.yaml": workload("Deployment", "web", tag, 1)} }

// refused is an object that the API server refuses.
const refused = "{apiVersion: v1, kind: ConfigMap, metadata: {name: refused, namespace: $NS}, data: {'no spaces': x}}\n"

func policy(lines ...string) files {
	return files{"policy.cue": "package policy\n\n" + strings.Join(lines, "\n") + "\n"}
}
