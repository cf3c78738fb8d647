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
	// ObservedGeneration is the generation of the spec that this status describes. It is -1 until the controller has
	// written a status.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds the condition `Ready`. While the Sync is working or stuck, it also holds `Reconciling` or
	// `Stalled`, as kstatus expects.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Revision is the revision that the Sync enforces. It is the last one that was rendered and accepted.
	Revision string `json:"revision,omitempty"`
	// LastAppliedRevision is the last revision at which the Sync was Ready.
	LastAppliedRevision string `json:"lastAppliedRevision,omitempty"`
	// LastAttemptedRevision is the last revision that was fetched, whether or not it was accepted.
	LastAttemptedRevision string `json:"lastAttemptedRevision,omitempty"`
	// ReleasedRevision equals `revision` once each object of that revision has been healthy, and is empty until then.
	// Syncs that depend on this one wait for it. It stays set if an object becomes unhealthy later.
	ReleasedRevision string `json:"releasedRevision,omitempty"`
	// LastHandledReconcileAt is the last value of the annotation `reconcile.fluxcd.io/requestedAt` that the controller
	// has acted on.
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`

	// Lock is set while a freeze, a rollback or a promotion keeps the Sync from following the newest revision.
	Lock *Lock `json:"lock,omitempty"`

	// HealthyRevisions lists some of the revisions at which the Sync has been healthy since it was last unhealthy,
	// oldest first. A Sync that depends on this one with `healthyFor` chooses among them.
	HealthyRevisions []HealthyRevision `json:"healthyRevisions,omitempty"`

	// LastTask is the newest Job or hook that the Sync has started. A parent's automatic rollback needs approval to go
	// back past it.
	LastTask *Task `json:"lastTask,omitempty"`

	// Children lists the Syncs that this Sync applies.
	Children []Child `json:"children,omitempty"`
	// ChildrenRevision is the revision that `children` describes. It is empty until a revision has been accepted under
	// the present spec.
	ChildrenRevision string `json:"childrenRevision,omitempty"`

	// Objects is the number of objects that the Sync manages.
	Objects int `json:"objects,omitempty"`
	// Healthy is the number of the Sync's objects that are healthy.
	Healthy int `json:"healthy,omitempty"`

	// Steps lists up to ten unfinished steps, the most urgent first. `gitops-ops status` shows more.
	Steps []Step `json:"steps,omitempty"`
	// MoreSteps is the number of unfinished steps that `steps` leaves out.
	MoreSteps int `json:"moreSteps,omitempty"`

	// Warnings lists the first five warnings. `gitops-ops status` shows more.
	Warnings []string `json:"warnings,omitempty"`
}

// Task is a Job or a hook.
type Task struct {
	// Object identifies the Job or hook.
	Object string `json:"object"`
	// AcceptedAt is when the Sync accepted the revision that started the Job or hook.
	AcceptedAt metav1.Time `json:"acceptedAt"`
}

// Lock is a freeze, a rollback or a promotion. Children that read the same commits follow it.
type Lock struct {
	// Cause is `Frozen`, `RolledBack` or `Promoted`.
	Cause string `json:"cause"`
	// Revision is the revision that the rollback or the promotion has chosen. It is empty for a freeze.
	Revision string `json:"revision,omitempty"`
	// From is the revision that a rollback has left.
	From string `json:"from,omitempty"`
	// Automatic is true if a failure caused the rollback, and false if a person asked for it.
	Automatic bool `json:"automatic,omitempty"`

	// By names the person who asked for the freeze or the rollback.
	By string `json:"by,omitempty"`
	// Reason says why the Sync does not follow the newest revision.
	Reason string `json:"reason,omitempty"`
	// At is when the freeze or the rollback began.
	At *metav1.Time `json:"at,omitempty"`
	// Until is when the lock ends by itself, if it has such a time.
	Until *metav1.Time `json:"until,omitempty"`

	// InheritedFrom names the Sync above this one that the lock comes from, as `NAMESPACE/NAME`. It is empty for the
	// Sync's own lock.
	InheritedFrom string `json:"inheritedFrom,omitempty"`
	// EndsAtRevision is a new revision at which this Sync and its children can do without the rollback. The parent Sync
	// reads it to decide when the rollback ends.
	EndsAtRevision string `json:"endsAtRevision,omitempty"`
}

// HealthyRevision is a revision, and when the Sync was first healthy at it.
type HealthyRevision struct {
	// Revision is a revision at which the Sync has been healthy.
	Revision string `json:"revision"`
	// Since is when the Sync was first healthy at that revision.
	Since metav1.Time `json:"since"`
}

// Child is a Sync that another applies.
type Child struct {
	// Namespace is the child Sync's namespace.
	Namespace string `json:"namespace"`
	// Name is the child Sync's name.
	Name string `json:"name"`
	// Digest identifies the spec that the parent gives the child. Once that spec is written, the child's annotation
	// `gitops-ops.dev/digest` has the same value. It is empty if the parent leaves the child's spec alone.
	Digest string `json:"digest,omitempty"`
	// Proven is true once the child has been Ready with the spec that the parent gives it.
	Proven bool `json:"proven,omitempty"`
	// Leaving is true if the child has left the parent's source, and is not yet pruned.
	Leaving bool `json:"leaving,omitempty"`
}

// Step is one unfinished step.
type Step struct {
	// ID identifies the step. `gitops-ops approve` takes it as `--step`.
	ID string `json:"id"`
	// State is `failed`, `held`, `waiting`, `blocked` or `working`. A held step needs a person's approval.
	State string `json:"state"`
	// Reason says why the step is unfinished, and what it last saw.
	Reason string `json:"reason"`
	// Position is the file and line where the step's object is defined.
	Position string `json:"position,omitempty"`
	// Since is when the step entered its state.
	Since *metav1.Time `json:"since,omitempty"`
}
