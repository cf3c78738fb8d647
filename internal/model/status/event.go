package status

import "github.com/gitops-ops/gitops-ops/internal/model/object"

// EventKind says what has happened.
type EventKind string

// What happens to a sync and its revisions.
const (
	RevisionAccepted EventKind = "RevisionAccepted"
	HistoryRewritten EventKind = "HistoryRewritten"
	StepApproved     EventKind = "StepApproved"
	SyncSuspended    EventKind = "Suspended"
	SyncFrozen       EventKind = "Frozen"
	SyncRolledBack   EventKind = "RolledBack"
	SyncResumed      EventKind = "Resumed"
	// NotDelivered is for a message or a commit status.
	NotDelivered EventKind = "NotDelivered"
	// StateChanged says that a Sync's Ready condition has changed.
	StateChanged EventKind = "StateChanged"
	// ObjectsOrphaned says that a Sync was deleted, and that its objects could not be deleted with it.
	ObjectsOrphaned EventKind = "ObjectsOrphaned"
	// Notice is about the process itself: for example, it waits for the Lease or could not store the record.
	Notice EventKind = "Notice"
)

// What happens to objects.
const (
	ObjectCreated  EventKind = "ObjectCreated"
	ObjectUpdated  EventKind = "ObjectUpdated"
	ObjectAdopted  EventKind = "ObjectAdopted"
	ObjectRestored EventKind = "ObjectRestored"
	ObjectPruned   EventKind = "ObjectPruned"
	// ObjectDeleted says that an object was deleted to make way for new content, such as a pod that blocks an update.
	ObjectDeleted EventKind = "ObjectDeleted"
	// ObjectUntracked says that the sync no longer owns an object, and has not deleted it.
	ObjectUntracked EventKind = "ObjectReleased"
	// DriftRepaired is the kind under which the history keeps an event with RepairsDrift.
	DriftRepaired EventKind = "DriftRepaired"
	// ServerWarned passes on a warning that the API server gave for a write.
	ServerWarned EventKind = "ServerWarned"
)

// What happens in groups and trust domains.
const (
	MemberRestarted EventKind = "MemberRestarted"
	MemberRepaired  EventKind = "MemberRepaired"
	MemberRemoved   EventKind = "MemberRemoved"
	HookRan         EventKind = "HookRan"
	StageEntered    EventKind = "StageEntered"
)

// Severity says how much an event needs a person.
type Severity int

// The severities.
const (
	Info    Severity = iota
	Warning          // something is wrong, but the sync goes on
	Error            // the sync cannot go on without a person or a commit
)

// Event is one thing that a sync has done or observed.
type Event struct {
	Kind     EventKind
	Severity Severity
	// Message may hold what users and the cluster wrote. It holds no secret value.
	Message string
	// Revision is the revision that was being enforced, or that the event is about.
	Revision string
	Object   object.ID
	// Group is the name of a group or of a trust domain.
	Group string
	// Actor is the person who asked for the action.
	Actor string
	// RepairsDrift says that someone else had changed or deleted the object.
	RepairsDrift bool
}

// Sink receives a sync's events and status. No method may block.
type Sink interface {
	Event(Event)
	Status(Status)
}

// Warn returns a warning about the process itself.
func Warn(message string) Event { return Event{Kind: Notice, Severity: Warning, Message: message} }

// Inform returns an informational event about the process itself.
func Inform(message string) Event { return Event{Kind: Notice, Message: message} }
