package kube

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const (
	// Concurrency is how many requests one sync has under way at most.
	Concurrency = 16

	pageSize = 500
	// For more objects of a kind than this, listing names first saves requests.
	maxGetsWithoutList = 4
)

// Get returns an object, or nil if there is none.
func (c *Client) Get(ctx context.Context, kind schema.GroupVersionKind, id object.ID) (map[string]any, error) {
	objects, err := c.Objects(kind, id.Namespace)
	if err != nil {
		return nil, err
	}
	live, err := objects.Get(ctx, id.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return live.Object, nil
}

// EachMetadata visits the metadata of a resource's objects, a page at a time, until visit returns false.
func (c *Client) EachMetadata(
	ctx context.Context, resource Resource, namespace string, visit func(*metav1.PartialObjectMetadata) bool,
) error {
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := c.Metadata.Resource(resource.GroupVersionResource).Namespace(namespace).List(ctx, options)
		if err != nil {
			return fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
		}
		for i := range page.Items {
			if !visit(&page.Items[i]) {
				return nil
			}
		}
		options.Continue = page.Continue
		if options.Continue == "" {
			return nil
		}
	}
}

// Existing returns the live objects of those manifests that exist already. It skips kinds that are not served, or that
// we may not read: the steps that apply those objects report the problem.
func (c *Client) Existing(ctx context.Context, manifests []object.Object) (map[object.ID]object.Object, error) {
	return c.ExistingSince(ctx, manifests, time.Now())
}

// ExistingSince is like Existing, but may miss an object that was created after a given time, within the last few
// seconds. Several syncs can then share their requests.
func (c *Client) ExistingSince(
	ctx context.Context, manifests []object.Object, since time.Time,
) (map[object.ID]object.Object, error) {
	byKind := map[schema.GroupVersionKind][]object.ID{}
	for _, manifest := range manifests {
		byKind[manifest.GroupVersionKind()] = append(byKind[manifest.GroupVersionKind()], manifest.ID())
	}
	var mu sync.Mutex
	found := map[object.ID]object.Object{}
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(Concurrency)
	for kind, ids := range byKind {
		resource, served := c.Catalog().Find(kind)
		if !served { // its CRD may be about to get that version
			kind.Version = ""
			resource, served = c.Catalog().Find(kind)
		}
		if !served {
			continue
		}
		if len(ids) <= maxGetsWithoutList && c.isShared() {
			ids = c.filterBySharedListing(ctx, resource, ids, since)
		}
		for _, id := range c.filterByListing(ctx, resource, ids) {
			requests.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
				defer cancel()
				live, err := c.Get(ctx, kind, id)
				if err != nil && !apierrors.IsForbidden(err) && !isBackendDown(err) {
					return fmt.Errorf("reading %s: %w", id, err)
				}
				if live != nil {
					mu.Lock()
					defer mu.Unlock()
					found[id] = object.Object{Content: live}
				}
				return nil
			})
		}
	}
	return found, requests.Wait()
}

// isBackendDown recognises an aggregated API or a conversion webhook that is down. The revision that is being applied
// may hold the fix.
func isBackendDown(err error) bool {
	return apierrors.IsServiceUnavailable(err) || strings.Contains(err.Error(), "conversion webhook")
}

// filterByListing lists a resource to drop the IDs that do not exist. It returns all IDs if the list fails, or would
// cost more than getting each object.
func (c *Client) filterByListing(ctx context.Context, resource Resource, ids []object.ID) []object.ID {
	if len(ids) <= maxGetsWithoutList {
		return ids
	}
	wanted := make(map[object.ID]bool, len(ids))
	namespace := ids[0].Namespace
	for _, id := range ids {
		wanted[id] = true
		if id.Namespace != namespace {
			namespace = metav1.NamespaceAll
		}
	}
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	var listed []object.ID
	seen := 0
	// Among very many other objects, asking for each of ours is cheaper after all.
	tooMany := func() bool { return seen > len(ids)*pageSize/2 }
	err := c.EachMetadata(ctx, resource, namespace, func(live *metav1.PartialObjectMetadata) bool {
		id := object.ID{Group: resource.Group, Kind: resource.Kind, Namespace: live.Namespace, Name: live.Name}
		if wanted[id] {
			listed = append(listed, id)
		}
		seen++
		return !tooMany()
	})
	if err != nil || tooMany() {
		return ids
	}
	return listed
}

// Each visits the objects that a query selects now, a page at a time.
func (c *Client) Each(ctx context.Context, query Query, visit func(object.Object)) error {
	options := metav1.ListOptions{LabelSelector: query.Labels, Limit: 200}
	if query.Name != "" {
		options.FieldSelector = "metadata.name=" + query.Name
	}
	for {
		page, err := c.Dynamic.Resource(query.Resource).Namespace(query.Namespace).List(ctx, options)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(object.Object{Content: item.Object})
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return nil
		}
	}
}
