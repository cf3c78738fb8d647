package notify

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/notify/attempt"
	"github.com/gitops-ops/gitops-ops/internal/notify/forge"
)

// statusQueue holds the newest status of each sync and commit, for one token at one forge.
type statusQueue struct {
	overflow
	waiting []queuedStatus
	// taken is the status that was last handed out, which may still be retried.
	taken queuedStatus
}

type queuedStatus struct {
	notice.CommitStatus
	*delivery
}

func (s queuedStatus) isReplacedBy(newer notice.CommitStatus) bool {
	return s.delivery != nil && s.Sync == newer.Sync && s.Commit == newer.Commit
}

func (q *statusQueue) add(to notice.Forge, mark notice.CommitStatus, now time.Time) {
	mark.Description = status.Abridge(mark.Description)
	entry := queuedStatus{mark, &delivery{
		subjects: []subject{{mark.Sync, mark.Commit, fmt.Sprintf("set the status of commit %.12s", mark.Commit)}},
		queuedAt: now,
		send: func(ctx context.Context, transport http.RoundTripper) attempt.Result {
			return forge.SetStatus(ctx, transport, to, mark)
		},
	}}
	// A status takes the place of the one that it replaces, so that a busy sync is not put back for ever.
	if i := q.withdraw(mark); i >= 0 {
		q.waiting = slices.Insert(q.waiting, i, entry)
		return
	}
	if i := indexToDrop(q.waiting, func(s queuedStatus) bool { return s.Sync == mark.Sync }); i >= 0 {
		q.noteDropped(q.waiting[i].subjects[0])
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	q.waiting = append(q.waiting, entry)
}

// withdraw forgets the status that a newer one replaces. It returns the place where that status waited, or -1.
func (q *statusQueue) withdraw(newer notice.CommitStatus) int {
	if q.taken.isReplacedBy(newer) {
		q.taken.isReplaced = true
	}
	i := slices.IndexFunc(q.waiting, func(s queuedStatus) bool { return s.isReplacedBy(newer) })
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return i
}

func (q *statusQueue) due() (time.Time, bool) { return time.Time{}, len(q.waiting) > 0 }

func (q *statusQueue) take() *delivery {
	q.taken = q.waiting[0]
	q.waiting = slices.Delete(q.waiting, 0, 1)
	return q.taken.delivery
}

func (q *statusQueue) hasState() bool { return false }
