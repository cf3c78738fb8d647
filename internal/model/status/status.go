// Package status holds the types that describe a sync's state: its steps, events and approvals.
// It takes the unfinished steps, and sums them up as a phase and a message.
// The JSON form of Status is what `status -o json` prints.
package status

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// State is the state of an unfinished step.
type State string

// The states, from most to least in need of a person.
const (
	Failed  State = "failed"  // it went wrong, and is tried again
	Held    State = "held"    // it needs approval
	Waiting State = "waiting" // it goes on by itself
	Blocked State = "blocked" // something that it depends on has failed or is held
	Working State = "working" // a request is about to be sent, or is under way
)

// Step is one unfinished step.
type Step struct {
	ID    StepID `json:"id"`
	State State  `json:"state"`
	// Reason is a whole sentence; for a wait it joins WaitsFor and LastSeen.
	Reason   string          `json:"reason"`
	WaitsFor string          `json:"waitsFor,omitempty"`
	LastSeen string          `json:"lastSeen,omitempty"`
	Since    time.Time       `json:"since,omitzero"`
	Position object.Position `json:"position,omitzero"`
	// BlockedBy is the step that this one waits for. A GroupStep stands for the whole group.
	BlockedBy StepID `json:"blockedBy,omitzero"`
	// IsOverdue marks a wait that has outlasted the timeout.
	IsOverdue bool `json:"isOverdue,omitempty"`
	// IsHalted marks the wait for a member that has crashed, and so halted its roll. It does not stall before the timeout.
	IsHalted bool `json:"isHalted,omitempty"`
	// Until is the end of a wait that is only for time to pass. Such a wait never stalls.
	Until time.Time `json:"until,omitzero"`
	// Approvable is set if `approve` would let the step proceed.
	Approvable bool `json:"approvable,omitempty"`
	// ApproverNamespace is set for a step of the platform's policy.
	// It is the controller's namespace, in which the approver needs rights.
	ApproverNamespace string `json:"approverNamespace,omitempty"`
	// Digest identifies what the platform has denied, or the diff of a revision that waits.
	Digest string `json:"digest,omitempty"`
}

// Phase sums up a sync in one word.
type Phase string

// The phases.
const (
	Ready       Phase = "Ready"
	Reconciling Phase = "Reconciling"
	Stalled     Phase = "Stalled"
	Suspended   Phase = "Suspended"
)

// Revision is one version of the source that a sync has seen. Sequence distinguishes two visits to the same version.
type Revision struct {
	Name     string `json:"name"`
	Sequence int64  `json:"sequence"`
}

// Approval lets one step proceed, for one revision.
type Approval struct {
	Step     StepID    `json:"step"`
	Revision Revision  `json:"revision"`
	Reason   string    `json:"reason"`
	By       string    `json:"by,omitempty"`
	At       time.Time `json:"at"`
	// Digest is the approved step's Digest.
	// Signature proves that an administrator approved a step of the platform's policy.
	Digest    string `json:"digest,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// Status is the state of a sync.
type Status struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Source    string `json:"source,omitempty"`
	Path      string `json:"path,omitempty"`
	Phase     Phase  `json:"phase"`
	Message   string `json:"message"`
	// Revision is being enforced: it is the newest that rendered and passed policy.
	Revision string `json:"revision,omitempty"`
	// LastAppliedRevision is the newest that became wholly healthy.
	LastAppliedRevision string `json:"lastAppliedRevision,omitempty"`
	// LastAttemptedRevision is the newest that was fetched.
	LastAttemptedRevision  string `json:"lastAttemptedRevision,omitempty"`
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
	Objects                int    `json:"objects"`
	Healthy                int    `json:"healthy"`
	Steps                  []Step `json:"steps"`
	// MoreSteps counts the unfinished steps left out of Steps.
	MoreSteps int        `json:"moreSteps,omitempty"`
	Groups    []Group    `json:"groups,omitempty"`
	Members   []Member   `json:"members,omitempty"`
	Trust     []Trust    `json:"trust,omitempty"`
	Warnings  []string   `json:"warnings,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	// Lock is set while the sync does not follow the newest revision.
	Lock Lock `json:"lock,omitzero"`
	// HealthyRevisions are oldest first. The sync has had no illness since the first.
	HealthyRevisions []HealthyRevision `json:"healthyRevisions,omitempty"`
	// RunBy is the process that holds the sync's Lease. If it is "", the status is the last one that was seen.
	RunBy string `json:"runBy,omitempty"`
}

// Equal reports whether two approvals have the same step, revision and time.
func (a Approval) Equal(other Approval) bool {
	return a.Step == other.Step && a.Revision == other.Revision && a.At.Equal(other.At)
}

func (a Approval) String() string {
	return a.By + " approved " + a.Step.String() + " for " + a.Revision.Name + ": " + a.Reason
}

// Wait returns a step that waits.
func Wait(id StepID, waitsFor, lastSeen string) Step {
	reason := "waits for " + waitsFor + ": " + lastSeen
	return Step{ID: id, State: Waiting, Reason: reason, WaitsFor: waitsFor, LastSeen: lastSeen}
}

// HasStep reports whether a step of this kind is unfinished.
func (s Status) HasStep(kind StepKind) bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.ID.Kind == kind })
}

// HasTimedOut reports whether a wait that has no known end has lasted for too long.
func (s Step) HasTimedOut(timeout time.Duration, now time.Time) bool {
	return s.State == Waiting && s.Until.IsZero() && now.Sub(s.Since) >= timeout
}

// NeedsPerson reports whether the step will not finish by itself, or has taken too long.
func (s Step) NeedsPerson() bool {
	return s.State == Failed || s.State == Held || s.IsOverdue || s.IsHalted
}

// NewlyNeedsPerson reports whether a step needs a person, and did not in an earlier status.
func (s Status) NewlyNeedsPerson(earlier Status) bool {
	known := map[StepID]State{}
	for _, step := range earlier.Steps {
		if step.NeedsPerson() {
			known[step.ID] = step.State
		}
	}
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.NeedsPerson() && known[step.ID] != step.State })
}

// IsRefused reports whether the revision that the sync wants cannot be had, does not render, or is denied.
func (s Status) IsRefused() bool {
	return s.HasStep(SourceStep) || s.HasStep(RenderStep) || s.HasStep(DenialStep)
}

// Headline returns the message, after what a lock says. That comes first, since it explains why git is not followed.
func (s Status) Headline(message string) string {
	if s.Lock.Cause == "" || s.Lock.Cause == Promoted {
		return message
	}
	if s.Phase == Suspended && s.Lock.IsOwn() {
		return s.Lock.state() + ", and " + message // which names the command that ends both
	}
	return s.Lock.Describe(object.Owner{Namespace: s.Namespace, Name: s.Name}) + ". " + message
}
