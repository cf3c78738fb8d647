package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// chooser tracks which revision the sync is to follow.
type chooser struct {
	admit.Choice
	// number grows whenever the choice needs another fetch. A result with an older number is dropped.
	number int
	// isUnfetched says that no fetch has answered since then.
	isUnfetched bool
	// other renders the revision that the sync would take if it were not rolled back.
	other sideFetch
}

// presentRevision names what is enforced, by the newest commit that renders the same.
func (l *loop) presentRevision() string {
	return l.statusWithRevisions(l.state, l.intake.noOpRevision).Revision
}

// choose runs admit.Choose, and starts over with a new fetch if that asks for another revision.
func (l *loop) choose(ctx context.Context, now time.Time) {
	if l.mode == deleting {
		return
	}
	l.takeResume()
	choice := admit.Choose(l.choiceFacts(now))
	if choice.Lock.Cause == status.RolledBack && choice.Lock.Revision == l.chooser.Lock.Revision {
		choice.Lock.EndsAtRevision = l.whereRollbackEnds(ctx, choice, now)
		if choice.Lock.EndsAtRevision != "" && choice.Lock.IsOwn() {
			l.endRollback(ctx, choice.Lock)
			choice = admit.Choose(l.choiceFacts(now))
		}
	}
	if choice.Lock.Revision != l.chooser.Lock.Revision {
		l.fetchAnew()
	}
	l.chooser.Choice = choice
	l.rememberFailedRender()
	l.wakeAt(choice.WakeAt)
}

func (l *loop) choiceFacts(now time.Time) admit.ChoiceFacts {
	inForce, _ := l.state.History.InForce()
	return admit.ChoiceFacts{
		Now:          now,
		Requested:    l.state.Rollback.LockIn(l.requests, now),
		Automatic:    l.state.Rollback.Automatic,
		Inherited:    l.Host.InheritedLock(),
		Present:      l.presentOrLastReported(),
		PresentSince: inForce.AcceptedAt,
		Soaks:        l.Host.Soaks(),
	}
}

// presentOrLastReported is presentRevision, except before a new loop's first fetch. The record lacks the names of
// commits that changed nothing, and a sync that is promoted must not fall back behind those.
func (l *loop) presentOrLastReported() string {
	if inForce, _ := l.state.History.InForce(); !l.intake.anyRevisionPassed && inForce.LastRevision != "" {
		return inForce.LastRevision
	}
	return l.presentRevision()
}

// fetchAnew drops the revision that was to be judged, and any fetch that is under way.
func (l *loop) fetchAnew() {
	l.chooser.number++
	l.chooser.isUnfetched = true
	l.chooser.other.stop()
	l.intake.withdraw()
	l.fetches.cancel()
	l.fetches.makeDue()
	l.wakes.Raise()
}

// takeResume ends the rollbacks that the sync has made by itself, once a person has run `resume`.
func (l *loop) takeResume() {
	rollback := &l.state.Rollback
	if l.requests.ResumedAt == rollback.ResumedAt {
		return
	}
	rollback.ResumedAt = l.requests.ResumedAt
	if rollback.Automatic.Cause != "" {
		rollback.Automatic, rollback.ResumedRender = status.Lock{}, rollback.FailedRender
	}
	l.resumeReleases()
}

// rememberFailedRender keeps what this sync rendered at the revision that an automatic rollback has left.
func (l *loop) rememberFailedRender() {
	lock, rollback := l.chooser.Lock, &l.state.Rollback
	if !lock.IsAutomatic || rollback.FailedAt.Equal(lock.At) {
		return
	}
	if l.presentRevision() == lock.From {
		rollback.FailedAt, rollback.FailedRender = lock.At, l.state.Record.Accepted.RenderDigest
	} else if other := l.chooser.other.found; other != nil && other.isComplete() {
		rollback.FailedAt, rollback.FailedRender = lock.At, other.renderDigest
	}
}

// whereRollbackEnds returns the newest revision if that makes the rollback needless, and otherwise "".
func (l *loop) whereRollbackEnds(ctx context.Context, choice admit.Choice, now time.Time) string {
	other, accepted := &l.chooser.other, l.state.Record.Accepted
	other.poll()
	// Charts render by what the sync has accepted, so the comparison is made again when that changes.
	isOutdated := other.found == nil || other.found.acceptedInputs != accepted.Inputs || other.wanted != choice.WithoutRollback
	if (isOutdated || other.isDue) && !other.isRunning() {
		l.startSideFetch(ctx, other, choice.WithoutRollback, false, now)
	}
	if isOutdated || !other.found.isComplete() {
		return ""
	}
	rollback := l.state.Rollback
	facts := admit.RollbackFacts{
		Lock:             choice.Lock,
		Revision:         other.found.revision.Name(),
		RendersAsPresent: l.presentRevision() == choice.Lock.Revision && other.found.renderDigest == accepted.RenderDigest,
		RendersAsFailed:  !rollback.FailedAt.Equal(choice.Lock.At) || other.found.renderDigest == rollback.FailedRender,
		Votes:            l.Host.Votes(choice.Lock),
	}
	if !admit.EndsRollback(facts) {
		return ""
	}
	return facts.Revision
}

// isComplete reports whether a render has all that git asks for. A chart that cannot be fetched is no change in git.
func (c *candidate) isComplete() bool {
	lacksChart := func(wait renderdata.Wait) bool { return wait.Cause == renderdata.LacksChart }
	return c.sourceErr == nil && c.renderErr == nil && !slices.ContainsFunc(c.rendered.Waits, lacksChart)
}

func (l *loop) endRollback(ctx context.Context, lock status.Lock) {
	why := " renders the same"
	if lock.IsAutomatic {
		why = " changes the render"
		l.state.Rollback.Automatic = status.Lock{}
	} else {
		l.state.Rollback = record.Rollback{EndedAt: lock.At, ResumedAt: l.state.Rollback.ResumedAt}
		l.withdrawRollback(ctx, lock)
	}
	l.emit(status.Event{
		Kind:    status.SyncResumed,
		Message: "the rollback has ended, since " + status.ShortRevision(lock.EndsAtRevision) + why,
	})
}

// withdrawRollback removes a person's request, which would otherwise start again if the rest of the record were lost.
func (l *loop) withdrawRollback(ctx context.Context, lock status.Lock) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	// If this fails, Rollback.EndedAt still keeps the request from counting.
	_ = record.UpdateRequests(ctx, l.home, l.Sync, func(requests *record.Requests) {
		if requests.Rollback.At.Equal(lock.At) {
			requests.Rollback = status.Lock{}
		}
	})
}

// awaitsChoice reports whether the loop has yet to learn what its choice leads to.
// A run without Watch must also find out whether git has ended a rollback, since no later pass will.
func (l *loop) awaitsChoice() bool {
	other := l.chooser.other
	isUncompared := other.found == nil || other.isRunning()
	return l.chooser.isUnfetched || (!l.Watch && l.chooser.Lock.Cause == status.RolledBack && isUncompared)
}

// hasHandledRequests reports whether the status reflects the requests of the last fetch.
// A sync that is rolled back must have looked at the newest revision too, since that may end the rollback.
func (l *loop) hasHandledRequests() bool {
	if !l.intake.hasHandledFetch() || l.chooser.isUnfetched {
		return false
	}
	other := l.chooser.other.found
	return l.chooser.Lock.Cause != status.RolledBack || (other != nil && other.requests == l.fetches.handled)
}

// lockWarnings has what the lock of a sync that is rolled back does not say.
func (l *loop) lockWarnings(now time.Time) (warnings []string) {
	if l.chooser.Lock.Cause != status.RolledBack {
		return nil
	}
	if freeze := l.requests.Freeze; !freeze.At.IsZero() && !freeze.HasExpired(now) {
		warnings = append(warnings, "it is also frozen"+freeze.Details()+", and stays so if a revert ends the rollback")
		l.wakeAt(freeze.Until)
	}
	if other := l.chooser.other.found; other != nil && other.sourceErr != nil {
		warnings = append(warnings, "the newest revision is not known: "+status.Abridge(other.sourceErr.Error()))
	}
	return warnings
}
