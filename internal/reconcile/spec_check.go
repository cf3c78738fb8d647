package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// A suspended parent accepts no commit, so it cannot say whether one changes a child's spec.
// The child finds that out itself, by rendering the parent's folder.

// ParentAndChild names a Sync, and another Sync that the first one applies.
type ParentAndChild struct{ Parent, Child object.Owner }

// recheckSpecAfter is how long a revision waits before the check that made it wait is repeated.
const recheckSpecAfter = 30 * time.Second

// specCheck is the state of the check whether a revision changes the spec of a suspended parent's child.
type specCheck struct {
	pair ParentAndChild
	// result receives the next waitReason. It is nil unless a check is running.
	result chan string
	// waitReason is why the revision must wait, or "".
	waitReason string
	dueAt      time.Time
}

// suspendedParentSteps returns a step if the pending revision needs a spec that a suspended ancestor has yet to write.
func (l *loop) suspendedParentSteps(now time.Time) []status.Step {
	found := l.intake.pending
	pair, isSuspended := l.Host.SuspendedAncestor(found.revision.Name())
	if !isSuspended || l.chooser.Lock.Revision != "" || l.changesNothing(found) {
		return nil
	}
	check := &found.specCheck
	if check.pair != pair {
		*check = specCheck{pair: pair, waitReason: "its folder is being read at that commit"}
	}
	select {
	case check.waitReason = <-check.result:
		check.result = nil
		check.dueAt = now.Add(recheckSpecAfter)
	default:
	}
	if check.waitReason == "" {
		return nil
	}
	if now.Before(check.dueAt) {
		l.wakeAt(check.dueAt)
	} else if check.result == nil {
		check.result = l.startSpecCheck(pair, found)
	}
	step := status.Wait(status.ParentStep.ID(pair.Parent.String()),
		"the Sync "+pair.Parent.String()+" to give this one its spec of "+found.revision.Name(),
		"it is suspended, and "+check.waitReason)
	step.Approvable = true
	return []status.Step{step}
}

// startSpecCheck runs findSpecChange on a new goroutine. The channel receives the reason to wait, or "".
func (l *loop) startSpecCheck(pair ParentAndChild, found *candidate) chan string {
	result := make(chan string, 1)
	// The loop may change the candidate while the goroutine runs.
	renderInputs := found.renderInputs
	files := found.revision.Files
	r := l.runner
	go func() {
		ctx, cancel := context.WithTimeout(wait.ContextForChannel(l.ended), r.Timeout)
		defer cancel()
		waitReason, err := r.findSpecChange(ctx, pair, renderInputs, files)
		if err != nil {
			// The error is not shown, since the parent's folder may be another tenant's.
			waitReason = "there is no telling whether that commit changes the Sync " + pair.Child.String()
		}
		result <- waitReason
		r.wakes.Raise()
	}()
	return result
}

// findSpecChange describes how a revision's files would change the child's spec. It returns "" if they would not.
func (r *runner) findSpecChange(
	ctx context.Context, pair ParentAndChild, renderInputs inputs.Gathered, files fs.FS,
) (string, error) {
	id := pair.Child.SyncID()
	parent, entry, err := record.Find(ctx, r.home, pair.Parent, id)
	if errors.Is(err, record.ErrNoSync) {
		return "", nil
	}
	if err != nil || entry == nil {
		return "", err
	}
	manifest := entry.Decision.Object.Content
	if kinds.Marked(manifest, kinds.CreateOnly) || kinds.Marked(manifest, kinds.LeaveAlone) {
		return "", nil
	}
	if entry.Departed {
		return "it is to prune " + pair.Child.String(), nil
	}
	live, err := r.home.GetSync(ctx, pair.Child)
	if err != nil || live == nil {
		return "", err
	}
	if live.Annotations[object.DigestAnnotation] != entry.Digest {
		return "it has not written the spec yet", nil
	}

	// Both commits are rendered alike, so that the parent's secrets, which we lack, make no difference.
	accepted, err := r.Source.At(ctx, parent.Record.Accepted.Commit)
	if err != nil {
		return "", err
	}
	renderInputs = renderInputs.ForOther(parent.Settings)
	request := revision.Request{Files: accepted.Files, Path: parent.Record.Accepted.Origin.Path}
	before, err := r.renderSpec(ctx, renderInputs, request, id)
	if err != nil {
		return "", err
	}
	request.Files = files
	after, err := r.renderSpec(ctx, renderInputs, request, id)
	if err != nil || reflect.DeepEqual(before, after) {
		return "", err
	}
	return "that commit changes the Sync " + pair.Child.String(), nil
}

// renderSpec returns the spec that a folder and its policy give a Sync, or nil if the folder lacks it.
func (r *runner) renderSpec(
	ctx context.Context, renderInputs inputs.Gathered, request revision.Request, id object.ID,
) (map[string]any, error) {
	rendered, _, err := renderInputs.Read(ctx, r.Read, request)
	if err != nil {
		return nil, err
	}
	resolved, err := rendered.ResolveNamespaces(r.home.Catalog().Namespaced)
	if err != nil {
		return nil, err
	}
	judgement, err := revision.Judge(ctx, resolved, revision.History{Now: r.Clock.Now()})
	if err != nil {
		return nil, err
	}
	for _, decision := range judgement.Result.Decisions {
		if decision.Object.ID() == id {
			return object.Map(decision.Object.Content, "spec"), nil
		}
	}
	return nil, nil
}
