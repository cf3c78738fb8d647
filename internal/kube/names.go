package kube

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/ctxlock"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const (
	// nameListingLifetime is how long a listing is kept, and how long lookups count towards making one.
	nameListingLifetime = 5 * time.Second
	// maxListedNames is the number of objects beyond which a kind is not listed.
	maxListedNames = 10 * pageSize
)

// nameListings tells which objects exist, for many small syncs that start together. Each has too few objects to list
// a kind for itself. The zero value is ready to use.
type nameListings struct {
	mu      sync.Mutex
	byScope map[nameScope]*nameListing
}

type nameScope struct {
	resource  schema.GroupVersionResource
	namespace string
}

// nameListing is the last listing of one scope.
type nameListing struct {
	ctxlock.Mutex
	// lookups counts the objects that had to be asked for one by one since the last listing.
	lookups int
	// pages is what the last listing cost.
	pages   int
	beganAt time.Time
	// hashes has a hash of each name. It is nil if there is no listing. A collision only costs a request.
	hashes map[uint64]bool
}

var nameSeed = maphash.MakeSeed()

func hashName(namespace, name string) uint64 {
	return maphash.Comparable(nameSeed, types.NamespacedName{Namespace: namespace, Name: name})
}

func (n *nameListings) of(scope nameScope) *nameListing {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byScope[scope] != nil {
		return n.byScope[scope]
	}
	if n.byScope == nil {
		n.byScope = map[nameScope]*nameListing{}
	}
	n.byScope[scope] = &nameListing{}
	time.AfterFunc(nameListingLifetime, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.byScope, scope)
	})
	return n.byScope[scope]
}

// filterBySharedListing drops the IDs that are absent from a listing that began after notBefore.
func (c *Client) filterBySharedListing(
	ctx context.Context, resource Resource, ids []object.ID, notBefore time.Time,
) []object.ID {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	return slices.DeleteFunc(ids, func(id object.ID) bool { return c.isListedAbsent(ctx, resource, id, notBefore) })
}

func (c *Client) isListedAbsent(ctx context.Context, resource Resource, id object.ID, notBefore time.Time) bool {
	scope := nameScope{resource: resource.GroupVersionResource}
	if c.identity.ServiceAccount.Name != "" {
		scope.namespace = id.Namespace // an account can seldom list the whole cluster
	}
	listing := c.names.of(scope)
	if listing.Lock(ctx) != nil {
		return false
	}
	defer listing.Unlock()
	if !listing.beganAt.After(notBefore) {
		listing.lookups++
		if listing.lookups <= maxGetsWithoutList*max(listing.pages, 1) {
			return false
		}
		c.listNames(ctx, resource, scope.namespace, listing)
	}
	return listing.hashes != nil && !listing.hashes[hashName(id.Namespace, id.Name)]
}

func (c *Client) listNames(ctx context.Context, resource Resource, namespace string, into *nameListing) {
	into.lookups = 0
	into.beganAt = time.Now()
	into.hashes = map[uint64]bool{}
	err := c.EachMetadata(ctx, resource, namespace, func(live *metav1.PartialObjectMetadata) bool {
		into.hashes[hashName(live.Namespace, live.Name)] = true
		return len(into.hashes) < maxListedNames
	})
	into.pages = 1 + len(into.hashes)/pageSize
	if err != nil || len(into.hashes) >= maxListedNames {
		into.hashes = nil
	}
}
