package notify

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
)

const (
	// burst requests may go out without the interval between them.
	burst      = 3
	minBackoff = time.Second
	maxBackoff = 5 * time.Minute
	// defaultLimitPause is what GitHub and GitLab prescribe when a rate limit names no time.
	defaultLimitPause = time.Minute
	// maxPause is just over GitHub's longest, so that one wrong header cannot silence a receiver.
	maxPause = 65 * time.Minute
)

// pace decides when a receiver gets its next request.
type pace struct {
	interval time.Duration
	// restedAt is when a whole burst is allowed again.
	restedAt     time.Time
	pausedUntil  time.Time
	backoffUntil time.Time
	// failures counts the attempts in a row that were worth a retry.
	failures int
}

func (p *pace) record(result attempt.Result, now time.Time) {
	p.restedAt = later(p.restedAt, now).Add(p.interval)
	pause := min(result.Pause, maxPause)
	if result.RateLimited && pause == 0 {
		pause = defaultLimitPause
	}
	p.pausedUntil = now.Add(pause)
	if !result.Retry {
		p.failures, p.backoffUntil = 0, time.Time{}
		return
	}
	p.backoffUntil = now.Add(min(minBackoff<<min(p.failures, 16), maxBackoff))
	p.failures++
}

// next returns the earliest time for a request. A Hub that is closing has no time for our own backoff.
func (p *pace) next(isClosing bool) time.Time {
	next := later(p.restedAt.Add(-(burst-1)*p.interval), p.pausedUntil)
	if isClosing {
		return next
	}
	return later(next, p.backoffUntil)
}

// forgettableAt returns when a new pace would behave as this one.
func (p *pace) forgettableAt() time.Time { return later(p.restedAt, p.pausedUntil) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
