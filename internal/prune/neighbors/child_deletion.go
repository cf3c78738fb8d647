package neighbors

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// checkChildDeletion keeps a child Sync from being pruned while its deletion would delete an object that another sync
// renders. The child cannot find that out itself, since a Sync that is being deleted reads no source.
// seen holds the Syncs that have been checked.
func (f *Finder) checkChildDeletion(
	ctx context.Context, child object.Owner, seen map[object.Owner]bool,
) (plan.Inspection, error) {
	seen[child] = true
	live, err := f.Home.GetSync(ctx, child)
	if err != nil || live == nil {
		return plan.Inspection{}, err
	}
	prunesOnDeletion := live.Spec.DeletionPolicy == v1alpha1.Delete && !live.Spec.Suspend
	if !prunesOnDeletion {
		return plan.Inspection{}, nil
	}
	state, err := record.NewStore(f.Home, child).Load(ctx)
	if apierrors.IsForbidden(err) || errors.Is(err, record.ErrDamaged) {
		return plan.Inspection{}, nil
	}
	if err != nil {
		return plan.Inspection{}, err
	}
	takers, err := f.findTakers(ctx, true)
	if err != nil {
		return plan.Inspection{}, err
	}
	takers = slices.DeleteFunc(slices.Clone(takers), func(other *taker) bool { return seen[other.sync] })
	owned, err := f.stillOwned(ctx, child, state)
	if err != nil {
		return plan.Inspection{}, err
	}

	for _, id := range owned {
		inspection, err := f.askTakers(ctx, takers, state.Cluster, id, state.Record.Entries[id].Decision.Wrapper)
		if err != nil {
			return plan.Inspection{}, err
		}
		if inspection.HoldReason != "" {
			inspection.HoldReason = "deleting it would delete " + id.String() + ", and " + inspection.HoldReason
			return inspection, nil
		}
		if next := inspection.MovesTo; next != (object.Owner{}) {
			if state.Cluster != "" && f.hasApplied(ctx, next, id) {
				continue
			}
			return plan.Inspection{AwaitsTakeoverBy: next, HoldReason: "deleting it now would delete " + id.String()}, nil
		}
		grandchild := object.Owner{Namespace: id.Namespace, Name: id.Name}
		if id.IsSync() && state.Cluster == "" && !seen[grandchild] {
			inspection, err = f.checkChildDeletion(ctx, grandchild, seen)
			if err != nil || inspection.HoldReason != "" {
				return inspection, err
			}
		}
	}
	return plan.Inspection{}, nil
}

// stillOwned returns the objects of a child's record that still have the child's labels.
// If the objects are in another cluster, it returns all that have been applied.
func (f *Finder) stillOwned(ctx context.Context, child object.Owner, state record.State) ([]object.ID, error) {
	var ids []object.ID
	var manifests []object.Object
	for _, id := range state.Record.IDs() {
		entry := state.Record.Entries[id]
		if entry.Decision.IsSuspended {
			continue // no deletion takes it
		}
		if entry.Applied != nil || state.Cluster == "" {
			ids = append(ids, id)
			manifests = append(manifests, entry.Decision.Object)
		}
	}
	if state.Cluster != "" {
		return ids, nil
	}
	if err := f.Home.Discover(ctx); err != nil {
		return nil, err
	}
	live, err := f.Home.Existing(ctx, manifests)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id object.ID) bool {
		content := live[id].Content
		return object.OwnerOf(content) != child || kinds.Marked(content, kinds.LeaveAlone)
	}), nil
}

// hasApplied reports whether a sync's record shows that it has taken an object over. After an error it reports false.
func (f *Finder) hasApplied(ctx context.Context, sync object.Owner, id object.ID) bool {
	state, entry, err := record.Find(ctx, f.Home, sync, id)
	if err != nil || entry == nil {
		return false
	}
	return entry.Applied != nil && !slices.Contains(state.Wanted, id)
}
