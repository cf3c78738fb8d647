package apply

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// inspect gathers what must be known before an object that git has dropped is deleted.
func (w Worker) inspect(ctx context.Context, action plan.Action) (plan.Result, error) {
	kind := action.ID.GroupKind().WithVersion("")
	resource, served := w.Client.Catalog().Find(kind)
	if !served {
		return w.inspectUnserved(ctx, action.ID.GroupKind())
	}
	if resource.Namespaced != (action.ID.Namespace != "") {
		return plan.Result{Inspection: &plan.Inspection{Gone: true}}, nil
	}
	if action.Live == nil {
		live, err := w.Client.Get(ctx, kind, action.ID)
		if owner := object.OwnerOf(live); owner != w.Owner {
			return plan.Result{Inspection: &plan.Inspection{Gone: true, IsTakenOver: owner != object.Owner{}}}, err
		}
		return plan.Result{Live: live}, nil
	}
	inspection, err := w.Neighbors.FindTaker(ctx, action.ID)
	if err != nil || inspection.MovesTo != (object.Owner{}) || inspection.HoldReason != "" {
		return plan.Result{Inspection: &inspection}, err
	}
	err = w.inspectContents(ctx, action, &inspection)
	if err == nil {
		inspection.Losses, err = w.Cascades.Forbidden(ctx, action)
	}
	return plan.Result{Inspection: &inspection}, err
}

// inspectContents adds to the inspection what would be deleted along with a Namespace or a CRD.
func (w Worker) inspectContents(ctx context.Context, action plan.Action, inspection *plan.Inspection) (err error) {
	switch kinds.Of(action.ID).Role {
	case kinds.Namespace:
		err = w.inspectNamespace(ctx, action.ID.Name, inspection)
	case kinds.Definition:
		err = w.inspectCRD(ctx, object.Object{Content: action.Live.Content}, inspection)
	}
	if apierrors.IsForbidden(err) {
		inspection.Holds = append(inspection.Holds, "whatever we may not list ("+err.Error()+")")
		err = nil
	}
	if len(inspection.Holds) > plan.NamedContents {
		inspection.Holds = append(inspection.Holds[:plan.NamedContents], "more")
	}
	return err
}

// inspectUnserved finds out whether a kind is gone with all its objects, or is only not served for now.
// While the kind's CRD exists and serves no version, the prune is held whatever the rules say. Approving it only stops
// tracking the object.
func (w Worker) inspectUnserved(ctx context.Context, kind schema.GroupKind) (plan.Result, error) {
	definitions := schema.GroupVersionKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	resource, _ := w.Client.Catalog().Find(definitions)
	var names []string
	err := w.Client.EachMetadata(ctx, resource, "", func(live *metav1.PartialObjectMetadata) bool {
		if _, group, _ := strings.Cut(live.Name, "."); group == kind.Group && live.DeletionTimestamp == nil {
			names = append(names, live.Name)
		}
		return true
	})
	for _, name := range names {
		var definition object.Object
		definition.Content, err = w.Client.Get(ctx, definitions, object.ID{Name: name})
		if err != nil {
			break
		}
		if defined, _ := kinds.Defined(definition); defined == kind {
			doubt := "it may still be stored, but the CRD " + name + " serves no version"
			return plan.Result{Inspection: &plan.Inspection{HoldReason: doubt}}, nil
		}
	}
	if apierrors.IsForbidden(err) {
		err = nil
	}
	return plan.Result{Inspection: &plan.Inspection{Gone: true}}, err
}

func (w Worker) inspectCRD(ctx context.Context, definition object.Object, inspection *plan.Inspection) error {
	kind, _ := kinds.Defined(definition)
	if err := w.Client.Discover(ctx); err != nil {
		return err
	}
	resource, served := w.Client.Catalog().Find(kind.WithVersion(""))
	if !served {
		inspection.Holds = []string{"any stored " + kind.String() + ", which no served version lets us list"}
		return nil
	}
	everything := func(*metav1.PartialObjectMetadata) bool { return true }
	return w.listContents(ctx, resource, metav1.NamespaceAll, inspection, everything)
}

// inspectNamespace finds the contents that hold a Namespace's prune. What Kubernetes itself puts there does not: the
// default ServiceAccount, the root CA, Events, Endpoints and Leases. Nor does an object whose owner is there.
func (w Worker) inspectNamespace(ctx context.Context, namespace string, inspection *plan.Inspection) error {
	if err := w.Client.Discover(ctx); err != nil {
		return err
	}
	catalog := w.Client.Catalog()
	for _, resource := range catalog.Preferred() {
		id := object.ID{Group: resource.Group, Kind: resource.Kind}
		canListAndDelete := slices.Contains(resource.Verbs, "list") && slices.Contains(resource.Verbs, "delete")
		if !resource.Namespaced || !canListAndDelete || kinds.IsCreatedByKubernetes(id) {
			continue
		}
		include := func(live *metav1.PartialObjectMetadata) bool {
			id.Name = live.Name
			return !kinds.IsCreatedByKubernetes(id) && (kinds.Of(id).StoredData || !isOwnedWithinNamespace(catalog, live))
		}
		err := w.listContents(ctx, resource, namespace, inspection, include)
		if err != nil || inspection.HoldReason != "" {
			return err
		}
	}
	if silent := catalog.UnavailableGroups(); len(silent) > 0 {
		inspection.Holds = append(inspection.Holds, "anything in "+strings.Join(silent, " or ")+", which does not answer")
	}
	return nil
}

// isOwnedWithinNamespace reports whether an object has owners, and none is known to be cluster-scoped.
// Such an object goes with its owner, and that owner is either listed itself or already deleted.
func isOwnedWithinNamespace(catalog *kube.Catalog, live *metav1.PartialObjectMetadata) bool {
	isClusterScoped := func(owner metav1.OwnerReference) bool {
		namespaced, known := catalog.Namespaced(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
		return known && !namespaced
	}
	return len(live.OwnerReferences) > 0 && !slices.ContainsFunc(live.OwnerReferences, isClusterScoped)
}

// listContents adds the included objects of one resource to the inspection. It stops at a protected object.
func (w Worker) listContents(
	ctx context.Context, resource kube.Resource, namespace string, inspection *plan.Inspection,
	include func(*metav1.PartialObjectMetadata) bool,
) error {
	err := w.Client.EachMetadata(ctx, resource, namespace, func(live *metav1.PartialObjectMetadata) bool {
		if live.DeletionTimestamp != nil || !include(live) {
			return true
		}
		id := object.ID{Group: resource.Group, Kind: resource.Kind, Namespace: live.Namespace, Name: live.Name}
		if isProtected(live) {
			inspection.HoldReason = "deleting it would also delete " + id.String() +
				", which a sync owns or has promised to keep"
		} else if len(inspection.Holds) <= plan.NamedContents {
			inspection.Holds = append(inspection.Holds, id.String())
		}
		return inspection.HoldReason == ""
	})
	if apierrors.IsNotFound(err) { // the resource's CRD has just been deleted
		return nil
	}
	return err
}

// isProtected reports whether an object must survive even `prune: true` on its Namespace or CRD.
func isProtected(live *metav1.PartialObjectMetadata) bool {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(live) // metadata always converts
	isOwnedBySync := len(live.OwnerReferences) == 0 && object.OwnerOf(content) != (object.Owner{})
	return isOwnedBySync || kinds.Marked(content, kinds.NeverPrune)
}
