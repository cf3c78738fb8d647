package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Verb is what an action does.
type Verb string

// The verbs.
const (
	// Create writes an object only if there is none. If there is, the result says whose it is.
	Create Verb = "create"
	// Update writes over an object of ours.
	Update Verb = "update"
	// Adopt writes over an object that was not ours, taking over its fields.
	Adopt Verb = "adopt"
	// Label marks an object as ours and changes nothing else.
	Label Verb = "label"
	// CheckOwner finds out whose an object is.
	CheckOwner Verb = "look"
	// Inspect gathers what must be known before an object is pruned.
	Inspect Verb = "inspect"
	// Delete prunes an object.
	Delete Verb = "delete"
	// DeleteStuckPod deletes a pod that stands in the way of its own workload's update.
	DeleteStuckPod Verb = "unstick"
	// LabelBeforeAdopt labels an object to bring it into view before it is adopted.
	// It is for an object whose form depends on its live content.
	LabelBeforeAdopt Verb = "claim"
	// Scale takes the last pod from a departed StatefulSet.
	Scale Verb = "scale"
	// CreatePod creates a StatefulSet's pod ahead of its controller.
	CreatePod Verb = "seed"
	// Reinstate puts back, as it was, an object that was deleted on its adoption.
	Reinstate Verb = "reinstate"
	// ScaleDownReplicaSet scales an old ReplicaSet to zero.
	ScaleDownReplicaSet Verb = "retire"
	// Grow asks for larger claims for a StatefulSet.
	Grow Verb = "grow"
	// Remount evicts a pod whose volume can grow only while it is being mounted.
	Remount Verb = "remount"
	// Pin writes an immutable copy of a ConfigMap or Secret.
	Pin Verb = "pin"
	// DeleteUnusedCopies deletes the pinned copies that nothing uses.
	DeleteUnusedCopies Verb = "sweep"
)

// Action is one thing to do for one object. It never waits.
type Action struct {
	Verb Verb
	ID   object.ID
	// Digest identifies the final form of the content that the action serves.
	Digest string
	// Live is the object as the pass saw it.
	Live *Live
	// Disrupts says that the action may take a group's pods down, so it runs only as one of that group's moves.
	Disrupts bool
	// AfterRecord says that the record must be stored first.
	AfterRecord bool

	// Write is for Create, Update, Adopt, Label, LabelBeforeAdopt, CheckOwner, Pin and Reinstate.
	Write Write
	// Removal is for Delete, DeleteStuckPod, Remount, ScaleDownReplicaSet and Scale.
	Removal Removal
	// Consent is for Inspect, and for an update that may recreate its object.
	Consent Consent
	// PodAndClaims are for CreatePod: a pod's claims, and then the pod.
	PodAndClaims []object.Object
	// Copies are for DeleteUnusedCopies.
	Copies []Target
	// Claims are for Grow.
	Claims []ClaimGrowth
}

// Write is the content that an action gives an object.
type Write struct {
	// Manifest is sealed if it is a Secret's.
	Manifest object.Object
	Ignore   []object.Path
	// Omit is a field that this stage leaves out.
	Omit object.Path
	Form form.Form
	// Previous is the content that was last applied, if Manifest is new. IsEdited says that someone has changed its fields.
	Previous *object.Object
	IsEdited bool
	// HoldsData says that deleting the object would lose data.
	HoldsData bool
	// Drift, for a repair, says what happened to the object.
	Drift string

	// Retain lists the fields that Create fills in from Retained, and that no write removes.
	Retain   []object.Path
	Retained map[string]any
	// Recreates allows an update to delete the object, if the server says that a field is immutable.
	// On Create, it lets the new object take over the old one's pods.
	Recreates bool
	// Approvals identifies the approvals under which the recreation is tried.
	Approvals string

	// Restores, for an object that we deleted, says why it comes back.
	Restores string
	// Former is how the deleted object last was, if this process saw it.
	Former *Live
}

// Removal is what an action takes away.
type Removal struct {
	Target Target
	// PodsFirst makes Delete keep the object until its pods have gone.
	PodsFirst bool
	// Replicas is how many pods Scale leaves.
	Replicas int64
}

// Consent says what may be lost when an object is deleted.
type Consent struct {
	// Approved says that a person has approved the deletion.
	Approved bool
	// AllowsDataLoss says that a rule lets data go with the object.
	AllowsDataLoss bool
	// Unlocks is the data that needs a password in the object.
	Unlocks []object.ID
	// Sequence is the number of the revision for which an inspection is made.
	Sequence int64
}

// Result is what came of an action.
type Result struct {
	Action Action
	// Live is our object, as the action left or found it.
	Live map[string]any
	// AnsweredAt is when the last request for the action ended.
	AnsweredAt time.Time
	Found      *Found
	Inspection *Inspection
	// Changed says that a write altered more than who owns which field.
	Changed bool
	// DeletedToRecreate says that an update deleted the object instead, so that it can be created again.
	DeletedToRecreate bool
	Warnings          []string
	Error             *Error
}

// Found is an object that we want and do not own.
type Found struct {
	Live  *Live
	Owner object.Owner
	// Refusal says why the owner keeps the object. It is "" if the object may be taken.
	Refusal string
	// HandedOver says that the owner has taken the object over from us, since our own Sync is being removed.
	HandedOver bool
}

// NamedContents is how many of a container's objects a hold names.
const NamedContents = 3

// Inspection is what is known of a departed object just before it would be deleted.
type Inspection struct {
	// Gone says that no such object of ours exists.
	Gone bool
	// IsTakenOver says, with Gone, that another sync has the object now.
	IsTakenOver bool
	// MovesTo is another sync that renders the object.
	MovesTo object.Owner
	// HoldReason says why we cannot tell whether the object is safe to delete.
	HoldReason string
	// AwaitsTakeoverBy is a sync that will end the hold with no approval, by taking an object over.
	AwaitsTakeoverBy object.Owner
	// Holds names some of what would be deleted along with the object.
	Holds []string
	// Losses is what else the deletion would destroy that needs consent.
	Losses Losses
	// Swept are the pinned copies that a sweep has deleted, or found to be in lasting use.
	Swept []types.UID
	// Deleted are the pinned copies that a sweep has deleted.
	Deleted []types.UID
}

// Error is an action's failure. Its message holds no secret.
type Error struct {
	Class   ErrorClass
	Message string
	// Immutable says that only deleting the object would let the change in.
	Immutable bool
	// WouldLose says that the object was not deleted for such a change, since something would have been lost with it.
	WouldLose bool
}

// AdviseOnImmutable says what to do about a change that the server refuses as immutable.
func AdviseOnImmutable(holdsData bool) string {
	if holdsData {
		return "revert the change, or move the data to a new object: deleting this one would lose it"
	}
	return "`recreate` in a rule allows deleting the object to create it again"
}

// ErrorClass says how likely a retry is to help.
type ErrorClass int

// The error classes.
const (
	Transient ErrorClass = iota // the server or the network failed
	Raced                       // the object changed under us
	Refused                     // we lack the right, or something that the object needs is missing
	Rejected                    // the content is wrong
)
