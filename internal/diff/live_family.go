package diff

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/schema"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// pairLiveSyncs pairs the folder, and with Recursive each Sync that it leads to, with what that sync has applied.
// Parents come before their children. A pair that cannot be compared has no live objects.
func (r *repository) pairLiveSyncs(ctx context.Context, head source.Revision) ([]*syncPair, error) {
	tree, err := r.readLiveTree(ctx, head)
	if err != nil {
		return nil, err
	}
	var family []*syncPair
	add := func(p *syncPair, isInHead bool) error {
		p.followsSyncs = r.Recursive
		p.resolveLifecycle(family, isInHead)
		family = append(family, p)
		if p.head.err == nil {
			return p.failWith(r.readLiveBase(ctx, p, head))
		}
		p.addErrors(p.head.err)
		return nil
	}
	rootName := r.Sync.Namespace + "/" + r.Sync.Name
	for _, key := range tree.order {
		if err := add(newSyncPair(key, rootName, &syncTree{}, tree), true); err != nil {
			return nil, err
		}
	}
	// family grows as removed Syncs are found.
	for i := 0; r.Recursive && i < len(family); i++ {
		for _, removed := range family[i].removedChildren(tree) {
			if err := add(removed, false); err != nil {
				return nil, err
			}
		}
	}
	for _, p := range family {
		p.family = family
	}
	return family, ctx.Err()
}

// readLiveTree renders the head with the inputs that its syncs would read from the cluster.
func (r *repository) readLiveTree(ctx context.Context, head source.Revision) (*syncTree, error) {
	root, path := object.Owner{}, r.Paths[0]
	if !r.Recursive {
		only := r.read(ctx, head.Files, target{path, *r.Sync}, nil, nil)
		return &syncTree{order: []object.Owner{root}, sides: map[object.Owner]*side{root: only}}, nil
	}
	if isMissing(head.Files, path) {
		return nil, fmt.Errorf("the head has no folder %s", path)
	}
	tree := r.readTree(ctx, target{path, *r.Sync}, head, &syncTree{})
	for _, key := range tree.order {
		if s := tree.sides[key]; s != nil {
			s.expand(nil)
		}
	}
	return tree, nil
}

// readLiveBase reads the base of a sync that renders, or that is removed together with its objects.
func (r *repository) readLiveBase(ctx context.Context, p *syncPair, head source.Revision) (err error) {
	switch {
	case p.NotCompared:
		return nil
	case p.deletesObjects:
		p.head.live, err = r.clusters.open(ctx, p.head.target)
		if err != nil {
			return err
		}
	}
	p.head.resolved.NoteIgnored(head.Files, p.head.live.state.Record.Files())
	return p.readApplied(ctx, r.Now)
}

// removedChildren returns a pair for each Sync that the sync has applied, and that no folder of the head renders.
func (p *syncPair) removedChildren(head *syncTree) (removed []*syncPair) {
	var applied syncTree // the cluster has accepted these Syncs, so none is invalid
	for _, sync := range applied.decodeSyncs(p.base) {
		t := targetOf(sync)
		if head.contains(t.owner()) || t.owner() == p.key {
			continue
		}
		child := &syncPair{key: t.owner(), base: &side{target: t}, head: &side{}}
		child.Name, child.Parent, child.Path = t.owner().String(), p.Name, t.path
		removed = append(removed, child)
	}
	return removed
}

// liveSurvey is what each sync's comparison must know of all the syncs.
type liveSurvey struct {
	redactor, copyRedactor object.Redactor
	// definitions are the CRDs that the head renders.
	definitions schema.Definitions
	// absent lists, by the cluster's name, the head's objects that do not exist yet.
	absent map[string][]object.Object
}

func surveyLive(family []*syncPair) liveSurvey {
	survey := liveSurvey{absent: map[string][]object.Object{}}
	var secrets, rendered []object.Object
	for _, p := range family {
		secrets = append(secrets, p.head.secrets()...)
		secrets = slices.AppendSeq(secrets, maps.Values(p.live))
		rendered = append(rendered, p.head.resolved.Objects...)
		cluster := p.head.clusterName()
		for _, decision := range p.head.Result.Decisions {
			if p.live != nil && p.live[decision.Object.ID()].Content == nil {
				survey.absent[cluster] = append(survey.absent[cluster], decision.Object)
			}
		}
	}
	survey.redactor, survey.copyRedactor = object.NewRedactor(secrets...), object.NewCopyRedactor(secrets...)
	survey.definitions = schema.DefinitionsIn(rendered)
	return survey
}
