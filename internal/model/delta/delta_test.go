package delta_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
)

func compare(t *testing.T, before, after string, secrets ...object.Object) (text string) {
	t.Helper()
	var versions [2]delta.Version
	for i, manifest := range []string{before, after} {
		if err := yaml.Unmarshal([]byte(manifest), &versions[i].Content); err != nil {
			t.Fatal(err)
		}
	}
	for _, edit := range delta.Compare(versions[0], versions[1], object.NewCopyRedactor(secrets...)) {
		text += edit.Path + ":"
		for _, line := range edit.Lines {
			text += " " + string(line.Op) + line.Text
		}
		text += ";"
	}
	return text
}

func TestAnEditIsOfMeaning(t *testing.T) {
	for name, c := range map[string][3]string{
		"a null is an absent field":       {`{a: 1, b: null, metadata: {labels: {}}}`, `{a: 1.0, metadata: {}}`, ""},
		"an empty selector is not absent": {`{a: 1}`, `{a: 1, selector: {}}`, "selector: +{};"},
		"a number is not its text":        {`{a: 1, b: "yes"}`, `{a: "1", b: true}`, `a: -1 +"1";b: -"yes" +true;`},
		"a map is not a list":             {`{a: {}}`, `{a: []}`, "a: -{} +[];"},
		"mounts pair by path":             {`{m: [{name: a, mountPath: /a}]}`, `{m: [{name: b, mountPath: /a}]}`, "m[mountPath=/a].name: -a +b;"},
		"ports may differ by protocol": {
			`{p: [{port: 53, protocol: UDP}, {port: 53}]}`, `{p: [{port: 53, protocol: UDP, name: u}, {port: 53}]}`, "p[port=53,protocol=UDP].name: +u;",
		},
		"items with no key pair by content": {`{r: [{v: [get]}, {v: [list]}]}`, `{r: [{v: [put]}, {v: [get]}, {v: [list]}]}`, "r: +- v: +  - put  - v:    - get  - v:    - list;"},
		"a script diffs by line":            {`{c: [sh, "a\nb"]}`, `{c: [sh, "a\nc"]}`, "c[1]:  a -b +c;"},
		"a script's Secret hides no more": {
			`{s: "kind: Secret\ndata:\n  a: b\nEOF\necho"}`, `{s: "kind: Secret\ndata:\n  a: c\nEOF\nrm"}`, "s:  (2 unchanged)    (hidden)  EOF -echo +rm;",
		},
		"a text gains its second line": {`{a: "<p>\n"}`, `{a: "<p>\nb\n"}`, "a:  <p> +b;"},
		"a final newline is a change":  {`{a: "x\ny"}`, `{a: "x\ny\n"}`, "a: !(only the white space at its ends has changed);"},
		"long binary data is summed":   {`{}`, `{a: ` + strings.Repeat("////", 50) + `}`, "a: +(150 bytes, SHA-256 "},
	} {
		got := compare(t, c[0], c[1])
		hasUnwantedEdit := c[2] == "" && got != ""
		if !strings.HasPrefix(got, c[2]) || hasUnwantedEdit {
			t.Errorf("%s: got %q, want %q", name, got, c[2])
		}
	}
}

func TestACertificateIsDescribedWhereverItIs(t *testing.T) {
	leaf := testpki.Root("root", testpki.Options{}).Leaf("leaf", testpki.Options{Hosts: []string{"a.example.com"}})
	described := regexp.MustCompile(`\(certificate "CN=leaf" \(\w{8}\), issuer "CN=root", expires \d{4}-\d\d-\d\d, ` +
		`for a.example.com, usages clientAuth serverAuth digitalSignature\)`)
	encoded := base64.StdEncoding.EncodeToString([]byte(leaf.PEM))
	for _, manifest := range []string{
		fmt.Sprintf(`{caBundle: %s}`, encoded),
		fmt.Sprintf(`{config: %q}`, "tls:\n  "+strings.ReplaceAll(leaf.PEM+leaf.KeyPEM, "\n", "\n  ")),
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, data: {tls.crt: %s}}`, encoded),
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, stringData: {both.pem: %q}}`, leaf.PEM+leaf.KeyPEM),
	} {
		if got := compare(t, "null", manifest); !described.MatchString(got) || strings.Contains(got, "BEGIN") || strings.Contains(got, strings.Split(leaf.KeyPEM, "\n")[1]) {
			t.Errorf("%.40s is shown as %s", manifest, got)
		}
	}
}

// Guarantee: Secrecy.
func TestASecretsValueIsShownNowhere(t *testing.T) {
	known := object.Object{Content: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"a": "canary-known"}}}
	for _, manifest := range []string{
		`{apiVersion: v1, kind: Secret, stringData: {a: canary}}`,
		`{apiVersion: v1, kind: Secret, data: {a: Y2FuYXJ5}}`,
		`{apiVersion: v1, kind: Secret, stringdata: {a: canary}, data: [{name: canary}, canary], string: canary}`,
		`{kind: Object, spec: {manifest: {kind: Secret, stringData: {a: canary}}}}`,
		`{kind: K, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: canary}}}`,
		`{kind: K, patch: "kind: Secret\nstringData:\n  a: canary\n"}`,
		`{kind: K, copy: '"{\"kind\":\"Secret\",\"data\":{\"a\":\"canary\"}}"'}`,
		`{kind: K, url: "postgres://me:canary-known@db", env: [{name: canary-known}], encoded: Y2FuYXJ5LWtub3du}`,
		`{kind: K, canary-known: 1}`,
		`{kind: secret, stringData: {a: canary}}`,
		`{kind: Secret, metadata: {annotations: {copy: '{"stringData": {"a": "canary"}}'}}}`,
		`{kind: K, copy: "{\n\"kind\": \"Secret\",\n\"data\": {\n\"a\": \"canary\"\n}}"}`,
		`{kind: K, basic: Y2FuYXJ5OmNhbmFyeS1rbm93bg==}`,
	} {
		for _, got := range []string{compare(t, "null", manifest, known), compare(t, manifest, "{kind: K, data: [{name: b}], env: [{name: b}]}", known)} {
			if strings.Contains(got, "canary") || strings.Contains(got, "Y2FuYXJ5") || got == "" {
				t.Errorf("%s is shown as %q", manifest, got)
			}
		}
	}
}

func TestAnOrdinaryWordIsShownThoughASecretHasItToo(t *testing.T) {
	values := map[string]any{"user": "postgres", "ssl": "false", "config": "{\n  \"receivers\": [\n  ],\n}"}
	known := object.Object{Content: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": values}}
	if got := compare(t, `{image: "postgres:16", a: true}`, `{image: "postgres:17", a: false, b: '"receivers": ['}`, known); strings.Contains(got, "redacted") {
		t.Errorf("got %s", got)
	}
}
