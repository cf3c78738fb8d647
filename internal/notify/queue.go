package notify

import (
	"context"
	"net/http"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

// A queue that is over either limit drops its oldest entry.
const (
	maxQueued        = 4096
	maxQueuedPerSync = 16
)

// queue holds what waits for one receiver. Its methods are called with the Hub's lock.
type queue interface {
	// due returns when the next delivery should start. It returns false if nothing waits.
	due() (time.Time, bool)
	// take removes the next delivery.
	take() *delivery
	// takeDropped returns, once, what the queue had no room for.
	takeDropped() []subject
	// hasState reports whether the queue must be kept although it is empty.
	hasState() bool
}

// delivery is one request, which may need several attempts.
type delivery struct {
	subjects []subject
	queuedAt time.Time
	send     func(context.Context, http.RoundTripper) attempt.Result
	// isReplaced is set, with the Hub's lock, when a newer delivery makes this one pointless.
	isReplaced bool
}

// subject is the sync that hears if a delivery fails.
type subject struct {
	sync object.Owner
	// revision is the one that the delivery is about. It may be "".
	revision string
	// action completes "cannot …".
	action string
}

// overflow remembers the syncs that lost an entry, so that the receiver's goroutine can warn them.
type overflow struct{ dropped map[object.Owner]subject }

// indexToDrop returns the entry that must make room for one more of a sync's, or -1.
func indexToDrop[T any](entries []T, isOfSync func(T) bool) int {
	oldest, count := -1, 0
	for i, entry := range entries {
		if isOfSync(entry) {
			if count == 0 {
				oldest = i
			}
			count++
		}
	}
	switch {
	case count >= maxQueuedPerSync:
		return oldest
	case len(entries) >= maxQueued:
		return 0
	default:
		return -1
	}
}

func (o *overflow) noteDropped(lost subject) {
	if o.dropped == nil {
		o.dropped = map[object.Owner]subject{}
	}
	if len(o.dropped) < maxQueued {
		o.dropped[lost.sync] = lost
	}
}

func (o *overflow) takeDropped() []subject {
	var subjects []subject
	for _, lost := range o.dropped {
		subjects = append(subjects, lost)
	}
	o.dropped = nil
	return subjects
}
