package kube

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// sharedWatches lets the syncs of one namespace and one identity share a stream from the server for each kind.
// Each sync's Watch shows only that sync's objects. It is safe for concurrent use.
type sharedWatches struct {
	ctx     context.Context
	expects func(object.Owner) bool

	mu sync.Mutex
	// mirrors holds the mirror that a new watch joins.
	mirrors map[mirrorKey]*mirror
}

// mirrorKey has the identity, so that no sync is shown what another one's account has read.
type mirrorKey struct {
	identity Identity
	query    Query
}

// Identity says as whom a client acts, and on which cluster. The zero value is the process's own identity.
type Identity struct {
	// Kubeconfig is a digest of the kubeconfig of another cluster.
	Kubeconfig     [sha256.Size]byte
	ServiceAccount types.NamespacedName
}

func (s *sharedWatches) watch(ctx context.Context, c *Client, query Query, onChange func()) *Watch {
	name := query.Sync.Name
	query.Sync.Name = ""
	query.Name = ""
	key := mirrorKey{identity: c.identity, query: query}

	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.mirrors[key].join(name, onChange)
	if w == nil {
		m := newMirror()
		m.syncLabel = query.SyncLabel
		m.expects = func(name string) bool { return s.expects(object.Owner{Namespace: query.Sync.Namespace, Name: name}) }
		w = m.addWatch(name, onChange)
		m.start(s.ctx, c, query)
		s.mirrors[key] = m
	}
	ctx, w.stop = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { s.leave(key, w) })
	return w
}

func (s *sharedWatches) leave(key mirrorKey, w *Watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	remaining := w.mirror.removeWatch(w)
	if remaining > 0 {
		return
	}
	w.mirror.stop()
	if s.mirrors[key] == w.mirror {
		delete(s.mirrors, key)
	}
}

// join returns a new watch, or nil if the sync needs a new mirror. m may be nil.
// A failed mirror is not joined, since it may wait long before it tries again.
func (m *mirror) join(sync string, onChange func()) *Watch {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil || m.skipped[sync] {
		// From now on this mirror serves only the watches that it has.
		m.expects = nil
		m.forgetUnwatched()
		return nil
	}
	if m.synced {
		go onChange() // as a new mirror does after its first list
	}
	return m.addWatch(sync, onChange)
}

// removeWatch returns the number of syncs that still have a watch.
func (m *mirror) removeWatch(w *Watch) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watches[w.sync] = slices.DeleteFunc(m.watches[w.sync], func(other *Watch) bool { return other == w })
	if len(m.watches[w.sync]) == 0 {
		delete(m.watches, w.sync)
	}
	return len(m.watches)
}

func (m *mirror) forgetUnwatched() {
	maps.DeleteFunc(m.objects, func(_ types.NamespacedName, content map[string]any) bool {
		return !m.keeps(m.syncOf(content))
	})
}
