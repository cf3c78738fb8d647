package diff

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// dryRunner asks a cluster, by server-side dry runs, what it would make of a revision.
type dryRunner struct {
	apply.Writer
	state    record.State
	live     map[object.ID]object.Object
	redactor object.Redactor
	// newNamespaces and newKinds mark the Namespaces and CRDs that the revision itself has to write.
	// Until they are written, their objects cannot have a dry run.
	newNamespaces map[string]bool
	newKinds      map[schema.GroupKind]bool
}

// runAll makes the dry runs of the head's objects. It also returns the objects that `recreate` would delete.
// absent are the objects that this sync or another has yet to create.
func (d *dryRunner) runAll(
	ctx context.Context, base, head policydata.Result, absent []object.Object,
) (results map[object.ID]review.DryRun, recreated []object.ID, err error) {
	before := map[object.ID]policydata.Decision{}
	for _, decision := range base.Decisions {
		before[decision.Object.ID()] = decision
	}
	d.findNewNamespacesAndKinds(head, absent)

	results = map[object.ID]review.DryRun{}
	var mu sync.Mutex
	var requests errgroup.Group
	requests.SetLimit(kube.Concurrency)
	for _, decision := range head.Decisions {
		if decision.IsKept {
			continue
		}
		requests.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
			defer cancel()
			id := decision.Object.ID()
			result, recreates := d.dryRun(ctx, before[id], decision)
			mu.Lock()
			defer mu.Unlock()
			results[id] = result
			if recreates {
				recreated = append(recreated, id)
			}
			return nil
		})
	}
	err = errors.Join(requests.Wait(), ctx.Err())
	return results, recreated, err
}

func (d *dryRunner) findNewNamespacesAndKinds(head policydata.Result, absent []object.Object) {
	d.newNamespaces = map[string]bool{}
	d.newKinds = map[schema.GroupKind]bool{}
	for _, o := range absent {
		switch kinds.Of(o.ID()).Role {
		case kinds.Namespace:
			d.newNamespaces[o.ID().Name] = true
		case kinds.Definition:
			kind, _ := kinds.Defined(o)
			d.newKinds[kind] = true
		}
	}
	for _, decision := range head.Decisions {
		if kinds.Of(decision.Object.ID()).Role == kinds.Definition && !d.isApplied(decision) {
			kind, _ := kinds.Defined(decision.Object)
			d.newKinds[kind] = true
		}
	}
}

func (d *dryRunner) isApplied(decision policydata.Decision) bool {
	entry := d.state.Record.Entries[decision.Object.ID()]
	return entry != nil && entry.Applied != nil && entry.Applied.Digest == plan.Digest(d.state.Key, decision)
}

// dryRun tries the change of one object. It makes no request for an object that has neither changed nor drifted.
func (d *dryRunner) dryRun(ctx context.Context, before, after policydata.Decision) (result review.DryRun, recreates bool) {
	id := after.Object.ID()
	live := d.live[id].Content
	if awaitsDecryption(after.Object.Content) || isNeverWritten(after.Object.Content, live) {
		return result, false
	}
	result.Live = apply.Unmarked(live)
	result.Before = apply.Unmarked(live)
	action := d.prepareAction(ctx, before, after, &result)

	switch {
	case d.isApplied(after):
		return result, false
	case d.newNamespaces[id.Namespace]:
		result.Caveat = "no dry run, since its Namespace is new"
		return result, false
	case d.newKinds[id.GroupKind()]:
		result.Caveat = "no dry run, since its CRD is new or changes"
		return result, false
	case after.Member != nil && kinds.Of(id).Members == kinds.BarePod && live != nil:
		return result, false // the pod's group replaces it
	}

	written, err := d.try(ctx, action, &result)
	if err == nil {
		result.After = apply.Unmarked(written)
		return result, false
	}
	refusal := apply.Explain(err, action, d.redactor)
	switch {
	case refusal.Immutable && after.Grows:
		return d.dryRunClaimGrowth(ctx, after, result), true
	case refusal.Immutable && after.Recreate:
		return result, true
	case refusal.Immutable:
		result.Refusal = "the server refuses it, since a field cannot change; " + plan.AdviseOnImmutable(after.HoldsData())
	case refusal.Class == plan.Rejected:
		result.Refusal = refusal.Message
	default:
		result.Failure = "its dry run failed, perhaps for want of an earlier step: " + refusal.Message
	}
	return result, false
}

// try makes the dry run of a write, and adds its warnings to the result.
func (d *dryRunner) try(ctx context.Context, action plan.Action, result *review.DryRun) (map[string]any, error) {
	var warnings []string
	written, err := d.Try(kube.CollectWarnings(ctx, &warnings), action)
	for _, warning := range warnings {
		message := apply.Explain(errors.New(warning), action, d.redactor).Message
		if err == nil && !slices.Contains(result.Warnings, message) {
			result.Warnings = append(result.Warnings, message)
		}
	}
	return written, err
}

// isNeverWritten reports whether an annotation keeps a sync from writing an object. live may be nil.
func isNeverWritten(manifest, live map[string]any) bool {
	if kinds.Marked(manifest, kinds.LeaveAlone) {
		return true
	}
	if live == nil {
		return false
	}
	return kinds.Marked(live, kinds.LeaveAlone) || kinds.Marked(manifest, kinds.CreateOnly)
}

// prepareAction returns the create, adopt or update by which a sync would write an object.
// It records in result whether the live object has drifted, or belongs to another sync.
func (d *dryRunner) prepareAction(
	ctx context.Context, before, after policydata.Decision, result *review.DryRun,
) plan.Action {
	id := after.Object.ID()
	live := d.live[id].Content
	wasApplied := before.Object.Content != nil
	action := plan.Action{
		Verb:  plan.Create,
		ID:    id,
		Write: plan.Write{Manifest: after.Object, Ignore: after.Ignore, Retain: after.Retain},
	}
	if live == nil {
		// An object of a kind that expires is expected to disappear.
		if wasApplied && kinds.Of(id).Expiry == nil {
			d.explainAbsence(ctx, after.Object, result)
		}
		return action
	}

	action.Live = plan.NewLive(live)
	owner := object.OwnerOf(live)
	hasOtherOwner := owner != d.Owner && owner != object.Owner{}
	if hasOtherOwner {
		result.Caveat = "it belongs to the sync " + owner.String() +
			", and is taken over only once that no longer renders it"
	}
	if hasOtherOwner || !wasApplied {
		action.Verb = plan.Adopt
		return action
	}

	entry := d.state.Record.Entries[id]
	action.Verb = plan.Update
	action.Write.Previous = &before.Object
	action.Write.Ignore = after.IgnoredOver(before.Object.Content)
	action.Write.Form = form.Parse(entry.Applied.Form)
	hasDrifted := action.Live.Digest != entry.Applied.Digest ||
		fields.Fingerprint(live, entry.Decision.Ignore) != entry.Applied.Fields
	if hasDrifted {
		result.Drift = fields.DescribeDrift(action.Write.Form.Shape(before.Object), live)
		repair := action
		repair.Write.Drift = result.Drift
		action.Write.IsEdited = true
		repair.Write.Manifest = before.Object
		repair.Write.Ignore = before.Ignore
		repaired, err := d.try(ctx, repair, result) // if this fails, the report compares the manifests instead
		if err != nil && d.isApplied(after) {
			result.Failure = "its repair would fail: " + apply.Explain(err, repair, d.redactor).Message
		}
		result.Before = apply.Unmarked(repaired)
	}
	// The dry run is of the object's final form.
	action.Write.Form.Bridge = nil
	action.Write.Form.Replicas = 0
	action.Write.Form.LastGood = nil
	return action
}

// explainAbsence is for an applied object that was not found. That may be because it cannot be read.
func (d *dryRunner) explainAbsence(ctx context.Context, o object.Object, result *review.DryRun) {
	_, err := d.Client.Get(ctx, o.GroupVersionKind(), o.ID())
	if _, isRefusal := errors.AsType[*apierrors.StatusError](err); isRefusal {
		result.Failure = "it cannot be read: " + d.redactor.Redact(err.Error())
		return
	}
	result.Drift = "someone deleted it"
}

// dryRunClaimGrowth adds to a StatefulSet's result whether the server lets its claims grow.
func (d *dryRunner) dryRunClaimGrowth(ctx context.Context, set policydata.Decision, result review.DryRun) review.DryRun {
	var claims []map[string]any
	query := kube.Query{
		Resource:  corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"),
		Namespace: set.Object.ID().Namespace,
	}
	err := d.Client.Each(ctx, query, func(claim object.Object) { claims = append(claims, claim.Content) })
	if err == nil {
		writer := d.Writer
		writer.DryRun = true
		err = writer.Grow(ctx, plan.ClaimsToGrow(set.Object.Content, claims))
	}
	if errors.Is(err, apply.ErrCannotExpand) {
		result.Refusal = err.Error()
	} else if err != nil {
		result.Caveat = "its claims may not be able to grow: " + d.redactor.Redact(err.Error())
	}
	return result
}
