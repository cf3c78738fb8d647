package control

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/wake"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Board follows every sync with three watches. Any number of readers share it, and cost the API server nothing.
type Board struct {
	records *record.Watcher
	syncs   *kube.Watch
	leases  kube.LeaseWatch
	latest  atomic.Pointer[Snapshot]
}

// Snapshot is what a Board has seen at one moment. Nothing in it changes.
type Snapshot struct {
	// Syncs are in the order of their namespaces and names.
	Syncs []*Known
	// IsLoaded is false until the watches have answered once.
	IsLoaded bool
	// Err says why the snapshot may be out of date, and ErrSince since when.
	Err      error
	ErrSince time.Time
	// Superseded is closed once there is a newer snapshot.
	Superseded chan struct{}

	byOwner map[object.Owner]*Known
}

// Known is one sync. It stays the same value for as long as the sync does not change.
type Known struct {
	Sync    object.Owner
	Status  status.Status
	History history.History
	Record  record.Stored
	// Object is nil for a sync that runs from the command line.
	Object *v1alpha1.Sync

	version knownVersion
}

// knownVersion is all that a Known is made from. A suspension and a freeze end with the time alone.
type knownVersion struct {
	record, object, holder string
	isSuspended, isFrozen  bool
}

const (
	// boardPause lets a burst of changes make one snapshot.
	boardPause = 100 * time.Millisecond
	boardTick  = 500 * time.Millisecond
	// boardGrace is how long a watch may take to list again before that is said.
	boardGrace = 2 * time.Second
)

// Watch starts a Board, which lasts until ctx ends. The namespace is "" for all.
func Watch(ctx context.Context, client *kube.Client, namespace string) *Board {
	changes := wake.NewSignal()
	b := &Board{
		records: record.Watch(ctx, client, namespace, changes.Raise),
		syncs:   client.Watch(ctx, kube.Query{Resource: kube.Syncs, Namespace: namespace}, changes.Raise),
		leases:  client.WatchLeases(ctx, namespace),
	}
	b.latest.Store(&Snapshot{Superseded: make(chan struct{})})
	go b.run(ctx, changes)
	return b
}

// Latest returns the newest snapshot.
func (b *Board) Latest() *Snapshot { return b.latest.Load() }

// Entries returns the objects in a sync's record, in no order.
func (b *Board) Entries(known *Known) ([]*plan.Entry, error) {
	return b.records.Entries(known.Sync, known.Record)
}

// Find returns a sync, or nil.
func (s *Snapshot) Find(sync object.Owner) *Known { return s.byOwner[sync] }

// Parent returns the sync that applies this one's Sync object, or zero.
func (k *Known) Parent() object.Owner {
	if k.Object == nil {
		return object.Owner{}
	}
	return object.Owner{Namespace: k.Object.Labels[object.OwnerNamespaceLabel], Name: k.Object.Labels[object.OwnerNameLabel]}
}

func (b *Board) run(ctx context.Context, changes <-chan struct{}) {
	ticker := time.NewTicker(boardTick)
	defer ticker.Stop()
	lastCurrent := time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-changes:
		case <-ticker.C:
		}
		now := time.Now()
		isCurrent, err := b.state()
		switch {
		case isCurrent:
			lastCurrent = now
			b.refresh(now)
		case err != nil || (b.Latest().IsLoaded && now.Sub(lastCurrent) > boardGrace):
			b.reportError(cmp.Or(err, errNotCurrent), lastCurrent)
		}
		time.Sleep(boardPause)
	}
}

var errNotCurrent = errors.New("the API server has not answered since the connection was interrupted")

// state does without Sync objects where the cluster has none, or the caller may not see them, as `status` does.
func (b *Board) state() (isCurrent bool, err error) {
	hasRecords, recordsErr := b.records.State()
	hasLeases, leasesErr := b.leases.State()
	hasSyncs, syncsErr := b.syncs.State()
	if apierrors.IsNotFound(syncsErr) || apierrors.IsForbidden(syncsErr) {
		hasSyncs, syncsErr = true, nil
	}
	return hasRecords && hasLeases && hasSyncs, cmp.Or(recordsErr, leasesErr, syncsErr)
}

func (b *Board) reportError(err error, since time.Time) {
	next := *b.Latest()
	if next.Err == nil || next.Err.Error() != err.Error() {
		next.Err, next.ErrSince = err, since
		b.publish(&next)
	}
}

func (b *Board) publish(next *Snapshot) {
	next.Superseded = make(chan struct{})
	close(b.latest.Swap(next).Superseded)
}

// refresh publishes a new snapshot if any sync has changed.
func (b *Board) refresh(now time.Time) {
	last := b.Latest()
	versions := b.records.Versions()
	objects := map[object.Owner]map[string]any{}
	for _, content := range b.syncs.All() {
		id := object.Object{Content: content}.ID()
		sync := object.Owner{Namespace: id.Namespace, Name: id.Name}
		objects[sync] = content
		versions[sync] += ""
	}
	byOwner := make(map[object.Owner]*Known, len(versions))
	var changed []*Known
	for sync, recordVersion := range versions {
		known := b.read(sync, last.byOwner[sync], recordVersion, objects[sync], now)
		byOwner[sync] = known
		if known != last.byOwner[sync] {
			changed = append(changed, known)
		}
	}
	if last.IsLoaded && last.Err == nil && len(changed) == 0 && len(byOwner) == len(last.byOwner) {
		return
	}
	inOrder := slices.SortedFunc(maps.Values(byOwner), func(a, b *Known) int {
		return cmp.Or(strings.Compare(a.Sync.Namespace, b.Sync.Namespace), strings.Compare(a.Sync.Name, b.Sync.Name))
	})
	b.publish(&Snapshot{Syncs: inOrder, IsLoaded: true, byOwner: byOwner})
	for _, known := range changed {
		_, _ = b.Entries(known) // decoded now, so that no reader waits for it; a reader sees the error itself
	}
}

// read returns last, which may be nil, if the sync has not changed.
func (b *Board) read(sync object.Owner, last *Known, recordVersion string, content map[string]any, now time.Time) *Known {
	known := &Known{Sync: sync}
	if last != nil && last.version.record == recordVersion {
		known.Record = last.Record
	} else if recordVersion != "" {
		known.Record = b.records.Read(sync)
	}
	requests := known.Record.Requests
	known.version = knownVersion{
		record:      recordVersion,
		object:      kube.VersionOf(content),
		holder:      b.leases.Holder(sync, now),
		isSuspended: requests.IsSuspended(now),
		isFrozen:    !requests.Freeze.HasExpired(now),
	}
	if last != nil && last.version == known.version {
		return last
	}
	if content != nil {
		known.Object = &v1alpha1.Sync{}
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, known.Object) // the server has validated it
	}
	known.History = known.Record.History.WithRequests(requests.Approvals, requests.Log)
	known.Status = statusFrom(known.Record.State, requests, known.version.holder, known.Object, now)
	if known.Record.Err != nil {
		known.Status = unreadableStatus(sync, known.Record.Err)
	}
	known.Status.Namespace, known.Status.Name = sync.Namespace, sync.Name
	return known
}
