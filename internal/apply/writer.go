// Package apply carries out what the plan has decided. An action or a group's move goes in, and its result comes out.
// A Writer makes single writes, and a Worker chooses the writes for an action. Neither waits for a write's effect.
package apply

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// ErrExists is what Create returns when the object is already there.
var ErrExists = errors.New("the object exists already")

// noSuchVersion makes an apply create-only. The server ignores a resource version when it creates,
// and no stored object has this version. So a first write needs no read, and cannot overwrite an existing object.
const noSuchVersion = "1"

// Writer writes one sync's objects. The manifests of the actions that it is given must be unsealed.
type Writer struct {
	Client *kube.Client
	Owner  object.Owner
	// DryRun asks the server whether it would accept each write, and changes nothing.
	DryRun bool
}

// Create writes an object that should not exist yet, and returns it.
func (w Writer) Create(ctx context.Context, action plan.Action) (map[string]any, error) {
	objects, err := w.Client.Objects(action.Write.Manifest.GroupVersionKind(), action.ID.Namespace)
	if err != nil {
		return nil, err
	}
	if action.Write.Recreates && kinds.Of(action.ID).KeepsPods {
		if err := w.relabelOrphans(ctx, action.Write.Manifest); err != nil {
			return nil, err
		}
	}
	manifest := prepareNew(action, w.Owner).Content
	object.Set(manifest, noSuchVersion, "metadata", "resourceVersion")
	live, err := w.apply(ctx, objects, manifest, action.Write.Manifest.FromChart)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil, ErrExists
	}
	return live, err
}

// Label marks action.Live as ours, and returns the result.
func (w Writer) Label(ctx context.Context, action plan.Action) (map[string]any, error) {
	objects, err := w.Client.Objects(action.Write.Manifest.GroupVersionKind(), action.ID.Namespace)
	if err != nil {
		return nil, err
	}
	patch := map[string]any{"metadata": map[string]any{"resourceVersion": action.Live.ResourceVersion}}
	setOwnerLabels(patch, w.Owner)
	return w.patch(ctx, objects, action.ID.Name, types.MergePatchType, patch)
}

// Delete removes the target, if it is still as it was seen. Another sync may have taken it over since.
// The request has a precondition on the object's UID and resource version.
func (w Writer) Delete(ctx context.Context, target plan.Target, podsFirst bool) error {
	if podsFirst {
		return w.deleteWithPropagation(ctx, target, metav1.DeletePropagationForeground)
	}
	return w.deleteWithPropagation(ctx, target, metav1.DeletePropagationBackground)
}

func (w Writer) deleteWithPropagation(ctx context.Context, target plan.Target, policy metav1.DeletionPropagation) error {
	objects, err := w.Client.Objects(target.Kind, target.ID.Namespace)
	if err != nil {
		return err
	}
	err = objects.Delete(ctx, target.ID.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &target.UID, ResourceVersion: &target.ResourceVersion},
		PropagationPolicy: &policy,
		DryRun:            w.dryRunOption(),
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
