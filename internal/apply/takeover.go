package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// takeoverManager owns the fields that stop Flux or Argo CD. It is not our usual manager, so no apply of ours removes them.
const takeoverManager = "gitops-ops-takeover"

// pendingLimit is how long Helm may still be at work on a pending release. After that it has been interrupted.
const pendingLimit = 20 * time.Minute

// SuspendWrapper stops Flux from acting on a live HelmRelease or Kustomization, and from deleting its objects with it.
// It also keeps the wrapper's own parent from undoing that. It reports whether it changed anything.
func (w Writer) SuspendWrapper(ctx context.Context, id object.ID) (changed bool, err error) {
	kind := id.GroupKind().WithVersion("")
	if _, isServed := w.Client.Catalog().Find(kind); !isServed {
		return false, nil
	}
	live, err := w.Client.Get(ctx, kind, id)
	if err != nil {
		return false, fmt.Errorf("looking for %s, to suspend it: %w", id, err)
	}
	isSuspended := object.Field(live, "spec", "suspend") == true
	if live == nil || (isSuspended && kinds.Marked(live, kinds.LeaveAlone)) {
		return false, nil
	}
	if object.Field(live, "metadata", "deletionTimestamp") != nil && !isSuspended {
		return false, fmt.Errorf("%s is being deleted, and Flux may be deleting its objects", id)
	}
	patch := map[string]any{"spec": map[string]any{"suspend": true}}
	kinds.SetMark(patch, kinds.LeaveAlone)
	if err := w.patchForTakeover(ctx, id, patch); err != nil {
		return false, fmt.Errorf("suspending %s: %w", id, err)
	}
	return true, nil
}

// Takeover names a release that Helm may have stored.
type Takeover struct {
	Name, StorageNamespace string
	// Objects, unless nil, are the sync's. A stored release that has none of them only shares their release's name.
	Objects []object.ID
	Now     time.Time
}

// SetReleaseAside hides a release's Secrets from Helm, so that no uninstall finds them. If helm-controller has made the
// release, its HelmRelease is suspended first, or it would install the release again. It reports whether it hid any.
func (w Writer) SetReleaseAside(ctx context.Context, takeover Takeover) (changed bool, err error) {
	secrets, err := w.Client.ReleaseSecrets(ctx, takeover.StorageNamespace, takeover.Name)
	isHidden := func(secret object.Object) bool {
		return object.String(secret.Content, "metadata", "labels", release.OwnerLabel) != release.HelmOwner
	}
	secrets = slices.DeleteFunc(secrets, isHidden)
	if err != nil || len(secrets) == 0 {
		return false, err
	}
	// The newest goes last. Until then Helm still has the release as it is, and a new process finds it so.
	slices.SortFunc(secrets, func(a, b object.Object) int { return cmp.Compare(release.RevisionOf(a), release.RevisionOf(b)) })
	stored, _ := release.ReadStored(secrets) // Helm skips a damaged version, and would uninstall an older one
	storedIDs := stored.IDs()
	isStored := func(id object.ID) bool { return storedIDs[id] && !kinds.Of(id).IsContainer() }
	if takeover.Objects != nil && !slices.ContainsFunc(takeover.Objects, isStored) {
		return false, nil
	}
	if wrapper := stored.Wrapper(); wrapper.Name != "" {
		if _, err := w.SuspendWrapper(ctx, wrapper); err != nil {
			return false, err
		}
	}
	newest := secrets[len(secrets)-1]
	began, _ := time.Parse(time.RFC3339, object.String(newest.Content, "metadata", "creationTimestamp"))
	if stored.IsPending && takeover.Now.Sub(began) < pendingLimit {
		return false, fmt.Errorf("the release %s is not taken over yet, since Helm is still at work on it", takeover.Name)
	}

	patch := map[string]any{}
	object.Set(patch, release.SetAsideOwner, "metadata", "labels", release.OwnerLabel)
	for _, secret := range secrets {
		if err := w.patchForTakeover(ctx, secret.ID(), patch); err != nil {
			return false, fmt.Errorf("setting the Helm release %s aside: %w", takeover.Name, err)
		}
	}
	return true, nil
}

func (w Writer) patchForTakeover(ctx context.Context, id object.ID, patch map[string]any) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	objects, err := w.Client.Objects(id.GroupKind().WithVersion(""), id.Namespace)
	if err != nil {
		return err
	}
	body, _ := json.Marshal(patch) // it holds only JSON's values
	_, err = objects.Patch(ctx, id.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: takeoverManager})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
