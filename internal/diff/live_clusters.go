package diff

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// Cluster says where a sync runs. Home holds the sync's record, and Target holds its objects.
type Cluster struct {
	Home, Target *kube.Client
	IsRemote     bool
	Sync         object.Owner
}

// Connector connects to the cluster that a child Sync names, with the identity that it names.
type Connector func(context.Context, *v1alpha1.Sync) (Cluster, error)

// liveSync is a sync's cluster, with its record.
type liveSync struct {
	Cluster
	state record.State
}

// clusters opens each sync of a comparison once.
type clusters struct {
	connect Connector
	opened  map[object.Owner]*liveSync
	// records is one list of all syncs' records, made no earlier than began.
	records *neighbors.Shared
	began   time.Time
}

// openLive returns a repository whose folders are rendered with what their syncs would read from the cluster.
// connect may be nil unless the options are Recursive.
func openLive(ctx context.Context, options Options, root Cluster, connect Connector) (*repository, error) {
	r := newRepository(options)
	r.Sync = options.Sync.DeepCopy()
	r.Sync.Namespace, r.Sync.Name = root.Sync.Namespace, root.Sync.Name
	r.HasManifest = true // the folder is read as `sync` would read it, whatever Sync the folder itself holds
	r.Decrypts = r.Sync.Spec.Decryption != nil
	r.clusters = &clusters{connect: connect, opened: map[object.Owner]*liveSync{}, records: neighbors.NewShared(), began: time.Now()}
	live, err := r.clusters.load(ctx, root)
	if err != nil {
		return nil, err
	}
	// Only --head needs a clone.
	if err := r.open(); err != nil && r.Head != "" {
		r.close()
		return nil, err
	}
	return r.withOwnGuess(live.state.Record.Accepted.Origin.Branch), nil
}

func (c *clusters) open(ctx context.Context, t target) (*liveSync, error) {
	if opened := c.opened[t.owner()]; opened != nil {
		return opened, nil
	}
	cluster, err := c.connect(ctx, &t.sync)
	if err != nil {
		return nil, err
	}
	return c.load(ctx, cluster)
}

func (c *clusters) load(ctx context.Context, cluster Cluster) (*liveSync, error) {
	loadCtx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	state, err := record.NewStore(cluster.Home, cluster.Sync).Load(loadCtx)
	if err := cmp.Or(err, cluster.Target.DiscoverSince(ctx, c.began)); err != nil {
		return nil, err
	}
	c.opened[cluster.Sync] = &liveSync{cluster, state}
	return c.opened[cluster.Sync], nil
}

// withCluster returns the environment in which a sync would render. The other syncs of env come before the recorded ones.
func (c *clusters) withCluster(env inputs.Environment, live *liveSync) inputs.Environment {
	env.Capabilities = inputs.CapabilitiesOf(live.Target)
	env.Cluster = inputs.NewCluster(live.Target, live.state)
	if last := live.state.Settings.Expansion; last != nil {
		env.Identity = last.Identity // it has what only the controller knows
	}
	ours := neighbors.Ours{
		Sync:          live.Sync,
		Cluster:       live.state.Cluster,
		Home:          live.Home,
		Clock:         clock.RealClock{},
		MayBlockPrune: func(other object.Owner) bool { return other.Namespace == live.Sync.Namespace },
	}
	listRendered := env.Others
	env.Others = func(ctx context.Context, isFresh bool) ([]inputs.OtherSync, error) {
		recorded, err := c.records.OtherSyncs(ctx, ours, live.state.Record.Accepted.Origin, c.began)
		if err != nil || listRendered == nil {
			return recorded, err
		}
		rendered, err := listRendered(ctx, isFresh)
		return append(rendered, recorded...), err
	}
	return env
}

// storeOver returns a store that reads from the cluster what rendered does not know.
func (l *liveSync) storeOver(rendered inputs.Store) inputs.Store {
	live := &inputs.ClusterStore{Namespace: l.Sync.Namespace, Home: l.Home, Own: l.Target, Target: l.Target}
	if l.IsRemote {
		live.Own = l.Home
	}
	return renderedOverLive{rendered, live}
}

// renderedOverLive prefers what the head renders, since the cluster will have that once the change is applied.
type renderedOverLive struct{ rendered, live inputs.Store }

func (s renderedOverLive) Read(ctx context.Context, ref inputs.Ref) (map[string][]byte, error) {
	data, err := s.rendered.Read(ctx, ref)
	if errors.Is(err, inputs.ErrUnknown) {
		return s.live.Read(ctx, ref)
	}
	if !isEncrypted(data) {
		return data, err
	}
	// With no key, the best guess is what was last decrypted.
	decrypted, err := s.live.Read(ctx, ref)
	if decrypted == nil {
		return data, err
	}
	return decrypted, err
}

func isEncrypted(data map[string][]byte) bool {
	for _, value := range data {
		if object.HoldsCiphertext(string(value)) {
			return true
		}
	}
	return false
}
