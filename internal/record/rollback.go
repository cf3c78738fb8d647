package record

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Rollback is what the loop remembers of rollbacks. A person's is among the Requests.
type Rollback struct {
	// Automatic is the lock of the sync's own rollback, while that lasts.
	Automatic status.Lock `json:"automatic,omitzero"`
	// FailedRender is the render that an automatic rollback has left, the sync's own or an inherited one.
	// FailedAt is the At of that rollback's lock.
	FailedRender string    `json:"failedRender,omitempty"`
	FailedAt     time.Time `json:"failedAt,omitzero"`
	// ResumedRender has failed, and a person has asked for it again. It is not rolled back a second time.
	ResumedRender string `json:"resumedRender,omitempty"`
	// ResumedAt is the last Requests.ResumedAt that the loop has acted on.
	ResumedAt string `json:"resumedAt,omitempty"`
	// EndedAt is the At of a requested rollback that git has caught up with.
	EndedAt time.Time `json:"endedAt,omitzero"`
}

// LockIn returns a person's rollback, or else their freeze, unless that has ended.
func (r Rollback) LockIn(requests Requests, now time.Time) status.Lock {
	if back := requests.Rollback; back.Revision != "" && !back.At.Equal(r.EndedAt) {
		// Whoever writes the requests must not pass for the sync itself, or for its parent.
		return status.Lock{Cause: status.RolledBack, Revision: back.Revision, From: back.From, Act: back.Act}
	}
	if freeze := requests.Freeze; !freeze.At.IsZero() && !freeze.HasExpired(now) {
		return status.Lock{Cause: status.Frozen, Act: freeze}
	}
	return status.Lock{}
}
