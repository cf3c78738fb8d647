package policy

import (
	"crypto/x509"
	"fmt"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
)

func bundleOf(roots string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: roots, namespace: shop}, data: {ca.crt: %q}}\n", roots)
}

func leafOf(certificate, key string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: shop}, stringData: {tls.crt: %q, tls.key: %q}}\n", certificate, key)
}

func mounting(name string, volumes ...string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: shop}, spec: {template: {spec: {volumes: [%s]}}}}\n",
		name, strings.Join(volumes, ", "))
}

const theRoots, theLeaf = "{configMap: {name: roots}}", "{secret: {secretName: tls}}"

// oneDomain wraps the settings of a domain, which begin on line 2.
func oneDomain(body string) string {
	return `trust: d: {bundle: {kind: "ConfigMap", name: "roots"}, leaves: [{name: "tls"}]` + "\n" + body + "\n}"
}

func TestMaterialOfEachAlgorithmPassesAlsoThroughAnIntermediate(t *testing.T) {
	for _, algorithm := range []x509.PublicKeyAlgorithm{x509.RSA, x509.ECDSA, x509.Ed25519} {
		options := testpki.Options{Algorithm: algorithm}
		root := testpki.Root("root", options)
		leaf := root.Intermediate("middle", options).Leaf("leaf", options)
		objects := bundleOf(root.PEM) + leafOf(leaf.PEM, leaf.KeyPEM) + mounting("web", theRoots, theLeaf)
		wantLines(t, scenario{repository: oneDomain(""), objects: objects}.violations(t))
	}
}

func TestBadMaterialInGitIsDeniedByItsSubjectAndNeverQuoted(t *testing.T) {
	root, namesake := testpki.Root("root", testpki.Options{}), testpki.Root("root", testpki.Options{})
	leaf, orphan := root.Leaf("leaf", testpki.Options{}), root.Intermediate("middle", testpki.Options{}).Leaf("orphan", testpki.Options{})
	alone, _, _ := strings.Cut(orphan.PEM, "\n-----BEGIN")
	good := leafOf(leaf.PEM, leaf.KeyPEM)
	for objects, want := range map[string]string{
		bundleOf(namesake.PEM) + good:                        `"CN=leaf" (…), issued by "CN=root", chains to no root in ConfigMap/shop/roots; a root there has that name but did not sign it, so issue the certificate again from that root`,
		bundleOf(root.PEM) + leafOf(alone, orphan.KeyPEM):    `"CN=orphan" (…), issued by "CN=middle", chains to no root in ConfigMap/shop/roots`,
		bundleOf(root.PEM) + leafOf(leaf.PEM, root.KeyPEM):   `tls.key is not the key of "CN=leaf" (…)`,
		bundleOf(root.PEM) + leafOf(leaf.KeyPEM, leaf.PEM):   "tls.crt has a block, number 1, that is no certificate",
		bundleOf("") + good:                                  "ca.crt holds no certificate",
		bundleOf(root.PEM+namesake.PEM[:100]) + good:         "ca.crt has a damaged or truncated PEM block",
		bundleOf(strings.Replace(root.PEM, "MII", "AII", 1)): "ca.crt has a certificate, number 1, that does not parse",
	} {
		wantLines(t, scenario{repository: oneDomain(""), objects: objects}.violations(t), "deny policy.cue:1: "+want)
	}
}

func TestRolesFollowFromWhatAWorkloadReadsUnlessTheyAreListed(t *testing.T) {
	objects := mounting("peer", theRoots, theLeaf) + mounting("client", theRoots) + mounting("server", theLeaf) + mounting("other")
	for settings, want := range map[string][]string{
		"":                              {"peer trusts roots, presents 1", "client trusts roots, presents 0", "server trusts , presents 1"},
		`verifiers: [{name: "server"}]`: {"peer trusts , presents 1", "server trusts tls, presents 1"},
		`presenters: [{name: "peer"}]`:  {"peer trusts roots, presents 1", "client trusts roots, presents 0"},
	} {
		var roles []string
		for _, decision := range (scenario{repository: oneDomain(settings), objects: objects}).run(t).Decisions {
			for _, role := range decision.Trust {
				roles = append(roles, fmt.Sprintf("%s trusts %s, presents %d", decision.Object.ID().Name, role.Roots.Name, len(role.Leaves)))
			}
		}
		wantLines(t, roles, want...)
	}
	wantLines(t, scenario{repository: oneDomain(`verifiers: [{name: "other" | "peer"}]`), objects: objects}.violations(t), "deny policy.cue:1: it is listed as a verifier…")
	for _, field := range []string{"verifiers", "presenters", "inject"} {
		wantLines(t, scenario{repository: oneDomain(field + `: [{name: "peeer"}]`), objects: objects}.violations(t), "deny policy.cue:2: "+field+" … matches nothing…")
	}
}

func TestWhatWouldRotateInNoStagesIsDenied(t *testing.T) {
	root := testpki.Root("root", testpki.Options{})
	leaf := root.Leaf("leaf", testpki.Options{})
	shared := strings.Replace(leafOf(leaf.PEM, leaf.KeyPEM), "stringData: {", fmt.Sprintf("stringData: {ca.crt: %q, ", root.PEM), 1)
	wantLines(t, scenario{repository: `trust: d: bundle: name: "tls"`, objects: shared + mounting("web", theLeaf)}.violations(t), "deny policy.cue:1: "+policydata.UnlistedLeaf)
	wantLines(t, scenario{
		repository: `trust: d: {bundle: name: =~"^tls", leaves: [{name: =~"^tls"}]}`,
		objects:    shared + mounting("web", theLeaf), previous: mounting("web", "{secret: {secretName: tls-old}}"),
	}.violations(t), "deny policy.cue:1: it changes before the domain's workloads are pinned…")
}

func TestAMistakeInADomainIsAnErrorWithItsLine(t *testing.T) {
	for source, want := range map[string]string{
		oneDomain(`minOverlap: "1 day"`):    `policy.cue:2: minOverlap must be a duration…`,
		oneDomain(`minOverlp: "1h"`):        `policy.cue:2: unknown field "minOverlp"…`,
		oneDomain(`retire: "never"`):        `policy.cue:2: …retire…`,
		"\ntrust: d: leaves: []":            `policy.cue:2: the trust domain "d" has no bundle`,
		"\ntrust: d: bundle: key: \"a\"":    `policy.cue:2: bundle needs a name`,
		"\ntrust: \"a b\": bundle: name: _": `policy.cue:2: the name of a trust domain…`,
		oneRule("\nrestartOn: \"all\""):     `policy.cue:2: …restartOn…`,
	} {
		wantLines(t, loadProblems(t, sources(source, "")), want)
	}
	wantLines(t, warnings(scenario{repository: oneDomain("")}.run(t)), `policy.cue:1: the trust domain "d" has no user in this sync, so it protects nothing`)
}
