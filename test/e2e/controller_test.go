//go:build e2e

package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

const (
	firstSync            = "sync/app -n $NS-sync"
	controllerDeployment = "deployment/gitops-ops -n $NS-sync"
	gitPassword          = "open-sesame"
)

// installation is what the stages of the test share.
type installation struct {
	*testsync.Harness
	url  string
	tree files
}

// A cluster has one controller, so each stage goes on from the one before.
func TestTheControllerInACluster(t *testing.T) {
	h := setUp(t)
	loadControllerImages(h)
	in := &installation{url: serveGitToPods(h, gitPassword), tree: files{}}
	logControllerOnFailure(h)
	for _, stage := range []struct {
		name string
		run  func()
	}{
		{"install starts it with a first Sync", in.install},
		{"a commit goes live", in.commitGoesLive},
		{"the standby finishes what a killed leader began", in.standbyFinishes},
		{"a Sync adopts it with no restart", in.adoptsItself},
		{"it upgrades itself from git", in.upgradesItself},
		{"it outlives an image of itself that does not start", in.outlivesABadImage},
		{"it tells of each restart of etcd, and of its lost quorum", in.tellsOfEtcd},
		{"it does not prune its own Namespace", in.keepsItsNamespace},
		{"uninstalling leaves the objects running", in.uninstall},
	} {
		if !t.Run(stage.name, func(t *testing.T) {
			in.Harness = h.For(h.Name)
			in.T = t
			stage.run()
		}) {
			return
		}
	}
}

func (in *installation) commit(changed files) string {
	in.tree = in.tree.With(changed)
	return in.Commit(in.tree)
}

func (in *installation) awaitReady(revision string) {
	in.T.Helper()
	in.AwaitField(firstSync, `.status.lastAppliedRevision} {.status.conditions[?(@.type=="Ready")].status`, revision+" True")
}

func (in *installation) awaitStep(id, reason string) {
	in.T.Helper()
	in.Eventually(func() string {
		if got := in.Field(firstSync, `.status.steps[?(@.id=="`+id+`")].reason`); !strings.Contains(got, in.Expand(reason)) {
			return id + " has the reason " + got + ", want " + reason
		}
		return ""
	})
}

func (in *installation) installArgs(image string) []string {
	return []string{"install", "--image", image, "--replicas", "2", "--url", in.url, "--name", "app", "--branch", "main", "--secret-ref", "git", "--allow-insecure-http"}
}

// export holds the first Sync too, which then applies itself.
func (in *installation) export(image string) files {
	return files{"gitops-ops.yaml": in.Run(0, append(in.installArgs(image), "--export")...).Stdout()}
}

// awaitTwoPodsOf returns the pods, once the others are gone.
func (in *installation) awaitTwoPodsOf(image string) []string {
	in.T.Helper()
	in.AwaitField("pods -n $NS-sync", ".items[*].spec.containers[0].image} {.items[*].status.containerStatuses[0].ready", image+" "+image+" true true")
	return controllerPods(in.Harness)
}

func (in *installation) install() {
	revision := in.commit(files{"settings.yaml": configMap("settings", "1")})
	awaitEnd(in.Start(in.installArgs(firstControllerImage)...)).Wait(0)
	in.Kubectl("create", "secret", "generic", "git", "-n", "$NS-sync", "--from-literal=username=git", "--from-literal=password="+gitPassword)
	in.Kubectl("patch", "sync/app", "-n", "$NS-sync", "--type=merge", "-p", `{"spec": {"interval": "500ms"}}`)
	in.Kubectl("wait", "sync/app", "-n", "$NS-sync", "--for=condition=Ready", "--timeout=90s")
	in.WantField(firstSync, ".status.revision} {.status.lastAppliedRevision", revision+" "+revision)
	in.WantField("configmap/settings", ".data.key", "1")
}

func (in *installation) commitGoesLive() {
	in.awaitReady(in.commit(files{"settings.yaml": configMap("settings", "2")}))
	in.WantField("configmap/settings", ".data.key", "2")
}

func (in *installation) standbyFinishes() {
	j := newJournal(in.Harness)
	revision := in.commit(files{
		"migrate.yaml": job("migrate", pod{journal: j, script: "echo ran >> /journal/runs; until test -e /journal/done; do sleep 0.2; done"}),
		"last.yaml":    configMap("last", "1"),
		"policy.cue":   chain("migrate", "last"),
	})
	j.await("runs", "ran")
	in.awaitStep("apply:ConfigMap/$NS/last", "waits for Job/$NS/migrate")
	leader := awaitLeader(in.Harness)
	standby := slices.DeleteFunc(controllerPods(in.Harness), func(pod string) bool { return pod == leader })[0]

	// The quota keeps a third pod from winning the election in the standby's place.
	in.Kubectl("create", "quota", "no-more", "--hard=pods=1", "-n", "$NS-sync")
	in.AwaitField("quota/no-more -n $NS-sync", ".status.used.pods", "2")
	killController(in.Harness, leader)
	in.WantAbsent("configmap/last")
	j.signal("done")

	in.awaitReady(revision)
	in.WantPresent("configmap/last")
	j.want("runs", "ran")
	if got := awaitLeader(in.Harness); got != standby {
		in.T.Errorf("%s leads, want %s", got, standby)
	}
	in.Kubectl("delete", "quota", "no-more", "-n", "$NS-sync")
	// The ReplicaSet has backed off, and a change makes it try at once.
	in.Kubectl("annotate", "replicasets", "--all", "-n", "$NS-sync", "example.com/retry=now")
}

func (in *installation) adoptsItself() {
	before := in.awaitTwoPodsOf(firstControllerImage)
	in.awaitReady(in.commit(in.export(firstControllerImage)))
	in.WantField(controllerDeployment, `.metadata.labels.gitops-ops\.dev/name`, "app")
	in.WantField(controllerDeployment+" --show-managed-fields", `.metadata.managedFields[?(@.operation=="Apply")].manager`, "gitops-ops")
	if after := controllerPods(in.Harness); !slices.Equal(after, before) {
		in.T.Errorf("the pods were %q, and are %q", before, after)
	}
}

func (in *installation) upgradesItself() {
	in.awaitReady(in.commit(in.export(secondControllerImage)))
	in.awaitTwoPodsOf(secondControllerImage)
	in.awaitReady(in.commit(files{"settings.yaml": configMap("settings", "3")}))
	in.WantField("configmap/settings", ".data.key", "3")
	in.WantField("pods -n $NS-sync", ".items[*].status.containerStatuses[0].restartCount", "0 0")
}

func (in *installation) outlivesABadImage() {
	before := controllerPods(in.Harness)
	in.commit(in.export(testcluster.BusyboxImage))
	in.awaitStep("apply:Deployment/$NS-sync/gitops-ops", "CreateContainerConfigError")
	in.awaitReady(in.commit(in.export(secondControllerImage)))
	if after := in.awaitTwoPodsOf(secondControllerImage); !slices.Equal(after, before) {
		in.T.Errorf("the pods were %q, and are %q", before, after)
	}
}

func (in *installation) keepsItsNamespace() {
	documents := strings.Split(in.tree["gitops-ops.yaml"], "\n---\n")
	rest := slices.DeleteFunc(slices.Clone(documents), func(document string) bool { return strings.Contains(document, "\nkind: Namespace\n") })
	if len(rest) != len(documents)-1 {
		in.T.Fatal("the export does not hold one Namespace")
	}
	in.WantField("namespace/$NS-sync", `.metadata.labels.gitops-ops\.dev/name`, "app")
	in.tree = in.tree.Without("settings.yaml")
	in.awaitReady(in.commit(files{"gitops-ops.yaml": strings.Join(rest, "\n---\n")}))
	in.WantAbsent("configmap/settings")
	in.WantPresent("namespace/$NS-sync", controllerDeployment)
}

// uninstall follows docs/guides/install-the-controller.md.
func (in *installation) uninstall() {
	remove := func(input string, args ...string) {
		command := cluster.Kubectl(append([]string{"delete"}, args...)...)
		command.Stdin = strings.NewReader(input)
		if output, err := command.CombinedOutput(); err != nil {
			in.T.Fatalf("kubectl delete %q: %v\n%s", args, err, output)
		}
	}
	remove("", "syncs", "--all", "--all-namespaces", "--timeout=90s")
	in.WantAbsent(firstSync)
	remove(in.Run(0, "install", "--export", "--image", "any").Stdout(), "-f", "-", "--wait=false")
	for _, target := range []string{"crd/syncs.gitops-ops.dev", "clusterrolebinding/gitops-ops:$NS-sync", "namespace/$NS-sync"} {
		in.AwaitField(target, ".metadata.name", "")
	}
	in.WantPresent("configmap/last", "job/migrate")
}
