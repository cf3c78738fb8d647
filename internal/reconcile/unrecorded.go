package reconcile

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// A fail-closed webhook that is down may block writes to the record, while its fix is in the revision that cannot be
// recorded. The loop then enforces that revision from memory, with only those actions that cannot orphan an object.
// All else waits under the step `record`. A new process finds the record outdated, and undoes none of the updates.

func isWebhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}

// needsRecord is false for a plain update of an object that is already ours, and for the removal of a webhook.
func needsRecord(action plan.Action) bool {
	switch action.Verb {
	case plan.Update:
		return action.Write.Recreates
	case plan.Inspect, plan.Delete:
		return kinds.Of(action.ID).Role != kinds.Webhooks
	}
	return action.Verb != plan.DeleteStuckPod
}

// allowedActions leaves out the actions that must wait while the accepted revision is not stored.
// A later process recognizes the writes of the other actions by the objects' digests.
func (l *loop) allowedActions(actions []plan.Action) []plan.Action {
	if !l.recorder.unrecorded {
		return actions
	}
	return slices.DeleteFunc(slices.Clone(actions), needsRecord)
}

// steps returns a step if the accepted revision is not stored yet.
func (w *recordWriter) steps() []status.Step {
	if !w.unrecorded {
		return nil
	}
	step := status.Wait(plan.RecordStep, "the revision to be recorded", w.failure.err.Error())
	step.Reason += ". Until then objects are only updated, and webhooks removed"
	return []status.Step{step}
}
