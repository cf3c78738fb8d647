package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
	"github.com/gitops-ops/gitops-ops/internal/testing/testpki"
)

func TestOneBadImageIsOneRowThatLeadsToItsPod(t *testing.T) {
	l := newLab(t)
	const password, hostile = "s3cr3t-Pa55word-xyz", `<img src=x onerror="document.title='broken'">`
	l.Must(cluster.ServePods(l.NS, testcluster.PodPrograms{Log: func(*corev1.Pod, string) string {
		return "connecting to postgres://shop:" + password + "@db\n" + hostile + "\npanic: no such table: orders\n"
	}}))
	tree := func(tag string) files {
		all := files{
			"shop/api.yaml":    workload("Deployment", "api", tag, 1, "volumes: [{name: s, secret: {secretName: login}}]"),
			"shop/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: $NS}, stringData: {password: " + password + "}}",
			"shop/copy.yaml":   configMap("copy", "postgres://shop:"+password+"@db "+hostile),
			"shop/policy.cue": `package policy
rules: "after-api": {match: name: =~"^page-", after: [{name: "api"}]}
rules: history: {match: kind: "Deployment", object: spec: revisionHistoryLimit: *3 | int}`,
			"docs/a.yaml": configMap("docs", "1"),
		}
		for i := range 40 {
			all[fmt.Sprintf("shop/page-%02d.yaml", i)] = configMap(fmt.Sprintf("page-%02d", i), tag)
		}
		return all
	}
	_, address := l.startPage()
	page := l.openTab(address).visit("/").shows("h1", "No syncs yet").shows("#connection", "live").picture("empty")
	l.Commit(tree("1"))
	l.startController()
	l.addSync("shop", "timeout: 3s")
	l.addSync("docs")
	page.shows("h2", "2 of 2 ready").shows("h1", "Nothing needs a person")

	revision := l.Commit(tree("unready"))
	page.shows("#urgent", "Apply Deployment/$NS/api", "holds up 40 steps", "shop/api.yaml:1").picture("overview")
	if rows := page.eval(`() => String(document.querySelectorAll("#urgent > li, #under-way > li").length)`); rows != "1" {
		t.Errorf("there are %s rows", rows)
	}
	wantLink := "/blob/" + revision[strings.LastIndex(revision, ":")+1:] + "/shop/api.yaml#L1"
	if link := page.eval(`() => document.querySelector("#urgent .mono a").href`); !strings.HasSuffix(link, wantLink) {
		t.Errorf("the file leads to %s", link)
	}

	page.Must(page.page.Keyboard.Type(input.Slash))
	page.Must(page.page.InsertText("api:unready"))
	page.shows("#matches", "Deployment/$NS/api", "example.com/api:unready").lacks("/syncs/$NS-sync/docs").picture("search")

	page.visit("shop").shows("#plan .waiters", "ConfigMap/$NS/page-00", "and 28 more").shows("summary", "2 of 43 objects healthy").picture("plan")
	page.click("Apply Deployment").shows("pre", "shop:(redacted)@db", hostile, "no such table").lacks(password, "<img src=\"x\"").picture("step")
	page.visit("shop/objects").shows("#objects", "login").picture("objects")
	page.click("$NS/api").shows("#rules", "history adds spec.revisionHistoryLimit", "shop/policy.cue:3").picture("object")
	page.visit("shop/object?id=Secret/$NS/login").shows("pre", "password: (redacted)").lacks(password)
	page.visit("shop/object?id=ConfigMap/$NS/copy").shows("pre", "key: (redacted)").lacks(password)

	page.visit("/")
	mended := l.Commit(tree("2"))
	page.shows("h1", "Nothing needs a person")
	l.For("shop").AwaitReady(mended) // an earlier edit would be overwritten, and not repaired
	l.Kubectl("patch", "configmap/page-00", "-p", `{"data": {"key": "edited"}}`)
	page.visit("shop/history").shows(".timeline", "in force", "repaired ConfigMap/$NS/page-00", "1 restarted").lacks(password)
	page.eval(`() => { document.querySelectorAll("details")[1].open = true; return "" }`)
	page.picture("history")
}

func TestAGroupShowsItsLeaderItsMarginAndItsGates(t *testing.T) {
	l := newLab(t)
	l.Must(cluster.ServePods(l.NS, testcluster.PodPrograms{HTTP: func(pod *corev1.Pod, _ int) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"leads": %t, "lag": %d}`, pod.Name == "db-1", map[string]int{"db-0": 412}[pod.Name])
		})
	}}))
	tree := func(tag string) files {
		return files{"db/db.yaml": workload("StatefulSet", "db", tag, 3, ""), "db/policy.cue": `package policy
groups: db: {
	members: [{match: kind: "StatefulSet", voter: true}]
	stableFor: "0s"
	leader: {http: port: 80, parse: "json", expect: leads: true}
	gates: "caught-up": {http: port: 80, parse: "json", expect: lag: 0}
}`}
	}
	l.Commit(tree("1"))
	l.startController()
	l.addSync("db")
	_, address := l.startPage()
	page := l.openTab(address).visit("db/groups/db").shows("#leader", "db-1").shows("#margin", "1 to spare").shows("#updated", "3 of 3")
	l.Commit(tree("2"))
	page.shows("#members", "closed caught-up", "412").shows("#updated", "1 of 3").shows("#leader", "db-1").picture("group")
	l.Must(cluster.Sicken(t.Context(), l.NS, "statefulset.kubernetes.io/pod-name=db-2"))
	page.shows("#margin", "none to spare", "2 of 3 voters up").shows("#members", "unhealthy")
}

func TestARotationShowsItsStageAndThePodsThatHoldItUp(t *testing.T) {
	l := newLab(t)
	tree := func(rootName string) files {
		root := testpki.Root(rootName, testpki.Options{})
		leaf := root.Leaf("pay", testpki.Options{})
		return files{
			"pay/pay.yaml": workload("StatefulSet", "pay", "1", 2, "volumes: [{name: tls, secret: {secretName: tls}}]"),
			"pay/tls.yaml": fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: $NS}, stringData: {ca.crt: %q, tls.crt: %q, tls.key: %q}}",
				root.PEM, leaf.PEM, leaf.KeyPEM),
			"pay/policy.cue": `package policy
groups: pay: {members: [{match: kind: "StatefulSet"}], stableFor: "0s", gates: never: http: port: 80}
trust: pay: {bundle: {kind: "Secret", name: "tls"}, leaves: [{name: "tls"}]}`,
		}
	}
	l.Commit(tree("first"))
	l.startController()
	l.addSync("pay")
	_, address := l.startPage()
	page := l.openTab(address).visit("pay/trust/pay").shows("[aria-current=step]", "steady").shows("#message", "2 objects healthy")
	l.Commit(tree("second"))
	page.shows("[aria-current=step]", "distribute").shows("#holders", "Pod/$NS/pay-0").shows("#roots", "first", "second", "no, old")
	page.shows("main", "expires in").lacks("PRIVATE KEY").picture("trust")
}

func TestAPromotionShowsHowLongARevisionHasYetToSoak(t *testing.T) {
	l := newLab(t)
	l.startController()
	_, address := l.startPage()
	page := l.openTab(address).visit("/promotion").shows("h1", "Nothing is promoted")
	revision := l.Commit(files{"staging/a.yaml": configMap("a", "1"), "production/a.yaml": configMap("b", "1")})
	l.addSync("staging")
	l.addSync("production", "dependsOn: [{name: staging, healthyFor: 30m}]")
	page.shows(".waves > li:first-child", "staging", "at "+revision[:18]).shows(".waves > li:last-child", "production", "no revision yet")
	page.shows(".soak", revision[:18], "due in ").picture("promotion")
}
