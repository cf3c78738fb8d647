package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// ErrCannotExpand says that the storage behind a claim has a fixed size.
var ErrCannotExpand = errors.New("its storage class does not allow volume expansion")

// Grow asks for larger claims.
// It changes no claim unless a dry run of every claim succeeds, since a claim cannot shrink again.
func (w Writer) Grow(ctx context.Context, claims []plan.ClaimGrowth) error {
	dryRunner := w
	dryRunner.DryRun = true
	for _, claim := range claims {
		if err := dryRunner.growClaim(ctx, claim); err != nil {
			return err
		}
	}
	if w.DryRun {
		return nil
	}
	for _, claim := range claims {
		if err := w.growClaim(ctx, claim); err != nil {
			return err
		}
	}
	return nil
}

func (w Writer) growClaim(ctx context.Context, growth plan.ClaimGrowth) error {
	claim := growth.Claim
	objects, err := w.Client.Objects(claim.Kind, claim.ID.Namespace)
	if err != nil {
		return err
	}
	// The resource version guards against someone else having asked for a larger size since.
	patch := map[string]any{"metadata": map[string]any{"resourceVersion": claim.ResourceVersion}}
	object.Set(patch, growth.Size, "spec", "resources", "requests", "storage")
	_, err = w.patch(ctx, objects, claim.ID.Name, types.MergePatchType, patch)
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "must support resize") {
		return fmt.Errorf("%s cannot grow: %w. Set allowVolumeExpansion on the class if its driver can do that. "+
			"Otherwise revert the size, and copy the data to a new StatefulSet", claim.ID, ErrCannotExpand)
	}
	if err != nil {
		return fmt.Errorf("growing %s: %w", claim.ID, err)
	}
	return nil
}
