package webhook

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1"
	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type post struct {
	request *http.Request
	event   eventv1.Event
}

// rig is a Forwarder, not yet started, and the server that it posts to.
type rig struct {
	*Forwarder
	t      *testing.T
	server *httptest.Server
	posts  chan post
	logged chan string
}

// newRig's address is the pattern with the server's in place of HOST.
func newRig(t *testing.T, pattern string, answer func(http.ResponseWriter, post)) *rig {
	r := &rig{t: t, posts: make(chan post, 2*queueLength), logged: make(chan string, 16)}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		received := post{request: request}
		body, _ := io.ReadAll(request.Body)
		if err := json.Unmarshal(body, &received.event); err != nil {
			t.Errorf("%s %s: %v", request.Method, request.URL, err)
		}
		r.posts <- received
		answer(w, received)
	}))
	t.Cleanup(r.server.Close)
	log := funcr.New(func(_, line string) { r.logged <- line }, funcr.Options{Verbosity: 10})
	var err error
	r.Forwarder, err = New(strings.Replace(pattern, "HOST", r.server.Listener.Addr().String(), 1), log)
	if err != nil {
		t.Fatal(err)
	}
	clear(r.retryDelays)
	return r
}

func accept(w http.ResponseWriter, _ post) { w.WriteHeader(http.StatusAccepted) }

func (r *rig) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- r.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := next(r.t, ended); err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

func next[T any](t *testing.T, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(20 * time.Second):
		t.Fatal("gave up waiting")
	}
	return value
}

func (r *rig) messagesBefore(last string) (messages []string) {
	for {
		message := next(r.t, r.posts).event.Message
		if message == last {
			return messages
		}
		messages = append(messages, message)
	}
}

func TestAnEventIsPostedAsItWasWhenSent(t *testing.T) {
	r := newRig(t, "http://flux:s3cret@HOST/events?key=k", accept)
	event := eventv1.Event{
		InvolvedObject: corev1.ObjectReference{APIVersion: "gitops-ops.dev/v1alpha1", Kind: "Sync", Namespace: "team", Name: "app"},
		Severity:       eventv1.EventSeverityInfo,
		Timestamp:      metav1.Unix(1_700_000_000, 0),
		Message:        "healthy",
		Metadata:       map[string]string{"gitops-ops.dev/revision": "main@sha1:1"},
	}
	want := *event.DeepCopy()
	r.Send(event)
	clear(event.Metadata)
	r.start()
	got := next(t, r.posts)
	delete(got.event.Metadata, "gitops-ops.dev/token")
	if diff := cmp.Diff(want, got.event); diff != "" {
		t.Error(diff)
	}
	user, password, _ := got.request.BasicAuth()
	head := []string{got.request.Method, got.request.RequestURI, got.request.Header.Get("Content-Type"), user, password}
	if diff := cmp.Diff([]string{"POST", "/events?key=k", "application/json", "flux", "s3cret"}, head); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAFailureThatMayPassIsRetried(t *testing.T) {
	for status, want := range map[int]struct {
		attempts int
		dropped  uint64
	}{
		http.StatusAccepted:           {1, 0},
		http.StatusTooManyRequests:    {1, 0},
		http.StatusBadRequest:         {1, 1},
		http.StatusFound:              {1, 1},
		http.StatusRequestTimeout:     {4, 1},
		http.StatusServiceUnavailable: {4, 1},
	} {
		r := newRig(t, "http://HOST", func(w http.ResponseWriter, p post) {
			if p.event.Message == "first" {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
			}
		})
		r.start()
		r.Send(eventv1.Event{Message: "first"})
		r.Send(eventv1.Event{Message: "last"})
		if attempts := len(r.messagesBefore("last")); attempts != want.attempts || r.Dropped() != want.dropped {
			t.Errorf("%d: %d attempts and %d dropped, want %+v", status, attempts, r.Dropped(), want)
		}
	}
}

func TestAnAttemptThatHangsIsRepeated(t *testing.T) {
	first := make(chan bool, 1)
	first <- true
	r := newRig(t, "http://HOST", func(_ http.ResponseWriter, p post) {
		select {
		case <-first:
			<-p.request.Context().Done()
		default:
		}
	})
	r.client.Timeout /= 5
	r.start()
	r.Send(eventv1.Event{Message: "first"})
	r.Send(eventv1.Event{Message: "last"})
	if got := r.messagesBefore("last"); len(got) < 2 || r.Dropped() != 0 {
		t.Errorf("the server got %q, and %d were dropped", got, r.Dropped())
	}
}

func TestSendDropsTheOldestRatherThanWaitForTheServer(t *testing.T) {
	const excess = 10
	released := make(chan struct{})
	r := newRig(t, "http://HOST", func(_ http.ResponseWriter, p post) {
		select {
		case <-released:
		case <-p.request.Context().Done():
		}
	})
	r.client.Timeout = 0
	r.start()
	r.Send(eventv1.Event{Message: "stuck"})
	next(t, r.posts)
	var sent []string
	for i := range queueLength + excess - 1 {
		sent = append(sent, strconv.Itoa(i))
		r.Send(eventv1.Event{Message: sent[i]})
	}
	r.Send(eventv1.Event{Message: "last"})
	close(released)
	if got := r.messagesBefore("last"); !slices.Equal(got, sent[excess:]) || r.Dropped() != excess {
		t.Errorf("the server got %d events, from %s on, and %d were dropped", len(got), got[0], r.Dropped())
	}
}

func TestStartEndsWithItsContextEvenBetweenRetries(t *testing.T) {
	r := newRig(t, "http://HOST", func(w http.ResponseWriter, _ post) { w.WriteHeader(http.StatusBadGateway) })
	r.retryDelays = []time.Duration{time.Hour}
	stop := r.start()
	r.Send(eventv1.Event{})
	next(t, r.posts)
	stop()
	if len(r.logged) > 0 {
		t.Errorf("stopping was logged as a failure: %s", <-r.logged)
	}
}

func TestNoLogHoldsACredentialFromTheAddress(t *testing.T) {
	for want, answer := range map[string]func(http.ResponseWriter, post){
		"403 Forbidden": func(w http.ResponseWriter, p post) { http.Error(w, p.request.RequestURI, http.StatusForbidden) },
		"EOF":           func(http.ResponseWriter, post) { panic(http.ErrAbortHandler) },
	} {
		r := newRig(t, "http://s3cret-user:s3cret-password@HOST/s3cret-path?key=s3cret-query", answer)
		r.start()
		r.Send(eventv1.Event{InvolvedObject: corev1.ObjectReference{Name: "platform"}})
		if line := next(t, r.logged); strings.Contains(line, "s3cret") || !strings.Contains(line, want) || !strings.Contains(line, "platform") {
			t.Errorf("logged %s", line)
		}
	}
}

func TestABadAddressIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, address := range []string{
		"", "s3cret:80", "ftp://s3cret@127.0.0.1", "http:///s3cret", "http://user:s3cret%zz@127.0.0.1",
		"http://user:s3cret/more@127.0.0.1", "http://s3cret/more@127.0.0.1",
	} {
		if _, err := New(address, logr.Discard()); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
