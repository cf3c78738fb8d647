package reconcile

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// intake tracks the newest revision from its fetch until it is accepted or rejected.
type intake struct {
	// newest is the last revision that was fetched.
	newest *candidate
	// pending equals newest while that revision waits to be judged. Otherwise it is nil.
	pending      *candidate
	pendingSince time.Time
	// admission is the last result of admit.Next for pending.
	admission admit.Admission
	// failure is why pending could not be judged or recorded.
	failure retryState

	// sourceErr is the error of the last fetch.
	sourceErr error
	// rejection is why newest was rejected: a revision.Denied or an object.Problems.
	rejection error
	// rejudgeAt is when a rule ends that may be the cause of the rejection, or zero.
	rejudgeAt time.Time
	// assumedKinds are the kinds whose scope was not known when newest was judged.
	assumedKinds []schema.GroupKind
	// noOpRevision names a newer revision that differs from the accepted one in nothing that the sync reads.
	noOpRevision string

	// triedSource says that the source has been tried.
	// Until then the loop starts no action, since the record may be far behind the source.
	triedSource bool
	// anyRevisionPassed says that some revision has passed in this run.
	anyRevisionPassed bool
	// searchedForStrays says that the cluster has been searched for objects that an outdated record lacks.
	searchedForStrays bool

	judgeCache revision.JudgeCache
}

// retryState tracks consecutive errors of an operation that is retried with backoff.
type retryState struct {
	err     error
	count   int
	retryAt time.Time
}

func (s retryState) afterFailure(err error, now time.Time) retryState {
	count := s.count + 1
	return retryState{err: err, count: count, retryAt: now.Add(plan.Backoff(count))}
}

// pausesActions reports whether a revision is about to be judged. No action of the accepted revision may start then.
func (in *intake) pausesActions() bool {
	return in.pending != nil && in.failure.err == nil && len(in.admission.Steps) == 0 && !in.admission.IsGated
}

// hasWork reports whether a revision is to be judged without a person's help, and before long.
func (in *intake) hasWork() bool { return in.pending != nil && !in.admission.IsGated }

// withdraw forgets what was known of the newest revision's fate, since another is wanted.
func (in *intake) withdraw() {
	in.pending, in.rejection, in.sourceErr = nil, nil, nil
	in.admission, in.failure = admit.Admission{}, retryState{}
}

// hasHandledFetch reports whether the status reflects the last fetch.
func (in *intake) hasHandledFetch() bool { return in.triedSource && !in.pausesActions() }

// hasNewStatus reports whether this run knows anything that the stored status does not.
func (in *intake) hasNewStatus() bool { return in.triedSource || in.failure.err != nil }

// submit queues the newest revision to be judged.
func (in *intake) submit(now time.Time) {
	in.pending, in.pendingSince = in.newest, now
	in.admission.IsGated = false
}

// resubmit queues a rejected revision to be judged again.
func (in *intake) resubmit(now time.Time) {
	if in.rejection != nil && in.pending == nil {
		in.submit(now)
	}
}

// handleFetchResult stores the result of a fetch, and queues its revision to be judged if that is new.
func (l *loop) handleFetchResult(ctx context.Context, found *candidate) {
	in := &l.intake
	now := l.Clock.Now()
	if found.choice != l.chooser.number {
		l.fetches.isFetching = false
		return
	}
	wasRequested := found.requests != l.fetches.handled
	l.fetches.finish(found, now)
	if found.acceptedRender != nil {
		l.recoverAccepted(ctx, *found.acceptedRender)
		found.acceptedRender = nil
	}
	if len(found.rendered.Releases) > 0 && found.acceptedInputs != l.state.Record.Accepted.Inputs {
		l.fetches.makeDue() // its charts were told of a revision that another has replaced since
		return
	}
	if in.newest != nil && in.newest.staleness == isRenderedAgain && found.wasRefreshed {
		in.newest.staleness = notStale
	}
	in.sourceErr = found.sourceErr
	l.chooser.isUnfetched = false
	if found.sourceErr != nil {
		in.triedSource = true
		return
	}
	l.state.Settings = found.renderInputs.Public()
	l.recordSources(found)
	if found.revision.Rewritten {
		name := found.revision.Name()
		l.emit(status.Event{
			Kind:     status.HistoryRewritten,
			Severity: status.Warning,
			Revision: name,
			Message:  "history was rewritten: " + name + " does not descend from the revision before it",
		})
	}

	if found.sameAs(in.newest) && found.choice == in.newest.choice {
		in.newest.copyInputsFrom(found)
		if wasRequested {
			in.resubmit(now)
		}
		return
	}
	isFirst := in.newest == nil
	in.newest = found
	in.failure.retryAt = time.Time{}
	in.submit(now)
	if isFirst {
		// The finder needs this fetch's inputs to reach the charts and remote bases of other syncs.
		l.actions.neighbors = l.newNeighborFinder()
	}
}

// steps returns a step for each thing that keeps the newest revision from being enforced.
func (in *intake) steps() []status.Step {
	var steps []status.Step
	add := func(kind status.StepKind, state status.State, reason string) {
		steps = append(steps, status.Step{ID: kind.ID(), State: state, Reason: reason})
	}
	if in.sourceErr != nil {
		add(status.SourceStep, status.Failed, in.sourceErr.Error())
	}
	switch {
	case in.failure.err != nil:
		add(status.AcceptStep, status.Failed, in.failure.err.Error())
	case len(in.admission.Steps) > 0:
		steps = append(steps, in.admission.Steps...)
	case in.hasWork():
		add(status.AcceptStep, status.Working, "judging "+in.pending.revision.Name())
	}
	return append(steps, rejectionSteps(in.rejection)...)
}
