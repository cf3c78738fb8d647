package pool

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/testing/testgit"
)

func TestUnalignedSubscribersCostAboutOneListingPerInterval(t *testing.T) {
	const subscribers, rounds = 20, 9
	w := newWorld(t)
	var all []*subscriber
	for range subscribers {
		all = append(all, w.subscribe())
	}
	for range rounds {
		for _, s := range all {
			s.sees(w.first)
			w.clock.Step(interval / subscribers)
		}
	}
	if got := w.count(http.MethodGet); got < rounds || got > rounds+2 {
		t.Errorf("%d intervals cost %d listings", rounds, got)
	}
	for _, s := range all {
		s.awaitChanges(0)
	}
}

func TestATimerThatFiresALittleEarlyStillFetches(t *testing.T) {
	w := newWorld(t)
	s := w.subscribe()
	s.sees(w.first)
	second := w.commit("second")
	w.clock.Step(interval - time.Millisecond)
	s.sees(second)
}

func TestEachSubscriberJudgesAgeByItsOwnInterval(t *testing.T) {
	w := newWorld(t)
	quick, slow := w.subscribe(), w.subscribeTo(git.Config{URL: w.git.URL()}, time.Hour)
	quick.sees(w.first)
	second := w.commit("second")
	w.clock.Step(2 * interval)
	slow.sees(w.first)
	quick.sees(second)
	slow.awaitChanges(1)
	slow.sees(second)
	quick.awaitChanges(0)
	w.wantListings(2)
}

func TestACommitIsNoticedWithinOneIntervalByWhoeverTookAnOldResult(t *testing.T) {
	w := newWorld(t)
	quick, slow := w.subscribe(), w.subscribeTo(git.Config{URL: w.git.URL()}, time.Hour)
	slow.sees(w.first)
	slow.sees(w.first)
	second := w.commit("second")
	w.clock.Step(interval * 3 / 4)
	quick.sees(w.first)
	w.clock.Step(interval / 4)
	quick.awaitChanges(1)
	quick.sees(second)
	w.wantListings(2)
}

func TestCallsShareOneFetchThatOutlivesTheCallerWhoBeganIt(t *testing.T) {
	w := newWorld(t)
	impatient, patient := w.subscribe(), w.subscribe()
	patient.sees(w.first)
	second := w.commit("second")
	w.clock.Step(interval)
	_, release := w.holdListings()
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, completed := impatient.startLatest(ctx), patient.startLatest(t.Context())
	cancel()
	if got := <-cancelled; !errors.Is(got.err, context.Canceled) {
		t.Errorf("the cancelled call gave %v", got)
	}
	release()
	if got := <-completed; got != (outcome{commit: second}) {
		t.Errorf("the other call gave %v, want %s", got, second)
	}
	impatient.awaitChanges(1)
	patient.awaitChanges(0)
	w.wantListings(2)
}

func TestOneTokenCostsOneListingHoweverManySubscribersPresentIt(t *testing.T) {
	w := newWorld(t)
	all := []*subscriber{w.subscribe(), w.subscribe(), w.subscribe()}
	all[0].sees(w.first)
	second := w.commit("second")
	for _, s := range all {
		s.Refresh("push-1")
		s.sees(second)
	}
	w.wantListings(2)

	third := w.commit("third")
	all[0].Refresh("push-2")
	all[0].sees(third)
	all[1].Refresh("push-1")
	all[1].sees(third)
	w.wantListings(3)
}

func TestAnEmptyTokenAlwaysRefreshes(t *testing.T) {
	w := newWorld(t)
	s := w.subscribe()
	for range 3 {
		s.Refresh("")
		s.sees(w.first)
	}
	w.wantListings(3)
}

func TestARefreshIsNotAnsweredByAListingFromBeforeIt(t *testing.T) {
	w := newWorld(t)
	early, late := w.subscribe(), w.subscribe()
	listed, release := w.holdListings()
	before := early.startLatest(t.Context())
	<-listed
	second := w.commit("second")
	late.Refresh("push")
	after := late.startLatest(t.Context())
	release()
	if got := <-after; got != (outcome{commit: second}) {
		t.Errorf("after the refresh, Latest gave %v, want %s", got, second)
	}
	if got := <-before; got.err != nil {
		t.Error(got.err)
	}
	w.wantListings(2)
}

func TestAFailureIsSharedBrieflyAndAnnouncedWhenItStartsAndStops(t *testing.T) {
	w := newWorld(t)
	asking, other := w.subscribe(), w.subscribe()
	asking.sees(w.first)
	w.git.Server.Intercept(func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	})
	w.clock.Step(interval)
	asking.fails()
	other.awaitChanges(1)
	other.fails()
	w.wantListings(2)

	w.clock.Step(3 * time.Second)
	asking.fails()
	w.wantListings(3)
	other.awaitChanges(1)

	w.git.Server.Intercept(nil)
	w.clock.Step(3 * time.Second)
	asking.sees(w.first)
	other.awaitChanges(2)
	asking.awaitChanges(0)
}

func TestOnChangeMayUseTheSubscription(t *testing.T) {
	w := newWorld(t)
	asking := w.subscribe()
	asking.sees(w.first)
	self, seen := make(chan *Subscription, 1), make(chan outcome, 1)
	subscription, err := w.pool.Subscribe(git.Config{URL: w.git.URL()}, interval, func(Change) {
		s := <-self
		revision, err := s.Latest(t.Context())
		seen <- outcome{revision.Commit(), errors.Join(err, s.Close())}
	})
	if err != nil {
		t.Fatal(err)
	}
	self <- subscription
	second := w.commit("second")
	asking.Refresh("push")
	asking.sees(second)
	if got := <-seen; got != (outcome{commit: second}) {
		t.Errorf("onChange saw %v, want %s", got, second)
	}
}

func TestAForcePushReachesEachSubscriberOnce(t *testing.T) {
	w := newWorld(t)
	finder, sleeper := w.subscribe(), w.subscribe()
	finder.sees(w.commit("second"))
	w.git.Git("update-ref", "refs/heads/"+testgit.DefaultBranch, w.first)
	finder.Refresh("rewind")
	if !finder.sees(w.first).Rewritten || finder.sees(w.first).Rewritten {
		t.Error("the subscriber that found the force-push was not told exactly once")
	}
	if w.subscribe().sees(w.first).Rewritten {
		t.Error("a later subscriber was told of it")
	}
	third := w.commit("third")
	finder.Refresh("push")
	finder.sees(third)
	if !sleeper.sees(third).Rewritten || sleeper.sees(third).Rewritten {
		t.Error("a subscriber that skipped the rewritten revision was not told exactly once")
	}
}

func TestAHigherTagOnTheSameCommitIsAChange(t *testing.T) {
	w := newWorld(t)
	key := git.Config{URL: w.git.URL(), Ref: git.Ref{Semver: "1.x"}}
	asking, other := w.subscribeTo(key, interval), w.subscribeTo(key, interval)
	w.git.Git("tag", "v1.0.0", w.first)
	asking.sees(w.first)
	w.git.Git("tag", "v1.1.0", w.first)
	asking.Refresh("tag")
	asking.sees(w.first)
	other.awaitChanges(1)
}

func TestAPrefetchTellsTheOthersThoughNobodyWaitsForIt(t *testing.T) {
	w := newWorld(t)
	busy, other := w.subscribe(), w.subscribe()
	other.sees(w.first)
	second := w.commit("second")
	busy.Refresh("push")
	busy.Prefetch()
	other.awaitChanges(1)
	other.sees(second)
	busy.Prefetch()
	busy.sees(second)
	w.wantListings(2)
}
