package plan

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Trouble is why an object has not been healthy with its present content, where no other step is the cause.
type Trouble struct {
	Reason string
	// HasFailed is false while the object may yet become healthy.
	HasFailed bool
}

// noteTrouble keeps the worst trouble of each wrapper. The steps do not tell, since SkipHealth leaves waits out.
func (d *decider) noteTrouble(n *node, progress *stepProgress) {
	wrapper := n.entry.Decision.Wrapper
	hasFailed := progress.step.State == status.Failed && progress.final && !d.isChildBehind(n)
	// A group's roll may rightly take hours.
	isUnhealthy := progress.awaitsHealth && n.memberOf == nil
	if (hasFailed || isUnhealthy) && !d.next.Troubles[wrapper].HasFailed {
		d.next.Troubles[wrapper] = Trouble{Reason: n.id.String() + ": " + progress.step.Reason, HasFailed: hasFailed}
	}
}

// isChildBehind reports whether a child that reads our commits has yet to try the accepted one.
// What it says is then about an earlier commit, which this one may mend.
func (d *decider) isChildBehind(n *node) bool {
	live := d.Observed.Objects[n.id]
	if !n.id.IsSync() || live == nil || !d.Record.Entries[n.id].contentApplied() {
		return false
	}
	hasOwnSource := object.Field(live.Content, "spec", "git") != nil || object.Field(live.Content, "spec", "oci") != nil
	tried := object.String(live.Content, "status", "lastAttemptedRevision")
	hasLeft := object.String(live.Content, "status", "lock", "from") // by a rollback of its own
	accepted := d.Record.Accepted.Name
	return !hasOwnSource && tried != "" && tried != accepted && hasLeft != accepted
}

// TasksSince returns the Jobs and hooks that were started after the revision with this sequence number.
// Unless wrapper is zero, only its own count.
func (r Record) TasksSince(sequence int64, wrapper object.ID) (tasks []object.ID) {
	for id, entry := range r.Entries {
		isOfWrapper := wrapper == object.ID{} || entry.Decision.Wrapper == wrapper
		if isOfWrapper && entry.hasStartedTask(id) && entry.Applied.Sequence > sequence {
			tasks = append(tasks, id)
		}
	}
	slices.SortFunc(tasks, object.ID.Compare)
	return tasks
}

// LastTask returns the newest of those, with the sequence number of its revision. That is 0 if there is none.
func (r Record) LastTask() (last object.ID, sequence int64) {
	for id, entry := range r.Entries {
		if entry.Applied == nil || entry.Applied.Sequence < sequence || !entry.hasStartedTask(id) {
			continue
		}
		if entry.Applied.Sequence > sequence || id.Compare(last) < 0 {
			last, sequence = id, entry.Applied.Sequence
		}
	}
	return last, sequence
}

// hasStartedTask leaves out a SyncFail hook, which is no migration.
func (e *Entry) hasStartedTask(id object.ID) bool {
	isTask := kinds.Of(id).Expiry != nil || release.IsRun(e.Decision.Object)
	return isTask && e.Applied != nil && !e.Decision.RunsOnFailure()
}
