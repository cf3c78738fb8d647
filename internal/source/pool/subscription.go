package pool

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/source"
)

var errClosed = errors.New("the subscription is closed")

// Subscription is one Sync's view of a shared source.
type Subscription struct {
	pool     *Pool
	shared   *sharedSource
	interval time.Duration
	onChange func(Change)
	closed   chan struct{}

	// unreportedRewrite is set if this subscriber has not yet seen a force-push. shared.mu guards it.
	unreportedRewrite bool
}

// Change is what a subscriber is told of a fetch that it did not wait for.
type Change struct {
	// Files are those of the new revision. They are nil if the fetch failed.
	Files fs.FS
	// Subscribers is how many share the source.
	Subscribers int
}

var _ source.Source = (*Subscription)(nil)

// Latest returns the shared result if that is younger than about the interval. Otherwise it waits for a fetch. Ending
// ctx ends the wait, but not the fetch.
func (s *Subscription) Latest(ctx context.Context) (source.Revision, error) {
	return s.shared.latest(ctx, s)
}

// At returns a commit, from a cache that only these credentials have filled.
func (s *Subscription) At(ctx context.Context, commit string) (source.Revision, error) {
	if s.isClosed() {
		return source.Revision{}, errClosed
	}
	return s.shared.source.At(ctx, commit)
}

func (s *Subscription) Accepted(ctx context.Context, commit string) (source.Revision, error) {
	if s.isClosed() {
		return source.Revision{}, errClosed
	}
	return s.shared.source.Accepted(ctx, commit)
}

// Refresh makes the next Latest reflect the remote as of now, and reports whether it did so. It does nothing if the
// token has already refreshed this source, or names a revision that the source has fetched. An empty token always
// refreshes. Refresh does not block, and fetches nothing itself.
func (s *Subscription) Refresh(token string) bool { return s.shared.refresh(token) }

// Prefetch starts the fetch that a Refresh has asked for, so that the other subscribers need not wait for this one
// to call Latest. It does not block.
func (s *Subscription) Prefetch() { s.shared.prefetch() }

// Close unsubscribes. Closing the last subscription closes the source, and with it the files of its revisions. Closing
// again does nothing.
func (s *Subscription) Close() error { return s.pool.unsubscribe(s) }

func (s *Subscription) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}
