// Package control carries out what people ask of a sync from outside the process that runs it:
// status, approve, suspend, resume, reconcile and delete. A client and a sync's name go in.
// A status or an approval comes out. It acts only by writing requests to the record, or by editing the Sync.
package control

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Handle acts on a sync from outside the process that runs it.
type Handle struct {
	Client *kube.Client
	Sync   object.Owner
	// OnBehalfOf is set if the client acts for someone else, whose rights the caller has checked.
	OnBehalfOf *Person
}

// Person is someone for whom a Handle acts.
type Person struct {
	Name string
	// MaySign reports whether the person may use the signing key in a controller's namespace.
	MaySign func(ctx context.Context, namespace string) bool
}

// MaxReasonBytes bounds the reason that a person gives for an act.
const MaxReasonBytes = 500

// updateRequests changes the requests in the sync's record. It fails if there is no such sync.
// A running sync whose record was deleted writes the record again as soon as a request changes its status.
func (h Handle) updateRequests(ctx context.Context, change func(*record.Requests)) error {
	_, err := record.Peek(ctx, h.Client, h.Sync)
	runsWithoutRecord := errors.Is(err, record.ErrNoSync) && h.isRunning(ctx)
	if err != nil && !runsWithoutRecord {
		return err
	}
	return record.UpdateRequests(ctx, h.Client, h.Sync, change)
}

func (h Handle) isRunning(ctx context.Context) bool {
	holder, _ := h.Client.Lease(h.Sync).Holder(ctx) // a Lease that cannot be read shows no holder
	return holder != ""
}

func (h Handle) syncResource() dynamic.ResourceInterface {
	return h.Client.Dynamic.Resource(kube.Syncs).Namespace(h.Sync.Namespace)
}

// Object returns the sync's Sync object, or nil if it has none that we may see.
func (h Handle) Object(ctx context.Context) (*v1alpha1.Sync, error) {
	return h.Client.GetSync(ctx, h.Sync)
}

// patchSpec merges fields into the Sync's spec. They are JSON members, without the braces.
func (h Handle) patchSpec(ctx context.Context, fields string) error {
	patch := []byte(`{"spec":{` + fields + `}}`)
	_, err := h.syncResource().Patch(ctx, h.Sync.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return fmt.Errorf("changing the Sync: %w", err)
	}
	return nil
}
