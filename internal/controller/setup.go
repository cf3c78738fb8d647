package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	crreconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
	crsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/controller/receiver"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/wake"
	"github.com/gitops-ops/gitops-ops/internal/notify"
	"github.com/gitops-ops/gitops-ops/internal/prune/neighbors"
)

// Workers only start loops and write status, so a few serve any number of Syncs.
const workers = 8

// parentIndex indexes the cached Syncs by the namespace/name of the parent that their labels name.
const parentIndex = "parent"

// setUp initializes the reconciler, and registers it and its servers with the manager.
func (r *reconciler) setUp(ctx context.Context, mgr manager.Manager) (err error) {
	r.syncs = mgr.GetClient()
	r.entries = map[object.Owner]*syncEntry{}
	r.metrics = newMetrics()
	r.waiters.bySync = map[object.Owner]map[wake.Signal]bool{}
	r.lockWaiters.bySync = map[object.Owner]map[wake.Signal]bool{}
	r.hub = notify.NewHub(notify.Options{Warn: func(sync object.Owner, event status.Event) {
		if found := r.cachedSync(sync); found != nil {
			event.Revision = cmp.Or(event.Revision, found.Status.Revision)
			r.events.send(found, event)
		} else {
			r.events.writeLog(sync, event, "")
		}
	}})
	r.loopCtx, r.cancelLoops = context.WithCancel(context.WithoutCancel(ctx))
	r.watches = kube.NewNamedWatches(r.loopCtx)
	r.progressStatuses, r.progressSaves = newProgressLimiter(), newProgressLimiter()
	r.clients = kube.NewClients(r.loopCtx, r.runs)
	r.home, err = r.clients.For(kube.Identity{}, r.config)
	if err != nil {
		return err
	}
	if err := r.home.Discover(ctx); err != nil {
		return err
	}
	r.neighbors = neighbors.NewShared()
	r.events, err = newEventSender(mgr, r.home, r.EventsAddr, r.Log)
	if err != nil {
		return err
	}
	indexByParent := func(sync client.Object) []string { return []string{parentOf(sync).String()} }
	pushHandler := &receiver.Handler{Token: r.ReceiverToken, Wake: r.wakeForPush, Log: r.Log}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Sync{}, parentIndex, indexByParent),
		crmetrics.Registry.Register(r.metrics),
		serve(mgr, "receiver", r.ReceiverAddr, pushHandler),
		mgr.Add(manager.RunnableFunc(r.stopLoopsOnShutdown)),
		r.addController(mgr),
	)
}

// workQueue is controller-runtime's queue of Syncs to reconcile.
type workQueue = workqueue.TypedRateLimitingInterface[crreconcile.Request]

func (r *reconciler) addController(mgr manager.Manager) error {
	// This source only keeps the queue, so that the loops can enqueue their Syncs.
	captureQueue := crsource.Func(func(_ context.Context, queue workQueue) error {
		r.queue = queue
		return nil
	})
	specOrLabelsChanged := predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{},
		predicate.LabelChangedPredicate{},
	)
	return builder.ControllerManagedBy(mgr).Named("sync").
		For(&v1alpha1.Sync{}).
		Watches(&v1alpha1.Sync{}, handler.EnqueueRequestsFromMapFunc(r.wakeWaiters)).
		Watches(&v1alpha1.Sync{}, handler.Funcs{UpdateFunc: enqueueRelatives}).
		Watches(&v1alpha1.Sync{}, handler.Funcs{UpdateFunc: r.wakeLockWaiters}).
		Watches(&v1alpha1.Sync{}, handler.EnqueueRequestsFromMapFunc(r.descendantRequests),
			builder.WithPredicates(specOrLabelsChanged)).
		WatchesRawSource(captureQueue).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

// stopLoopsOnShutdown keeps the manager from giving up its Lease while a loop still acts.
func (r *reconciler) stopLoopsOnShutdown(ctx context.Context) error {
	<-ctx.Done()
	r.mu.Lock()
	r.cancelLoops()
	r.mu.Unlock()
	r.loops.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout/4)
	defer cancel()
	r.hub.Close(ctx)
	return nil
}

func (r *reconciler) enqueue(sync object.Owner) { r.queue.Add(requestFor(sync)) }

func requestFor(sync object.Owner) crreconcile.Request {
	return crreconcile.Request{NamespacedName: client.ObjectKey(sync)}
}

func ownerOf(sync client.Object) object.Owner { return object.Owner(client.ObjectKeyFromObject(sync)) }

// labelledChildren lists the cached Syncs whose labels name a parent.
func (r *reconciler) labelledChildren(ctx context.Context, parent object.Owner) []object.Owner {
	var list v1alpha1.SyncList
	err := r.syncs.List(ctx, &list, client.MatchingFields{parentIndex: parent.String()}, client.UnsafeDisableDeepCopy)
	if err != nil {
		r.Log.Error(err, "listing Syncs from the cache")
	}
	owners := make([]object.Owner, len(list.Items))
	for i := range list.Items {
		owners[i] = ownerOf(&list.Items[i])
	}
	return owners
}

// wakeWaiters wakes the loops that wait for a changed Sync. It enqueues nothing, since only loops wait for other Syncs.
func (r *reconciler) wakeWaiters(_ context.Context, changed client.Object) []crreconcile.Request {
	r.waiters.wake(ownerOf(changed))
	return nil
}

// wakeLockWaiters wakes a locked Sync's children, and the parent that counts their votes.
func (r *reconciler) wakeLockWaiters(_ context.Context, change event.UpdateEvent, _ workQueue) {
	before, _ := change.ObjectOld.(*v1alpha1.Sync) // nothing else is watched
	after, _ := change.ObjectNew.(*v1alpha1.Sync)
	if before.Status.Lock != nil || after.Status.Lock != nil {
		r.lockWaiters.wake(ownerOf(after))
	}
}

// enqueueRelatives enqueues a Sync's parent and children when it has fetched a new revision, so that they fetch it too.
func enqueueRelatives(_ context.Context, change event.UpdateEvent, queue workQueue) {
	before, _ := change.ObjectOld.(*v1alpha1.Sync) // nothing else is watched
	after, _ := change.ObjectNew.(*v1alpha1.Sync)
	// A child in another namespace inherits its parent's channels only once it is listed.
	hasOtherChildren := !slices.EqualFunc(before.Status.Children, after.Status.Children, func(a, b v1alpha1.Child) bool {
		return keyOf(a) == keyOf(b)
	})
	if before.Status.LastAttemptedRevision != after.Status.LastAttemptedRevision || hasOtherChildren {
		for _, key := range relativesOf(after) {
			queue.Add(requestFor(key))
		}
	}
}

// descendantRequests returns a request for each descendant of a changed Sync, since those may inherit its source.
func (r *reconciler) descendantRequests(ctx context.Context, changed client.Object) (requests []crreconcile.Request) {
	seen := map[object.Owner]bool{}
	for queue := []object.Owner{ownerOf(changed)}; len(queue) > 0; queue = queue[1:] {
		for _, child := range r.labelledChildren(ctx, queue[0]) {
			if seen[child] {
				continue
			}
			seen[child] = true
			queue = append(queue, child)
			requests = append(requests, requestFor(child))
		}
	}
	return requests
}

// runs reports whether a Sync exists and is in this controller's shard.
func (r *reconciler) runs(key object.Owner) bool {
	sync := r.cachedSync(key)
	return sync != nil && r.Shard.Matches(labels.Set(sync.Labels))
}

// cachedSync returns a Sync from the cache, or nil. It makes no deep copy, so the caller must not change the Sync.
func (r *reconciler) cachedSync(key object.Owner) *v1alpha1.Sync {
	var sync v1alpha1.Sync
	if err := r.syncs.Get(r.loopCtx, client.ObjectKey(key), &sync, client.UnsafeDisableDeepCopy); err != nil {
		return nil
	}
	return &sync
}
