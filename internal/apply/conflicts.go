package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/fields"
)

// mayBeConflict reports whether the server may have refused an update for a field that git does not name.
// Removing a field never helps against one that cannot change.
func mayBeConflict(err error) bool {
	_, isDenial := denialOf(err)
	return (apierrors.IsInvalid(err) || isDenial) && !IsImmutable(err)
}

var errManagersDiscarded = errors.New("the server has discarded the object's new managedFields")

func (u *updater) mayFailToConvert() bool {
	return !u.occasion.CannotConvert && fields.UsesOtherVersions(u.action.Live.Content)
}

// isConversionFailure reports whether an API version in the object's managedFields may be why a write failed.
func (u *updater) isConversionFailure(err error) bool {
	if err == nil || apierrors.IsInvalid(err) || !u.mayFailToConvert() {
		return false
	}
	if _, isDenial := denialOf(err); isDenial || hasUnknownField(err) {
		return false
	}
	isOfConversion := strings.Contains(err.Error(), "conver") || strings.Contains(err.Error(), undeclaredField)
	return isOfConversion || errors.Is(err, errManagersDiscarded)
}

// predict returns the object that the update would result in, and the fields of others that must go for that.
// It writes nothing. It merges the manifest into the live object itself, and asks the server only for the verdict.
func (u *updater) predict(ctx context.Context) (result map[string]any, conflicts []fields.Foreign, err error) {
	ctx = kube.CollectWarnings(ctx, new([]string)) // they would be about objects that are never written
	update, err := u.plan()
	if err != nil {
		return nil, nil, err
	}
	live := u.action.Live.Content
	merged := update.Merged(live)
	result, refusal := u.dryRunReplacement(ctx, merged)
	if !mayBeConflict(refusal) {
		return result, nil, refusal
	}

	// An answer that is no verdict could make us blame an innocent field, so it ends the search.
	var failure error
	accepts := func(without []fields.Foreign) bool {
		if failure != nil {
			return false
		}
		_, err := u.dryRunReplacement(ctx, fields.Without(merged, without))
		if err != nil && !mayBeConflict(err) && !IsImmutable(err) && !apierrors.IsBadRequest(err) {
			failure = err
		}
		return err == nil
	}
	conflicts = fields.FindConflicts(update.Suspects(merged, live, refusedFields(refusal)), accepts)
	if failure != nil || len(conflicts) == 0 {
		return nil, nil, refusal
	}
	result, err = u.dryRunReplacement(ctx, fields.Without(merged, conflicts))
	return result, conflicts, err
}

// dryRunReplacement asks what the server would make of the live object with this content.
// It sends a patch, since a sync needs no right to update.
func (u *updater) dryRunReplacement(ctx context.Context, content map[string]any) (map[string]any, error) {
	before, beforeErr := json.Marshal(withoutServerFields(u.action.Live.Content))
	after, afterErr := json.Marshal(withoutServerFields(content))
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return nil, fmt.Errorf("encoding the manifest: %w", err)
	}
	dryRunner := u.Writer
	dryRunner.DryRun = true
	return dryRunner.patch(ctx, u.objects, u.action.ID.Name, types.MergePatchType, json.RawMessage(patch))
}

func refusedFields(err error) (paths []string) {
	for _, cause := range causesOf(err) {
		if cause.Field != "" {
			paths = append(paths, cause.Field)
		}
	}
	return paths
}
