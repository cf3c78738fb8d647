package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The reasons of a Sync's conditions and Events.
const (
	ReasonSucceeded          = "ReconciliationSucceeded"
	ReasonProgressing        = "Progressing"
	ReasonDependencyNotReady = "DependencyNotReady"
	ReasonSuspended          = "Suspended"
	ReasonInvalid            = "InvalidConfiguration"
	ReasonSourceFailed       = "SourceFailed"
	ReasonRenderFailed       = "RenderFailed"
	ReasonDenied             = "Denied"
	ReasonStepFailed         = "StepFailed"
	ReasonHeld               = "ApprovalRequired"
	ReasonTimedOut           = "TimedOut"
	ReasonOrphaned           = "ObjectsOrphaned"
	ReasonRolledBack         = "RolledBack"
	ReasonDriftRepaired      = "DriftRepaired"
	ReasonNotDelivered       = "NotDelivered"
	ReasonQuorumLost         = "QuorumLost"
)

// The reasons of the Events about a group's member.
const (
	ReasonMemberRestarted = "MemberRestarted"
	ReasonMemberRepaired  = "MemberRepaired"
	ReasonMemberRemoved   = "MemberRemoved"
)

// SyncStatus is where a Sync stands.
type SyncStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, as kstatus reads them.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Revision is being enforced: it is the newest that rendered and passed policy.
	Revision string `json:"revision,omitempty"`
	// LastAppliedRevision is the newest at which the Sync was Ready.
	LastAppliedRevision string `json:"lastAppliedRevision,omitempty"`
	// LastAttemptedRevision is the newest that was fetched.
	LastAttemptedRevision string `json:"lastAttemptedRevision,omitempty"`
	// ReleasedRevision is Revision, once each of its objects has been healthy with its present content.
	// Dependent Syncs go by it, so that later illness here does not block a fix there.
	ReleasedRevision string `json:"releasedRevision,omitempty"`
	// LastHandledReconcileAt is the last value of the annotation reconcile.fluxcd.io/requestedAt that was answered.
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`

	// Lock is set while the Sync does not follow the newest revision.
	Lock *Lock `json:"lock,omitempty"`

	// HealthyRevisions are some of those at which the Sync has been healthy since its last illness, oldest first.
	// A dependent with healthyFor chooses among them.
	HealthyRevisions []HealthyRevision `json:"healthyRevisions,omitempty"`

	// LastTask is the newest Job or hook that the Sync has started. A parent does not go back past it by itself.
	LastTask *Task `json:"lastTask,omitempty"`

	// Children are the Syncs that this one applies.
	Children []Child `json:"children,omitempty"`
	// ChildrenRevision is Revision, once it has been accepted under the present spec, so that Children speaks of it.
	ChildrenRevision string `json:"childrenRevision,omitempty"`

	Objects int `json:"objects,omitempty"`
	Healthy int `json:"healthy,omitempty"`

	// Steps are the first of those that wait or have failed. `gitops-ops status` shows more.
	Steps []Step `json:"steps,omitempty"`
	// MoreSteps counts the rest.
	MoreSteps int `json:"moreSteps,omitempty"`

	// Warnings are the first of those that `gitops-ops status` shows.
	Warnings []string `json:"warnings,omitempty"`
}

// Task is a Job or a hook.
type Task struct {
	Object string `json:"object"`
	// AcceptedAt is when the Sync accepted the revision that started it.
	AcceptedAt metav1.Time `json:"acceptedAt"`
}

// Lock is a freeze, a rollback or a promotion. Children that read the same commits follow it.
type Lock struct {
	// Cause is Frozen, RolledBack or Promoted.
	Cause string `json:"cause"`
	// Revision is the one that the Sync takes, unless it is frozen. From is the one that a rollback has left.
	Revision string `json:"revision,omitempty"`
	From     string `json:"from,omitempty"`
	// Automatic says that a failure caused the rollback.
	Automatic bool `json:"automatic,omitempty"`

	By     string       `json:"by,omitempty"`
	Reason string       `json:"reason,omitempty"`
	At     *metav1.Time `json:"at,omitempty"`
	Until  *metav1.Time `json:"until,omitempty"`

	// InheritedFrom is the namespace/name of the ancestor that has the lock.
	InheritedFrom string `json:"inheritedFrom,omitempty"`
	// EndsAtRevision is a new revision at which this Sync and its children have no more need of the rollback.
	EndsAtRevision string `json:"endsAtRevision,omitempty"`
}

// HealthyRevision is a revision, and when the Sync was first healthy at it.
type HealthyRevision struct {
	Revision string      `json:"revision"`
	Since    metav1.Time `json:"since"`
}

// Child is a Sync that another applies.
type Child struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Digest is in the child's annotation gitops-ops.dev/digest once its spec is written. It is empty if the parent leaves the spec alone.
	Digest string `json:"digest,omitempty"`
	// Proven says that the child has been Ready with that spec.
	Proven bool `json:"proven,omitempty"`
	// Leaving says that the child is no longer rendered, and not yet pruned.
	Leaving bool `json:"leaving,omitempty"`
}

// Step is one unfinished step.
type Step struct {
	// ID is what `gitops-ops approve --step` takes.
	ID string `json:"id"`
	// State is failed, held, waiting, blocked or working.
	State  string `json:"state"`
	Reason string `json:"reason"`
	// Position is the file and line of the step's object.
	Position string       `json:"position,omitempty"`
	Since    *metav1.Time `json:"since,omitempty"`
}

// GetConditions implements the Getter of github.com/fluxcd/pkg/runtime/conditions.
func (s *Sync) GetConditions() []metav1.Condition { return s.Status.Conditions }

// SetConditions implements the Setter of github.com/fluxcd/pkg/runtime/conditions.
func (s *Sync) SetConditions(conditions []metav1.Condition) { s.Status.Conditions = conditions }
