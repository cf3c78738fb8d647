package reconcile

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// loadRecord reads the record. It sets the state's Doubt if the record was restored, or written by someone else.
func (r *runner) loadRecord(ctx context.Context, store *record.Store) (record.State, error) {
	load := store.Load
	if r.IsNew {
		load = store.LoadNew
	}
	state, err := load(ctx)
	state.Record.Accepted.Settings = withSharedTables(state.Record.Accepted.Settings)
	if store.Restored() {
		state.Doubt.Outdated = "the record has been restored, and may be behind the cluster"
		state.Doubt.Since = r.Clock.Now()
	}
	if store.Unverified() {
		state.Doubt.Unverified = true
		state.Doubt.Since = r.Clock.Now()
	}
	if r.Guard == nil {
		state.Doubt.Unverified = false
	}
	return state, err
}

// recordStrays adds to an outdated record the objects that later revisions created. It searches only once.
func (l *loop) recordStrays(ctx context.Context) {
	if l.state.Doubt.Outdated == "" || l.intake.searchedForStrays {
		return
	}
	l.intake.searchedForStrays = true
	labelled, err := l.listLabelled(ctx)
	if err != nil {
		l.emit(status.Warn("objects that the record does not know may be left behind: " + err.Error()))
	}
	for id, entry := range l.state.Record.Strays(labelled) {
		l.setEntry(id, entry)
	}
}

// listLabelled returns the metadata of every object that has the sync's owner labels, as far as the sync may list it.
// With an error, it still returns the objects that it found.
func (l *loop) listLabelled(ctx context.Context) ([]object.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	namespaces := map[string]bool{l.Sync.Namespace: true}
	for id := range l.state.Record.Entries {
		namespaces[id.Namespace] = true
	}
	delete(namespaces, "")

	lister := &ownerLister{client: l.Target, owner: l.Sync, fallbackNamespaces: namespaces}
	var requests errgroup.Group
	requests.SetLimit(kube.Concurrency)
	for _, resource := range l.Target.Catalog().Preferred() {
		if slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "patch") {
			requests.Go(func() error { return lister.listWhereAllowed(ctx, resource) })
		}
	}
	err := requests.Wait()
	return lister.found, err
}

// ownerLister collects the metadata of the objects that have one sync's owner labels. It is safe for concurrent use.
type ownerLister struct {
	client *kube.Client
	owner  object.Owner
	// fallbackNamespaces are listed one by one if a resource may not be listed across the cluster.
	fallbackNamespaces map[string]bool

	mu    sync.Mutex
	found []object.Object
}

func (o *ownerLister) listWhereAllowed(ctx context.Context, resource kube.Resource) error {
	err := o.list(ctx, resource, metav1.NamespaceAll)
	if !apierrors.IsForbidden(err) {
		return err
	}
	if !resource.Namespaced {
		return nil // the sync has not written objects that it may not list
	}
	for namespace := range o.fallbackNamespaces {
		err := o.list(ctx, resource, namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

func (o *ownerLister) list(ctx context.Context, resource kube.Resource, namespace string) error {
	objects := o.client.Metadata.Resource(resource.GroupVersionResource).Namespace(namespace)
	listed, err := objects.List(ctx, metav1.ListOptions{LabelSelector: o.owner.Selector()})
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, item := range listed.Items {
		item.APIVersion, item.Kind = resource.GroupVersion().String(), resource.Kind
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&item) // metadata always converts
		o.found = append(o.found, object.Object{Content: content})
	}
	return nil
}
