package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/controller/receiver"
)

// wakeForPush wakes each Sync that a push concerns, by the reconcile annotation. It goes through the API server,
// since this replica may be a standby, or belong to another shard.
// Of the Ready Syncs that share a fetch, only one is annotated. Its fetch wakes the others.
func (r *reconciler) wakeForPush(ctx context.Context, push receiver.Push) (woken int, err error) {
	var list v1alpha1.SyncList
	if err := r.syncs.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return 0, fmt.Errorf("listing Syncs: %w", err)
	}
	now := time.Now().UTC().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, now)
	announced := map[fetchGroup]bool{}
	for i := range list.Items {
		sync := &list.Items[i]
		if !syncLookup(r.cachedSync).needsWaking(sync, push) {
			continue
		}
		group, isInGroup := fetchGroupOf(sync, r.Shard)
		if isInGroup && announced[group] {
			woken++
			continue
		}
		patchErr := r.syncs.Patch(ctx, sync.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
		if patchErr != nil {
			err = errors.Join(err, client.IgnoreNotFound(patchErr))
			continue
		}
		announced[group] = isInGroup
		woken++
	}
	if err != nil {
		r.Log.Error(err, "waking Syncs for a push")
	}
	return woken, err
}

// fetchGroup is equal only for Syncs that one process runs with one source.
type fetchGroup struct {
	// namespace holds the Secrets that source names.
	namespace string
	source    string
	// labels is empty in our own shard. Of other shards we know only that equal labels are in the same one.
	labels   string
	isInOurs bool
}

// fetchGroupOf returns a Sync's group. A Sync that is not Ready has none: its loop may not be running, and a push
// also makes it retry.
func fetchGroupOf(sync *v1alpha1.Sync, ourShard labels.Selector) (fetchGroup, bool) {
	isRunning := isReady(sync) && sync.Status.ObservedGeneration == sync.Generation && sync.DeletionTimestamp == nil
	if !isRunning || sync.Spec.Git == nil {
		return fetchGroup{}, false
	}
	source, _ := json.Marshal(sync.Spec.Git) // it has been decoded from JSON
	group := fetchGroup{namespace: sync.Namespace, source: string(source)}
	group.isInOurs = ourShard.Matches(labels.Set(sync.Labels))
	if !group.isInOurs {
		group.labels = labels.Set(sync.Labels).String()
	}
	return group, true
}

// needsWaking reports whether a push concerns a Sync.
// A Sync that inherits its source from a running parent is not woken, since it follows the parent's fetch.
func (find syncLookup) needsWaking(sync *v1alpha1.Sync, push receiver.Push) bool {
	lineage, err := find.lineage(sync)
	if err != nil || isSuspended(sync) {
		return false
	}
	inheritsFromRunningParent := len(lineage) > 1 && !isSuspended(lineage[1])
	if inheritsFromRunningParent {
		return false
	}
	followed := find.commitStreamOf(sync)
	return push.Concerns(followed.url, followed.ref)
}
