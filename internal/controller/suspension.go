package controller

import (
	"bytes"
	"context"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

func wasShownSuspended(sync *v1alpha1.Sync) bool {
	return readyCondition(sync).Reason == v1alpha1.ReasonSuspended
}

// recordSuspension puts into the history a suspension by the spec that did not come from our command, and returns who
// made it. Of such a one only the field's manager is known, such as kubectl-patch or a parent Sync.
func (r *reconciler) recordSuspension(ctx context.Context, sync *v1alpha1.Sync) (act status.Act) {
	key := ownerOf(sync)
	requests, err := record.ReadRequests(ctx, r.home, key)
	// The command writes its request just before it changes the spec. An older one was ended by editing the spec.
	isOfCommand := time.Since(requests.Suspension.At) < time.Minute || wasShownSuspended(sync)
	if isOfCommand {
		return requests.Suspension
	}
	if err != nil || sync.Status.Revision == "" {
		return act
	}
	event := history.Event{At: time.Now().UTC(), Kind: status.SyncSuspended, Message: "suspended by spec.suspend"}
	if live, err := r.home.GetSync(ctx, key); err == nil && live != nil { // the cache has no managers
		for _, entry := range live.ManagedFields {
			if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:suspend"`)) {
				event.Actor = entry.Manager
				event.Message += ", which " + entry.Manager + " has set"
			}
		}
	}
	err = record.UpdateRequests(ctx, r.home, key, func(requests *record.Requests) { requests.AddToLog(event) })
	if err != nil {
		r.Log.Error(err, "the history lacks this suspension", "sync", key.String())
	}
	return act
}
