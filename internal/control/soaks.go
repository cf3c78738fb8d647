package control

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// SoakWatch follows the dependencies with healthyFor of a sync that runs from the command line.
type SoakWatch struct {
	Client *kube.Client
	// Soaks has the Sync and For of each.
	Soaks []admit.Soak
	// SharesCommits reports whether another sync's revisions are ours too.
	SharesCommits func(context.Context, status.Status) bool
}

// Start reads the dependencies once, and then again until ctx ends. It polls, since a Lease lapses with no event.
func (w SoakWatch) Start(ctx context.Context, onChange func()) func() []admit.Soak {
	var last atomic.Pointer[[]admit.Soak]
	last.Store(new(w.read(ctx)))
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if next := w.read(ctx); !reflect.DeepEqual(next, *last.Swap(&next)) {
			onChange()
		}
	}, time.Second)
	return func() []admit.Soak { return *last.Load() }
}

// read takes a dependency that cannot be read, or that no process watches, for one that is not healthy.
func (w SoakWatch) read(ctx context.Context) (soaks []admit.Soak) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	for _, soak := range w.Soaks {
		current, err := Handle{Client: w.Client, Sync: soak.Sync}.Status(ctx)
		soak.SharesCommits = err != nil || current.Revision == "" || w.SharesCommits(ctx, current)
		if err == nil && current.RunBy != "" && current.Phase == status.Ready {
			soak.Present, soak.Healthy = current.Revision, current.HealthyRevisions
		}
		soaks = append(soaks, soak)
	}
	return soaks
}
