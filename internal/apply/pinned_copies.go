package apply

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Pin writes an immutable copy, and returns it.
func (w Writer) Pin(ctx context.Context, action plan.Action) (map[string]any, error) {
	objects, err := w.Client.Objects(action.Write.Manifest.GroupVersionKind(), action.ID.Namespace)
	if err != nil {
		return nil, err
	}
	manifest := action.Write.Manifest.DeepCopy().Content
	setOwnerLabels(manifest, w.Owner)
	return w.apply(ctx, objects, manifest, action.Write.Manifest.FromChart)
}

// deleteUnusedCopies deletes those of the action's pinned copies that nothing in their namespace uses.
// It goes by fresh reads, and not by watches.
func (w Worker) deleteUnusedCopies(ctx context.Context, action plan.Action) (plan.Result, error) {
	uses, err := w.findCopyUses(ctx, action.ID.Namespace)
	if err != nil {
		return plan.Result{}, err
	}
	inspection := &plan.Inspection{}
	for _, pinned := range action.Copies {
		if uses.lasting[pinned.ID] {
			inspection.Swept = append(inspection.Swept, pinned.UID)
			continue
		}
		if why := uses.temporary[pinned.ID]; why != "" {
			inspection.HoldReason = cmp.Or(inspection.HoldReason, why)
			continue
		}
		if err := w.Delete(ctx, pinned, false); err != nil {
			return plan.Result{}, err
		}
		inspection.Deleted = append(inspection.Deleted, pinned.UID)
		inspection.Swept = append(inspection.Swept, pinned.UID)
	}
	return plan.Result{Inspection: inspection}, nil
}

// copyUses says which pinned copies are in use.
type copyUses struct {
	// lasting marks the copies that a workload or a bare pod uses.
	lasting map[object.ID]bool
	// temporary describes, by copy, a pod or ReplicaSet that uses the copy and is on its way out.
	temporary map[object.ID]string
}

func (w Worker) findCopyUses(ctx context.Context, namespace string) (copyUses, error) {
	uses := copyUses{lasting: map[object.ID]bool{}, temporary: map[object.ID]string{}}
	for _, resource := range w.Client.Catalog().Preferred() {
		kind := kinds.Of(object.ID{Group: resource.Group, Kind: resource.Kind})
		if kind.Role != kinds.Workload || resource.GroupVersionResource == kube.Pods {
			continue
		}
		err := w.Client.Each(ctx, kube.Query{Resource: resource.GroupVersionResource, Namespace: namespace}, uses.add)
		// We have written no workload of a kind that we may not list.
		if err != nil && !apierrors.IsForbidden(err) {
			return copyUses{}, err
		}
	}
	err := w.Client.Each(ctx, kube.Query{Resource: kube.Pods, Namespace: namespace}, uses.add)
	return uses, err
}

// add records the copies that a workload or a pod uses.
func (u copyUses) add(user object.Object) {
	pod := pods.Pod(user.Content)
	controller, _ := pod.Controller()
	isPod := user.ID().Kind == "Pod"
	if isPod && pod.Terminated() {
		return
	}
	for _, use := range form.Uses(user) {
		switch {
		case isPod && (pod.Terminating() || controller != ""):
			u.temporary[use.Source] = "the pod " + pod.Name() + " still mounts " + use.Source.Name
		case user.ID().Kind == "ReplicaSet" && controller != "":
			if replicas, _ := object.Int(user.Content, "spec", "replicas"); replicas > 0 {
				u.temporary[use.Source] = user.ID().String() + " still uses " + use.Source.Name
			}
		default:
			u.lasting[use.Source] = true
		}
	}
}
