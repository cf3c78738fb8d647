package reconcile

import (
	"cmp"
	"context"
	"io/fs"
	"time"

	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// Options describe one sync.
type Options struct {
	spec.Options
	// Source is the opened SourceConfig.
	Source source.Source
	// OriginAlias is the recorded origin, if that origin is the same folder under another URL or in another clone.
	OriginAlias plan.Origin
	// Setup is what the record keeps of the command line.
	Setup record.Setup
	// Platform holds the platform's policy, or is nil.
	Platform fs.FS
	// Guard is set for a tenant's Sync that runs under the platform's policy.
	Guard *record.Guard
	// Read renders a revision and loads its policy.
	Read revision.Reader
	// RenderEnv is what a render may use. The loop adds the target cluster's capabilities, for charts.
	RenderEnv inputs.Environment
	// Watch keeps the run going after the sync has settled. Without it, the Timeout also ends the run.
	Watch bool
	Sink  status.Sink
	// Notifier, if set, is told what the Channels and the Forge are to hear.
	Notifier notice.Notifier
	// WatchSoaks is for the command line. It returns a reader of the dependencies that have healthyFor, and calls
	// onChange whenever that may answer differently.
	WatchSoaks func(ctx context.Context, onChange func()) func() []admit.Soak

	// Target is the client for the sync's objects. If it is nil, the client that stores the record is used.
	Target *kube.Client
	// ParentLease, if set, is the controller's Lease, which keeps the sync's own Lease valid.
	ParentLease *kube.ParentLease
	// Watches, if set, are shared with other syncs.
	Watches *kube.NamedWatches
	// Neighbors, if set, is shared with the other syncs of a controller.
	Neighbors *neighbors.Shared
	// Host is nil unless a controller runs the sync.
	Host Host
	// QueuedAt is when a controller began to wait for its turn to start this run. It may be zero.
	QueuedAt time.Time
	// LastReported holds the revisions that the Sync's status shows, which may be newer than the record's.
	// It is nil without a controller.
	LastReported *status.Status
	// IsNew says that the sync probably has no record yet.
	IsNew bool
	// Generation is that of the Sync from which a controller took these options.
	Generation int64
	// Clock defaults to the real clock.
	Clock clock.Clock
}

// InputStore returns a reader of the ConfigMaps and Secrets that the sync's settings name.
func (o Options) InputStore(home *kube.Client) *inputs.ClusterStore {
	store := &inputs.ClusterStore{Namespace: o.Sync.Namespace, Home: home, Own: home, Target: cmp.Or(o.Target, home)}
	if o.Target != nil && o.Cluster == "" {
		store.Own = o.Target
	}
	return store
}

// Outcome is how a run ended.
type Outcome struct {
	Status status.Status
	// Rejection is why the newest revision was not accepted: a revision.Denied, an object.Problems or a source error.
	Rejection error
	TimedOut  bool
	// Deleted says that someone deleted the sync.
	Deleted bool
}
