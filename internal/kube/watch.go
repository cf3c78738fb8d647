package kube

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// The resources that several packages read.
var (
	Pods    = corev1.SchemeGroupVersion.WithResource("pods")
	Secrets = corev1.SchemeGroupVersion.WithResource("secrets")
)

// Query selects the objects to watch. The server filters them, so other objects cost nothing here.
type Query struct {
	Resource  schema.GroupVersionResource
	Namespace string
	Labels    string
	Name      string
	// Fields is a field selector, for a query with no Name.
	Fields string
	// SyncLabel, if set, narrows the query to the objects that have Sync's name in that label.
	// Queries that differ only in Sync's name and in Name can share one stream from the server.
	SyncLabel string
	Sync      object.Owner
	// SignalOnly reports changes and keeps no object.
	SignalOnly bool
}

// Watch shows the objects of one query. The content that it hands out must not be changed.
type Watch struct {
	mirror *mirror
	// sync is the watch's key in mirror.watches.
	sync     string
	stop     context.CancelFunc
	onChange func()
	// earlierLists counts the mirror's lists that this watch has never shown.
	earlierLists int
	// changed holds the objects that changed since the last call of TakeChanged. It is nil before the first call.
	// It is guarded by mirror.mu.
	changed map[types.NamespacedName]bool
}

// Watch starts a watch that lasts until Stop or the end of ctx.
// onChange must not block, and may be called from several goroutines at once.
func (c *Client) Watch(ctx context.Context, query Query, onChange func()) *Watch {
	if query.SyncLabel != "" && c.isShared() {
		return c.watches.watch(ctx, c, query, onChange)
	}
	if query.SyncLabel != "" {
		query.Labels += "," + query.SyncLabel + "=" + query.Sync.Name
	}
	m := newMirror()
	w := m.addWatch("", onChange)
	m.start(ctx, c, query)
	w.stop = m.stop
	return w
}

// addWatch needs m.mu, unless the mirror has not been started.
func (m *mirror) addWatch(sync string, onChange func()) *Watch {
	w := &Watch{mirror: m, sync: sync, onChange: onChange, earlierLists: m.lists}
	if m.synced {
		w.earlierLists--
	}
	m.watches[sync] = append(m.watches[sync], w)
	return w
}

// Stop ends the watch.
func (w *Watch) Stop() { w.stop() }

// Lists counts how often the objects have been listed. Each further list follows an interruption.
func (w *Watch) Lists() int {
	w.mirror.mu.Lock()
	defer w.mirror.mu.Unlock()
	return w.mirror.lists - w.earlierLists
}

// State reports whether the watch is current, and if not, the last error.
func (w *Watch) State() (current bool, err error) {
	m := w.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.synced && m.err == nil, m.err
}

// Get returns an object, or nil.
func (w *Watch) Get(namespace, name string) map[string]any {
	w.mirror.mu.Lock()
	defer w.mirror.mu.Unlock()
	content := w.mirror.objects[types.NamespacedName{Namespace: namespace, Name: name}]
	if !w.shows(content) {
		return nil
	}
	return content
}

func (w *Watch) shows(content map[string]any) bool { return w.mirror.syncOf(content) == w.sync }

// All returns the objects, ordered by name.
func (w *Watch) All() []map[string]any {
	w.mirror.mu.Lock()
	defer w.mirror.mu.Unlock()
	var shown []map[string]any
	for _, content := range w.mirror.objects {
		if w.shows(content) {
			shown = append(shown, content)
		}
	}
	slices.SortFunc(shown, func(a, b map[string]any) int { return cmp.Compare(keyOf(a).Name, keyOf(b).Name) })
	return shown
}

// TakeChanged returns the objects that were added, changed or deleted since its last call. The first call returns none.
func (w *Watch) TakeChanged() iter.Seq[types.NamespacedName] {
	w.mirror.mu.Lock()
	defer w.mirror.mu.Unlock()
	changed := w.changed
	w.changed = map[types.NamespacedName]bool{}
	return maps.Keys(changed)
}

// RecordWrite stores the object that the server returned for a request, so that we never act on a view that is older
// than our own write. A response from before the last list is ignored: the list includes that write, unless a restore
// of the cluster has undone it.
func (w *Watch) RecordWrite(content map[string]any, answeredAt time.Time) {
	m := w.mirror
	m.update(func() {
		if w.shows(content) {
			m.recordWrite(content, answeredAt)
		}
		delete(m.toNotify, w) // the caller knows of the write
	})
}

// VersionOf returns a text that changes whenever an object does, also by a restore from a backup. It is "" for nil.
func VersionOf(content map[string]any) string {
	return object.String(content, "metadata", "uid") + versionOf(content)
}
