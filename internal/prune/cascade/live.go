package cascade

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

// Live implements Cluster for a real cluster.
type Live struct {
	// Objects has the sync's identity. Records reads the records of the syncs that run in the same cluster.
	Objects, Records *kube.Client
}

// Kinds runs discovery again.
func (l Live) Kinds(ctx context.Context) (served []schema.GroupKind, err error) {
	if err := l.Objects.Discover(ctx); err != nil {
		return nil, err
	}
	for _, resource := range l.Objects.Catalog().Preferred() {
		served = append(served, resource.GroupKind())
	}
	return served, nil
}

// IsClusterScoped uses the last discovery.
func (l Live) IsClusterScoped(kind schema.GroupKind) bool {
	namespaced, known := l.Objects.Catalog().Namespaced(kind)
	return known && !namespaced
}

// find returns a kind's resource. It reports false for a kind that is not served, and so has no objects.
// An API group that does not answer is an error.
func (l Live) find(kind schema.GroupKind) (kube.Resource, bool, error) {
	catalog := l.Objects.Catalog()
	resource, served := catalog.Find(kind.WithVersion(""))
	if !served && catalog.IsUnavailable(kind.Group) {
		return resource, false, fmt.Errorf("the group %s does not answer, so %w", kind.Group, errUnreadable)
	}
	return resource, served, nil
}

// Get reads the object at its preferred version.
func (l Live) Get(ctx context.Context, id object.ID) (object.Object, error) {
	resource, served, err := l.find(id.GroupKind())
	lacksNamespace := resource.Namespaced && id.Namespace == ""
	if !served || lacksNamespace {
		return object.Object{}, err
	}
	content, err := l.Objects.Get(ctx, id.GroupKind().WithVersion(""), id)
	return object.Object{Content: content}, err
}

// List leaves out the field managers, which are most of the metadata.
func (l Live) List(ctx context.Context, kind schema.GroupKind, namespace string) (listed []object.Object, err error) {
	resource, served, err := l.find(kind)
	if !served {
		return nil, err
	}
	err = l.Objects.EachMetadata(ctx, resource, namespace, func(live *metav1.PartialObjectMetadata) bool {
		live.APIVersion, live.Kind = resource.GroupVersion().String(), kind.Kind
		live.ManagedFields = nil
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(live) // metadata always converts
		listed = append(listed, object.Object{Content: content})
		return true
	})
	if apierrors.IsNotFound(err) { // the kind's CRD has just been deleted
		return nil, nil
	}
	return listed, err
}

// ReleaseSecrets includes those that have been set aside, since anyone may give them back to Helm.
func (l Live) ReleaseSecrets(ctx context.Context, release kinds.HelmRelease) ([]object.Object, error) {
	if len(validation.IsValidLabelValue(release.Name)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a Helm release, so %w", release.Name, errUnreadable)
	}
	return l.Objects.ReleaseSecrets(ctx, release.StorageNamespace, release.Name)
}

// Record loads a sync's record without taking its Lease.
func (l Live) Record(ctx context.Context, sync object.Owner) (record.State, error) {
	state, err := record.NewStore(l.Records, sync).Load(ctx)
	if errors.Is(err, record.ErrDamaged) {
		err = fmt.Errorf("its record is damaged, so %w", errUnreadable)
	}
	return state, err
}

// Wanted reads the records of the whole cluster if we may, and otherwise those in the namespace of near.
func (l Live) Wanted(ctx context.Context, near object.Owner) (wanted []object.ID, err error) {
	syncs, err := record.List(ctx, l.Records, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		syncs, err = record.List(ctx, l.Records, near.Namespace)
	}
	for _, sync := range syncs {
		wanted = append(wanted, sync.Wanted...)
	}
	return wanted, err
}
