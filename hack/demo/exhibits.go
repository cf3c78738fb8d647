package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
)

// exhibitPolicy serves the three Syncs that give the page something to show.
const exhibitPolicy = `package policy

groups: queue: {members: [{match: {kind: "StatefulSet", name: "queue"}, voter: true}], stableFor: "1s"}

groups: payments: {
	members: [{match: {kind: "StatefulSet", name: "payments"}}]
	stableFor: "1s"
	gates: drained: http: {port: 8080, path: "/drained"}
}
trust: payments: {bundle: {kind: "Secret", name: "payments-tls"}, leaves: [{name: "payments-tls"}]}
`

const exhibitClaim = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: invoices, namespace: reports}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
`

var exhibits = []string{"queue", "payments", "reports"}

func exhibitWorkload(name, tag, volumes string) []byte {
	return fmt.Appendf(nil, `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: %[1]s, namespace: %[1]s}
spec:
  replicas: 3
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: main, image: "registry.example.com/%[1]s:%[2]s"}]
      volumes: [%[3]s]
`, name, tag, volumes)
}

func exhibitCertificates(rootName string) []byte {
	root := testpki.Root(rootName, testpki.Options{})
	leaf := root.Leaf("payments", testpki.Options{})
	return fmt.Appendf(nil, "apiVersion: v1\nkind: Secret\nmetadata: {name: payments-tls, namespace: payments}\n"+
		"stringData:\n  ca.crt: %q\n  tls.crt: %q\n  tls.key: %q\n", root.PEM, leaf.PEM, leaf.KeyPEM)
}

// setUpExhibits leaves a controller running three Syncs: a stuck roll, a rotation and a held prune.
func (s *stage) setUpExhibits() {
	s.console.heading("Something to look at")
	s.note("A controller now runs three more Syncs, and a commit gets each of them stuck.")
	s.write("more/policy.cue", []byte(exhibitPolicy))
	var syncs []byte
	for _, name := range exhibits {
		s.write("more/"+name+"/namespace.yaml", []byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: "+name+"}\n"))
		syncs = fmt.Appendf(syncs, "---\napiVersion: gitops-ops.dev/v1alpha1\nkind: Sync\nmetadata: {name: %[1]s, namespace: gitops-ops-system}\n"+
			"spec: {git: {url: %[2]q}, path: more/%[1]s, interval: 1s, timeout: 20s}\n", name, s.repository.URL())
	}
	s.write("more/queue/queue.yaml", exhibitWorkload("queue", "3.1", ""))
	s.write("more/payments/payments.yaml", exhibitWorkload("payments", "1.8", "{name: tls, secret: {secretName: payments-tls}}"))
	s.write("more/payments/tls.yaml", exhibitCertificates("payments-2026"))
	s.write("more/reports/invoices.yaml", []byte(exhibitClaim))
	s.commit("Add the queue, payments and reports")
	s.run(gitopsOps("install", "--crds-only"), outcome{says: []string{"the cluster serves Syncs"}})
	s.startQuietly(gitopsOps("controller", "--metrics-addr=0", "--health-addr=0", "--receiver-addr=0"))
	if s.err == nil {
		s.err = os.WriteFile(s.path("home", "syncs.yaml"), syncs, 0o600)
	}
	s.run(command{"kubectl", []string{"apply", "-f", "syncs.yaml"}}, outcome{says: []string{"reports created"}})
	for _, name := range exhibits {
		s.runUntil(gitopsOps("status", name), outcome{says: []string{"Ready " + name}})
	}

	s.write("more/queue/queue.yaml", exhibitWorkload("queue", "missing", ""))
	s.write("more/payments/tls.yaml", exhibitCertificates("payments-2027"))
	s.write("more/reports/invoices.yaml", []byte("# The invoices have moved to the archive.\n"))
	s.commit("Upgrade the queue, rotate a root, and drop the invoices")
	for name, text := range map[string]string{"queue": "ImagePullBackOff", "payments": "distribute", "reports": "held prune:"} {
		s.runUntil(gitopsOps("status", name), outcome{exit: 1, says: []string{text}})
	}
}

// startPage returns the page's address.
func (s *stage) startPage() string {
	stdout := s.startQuietly(gitopsOps("ui"))
	if s.err != nil {
		return ""
	}
	var address string
	address, s.err = stdout.ReadString('\n')
	return strings.TrimSpace(address)
}

// startQuietly runs a command until the demo ends, and shows none of its output.
func (s *stage) startQuietly(c command) (stdout *bufio.Reader) {
	if s.err != nil {
		return nil
	}
	s.console.command(c.String() + " &")
	cmd := s.prepare(s.ctx, c)
	pipe, err := cmd.StdoutPipe()
	if s.err = errors.Join(err, cmd.Start()); s.err == nil {
		s.quiet = append(s.quiet, cmd)
	}
	return bufio.NewReader(pipe)
}
