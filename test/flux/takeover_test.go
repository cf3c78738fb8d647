//go:build peers

package flux_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcharts"
)

// These tests use the real helm. It also stands in for helm-controller, with the labels and the chart version that the
// controller gives a release, beside a HelmRelease that no controller reads.

func (l lab) tryHelm(args ...string) (string, error) {
	command := exec.CommandContext(l.T.Context(), os.Getenv("HELM"), append(args, "--kubeconfig", l.Kubeconfig, "-n", l.NS)...)
	command.Env = []string{"HOME=" + l.T.TempDir()}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (l lab) helm(args ...string) {
	l.T.Helper()
	if output, err := l.tryHelm(args...); err != nil {
		l.T.Fatalf("helm %q: %v\n%s", args, err, output)
	}
}

func (l lab) archive(content map[string]string) string {
	name := filepath.Join(l.T.TempDir(), "chart.tgz")
	l.Must(os.WriteFile(name, testcharts.Pack(l.T, content), 0o600))
	return name
}

const originLabels = `apiVersion: v1
kind: Secret
metadata:
  name: web
  labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: "{{ .Release.Namespace }}"}
data: {password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "web") | quote }}}
`

var stateful = []string{
	originLabels,
	appWithAnnotation(`"{{ .Release.Revision }} {{ .Release.IsInstall }}"`),
	"{{ if .Release.IsInstall }}\n" + job("seed", "", "1") + "{{ end }}",
	job("hook", "pre-install,pre-upgrade", "1"),
}

// installByFlux returns the repository's files.
func (l lab) installByFlux(upgrades int) files {
	l.needFluxKinds()
	l.publish("web", "1.0.0", stateful...)
	archive := l.archive(chart("web", "1.0.0+0123456789ab", stateful...))
	l.helm("install", "web", archive)
	for range upgrades {
		l.helm("upgrade", "web", archive)
	}
	l.Kubectl("delete", "jobs", "--all")
	l.Apply(helmRelease("web", "web"))
	return files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web"))}
}

// Guarantee: Pruning.
func TestHelmsReleaseIsAdoptedWithNoRestartAndNoHookAndCannotBeUninstalled(t *testing.T) {
	for name, upgrades := range map[string]int{"installed": 0, "upgraded": 2} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.Commit(l.installByFlux(upgrades))
			template, password := l.Field("deployment/web", ".spec.template"), l.secretValue("web", "password")
			mark := len(l.Requests())
			l.sync(0).Says("took over the Helm release $NS/web")
			l.sync(0)
			l.WantOrder(mark, "patch helmreleases/web", "patch secrets/sh.helm.release.v1.web.v1", "patch deployments/web")
			l.WantField("deployment/web", ".spec.template", template)
			if jobs := l.jobsMade(mark); len(jobs) > 0 || l.secretValue("web", "password") != password {
				t.Errorf("adoption ran %q, or changed the password", jobs)
			}
			if output, err := l.tryHelm("uninstall", "web"); err == nil {
				t.Errorf("helm still has the release: %s", output)
			}
			l.WantPresent("deployment/web")
		})
	}
}

// Guarantee: Pruning.
func TestHelmCannotUninstallWhatAKilledSyncHasAdopted(t *testing.T) {
	l := newLab(t)
	l.Commit(l.installByFlux(2))
	template := l.Field("deployment/web", ".spec.template")
	for isDone := false; !isDone; {
		// Each process makes one write to the app's namespace, and is killed before it hears the answer.
		var hasWritten atomic.Bool
		written := make(chan struct{})
		proxied := l.Through(func(server http.Handler) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodPatch || !strings.Contains(r.URL.Path, "/namespaces/"+l.NS+"/") {
					server.ServeHTTP(w, r)
					return
				}
				if hasWritten.CompareAndSwap(false, true) {
					server.ServeHTTP(discarded{http.Header{}}, r)
					close(written)
				}
				<-r.Context().Done()
			}
		})
		process := proxied.Start(l.SyncArgs("--expand", "flux")...)
		<-written
		process.Kill()
		l.Kubectl("delete", "leases", "--all", "-n", "$NS-sync")

		_, statusErr := l.tryHelm("status", "web")
		isSuspended := l.Field("helmreleases/web", ".spec.suspend") == "true"
		isSetAside := l.Kubectl("get", "secrets", "-l", "owner=gitops-ops", "-o", "name") != ""
		if isSetAside && !isSuspended {
			t.Fatal("a running helm-controller would install the release again")
		}
		isDone = statusErr != nil
		if owned := l.Kubectl("get", "deployments,secrets", "-l", "gitops-ops.dev/name", "-o", "name"); owned != "" && !isDone {
			t.Fatalf("helm could uninstall %s", owned)
		}
	}
	mark := len(l.Requests())
	l.sync(0)
	l.WantField("deployment/web", ".spec.template", template)
	if jobs := l.jobsMade(mark); len(jobs) > 0 {
		t.Errorf("ran %q", jobs)
	}
}

type discarded struct{ header http.Header }

func (d discarded) Header() http.Header          { return d.header }
func (discarded) Write(data []byte) (int, error) { return len(data), nil }
func (discarded) WriteHeader(int)                {}

// The commands are those of docs/guides/move-from-flux.md.
func TestHelmGetsItsReleaseBack(t *testing.T) {
	l := newLab(t)
	l.Commit(l.installByFlux(1))
	l.sync(0)
	uid := l.UID("deployment/web")

	l.Run(0, "delete", l.Name)
	l.Kubectl("label", "secrets", "-l", "owner=gitops-ops", "owner=helm", "--overwrite")
	l.Kubectl("annotate", "helmreleases", "--all", "kustomize.toolkit.fluxcd.io/reconcile-")
	l.Kubectl("patch", "helmreleases/web", "--type=merge", "-p", `{"spec": {"suspend": false}}`)

	l.helm("upgrade", "web", l.archive(chart("web", "1.0.0", stateful...)), "--set", "tag=2", "--take-ownership", "--force-conflicts")
	l.WantField("deployment/web", image, "app:2")
	l.WantField("deployment/web", ".metadata.uid", uid)
	l.helm("uninstall", "web")
	l.WantAbsent("deployment/web")
}

func TestHelmKeepsAReleaseThatOnlySharesItsNameWithAChartsFolder(t *testing.T) {
	l := newLab(t)
	l.helm("install", "web", l.archive(chart("web", "1.0.0", settings)))
	l.commitChart("tag: 1", app)
	l.syncChart()
	l.helm("status", "web")

	other := l.For("other")
	l.commitChart("text: default", settings)
	other.Sync(0, "--target-namespace", l.NS).Says("took over the Helm release")
}

func TestHelmsObjectsThatAreNoLongerRenderedAreNamedAndKept(t *testing.T) {
	l := newLab(t)
	l.helm("install", "web", l.archive(chart("web", "1.0.0", app, settings)))
	l.publish("web", "2.0.0", app)
	l.Commit(files{"all.yaml": stream(l.source("web", "2.0.0"), helmRelease("web", "web"))})
	const warning = "Helm's release $NS/web had ConfigMap/$NS/web, which is not rendered now"
	if output := l.sync(0).Says(warning).Output(); strings.Contains(output, "had Deployment") {
		t.Errorf("an adopted object is named:\n%s", output)
	}
	l.WantPresent("configmap/web")
}
