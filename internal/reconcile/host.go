package reconcile

import (
	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/wake"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// Host is what a loop needs from the controller that runs it. No method may block.
type Host interface {
	// Wakes returns a signal that is raised when the result of another method may have changed.
	Wakes() wake.Signal
	Triggers() Triggers
	// Refresh makes the next fetch bypass the cache and ask the repository, once for each token.
	Refresh(token string)
	// BlockingSteps returns a step for each thing that keeps a revision from starting.
	BlockingSteps(revision string, lock status.Lock) []status.Step
	// InheritedLock returns the lock of a parent that reads the same commits, or the zero value.
	InheritedLock() status.Lock
	// Votes says at which revisions the children have no more need of a rollback.
	Votes(status.Lock) admit.Votes
	// Descendants lists the children that read the same commits, their children, and so on.
	Descendants() []Descendant
	// Soaks describes the dependencies that have healthyFor.
	Soaks() []admit.Soak
	// SuspendedAncestor returns the suspended Sync, if any, whose folder may give this one a new spec at a revision.
	SuspendedAncestor(revision string) (ParentAndChild, bool)
	// MayBlockPrune reports whether another sync may block our prune of an object by rendering that object.
	MayBlockPrune(other object.Owner) bool
	// MaySaveProgress reports whether the loop may save a state that is not settled now. It may ask again later.
	MaySaveProgress() bool
	// Report receives each status that the loop publishes.
	Report(Report)
}

// Descendant is what a Sync's status tells its ancestors.
type Descendant struct {
	Sync object.Owner
	// ReadyAt is its revision, if it is Ready.
	ReadyAt    string
	HasOwnLock bool
	LastTask   *v1alpha1.Task
}

// Triggers holds the values that make the loop fetch whenever one of them changes.
type Triggers struct {
	// RequestedAt is the Sync's reconcile annotation. A change of it also retries all failures.
	RequestedAt   string
	SourceChanges int
}

// Report is a status, with what a controller needs beyond it.
type Report struct {
	Status status.Status
	// Partial says that the loop is not running, so that Status has no revisions or counts.
	Partial bool
	Settled bool
	// Suspension says who has suspended the sync, if it is.
	Suspension status.Act
	// Proven says that dependent syncs may start Status.Revision.
	Proven bool
	// NoOpRevision says that Status.Revision changed nothing.
	NoOpRevision bool
	// FromOtherOrigin says that Status.Revision was read from another repository or folder than the options name.
	FromOtherOrigin bool
	Children        []v1alpha1.Child
	// HandledRequestedAt is the last Triggers.RequestedAt that the loop has acted on.
	HandledRequestedAt string
	// Footprint is what the render of the newest revision has read.
	Footprint revision.Footprint
	// LastTask is nil if the sync has started no Job or hook.
	LastTask *v1alpha1.Task
	// LastEntry is the newest of the history.
	LastEntry history.Entry
	// AllSteps lists every unfinished step, including those that Status leaves out.
	AllSteps []status.Step
}

// noHost is the Host of a sync that runs from the command line.
type noHost struct {
	wakes wake.Signal
	soaks func() []admit.Soak
}

func (h noHost) Wakes() wake.Signal                            { return h.wakes }
func (noHost) Triggers() Triggers                              { return Triggers{} }
func (noHost) Refresh(string)                                  {}
func (noHost) BlockingSteps(string, status.Lock) []status.Step { return nil }
func (noHost) InheritedLock() status.Lock                      { return status.Lock{} }
func (noHost) Votes(status.Lock) admit.Votes                   { return admit.Votes{} }
func (noHost) Descendants() []Descendant                       { return nil }
func (h noHost) Soaks() []admit.Soak                           { return h.soaks() }
func (noHost) SuspendedAncestor(string) (ParentAndChild, bool) { return ParentAndChild{}, false }
func (noHost) MayBlockPrune(object.Owner) bool                 { return true }
func (noHost) MaySaveProgress() bool                           { return true }
func (noHost) Report(Report)                                   {}
