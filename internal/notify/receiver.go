package notify

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

const (
	// maxAge ends the retries. It outlasts GitHub's hourly quota.
	maxAge = 2 * time.Hour
	// patience is the number of failures after which a sync is warned, and a Hub that is closing gives up.
	// A sync is warned again when its delivery is given up. No warning shows the address or the token.
	patience = 3
)

// receiver delivers one queue, one request at a time.
type receiver struct {
	hub     *Hub
	key     receiverKey
	changed chan struct{}

	// The Hub's lock guards these.
	queue     queue
	isRunning bool

	// Only the goroutine uses these.
	pace     pace
	current  *delivery
	failures int
	lastErr  error
}

func newReceiver(hub *Hub, key receiverKey, queue queue, interval time.Duration) *receiver {
	return &receiver{hub: hub, key: key, queue: queue, pace: pace{interval: interval}, changed: make(chan struct{}, 1)}
}

// wake makes the goroutine look at the queue, and starts it if need be. The caller has the Hub's lock.
func (r *receiver) wake() {
	if !r.isRunning {
		r.isRunning = true
		r.hub.workers.Go(r.run)
		return
	}
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *receiver) run() {
	for r.hub.ctx.Err() == nil {
		r.hub.mu.Lock()
		dropped := r.queue.takeDropped()
		isClosing := r.hub.isClosing
		wait, isDone := r.advance()
		r.hub.mu.Unlock()

		r.warn(dropped, "too many wait, so the oldest was dropped")
		switch {
		case isDone:
			return
		case wait > 0:
			r.sleep(wait)
		default:
			r.settle(r.current.send(r.hub.ctx, r.hub.options.Transport), isClosing)
		}
	}
	r.abandon()
}

// advance returns how long to wait. If that is no time, r.current is to be sent. The caller has the Hub's lock.
func (r *receiver) advance() (wait time.Duration, isDone bool) {
	now, isClosing := r.hub.options.Clock.Now(), r.hub.isClosing
	if r.current != nil && r.current.isReplaced {
		r.current = nil
	}
	next := r.pace.next(isClosing)
	if r.current != nil {
		return next.Sub(now), false
	}
	due, hasWork := r.queue.due()
	if !hasWork {
		if rest := r.pace.forgettableAt().Sub(now); rest > 0 && !isClosing {
			return rest, false
		}
		r.isRunning = false
		if !r.queue.hasState() {
			delete(r.hub.receivers, r.key)
		}
		return 0, true
	}
	if !isClosing {
		next = later(next, due)
	}
	// Taking as late as possible lets what arrives during a rate limit be grouped or replaced.
	if next.After(now) {
		return next.Sub(now), false
	}
	r.current, r.failures = r.queue.take(), 0
	return 0, false
}

func (r *receiver) sleep(wait time.Duration) {
	timer := r.hub.options.Clock.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-r.changed:
	case <-r.hub.ctx.Done():
	}
}

// settle ends the current delivery, unless it is to be tried again.
func (r *receiver) settle(result attempt.Result, isClosing bool) {
	if result.Err != nil && r.hub.ctx.Err() != nil {
		return // The error says only that Close gave up.
	}
	now := r.hub.options.Clock.Now()
	r.pace.record(result, now)
	r.lastErr = result.Err
	if result.Err == nil {
		r.current = nil
		return
	}
	r.failures++
	isOutOfTime := now.Sub(r.current.queuedAt) >= maxAge || (isClosing && r.failures >= patience)
	if !result.Retry || isOutOfTime {
		r.warn(r.current.subjects, result.Err.Error())
		r.current = nil
	} else if r.failures == patience {
		r.warn(r.current.subjects, result.Err.Error()+"; still trying")
	}
}

// abandon warns of all that Close had no time for.
func (r *receiver) abandon() {
	r.hub.mu.Lock()
	subjects := r.queue.takeDropped()
	if r.current != nil && !r.current.isReplaced {
		subjects = append(subjects, r.current.subjects...)
	}
	for _, hasWork := r.queue.due(); hasWork; _, hasWork = r.queue.due() {
		subjects = append(subjects, r.queue.take().subjects...)
	}
	r.hub.mu.Unlock()
	reason := "there was no time left before stopping"
	if r.lastErr != nil {
		reason = r.lastErr.Error() + ", and " + reason
	}
	r.warn(subjects, reason)
}

func (r *receiver) warn(subjects []subject, reason string) {
	for _, s := range subjects {
		event := status.Warn("cannot " + s.action + ": " + reason)
		event.Kind, event.Revision = status.NotDelivered, s.revision
		r.hub.options.Warn(s.sync, event)
	}
}
