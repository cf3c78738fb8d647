package sync_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

func TestReconcileFetchesNowAndWaitsForTheResult(t *testing.T) {
	h := setUp(t)
	h.Commit(files{"web.yaml": deployment("web", "1")})
	h.Sync(0)
	h.Run(2, "reconcile", "app").Says("no process runs app")

	h.Watch("--interval", "1h").Says("Ready")
	revision := h.Commit(files{"web.yaml": deployment("web", "2")})
	h.Run(0, "reconcile", "app").Says("Ready app at " + revision)
	h.WantField("deployment/web", ".status.updatedReplicas}/{"+image, "1/app:2")

	h.Commit(files{"web.yaml": deployment("web", "3", "replicas: -1")})
	h.Run(1, "reconcile", "app").Says("failed apply:Deployment/$NS/web")
	h.Commit(files{"web.yaml": deployment("web", "latest"), "policy.cue": policy(pinnedImages)})
	h.Run(3, "reconcile", "app")
}

func TestSuspendFreesTheLeaseAndNothingHappensUntilResume(t *testing.T) {
	h := setUp(t)
	running := h.Watch()
	h.AwaitReady(h.Commit(files{"a.yaml": configMap("a", "1"), "b.yaml": configMap("b", "1")}))
	h.Run(0, "suspend", "app")
	h.WantField("lease/gitops-ops.app -n $NS-sync", ".spec.holderIdentity", "")
	running.Says("Suspended app")

	mark := len(h.Requests())
	h.Kubectl("delete", "configmap/b")
	revision := h.Commit(files{"a.yaml": configMap("a", "2"), "b.yaml": configMap("b", "1")})
	h.Sync(1).Says("Suspended app")
	h.Run(1, "status", "app").Says("Suspended app")
	h.Run(2, "reconcile", "app").Says("is suspended")
	wantNoWrites(h, mark)

	h.Run(0, "resume", "app")
	h.AwaitReady(revision)
	h.WantField("configmaps a b", ".items[*].data.key", "2 1")
}

func TestDeleteStopsTheSyncAndLeavesItsObjectsInTheirFinalForm(t *testing.T) {
	h := setUp(t)
	h.Commit(files{"all.yaml": stream(deployment("web", "1"), job("slow", "manual", "ttlSecondsAfterFinished: 7"))})
	running := h.Watch()
	h.AwaitStep("apply:Job/$NS/slow", status.Waiting, "")
	standby := h.Watch().Says("holds this sync's Lease")
	h.Run(0, "delete", "app")
	running.Wait(0).Says("is being deleted")
	standby.Wait(0).Says("is being deleted")
	h.WantPresent("deployment/web")
	h.WantField("job/slow", ".spec.ttlSecondsAfterFinished", "7")
	h.WantField("secrets,leases -n $NS-sync", ".items[*].metadata.name", "")
	h.Run(2, "status", "app").Says("no such sync")
}

func TestDeleteWithPruneRemovesObjectsInReverseAndHoldsStoredData(t *testing.T) {
	h := setUp(t)
	h.Apply(storageClass)
	h.Commit(files{"all.yaml": stream(configMap("settings", "1"), claim("data"), deployment("web", "1", "    volumes: [{name: s, configMap: {name: settings}}]"))})
	h.Sync(0)
	h.Run(0, "suspend", "app")
	h.Run(1, "delete", "app", "--prune").Says("held prune:PersistentVolumeClaim/$NS/data")
	h.WantOrder(0, "delete deployments/web", "delete configmaps/settings")
	h.WantPresent("pvc/data")

	h.Approve("prune:PersistentVolumeClaim/$NS/data")
	h.Run(0, "delete", "app", "--prune")
	h.WantAbsent("pvc/data")
	h.WantField("secrets,leases -n $NS-sync", ".items[*].metadata.name", "")
}

func TestStatusListsAndFollowsSyncs(t *testing.T) {
	h := setUp(t)
	if listed := h.Run(0, "status", "-o", "json").Stdout(); listed != "[]\n" {
		t.Errorf("no syncs are listed as %q", listed)
	}
	h.Commit(files{"a/a.yaml": configMap("a", "1"), "b/b.yaml": deployment("b", "1", "replicas: -1")})
	h.For("a").Sync(0, "--path", "a")
	h.For("b").Sync(1, "--path", "b")
	if table := h.Run(1, "status").Stdout(); !regexp.MustCompile(`(?m)^a +Ready +1/1 +no .*\nb +Stalled +0/1 `).MatchString(table) {
		t.Errorf("the table is\n%s", table)
	}
	var all []status.Status
	h.Must(json.Unmarshal([]byte(h.Run(1, "status", "-o", "json").Stdout()), &all))
	if len(all) != 2 || all[1].Steps[0].Position.File != "b/b.yaml" {
		t.Errorf("the list is %+v", all)
	}

	following := h.Start("status", "a", "--watch").Says("Ready a")
	revision := h.Commit(files{"a/a.yaml": configMap("a", "2")})
	h.For("a").Sync(0, "--path", "a")
	following.Says("Ready a at " + revision).Interrupt().Wait(0)
}

func TestAUserWithRightsInOneNamespaceCanSyncThere(t *testing.T) {
	h := setUp(t)
	var err error
	h.Kubeconfig, _, err = cluster.User(h.NS + "-tenant")
	h.Must(err)
	h.Commit(files{"all.yaml": stream(configMap("a", "1"), deployment("web", "1"), in("kube-system", configMap("theirs", "1")))})
	h.Sync(2).Says("forbidden")

	h.Kubectl("create", "namespace", "$NS-sync")
	h.Kubectl("create", "rolebinding", "tenant", "--clusterrole=edit", "--user=$NS-tenant")
	h.Kubectl("create", "rolebinding", "tenant", "--clusterrole=edit", "--user=$NS-tenant", "-n", "$NS-sync")
	h.Kubectl("auth", "can-i", "--list", "--as=$NS-tenant")
	h.Sync(1).Says("failed apply:ConfigMap/kube-system/theirs", "forbidden", "2 of 3 objects healthy")
	h.Commit(files{"all.yaml": configMap("a", "1")})
	h.Sync(0).Says("pruned Deployment/$NS/web")
}

func TestProgressSuitsWhereItIsShown(t *testing.T) {
	colour, redraw := regexp.MustCompile("\x1b\\[3\\dm"), regexp.MustCompile("\x1b\\[\\d+A")
	for name, test := range map[string]struct {
		env            []string
		colour, redraw bool
	}{
		"a terminal":      {nil, true, true},
		"NO_COLOR":        {[]string{"NO_COLOR=1"}, false, true},
		"a dumb terminal": {[]string{"TERM=dumb"}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			h := setUp(t)
			h.Env = test.env
			h.Commit(files{"all.yaml": stream(deployment("db", "missing"), configMap("next", "1")), "policy.cue": policy(after("next", "db"))})
			command := h.Command(h.SyncArgs("--watch")...)
			terminal, err := pty.StartWithSize(command, &pty.Winsize{Cols: 160, Rows: 30})
			h.Must(err)
			defer terminal.Close()
			screen := make(chan []byte)
			go func() {
				shown, _ := io.ReadAll(terminal) // the end of a terminal is an error
				screen <- shown
			}()
			t.Cleanup(func() { _ = command.Process.Signal(os.Kill) })

			h.AwaitStep("apply:Deployment/$NS/db", status.Waiting, "ImagePullBackOff")
			_, err = terminal.WriteString("\x03")
			h.Must(err)
			h.Must(command.Wait())
			shown := <-screen
			if colour.Match(shown) != test.colour || redraw.Match(shown) != test.redraw {
				t.Errorf("want colour %v and redrawing %v in %q", test.colour, test.redraw, shown)
			}
			for _, text := range []string{"ImagePullBackOff", h.Expand("waits for Deployment/$NS/db"), "stopped"} {
				if !bytes.Contains(shown, []byte(text)) {
					t.Errorf("%q lacks %q", shown, text)
				}
			}
			h.WantField("lease/gitops-ops.app -n $NS-sync", ".spec.holderIdentity", "")
		})
	}
}

func TestAPipeGetsPlainLinesWhateverTheRepositoryHolds(t *testing.T) {
	h := setUp(t)
	h.Commit(files{"a\x1b[2J.yaml": configMap("a", "1"), "policy.cue": policy(`rules: x: warn: "\u001b[31mred": true`)})
	if output := h.Sync(0).Says(`\x1b[31mred`).Output(); strings.ContainsAny(output, "\x1b\r") {
		t.Errorf("the output has control characters: %q", output)
	}
}

func TestAPlainDeleteAfterAnUnfinishedPruneNamesWhatStays(t *testing.T) {
	h := setUp(t)
	h.Apply(storageClass)
	h.Commit(files{"all.yaml": stream(configMap("settings", "1"), claim("data"))})
	h.Sync(0)
	h.Run(1, "delete", "app", "--prune")
	h.Run(0, "delete", "app").Says("has deleted some of its objects", "is approved: PersistentVolumeClaim/$NS/data\n")
	h.WantPresent("pvc/data")
}
