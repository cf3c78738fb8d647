package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/gitops-ops/gitops-ops/internal/model/intern"
)

// Resource is one kind as the server serves it.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	Verbs      []string
	// HasStatus says that its status is a subresource, so that a controller is meant to write it.
	HasStatus bool
}

// GroupKind returns the resource's type without a version.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// Catalog is the result of one API discovery. It never changes.
type Catalog struct {
	// resources lists each kind's versions, the preferred one first.
	resources map[schema.GroupKind][]Resource
	// unavailable holds the groups that did not answer. What they serve is unknown, not absent.
	unavailable map[string]bool
	// versions lists every group/version that the server names, including those of unavailable groups.
	versions []string
}

// catalogs lets the clients of one cluster hold one copy of what it serves.
var catalogs intern.Table[*Catalog]

// Catalog returns the result of the last discovery.
func (c *Client) Catalog() *Catalog { return c.catalog.Load() }

// Discover asks the server what it serves. A group whose backend is down is no error.
func (c *Client) Discover(ctx context.Context) error { return c.DiscoverSince(ctx, time.Now()) }

// DiscoverSince is like Discover, but may take the answer that another client of this identity got after a given time.
func (c *Client) DiscoverSince(ctx context.Context, since time.Time) error {
	catalog, err := c.discoveries.get(ctx, since, c.readCatalog)
	if err != nil {
		return fmt.Errorf("asking the API server what it serves: %w", err)
	}
	c.catalog.Store(catalog)
	return nil
}

func (c *Client) readCatalog(ctx context.Context) (*Catalog, error) {
	groups, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, err
	}
	return catalogs.Share(newCatalog(groups, lists, failed)), nil
}

func newCatalog(
	groups []*metav1.APIGroup, lists []*metav1.APIResourceList, failed map[schema.GroupVersion]error,
) *Catalog {
	catalog := &Catalog{resources: map[schema.GroupKind][]Resource{}, unavailable: map[string]bool{}}
	for version := range failed {
		catalog.unavailable[version.Group] = true
		catalog.versions = append(catalog.versions, version.String())
	}
	preferred := map[string]string{}
	for _, group := range groups {
		preferred[group.Name] = group.PreferredVersion.Version
		for _, version := range group.Versions {
			catalog.versions = append(catalog.versions, version.GroupVersion)
		}
	}
	for _, list := range lists {
		if version, err := schema.ParseGroupVersion(list.GroupVersion); err == nil {
			catalog.add(version, list.APIResources, preferred[version.Group] == version.Version)
		}
	}
	return catalog
}

func (c *Catalog) add(version schema.GroupVersion, served []metav1.APIResource, preferred bool) {
	names := make(map[string]bool, len(served))
	for _, api := range served {
		names[api.Name] = true
	}
	for _, api := range served {
		if strings.Contains(api.Name, "/") {
			continue // a subresource
		}
		resource := Resource{version.WithResource(api.Name), api.Kind, api.Namespaced, api.Verbs, names[api.Name+"/status"]}
		known := c.resources[resource.GroupKind()]
		if preferred {
			c.resources[resource.GroupKind()] = slices.Insert(known, 0, resource)
		} else {
			c.resources[resource.GroupKind()] = append(known, resource)
		}
	}
}

// Find returns how a kind is served. With no version it takes the preferred one.
func (c *Catalog) Find(kind schema.GroupVersionKind) (Resource, bool) {
	for _, resource := range c.resources[kind.GroupKind()] {
		if kind.Version == "" || kind.Version == resource.Version {
			return resource, true
		}
	}
	return Resource{}, false
}

// Versions lists the versions at which a kind is served.
func (c *Catalog) Versions(kind schema.GroupKind) []string {
	var versions []string
	for _, resource := range c.resources[kind] {
		versions = append(versions, resource.Version)
	}
	return versions
}

// Preferred lists every kind once, at its preferred version. The core group comes first.
func (c *Catalog) Preferred() []Resource {
	all := make([]Resource, 0, len(c.resources))
	for _, versions := range c.resources {
		all = append(all, versions[0])
	}
	slices.SortFunc(all, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
	return all
}

// APIVersions lists each group/version, and each group/version/Kind, as charts look for them.
func (c *Catalog) APIVersions() []string {
	all := slices.Clone(c.versions)
	for _, versions := range c.resources {
		for _, resource := range versions {
			all = append(all, resource.GroupVersion().String()+"/"+resource.Kind)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Version returns the API server's Kubernetes version.
func (c *Client) Version(ctx context.Context) (string, error) {
	served, err := c.versions.get(ctx, time.Now(), c.discovery.ServerVersionWithContext)
	if err != nil {
		return "", fmt.Errorf("asking the API server for its version: %w", err)
	}
	return served.GitVersion, nil
}

// UnavailableGroups lists the groups that did not answer.
func (c *Catalog) UnavailableGroups() []string { return slices.Sorted(maps.Keys(c.unavailable)) }

// IsUnavailable reports whether a group did not answer.
func (c *Catalog) IsUnavailable(group string) bool { return c.unavailable[group] }

// Namespaced reports a kind's scope, if the server serves it.
func (c *Catalog) Namespaced(kind schema.GroupKind) (namespaced, known bool) {
	resource, known := c.Find(kind.WithVersion(""))
	return resource.Namespaced, known
}

// Objects returns the client for a kind in a namespace.
func (c *Client) Objects(kind schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	resource, served := c.Catalog().Find(kind)
	if !served {
		return nil, fmt.Errorf("the API server does not serve %s", kind.GroupKind())
	}
	return c.Dynamic.Resource(resource.GroupVersionResource).Namespace(namespace), nil
}

// FindInAnyGroup returns how a kind named without its group is served. Kubernetes' own groups come first.
func (c *Catalog) FindInAnyGroup(kind string) (Resource, bool) {
	var candidates []Resource
	for groupKind, versions := range c.resources {
		if groupKind.Kind == kind {
			candidates = append(candidates, versions[0])
		}
	}
	if len(candidates) == 0 {
		return Resource{}, false
	}
	return slices.MinFunc(candidates, func(a, b Resource) int {
		return cmp.Or(strings.Count(a.Group, ".")-strings.Count(b.Group, "."), cmp.Compare(a.Group, b.Group))
	}), true
}
