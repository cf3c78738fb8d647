package delivery_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
)

// receiver stands in for a webhook at /hook, and for Gitea's commit statuses.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	messages []message
	// states holds each commit's states, in order.
	states map[string]string
}

type message struct {
	Text, Event, Revision string
	Syncs                 []struct{ Name string }
}

func (l lab) newReceiver() *receiver {
	r := &receiver{states: map[string]string{}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		var body struct {
			message
			State string
		}
		_ = json.NewDecoder(request.Body).Decode(&body) // a GET has none
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasPrefix(request.URL.Path, "/hook"):
			r.messages = append(r.messages, body.message)
		case request.Method == http.MethodGet:
			fmt.Fprint(w, "[]")
		default:
			r.states["main@sha1:"+path.Base(request.URL.Path)] += " " + body.State
			w.WriteHeader(http.StatusCreated)
			fmt.Fprint(w, "{}")
		}
	}))
	l.T.Cleanup(r.Close)
	l.Kubectl("create", "secret", "generic", "chat", "-n", "$NS-sync", "--from-literal=url="+r.URL+"/hook/Zq81secret\n", "--from-literal=token=Zq81token")
	return r
}

// await returns the messages once their events are as wanted.
func (r *receiver) await(l lab, want string) (messages []message) {
	l.T.Helper()
	l.Eventually(func() string {
		r.mu.Lock()
		defer r.mu.Unlock()
		var events []string
		for _, each := range r.messages {
			events = append(events, each.Event)
		}
		messages = r.messages
		if got := strings.Join(events, " "); got != want {
			return fmt.Sprintf("the channel got %s, want %s: %+v", got, want, messages)
		}
		return ""
	})
	return messages
}

func (r *receiver) awaitState(l lab, revision, want string) {
	l.T.Helper()
	l.Eventually(func() string {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !strings.HasSuffix(r.states[revision], want) {
			return fmt.Sprintf("%s has had the states%s, want %s last", revision, r.states[revision], want)
		}
		return ""
	})
}

func TestEachChangeOfStateIsToldOnceAndARedCommitTurnsGreen(t *testing.T) {
	forBoth(t, func(l lab) {
		r := l.newReceiver()
		l.url = r.URL + "/team/platform.git" // a forge wants an owner
		l.flags = []string{"--mirror", l.url + "=" + l.Git.URL()}
		fields := []string{
			"notify: [{secretRef: {name: chat}}, {secretRef: {name: missing}}]",
			fmt.Sprintf("commitStatus: {provider: gitea, secretRef: {name: chat}, apiURL: %q}", r.URL+"/api/v1"),
		}
		held := strings.Replace(configMap("data", "1"), "metadata: {", "metadata: {annotations: {gitops-ops.dev/prune: hold}, ", 1)
		first := l.Commit(settings("1").With(files{"data.yaml": held}))
		process := l.start(fields...)
		r.await(l, "Ready")
		r.awaitState(l, first, "success")
		l.do(0, "status").Says("warning: spec.notify: ", "missing")

		second := l.Commit(settings("1"))
		text := r.await(l, "Ready Held")[1].Text
		for _, want := range []string{"Change of ", "prune:ConfigMap/$NS/data", "gitops-ops approve app -n $NS-sync --step"} {
			if !strings.Contains(text, l.Expand(want)) {
				l.T.Errorf("want %q in %q", want, text)
			}
		}
		r.awaitState(l, second, "pending")
		log := process.Interrupt().Output()
		process = l.start(fields...)
		l.awaitFetch(1)
		l.Approve("prune:ConfigMap/$NS/data")
		r.await(l, "Ready Held Ready")

		// The same commit fails, and recovers once the quota is gone.
		l.Kubectl("create", "quota", "none", "--hard=count/secrets=0")
		l.AwaitField("quota/none", ".status.hard.count/secrets", "0")
		third := l.Commit(settings("1").With(secretAndCopy("a-password")))
		r.await(l, "Ready Held Ready Failed")
		r.awaitState(l, third, "failure")
		l.Kubectl("delete", "quota/none")
		r.await(l, "Ready Held Ready Failed Ready")
		r.awaitState(l, third, "success")

		r.awaitState(l, l.Commit(settings("1").With(secretAndCopy("a-password")).With(files{"README.md": "no change"})), "success")
		l.do(0, "rollback", "--reason", "now")
		r.await(l, "Ready Held Ready Failed Ready RolledBack")
		if log += process.Interrupt().Output(); strings.Contains(log, "Zq81") {
			l.T.Errorf("the log has the URL or the token:\n%s", log)
		}
	})
}

func TestChildrenInheritTheChannelAndOneCommitThatStallsManyIsOneMessage(t *testing.T) {
	l := newLab(t, true)
	r := l.newReceiver()
	tree := func(content func(name string) string) files {
		all := files{}
		for i := range 12 {
			name := fmt.Sprint("c", i)
			all["root/"+name+".yaml"], all[name+"/all.yaml"] = child(name), content(name)
		}
		return all
	}
	first := l.Commit(tree(func(name string) string { return configMap(name, "1") }))
	l.start("path: root", "wait: false", "notify: [{secretRef: {name: chat}, events: [Failed]}]")
	for i := range 12 {
		l.For(fmt.Sprint("c", i)).AwaitReady(first)
	}
	l.Commit(tree(func(string) string { return "kind: [" }))
	// On a busy machine the failures may come further apart than a group waits.
	l.Eventually(func() string {
		r.mu.Lock()
		defer r.mu.Unlock()
		told := 0
		for _, each := range r.messages {
			told += len(each.Syncs)
		}
		if told != 12 || len(r.messages) >= told {
			return fmt.Sprintf("%d messages tell of %d Syncs", len(r.messages), told)
		}
		return ""
	})
}

func TestAParentDoesNotMarkACommitGreenBeforeItsChildrenHaveIt(t *testing.T) {
	l := newLab(t, true)
	r := l.newReceiver()
	l.url = r.URL + "/team/platform.git"
	l.flags = []string{"--mirror", l.url + "=" + l.Git.URL()}
	good := l.Commit(family("1", "1"))
	l.start("path: root", fmt.Sprintf("commitStatus: {provider: gitea, secretRef: {name: chat}, apiURL: %q}", r.URL+"/api/v1"))
	l.awaitAll(good)
	bad := l.Commit(family("1", "1").With(files{"a/refused.yaml": refused}))
	r.awaitState(l, bad, "failure")
	r.mu.Lock()
	defer r.mu.Unlock()
	if strings.Contains(r.states[bad], "success") {
		t.Errorf("the commit was marked%s", r.states[bad])
	}
}

func TestACommitThatWasReplacedTurnsGreenOnlyIfWhatItRenderedBecameHealthy(t *testing.T) {
	l := newLab(t, false)
	r := l.newReceiver()
	l.url = r.URL + "/team/platform.git"
	l.flags = []string{"--mirror", l.url + "=" + l.Git.URL()}
	broken := l.Commit(web("unready"))
	l.start(fmt.Sprintf("commitStatus: {provider: gitea, secretRef: {name: chat}, apiURL: %q}", r.URL+"/api/v1"))
	r.awaitState(l, broken, "pending")
	slow := l.Commit(web("manual"))
	r.awaitState(l, slow, "pending")
	same := l.Commit(web("manual").With(files{"README.md": "no change"}))
	r.awaitState(l, same, "pending")
	l.Eventually(func() string {
		if images := l.Field("pods", ".items[*].spec.containers[0].image"); !strings.Contains(images, "manual") {
			return "the pods have " + images
		}
		return ""
	})
	l.Must(cluster.Release(t.Context(), l.NS))
	r.awaitState(l, same, "success")
	r.awaitState(l, slow, "success")
	r.awaitState(l, broken, "pending")
}

func TestAChannelThatDoesNotWorkShowsOnTheSync(t *testing.T) {
	l := newLab(t, true)
	gone := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(gone.Close)
	l.Kubectl("create", "secret", "generic", "gone", "-n", "$NS-sync", "--from-literal=url="+gone.URL)
	l.Commit(settings("1"))
	l.start("notify: [{secretRef: {name: gone}}, {secretRef: {name: slak}}]")
	l.AwaitField("sync/app -n $NS-sync", ".status.warnings[0]", "spec.notify: the Secret "+l.NS+"-sync/slak does not exist")
	l.Eventually(func() string {
		if events := l.Kubectl("get", "events", "-n", "$NS-sync"); !strings.Contains(events, "NotDelivered") {
			return "the Events are " + events
		}
		return ""
	})
}
