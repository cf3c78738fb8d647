package flux_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

const remediation = "upgrade: {timeout: 3s, remediation: {retries: 3}}"

// Guarantee: Going back.
func TestAReleaseWithRemediationGoesBackAloneUntilACommitChangesIt(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", appWithAnnotation(`"{{ .Release.Revision }}"`))
	commit := func(tag, other string) string {
		return l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), configMap("other", other),
			helmRelease("web", "web", remediation, "values: {tag: "+tag+"}"))})
	}
	const step = "rolledBack:HelmRelease.helm.toolkit.fluxcd.io/$NS/web"
	first := commit("good", "1")
	process := l.watch("--interval", "200ms")
	l.AwaitReady(first)
	template := l.Field("deployment/web", ".spec.template")

	commit("unready", "2")
	l.AwaitStep(step, status.Failed, "has gone back to "+status.ShortRevision(first))
	l.AwaitField("deployment/web", ".spec.template", template)
	l.WantField("configmap/other", ".data.key", "2")

	process.Interrupt()
	mark := len(l.Requests())
	commit("unready", "3")
	l.sync(1).Says("has gone back")
	l.WantField("configmap/other", ".data.key", "3")
	if writes := strings.Join(l.Writes(mark), " "); strings.Contains(writes, "deployments") {
		t.Errorf("a commit that leaves the release as it is wrote %s", writes)
	}

	l.watch("--interval", "200ms")
	l.Run(0, "resume", l.Name)
	l.AwaitField("deployment/web", image, "app:unready")
	l.AwaitReady(commit("fixed", "3"))
}

// Guarantee: Going back.
func TestAReleaseGoesBackPastItsHookOnlyWithApprovalAndRunsNoneOnTheWay(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app, job("migrate", "pre-upgrade", "1"))
	commit := func(tag string) string {
		return l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", remediation, "values: {tag: "+tag+"}"))})
	}
	first := commit("good")
	l.watch("--interval", "200ms")
	l.AwaitReady(first)
	commit("unready")
	const release = "HelmRelease.helm.toolkit.fluxcd.io/$NS/web"
	l.AwaitStep("rollback:"+release, status.Held, "Job/$NS/migrate-")
	mark := len(l.Requests())
	l.Approve("rollback:" + release)
	l.AwaitField("deployment/web", image, "app:good")
	l.Run(1, "reconcile", l.Name).Says("has gone back")
	if jobs := l.jobsMade(mark); len(jobs) > 0 {
		t.Errorf("going back ran %q", jobs)
	}
}

func TestARollbackRendersAChartAsItWasAndEndsWithTheRevert(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", appWithAnnotation(`"{{ .Release.Revision }}"`), job("migrate", "pre-upgrade", "1"))
	commit := func(tag string) string {
		return l.Commit(files{"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", "values: {tag: "+tag+"}"))})
	}
	first := commit("good")
	l.watch("--interval", "200ms")
	l.AwaitReady(first)
	template := l.Field("deployment/web", ".spec.template")
	l.AwaitReady(commit("bad"))

	mark := len(l.Requests())
	l.Run(0, "rollback", l.Name, "--reason", "it is bad")
	l.AwaitReady(first)
	l.AwaitReady(commit("good"))
	l.WantField("deployment/web", ".spec.template", template)
	if jobs := l.jobsMade(mark); len(jobs) > 0 {
		t.Errorf("going back ran %q", jobs)
	}
}

// Guarantee: Going back.
func TestAWindowDoesNotKeepAFailedReleaseInPlace(t *testing.T) {
	l := newLab(t)
	l.publish("web", "1.0.0", app)
	commit := func(tag string) string {
		return l.Commit(files{
			"all.yaml": stream(l.source("web", "1.0.0"), helmRelease("web", "web", remediation, "values: {tag: "+tag+"}")),
			"policy.cue": `package policy
windows: night: {match: kind: "Deployment", deny: until: "2999-01-01T00:00:00Z"}`,
		})
	}
	first := commit("good")
	l.watch("--interval", "200ms")
	l.AwaitReady(first)
	commit("unready")
	l.AwaitStep("window:night", status.Waiting, "")
	l.Approve("window:night")
	l.AwaitStep("rolledBack:HelmRelease.helm.toolkit.fluxcd.io/$NS/web", status.Failed, "has gone back")
	l.AwaitField("deployment/web", image, "app:good")
}
