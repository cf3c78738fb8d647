//go:build e2e

package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

const etcdImage = "lab.local/etcd:1"

var (
	etcdMembers   = []string{"etcd-0", "etcd-1", "etcd-2"}
	loadEtcdImage = sync.OnceValue(func() error { return cluster.LoadImage(etcdImage, filepath.Join(cluster.Bin, "etcd")) })
)

const memberService = `---
apiVersion: v1
kind: Service
metadata: {name: %s}
spec:
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: %[1]s}
  ports: [{name: client, port: 2379}, {name: peer, port: 2380}]
`

// etcd is examples/etcd or etcd-tls on the node, and a client that owes nothing to the code under test.
type etcd struct {
	*testsync.Harness
	tree      files
	addresses map[string]string
	client    http.Client
}

// newEtcd prepares the tree. The node has no DNS, so each member's name leads through /etc/hosts to a Service of its own.
// later are members that the test adds to the first three.
func newEtcd(h *testsync.Harness, name string, later ...string) *etcd {
	e, images, patches := prepareEtcd(h, later...)
	e.tree = example(h, name, images, patches)
	// A busy machine must not cause an election.
	e.tree = edited(h, e.tree, "flags.yaml", `ETCD_ELECTION_TIMEOUT: "1000"`, `ETCD_ELECTION_TIMEOUT: "5000"`)
	return e
}

// prepareEtcd returns an etcd with no tree, and the two fields of a kustomization that fit an example to the node.
func prepareEtcd(h *testsync.Harness, later ...string) (e *etcd, images, patches string) {
	members := slices.Concat(etcdMembers, later)
	h.Must(loadEtcdImage())
	e = &etcd{Harness: h, addresses: map[string]string{}}
	e.client.Transport = &http.Transport{DialContext: cluster.DialInNode, DisableKeepAlives: true}
	var services, aliases []string
	for _, member := range members {
		services = append(services, fmt.Sprintf(memberService, member))
	}
	h.Apply(strings.Join(services, ""))
	for i, address := range strings.Fields(h.Field("services "+strings.Join(members, " "), ".items[*].spec.clusterIP")) {
		e.addresses[members[i]] = address
		aliases = append(aliases, fmt.Sprintf("{ip: %s, hostnames: [%s.etcd]}", address, members[i]))
	}
	h.T.Cleanup(e.logOnFailure)
	images = "images: [{name: registry.k8s.io/etcd, newName: lab.local/etcd, newTag: '1'}]"
	patches = "patches: [{target: {kind: StatefulSet}, patch: '- {op: add, path: /spec/template/spec/hostAliases, value: [" +
		strings.Join(aliases, ", ") + "]}'}]"
	return e, images, patches
}

func (e *etcd) logOnFailure() {
	if !e.T.Failed() {
		return
	}
	for _, args := range []string{"get pods", "logs -l app=etcd --prefix --tail=30"} {
		output, _ := cluster.Kubectl(append(strings.Fields(args), "-n", e.NS)...).CombinedOutput() // an error is worth showing too
		e.T.Logf("kubectl %s\n%s", args, output)
	}
}

func (e *etcd) withSnapshotCount(count string) files {
	return edited(e.Harness, e.tree, "flags.yaml", `ETCD_SNAPSHOT_COUNT: "10000"`, fmt.Sprintf("ETCD_SNAPSHOT_COUNT: %q", count))
}

// wantSnapshotCounts looks at the environment that each member's process really has.
func (e *etcd) wantSnapshotCounts(count string, members ...string) {
	e.T.Helper()
	for _, member := range members {
		environment := e.Kubectl("exec", member, "--", "cat", "/proc/1/environ")
		if !strings.Contains(environment, "ETCD_SNAPSHOT_COUNT="+count+"\x00") {
			e.T.Fatalf("%s runs with %q, want the snapshot count %s", member, environment, count)
		}
	}
}

// ask uses etcd's JSON gateway, in which bytes are base64 as in encoding/json.
func (e *etcd) ask(ctx context.Context, member, path string, request map[string]any, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+e.addresses[member]+":2379/v3/"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := e.client.Do(post)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s: %s", member, response.Status, body)
	}
	return json.Unmarshal(body, reply)
}

// elect hands the lead to a member.
func (e *etcd) elect(leader string) {
	e.T.Helper()
	e.Eventually(func() string {
		var state struct {
			Header struct {
				ID string `json:"member_id"`
			}
			Leader string
		}
		if err := e.ask(e.T.Context(), leader, "maintenance/status", map[string]any{}, &state); err != nil {
			return err.Error()
		}
		if state.Leader == state.Header.ID {
			return ""
		}
		var refusals []error
		for _, member := range etcdMembers {
			refusals = append(refusals, e.ask(e.T.Context(), member, "maintenance/transfer-leadership", map[string]any{"targetID": state.Header.ID}, new(any)))
		}
		return fmt.Sprint(leader, " does not lead: ", refusals)
	})
}

// writer puts new keys through every member, until the test ends.
type writer struct {
	etcd         *etcd
	mu           sync.Mutex
	acknowledged []string
}

func (e *etcd) startWriter() *writer {
	w, ctx := &writer{etcd: e}, e.T.Context()
	var writing sync.WaitGroup
	e.T.Cleanup(writing.Wait)
	for _, member := range etcdMembers {
		writing.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				key := fmt.Sprint("key/", member, "/", i)
				if e.ask(ctx, member, "kv/put", map[string]any{"key": []byte(key)}, new(any)) == nil {
					w.mu.Lock()
					w.acknowledged = append(w.acknowledged, key)
					w.mu.Unlock()
				}
				time.Sleep(200 * time.Millisecond)
			}
		})
	}
	w.awaitWrite()
	return w
}

func (w *writer) keys() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.acknowledged
}

// awaitWrite returns once a write that began after the call has been acknowledged, which takes a quorum.
func (w *writer) awaitWrite() {
	w.etcd.T.Helper()
	underWay := len(w.keys()) + len(etcdMembers)
	w.etcd.Eventually(func() string {
		if len(w.keys()) <= underWay {
			return "etcd acknowledges no write"
		}
		return ""
	})
}

// wantNothingLost reads from the first three members and from these others, with a quorum.
func (w *writer) wantNothingLost(others ...string) {
	e := w.etcd
	e.T.Helper()
	w.awaitWrite()
	acknowledged := w.keys()
	for _, member := range slices.Concat(etcdMembers, others) {
		var found struct{ KVs []struct{ Key []byte } }
		e.Eventually(func() string {
			if err := e.ask(e.T.Context(), member, "kv/range", map[string]any{"key": []byte("key/"), "range_end": []byte("key0")}, &found); err != nil {
				return err.Error()
			}
			return ""
		})
		stored := map[string]bool{}
		for _, pair := range found.KVs {
			stored[string(pair.Key)] = true
		}
		for _, key := range acknowledged {
			if !stored[key] {
				e.T.Fatalf("%s lacks %s, which was acknowledged", member, key)
			}
		}
	}
	e.T.Logf("every member holds the %d acknowledged writes", len(acknowledged))
}
