package neighbors

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/ctxlock"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// maxRendersForOthers bounds the renders that finders have made on behalf of other syncs. Each is a set of IDs.
const maxRendersForOthers = 4096

// Shared is what all the finders of a process know in common: the other syncs' records, and what their folders
// render to. Without it, the cost of a commit would be the number of syncs that prune times the number of all syncs.
// The finders must read records with one identity.
type Shared struct {
	// listing is held while the records are listed, so that one list serves all who wait for it.
	listing  ctxlock.Mutex
	lister   record.Lister[*taker]
	records  []*taker
	listedAt time.Time

	mu sync.Mutex
	// ownRenders holds what each running sync last rendered for itself.
	ownRenders map[object.Owner]*knownRender
	// rendersForOthers maps a renderKey to its *renderSlot.
	rendersForOthers *lru.Cache
}

// NewShared returns a Shared that knows nothing yet.
func NewShared() *Shared {
	return &Shared{
		lister:           record.Lister[*taker]{Keep: recordedTaker},
		ownRenders:       map[object.Owner]*knownRender{},
		rendersForOthers: lru.New(maxRendersForOthers),
	}
}

// listRecords returns the syncs from a list that began after notBefore, and when it began. Nobody may modify them.
func (s *Shared) listRecords(ctx context.Context, ours Ours, notBefore time.Time) ([]*taker, time.Time, error) {
	if err := s.listing.Lock(ctx); err != nil {
		return nil, time.Time{}, err
	}
	defer s.listing.Unlock()
	if s.listedAt.After(notBefore) {
		return s.records, s.listedAt, nil
	}
	began := ours.Clock.Now()
	records, err := s.lister.List(ctx, ours.Home, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		// This list is of no use to a sync in another namespace.
		records, err = s.lister.List(ctx, ours.Home, ours.Sync.Namespace)
		return records, began, err
	}
	if err != nil {
		return nil, time.Time{}, err
	}
	s.records = records
	s.listedAt = began
	return records, began, nil
}

// OtherSyncs tells a render what the syncs of its cluster have expanded, from a list that began after notBefore.
// origin is what the asking sync reads.
func (s *Shared) OtherSyncs(ctx context.Context, ours Ours, origin plan.Origin, notBefore time.Time) ([]inputs.OtherSync, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	records, _, err := s.listRecords(ctx, ours, notBefore)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	var others []inputs.OtherSync
	for _, each := range records {
		if each.sync == ours.Sync || each.cluster != ours.Cluster {
			continue
		}
		other := each.wrappers
		other.IsTrusted = ours.MayBlockPrune(each.sync)
		if len(other.Sources) > 0 && repourl.SameRepository(each.origin.URL, origin.URL) && each.origin.Branch == origin.Branch {
			other.Path, other.Settings = each.origin.Path, each.settings
		}
		others = append(others, other)
	}
	return others, err
}
