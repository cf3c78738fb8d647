package sync_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

func TestHealthDoesNotWaitForWhatGitHasSwitchedOff(t *testing.T) {
	h := setUp(t)
	tree := func(tag string) files {
		const onDelete = "updateStrategy: {type: OnDelete}"
		mounting := "    volumes: [{name: v, configMap: {name: used-" + tag + "}}]"
		return files{"all.yaml": stream(
			configMap("unused-"+tag, "1"), configMap("used-"+tag, "1"), job("task", "1", "suspend: true"),
			workload("DaemonSet", "agent", tag, onDelete, mounting), workload("StatefulSet", "db", tag, onDelete),
			deployment("paused", tag, "paused: true"),
		)}
	}
	h.Commit(tree("1"))
	h.Sync(0).Says("Job/$NS/task is not waited for, since spec.suspend is true")
	h.Watch()
	h.AwaitReady(h.Commit(tree("2")))
	h.Run(0, "status", h.Name).Says("DaemonSet/$NS/agent has outdated", "StatefulSet/$NS/db has outdated", "used-1 stays until the old pods")
	h.WantAbsent("configmap/unused-1")
	h.WantPresent("configmap/used-1")

	h.Kubectl("delete", "pods", "-l", "app=agent")
	h.AwaitField("configmap/used-1", ".metadata.name", "")
}

func setStatus(h *testsync.Harness, name, status string) {
	h.Kubectl("patch", widgets+"/"+name, "--subresource=status", "--type=merge", "-p", `{"status":`+status+`}`)
}

func TestWhatWaitsForACustomResourceWaitsForAStatusAboutItsContent(t *testing.T) {
	h := setUp(t)
	tree := func(name, size, rule string) files {
		return files{
			"all.yaml":   stream(widgetDefinition, widget(name, "size: "+size), configMap("settings", size)),
			"policy.cue": policy(`rules: order: {match: kind: "ConfigMap", after: [{kind: "Widget"}]}`, rule),
		}
	}
	const settings = "apply:ConfigMap/$NS/settings"
	ready := func(reason string) string {
		return `{"conditions":[{"type":"Ready","status":"True","reason":"` + reason + `"}]}`
	}
	revision := h.Commit(tree("old", "1", ""))
	running := h.Watch()
	h.AwaitStep(settings, status.Waiting, "no status yet; if its kind gets no further, give it `health: ready: {}`")
	setStatus(h, "old", ready("First"))
	h.AwaitReady(revision)

	revision = h.Commit(tree("old", "2", ""))
	h.AwaitStep(settings, status.Waiting, "its status is from before its last change")
	running.Interrupt().Wait(0)
	h.Sync(1, "--timeout", "3s").Says("its status is from before its last change")
	h.WantField("configmap/settings", ".data.key", "1")
	h.Watch()
	setStatus(h, "old", ready("Second"))
	h.AwaitReady(revision)

	h.Commit(tree("new", "2", ""))
	h.AwaitStep("prune:Widget.$NS.example.com/$NS/old", status.Waiting, "no status yet")
	setStatus(h, "new", `{"phase":"Failed"}`)
	h.AwaitStep("apply:Widget.$NS.example.com/$NS/new", status.Failed, `"Failed"`)
	h.WantPresent(widgets + "/old")

	h.AwaitReady(h.Commit(tree("newer", "2", `rules: cure: {match: kind: "Widget", health: ready: {}}`)))
	h.WantAbsent(widgets + "/old")
}

func TestAKindWithNoPlaceForAStatusIsHealthyOnceApplied(t *testing.T) {
	h := setUp(t)
	definition := strings.Replace(widgetDefinition, "    subresources: {status: {}}\n", "", 1)
	for _, name := range []string{"old", "new"} {
		h.Commit(files{"all.yaml": stream(definition, widget(name, ""), configMap("a", name)), "policy.cue": policy(after("a", name))})
		h.Sync(0)
	}
	h.WantAbsent(widgets + "/old")
}
