package neighbors

import (
	"context"
	"errors"
	"fmt"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// parentState says whether a Sync's parent still renders it. It is zero for a sync that has no parent.
type parentState struct {
	parent object.Owner
	// removed says that the Sync, or one of its ancestors, is about to be deleted.
	removed bool
	// abandoned says that the parent has dropped the Sync from its record, and left it running.
	abandoned bool
}

// readParentState walks up from a Sync through its ancestors, and reads their records.
func readParentState(ctx context.Context, home *kube.Client, sync object.Owner) (parentState, error) {
	var found parentState
	seen := map[object.Owner]bool{}
	for current := sync; !seen[current]; {
		seen[current] = true
		live, err := home.GetSync(ctx, current)
		if err != nil || live == nil {
			return found, err
		}
		if live.DeletionTimestamp != nil {
			found.removed = true
			return found, nil
		}
		parent := object.Owner{
			Namespace: live.Labels[object.OwnerNamespaceLabel],
			Name:      live.Labels[object.OwnerNameLabel],
		}
		if parent.Name == "" || parent == current {
			return found, nil
		}
		state, entry, err := record.Find(ctx, home, parent, current.SyncID())
		if errors.Is(err, record.ErrNoSync) || state.Cluster != "" {
			return found, nil
		}
		if err != nil {
			return found, err
		}
		if current == sync {
			found.parent = parent
			found.abandoned = entry == nil
		}
		if entry == nil || entry.Departed {
			found.removed = entry != nil
			return found, nil
		}
		current = parent
	}
	return found, nil
}

// yieldsTo reports whether a sync gives up an object that both it and another render.
// A Sync that git has dropped never accepts that commit, so its record goes on naming what has moved.
func (s parentState) yieldsTo(other parentState) bool {
	if other.removed || other.abandoned {
		return false
	}
	isReplacedBySibling := s.abandoned && s.parent == other.parent
	return s.removed || isReplacedBySibling
}

// resolveConflict decides between our sync and an owner whose record still has the object.
// If either's parentState cannot be read, the owner keeps the object, and we ask again later.
func (f *Finder) resolveConflict(ctx context.Context, owner object.Owner) (ownerYields, weYield bool) {
	theirs, err := readParentState(ctx, f.Home, owner)
	if err != nil {
		return false, false
	}
	ours, err := readParentState(ctx, f.Home, f.Sync)
	if err != nil {
		return false, false
	}
	return theirs.yieldsTo(ours), ours.yieldsTo(theirs)
}

// AskOwner says why an owner keeps an object, or returns "". handedOver says that the owner took the object from us.
// An owner gives an object up once it has accepted a revision without it. The object keeps its UID. Until then the sync
// that wants the object asks again, with the backoff of any failed step.
func (f *Finder) AskOwner(ctx context.Context, owner object.Owner, id object.ID) (why string, handedOver bool) {
	state, entry, err := record.Find(ctx, f.Home, owner, id)
	// If our objects are in another cluster, the owner may run in that cluster and have its record there.
	targetsOtherCluster := err == nil && state.Cluster != f.Cluster
	isUnknownAtHome := errors.Is(err, record.ErrNoSync) || targetsOtherCluster
	runsInTarget := f.Cluster != "" && isUnknownAtHome
	if runsInTarget {
		state, entry, err = record.Find(ctx, f.Target, owner, id)
	}
	if err != nil && !errors.Is(err, record.ErrNoSync) {
		return fmt.Sprintf("it belongs to the sync %s, which may still render it: %v", owner, err), false
	}
	if entry == nil || entry.Departed || (entry.Decision.IsShared && !f.isShared[id]) {
		return "", false
	}
	ownerYields := false
	if !runsInTarget {
		ownerYields, handedOver = f.resolveConflict(ctx, owner)
	}
	if ownerYields {
		return "", false
	}
	why = fmt.Sprintf("it belongs to the sync %s, which still renders it at %s", owner, state.Record.Accepted.Name)
	return why, handedOver
}
