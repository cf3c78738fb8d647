package sync_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
	"github.com/gitops-ops/gitops-ops/internal/testing/testsync"
)

// runBeforeAnySync starts the pods as kubectl would have.
func runBeforeAnySync(h *testsync.Harness, count int, manifests ...string) {
	h.Apply(stream(manifests...))
	h.AwaitField("pods", ".items[*].status.containerStatuses[0].ready", strings.TrimSpace(strings.Repeat("true ", count)))
}

// checkPolicy fails if the command writes anything.
func checkPolicy(h *testsync.Harness, exit int, commit files, args ...string) *testsync.Process {
	h.T.Helper()
	h.Commit(commit)
	mark := len(h.Requests())
	p := h.Run(exit, append([]string{"policy", "check", h.Clone()}, args...)...)
	for _, request := range h.Requests()[mark:] {
		isCall := strings.Contains(request.URI, "/exec") || strings.Contains(request.URI, "/portforward")
		if request.IsWrite() && !isCall {
			h.T.Fatalf("policy check wrote: %+v", request)
		}
	}
	return p
}

func wantUnsaid(h *testsync.Harness, p *testsync.Process, texts ...string) {
	h.T.Helper()
	for _, text := range texts {
		if strings.Contains(p.Output(), text) {
			h.T.Errorf("the output has %q", text)
		}
	}
}

func diffLiveText(h *testsync.Harness, args ...string) *testsync.Process {
	h.T.Helper()
	return h.Run(1, append([]string{"diff", h.Clone(), "--live", "--name", h.Name}, args...)...)
}

func TestPolicyCheckAsksEveryKindOfMemberBeforeAnySyncAndRunsNoHook(t *testing.T) {
	h := setUp(t)
	p := serveProgram(h)
	p.set(func() { p.leader = "db-1" })
	members := stream(statefulSet("db", "1", 2), deployment("db-whole", "1", "replicas: 2"), barePod("db-bare", "1"))
	runBeforeAnySync(h, 5, members)

	rules := voters(asksHealth, asksLeader, gatesGreen, hooked, `hooks: configure: exec: command: ["configure"]`,
		`recovering: {member: name: string, group: size: int, when: member.name == "db-0", exec: command: ["size", "\(group.size)"]}`)
	// Git names no namespace, and has a member more than the cluster.
	grown := strings.NewReplacer("replicas: 2\n  serviceName", "replicas: 3\n  serviceName", ", namespace: $NS", "").Replace(members)
	checked := checkPolicy(h, 0, grouped(rules, grown), "--target-namespace", "$NS")
	checked.Says("  db-0\n    healthy     true\n    leader      false: ", "  db-whole\n", "  db-bare\n", "gate green  true", "leader: db-1\n1 group passed")
	p.wantRan(h, "size:4@db-0")
	h.WantAbsent("namespace/$NS-sync")

	// A Sync gives the path and the namespace, and says as whom the calls are made.
	fromSync := func(exit int, more string) *testsync.Process {
		manifest := "{apiVersion: gitops-ops.dev/v1alpha1, kind: Sync, metadata: {name: app}, spec: {path: deploy, targetNamespace: $NS" + more + "}}"
		name := filepath.Join(t.TempDir(), "sync.yaml")
		h.Must(os.WriteFile(name, []byte(h.Expand(manifest)), 0o600))
		return checkPolicy(h, exit, files{"deploy/policy.cue": rules, "deploy/all.yaml": grown}, "-f", name)
	}
	fromSync(0, "").Says("leader: db-1")
	fromSync(1, ", serviceAccountName: powerless").Says("its pods cannot be listed", "powerless")

	p.set(func() { p.leader, p.status = "", "red" })
	checkPolicy(h, 1, grouped(rules, members)).Says("FAIL: the check leader is true on no member", "note: the gate green is closed now")
	checkPolicy(h, 1, grouped(rules, statefulSet("db-new", "1", 3))).Says("no pod of it runs")
	checkPolicy(h, 2, grouped(policy(), members)).Says("no group has a member")
}

func TestPolicyCheckAsksAnOperatorsPodsAndComparesTheirVoters(t *testing.T) {
	h := setUp(t)
	h.Must(h.Cluster.ServePods(h.NS, testcluster.PodPrograms{HTTP: func(*corev1.Pod, int) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"voters": 3}`) })
	}}))
	runBeforeAnySync(h, 2, barePod("made-a", "1"), barePod("made-b", "1"))
	sized := func(size int) files {
		return grouped(group(`owner: match: kind: "Widget"`, `voters: {http: port: 80, value: path: "voters"}`,
			fmt.Sprintf(`members: [{match: labels: app: "db", voter: true, size: %d}]`, size)), widgetDefinition, widget("db", ""))
	}
	checkPolicy(h, 0, sized(3)).Says("  made-b\n    voters  3\n", "is not asked: it has no pod")
	checkPolicy(h, 1, sized(2)).Says("the system counts 3 voters, says made-a, and the group has 2")
}

// Guarantee: Secrecy.
func TestPolicyCheckQuotesWhyACheckCannotWorkAndNoSecret(t *testing.T) {
	h := setUp(t)
	leaf := testpki.Root("root", testpki.Options{}).Leaf("db", testpki.Options{})
	pair, err := tls.X509KeyPair([]byte(leaf.PEM), []byte(leaf.KeyPEM))
	h.Must(err)
	h.Must(h.Cluster.ServePods(h.NS, testcluster.PodPrograms{
		HTTP: func(_ *corev1.Pod, port int) http.Handler {
			if port != 443 {
				return nil
			}
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"healthy": true}`) })
		},
		TLS: func(*corev1.Pod, int) *tls.Config { return &tls.Config{Certificates: []tls.Certificate{pair}} },
		// As redis-cli does, it ends with 0 after an error.
		Exec: func(_ context.Context, _ *corev1.Pod, _ string, _ []string, stdout, _ io.Writer) int {
			fmt.Fprint(stdout, "NOAUTH Authentication required.\x1b[2J canary-mounted canary-live\n")
			return 0
		},
	}))
	db := statefulSet("db", "1", 3, "    volumes: [{name: login, secret: {secretName: mounted}}]")
	runBeforeAnySync(h, 3, secret("mounted", "stringData: {a: canary-mounted}"), secret("own", "stringData: {a: canary-live}"), db)
	check := func(exit int, healthy string) *testsync.Process {
		return checkPolicy(h, exit, grouped(voters("healthy: "+healthy), db, secret("own", "stringData: {a: canary-next}")))
	}
	noAuth := check(1, `{exec: command: ["info"], parse: "kv", expect: loading: 0}`)
	noAuth.Says("FAIL: the check healthy is true on no member; db-0: down: loading is missing, want 0; the reply is: NOAUTH Authentication required.")
	wantUnsaid(h, noAuth, "canary", "\x1b")
	check(1, `http: port: 443`).Says("the server may want TLS")
	check(1, `http: port: 444`).Says("the port may be wrong, or the server may not listen on loopback")
	check(0, `http: {port: 443, tls: insecureSkipVerify: true}`)
}

func TestDiffLiveNamesTheLeaderOnlyWhereItsCheckWorks(t *testing.T) {
	h := setUp(t)
	p := serveProgram(h)
	p.set(func() { p.leader = "db-1" })
	rules := voters(asksHealth, asksLeader)
	h.Commit(grouped(rules, statefulSet("db", "1", 3)))
	h.Sync(0)

	h.Commit(grouped(rules, statefulSet("db", "2", 3)))
	diffLiveText(h).Says("restart db-2, db-0, db-1 of the group db; 1 at a time; the leader last (now db-1)")
	wantUnsaid(h, h.Run(1, "diff", h.Clone(), "--base", "HEAD~").Says("followers first, if the check \"leader\" works"), "the leader last")

	reader := *h
	var err error
	reader.Kubeconfig, _, err = h.Cluster.User(h.NS + "-reader")
	h.Must(err)
	h.Kubectl("create", "clusterrole", "$NS", "--verb=get,list,patch", "--resource=leases.coordination.k8s.io,secrets,statefulsets.apps,pods")
	h.Kubectl("create", "clusterrolebinding", "$NS", "--clusterrole=$NS", "--user=$NS-reader")
	h.Eventually(func() string {
		if reader.Command("status", h.Name).Run() != nil {
			return "the reader's role is not yet in force"
		}
		return ""
	})
	const noRights = "the check leader was not tried, for want of rights"
	wantUnsaid(h, diffLiveText(&reader).Says(noRights), "the leader last", "Warnings")
	reader.Run(1, "policy", "check", h.Clone()).Says(noRights)

	h.Commit(grouped(voters(asksHealth, `leader: {http: port: 80, expect: role: "primary"}`), statefulSet("db", "2", 3)))
	wantUnsaid(h, diffLiveText(h).Says("Warnings", "group db: the check leader gets no usable answer; db-0: down: role is missing"), "the leader last")

	// A group that the change leaves alone is not asked.
	h.Commit(grouped(voters(`healthy: exec: command: ["ask"]`), statefulSet("db", "1", 3), configMap("new", "a")))
	diffLiveText(h)
	p.wantRan(h, "")
}

func TestAPullRequestRunsNoCommandOfItsOwnThroughDiff(t *testing.T) {
	h := setUp(t)
	p := serveProgram(h)
	p.set(func() { p.leader, p.status = "db-1", "private" })
	const accepted = `healthy: {exec: command: ["accepted"], parse: "text", expect: !~"bad"}`
	h.Commit(grouped(voters(accepted, hooked), statefulSet("db", "1", 3), barePod("other", "1")))
	h.Sync(0)
	ranSince := func(mark int) string {
		return strings.Join(slices.Sorted(slices.Values(p.ran()[mark:])), " ")
	}

	// It adds a command, passes a hook off as a check, takes another pod in, and would have a reply quoted.
	rules := group(`members: [{match: name: "other"}, {match: name: "db", voter: true}]`, accepted, asksLeader, gatesGreen,
		`gates: own: exec: command: ["own"]`, `recovering: exec: command: ["pre"]`)
	h.Commit(grouped(rules, statefulSet("db", "2", 3), barePod("other", "1")))
	for _, run := range []struct{ env, args []string }{
		{args: []string{"--head", "HEAD"}}, {env: []string{"GITLAB_CI=true"}}, {env: []string{"CI=true"}}, {args: []string{"--comment"}},
	} {
		job, mark, exit := *h, len(p.ran()), 1
		job.Env = run.env
		if slices.Contains(run.args, "--comment") {
			exit = 2 // there is no pull request to comment on
		}
		diff := job.Run(exit, append([]string{"diff", h.Clone(), "--live", "--name", h.Name}, run.args...)...)
		diff.Says("the leader last (now db-1)", "the gate own was not tried", "the check recovering was not tried", "the check healthy was not tried on 1 member")
		wantUnsaid(h, diff.Says("the gate green is closed now"), "private")
		if got := ranSince(mark); got != "accepted@db-0 accepted@db-1 accepted@db-2" {
			t.Errorf("with %v the members ran %q", run, got)
		}
	}

	mark := len(p.ran())
	wantUnsaid(h, diffLiveText(h).Says("private"), "not tried")
	if got := ranSince(mark); !strings.Contains(got, "own@db-0") {
		t.Errorf("on a person's own work tree the members ran %q", got)
	}
}
