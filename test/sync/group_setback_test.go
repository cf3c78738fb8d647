package sync_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

const templateImage = ".spec.template.spec.containers[0].image"

// haltRoll gives a healthy group of three a bad image, and returns the sync once it has put the good one back.
func haltRoll(h *testsync.Harness, rules string) *testsync.Process {
	h.Commit(grouped(rules, statefulSet("db", "1", 3)))
	h.Sync(0)
	h.Commit(grouped(rules, statefulSet("db", "crash", 3)))
	running := h.Watch()
	h.AwaitStep("member:db/db-2", status.Waiting, "the last good template is back")
	h.WantField("statefulset/db", templateImage, "app:1")
	return running
}

// drain deletes a pod, and waits for its successor to be ready.
func drain(h *testsync.Harness, pod string) {
	h.T.Helper()
	old := h.UID("pod/" + pod)
	h.Kubectl("delete", "pod/"+pod, "--wait=false")
	h.Eventually(func() string {
		state := h.Field("pod/"+pod, ".metadata.uid} {.status.containerStatuses[0].ready")
		if strings.HasPrefix(state, old) || !strings.HasSuffix(state, " true") {
			return pod + " has not come back healthy: " + state
		}
		return ""
	})
}

// Guarantee: Quorum.
func TestAPodThatIsLostDuringAHaltedRollReturnsHealthy(t *testing.T) {
	h := setUp(t)
	running := haltRoll(h, voters())
	failed := h.UID("pod/db-2")
	drain(h, "db-0")

	running.Kill()
	drain(h, "db-1")
	h.Commit(grouped(voters(), statefulSet("db", "crash", 3), configMap("unrelated", "1")))
	h.Watch()
	h.AwaitField("configmap/unrelated", ".data.key", "1")
	h.Run(0, "suspend", h.Name)
	drain(h, "db-0")
	h.Run(0, "resume", h.Name)
	h.AwaitStep("member:db/db-2", status.Waiting, "left for diagnosis")
	h.AwaitStatus("a need for a person", func(s status.Status) bool { return slices.ContainsFunc(s.Steps, status.Step.NeedsPerson) })
	drain(h, "db-1")
	h.WantField("pod/db-2", ".metadata.uid", failed)

	pods := h.Witness("$NS")
	h.AwaitReady(h.Commit(grouped(voters(), statefulSet("db", "2", 3))))
	pods.Want("db-2 db-1 db-0", 2)
	wantImages(h, "app:2 app:2 app:2")
}

func TestAHaltedRollGoesOnWhenItsMemberRecovers(t *testing.T) {
	h := setUp(t)
	h.Commit(grouped(voters(), statefulSet("db", "1", 3)))
	h.Sync(0)
	pods := h.Witness("$NS")
	revision := h.Commit(grouped(voters(), statefulSet("db", "manual", 3)))
	running := h.Watch()
	h.AwaitStep("member:db/db-2", status.Waiting, "It may only be slow to start")
	for _, pod := range []string{"db-2", "db-1", "db-0"} {
		h.AwaitField("pod/"+pod, ".spec.containers[0].image} {.status.phase", "app:manual Running")
		h.Must(h.Cluster.Release(t.Context(), h.NS))
	}
	h.AwaitReady(revision)
	running.Says("gave StatefulSet/$NS/db its new template again")
	pods.Want("db-2 db-1 db-0", 2)
}

func TestAFailedPodThatIsDeletedReturnsHealthyAndTheRollWaitsForNews(t *testing.T) {
	h := setUp(t)
	haltRoll(h, voters())
	drain(h, "db-2")
	h.AwaitStep("restart:db/db-2", status.Held, "has failed on db-2")
	wantImages(h, "app:1 app:1 app:1")

	pods := h.Witness("$NS")
	h.AwaitReady(h.Commit(grouped(voters(), statefulSet("db", "1", 3))))
	pods.Want("", 3)
}

// Guarantee: Quorum.
func TestBadConfigurationDoesNotReachAPodThatIsLost(t *testing.T) {
	h := setUp(t)
	h.Commit(grouped(voters(), configMap("settings", "good"), statefulSet("db", "1", 3, mountsSettings)))
	h.Sync(0)
	const mounted = ".spec.volumes[?(@.name=='settings')].configMap.name"
	good := h.Field("pod/db-0", mounted)
	h.Commit(grouped(voters(), configMap("settings", "bad"), statefulSet("db", "crash", 3, mountsSettings)))
	h.Watch()
	h.AwaitStep("member:db/db-2", status.Waiting, "the last good template is back")
	drain(h, "db-0")
	h.WantField("pod/db-0", mounted, good)
}

// Guarantee: Quorum.
func TestABarePodThatIsLostDuringAHaltedRollReturnsHealthy(t *testing.T) {
	h := setUp(t)
	h.Commit(grouped(voters(), each(barePod, "1")))
	h.Sync(0)
	h.Commit(grouped(voters(), each(barePod, "crash")))
	h.Watch()
	h.AwaitStep("member:db/db-c", status.Waiting, "CrashLoopBackOff")
	drain(h, "db-a")
	wantImages(h, "app:1 app:1 app:crash")
	h.AwaitReady(h.Commit(grouped(voters(), each(barePod, "2"))))
	wantImages(h, "app:2 app:2 app:2")
}

// Guarantee: Quorum.
func TestLettingGoOfAHaltedRollRestartsNothing(t *testing.T) {
	for name, letGo := range map[string]func(h *testsync.Harness){
		"delete": func(h *testsync.Harness) {
			h.Run(0, "delete", h.Name).Says("StatefulSet/$NS/db keeps the update strategy OnDelete")
		},
		"a prune that is forbidden": func(h *testsync.Harness) {
			h.Commit(grouped(policy(`rules: keep: {match: name: "db", prune: false}`), configMap("other", "1")))
			h.Sync(0).Says("is left in the cluster", "keeps the update strategy OnDelete")
		},
		"removing the group": func(h *testsync.Harness) {
			h.Commit(grouped(policy(), statefulSet("db", "crash", 3)))
			h.Sync(1).Says("held apply:StatefulSet/$NS/db", "would restart its pods in no order")
		},
		"a sync with no group that adopts it": func(h *testsync.Harness) {
			h.Run(0, "delete", h.Name)
			h.Commit(grouped(policy(), statefulSet("db", "crash", 3)))
			h.For("other").Sync(1).Says("held apply:StatefulSet/$NS/db", "would restart its pods in no order")
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := setUp(t)
			haltRoll(h, voters()).Interrupt()
			pods := h.Witness("$NS")
			letGo(h)
			h.WantField("statefulset/db", ".spec.updateStrategy.type} {"+templateImage, "OnDelete app:1")
			pods.Want("", 2)
		})
	}
}

// Guarantee: Quorum.
func TestLettingGoOfARollThatWaitsRestartsNothing(t *testing.T) {
	h, rules := setUp(t), voters(gatesGreen)
	p := serveProgram(h)
	h.Commit(grouped(rules, statefulSet("db", "1", 3), each(recreated, "1")))
	h.Sync(0)
	pods := h.Witness("$NS")
	p.set(func() { p.status = "red" })
	h.Commit(grouped(rules, statefulSet("db", "2", 3), each(recreated, "2")))
	h.Watch()
	h.AwaitStep("gate:db/db-2/green", status.Waiting, "red")
	h.Run(0, "suspend", h.Name).Says("the group db is in the middle of a roll")
	h.Run(0, "resume", h.Name)

	h.Commit(grouped(policy(), statefulSet("db", "2", 3), each(recreated, "2")))
	h.AwaitStep("apply:StatefulSet/$NS/db", status.Held, "its roll has not ended")
	h.AwaitStep("apply:Deployment/$NS/db-a", status.Held, "its pod template changes")
	h.Run(0, "delete", h.Name).Says("its roll has not ended")
	h.WantField("statefulset/db", ".spec.updateStrategy.type", "OnDelete")
	pods.Want("", 6)
}

// Guarantee: Quorum.
func TestAWrongCheckEvictsNoOneAndNeitherDoesItsFix(t *testing.T) {
	h, wrong := setUp(t), voters(`healthy: {http: port: 80, expect: loading: false}`, asksLeader)
	p := serveProgram(h)
	p.set(func() { p.leader = "db-2" })
	h.Apply(statefulSet("db", "1", 3))
	h.AwaitField("statefulset/db", ".status.readyReplicas", "3")
	pods := h.Witness("$NS")
	h.Commit(grouped(wrong, statefulSet("db", "2", 3)))
	h.Watch()
	h.AwaitStep("check:db/healthy", status.Waiting, `the reply is: {"healthy":true`)
	pods.Want("", 3)

	h.AwaitReady(h.Commit(grouped(voters(asksHealth, asksLeader), statefulSet("db", "2", 3))))
	pods.Want("db-1 db-0 db-2", 2)
}

func TestALostQuorumIsSaidAtOnce(t *testing.T) {
	h := setUp(t)
	revision := h.Commit(grouped(voters(), statefulSet("db", "1", 3)))
	h.Watch()
	h.AwaitReady(revision)
	sicken(h, "db-0")
	sicken(h, "db-1")
	h.AwaitStep("quorum:db", status.Failed, "1 of 3 voters are up, and it needs 2")
	h.Run(1, "status", h.Name).Says("Stalled", "QUORUM LOST in db")
	h.Must(h.Cluster.Heal(t.Context(), h.NS, "app=db"))
	h.AwaitReady(revision)
}

// Guarantees: Quorum, Trust.
func TestARollThatHaltsInARotationKeepsItsLastGoodCertificates(t *testing.T) {
	h, rules := setUp(t), voters()+domain()
	loaded := watchHandshakes(h)
	revision := func(a authority, tag string) string {
		return h.Commit(grouped(rules, a.secret(), statefulSet("db", tag, 3, mountsTLS), deployment("client", "1", mountsTLS)))
	}
	revision(first, "1")
	h.Sync(0)
	revision(second, "crash")
	h.Watch()
	h.AwaitStep("member:db/db-2", status.Waiting, "the last good template is back")
	drain(h, "db-0")
	loaded.wantHistory("db-0", "1/1 1/1")

	h.AwaitReady(revision(second, "2"))
	// db-0 restarts last. A stage may end while it has no pod, so which of the stages between it loads is open.
	loaded.wantLast("db-0", "2/2")
	loaded.wantUnbroken()
}

// losePodsWhileNoSyncRuns leaves a bad template in the StatefulSet, and deletes two of its three pods.
func losePodsWhileNoSyncRuns(h *testsync.Harness, lines ...string) {
	rules, p := voters(gatesGreen), serveProgram(h)
	h.Commit(grouped(rules, statefulSet("db", "1", 3, lines...)))
	h.Sync(0)
	p.set(func() { p.status = "red" })
	h.Commit(grouped(rules, statefulSet("db", "crash", 3, lines...)))
	running := h.Watch()
	h.AwaitStep("gate:db/db-2/green", status.Waiting, "red")
	running.Interrupt().Wait(0)
	h.Kubectl("delete", "pod/db-1", "--wait=false")
	h.AwaitField("pod/db-1", ".status.containerStatuses[0].state.waiting.reason", "CrashLoopBackOff")
	h.Kubectl("delete", "pod/db-2", "--wait=false")
}

// Guarantee: Quorum.
func TestAMissingPodIsNotCreatedFromTheTemplateThatHasFailed(t *testing.T) {
	h := setUp(t)
	losePodsWhileNoSyncRuns(h)
	h.AwaitField("pod/db-2", ".metadata.name", "") // its controller waits for db-1
	h.Watch()
	wantImages(h, "app:1 app:crash app:1")
}

// Guarantee: Quorum.
func TestASecondPodThatHasGotTheBadTemplateIsRepaired(t *testing.T) {
	h := setUp(t)
	losePodsWhileNoSyncRuns(h, "podManagementPolicy: Parallel",
		"volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]")
	h.AwaitField("pod/db-2", ".status.containerStatuses[0].state.waiting.reason", "CrashLoopBackOff")
	h.Watch()
	wantImages(h, "app:1 app:crash app:1")
}
