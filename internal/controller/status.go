package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

// These limit how many steps a status lists, and how many of those its message names.
const (
	maxStatusSteps  = 10
	maxMessageSteps = 3
)

const maxStatusWarnings = 5

// resetStatus returns a copy of the Sync whose status is for its current generation, and has no steps.
func resetStatus(sync *v1alpha1.Sync) *v1alpha1.Sync {
	next := sync.DeepCopy()
	if next.Status.ObservedGeneration != sync.Generation {
		next.Status.ChildrenRevision = ""
	}
	next.Status.ObservedGeneration = sync.Generation
	next.Status.Steps = nil
	next.Status.MoreSteps = 0
	next.Status.HealthyRevisions = nil // only a loop that watches the objects can vouch for them
	return next
}

// setConditions sets the Ready condition, and returns the status. extraType is Reconciling, Stalled or "".
// The condition of that type is set to True, and the other of those two is removed.
func setConditions(
	sync *v1alpha1.Sync, ready metav1.ConditionStatus, extraType, reason, message string,
) v1alpha1.SyncStatus {
	message = report.Clean(message)
	set := func(conditionType string, value metav1.ConditionStatus) {
		apimeta.SetStatusCondition(&sync.Status.Conditions, metav1.Condition{
			Type: conditionType, Status: value, Reason: reason, Message: message, ObservedGeneration: sync.Generation,
		})
	}
	set(meta.ReadyCondition, ready)
	for _, conditionType := range []string{meta.ReconcilingCondition, meta.StalledCondition} {
		if conditionType == extraType {
			set(conditionType, metav1.ConditionTrue)
		} else {
			apimeta.RemoveStatusCondition(&sync.Status.Conditions, conditionType)
		}
	}
	return sync.Status
}

func startingStatus(sync *v1alpha1.Sync, isQueued bool) v1alpha1.SyncStatus {
	message := "starting"
	if isQueued {
		message = "waiting for its turn to start: other Syncs of this namespace are starting"
	}
	next := resetStatus(sync)
	next.Status.ReleasedRevision = ""
	return setConditions(next, metav1.ConditionUnknown, meta.ReconcilingCondition, v1alpha1.ReasonProgressing, message)
}

func stalledStatus(sync *v1alpha1.Sync, reason string, err error) v1alpha1.SyncStatus {
	next := resetStatus(sync)
	next.Status.ReleasedRevision = ""
	requestedAt := sync.Annotations[meta.ReconcileRequestAnnotation]
	next.Status.LastHandledReconcileAt = cmp.Or(requestedAt, sync.Status.LastHandledReconcileAt)
	return setConditions(next, metav1.ConditionFalse, meta.StalledCondition, reason, status.Abridge(err.Error()))
}

// suspendedStatus leaves a Ready Sync Ready, so that suspending it does not stall its parent.
// details says who suspended it, and why.
func suspendedStatus(sync *v1alpha1.Sync, details string) v1alpha1.SyncStatus {
	ready := metav1.ConditionUnknown
	if isReady(sync) {
		ready = metav1.ConditionTrue
	}
	message := "suspended" + details + ": nothing is applied, repaired or pruned"
	return setConditions(resetStatus(sync), ready, "", v1alpha1.ReasonSuspended, message)
}

// reportedStatus returns the status that a loop's report gives a Sync.
func reportedStatus(sync *v1alpha1.Sync, loopReport reconcile.Report, now time.Time) v1alpha1.SyncStatus {
	current := loopReport.Status
	if current.Phase == status.Suspended {
		return suspendedStatus(sync, loopReport.Suspension.Details())
	}
	next := resetStatus(sync)
	if !loopReport.Partial {
		setRevisionsAndCounts(&next.Status, loopReport)
	}
	if current.Phase == status.Ready {
		message := current.Headline(current.Message + " at " + current.Revision)
		return setConditions(next, metav1.ConditionTrue, "", v1alpha1.ReasonSucceeded, message)
	}
	setSteps(&next.Status, loopReport)
	reason := reasonOf(current)
	message := current.Headline(describeSteps(next.Status, now))
	switch {
	case current.Phase == status.Stalled:
		return setConditions(next, metav1.ConditionFalse, meta.StalledCondition, reason, message)
	case reason == v1alpha1.ReasonDependencyNotReady:
		return setConditions(next, metav1.ConditionFalse, meta.ReconcilingCondition, reason, message)
	}
	return setConditions(next, metav1.ConditionUnknown, meta.ReconcilingCondition, reason, message)
}

func setRevisionsAndCounts(next *v1alpha1.SyncStatus, loopReport reconcile.Report) {
	current := loopReport.Status
	next.Revision = current.Revision
	// A loop that has lost its record knows of no applied revision, though the objects remain.
	next.LastAppliedRevision = cmp.Or(current.LastAppliedRevision, next.LastAppliedRevision)
	next.LastAttemptedRevision = current.LastAttemptedRevision
	next.Objects = current.Objects
	next.Healthy = current.Healthy
	next.LastHandledReconcileAt = cmp.Or(loopReport.HandledRequestedAt, next.LastHandledReconcileAt)
	next.Lock = current.Lock.ToAPI()
	next.HealthyRevisions = status.HealthyRevisionsToAPI(current.HealthyRevisions)
	next.Children, next.LastTask = loopReport.Children, loopReport.LastTask
	next.Warnings = nil
	for _, warning := range current.Warnings[:min(len(current.Warnings), maxStatusWarnings)] {
		next.Warnings = append(next.Warnings, report.Clean(status.Abridge(warning)))
	}
	next.ChildrenRevision = ""
	next.ReleasedRevision = ""
	if loopReport.FromOtherOrigin {
		return
	}
	next.ChildrenRevision = current.Revision
	if loopReport.Proven {
		next.ReleasedRevision = current.Revision
	}
}

// setSteps lists the most urgent steps of a report, and counts the others.
func setSteps(next *v1alpha1.SyncStatus, loopReport reconcile.Report) {
	steps := sortByUrgency(loopReport.Status.Steps)
	steps = steps[:min(len(steps), maxStatusSteps)]
	for _, step := range steps {
		next.Steps = append(next.Steps, v1alpha1.Step{
			ID:       report.Clean(step.ID.String()),
			State:    string(step.State),
			Reason:   report.Clean(step.Reason),
			Position: report.Clean(step.Position.String()),
			Since:    &metav1.Time{Time: step.Since},
		})
	}
	next.MoreSteps = len(loopReport.AllSteps) - len(steps)
}

func isGateWait(id status.StepID, state status.State) bool {
	return state == status.Waiting && id.Kind == status.GateStep
}

// sortByUrgency returns a copy of the steps with lost quorums first, and with gates ahead of the other waits.
// The Event for a lost quorum or a gate then names that step.
func sortByUrgency(steps []status.Step) []status.Step {
	rank := func(step status.Step) int {
		switch {
		case step.ID.Kind == status.QuorumStep:
			return 0
		case step.State == status.Failed || step.State == status.Held:
			return 1
		case isGateWait(step.ID, step.State):
			return 2
		}
		return 3
	}
	return slices.SortedStableFunc(slices.Values(steps), func(a, b status.Step) int { return rank(a) - rank(b) })
}

// reasonOf returns the Ready condition's reason. The first step is the most urgent, and decides it unless
// a quorum is lost.
func reasonOf(current status.Status) string {
	first := current.Steps[0]
	switch {
	case len(current.LostQuorums()) > 0:
		return v1alpha1.ReasonQuorumLost
	case first.ID.Kind == status.SourceStep:
		return v1alpha1.ReasonSourceFailed
	case first.ID.Kind == status.RenderStep:
		return v1alpha1.ReasonRenderFailed
	case current.HasStep(status.DenialStep):
		return v1alpha1.ReasonDenied
	case first.ID.Kind.AwaitsSync():
		return v1alpha1.ReasonDependencyNotReady
	case first.ID.Kind == status.RolledBackStep:
		return v1alpha1.ReasonRolledBack
	case first.State == status.Failed:
		return v1alpha1.ReasonStepFailed
	case first.State == status.Held:
		return v1alpha1.ReasonHeld
	case current.Phase == status.Stalled:
		return v1alpha1.ReasonTimedOut
	}
	return v1alpha1.ReasonProgressing
}

func stepsInMessage(current v1alpha1.SyncStatus) []v1alpha1.Step {
	return current.Steps[:min(len(current.Steps), maxMessageSteps)]
}

// describeSteps returns the Ready condition's message for a status that has steps.
func describeSteps(current v1alpha1.SyncStatus, now time.Time) string {
	var parts []string
	for _, step := range stepsInMessage(current) {
		if step.Position != "" && !strings.HasSuffix(step.ID, step.Position) {
			step.ID += " (" + step.Position + ")"
		}
		age, _ := ageOf(step, now)
		parts = append(parts, step.ID+": "+strings.ReplaceAll(step.Reason, "\n", " ")+age)
	}
	if more := len(current.Steps) - len(parts) + current.MoreSteps; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, "; ")
}

// eventState is the part of a status that decides whether a change of status gets an Event.
type eventState struct {
	reason, revision string
	// invalidMessage is the Ready condition's message, if its reason is Invalid.
	invalidMessage string
	// announcedSteps are the steps that each get an Event when they appear: gates and lost quorums.
	announcedSteps []string
	// failedSince holds when each failed or held step began.
	failedSince map[string]time.Time
	// hasMoreSteps says that the status lists only some of the steps.
	hasMoreSteps bool
}

// needsEventAfter reports whether the change from before to s gets an Event.
// A gate that opens gets none, since that Event would name the gates that are still closed once more.
// A growing age gets none either, nor does a commit that touches nothing that a Ready Sync reads.
func (s eventState) needsEventAfter(before eventState) bool {
	if s.reason != before.reason || s.revision != before.revision || s.invalidMessage != before.invalidMessage {
		return true
	}
	isNew := func(id string) bool { return !slices.Contains(before.announcedSteps, id) }
	return s.hasNewFailure(before) || slices.ContainsFunc(s.announcedSteps, isNew)
}

// hasNewFailure reports whether a step has newly failed or been held. A failure within a minute of one that still
// lasts does not count, since a revision's steps fail one by one.
func (s eventState) hasNewFailure(before eventState) bool {
	var latest time.Time
	for id, earlier := range before.failedSince {
		since, isListed := s.failedSince[id]
		if !isListed && s.hasMoreSteps {
			since = earlier // other failures may have pushed it off the list
		}
		if since.After(latest) {
			latest = since
		}
	}
	for id, since := range s.failedSince {
		if _, isKnown := before.failedSince[id]; isKnown {
			continue
		}
		if latest.IsZero() || since.Sub(latest) >= time.Minute {
			return true
		}
	}
	return false
}

func eventStateOf(current v1alpha1.SyncStatus) eventState {
	ready := apimeta.FindStatusCondition(current.Conditions, meta.ReadyCondition)
	if ready == nil {
		return eventState{}
	}
	found := eventState{
		reason:      ready.Reason,
		revision:    current.LastAttemptedRevision,
		failedSince: map[string]time.Time{},

		hasMoreSteps: current.MoreSteps > 0,
	}
	for _, step := range current.Steps {
		if step.State == string(status.Failed) || step.State == string(status.Held) {
			found.failedSince[step.ID] = cmp.Or(step.Since, &metav1.Time{}).Time
		}
		id := status.ParseStepID(step.ID)
		if id.Kind == status.QuorumStep || isGateWait(id, status.State(step.State)) {
			found.announcedSteps = append(found.announcedSteps, step.ID)
		}
	}
	if ready.Reason == v1alpha1.ReasonInvalid {
		found.invalidMessage = ready.Message
	}
	return found
}
