package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// judgePending accepts or rejects the pending revision, or schedules a retry. An error from it ends the loop.
func (l *loop) judgePending(ctx context.Context) error {
	return l.concludePending(l.tryToAccept(ctx, l.intake.pending))
}

// concludePending acts on the result of judging the pending revision. It returns only an error that ends the loop.
func (l *loop) concludePending(err error) error {
	in := &l.intake
	switch {
	case errors.Is(err, record.ErrSuperseded):
		return err
	case err == nil || isRejection(err):
		if err != nil {
			l.markAttempted(in.pending)
			l.recordRejection(in.pending, err)
		}
		in.pending = nil
		in.failure = retryState{}
		in.rejection = err
		in.triedSource = true
		in.anyRevisionPassed = in.anyRevisionPassed || err == nil
	case !l.Watch && apierrors.IsForbidden(err):
		return err
	default:
		in.failure = in.failure.afterFailure(err, l.Clock.Now())
		l.wakeAt(in.failure.retryAt)
	}
	return nil
}

// tryToAccept returns nil if the candidate is accepted, or if the accepted revision can stay in its place.
func (l *loop) tryToAccept(ctx context.Context, found *candidate) error {
	l.intake.assumedKinds = nil
	resolved, err := found.rendered.ResolveNamespaces(l.Target.Catalog().Namespaced)
	err = cmp.Or(found.renderErr, err, l.checkFirstRevision(resolved))
	if err != nil {
		l.markAttempted(found)
		return err
	}
	l.intake.assumedKinds = resolved.Assumed
	accepted := plan.Accepted{
		Commit: found.revision.Commit(),
		Origin: l.origin(found.revision),
		Inputs: l.digestInputs(found, resolved),

		RenderDigest: found.renderDigest,
		PolicyDigest: resolved.Policy.Digest(),
	}
	if l.canKeepAccepted(found, accepted) {
		kept := l.keepAccepted(ctx, found, resolved)
		if kept {
			return nil
		}
	}

	l.markAttempted(found)
	accepted.Revision = l.state.Attempted
	return l.judgeAndEnforce(ctx, found, resolved, accepted)
}

// judgeAndEnforce runs policy on a candidate, and makes it the accepted revision unless a denial remains.
func (l *loop) judgeAndEnforce(
	ctx context.Context, found *candidate, resolved revision.Resolved, accepted plan.Accepted,
) error {
	judgement, err := l.judge(ctx, resolved)
	if err != nil {
		return err
	}
	diff := l.compare(judgement.Result.Decisions, resolved.Secrets, history.ToKeep)
	l.secrets.hideVariables(resolved.Secrets)
	l.secrets.add(l.state.Key, judgement.Result.Decisions)
	defer func() { l.secrets.trim(l.state.Record) }()
	warnings, denied := l.applyApprovals(judgement)
	endings := judgement.Result.Settings.Endings
	if len(denied) > 0 {
		l.intake.rejudgeAt = endings.NextEnd(judgement.Input.Now)
		found.diff = new(l.compare(judgement.Result.Decisions, resolved.Secrets, history.ToDecide))
		return denied
	}
	// These change with the time, so the status gets them anew at each pass.
	ofEndings := endings.Warnings(judgement.Input.Now)
	warnings = slices.DeleteFunc(slices.Clone(warnings), func(w string) bool { return slices.Contains(ofEndings, w) })

	if err := l.takeOver(ctx, resolved, &judgement); err != nil {
		return err
	}
	l.state.KnowsSecretFields = true
	l.recordSetup(found)
	accepted.Releases = judgement.Releases
	accepted.Waits = judgement.Waits
	accepted.Settings = withSharedTables(judgement.Result.Settings)
	accepted.Settings.Windows = l.carryWindows(found, accepted.Settings.Windows)
	accepted.Warnings = truncateWarnings(warnings)
	previous := l.withAliasResolved(l.trustedRecord(judgement.Result.Decisions), accepted.Origin)
	next := previous.Accept(accepted, judgement.Result, l.state.Key)
	next = l.guardPrunes(ctx, next, found, judgement.Skipped)
	if err := l.enforce(ctx, next, l.historyAfter(found, diff)); err != nil {
		return err
	}
	l.moves.policy = resolved.Policy
	l.emit(status.Event{
		Kind:    status.RevisionAccepted,
		Message: "revision " + accepted.Name + ": " + status.Count(len(judgement.Objects), "object"),
	})
	return nil
}

// canKeepAccepted reports whether a candidate needs neither to be judged nor to be recorded.
// Under a controller, a commit that touches nothing that the sync reads then costs no write to the record.
func (l *loop) canKeepAccepted(found *candidate, next plan.Accepted) bool {
	accepted := l.state.Record.Accepted
	hasSameInputs := accepted.Origin == next.Origin && accepted.Inputs == next.Inputs
	if !hasSameInputs || l.state.Doubt.Exists() || l.state.Attempted != accepted.Revision {
		return false
	}
	if found.revision.Name() == accepted.Name {
		return true
	}
	isAtRest := len(l.nextActions.Steps)+len(l.nextActions.Notes) == 0
	return !l.isCommand && isAtRest && len(l.requests.Approved(accepted.Revision)) == 0
}

// keepAccepted keeps the accepted revision in place of a candidate with the same inputs.
// It reports false if a value that a chart or a rule generated is lost, and the cluster does not have it either.
// The candidate must then be judged, which generates a new value.
func (l *loop) keepAccepted(ctx context.Context, found *candidate, resolved revision.Resolved) bool {
	l.intake.noOpRevision = ""
	if name := found.revision.Name(); name != l.state.Record.Accepted.Name {
		l.intake.noOpRevision = name
	}
	l.recoverSecrets(ctx, resolved.Rendered)
	l.markSecretFields(resolved)
	l.moves.policy = resolved.Policy
	if len(l.uncachedSecrets(resolved)) > 0 || l.lacksSecretFields() {
		return false
	}
	l.recordSetup(found)
	l.state.History = l.state.History.WithoutWaiting()
	return true
}

// judge gathers the earlier state of a revision's objects from the record and the cluster, and runs policy on them.
func (l *loop) judge(ctx context.Context, resolved revision.Resolved) (revision.Judgement, error) {
	l.recordStrays(ctx)
	unknown := slices.Concat(
		l.state.Record.Unapplied(resolved.Objects),
		l.uncachedSecrets(resolved),
		l.unwrittenSecrets(resolved),
		resolved.ApplicationsToRead(),
	)
	live, err := l.Target.ExistingSince(ctx, unknown, l.readsSince())
	if err != nil {
		return revision.Judgement{}, err
	}
	return revision.Judge(ctx, resolved, revision.History{
		Past:      new(l.chartHistory(live)),
		UsedFiles: l.state.LastSetup().Files,
		Now:       l.Clock.Now(),
		Cache:     &l.intake.judgeCache,

		SyncNamespace: l.Sync.Namespace,
		Input: func(objects []object.Object) policydata.Input {
			input := l.state.Record.PolicyInput(objects, l.state.Key, live)
			input.Absent = l.nextActions.Absent
			input.Departed = l.trustedDeparted(input.Departed)
			return input
		},
	})
}

// applyApprovals turns the denials that have been approved into warnings.
func (l *loop) applyApprovals(judgement revision.Judgement) (warnings []string, denied revision.Denied) {
	l.recordPlatformDenials(judgement.Result, judgement.Denied)
	approved := l.validRequests().Approved(l.state.Attempted)
	warnings = judgement.Warnings
	for _, violation := range judgement.Denied {
		if approved[violation.Step()] {
			warnings = append(warnings, violation.String()+" (approved)")
		} else {
			denied = append(denied, violation)
		}
	}
	return warnings, denied
}

// enforce makes next the record that the loop works from. It stores the record before any action can follow from it.
func (l *loop) enforce(ctx context.Context, next plan.Record, past history.History) error {
	built, err := l.plan.Successor(next)
	if err != nil {
		return err
	}
	state := l.state
	state.Record = next
	state.History = past
	state.Settled = false
	state.UnreadyWrappers = l.unreadyAfter(next)
	// A deletion runs no policy, so it does not clear the doubt about a record that the controller did not write.
	if l.mode == enforcing || !state.Doubt.Unverified {
		state.Doubt = plan.RecordDoubt{}
	}
	// Clear the steps, or a step of the old revision could be approved for the new one.
	state.Status = l.statusWithRevisions(state, "")
	state.Status.Phase = status.Reconciling
	state.Status.Message = "starting"
	state.Status.Steps = []status.Step{}
	state.Status.Objects, state.Status.Healthy = 0, 0
	err = l.recorder.save(ctx, state, true)
	if isWebhookDown(err) {
		l.recorder.unrecorded = true
		l.recorder.entriesChanged = true
	} else if err != nil {
		return err
	}

	if next.Accepted.Revision == l.state.Record.Accepted.Revision {
		l.attempts.Retry()
	} else {
		l.attempts.Restart()
	}
	l.moves.sessions.Retry()
	l.published.restartWaits(l.state.Record, next)
	l.state = state
	l.plan = built
	l.intake.noOpRevision = ""
	l.platform.steps = next.PlatformSteps()
	l.actions.neighbors = l.newNeighborFinder()
	return nil
}
