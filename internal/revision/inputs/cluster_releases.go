package inputs

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Cluster tells charts what they would learn from Helm: the state of their release, and the objects that they look up.
// It holds a copy of what it needs of the sync's record, so it may be used while the record changes.
type Cluster struct {
	target       *kube.Client
	key          object.Key
	accepted     plan.Accepted
	isInstalling map[string]bool
	unready      []object.ID
	isRollback   bool
	// applications marks those for which the sync has a child.
	applications map[object.ID]bool
}

// NewCluster takes the client for a sync's objects, and the sync's record.
func NewCluster(target *kube.Client, state record.State) *Cluster {
	c := &Cluster{
		target:       target,
		key:          state.Key,
		accepted:     state.Record.Accepted,
		isInstalling: map[string]bool{},
		applications: map[object.ID]bool{},
		unready:      state.UnreadyWrappers,
	}
	for _, entry := range state.Record.Entries {
		if kinds.IsOfArgoCD(entry.Decision.Wrapper) && !entry.Departed {
			c.applications[entry.Decision.Wrapper] = true
		}
	}
	past := state.Record.Past(state.Key, nil)
	for name, known := range c.accepted.Releases {
		c.isInstalling[name] = known.IsInstalling(past.Finished)
	}
	return c
}

// ForRollback returns a cluster that tells charts what they saw at an earlier revision.
func (c *Cluster) ForRollback() *Cluster {
	earlier := *c
	earlier.isRollback = true
	return &earlier
}

// OtherSync is what a sync's record tells other syncs about its wrappers.
type OtherSync struct {
	// IsTrusted says that whoever can write its record has no fewer rights than the sync that asks.
	IsTrusted bool
	// Path and Settings render its folder. Path is "" unless it reads the same branch as the sync that asks.
	Path     string
	Settings renderdata.Settings
	Sources  []object.Object

	Releases, LeftReleases map[string]release.HookRecord
	UnreadyWrappers        []object.ID
}

// releaseState asks our own record first, then those of the other syncs, and then what Helm has stored.
func (c *Cluster) releaseState(
	ctx context.Context, query renderdata.ReleaseQuery, listOthers func(isFresh bool) ([]OtherSync, error),
) (renderdata.ReleaseState, error) {
	name := query.Namespace + "/" + query.Name
	input := c.key.Digest(query.Input)
	if known, isOurs := c.accepted.Releases[name]; isOurs && c.isRollback {
		return known.RollbackState(input), nil
	} else if isOurs {
		return known.NextState(input, c.isInstalling[name]), nil
	}

	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	secrets, err := c.target.ReleaseSecrets(ctx, query.StorageNamespace, query.Name)
	if err != nil && !apierrors.IsForbidden(err) {
		return renderdata.ReleaseState{}, err
	}
	var stored release.Stored
	if len(secrets) > 0 {
		stored, _ = release.ReadStored(secrets) // Helm cannot read a damaged release either
	}
	if len(stored.Objects) > 0 && !stored.IsSetAside {
		return stored.AdoptedState(input), nil
	}

	others, err := listOthers(true)
	if err != nil {
		return renderdata.ReleaseState{}, err
	}
	candidates := []release.HookRecord{c.accepted.LeftReleases[name]}
	for _, other := range others {
		if other.IsTrusted {
			candidates = append(candidates, other.Releases[name], other.LeftReleases[name])
		}
	}
	for _, known := range candidates {
		if exists, err := c.exists(ctx, known.Witness); exists || err != nil {
			return known.AdoptedState(input), err
		}
	}
	// Secrets that were set aside outlast their release.
	if exists, err := c.exists(ctx, release.Witness(stored.Objects)); exists || err != nil {
		return stored.AdoptedState(input), err
	}
	state := renderdata.FirstInstall()
	state.Input = input
	return state, nil
}

func (c *Cluster) exists(ctx context.Context, id object.ID) (bool, error) {
	kind := id.GroupKind().WithVersion("")
	resource, isServed := c.target.Catalog().Find(kind)
	if !isServed {
		return false, nil
	}
	if !resource.Namespaced {
		id.Namespace = ""
	}
	live, err := c.target.Get(ctx, kind, id)
	return live != nil, err
}

// lookup reads the cluster as the sync, or as a release's ServiceAccount. A kind that is not served has no objects.
// If the account may not read the object, the render fails.
func (c *Cluster) lookup(ctx context.Context, query renderdata.Lookup, account object.Owner) (map[string]any, error) {
	client, err := c.target.ActingAs(account)
	if err != nil {
		return nil, err
	}
	kind := schema.FromAPIVersionAndKind(query.APIVersion, query.Kind)
	resource, isServed := client.Catalog().Find(kind)
	if !isServed && client.Catalog().IsUnavailable(kind.Group) {
		return nil, fmt.Errorf("the group %s does not answer", kind.Group)
	}
	lacksNamespace := resource.Namespaced && query.Namespace == "" && query.Name != ""
	if !isServed || lacksNamespace {
		return nil, nil
	}
	if !resource.Namespaced {
		query.Namespace = ""
	}

	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	if query.Name != "" {
		return client.Get(ctx, kind, object.ID{Namespace: query.Namespace, Name: query.Name})
	}
	list, err := client.Dynamic.Resource(resource.GroupVersionResource).Namespace(query.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.UnstructuredContent(), nil
}

// isUnchanged reports whether the sync has accepted a release with this chart and these values.
func (c *Cluster) isUnchanged(rendered renderdata.Release) bool {
	return c.accepted.Releases[rendered.Name].Has(rendered.States[0])
}

// whyFluxIsUnready is for a HelmRelease that no sync has expanded. It returns "" if Flux has it Ready.
func (c *Cluster) whyFluxIsUnready(ctx context.Context, id object.ID) (string, error) {
	const unknown = "no sync has expanded it yet"
	kind := id.GroupKind().WithVersion("")
	if _, isServed := c.target.Catalog().Find(kind); !isServed {
		return unknown, nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	live, err := c.target.Get(ctx, kind, id)
	if live == nil && (err == nil || apierrors.IsForbidden(err)) {
		return unknown, nil
	}
	for _, condition := range object.List(live, "status", "conditions") {
		if object.String(condition, "type") == "Ready" && object.String(condition, "status") == "True" {
			return "", nil
		}
	}
	return "Flux does not have it Ready", err
}

// hasWrapper reports whether the sync has expanded a HelmRelease before.
func (c *Cluster) hasWrapper(id object.ID) bool { return hasWrapper(c.accepted.Releases, id) }

func hasWrapper(releases map[string]release.HookRecord, id object.ID) bool {
	for _, known := range releases {
		if known.Wrapper == id {
			return true
		}
	}
	return false
}
