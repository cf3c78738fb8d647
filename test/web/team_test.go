package web_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

// provider stands in for an OIDC provider. It logs in whoever it was last told to.
type provider struct {
	*httptest.Server
	mu     sync.Mutex
	claims map[string]any
	// logins holds the request for each code.
	logins map[string]url.Values
}

func (l lab) newProvider() *provider {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	l.Must(err)
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "key", Algorithm: oidc.RS256}}}
	p := &provider{logins: map[string]url.Values{}}
	mux := http.NewServeMux()
	mux.Handle("/", discovery)
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		code := rand.Text()
		p.logins[code] = r.URL.Query()
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code="+code+"&state="+r.FormValue("state"), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		login := p.logins[r.FormValue("code")]
		if _, secret, _ := r.BasicAuth(); secret != "client-secret" || login.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, "refused", http.StatusUnauthorized)
			return
		}
		claims := map[string]any{"iss": p.URL, "aud": "page", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": login.Get("nonce")}
		maps.Copy(claims, p.claims)
		text, _ := json.Marshal(claims)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "a", "token_type": "Bearer", "id_token": %q}`, oidctest.SignIDToken(key, "key", oidc.RS256, string(text)))
	})
	p.Server = httptest.NewServer(mux)
	l.T.Cleanup(p.Close)
	discovery.SetIssuer(p.URL)
	return p
}

func (p *provider) logIn(page tab, claims map[string]any, path string) tab {
	p.mu.Lock()
	p.claims = claims
	p.mu.Unlock()
	page.Must(page.page.SetCookies(nil))
	return page.visit(path)
}

func TestEachPersonSeesAndDoesWhatRBACAllowsThem(t *testing.T) {
	l := newLab(t)
	idp := l.newProvider()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	l.Must(err)
	l.Must(listener.Close())
	address := "http://" + listener.Addr().String()
	l.Run(2, "install", "--image", "example.com/ops:1", "--ui").Says("there is no anonymous mode")
	l.Run(0, "install", "--image", "example.com/ops:1", "--ui", "--ui-url", address, "--oidc-issuer", idp.URL, "--oidc-client-id", "page")
	l.Run(0, "install", "--image", "example.com/ops:2")
	const deployment = "deployment/gitops-ops-ui -n $NS-sync"
	l.WantField(deployment, ".spec.template.spec.containers[0].image", "example.com/ops:2")

	// The page runs here, with the arguments and the rights that were installed.
	server := l.as("system:serviceaccount:$NS-sync:gitops-ops-ui")
	server.Env = []string{"GITOPS_OPS_OIDC_CLIENT_SECRET=client-secret"}
	installed := strings.Fields(l.Field(deployment, ".spec.template.spec.containers[0].args[*]"))
	server.startPage(append(installed[1:], "--addr", listener.Addr().String())...)

	tree := func(value string) files { return files{"app/a.yaml": configMap("a", value)} }
	l.Commit(tree("private-1"))
	l.startController()
	l.addSync("app", "approval: Manual")
	bind := func(role, subject, namespace string) {
		l.Kubectl("create", "rolebinding", role+"-"+strings.ToLower(rand.Text()[:4]), "--clusterrole", role, subject, "-n", namespace)
	}
	bind("gitops-ops-view", "--user=oidc:val@example.com", "$NS-sync")
	bind("gitops-ops-approve", "--group=oidc:$NS-release", "$NS-sync")
	bind("view", "--group=oidc:$NS-release", "$NS")
	bind("gitops-ops-rollback", "--user=oidc:ron@example.com", "$NS-sync")

	if code, _ := l.send("GET", address+"/", nil); code != http.StatusFound {
		t.Errorf("a stranger got %d", code)
	}
	page := l.openTab(address)
	for reason, claims := range map[string]map[string]any{
		"has not verified your email": {"email": "val@example.com", "email_verified": false},
		"expected audience":           {"email": "val@example.com", "aud": "other"},
		"for another login":           {"email": "val@example.com", "nonce": "old"},
	} {
		idp.logIn(page, claims, "/").shows("body", "The login failed", reason)
	}

	stranger := map[string]any{"email": "sam@example.com", "groups": []string{"system:masters"}}
	idp.logIn(page, stranger, "/").shows("h1", "No syncs that you may see").visit("app").shows("h1", "Not allowed")

	const step = "app/step?id=revision"
	post := func(action string) string {
		return page.eval(`async (url) => String((await fetch(url, {method: "POST", body: new URLSearchParams({reason: "a"})})).status)`,
			l.Expand("/syncs/$NS-sync/app/do/"+action))
	}
	idp.logIn(page, map[string]any{"email": "val@example.com"}, step)
	page.shows("#diff", "ConfigMap/$NS/a", "You may not get this object").shows("form", "which you do not have").lacks("private-1", "/do/suspend")
	for _, action := range []string{"approve", "rollback", "suspend", "freeze", "resume", "reconcile"} {
		if code := post(action); code != "403" {
			t.Errorf("%s by a viewer got %s", action, code)
		}
	}

	idp.logIn(page, map[string]any{"email": "ann@example.com", "groups": []string{l.Expand("$NS-release")}}, step)
	page.shows("#diff", "private-1").picture("team").giveReason("reviewed").shows("#message", "1 object healthy")
	l.Commit(tree("private-2"))
	page.click("Review").shows("#diff", "private-2").giveReason("reviewed too").shows("#message", "1 object healthy")
	l.WantField("configmap/a", ".data.key", "private-2")
	if code := post("rollback"); code != "403" {
		t.Errorf("a rollback by an approver got %s", code)
	}

	idp.logIn(page, map[string]any{"email": "ron@example.com"}, "app/object?id=ConfigMap/$NS/a").shows("main", "You may not get this object").lacks("private-")
	page.click("Roll back").click("Show what would change").shows("#diff", "ConfigMap/$NS/a").lacks("private-").giveReason("it is wrong")
	l.AwaitField("configmap/a", ".data.key", "private-1")
	l.Run(0, "history", "app").Says("oidc:ann@example.com approved revision", "by oidc:ron@example.com (it is wrong)")

	page.shows("#message", "rolled back").click("Log out").shows("body", "You are logged out")
	if code := post("approve"); code != "" && code != "401" {
		t.Errorf("an approval after the logout got %s", code)
	}
}
