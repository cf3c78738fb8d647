package reconcile

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// admitPending judges the pending revision if admit.Next allows that now. An error from it ends the loop.
func (l *loop) admitPending(ctx context.Context, now time.Time) (judged bool, err error) {
	in := &l.intake
	if !in.rejudgeAt.IsZero() && !now.Before(in.rejudgeAt) {
		in.rejudgeAt = time.Time{}
		in.resubmit(now)
	}
	defer func() { l.wakeAt(in.rejudgeAt) }()
	if in.pending == nil && slices.ContainsFunc(in.assumedKinds, l.isClusterScoped) {
		in.submit(now) // some objects of the newest revision were given a namespace that they cannot have
	}
	facts := l.admissionFacts(now)
	in.admission = admit.Next(facts)
	if in.admission.IsGated && in.pending.diff == nil {
		// Only its diff tells whether the revision changes anything, and whoever approves it needs that too.
		if err := l.findDiff(ctx, in.pending, now); err != nil || in.pending.diff == nil {
			return false, l.retryDiff(err)
		}
		facts = l.admissionFacts(now)
		in.admission = admit.Next(facts)
	}
	if l.rendersAgainFirst(facts) {
		return false, nil
	}
	l.wakeAt(in.admission.WakeAt)
	if in.pending != nil {
		// Whatever is judged after this has waited for more than its turn.
		defer func() { l.QueuedAt = time.Time{} }()
	}
	switch in.admission.Outcome {
	case admit.Admit:
		return true, l.judgePending(ctx)
	case admit.Block:
		l.markAttempted(in.pending)
		in.triedSource = true
		in.rejection = nil
		if in.admission.IsGated {
			l.recordWait(in.pending, in.admission)
		}
	}
	return false, nil
}

// findDiff sets a candidate's diff, unless the last try has failed too recently.
func (l *loop) findDiff(ctx context.Context, found *candidate, now time.Time) error {
	if now.Before(l.intake.failure.retryAt) {
		return nil
	}
	_, diff, err := l.judgeAndCompare(ctx, found)
	if err == nil {
		found.diff = &diff
		l.intake.failure = retryState{}
	}
	return err
}

// retryDiff treats an error in finding a diff as one in judging, so that no revision passes a gate by it.
func (l *loop) retryDiff(err error) error {
	l.intake.admission = admit.Admission{Outcome: admit.Wait}
	if err == nil {
		l.wakeAt(l.intake.failure.retryAt)
		return nil
	}
	return l.concludePending(err)
}

// rendersAgainFirst reports whether an admitted revision must wait for a new render. A revision that has waited for
// another Sync was rendered before that Sync brought its APIs and objects, which charts look for.
func (l *loop) rendersAgainFirst(facts admit.RevisionFacts) bool {
	found, admission := l.intake.pending, l.intake.admission
	if found == nil {
		return false
	}
	isDependency := func(step status.Step) bool { return step.ID.Kind == status.DependencyStep }
	hasCharts := len(found.rendered.Releases)+len(found.rendered.Waits) > 0
	if hasCharts && !facts.Candidate.ChangesNothing && slices.ContainsFunc(admission.Steps, isDependency) {
		found.staleness = isStale
	}
	if admission.Outcome != admit.Admit || found.staleness == notStale {
		return false
	}
	if found.staleness == isStale {
		found.staleness = isRenderedAgain
		l.fetches.makeDue()
		l.wakes.Raise()
	}
	return true
}

func (l *loop) admissionFacts(now time.Time) admit.RevisionFacts {
	facts := admit.RevisionFacts{Now: now, IsWriting: l.actions.running > 0}
	found := l.intake.pending
	if found == nil {
		return facts
	}
	name := found.revision.Name()
	origin := l.origin(found.revision)
	facts.Candidate = &admit.Candidate{
		Since:      l.intake.pendingSince,
		RetryAt:    l.intake.failure.retryAt,
		IsBroken:   found.renderErr != nil,
		IsEnforced: name == l.state.Status.Revision && origin == l.state.Record.Accepted.Origin,
	}
	if l.isAttempted(found) {
		facts.Approved = l.requests.Approved(l.state.Attempted)
	}
	l.addGateFacts(&facts, found)
	// These facts cost a fetch or a digest, so they are gathered only where a check will read them.
	if !facts.Candidate.IsEnforced {
		facts.OtherSyncs = slices.Concat(l.Host.BlockingSteps(name, l.chooser.Lock), l.suspendedParentSteps(now), l.chooser.Steps)
		facts.Candidate.ChangesNothing = len(facts.OtherSyncs) > 0 && l.changesNothing(found)
	}
	return facts
}

func (l *loop) isClusterScoped(kind schema.GroupKind) bool {
	namespaced, known := l.Target.Catalog().Namespaced(kind)
	return known && !namespaced
}

// isAttempted reports whether a candidate is the record's attempted revision, to which approvals refer.
func (l *loop) isAttempted(found *candidate) bool {
	return found.revision.Name() == l.state.Attempted.Name && l.origin(found.revision) == l.state.Origin
}

func (l *loop) markAttempted(found *candidate) {
	if !l.isAttempted(found) {
		l.state.Attempted = status.Revision{Name: found.revision.Name(), Sequence: l.state.Attempted.Sequence + 1}
		l.state.Origin = l.origin(found.revision)
	}
}

// changesNothing reports whether a candidate has the same inputs as the accepted revision.
func (l *loop) changesNothing(found *candidate) bool {
	accepted := l.state.Record.Accepted
	if found.renderErr != nil || l.origin(found.revision) != accepted.Origin {
		return false
	}
	if found.cachedInputsDigest == "" {
		resolved, err := found.rendered.ResolveNamespaces(l.Target.Catalog().Namespaced)
		if err != nil {
			return false
		}
		found.cachedInputsDigest = l.digestInputs(found, resolved)
	}
	return found.cachedInputsDigest == accepted.Inputs
}

// digestInputs returns a digest of everything in a revision that judging it depends on.
func (l *loop) digestInputs(found *candidate, resolved revision.Resolved) string {
	namespaces := make([]string, len(resolved.Objects))
	for i, o := range resolved.Objects {
		namespaces[i] = object.String(o.Content, "metadata", "namespace")
	}
	return l.state.Key.Digest(found.contentDigest, namespaces)
}
