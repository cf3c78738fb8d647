package reconcile

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// failureSteps are the steps of rollbacks that the sync makes by itself.
type failureSteps struct{ syncSteps, releaseSteps []status.Step }

// reactToFailures takes a failed HelmRelease back alone, or else the whole revision, if the Sync asks for that.
func (l *loop) reactToFailures(now time.Time) {
	if l.mode == deleting || l.state.Doubt.Exists() {
		return
	}
	l.failures = failureSteps{}
	isHandled := l.reactForReleases(now)
	lock := l.chooser.Lock
	if lock.IsAutomatic && lock.IsOwn() && l.presentRevision() == lock.Revision {
		l.failures.syncSteps = []status.Step{{
			ID:     status.RolledBackStep.ID(),
			State:  status.Failed,
			Reason: lock.From + " is not tried again until a commit changes the render. It failed with " + lock.Reason,
		}}
	}
	if l.RollsBack && lock.Cause != status.RolledBack && !isHandled && l.intake.hasHandledFetch() && !l.chooser.isUnfetched {
		l.reactForSync(now)
	}
}

func (l *loop) reactForSync(now time.Time) {
	accepted := l.state.Record.Accepted
	inForce, _ := l.state.History.InForce()
	target, exists := l.state.History.LastHealthy()
	hasPassed := inForce.WasHealthy || (!inForce.ReadyAt.IsZero() && !l.SkipHealth)
	differs := target.RenderDigest != accepted.RenderDigest && !target.Names(inForce.Revision)
	if hasPassed || !exists || !differs || accepted.Commit == "" || accepted.RenderDigest == l.state.Rollback.ResumedRender {
		return
	}
	troubles := l.troubles()
	if len(troubles) == 0 {
		return
	}
	reaction := admit.ReactToFailure(admit.FailureFacts{
		Now:         now,
		Troubles:    troubles,
		LastHealthy: target.Newest(),
		Tasks:       slices.Concat(namesOf(l.state.Record.TasksSince(target.Sequence, object.ID{})), l.tasksOfDescendants(target)),
		Step:        status.RollbackStep.ID(),
		Approved:    l.requests.Approved(accepted.Revision),
	})
	l.failures.syncSteps = reaction.Steps
	l.wakeAt(reaction.WakeAt)
	if reaction.Reason == "" {
		return
	}
	l.state.Rollback.Automatic = status.Lock{
		Cause:       status.RolledBack,
		Revision:    target.Newest(),
		From:        l.presentRevision(),
		IsAutomatic: true,
		Act:         status.Act{Reason: reaction.Reason, At: now.UTC().Truncate(time.Second)},
	}
	l.state.Rollback.FailedAt, l.state.Rollback.FailedRender = l.state.Rollback.Automatic.At, accepted.RenderDigest
	l.startGoingBack("the sync", target.Newest(), reaction.Reason, now)
}

func namesOf(ids []object.ID) (names []string) {
	for _, id := range ids {
		names = append(names, id.String())
	}
	return names
}

// tasksOfDescendants names the Jobs and hooks that other Syncs have started since this one left a revision.
func (l *loop) tasksOfDescendants(left history.Entry) (names []string) {
	isLater := func(entry history.Entry) bool { return entry.WasAccepted() && entry.AcceptedAt.After(left.AcceptedAt) }
	i := slices.IndexFunc(l.state.History, isLater)
	if i < 0 {
		return nil
	}
	leftAt := l.state.History[i].AcceptedAt.Truncate(time.Second) // a status has whole seconds
	for _, each := range l.Host.Descendants() {
		if each.LastTask != nil && !each.LastTask.AcceptedAt.Time.Before(leftAt) {
			names = append(names, each.LastTask.Object+" of the Sync "+each.Sync.String())
		}
	}
	return names
}

// lastTask returns the newest Job or hook that the sync has started, or nil.
func (l *loop) lastTask() *v1alpha1.Task {
	id, sequence := l.state.Record.LastTask()
	for _, entry := range slices.Backward(l.state.History) {
		if sequence > 0 && entry.WasAccepted() && entry.Sequence <= sequence {
			return &v1alpha1.Task{Object: id.String(), AcceptedAt: metav1.NewTime(entry.AcceptedAt).Rfc3339Copy()}
		}
	}
	return nil
}

// troubles lists the steps of the plan that have failed, or may time out.
func (l *loop) troubles() (troubles []admit.Trouble) {
	for _, wrapper := range slices.SortedFunc(maps.Keys(l.nextActions.Troubles), object.ID.Compare) {
		if trouble := l.nextActions.Troubles[wrapper]; trouble.HasFailed {
			troubles = append(troubles, admit.Trouble{Reason: trouble.Reason})
		}
	}
	steps := slices.Clone(l.nextActions.Steps)
	status.KeepSince(steps, l.published.steps, l.Clock.Now())
	for _, step := range steps {
		trouble := admit.Trouble{Reason: step.ID.String() + ": " + step.Reason, FailsAt: step.Since.Add(l.Timeout)}
		if !l.Watch && l.deadline.Before(trouble.FailsAt) {
			trouble.FailsAt = l.deadline
		}
		if step.State == status.Failed && l.nextActions.Settled {
			trouble.FailsAt = time.Time{}
		}
		if isOfPlan(step) && (step.State == status.Failed || (step.State == status.Waiting && step.Until.IsZero())) {
			troubles = append(troubles, trouble)
		}
	}
	return troubles
}

func (l *loop) startGoingBack(what, revision, reason string, now time.Time) {
	l.emit(status.Event{
		Kind:     status.SyncRolledBack,
		Severity: status.Warning,
		Message:  what + " goes back to " + status.ShortRevision(revision) + ", after " + reason,
	})
	l.deadline = now.Add(l.Timeout) // a run that has timed out needs time for the way back
	l.fetchAnew()
}

// reactForReleases reports whether some HelmRelease is in trouble that its own remediation deals with.
func (l *loop) reactForReleases(now time.Time) (isHandled bool) {
	accepted := l.state.Record.Accepted
	var remedies map[object.ID]release.Remedy
	for _, name := range slices.Sorted(maps.Keys(accepted.Releases)) {
		record := accepted.Releases[name]
		if record.SpecDigest == "" || accepted.Commit == "" {
			continue
		}
		wrapper := record.Wrapper
		last := l.state.Remedies[wrapper]
		_, isUnready := slices.BinarySearchFunc(l.nextActions.UnreadyWrappers, wrapper, object.ID.Compare)
		trouble := l.nextActions.Troubles[wrapper]
		remedy, reaction := admit.ReactForRelease(admit.ReleaseFacts{
			Now:       now,
			Accepted:  accepted.Revision,
			Record:    record,
			Remedy:    last,
			IsHealthy: !isUnready && !l.nextActions.SkipsChange,
			Trouble:   trouble.Reason,
			HasFailed: trouble.HasFailed,
			Tasks:     func() []string { return namesOf(l.state.Record.TasksSince(last.HealthySequence, wrapper)) },
			Approved:  l.requests.Approved(accepted.Revision),
		})
		if remedies == nil {
			remedies = map[object.ID]release.Remedy{}
		}
		remedies[wrapper] = remedy
		l.failures.releaseSteps = append(l.failures.releaseSteps, reaction.Steps...)
		l.wakeAt(reaction.WakeAt)
		isHandled = isHandled || remedy.FailedDigest != "" || remedy.TroubleDigest != ""
		if reaction.Reason != "" {
			l.startGoingBack(wrapper.String(), remedy.HealthyRevision, reaction.Reason, now)
		}
	}
	l.state.Remedies = remedies
	return isHandled
}

func (l *loop) resumeReleases() {
	resumed := maps.Clone(l.state.Remedies)
	for wrapper, remedy := range resumed {
		resumed[wrapper] = remedy.Resumed()
	}
	if !maps.Equal(resumed, l.state.Remedies) {
		l.state.Remedies = resumed
		l.fetchAnew()
	}
}

// takesReleaseBack reports whether a candidate is the accepted commit, with a release that has just gone back.
func (l *loop) takesReleaseBack(found *candidate) bool {
	accepted := l.state.Record.Accepted
	isNewlyBack := func(each renderdata.Release) bool {
		return each.IsRolledBack && !accepted.Releases[each.Name].IsRolledBack
	}
	return found.revision.Name() == l.presentRevision() && slices.ContainsFunc(found.rendered.Releases, isNewlyBack)
}
