package plan

import (
	"slices"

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
	hasFailed := progress.step.State == status.Failed && progress.final
	// A group's roll may rightly take hours.
	isUnhealthy := progress.awaitsHealth && n.memberOf == nil
	if (hasFailed || isUnhealthy) && !d.next.Troubles[wrapper].HasFailed {
		d.next.Troubles[wrapper] = Trouble{Reason: n.id.String() + ": " + progress.step.Reason, HasFailed: hasFailed}
	}
}

// TasksSince returns the Jobs and hooks that were started after the revision with this sequence number.
// Unless wrapper is zero, only its own count.
func (r Record) TasksSince(sequence int64, wrapper object.ID) (tasks []object.ID) {
	for id, entry := range r.Entries {
		isOfWrapper := wrapper == object.ID{} || entry.Decision.Wrapper == wrapper
		isTask := runsOnce(entry.Decision.Object) || release.IsRun(entry.Decision.Object)
		isTask = isTask && !entry.Decision.RunsOnFailure() // such a hook is no migration
		if isOfWrapper && isTask && entry.Applied != nil && entry.Applied.Sequence > sequence {
			tasks = append(tasks, id)
		}
	}
	slices.SortFunc(tasks, object.ID.Compare)
	return tasks
}
