package sync_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Guarantee: Order.
func TestAStepWaitsUntilItsDependencyIsHealthyWithItsPresentContent(t *testing.T) {
	h := setUp(t)
	tree := func(db, version string) files {
		return files{
			"policy.cue": policy(after("api", "between"), after("between", "db"), after("quick-2", "quick-1")),
			"all.yaml": stream(deployment("db", db), configMap("between", "unchanged"), deployment("api", version),
				deployment("quick-1", version), deployment("quick-2", version)),
		}
	}
	h.Watch()
	h.AwaitReady(h.Commit(tree("1", "1")))

	// The old pods keep db Available all along.
	revision := h.Commit(tree("manual", "2"))
	h.AwaitStep("apply:Deployment/$NS/api", status.Waiting, "running and not ready")
	h.AwaitField("deployment/quick-2", image, "app:2")
	h.WantField("deployment/api", image, "app:1")

	// Meanwhile its present stage is enforced.
	h.Kubectl("set", "image", "deployment/api", "main=app:drifted")
	h.AwaitField("deployment/api", image, "app:1")

	h.Must(cluster.Release(t.Context(), h.NS))
	h.AwaitReady(revision)
	h.WantField("deployment/api", image, "app:2")
}

// Guarantee: Order.
func TestLaterIllnessDoesNotBlockAFix(t *testing.T) {
	h := setUp(t)
	tree := files{"policy.cue": policy(after("api", "db")), "db.yaml": deployment("db", "1"), "api.yaml": deployment("api", "1"), "old.yaml": configMap("old", "1")}
	h.Commit(tree)
	h.Sync(0)
	h.Must(cluster.Sicken(t.Context(), h.NS, "app=db"))
	h.Kubectl("wait", "deployment/db", "--for=condition=Available=false")

	h.Commit(tree.Without("old.yaml").With(files{"api.yaml": deployment("api", "2")}))
	h.Watch()
	h.AwaitField("deployment/api", image, "app:2")
	h.AwaitField("configmap/old", ".metadata.name", "")
	h.AwaitStep("apply:Deployment/$NS/db", status.Waiting, "0 of 1 pods available")
}

func TestAStepCanWaitForAnObjectOutsideTheSync(t *testing.T) {
	h := setUp(t)
	h.Commit(files{"a.yaml": configMap("a", "1"), "policy.cue": policy(`rules: x: {match: name: "a", after: [{kind: "Job", name: "theirs"}]}`)})
	running := h.Start(h.SyncArgs()...)
	h.AwaitStep("apply:ConfigMap/$NS/a", status.Waiting, "Job/$NS/theirs to be healthy: it does not exist")
	h.Apply(job("theirs", "manual", ""))
	h.AwaitStep("apply:ConfigMap/$NS/a", status.Waiting, "running and not ready")
	h.WantAbsent("configmap/a")
	h.Must(cluster.Release(t.Context(), h.NS))
	running.Wait(0)
}

func TestApprovalReleasesAnEdge(t *testing.T) {
	h := setUp(t)
	h.Commit(files{"policy.cue": policy(after("a", "db"), after("b", "db")), "all.yaml": stream(deployment("db", "unready"), configMap("a", "1"), configMap("b", "1"))})
	h.Watch()
	h.AwaitStep("apply:Deployment/$NS/db", status.Waiting, "pods")
	h.Run(2, "approve", "app", "--step", "apply:Deployment/$NS/db", "--reason", "please").Says("cannot be approved")
	h.Approve("apply:ConfigMap/$NS/a")
	h.AwaitField("configmap/a", ".data.key", "1")
	h.WantAbsent("configmap/b")
}

// Guarantee: Isolation.
func TestAFailureStopsOnlyWhatDependsOnItAndEachIsReported(t *testing.T) {
	h := setUp(t)
	h.Commit(files{
		"policy.cue": policy(after("child", "invalid"), after("grandchild", "child"), after("unrelated-2", "unrelated-1")),
		"all.yaml": stream(deployment("invalid", "1", "replicas: -1"), job("crashing", "crash", ""), configMap("child", "1"), configMap("grandchild", "1"),
			deployment("unrelated-1", "1"), configMap("unrelated-2", "1")),
	})
	h.Sync(1).Says("failed apply:Deployment/$NS/invalid", "failed apply:Job/$NS/crashing", "blocked apply:ConfigMap/$NS/child", "blocked apply:ConfigMap/$NS/grandchild")
	h.WantAbsent("configmap/child", "configmap/grandchild")
	h.WantPresent("configmap/unrelated-2")
}

func TestHaltStopsEveryStepNotYetStartedUntilANewCommit(t *testing.T) {
	h := setUp(t)
	tree := files{
		"policy.cue": policy(`onError: "halt"`, after("later", "slow")),
		"all.yaml":   stream(deployment("slow", "manual"), configMap("later", "1")), "invalid.yaml": deployment("invalid", "1", "replicas: -1"),
	}
	h.Commit(tree)
	running := h.Start(h.SyncArgs()...).Says("running and not ready")
	h.Must(cluster.Release(t.Context(), h.NS))
	running.Wait(1).Says("blocked apply:ConfigMap/$NS/later", `onError is "halt"`)
	h.Sync(1)
	h.WantAbsent("configmap/later")

	h.Commit(tree.Without("invalid.yaml"))
	h.Sync(0)
}

// Guarantee: Interruption.
func TestANewerCommitEndsAnyWaitAndNoOneDeletesAPod(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		for tag, reason := range map[string]string{"missing": "ImagePullBackOff", "unready": "running and not ready"} {
			t.Run(kind+" "+tag, func(t *testing.T) {
				h := setUp(t)
				replicas := map[string]string{"StatefulSet": "replicas: 3"}[kind]
				h.Watch()
				h.AwaitReady(h.Commit(files{"web.yaml": workload(kind, "web", "1", replicas)}))
				h.Commit(files{"web.yaml": workload(kind, "web", tag, replicas)})
				h.AwaitStep("apply:"+kind+"/$NS/web", status.Waiting, reason)
				if kind == "StatefulSet" {
					h.WantField("statefulset/web", ".status.readyReplicas", "2")
				}
				h.AwaitReady(h.Commit(files{"web.yaml": workload(kind, "web", "2", replicas)}))
			})
		}
	}
}

// Guarantee: Explanation.
func TestAWaitSaysForWhatWhatItSawAndSinceWhen(t *testing.T) {
	h := setUp(t)
	h.Commit(files{"policy.cue": policy(after("next", "web")), "all.yaml": stream(deployment("web", "1", "    nodeSelector: {disk: none}"), configMap("next", "1"))})
	began := time.Now().Truncate(time.Second)
	running := h.Watch("--timeout", "3s")
	first := h.AwaitStep("apply:Deployment/$NS/web", status.Waiting, "Unschedulable")
	h.AwaitStatus("Stalled", func(s status.Status) bool { return s.Phase == status.Stalled })
	running.Interrupt().Wait(0)
	h.Sync(1, "--timeout", "8s").Says("not healthy after 8s")
	h.WantAbsent("configmap/next")

	var current status.Status
	h.Must(json.Unmarshal([]byte(h.Run(1, "status", "app", "-o", "json").Stdout()), &current))
	if len(current.Steps) != 2 || !current.Steps[0].Since.Equal(first.Since) {
		t.Fatalf("want two waits, the first since %s as before the restart; got %+v", first.Since, current.Steps)
	}
	for _, step := range current.Steps {
		if step.WaitsFor != h.Expand("Deployment/$NS/web to be healthy") || step.LastSeen == "" || step.Since.Before(began) {
			t.Errorf("an incomplete wait: %+v", step)
		}
	}
}

func TestCustomResourcesAreJudgedByTheirStatusOrByARule(t *testing.T) {
	h := setUp(t)
	setStatus := func(name, status string) {
		h.Kubectl("patch", widgets+"/"+name, "--subresource=status", "--type=merge", "-p", `{"status":`+status+`}`)
	}
	tree := func(size string) files {
		return files{
			"all.yaml":   stream(widgetDefinition, widget("plain", size), widget("ruled", size)),
			"policy.cue": policy(`rules: x: {match: name: "ruled", health: {ready: status: color: "green", failed: status: color: "red"}}`),
		}
	}
	const plain, ruled = "apply:Widget.$NS.example.com/$NS/plain", "apply:Widget.$NS.example.com/$NS/ruled"
	h.Watch()
	revision := h.Commit(tree("size: 1"))
	h.AwaitStep(ruled, status.Waiting, "status")
	setStatus("ruled", `{"color":"yellow"}`)
	h.AwaitStep(ruled, status.Waiting, `status.color is "yellow", want "green"`)
	setStatus("ruled", `{"color":"red"}`)
	h.AwaitStep(ruled, status.Failed, "policy.cue")
	setStatus("ruled", `{"color":"green","observedGeneration":1}`)
	h.AwaitReady(revision)

	setStatus("plain", `{"conditions":[{"type":"Ready","status":"False","reason":"NoDisk","message":"out of disks"}]}`)
	h.AwaitStep(plain, status.Waiting, "NoDisk: out of disks")
	setStatus("plain", `{"conditions":[{"type":"Ready","status":"True","observedGeneration":1}]}`)
	h.AwaitReady(revision)

	h.Commit(tree("size: 2"))
	h.AwaitStep(plain, status.Waiting, "has not yet seen the latest change")
	h.AwaitStep(ruled, status.Waiting, "has not yet seen the latest change")
}

func TestAClaimIsHealthyOnceBoundAndNeverHoldsUpItsOwnPod(t *testing.T) {
	h := setUp(t)
	immediate := `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: now, namespace: $NS}, spec: {storageClassName: $NS-static, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	h.Commit(files{"all.yaml": stream(storageClass, claim("unused"), immediate, deployment("web", "1", "    volumes: [{name: data, persistentVolumeClaim: {claimName: now}}]"))})
	running := h.Start(h.SyncArgs()...)
	running.Says("it is not bound to a volume", "created Deployment/$NS/web")
	h.Apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS}, spec: {storageClassName: $NS-static, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /none}}}`)
	running.Wait(0)
}
