package web_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/testing/testcluster"
)

// send makes a request as another program would. The headers alternate with their values.
func (l lab) send(method, address string, form url.Values, headers ...string) (code int, body string) {
	l.T.Helper()
	request, err := http.NewRequestWithContext(l.T.Context(), method, l.Expand(address), strings.NewReader(form.Encode()))
	l.Must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	l.Must(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	l.Must(err)
	return response.StatusCode, string(data)
}

func TestAnApprovalIsBoundToTheDiffThatWasShown(t *testing.T) {
	l := newLab(t)
	l.Commit(files{"app/a.yaml": configMap("a", "first")})
	l.startController()
	l.addSync("app", "approval: Manual")
	_, address := l.startPage()
	page := l.openTab(address).visit("/").click("Review").shows("#diff", "added ConfigMap/$NS/a", "first").shows("#connection", "live")
	shown, err := url.ParseQuery(page.eval(`() => String(new URLSearchParams(new FormData(document.querySelector("main form"))))`))
	l.Must(err)

	l.Commit(files{"app/a.yaml": configMap("a", "second")})
	page.shows("#outdated", "This has changed").shows("#diff", "first").shows("button:disabled", "Approve").picture("outdated")
	shown.Set("reason", "too late")
	if code, body := l.send("POST", address+"/syncs/$NS-sync/app/do/approve", shown); code != http.StatusConflict {
		t.Errorf("the old form got %d: %s", code, body)
	}

	page.click("See how it stands now").shows("#diff", "second").picture("approve")
	page.giveReason("it is reviewed").shows("#message", "1 object healthy")
	l.WantField("configmap/a", ".data.key", "second")
	page.visit("app/history").shows(".events", "$NS approved revision", "it is reviewed")
}

func TestEachActionSaysWhatItWillDoAndDoesIt(t *testing.T) {
	l := newLab(t)
	tree := func(value string) files { return files{"app/a.yaml": configMap("a", value)} }
	l.Commit(tree("1").With(files{"app/data.yaml": strings.Replace(configMap("data", "1"), "$NS}", "$NS, annotations: {gitops-ops.dev/prune: hold}}", 1)}))
	l.startController()
	l.addSync("app")
	_, address := l.startPage()
	page := l.openTab(address).visit("app").shows("#message", "2 objects healthy")
	l.Commit(tree("1"))
	page.click("Review").shows("#diff", "What is deleted", "name: data").shows("form", "cannot be undone").picture("prune")
	page.giveReason("it is archived").shows("#message", "1 object healthy")
	l.WantAbsent("configmap/data")

	l.AwaitReady(l.Commit(tree("2")))
	page.click("Roll back").click("Show what would change").shows("#diff", `- "2"`, `+ "1"`).picture("rollback")
	l.WantField("configmap/a", ".data.key", "2")
	page.giveReason("2 is wrong").shows("#message", "rolled back from", "2 is wrong")
	l.AwaitField("configmap/a", ".data.key", "1")
	page.click("Resume").shows("form", "undoes any edits").giveReason("it was not")
	l.AwaitField("configmap/a", ".data.key", "2")

	page.click("Freeze").shows("form", "Drift is still repaired").picture("freeze").giveReason("the sale").shows("#message", "frozen by $NS (the sale)")
	page.click("Suspend").shows("form", "Nothing is applied").giveReason("by hand").shows("h1", "suspended")
	page.visit("/").shows("section", "Not following git", "by hand")
	page.visit("app").click("Resume").shows("form", "undoes any edits").giveReason("done").shows("h1", "ready")
	page.click("Reconcile").shows("form", "fetches its source now")
	page.eval(`() => { document.querySelector("main form").requestSubmit(); return "" }`)
	page.shows("[role=status]", "has been asked")
	if _, body := l.send("GET", address+"/syncs/$NS-sync/app?done=suspend", nil); strings.Contains(body, "is suspended") {
		t.Error("a link announces an action that nobody took")
	}
	if code, _ := l.send("POST", address+"/syncs/$NS-sync/app/do/suspend", url.Values{"reason": {" "}}); code != http.StatusConflict {
		t.Errorf("a suspension with no reason got %d", code)
	}
}

func TestOnlyTheSecretAddressOpensThePage(t *testing.T) {
	l := newLab(t)
	l.Commit(files{"a.yaml": configMap("a", "1")})
	l.Sync(0)
	_, address := l.startPage()
	server := address[:strings.LastIndex(address, "/")]
	freeze, reason := address+"/syncs/$NS-sync/app/do/freeze", url.Values{"reason": {"no"}}
	for name, request := range map[string][]string{
		"no secret":          {"GET", server + "/"},
		"another secret":     {"GET", server + "/x/syncs/$NS-sync/app"},
		"a rebound name":     {"GET", address + "/", "Host", "evil.example:80"},
		"another page":       {"GET", address + "/", "Origin", "http://evil.example"},
		"another port":       {"POST", freeze, "Origin", "http://127.0.0.1:1"},
		"a hidden origin":    {"POST", freeze, "Origin", "null"},
		"a cross-site fetch": {"POST", freeze, "Sec-Fetch-Site", "cross-site"},
	} {
		if code, _ := l.send(request[0], request[1], reason, request[2:]...); code != http.StatusForbidden {
			t.Errorf("%s: got %d", name, code)
		}
	}
	code, body := l.send("GET", address+"/syncs/$NS-sync/app", nil)
	if code != http.StatusOK || strings.Contains(body, "frozen") || !strings.Contains(body, "No process runs this sync") {
		t.Errorf("the address itself got %d: %s", code, body)
	}
	l.Run(2, "ui", "--addr", "0.0.0.0:0").Says("must be on loopback")
	l.Run(2, "ui", "--addr", "0.0.0.0:0", "--ui-url", "https://example.com").Says("there is no anonymous mode")

	_, address = l.as("nobody").startPage()
	l.openTab(address).visit("/").shows("main", "Not allowed", "ui -n NAMESPACE").picture("forbidden")
}

func TestWhatIsStaleNeverLooksLive(t *testing.T) {
	l := newLab(t)
	l.Commit(files{"a.yaml": configMap("a", "1")})
	running := l.Watch()
	var isDown atomic.Bool
	outage, cut := context.WithCancel(t.Context())
	defer cut()
	cutOff := lab{l.Through(func(server http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if isDown.Load() {
				http.Error(w, "it is down", http.StatusServiceUnavailable)
				return
			}
			if outage.Err() == nil {
				r = r.WithContext(outage)
			}
			server.ServeHTTP(w, r)
		}
	})}
	process, address := cutOff.startPage()
	page := l.openTab(address).visit("app").shows("h1", "ready").shows("#connection.ready", "live")

	isDown.Store(true)
	cut()
	page.shows("main", "The cluster does not answer", "1 object healthy").shows("body.stale #connection", "not live").picture("outage")
	isDown.Store(false)
	page.shows("#connection.ready", "live")

	running.Interrupt()
	page.shows("main", "No process runs this sync").shows("h1", "was ready")
	process.Kill()
	page.shows("#offline", "Disconnected").shows("body.stale #connection", "not live").picture("disconnected")
}

// Guarantee: Economy.
func TestOpenTabsMakeNoRequestWhileNothingChanges(t *testing.T) {
	l := newLab(t)
	l.Commit(files{"a.yaml": workload("Deployment", "web", "missing", 1, "")})
	l.Watch().Says("ImagePullBackOff")
	_, address := l.as("$NS-viewer", "system:masters").startPage()
	page := l.openTab(address).visit("app/step?id=apply:Deployment/$NS/web").shows("main", "it has not started: ImagePullBackOff")
	page.shows("#connection.ready", "live")
	count := func() int {
		requests, err := cluster.Requests(l.Expand("$NS-viewer"))
		l.Must(err)
		// The server may end a watch, or have no Syncs to watch yet.
		return len(slices.DeleteFunc(requests, func(r testcluster.Request) bool { return r.Verb == "watch" }))
	}
	l.Eventually(func() string {
		before := count()
		time.Sleep(5 * time.Second) // two heartbeats, and two renewals of the Lease
		if more := count() - before; more > 0 || before == 0 {
			return fmt.Sprintf("it made %d requests, after %d", more, before)
		}
		return ""
	})
}

func TestADenialIsApprovedBesideItsDiff(t *testing.T) {
	l := newLab(t)
	const policy = `package policy
rules: calm: {object: _, if object.data.key == "loud" {deny: "it is too loud": true}}`
	l.Commit(files{"app/a.yaml": configMap("a", "quiet"), "app/policy.cue": policy})
	l.startController()
	l.addSync("app")
	_, address := l.startPage()
	page := l.openTab(address).visit("/").shows("h2", "1 of 1 ready")
	l.Commit(files{"app/a.yaml": configMap("a", "loud"), "app/policy.cue": policy})
	page.shows("#urgent", "it is too loud").click("Policy denies").shows("#diff", "quiet", "loud")
}

func TestACopyOfASecretStaysHiddenOnceTheSecretIsGone(t *testing.T) {
	l := newLab(t)
	const password = "s3cr3t-Pa55word-xyz"
	l.Commit(files{
		"app/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: $NS}, stringData: {password: " + password + "}}",
		"app/copy.yaml":   configMap("copy", "postgres://shop:"+password+"@db"),
	})
	l.startController()
	l.addSync("app")
	_, address := l.startPage()
	page := l.openTab(address).visit("/").shows("h2", "1 of 1 ready")
	l.Run(0, "suspend", "app")
	page.visit("app").shows(".banner", "Nothing is checked")
	l.Kubectl("delete", "secret/login")
	page.visit("app/object?id=ConfigMap/$NS/copy").shows("pre", "key: (redacted)").lacks(password)
}
