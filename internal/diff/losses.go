package diff

import (
	"context"
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/pods"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/prune/cascade"
)

// findLiveLosses asks the cluster what else would be lost with each object that the head deletes.
// A sync asks the same before it deletes.
func (p *syncPair) findLiveLosses(ctx context.Context, cluster Cluster, stored plan.Record) error {
	p.losses = map[object.ID]plan.Losses{}
	rendered := object.IDs(p.head.Objects)
	reader := cascade.Live{Objects: cluster.Target, Records: cluster.Home}
	if cluster.IsRemote {
		reader.Records = cluster.Target
	}
	inspector := cascade.NewInspector(reader, cascade.Sync{
		Owner:    cluster.Sync,
		Accepted: plan.Accepted{Settings: p.head.Result.Settings, Releases: p.head.Releases},
		Rendered: func() []object.ID { return rendered },
	})
	for id, unlocks := range p.collectDeletions(stored, rendered) {
		if p.live[id].Content == nil {
			continue
		}
		readCtx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
		losses, err := inspector.Losses(readCtx, p.live[id], unlocks)
		cancel()
		if err != nil {
			return fmt.Errorf("finding what would be deleted with %s: %w", id, err)
		}
		p.losses[id] = losses
	}
	return nil
}

// collectDeletions returns the objects that the head prunes or recreates, each with the objects that it unlocks.
// It also sets Unlocks in the base's decisions for the pruned objects.
func (p *syncPair) collectDeletions(stored plan.Record, rendered []object.ID) map[object.ID][]object.ID {
	deleted := map[object.ID][]object.ID{}
	for id := range stored.Entries {
		deleted[id] = nil
	}
	for _, id := range rendered {
		delete(deleted, id)
	}
	for i, decision := range p.base.Result.Decisions {
		id := decision.Object.ID()
		if _, isPruned := deleted[id]; isPruned {
			deleted[id] = stored.Unlocks(id)
			p.base.Result.Decisions[i].Unlocks = deleted[id]
		}
	}
	for _, id := range p.head.Result.Recreated {
		if !kinds.Of(id).KeepsPods {
			deleted[id] = nil
		}
	}
	return deleted
}

// findChildLosses records in each parent what would be lost with its removed child Syncs.
// findMoves must have run first.
func findChildLosses(family []*syncPair) {
	// Children come after their parents, and a parent's losses include its children's.
	for _, child := range slices.Backward(family) {
		parentIndex := slices.IndexFunc(family, func(p *syncPair) bool { return p.Name == child.Parent })
		if !child.deletesObjects || parentIndex < 0 {
			continue
		}
		parent := family[parentIndex]
		id := child.base.owner().SyncID()
		syncIndex := slices.IndexFunc(parent.base.Objects, func(o object.Object) bool { return o.ID() == id })
		if syncIndex < 0 {
			continue
		}
		wrapper := kinds.WrapperOf(parent.base.Objects[syncIndex])
		losses, known := child.deletionLosses()
		if wrapper == nil || !known {
			continue
		}
		if parent.losses == nil {
			parent.losses = map[object.ID]plan.Losses{}
		}
		losses.Advice = wrapper.Advice
		parent.losses[id] = losses
	}
}

// deletionLosses returns what is lost when the sync is deleted with its objects.
// known is false if git shows no loss, and the sync has a wrapper or container whose contents only the cluster knows.
func (p *syncPair) deletionLosses() (losses plan.Losses, known bool) {
	known = true
	for _, decision := range p.base.Result.Decisions {
		o := decision.Object
		id := o.ID()
		_, moves := p.movedTo[id]
		isKept := kinds.Marked(o.Content, kinds.NeverPrune) || kinds.Marked(o.Content, kinds.LeaveAlone)
		if moves || isKept || decision.Prune != nil || decision.AllowsDataLoss() {
			continue
		}
		nested, isFollowed := p.losses[id]
		switch {
		case decision.CountsAsData(o.Content):
			losses.Data = append(losses.Data, id)
		case kinds.DeletesClaims(o.Content):
			losses.Data = append(losses.Data, pods.Claims(o.Content)...)
		case isFollowed:
			losses.Data = append(losses.Data, nested.Data...)
		case kinds.WrapperOf(o) != nil || kinds.Of(id).IsContainer():
			known = false
		}
		losses.Locked = slices.Concat(losses.Locked, nested.Locked, decision.Unlocks)
	}
	return losses, known || losses.Any()
}
