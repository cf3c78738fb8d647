package starter_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"cuelang.org/go/cue/format"
	"github.com/google/go-cmp/cmp"

	"github.com/gitops-ops/gitops-ops/internal/authoring/starter"
	"github.com/gitops-ops/gitops-ops/internal/authoring/vet"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
)

// workload has one container, whose fields are given, and mounts the named Secrets.
func workload(kind, name string, replicas int, container string, secrets ...string) string {
	var volumes []string
	for _, secret := range secrets {
		volumes = append(volumes, fmt.Sprintf("{name: %[1]s, secret: {secretName: %[1]s}}", secret))
	}
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {replicas: %d, template: {
  metadata: {labels: {app: %[2]s, ceph_daemon_id: a}}, spec: {containers: [{name: main, %[4]s}], volumes: [%s]}}}}`,
		kind, name, replicas, container, strings.Join(volumes, ", "))
}

func secret(name string, root, leaf *testpki.Issued) string {
	var keys []string
	if root != nil {
		keys = append(keys, fmt.Sprintf("ca.crt: %q", root.PEM))
	}
	if leaf != nil {
		keys = append(keys, fmt.Sprintf("tls.crt: %q, tls.key: %q", leaf.PEM, leaf.KeyPEM))
	}
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s}}", name, strings.Join(keys, ", "))
}

func certificate(name, spec string) string {
	return fmt.Sprintf("{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: %[1]s}, spec: {secretName: %[1]s, issuerRef: {name: own}, %s}}", name, spec)
}

const (
	etcd       = `image: "registry.example:5000/coreos/etcd:v3.5@sha256:00", args: ["--listen-client-urls=http://0.0.0.0:2379"]`
	app        = `image: "app:1"`
	service    = `{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: api}}}`
	apiService = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: %s}, spec: {insecureSkipTLSVerify: true, service: {namespace: default, name: api}}}`
	webhook    = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard, annotations: {%s}},
  webhooks: [{name: a.b.c, clientConfig: {service: {namespace: default, name: api}}}]}`
)

func repository(objects ...string) fstest.MapFS {
	return fstest.MapFS{"apps/objects.yaml": {Data: []byte(strings.Join(objects, "\n---\n"))}}
}

func write(t *testing.T, files fstest.MapFS) (text string, findings []string) {
	t.Helper()
	written, err := starter.Write(t.Context(), policy.Sources{Repository: files, Path: "apps"}, revision.Read)
	if err != nil {
		t.Fatal(err)
	}
	for _, finding := range written.Findings {
		if finding.IsOfLibrary {
			continue
		}
		findings = append(findings, map[bool]string{true: "", false: "// "}[finding.Active]+finding.What)
	}
	return string(written.Text), findings
}

func check(t *testing.T, files fstest.MapFS, text string) vet.Findings {
	t.Helper()
	if formatted, err := format.Source([]byte(text)); err != nil || string(formatted) != text {
		t.Errorf("cue fmt would change it (%v):\n%s", err, cmp.Diff(text, string(formatted)))
	}
	files["apps/policy.cue"] = &fstest.MapFile{Data: []byte(text)}
	return vet.Check(t.Context(), policy.Sources{Repository: files, Path: "apps"}, "", inputs.Gathered{})
}

func wantClean(t *testing.T, files fstest.MapFS, text string) {
	t.Helper()
	if found := check(t, files, text); len(found.Errors)+len(found.Warnings)+len(found.Denied) > 0 {
		t.Errorf("errors %v, warnings %v and denials %v of\n%s", found.Errors, found.Warnings, found.Denied, text)
	}
}

func uncommented(text string) string {
	return regexp.MustCompile(`(?m)^//([^ \n])`).ReplaceAllString(text, "$1")
}

func TestWhatIsRecognisedPassesAsWrittenAndOnceUncommented(t *testing.T) {
	root, other := testpki.Root("root", testpki.Options{}), testpki.Root("other", testpki.Options{})
	leaf := root.Leaf("leaf", testpki.Options{})
	for name, c := range map[string]struct{ objects, findings, holds []string }{
		"etcd on plain HTTP is sure, and so is its domain": {
			[]string{workload("StatefulSet", "db", 3, etcd, "db-tls"), secret("db-tls", root, leaf)},
			[]string{`group "db": etcd`, `trust domain "db-tls": certificates from git`},
			[]string{"\ngroups: db: presets.Etcd & {", `{kind: "StatefulSet", name: "db"}`, "costs one ordered roll", "\ntrust: \"db-tls\": {"},
		},
		"etcd with TLS, another port or too few voters is not, and each is its own group": {
			[]string{
				workload("StatefulSet", "secure", 3, strings.Replace(etcd, "http:", "https:", 1)),
				workload("StatefulSet", "presets", 3, etcd+", ports: [{name: client, containerPort: 4001}]"),
				workload("StatefulSet", "alone", 1, etcd),
			},
			[]string{`// group "secure": etcd`, `// group "presets": etcd`, `// group "alone": etcd`},
			[]string{"#port: 4001", "allowDowntime"},
		},
		"every other preset is a guess": {
			[]string{
				workload("StatefulSet", "data", 2, `image: opensearchproject/opensearch, env: [{name: node.roles, value: data}]`),
				workload("StatefulSet", "managers", 3, `image: opensearchproject/opensearch`),
				workload("StatefulSet", "brokers", 3, `image: apache/kafka, env: [{name: KAFKA_PROCESS_ROLES, value: broker}]`),
				workload("Deployment", "mon-a", 1, `image: quay.io/ceph/ceph, command: [ceph-mon]`),
				workload("Deployment", "osd", 1, `image: quay.io/ceph/ceph, command: [ceph-osd]`),
				workload("StatefulSet", "zk", 3, `image: zookeeper`),
				workload("StatefulSet", "cache", 3, `image: redis, ports: [{containerPort: 26379}]`),
				workload("StatefulSet", "pg", 2, `image: own, env: [{name: PATRONI_SCOPE, value: pg}]`),
				workload("StatefulSet", "plain", 2, `image: redis`),
				workload("Deployment", "exporter", 2, `image: kafka-exporter`),
				`{apiVersion: opensearch.opster.io/v1, kind: OpenSearchCluster, metadata: {name: logs}}`,
			},
			[]string{
				`// group "opensearch": OpenSearch`, `// group "brokers": Kafka`, `// group "mon-a": Ceph's monitors`, `// group "zk": ZooKeeper`,
				`// group "cache": Redis`, `// group "pg": Patroni`, `// group "plain": no preset`, `// group "logs": OpenSearch under its operator`,
			},
			[]string{`name: "data"}, voter: false`, `name: "managers"}, voter: true`, `name: "brokers"}, voter: false`},
		},
		"Secrets of one root are one domain, whose roll would have no order": {
			[]string{
				workload("Deployment", "api", 2, app, "api-tls"), workload("Deployment", "web", 2, app, "web-tls-2b4c5d6f7g", "roots"), service, fmt.Sprintf(webhook, ""),
				secret("api-tls", root, leaf), secret("web-tls-2b4c5d6f7g", nil, leaf), secret("roots", root, nil), secret("ingress", other, other.Leaf("a", testpki.Options{})),
			},
			[]string{`// trust domain "roots": certificates from git`},
			[]string{`name: =~"^web-tls-[a-z0-9]{10}$"`, "verifiers: [", `inject: [{kind: "ValidatingWebhookConfiguration", name: "guard"}]`},
		},
		"Certificates of one issuer are one domain, and their injector is left alone": {
			[]string{
				workload("Deployment", "api", 2, app, "a"), workload("Deployment", "web", 2, app, "b", "ca"), service,
				fmt.Sprintf(webhook, "cert-manager.io/inject-ca-from: default/a"), certificate("a", ""), certificate("b", ""), certificate("ca", "isCA: true"),
			},
			[]string{`// trust domain "a": certificates from cert-manager`},
			[]string{"{kind: \"Secret\", name: \"b\"},\n//\t]", "name: \"web\"},\n//\t]\n//}"},
		},
		"an aggregated API server gets one rule": {
			[]string{workload("Deployment", "api", 2, app), workload("Deployment", "web", 2, app), service, fmt.Sprintf(apiService, "v1.a.b"), fmt.Sprintf(apiService, "v2.a.b")},
			[]string{`rule "api-restarts": an aggregated API server`},
			[]string{"presets.AggregatedAPIServer"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := repository(c.objects...)
			text, findings := write(t, files)
			if diff := cmp.Diff(c.findings, findings); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			for _, part := range c.holds {
				if !strings.Contains(text, part) {
					t.Errorf("no %q in\n%s", part, text)
				}
			}
			if strings.Contains(text, "BEGIN") {
				t.Errorf("it holds a Secret's value:\n%s", text)
			}
			wantClean(t, files, text)
			wantClean(t, files, uncommented(text))
		})
	}
}

func TestWhatWouldBeDeniedIsCommentedOutWithTheReason(t *testing.T) {
	stranger := testpki.Root("other", testpki.Options{}).Leaf("leaf", testpki.Options{})
	files := repository(workload("StatefulSet", "db", 3, etcd, "tls"), secret("tls", testpki.Root("root", testpki.Options{}), stranger))
	text, findings := write(t, files)
	if diff := cmp.Diff([]string{`group "db": etcd`, `// trust domain "tls": certificates from git`}, findings); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	if !strings.Contains(strings.ReplaceAll(text, "\n//", ""), "chains to no root") {
		t.Errorf("no reason in\n%s", text)
	}
	wantClean(t, files, text)
}

func TestWhatThePolicyAboveDeclaresIsNotDeclaredAgain(t *testing.T) {
	files := repository(workload("StatefulSet", "a", 3, etcd), workload("StatefulSet", "b", 3, etcd))
	files["policy.cue"] = &fstest.MapFile{Data: []byte(`package policy, groups: b: members: [{match: name: "a"}]`)}
	text, findings := write(t, files)
	if diff := cmp.Diff([]string{`group "b-2": etcd`}, findings); diff != "" {
		t.Errorf("findings (-want +got):\n%s", diff)
	}
	wantClean(t, files, text)
}

func TestAnOddNameBecomesNeitherCodeNorAControlSequence(t *testing.T) {
	files := fstest.MapFS{"apps/a\nonError: 1\x1b[2J.yaml": {Data: []byte(workload("StatefulSet", `"if\"\\(x)\e[2J\nrules: 1"`, 3, etcd))}}
	text, findings := write(t, files)
	if len(findings) != 1 || strings.Contains(text+findings[0], "\x1b") {
		t.Errorf("found %q, and wrote %q", findings, text)
	}
	wantClean(t, files, text)
}

func TestTheRulesOfTheLibraryThatApplyAndPassAreOffered(t *testing.T) {
	offered := func(files fstest.MapFS) []string {
		text, _ := write(t, files)
		wantClean(t, files, text)
		return regexp.MustCompile(`presets\..*`).FindAllString(text, -1)
	}
	labelled := strings.Replace(workload("Deployment", "api", 1, app), "{name: api}", "{name: api, labels: {team: a}}", 1)
	files := repository(labelled, service)
	want := []string{
		"presets.PinnedImages", "presets.PodSecurityBaseline", "presets.DisruptionBudgets", "presets.ServiceSelectors",
		`presets.AllowedRegistries & {#registries: ["docker.io"]}`, `presets.RequiredLabels & {#labels: ["team"], pod: _}`,
	}
	if diff := cmp.Diff(want, offered(files)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	files = repository(workload("Deployment", "web", 2, `image: "web:latest", securityContext: {privileged: true}`), service)
	files["policy.cue"] = &fstest.MapFile{Data: []byte(`package policy, rules: "allowed-registries": prune: false`)}
	if got := offered(files); len(got) > 0 {
		t.Errorf("offered %q, which the folder fails or has already", got)
	}
}
