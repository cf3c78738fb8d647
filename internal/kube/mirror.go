package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// slowListThreshold is how long a watch may take to list its objects. After that it counts as broken, so that only the
// objects of this watch wait for it.
const slowListThreshold = 15 * time.Second

var errSlowList = errors.New("the API server has not finished listing them")

// mirror is a copy of the objects of one query, which one stream from the server keeps current.
// It serves one Watch, or if it is shared, the watches of several syncs.
type mirror struct {
	stop context.CancelFunc
	// syncLabel is the label that names each object's sync. It is "" unless the mirror is shared.
	syncLabel string

	mu sync.Mutex
	// watches holds the open watches, by the name of their sync. The name is "" unless the mirror is shared.
	watches map[string][]*Watch
	// expects reports whether a sync without a watch may open one. If it is nil, none will.
	expects func(sync string) bool
	// skipped marks the syncs of which some object was not kept.
	skipped map[string]bool
	// toNotify collects the watches to notify when mu is released.
	toNotify map[*Watch]bool

	objects map[types.NamespacedName]map[string]any
	// lastStored is the object that was stored last. The next object shares memory with it, because objects of one kind
	// are much alike, above all in their managedFields.
	lastStored map[string]any
	// streamVersion is the resource version up to which the server's stream has been read.
	streamVersion string
	// listedAt is when the last list was asked for.
	listedAt time.Time
	// writtenDuringList holds the objects that were passed to RecordWrite since listedAt. It is nil unless that list is
	// still under way.
	writtenDuringList map[types.NamespacedName]bool
	// lists counts the lists that were completed.
	lists  int
	synced bool
	err    error
}

func newMirror() *mirror {
	return &mirror{
		watches:  map[string][]*Watch{},
		skipped:  map[string]bool{},
		toNotify: map[*Watch]bool{},
		objects:  map[types.NamespacedName]map[string]any{},
	}
}

// start reads the query from the server until m.stop is called or ctx ends.
func (m *mirror) start(ctx context.Context, c *Client, query Query) {
	ctx, m.stop = context.WithCancel(ctx)
	go m.run(ctx, c, query)
}

func (m *mirror) run(ctx context.Context, c *Client, query Query) {
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 15 * time.Second}
	source := RelistAfterInterruption(m.listWatch(c, query), m.beginList)
	reflector := cache.NewReflectorWithOptions(source, nil, (*reflectorStore)(m), cache.ReflectorOptions{
		Name:            query.Resource.String(),
		TypeDescription: query.Resource.Resource,
	})
	delay := backoff.DelayWithReset(clock.RealClock{}, time.Minute)
	_ = delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) { // ends only with ctx
		slowTimer := time.AfterFunc(slowListThreshold, m.reportSlowList)
		defer slowTimer.Stop()
		err := reflector.ListAndWatchWithContext(ctx)
		if errors.Is(err, errInterrupted) {
			err = nil
		}
		m.updateState(func() {
			m.synced = false
			m.err = err
		})
		return false, nil
	})
}

func (m *mirror) reportSlowList() {
	m.updateState(func() {
		if !m.synced && m.err == nil {
			m.err = errSlowList
		}
	})
}

func (m *mirror) listWatch(c *Client, query Query) *cache.ListWatch {
	withSelectors := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector = query.Labels
		options.FieldSelector = query.Fields
		if query.Name != "" {
			options.FieldSelector = "metadata.name=" + query.Name
		}
		return options
	}
	full := c.Dynamic.Resource(query.Resource).Namespace(query.Namespace)
	metadataOnly := c.Metadata.Resource(query.Resource).Namespace(query.Namespace)
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if query.SignalOnly {
				return metadataOnly.List(ctx, withSelectors(options))
			}
			return full.List(ctx, withSelectors(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			open := full.Watch
			if query.SignalOnly {
				open = metadataOnly.Watch
			}
			stream, err := open(ctx, withSelectors(options))
			m.updateState(func() {
				// The reflector silently retries these two errors. After any other error of a streaming list, it falls
				// back to a plain list.
				retried := utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err)
				isStreamingList := options.SendInitialEvents != nil
				if retried || !isStreamingList {
					m.err = err
				}
			})
			return stream, err
		},
	}
}

func (m *mirror) beginList() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listedAt = time.Now()
	m.writtenDuringList = map[types.NamespacedName]bool{}
}

// update makes a change, and then notifies the watches that it has marked.
func (m *mirror) update(change func()) {
	m.mu.Lock()
	change()
	marked := slices.Collect(maps.Keys(m.toNotify))
	clear(m.toNotify)
	m.mu.Unlock()
	for _, w := range marked {
		w.onChange()
	}
}

// updateState makes a change that concerns every watch.
func (m *mirror) updateState(change func()) {
	m.update(func() {
		change()
		for sync := range m.watches {
			m.markWatchesOf(sync)
		}
	})
}

func (m *mirror) markWatchesOf(sync string) {
	for _, w := range m.watches[sync] {
		m.toNotify[w] = true
	}
}

// syncOf returns the key in m.watches of the watches that see an object.
func (m *mirror) syncOf(content map[string]any) string {
	if m.syncLabel == "" {
		return ""
	}
	return object.String(content, "metadata", "labels", m.syncLabel)
}

// touch tells the watches that see an object that it has changed.
func (m *mirror) touch(content map[string]any) {
	sync := m.syncOf(content)
	m.markWatchesOf(sync)
	for _, w := range m.watches[sync] {
		if w.changed != nil {
			w.changed[keyOf(content)] = true
		}
	}
}

// recordWrite is Watch.RecordWrite.
func (m *mirror) recordWrite(content map[string]any, answeredAt time.Time) {
	if answeredAt.Before(m.listedAt) {
		return
	}
	key := keyOf(content)
	isListing := m.writtenDuringList != nil
	if !isListing && versionNotAfter(versionOf(content), m.streamVersion) {
		return
	}
	if isListing && !m.writtenDuringList[key] {
		// A resource version from before the list cannot be compared with this one.
		m.writtenDuringList[key] = true
		m.remove(key)
	}
	m.put(content)
}

// put stores an object, unless the stored one is known to be at least as new, or no watch will ask for it.
func (m *mirror) put(content map[string]any) {
	key := keyOf(content)
	if versionNotAfter(versionOf(content), versionOf(m.objects[key])) {
		return
	}
	m.remove(key) // it may have passed from one sync to another
	sync := m.syncOf(content)
	if !m.keeps(sync) {
		m.skipped[sync] = true
		return
	}
	m.lastStored = object.ShareEqualParts(content, m.lastStored)
	m.objects[key] = m.lastStored
	m.touch(content)
}

func (m *mirror) keeps(sync string) bool {
	if len(m.watches[sync]) > 0 {
		return true
	}
	return m.expects != nil && m.expects(sync)
}

// drop removes an object, unless the stored one is newer than the version at which it was deleted.
func (m *mirror) drop(key types.NamespacedName, version string) {
	if !versionAfter(versionOf(m.objects[key]), version) {
		m.remove(key)
	}
}

func (m *mirror) remove(key types.NamespacedName) {
	if old, isStored := m.objects[key]; isStored {
		delete(m.objects, key)
		m.touch(old)
	}
}

func keyOf(content map[string]any) types.NamespacedName {
	return types.NamespacedName{
		Namespace: object.String(content, "metadata", "namespace"),
		Name:      object.String(content, "metadata", "name"),
	}
}

func versionOf(content map[string]any) string {
	return object.String(content, "metadata", "resourceVersion")
}

// versionNotAfter reports whether version <= other. It is false if the two cannot be compared, as with some aggregated
// API servers.
func versionNotAfter(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order <= 0
}

// versionAfter reports whether version > other. It too is false if the two cannot be compared.
func versionAfter(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order > 0
}

// reflectorStore is a mirror as the store that a reflector writes to.
type reflectorStore mirror

func (s *reflectorStore) Add(item any) error { return s.Update(item) }

func (s *reflectorStore) Update(item any) error { return s.handleEvent(item, (*mirror)(s).put) }

func (s *reflectorStore) Delete(item any) error {
	return s.handleEvent(item, func(content map[string]any) { (*mirror)(s).drop(keyOf(content), versionOf(content)) })
}

func (s *reflectorStore) handleEvent(item any, apply func(map[string]any)) error {
	metadata, err := meta.Accessor(item)
	if err != nil {
		return fmt.Errorf("reading a watch event: %w", err)
	}
	m := (*mirror)(s)
	m.update(func() {
		var content map[string]any
		if full, ok := item.(*unstructured.Unstructured); ok {
			content = full.Object
			apply(content)
		}
		m.markWatchesOf(m.syncOf(content))
		m.streamVersion = metadata.GetResourceVersion()
	})
	return nil
}

func (s *reflectorStore) Replace(items []any, version string) error {
	m := (*mirror)(s)
	m.updateState(func() {
		// A restored cluster has lower resource versions than the stored objects. So only an object that we wrote
		// during the list can be newer than the list.
		for key, content := range m.objects {
			if !m.writtenDuringList[key] || !versionAfter(versionOf(content), version) {
				m.remove(key)
			}
		}
		m.writtenDuringList = nil
		m.lists++
		clear(m.skipped)
		for _, item := range items {
			if full, ok := item.(*unstructured.Unstructured); ok {
				m.put(full.Object)
			}
		}
		m.streamVersion = version
		m.synced = true
		m.err = nil
	})
	return nil
}

func (s *reflectorStore) Resync() error { return nil }
