package cli

import (
	"cmp"
	"context"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// watchSoaks returns reconcile.Options.WatchSoaks. That is nil unless some dependency has healthyFor.
func watchSoaks(home *kube.Client, sync *v1alpha1.Sync, options reconcile.Options) func(context.Context, func()) func() []admit.Soak {
	watch := control.SoakWatch{Client: home}
	for _, other := range sync.Spec.DependsOn {
		if other.HealthyFor != nil {
			key := object.Owner{Namespace: cmp.Or(other.Namespace, sync.Namespace), Name: other.Name}
			watch.Soaks = append(watch.Soaks, admit.Soak{Sync: key, For: other.HealthyFor.Duration})
		}
	}
	if len(watch.Soaks) == 0 {
		return nil
	}
	// Only the source can name its default branch. While it does not answer, no revision could be fetched anyway.
	var ours source.Revision
	watch.SharesCommits = func(ctx context.Context, other status.Status) bool {
		if ours.Kind == "" {
			ours, _ = options.Source.Latest(ctx)
		}
		isSameRepository := repourl.SameRepository(other.Source, options.URL)
		return isSameRepository && ours.Kind != source.OnDisk && ours.Ref != "" && ours.Ref == source.RefOfName(other.Revision)
	}
	return watch.Start
}
