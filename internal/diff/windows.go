package diff

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
)

// noteStart says when a change would start, if it were merged now. The plan is shown as it runs from then on.
func (p *syncPair) noteStart(now time.Time) {
	if len(p.Changes)+len(p.Effects)+len(p.Restarts) == 0 {
		return
	}
	isRootManual := p.base.resolved.NeedsApproval || p.head.resolved.NeedsApproval
	if p.head.sync.Spec.Approval == v1alpha1.Manual || isRootManual {
		p.note("nothing of this starts until someone approves the revision")
	}
	// A commit cannot lift the windows that hold it.
	windows := slices.Concat(p.base.Result.Settings.Windows, p.head.Result.Settings.Windows)
	start := now
	if closure := window.Check(window.ForRevisions(windows), now); closure.IsClosed() {
		p.note("this waits for " + closure.Names() + ": " + closure.When())
		if start = closure.OpensAt; start.IsZero() {
			return
		}
	}

	contents := map[object.ID]map[string]any{}
	for _, decision := range slices.Concat(p.head.Result.Decisions, p.base.Result.Decisions) {
		contents[decision.Object.ID()] = decision.Object.Content
	}
	var touched []object.ID
	for _, change := range p.Changes {
		if change.Action != review.Added && change.Action != review.Untracked {
			touched = append(touched, change.Object)
		}
	}
	for _, restarted := range p.Restarts {
		if !slices.Contains(touched, restarted.Object) {
			touched = append(touched, restarted.Object)
		}
	}
	for _, id := range touched {
		if closure := window.Check(window.ForObject(windows, contents[id]), start); closure.IsClosed() {
			p.note(id.String() + " waits for " + closure.Names() + ": " + closure.When())
		}
	}
}
