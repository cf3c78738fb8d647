package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// Scale shrinks a StatefulSet that is about to be pruned.
// It sets `whenScaled: Retain`, so that `whenDeleted` alone decides what happens to the claims.
func (w Writer) Scale(ctx context.Context, action plan.Action) (map[string]any, error) {
	objects, err := w.Client.Objects(action.Removal.Target.Kind, action.ID.Namespace)
	if err != nil {
		return nil, err
	}
	return w.patch(ctx, objects, action.ID.Name, types.MergePatchType, map[string]any{
		"metadata": map[string]any{"resourceVersion": action.Removal.Target.ResourceVersion},
		"spec": map[string]any{
			"replicas":                             action.Removal.Replicas,
			"persistentVolumeClaimRetentionPolicy": map[string]any{"whenScaled": "Retain"},
		},
	})
}

// ScaleDownReplicaSet scales an old ReplicaSet to zero. Its Deployment then leaves it at zero.
func (w Writer) ScaleDownReplicaSet(ctx context.Context, set plan.Target) error {
	objects, err := w.Client.Objects(set.Kind, set.ID.Namespace)
	if err != nil {
		return err
	}
	patch := map[string]any{
		"metadata": map[string]any{"resourceVersion": set.ResourceVersion},
		"spec":     map[string]any{"replicas": 0},
	}
	_, err = w.patch(ctx, objects, set.ID.Name, types.MergePatchType, patch)
	return err
}
