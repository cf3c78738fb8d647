package pool

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"

	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

const (
	interval = time.Minute
	patience = 20 * time.Second
)

// world is a pool on a clock that the test moves, and a real git server.
type world struct {
	t     *testing.T
	git   *testgit.Fixture
	clock *testingclock.FakeClock
	pool  *Pool
	first string // the repository's first commit
}

func newWorld(t *testing.T) *world { return newWorldWith(t, testgit.Options{}) }

func newWorldWith(t *testing.T, options testgit.Options) *world {
	w := &world{t: t, git: testgit.NewWithOptions(t, options), clock: testingclock.NewFakeClock(time.Now())}
	w.pool = newPool(source.Environment{CacheDir: t.TempDir()}, w.clock)
	w.first = w.commit("first")
	return w
}

func (w *world) commit(content string) string {
	return w.git.Commit(map[string]string{"file": content})
}

type subscriber struct {
	*Subscription
	t       *testing.T
	changes atomic.Int32
}

func (w *world) subscribe() *subscriber { return w.subscribeTo(git.Config{URL: w.git.URL()}, interval) }

func (w *world) subscribeTo(key git.Config, interval time.Duration) *subscriber {
	w.t.Helper()
	s := &subscriber{t: w.t}
	var err error
	s.Subscription, err = w.pool.Subscribe(key, interval, func(Change) { s.changes.Add(1) })
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(s.close)
	return s
}

func (s *subscriber) close() {
	s.t.Helper()
	if err := s.Close(); err != nil {
		s.t.Error(err)
	}
}

func (s *subscriber) sees(commit string) source.Revision {
	s.t.Helper()
	revision, err := s.Latest(s.t.Context())
	if err != nil || revision.Commit() != commit {
		s.t.Fatalf("Latest = %q, %v; want %s", revision.Commit(), err, commit)
	}
	return revision
}

func (s *subscriber) fails() {
	s.t.Helper()
	if revision, err := s.Latest(s.t.Context()); err == nil || revision.Files != nil {
		s.t.Fatalf("Latest = %q, %v; want only an error", revision.Name(), err)
	}
}

func (s *subscriber) awaitChanges(want int32) {
	s.t.Helper()
	eventually(s.t, "onChange is called", func() bool { return s.changes.Load() >= want })
	if got := s.changes.Load(); got != want {
		s.t.Fatalf("onChange was called %d times, want %d", got, want)
	}
}

type outcome struct {
	commit string
	err    error
}

// startLatest returns once the call waits for a fetch.
func (s *subscriber) startLatest(ctx context.Context) <-chan outcome {
	s.t.Helper()
	result := make(chan outcome, 1)
	go func() {
		revision, err := s.Latest(ctx)
		result <- outcome{revision.Commit(), err}
	}()
	eventually(s.t, "Latest waits for a fetch", func() bool {
		s.shared.mu.Lock()
		defer s.shared.mu.Unlock()
		return s.shared.running != nil && s.shared.running.waiting[s.Subscription] > 0
	})
	return result
}

func (w *world) count(method string) int {
	count := 0
	for _, request := range w.git.Server.Requests() {
		if request.Method == method {
			count++
		}
	}
	return count
}

func (w *world) wantListings(want int) {
	w.t.Helper()
	if got := w.count(http.MethodGet); got != want {
		w.t.Fatalf("the server listed its refs %d times, want %d", got, want)
	}
}

// holdListings has the server list its refs, and keep the reply until release.
func (w *world) holdListings() (listed <-chan struct{}, release func()) {
	ready, released := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(ready) })
	w.git.Server.Intercept(func(backend http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			reply := httptest.NewRecorder()
			backend.ServeHTTP(reply, r)
			announce()
			<-released
			out.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
			_, _ = reply.Body.WriteTo(out)
		})
	})
	release = sync.OnceFunc(func() { close(released) })
	w.t.Cleanup(release)
	return ready, release
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
