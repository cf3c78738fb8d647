package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// DeleteToRecreate deletes action.Live, but only once a dry run has shown that its successor could be created.
func (w Writer) DeleteToRecreate(ctx context.Context, action plan.Action) error {
	successor := prepareNew(action, w.Owner)
	dropExclusiveValues(successor, action.Live.Content)
	if err := w.dryRunCreate(ctx, successor); err != nil {
		return fmt.Errorf("it is left as it is, since it could not be created again: %w", err)
	}
	// Read the object again: the refused update, or a change of its status, may have changed its resource version.
	content, err := w.Client.Get(ctx, successor.GroupVersionKind(), action.ID)
	if err != nil {
		return err
	}
	if content == nil && !action.Live.Terminating {
		return nil
	}
	current := plan.NewLive(content)
	hasNewOwner := object.OwnerOf(content) != object.OwnerOf(action.Live.Content)
	if current.UID != action.Live.UID || current.Terminating || hasNewOwner {
		resource := schema.GroupResource{Group: action.ID.Group, Resource: action.ID.Kind}
		return apierrors.NewConflict(resource, action.ID.Name, errors.New("it is being deleted, or has changed hands"))
	}
	kind := kinds.Of(action.ID)
	if kind.KeepsPods {
		return w.deleteWithPropagation(ctx, current.Target(), metav1.DeletePropagationOrphan)
	}
	return w.Delete(ctx, current.Target(), kind.Role == kinds.Workload)
}

// dropExclusiveValues prepares a successor for its dry run. It removes just those values, such as a node port, that
// the successor cannot have while the old object exists, but can have afterwards.
func dropExclusiveValues(successor object.Object, old map[string]any) {
	kind := kinds.Of(successor.ID())
	for _, path := range kind.Exclusive {
		isThisPath := func(excluded object.Path) bool { return slices.Equal(excluded, path) }
		if slices.ContainsFunc(kind.Excluded(successor.Content), isThisPath) {
			continue
		}
		taken := path.Values(old)
		parentPath, field := path[:len(path)-1], path[len(path)-1].Key
		for _, parent := range parentPath.Values(successor.Content) {
			if slices.Contains(taken, object.Field(parent, field)) {
				delete(object.Map(parent), field)
			}
		}
	}
}

// restoreManager is the field manager of a reinstated object. Adoption takes over its fields.
const restoreManager = "gitops-ops-restore"

// Reinstate creates an object as it was seen before its deletion. That does not make the object ours.
func (w Writer) Reinstate(ctx context.Context, former object.Object) error {
	former = former.DeepCopy()
	delete(former.Content, "status")
	for _, field := range object.ServerMetadata {
		delete(object.Map(former.Content, "metadata"), field)
	}
	if kinds.Of(former.ID()).KeepsPods {
		if err := w.relabelOrphans(ctx, former); err != nil {
			return err
		}
	}
	return w.createIfAbsent(ctx, former, restoreManager)
}

// relabelOrphans labels the pods and revisions that a deleted StatefulSet has left, so that its successor's selector
// finds them. Otherwise their names would stay taken, and nothing would ever replace them.
func (w Writer) relabelOrphans(ctx context.Context, set object.Object) error {
	id := set.ID()
	// A StatefulSet that has just been restored may not have adopted its pods and revisions yet.
	existing, err := w.Client.Get(ctx, set.GroupVersionKind(), id)
	if err != nil {
		return err
	}
	if existing != nil {
		return ErrExists
	}
	revisions := orphanQuery{
		kind:        appsv1.SchemeGroupVersion.WithKind("ControllerRevision"),
		namespace:   id.Namespace,
		hasLabel:    "controller.kubernetes.io/hash",
		matchesName: func(name string) bool { return name[:max(0, strings.LastIndex(name, "-"))] == id.Name },
	}
	setPods := orphanQuery{
		kind:        corev1.SchemeGroupVersion.WithKind("Pod"),
		namespace:   id.Namespace,
		hasLabel:    appsv1.StatefulSetPodNameLabel,
		matchesName: func(name string) bool { return name == pods.NameFor(id.Name, pods.Ordinal(name)) },
	}
	labels := selectorLabels(set)
	return errors.Join(w.relabel(ctx, revisions, labels), w.relabel(ctx, setPods, labels))
}

// selectorLabels returns the labels that satisfy a StatefulSet's selector. A nil value means that a label is absent.
func selectorLabels(set object.Object) map[string]any {
	labels := map[string]any{}
	spec := set.Content["spec"]
	maps.Copy(labels, object.Map(spec, "selector", "matchLabels"))
	for _, requirement := range object.List(spec, "selector", "matchExpressions") {
		key := object.String(requirement, "key")
		labels[key] = object.Field(spec, "template", "metadata", "labels", key)
	}
	return labels
}

// orphanQuery finds the objects of one kind that a StatefulSet has created.
type orphanQuery struct {
	kind        schema.GroupVersionKind
	namespace   string
	hasLabel    string
	matchesName func(name string) bool
}

// relabel sets the labels on each object that matches the query and has no controller.
func (w Writer) relabel(ctx context.Context, query orphanQuery, labels map[string]any) error {
	objects, err := w.Client.Objects(query.kind, query.namespace)
	if err != nil {
		return err
	}
	list, err := objects.List(ctx, metav1.ListOptions{LabelSelector: query.hasLabel})
	if err != nil {
		return err
	}
	for _, found := range list.Items {
		isOrphan := query.matchesName(found.GetName()) && metav1.GetControllerOf(&found) == nil
		if !isOrphan || hasLabels(found.Object, labels) {
			continue
		}
		patch := map[string]any{"metadata": map[string]any{"uid": found.GetUID(), "labels": labels}}
		_, err := w.patch(ctx, objects, found.GetName(), types.MergePatchType, patch)
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func hasLabels(live, labels map[string]any) bool {
	for key, value := range labels {
		if object.Field(live, "metadata", "labels", key) != value {
			return false
		}
	}
	return true
}
