package pool

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/internal/source"
)

const (
	// errorLifetime is how long a failed fetch is reused, so that the subscribers that it wakes do not each fetch
	// again.
	errorLifetime    = 2 * time.Second
	maxRefreshTokens = 256
)

// sharedSource decides when one source is fetched, and notifies its subscribers.
type sharedSource struct {
	key    source.Key
	source source.Source
	cache  cacheClaim
	clock  clock.WithDelayedExecution

	mu          sync.Mutex
	subscribers map[*Subscription]bool
	running     *fetch
	last        *fetch
	// fetchesStarted is also the number of the newest fetch.
	fetchesStarted uint64
	// minFetchNumber is the oldest fetch whose result may be returned. Refresh raises it.
	minFetchNumber uint64
	// prefetchNumber is the fetch that starts even if no subscriber waits for it.
	prefetchNumber uint64
	// tokens holds the recent Refresh tokens, and the names of recently fetched revisions.
	tokens     []string
	followUp   clock.Timer
	followUpAt time.Time
}

// fetch is one call of the source's Latest.
type fetch struct {
	number             uint64
	startedAt, endedAt time.Time
	// waiting counts, by subscriber, the calls that will see the result.
	waiting  map[*Subscription]int
	done     chan struct{}
	revision source.Revision
	err      error
}

func (f *fetch) isFreshAt(now time.Time, interval time.Duration) bool {
	if f.err != nil {
		return now.Sub(f.endedAt) < min(errorLifetime, interval)
	}
	// The margin is for a timer that was set just before this fetch began.
	return now.Sub(f.startedAt) < interval-interval/10
}

func (f *fetch) differsFrom(earlier *fetch) bool {
	return (f.err == nil) != (earlier.err == nil) || f.revision.Name() != earlier.revision.Name()
}

func (s *sharedSource) add(subscriber *Subscription) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers[subscriber] = true
}

func (s *sharedSource) remove(subscriber *Subscription) (wasLast bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.subscribers[subscriber] {
		return false
	}
	delete(s.subscribers, subscriber)
	close(subscriber.closed)
	if len(s.subscribers) > 0 {
		return false
	}
	s.cancelFollowUp()
	return true
}

func (s *sharedSource) refresh(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.tokens, token) {
		return false
	}
	// A fetch that is running may have listed the refs before the push.
	s.minFetchNumber = s.fetchesStarted + 1
	s.recordToken(token)
	return true
}

func (s *sharedSource) prefetch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prefetchNumber = s.minFetchNumber
	s.startPrefetchIfDue()
}

func (s *sharedSource) startPrefetchIfDue() {
	if s.running == nil && s.fetchesStarted < s.prefetchNumber && len(s.subscribers) > 0 {
		s.startFetch()
	}
}

func (s *sharedSource) recordToken(token string) {
	if token != "" && !slices.Contains(s.tokens, token) {
		excess := max(0, len(s.tokens)+1-maxRefreshTokens)
		s.tokens = append(s.tokens[excess:], token)
	}
}

func (s *sharedSource) latest(ctx context.Context, subscriber *Subscription) (source.Revision, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	minNumber := s.minFetchNumber
	if last := s.last; last != nil {
		if !last.isFreshAt(s.clock.Now(), subscriber.interval) {
			minNumber = max(minNumber, last.number+1)
		} else if last.err == nil && s.running == nil && !subscriber.isClosed() {
			s.scheduleFollowUp(last.startedAt.Add(subscriber.interval))
		}
	}
	for {
		switch {
		case subscriber.isClosed():
			return source.Revision{}, errClosed
		case s.last != nil && s.last.number >= minNumber:
			return s.resultFor(subscriber)
		case ctx.Err() != nil:
			return source.Revision{}, ctx.Err()
		}
		if s.running == nil {
			s.startFetch()
		}
		s.awaitFetch(ctx, s.running, subscriber)
	}
}

// awaitFetch is called with s.mu held, and unlocks it while it waits.
func (s *sharedSource) awaitFetch(ctx context.Context, running *fetch, subscriber *Subscription) {
	running.waiting[subscriber]++
	s.mu.Unlock()
	select {
	case <-running.done:
	case <-ctx.Done():
	case <-subscriber.closed:
	}
	s.mu.Lock()
	running.waiting[subscriber]--
	if running.waiting[subscriber] == 0 {
		delete(running.waiting, subscriber)
	}
}

func (s *sharedSource) resultFor(subscriber *Subscription) (source.Revision, error) {
	if s.last.err != nil {
		return source.Revision{}, s.last.err
	}
	revision := s.last.revision
	revision.Rewritten = subscriber.unreportedRewrite
	subscriber.unreportedRewrite = false
	return revision, nil
}

func (s *sharedSource) startFetch() {
	s.cancelFollowUp()
	s.fetchesStarted++
	running := &fetch{
		number:    s.fetchesStarted,
		startedAt: s.clock.Now(),
		waiting:   map[*Subscription]int{},
		done:      make(chan struct{}),
	}
	s.running = running
	go func() {
		// No caller's context applies: the source's timeout and its Close end the fetch.
		running.revision, running.err = s.source.Latest(context.Background())
		s.finishFetch(running)
	}()
}

// finishFetch publishes a result, and notifies the subscribers that did not wait for it.
func (s *sharedSource) finishFetch(finished *fetch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.last != nil && finished.differsFrom(s.last)
	finished.endedAt = s.clock.Now()
	s.running = nil
	s.last = finished
	s.recordToken(finished.revision.Name())
	for subscriber := range s.subscribers {
		subscriber.unreportedRewrite = subscriber.unreportedRewrite || finished.revision.Rewritten
		if changed && finished.waiting[subscriber] == 0 && subscriber.onChange != nil {
			go subscriber.onChange(Change{Files: finished.revision.Files, Subscribers: len(s.subscribers)})
		}
	}
	close(finished.done)
	s.startPrefetchIfDue()
}

// scheduleFollowUp starts a fetch at the deadline, unless another has started by then. A subscriber that was given an
// old result would otherwise be up to two intervals behind.
func (s *sharedSource) scheduleFollowUp(deadline time.Time) {
	if s.followUp != nil && !deadline.Before(s.followUpAt) {
		return
	}
	s.cancelFollowUp()
	startedSoFar := s.fetchesStarted
	fetchIfStillNeeded := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.fetchesStarted == startedSoFar && len(s.subscribers) > 0 {
			s.startFetch()
		}
	}
	s.followUpAt = deadline
	s.followUp = s.clock.AfterFunc(deadline.Sub(s.clock.Now()), func() { go fetchIfStillNeeded() })
}

func (s *sharedSource) cancelFollowUp() {
	if s.followUp != nil {
		s.followUp.Stop()
		s.followUp = nil
	}
}
