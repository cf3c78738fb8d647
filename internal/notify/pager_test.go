package notify

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

// pager keeps incidents as the Events API does: a trigger opens its key unless that is open, and a resolve closes it.
type pager struct {
	mu    sync.Mutex
	open  map[string]string
	pages int
}

func newPager() *pager { return &pager{open: map[string]string{}} }

func (p *pager) answer(w http.ResponseWriter, got request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := got.text("dedup_key")
	if got.text("event_action") == "resolve" {
		delete(p.open, key)
	} else if p.open[key] == "" {
		p.open[key], _, _ = strings.Cut(got.text("payload", "summary"), ":")
		p.pages++
	}
	w.WriteHeader(http.StatusAccepted)
}

func (p *pager) expect(t *testing.T, pages int, open ...string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	equal(t, slices.Sorted(maps.Values(p.open)), open)
	equal(t, p.pages, pages)
}

func TestAGroupsIncidentIsResolvedAfterARestart(t *testing.T) {
	p := newPager()
	before, after := onLoopback(t, p.answer), onLoopback(t, p.answer)
	for _, name := range []string{"a", "b", "c"} {
		before.send(pagerURL, failed(name), v1alpha1.NotifyFailed)
	}
	before.Close(t.Context())
	p.expect(t, 1, "3 Syncs failed")
	for _, name := range []string{"c", "a", "b"} {
		after.send(pagerURL, recovered(name), v1alpha1.NotifyFailed)
	}
	after.Close(t.Context())
	p.expect(t, 1)
}

func TestAnIncidentIsOpenWhileAnyOfItsSyncsFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPager()
		r := inMemory(t, p.answer)
		for range 2 {
			for _, name := range []string{"a", "b", "c", "d"} {
				r.send(pagerURL, failed(name))
			}
			pass(time.Minute)
		}
		r.send(pagerURL, recovered("a"))
		pass(time.Minute)
		p.expect(t, 1, "4 Syncs failed")
		r.send(pagerURL, recovered("d"))
		pass(time.Minute)
		p.expect(t, 2, "2 Syncs failed")
		r.send(pagerURL, recovered("b"))
		r.send(pagerURL, recovered("c"))
		pass(time.Minute)
		p.expect(t, 2)
		equal(t, len(r.receivers), 0)
	})
}

func TestManyRecoveriesNeitherDelayNorResolveANewPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPager()
		r := inMemory(t, p.answer)
		for i := range 100 {
			r.send(pagerURL, recovered(fmt.Sprint("app-", i)))
		}
		pass(5 * time.Second)
		r.send(pagerURL, failed("app-50"))
		pass(quietTime)
		p.expect(t, 1, "team/app-50 failed")
		pass(time.Hour)
		p.expect(t, 1, "team/app-50 failed")
	})
}

func TestAPagerHearsNothingOfAnOrdinaryReady(t *testing.T) {
	r := onLoopback(t, accept)
	message := recovered("a")
	message.Recovers = false
	r.send(pagerURL, message)
	r.Close(t.Context())
	equal(t, len(r.requests), 0)
}
