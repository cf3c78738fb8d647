package plan

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan/rollout"
	"github.com/gitops-ops/gitops-ops/internal/plan/trust"
)

// SyncFacts is everything, beyond the plan, that a pass decides from.
type SyncFacts struct {
	Observed Observed
	Record   Record
	Attempts Attempts
	Sessions Sessions
	// SettledCache is the one that the last pass returned, or nil.
	SettledCache SettledCache
	// Approved holds the steps that are approved for the accepted revision, and ApprovedAt when each last was.
	Approved   map[status.StepID]bool
	ApprovedAt map[status.StepID]time.Time
	// Unconfirmed says that no revision from the source has passed in this run, so that the record is all we have.
	Unconfirmed bool
	// Doubt is the doubt about the record, as the last pass left it.
	Doubt RecordDoubt
	// IgnoresWindows is for a simulation, which shows what happens once they are open.
	IgnoresWindows bool
	// IsRolledBack says that the accepted revision is one that the sync has gone back to.
	IsRolledBack bool
	// Key makes the digests in the names of pinned copies.
	Key object.Key
	Now time.Time
	Settings
}

// Settings are the options of a sync that do not come from its policy.
type Settings struct {
	// NeverPrune leaves every departed object in the cluster.
	NeverPrune bool
	// IsKustomization says that the sync stands for one of Flux's. NeverPrune then does not reach into its releases.
	IsKustomization bool
	// SkipHealth counts a step as finished once it is applied. What depends on it still waits for its health.
	SkipHealth bool
	// Protected are the Namespaces that the sync cannot run without.
	Protected []string
	// Self is the sync's own Sync. It is never waited for or pruned, since both would wait for the sync.
	Self object.ID
}

// ForDeletion returns the settings of a sync that is deleted together with its objects.
func (s Settings) ForDeletion() Settings {
	s.NeverPrune = false
	return s
}

// NextActions is the outcome of a pass: what to record, what to do, and what to report.
type NextActions struct {
	// Entries are the entries that changed. A nil entry leaves the inventory.
	Entries map[object.ID]*Entry
	// Outside holds the outside objects newly seen healthy.
	Outside map[object.ID]string
	// Doubt is the doubt about the record, with what this pass has noticed.
	Doubt RecordDoubt
	// Actions may run together, in any order.
	Actions []Action
	// Moves may run together too. A move that changes anything must wait until GroupRecords are stored.
	Moves []Move
	// GroupRecords are the groups' records that changed.
	GroupRecords map[string]rollout.GroupRecord
	// FinishedTasks lists what each group's session may forget.
	FinishedTasks map[string][]rollout.Task
	// EmptiedPinScopes lists the pin scopes that the record may forget.
	EmptiedPinScopes []PinScope
	// Trust is the status of each trust domain.
	Trust []status.Trust
	// DomainRecords are the trust domains' records that changed.
	DomainRecords map[string]trust.DomainRecord
	// Groups is the status of the quorum of each group that has voters.
	Groups []status.Group
	// Members are those of all groups.
	Members []status.Member
	// Unbound are the members whose calls have yet to be evaluated.
	Unbound []policydata.Binding
	// ExtraWatches are the further watches that the next pass will need.
	ExtraWatches []ExtraWatch
	// Steps are the unfinished steps. The caller adds their times.
	Steps []status.Step
	// Notes describe lasting exceptions, such as an object that is left alone.
	Notes []string
	// Untracked are the objects that left the inventory and were not deleted.
	Untracked []Untracked
	// Objects counts the rendered objects, and Healthy those whose steps are done.
	Objects, Healthy int
	// Wanted are the objects that we render and another sync still holds.
	Wanted []object.ID
	// UnreadyWrappers are the HelmReleases and Kustomizations that have not been healthy with their present content.
	UnreadyWrappers []object.ID
	// Troubles holds one for each wrapper that has any, and under the zero ID one of the other objects.
	Troubles map[object.ID]Trouble
	// IsIll says that some object lacks its health, or cannot be seen. A child Sync that is at work does not count.
	IsIll bool
	// SkipsChange says that an annotation on a live object keeps the revision's content from it.
	SkipsChange bool
	// Absent marks the objects that have been applied and are gone, with no write under way.
	Absent map[object.ID]bool
	// Proven says that each object has been healthy with its present content. Under SkipHealth, applied is enough.
	Proven bool
	// Settled says that nothing more will happen without a new commit or a person.
	Settled bool
	// WakeAt is when a retry falls due, or zero.
	WakeAt time.Time
	// SettledCache is for the SyncFacts of the next pass.
	SettledCache SettledCache

	// mayHalt says that a failure would stop the steps that have not started.
	mayHalt bool
}

// Next decides what can be done now. It changes none of its arguments.
func Next(p *Plan, facts SyncFacts) NextActions {
	d := newDecider(p, facts)
	d.detectLaterRevision()
	d.next.Doubt = d.Doubt
	if !d.mayEnforce() {
		d.decideInDoubt()
		return d.next
	}
	d.decideDomains()
	d.halted = d.findHalt()
	d.reportWaits()
	for _, n := range p.nodes {
		d.decideNode(n)
	}
	for _, groupNode := range p.groups {
		d.rollGroup(groupNode)
	}
	for _, u := range p.uninstalls {
		d.decideUninstall(u)
	}
	d.awaitFailureHooks()
	d.checkOutsideHealth()
	d.next.UnreadyWrappers = d.listUnreadyWrappers()
	d.closeBridges()
	d.recheckReplacements()
	d.reportWindows()
	d.reportRotations()
	d.sweepCopies()
	d.reportHeldPrunes()
	return d.next
}

// decideNode decides one step. The steps that it needs have been decided already.
func (d *decider) decideNode(n *node) {
	progress := &d.progress[n.index]
	if n.group != nil {
		d.assessGroup(n, progress)
		return
	}
	progress.unmetNeed = d.firstUnmetNeed(n)
	if n.barrier {
		return
	}
	if n.runsOnFailure() && !d.isFailureHookDue(n) {
		*progress = stepProgress{applied: true, proven: true}
		return
	}
	switch {
	case d.Record.Entries[n.id].isDeleteHook():
		// decideUninstall reports it. This is for the prunes that wait for it.
		progress.wait("its turn", "it is a delete hook of "+release.Describe(n.entry.Decision.Release))
		progress.step.State = status.Blocked
		return
	case n.entry.Departed:
		d.prune(n, progress)
		if progress.step.State == status.Held {
			progress.step.Reason += d.describeWaitingHooks(n.uninstall)
		}
	case n.memberOf != nil:
		d.apply(n, progress)
	default:
		d.applyUnlessSettled(n, progress)
		d.countApply(n, progress)
		d.nameCureOfDeadlock(n, progress)
	}
	// A group reports its own workloads, once it has chosen its moves.
	if n.memberOf == nil && !n.leavesGroup {
		d.reportNode(n, progress)
	}
}

// countApply adds a rendered object's step to the totals of the pass.
func (d *decider) countApply(n *node, progress *stepProgress) {
	d.next.Objects++
	if progress.isDone() {
		d.next.Healthy++
	}
	isUnwell := progress.step.State == status.Waiting && (progress.awaitsHealth || d.Observed.Views[n.scope].State != ViewOpen)
	d.next.IsIll = d.next.IsIll || progress.step.State == status.Failed || (isUnwell && !n.id.IsSync())
	if d.isAssumed(n) && d.assumed[n.id.GroupKind()] == nil {
		d.assumed[n.id.GroupKind()] = n
	}
	if progress.proven {
		return
	}
	d.noteTrouble(n, progress)
	if wrapper := n.entry.Decision.Wrapper; wrapper != (object.ID{}) {
		d.unready[wrapper] = true
	}
	if n.memberOf == nil {
		d.unproven = worse(d.unproven, progress.asObstacle(n, healthy))
	}
	if !d.skipsHealthOf(n) || !progress.applied {
		d.next.Proven = false
	}
}
