package apply

import (
	"context"
	"reflect"

	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Try returns the object that a Create, Update or Adopt would result in. It writes nothing.
func (w Writer) Try(ctx context.Context, action plan.Action) (map[string]any, error) {
	w.DryRun = true
	if action.Live == nil {
		return w.Create(ctx, action)
	}
	u, err := w.newUpdater(ctx, action)
	if err != nil {
		return nil, err
	}
	result, refusal := u.dryRunApply(ctx)
	u.occasion.CannotConvert = u.isConversionFailure(refusal)
	if !u.occasion.CannotConvert && !u.mayBeConflict(refusal) {
		return result, refusal
	}
	// The refusal may be one that the real write avoids by changing managedFields first.
	predicted, err := u.predict(ctx)
	warnOfConflicts(ctx, predicted.conflicts)
	return predicted.result, err
}

func (u *updater) dryRunApply(ctx context.Context) (map[string]any, error) {
	live := u.action.Live.Content
	update, err := u.plan()
	if err != nil {
		return nil, err
	}
	applied, err := u.apply(ctx, u.objects, update.KeepingDropped(live), u.action.Write.Manifest.FromChart)
	if err != nil {
		return nil, err
	}
	stripped := update.WithoutClaimed(applied)
	if reflect.DeepEqual(stripped, applied) {
		return applied, nil
	}
	// A second dry run lets the server fill in again the stripped fields that were only defaults.
	return u.dryRunReplacement(ctx, stripped)
}
