package reconcile

import (
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// readRequests acts on what people have asked for through the record: a suspension, a reconcile or an approval.
func (l *loop) readRequests() error {
	requests, isCurrent, _ := l.inbox.Read() // while the watch is down, the last requests still apply
	if !isCurrent {
		return nil
	}
	if requests.IsSuspended(l.Clock.Now()) && l.mode == enforcing {
		return errSuspended
	}
	shouldRetry := false
	if requests.ReconcileAt != l.requests.ReconcileAt {
		l.Host.Refresh(requests.ReconcileAt)
		l.fetches.makeDue()
		shouldRetry = true
	}
	for _, approval := range requests.Approvals {
		if !l.isNewApproval(approval) {
			continue
		}
		l.emit(status.Event{
			Kind:     status.StepApproved,
			Revision: approval.Revision.Name,
			Actor:    approval.By,
			Message:  approval.String(),
		})
		l.intake.resubmit(l.Clock.Now())
		shouldRetry = true
	}
	l.requests = requests
	if shouldRetry {
		l.retryFailures()
	}
	return nil
}

// isNewApproval reports whether an approval is for the accepted or the attempted revision, and has not been seen yet.
func (l *loop) isNewApproval(approval status.Approval) bool {
	applies := approval.Revision == l.state.Record.Accepted.Revision || approval.Revision == l.state.Attempted
	return applies && !slices.ContainsFunc(l.requests.Approvals, approval.Equal)
}

// readTriggers makes a fetch due if the host asks for one, or if a ConfigMap or Secret that renders read has changed.
func (l *loop) readTriggers() {
	triggers := l.Host.Triggers()
	inputsChanged := l.store.Changed()
	if inputsChanged || triggers != l.triggers {
		l.fetches.makeDue()
	}
	if triggers.RequestedAt != l.triggers.RequestedAt {
		l.retryFailures()
	}
	l.triggers = triggers
}

func (l *loop) retryFailures() {
	l.attempts.Retry()
	l.moves.sessions.Retry()
	l.actions.neighbors = l.newNeighborFinder()
}

// hasNewRequest reports whether a person or a new commit calls for a pass. That pass ignores earliestNextPass.
func (l *loop) hasNewRequest() bool {
	requests, isCurrent, _ := l.inbox.Read()
	if l.Host.Triggers() != l.triggers {
		return true
	}
	return isCurrent && !reflect.DeepEqual(requests, l.requests)
}
