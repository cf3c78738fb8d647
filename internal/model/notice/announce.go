package notice

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Announced is the last state that a sync has told its channels of. Its JSON form is stored in clusters, so that a
// new process does not tell them again.
type Announced struct {
	Event    v1alpha1.NotifyEvent `json:"event"`
	Revision string               `json:"revision,omitempty"`
	Step     status.StepID        `json:"step,omitzero"`
}

// Announce returns the message for a status, and reports whether the state differs from the last announced one.
// A commit that changes nothing has no entry in the history, and so gets no message. It may still be to blame for a
// child's fault, so fetched has the authors and subjects of the newest commits.
func Announce(last Announced, current status.Status, past history.History, fetched ...history.Entry) (Message, Announced, bool) {
	event, step := classify(current)
	about, _ := past.InForce()
	if step.ID.Kind.PrecedesAcceptance() && step.ID.Kind != status.SourceStep {
		about = history.Entry{Revision: current.LastAttemptedRevision}
	}
	if event == v1alpha1.NotifyRolledBack && current.Lock.Cause == status.RolledBack {
		about, _ = past.Find(current.Lock.From)
		about.Revision = current.Lock.From
	}
	if newest := past.Last(); newest.Revision == about.Revision {
		about = newest
	}
	next := Announced{Event: event, Revision: about.Revision, Step: step.ID}
	if event == "" || !next.isNewsAfter(last, current) {
		return Message{}, last, false
	}
	recovers := event == v1alpha1.NotifyReady && last.Event != "" && last.Event != event
	if recovers || step.ID.Kind == status.SourceStep || isOfChild(step) {
		about = commitNamed(current.Revision, about, fetched)
	} else {
		about = commitNamed(about.Revision, about, fetched)
	}
	message := Message{
		Sync:      object.Owner{Namespace: current.Namespace, Name: current.Name},
		Event:     event,
		Recovers:  recovers,
		Revision:  about.Revision,
		Author:    about.Author,
		Subject:   about.Subject,
		Step:      step.ID,
		Reason:    step.Reason,
		MoreSteps: max(0, len(current.Steps)+current.MoreSteps-1),
		Command:   current.Command("status"),
	}
	switch {
	case event == v1alpha1.NotifyReady:
		message.Reason, message.Command = current.Message+"; "+about.Diff.Summary(), ""
	case event == v1alpha1.NotifyRolledBack:
		message.Command = current.Command("resume")
		if step.Reason == "" {
			message.Reason = "it is at " + status.ShortRevision(current.Revision) + " again" + current.Lock.Details()
		}
	case step.Approvable && step.State == status.Held:
		message.Command = current.ApproveCommand(step)
	}
	return message, next, true
}

func isOfChild(step status.Step) bool {
	return step.ID.Kind == status.ApplyStep && step.ID.IsUnder(v1alpha1.Kind+"."+v1alpha1.GroupVersion.Group)
}

// commitNamed returns a revision's author and subject, with its changes if known is its entry.
func commitNamed(revision string, known history.Entry, fetched []history.Entry) history.Entry {
	if known.Revision != revision {
		known = history.Entry{Revision: revision}
	}
	if i := slices.IndexFunc(fetched, func(commit history.Entry) bool { return commit.Revision == revision }); i >= 0 {
		known.Author, known.Subject = fetched[i].Author, fetched[i].Subject
	}
	return known
}

// classify returns the state that a status is in, and the step that explains it. The event is "" for work under way.
func classify(current status.Status) (v1alpha1.NotifyEvent, status.Step) {
	var first status.Step
	if len(current.Steps) > 0 {
		first = current.Steps[0]
	}
	if i := slices.IndexFunc(current.Steps, func(step status.Step) bool { return step.ID.Kind == status.RollbackStep }); i >= 0 {
		first = current.Steps[i] // it is what a person can do about the failure
	}
	hasGoneBack := current.Lock.Cause == status.RolledBack && current.Revision == current.Lock.Revision
	switch {
	case current.Phase == status.Ready && hasGoneBack && !current.Lock.IsOwn():
		return "", first // its ancestor says so
	case current.Phase == status.Ready && hasGoneBack:
		return v1alpha1.NotifyRolledBack, first
	case current.Phase == status.Ready:
		return v1alpha1.NotifyReady, first
	case current.Phase != status.Stalled:
		return "", first
	case first.ID.Kind == status.RolledBackStep:
		return v1alpha1.NotifyRolledBack, first
	case first.State == status.Held && first.ID.Kind != status.DenialStep:
		return v1alpha1.NotifyHeld, first
	}
	return v1alpha1.NotifyFailed, first
}

func (a Announced) isNewsAfter(last Announced, current status.Status) bool {
	lastStepRemains := slices.ContainsFunc(current.Steps, func(step status.Step) bool { return step.ID == last.Step })
	switch {
	case a.Event != last.Event:
		return true
	case a.Event == v1alpha1.NotifyHeld:
		return a.Revision != last.Revision || !lastStepRemains
	case a.Event == v1alpha1.NotifyFailed:
		// Later commits that leave a fault as it is are not to blame for it.
		return a.Revision != last.Revision && !lastStepRemains
	}
	return a.Revision != last.Revision
}

// StateOfCommit returns what a status says of one revision. That is "" if it says nothing.
func StateOfCommit(current status.Status) (revision string, state CommitState, description string) {
	event, step := classify(current)
	description = current.Message
	if step.Reason != "" {
		description = step.ID.String() + ": " + step.Reason
	}
	switch {
	case current.Lock.Cause == status.RolledBack:
		return current.Lock.From, Failure, "rolled back" + current.Lock.Details()
	case step.ID.Kind == status.SourceStep:
		return "", "", "" // no commit is to blame
	case current.Lock.Cause == status.Frozen && current.LastAttemptedRevision != current.Revision:
		return current.LastAttemptedRevision, Pending, "frozen" + current.Lock.Details()
	case event == v1alpha1.NotifyReady:
		return current.Revision, Success, description
	case event == v1alpha1.NotifyFailed || event == v1alpha1.NotifyRolledBack:
		state = Failure
	default:
		state = Pending
	}
	if step.ID.Kind.PrecedesAcceptance() {
		return current.LastAttemptedRevision, state, description
	}
	return current.Revision, state, description
}
