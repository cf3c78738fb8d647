package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// mayBeConflict reports whether the server may have refused an update for a field that git does not name.
func (u *updater) mayBeConflict(err error) bool {
	if !isVerdict(err) {
		return false
	}
	// Removing a field never helps against one that cannot change. Only Kubernetes' own words for that are reliable.
	return u.isFromCustomRule(err) || !IsImmutable(err)
}

// isVerdict reports whether the server has judged an object's content, and refused it.
func isVerdict(err error) bool {
	_, isDenial := denialOf(err)
	return apierrors.IsInvalid(err) || isDenial
}

// isFromCustomRule reports whether a refusal comes from a webhook, an admission policy or a CRD.
func (u *updater) isFromCustomRule(refusal error) bool {
	_, isDenial := denialOf(refusal)
	return isDenial || !kinds.Of(u.action.ID).BuiltIn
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

// prediction is what an update would come to.
type prediction struct {
	// conflicts are the fields of others that must go.
	conflicts []fields.Foreign
	// content is the live object with the manifest merged in, and without those. result is what the server makes of it.
	content, result map[string]any
}

// predict merges the manifest into the live object itself, and asks the server only for its verdicts. It writes nothing.
func (u *updater) predict(ctx context.Context) (p prediction, err error) {
	ctx = kube.CollectWarnings(ctx, new([]string)) // they would be about objects that are never written
	update, err := u.plan()
	if err != nil {
		return prediction{}, err
	}
	p.content = update.Merged(u.action.Live.Content)
	p.result, err = u.dryRunReplacement(ctx, p.content)
	if !u.mayBeConflict(err) {
		return p, err
	}
	p.conflicts = u.findConflicts(ctx, update, p.content, err)
	if len(p.conflicts) == 0 {
		return prediction{}, err
	}
	p.content = fields.Without(p.content, p.conflicts)
	p.result, err = u.dryRunReplacement(ctx, p.content)
	return p, err
}

// findConflicts returns the fields of others for which the server has refused the merged object, or nil.
// It never picks a lock: a rule that lets someone's label or field forbid a change is obeyed.
func (u *updater) findConflicts(ctx context.Context, update fields.Update, merged map[string]any, refusal error) []fields.Foreign {
	circles := update.Suspects(merged, u.action.Live.Content, refusedFields(refusal))
	if _, isDenial := denialOf(refusal); isDenial {
		for i := range circles {
			circles[i] = slices.DeleteFunc(circles[i], fields.Foreign.IsMetadata)
		}
		circles = slices.DeleteFunc(circles, func(circle []fields.Foreign) bool { return len(circle) == 0 })
	}
	if len(circles) == 0 {
		return nil
	}
	// If the same content could be created, it is the change that is refused.
	if u.isFromCustomRule(refusal) && u.dryRunCreate(ctx, object.Object{Content: withoutServerFields(merged)}) == nil {
		return nil
	}

	// An answer that is no verdict could make us blame an innocent field, so it ends the search.
	hasFailed := false
	conflicts := fields.FindConflicts(circles, func(without []fields.Foreign) bool {
		if hasFailed {
			return false
		}
		_, err := u.dryRunReplacement(ctx, fields.Without(merged, without))
		hasFailed = err != nil && !isVerdict(err) && !apierrors.IsBadRequest(err)
		return err == nil
	})
	if hasFailed {
		return nil
	}
	return conflicts
}

// dryRunReplacement asks what the server would make of the live object with this content.
func (u *updater) dryRunReplacement(ctx context.Context, content map[string]any) (map[string]any, error) {
	dryRunner := *u
	dryRunner.DryRun = true
	return dryRunner.replace(ctx, content)
}

// replace gives the live object new content. It sends a patch, since a sync needs no right to update.
func (u *updater) replace(ctx context.Context, content map[string]any) (map[string]any, error) {
	content = withoutServerFields(content)
	if !u.DryRun {
		object.Set(content, u.version, "metadata", "resourceVersion")
	}
	before, beforeErr := json.Marshal(withoutServerFields(u.action.Live.Content))
	after, afterErr := json.Marshal(content)
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return nil, fmt.Errorf("encoding the manifest: %w", err)
	}
	return u.patch(ctx, u.objects, u.action.ID.Name, types.MergePatchType, json.RawMessage(patch))
}

func refusedFields(err error) (paths []string) {
	for _, cause := range causesOf(err) {
		if cause.Field != "" {
			paths = append(paths, cause.Field)
		}
	}
	return paths
}
