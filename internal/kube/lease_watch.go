package kube

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// LeaseWatch tells who runs each sync, with no request.
type LeaseWatch struct {
	watch     *Watch
	namespace string
}

// WatchLeases watches the Leases of a namespace, or of all for "". It tells of no change, since a Lease is renewed all
// the time and lapses with no event: ask it at intervals.
func (c *Client) WatchLeases(ctx context.Context, namespace string) LeaseWatch {
	query := Query{
		Resource:  coordinationv1.SchemeGroupVersion.WithResource("leases"),
		Namespace: namespace,
		Fields:    "metadata.namespace!=kube-node-lease",
	}
	return LeaseWatch{c.Watch(ctx, query, func() {}), namespace}
}

// State is that of the watch.
func (w LeaseWatch) State() (current bool, err error) { return w.watch.State() }

// Holder is Lease.Holder, from what the watch has seen.
func (w LeaseWatch) Holder(sync object.Owner, now time.Time) string {
	lease := w.watch.Get(sync.Namespace, leaseName(sync))
	holder := object.String(lease, "spec", "holderIdentity")
	if parent, hasParent := parseParentLease(holder); hasParent {
		if w.namespace != "" && w.namespace != parent.Namespace {
			return holder // a Lease that we do not see must count as held
		}
		lease = w.watch.Get(parent.Namespace, parent.Name)
		if object.String(lease, "spec", "holderIdentity") != parent.Identity {
			return ""
		}
	}
	renewedAt, _ := time.Parse(time.RFC3339Nano, object.String(lease, "spec", "renewTime"))
	if hasLapsed(renewedAt, now) {
		return ""
	}
	return holder
}
