package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

const (
	commit     = "0123456789abcdef0123456789abcdef01234567"
	webhookURL = "https://hooks.example.test/s3cret"
	slackURL   = "https://hooks.slack.com/services/T0/B0/s3cret"
	discordURL = "https://discord.com/api/webhooks/1/s3cret"
	teamsURL   = "https://a.environment.api.powerplatform.com:443/workflows/1/invoke?sig=s3cret&sp=%2Frun"
	pagerURL   = "pagerduty:///s3cret00000000000000000000000000"
)

// request is what a stand-in received.
type request struct {
	// url is the one that the Hub asked for.
	url, method string
	header      http.Header
	body        map[string]any
	at          time.Duration
}

// value returns the part of the body at a path of keys and indexes.
func (r request) value(path ...any) any {
	var value any = r.body
	for _, step := range path {
		if list, ok := value.([]any); ok {
			value = list[step.(int)]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[step.(string)]
		}
	}
	return value
}

func (r request) text(path ...any) string {
	text, _ := r.value(path...).(string)
	return text
}

type standIn func(http.ResponseWriter, request)

func accept(w http.ResponseWriter, _ request) { fmt.Fprint(w, "{}") }

// rig is a Hub whose every request goes to one stand-in.
type rig struct {
	*Hub
	mu       sync.Mutex
	requests []request
	warnings []string
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

const askedHeader = "X-Asked-For"

func newRig(t *testing.T, answer standIn, connect func(http.Handler) transportFunc) *rig {
	r, start := &rig{}, time.Now()
	transport := connect(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		got := request{url: in.Header.Get(askedHeader), method: in.Method, header: in.Header, at: time.Since(start)}
		body, _ := io.ReadAll(in.Body)
		if err := json.Unmarshal(body, &got.body); err != nil {
			t.Errorf("%s: %v", got.url, err)
		}
		r.mu.Lock()
		r.requests = append(r.requests, got)
		r.mu.Unlock()
		if strings.Contains(got.url, "hang") {
			<-in.Context().Done()
			return
		}
		answer(w, got)
	}))
	r.Hub = NewHub(Options{
		Transport: transportFunc(func(out *http.Request) (*http.Response, error) {
			out = out.Clone(out.Context())
			out.Header.Set(askedHeader, out.URL.String())
			return transport(out)
		}),
		Warn: func(sync object.Owner, event status.Event) {
			message := event.Message
			if strings.Contains(message, "s3cret") {
				t.Errorf("a warning holds a credential: %s", message)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.warnings = append(r.warnings, sync.Name+": "+message)
		},
	})
	t.Cleanup(func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		r.Close(ctx)
	})
	return r
}

// onLoopback sends all requests to a loopback server, whatever their host.
func onLoopback(t *testing.T, answer standIn) *rig {
	return newRig(t, answer, func(handler http.Handler) transportFunc {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return func(out *http.Request) (*http.Response, error) {
			out.URL.Scheme, out.URL.Host = "http", server.Listener.Addr().String()
			return server.Client().Transport.RoundTrip(out)
		}
	})
}

// inMemory uses no socket, so that it works on synctest's clock. There, time.Sleep takes no real time.
func inMemory(t *testing.T, answer standIn) *rig {
	return newRig(t, answer, func(handler http.Handler) transportFunc {
		return func(out *http.Request) (*http.Response, error) {
			recorder := httptest.NewRecorder()
			handler.ServeHTTP(recorder, out)
			if err := out.Context().Err(); err != nil {
				return nil, err
			}
			return recorder.Result(), nil
		}
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) send(url string, message notice.Message, events ...v1alpha1.NotifyEvent) {
	r.Send(notice.Channel{Secret: "team/chat", URL: url, Events: events}, message)
}

// seen describes each request so far.
func (r *rig) seen(describe func(request) string) (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, got := range r.requests {
		lines = append(lines, describe(got))
	}
	return lines
}

func (r *rig) warned() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.warnings)
}

// only closes the Hub, and returns the one request that it made.
func (r *rig) only(t *testing.T) request {
	t.Helper()
	r.Close(t.Context())
	if len(r.requests) != 1 || len(r.warnings) != 0 {
		t.Fatalf("%d requests, and the warnings %q", len(r.requests), r.warnings)
	}
	return r.requests[0]
}

func timeAndTitle(got request) string {
	title, _, _ := strings.Cut(got.text("text"), "\n")
	return got.at.String() + " " + title
}

func owner(name string) object.Owner { return object.Owner{Namespace: "team", Name: name} }

func failed(name string) notice.Message {
	return notice.Message{
		Sync: owner(name), Event: v1alpha1.NotifyFailed,
		Revision: "main@sha1:" + commit, Author: "Ada", Subject: "Grow the pool",
		Step: status.ParseStepID("apply:Deployment/web"), MoreSteps: 2, Reason: "the image is missing",
		Command: "gitops-ops approve " + name + " --revision main@sha1:0123456",
	}
}

func recovered(name string) notice.Message {
	return notice.Message{Sync: owner(name), Event: v1alpha1.NotifyReady, Recovers: true, Revision: "main@sha1:" + commit}
}

func equal[T any](t *testing.T, got T, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
