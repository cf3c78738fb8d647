package plan

import (
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Events returns the events to report for a result. A failure has no event, since its step reports it.
func (r Result) Events() []status.Event {
	if r.Error != nil || r.Found != nil {
		return nil
	}
	kind, message := r.describe()
	if message == "" {
		return nil
	}
	id := r.Action.ID
	events := []status.Event{{Kind: kind, Object: id, Message: message, RepairsDrift: r.Action.Write.Drift != ""}}
	for _, warning := range r.Warnings {
		events = append(events, status.Event{
			Kind: status.ServerWarned, Severity: status.Warning, Object: id, Message: id.String() + ": " + warning,
		})
	}
	return events
}

// describe returns no message for an action that only reads, or that changed nothing.
func (r Result) describe() (status.EventKind, string) {
	action := r.Action
	id := action.ID.String()
	if r.DeletedToRecreate {
		return status.ObjectDeleted, "deleted " + id + " to create it again, since a field cannot change in place"
	}
	if action.Write.Restores != "" {
		return status.ObjectRestored, "restored " + id + ": " + action.Write.Restores
	}
	switch action.Verb {
	case ScaleDownReplicaSet:
		return status.ObjectUpdated, "sent the old pods of " + id + " away, so that a new one can lead"
	case Delete:
		return status.ObjectPruned, "pruned " + id
	case DeleteStuckPod:
		pod := action.Removal.Target.ID.String()
		return status.ObjectDeleted, "deleted " + pod + ", which blocked the update of " + id
	case Adopt, Label:
		return status.ObjectAdopted, "adopted " + id
	case Pin:
		return status.ObjectCreated, "pinned " + id
	case Grow:
		return status.ObjectUpdated, "asked for " + status.Count(len(action.Claims), "larger claim") + " for " + id
	case Remount:
		pod := action.Removal.Target.ID.String()
		return status.ObjectDeleted, "restarted " + pod + ", so that its file system grows"
	}
	return r.describeWrite()
}

func (r Result) describeWrite() (status.EventKind, string) {
	action := r.Action
	id := action.ID.String()
	kind, done := status.ObjectUpdated, "updated "
	if action.Verb == Create {
		kind, done = status.ObjectCreated, "created "
	}
	// A group reports the writes that it makes for its own moves.
	isDeleteHook := action.Verb == Create && release.IsHook(action.Write.Manifest)
	isGroupsOwn := action.AfterRecord && !action.Write.Recreates && action.Write.Drift == "" && !isDeleteHook
	switch {
	case restoresLastGood(action):
		return status.ObjectRestored,
			"put the last good template of " + id + " back, until its new content has worked on a member"
	case leavesLastGood(action):
		return kind, "gave " + id + " its new template again"
	case !r.Changed || isGroupsOwn:
		return kind, ""
	case action.Write.Drift != "":
		return kind, "repaired " + id + ": " + action.Write.Drift
	case action.Verb == Create || action.Verb == Update:
		return kind, done + id
	}
	return kind, ""
}

func restoresLastGood(action Action) bool {
	return action.Write.Form.LastGood != nil && action.Live != nil && form.Of(action.Live.Content).LastGood == nil
}

// leavesLastGood reports whether a write resumes a roll with the same content that the last good template replaced.
func leavesLastGood(action Action) bool {
	if action.Verb != Update || action.Write.Form.LastGood != nil || action.Live.Digest != action.Digest {
		return false
	}
	current := form.Of(action.Live.Content)
	return current.LastGood != nil && current.WithoutLastGood().String() == action.Write.Form.String()
}

// Untracked is an object that has left the inventory and was not deleted.
type Untracked struct {
	Object object.ID
	// Why follows the object's name in a sentence.
	Why string
}

// Event returns the event that reports the object as no longer tracked.
func (u Untracked) Event() status.Event {
	return status.Event{Kind: status.ObjectUntracked, Object: u.Object, Message: u.Object.String() + " " + u.Why}
}
