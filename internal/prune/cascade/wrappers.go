package cascade

import (
	"context"
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// followWrapper finds what a wrapper's controller would delete with it.
func (s *search) followWrapper(ctx context.Context, live object.Object) error {
	wrapper := kinds.WrapperOf(live)
	if wrapper == nil {
		return nil
	}
	if _, err := s.cache.servedKinds(ctx); err != nil {
		return err
	}
	var err error
	switch {
	case wrapper.IsSync:
		err = s.followSync(ctx, object.Owner{Namespace: live.ID().Namespace, Name: live.ID().Name})
	case wrapper.IsRemote(live):
		s.followRemote(wrapper, live)
	default:
		err = s.followLocal(ctx, wrapper, live)
	}
	return s.markUnknownIfUnreadable(err, "what "+live.ID().String()+" holds")
}

// followRemote adds the losses of a wrapper whose objects are in another cluster, where we cannot read them.
// It judges them by their kinds. If that leaves a doubt, the wrapper is held.
func (s *search) followRemote(wrapper *kinds.Wrapper, live object.Object) {
	inventory, _ := wrapper.Inventory(live)
	if len(inventory) == 0 {
		s.markUnknown("what " + live.ID().String() + " holds is in another cluster")
	}
	for _, id := range inventory {
		s.addUnreadable(target{id: id}, "is in another cluster")
	}
}

// followLocal visits the objects of a wrapper in this cluster. It uses the best source that there is:
// a Helm release, else the wrapper's inventory, else the labels and annotations that name the wrapper.
func (s *search) followLocal(ctx context.Context, wrapper *kinds.Wrapper, live object.Object) error {
	namespaces := []string{live.ID().Namespace}
	if release, isHelm := wrapper.Release(live); isHelm {
		found, err := s.followRelease(ctx, wrapper, live, release)
		if found {
			return err
		}
		if _, isRendered := s.sync.Accepted.Releases[release.String()]; isRendered {
			s.losses.Release = release.String()
		}
		if err := s.markUnknownIfUnreadable(err, "what "+live.ID().String()+" holds"); err != nil {
			return err
		}
		namespaces = append(namespaces, release.TargetNamespace)
	}
	inventory, understood := wrapper.Inventory(live)
	if !understood {
		s.markUnknown("the inventory of " + live.ID().String() + " cannot be understood")
	}
	if len(inventory) == 0 && wrapper.HasMarks() {
		candidates, err := s.listMarkCandidates(ctx, namespaces)
		if err != nil {
			return err
		}
		isUnmarked := func(o object.Object) bool { return !wrapper.Marks(live, o) }
		inventory = object.IDs(slices.DeleteFunc(candidates, isUnmarked))
	}
	isKept := func(o object.Object) bool { return wrapper.Keeps(live, o) }
	for _, id := range inventory {
		if err := s.visitTarget(ctx, target{id: id}, isKept); err != nil {
			return err
		}
	}
	return nil
}

// followRelease visits the objects of a Helm release, and reports whether Helm has stored that release.
// Helm decides whether to keep an object by its stored manifest, not by the live object.
func (s *search) followRelease(
	ctx context.Context, wrapper *kinds.Wrapper, live object.Object, name kinds.HelmRelease,
) (bool, error) {
	secrets, err := s.cluster.ReleaseSecrets(ctx, name)
	if err != nil || len(secrets) == 0 {
		return false, err
	}
	stored, err := release.ReadStored(secrets)
	if err != nil {
		return false, fmt.Errorf("%w, but %w", err, errUnreadable)
	}
	for _, manifest := range stored.Objects {
		if wrapper.Keeps(live, manifest) {
			continue
		}
		if err := s.visitTarget(ctx, target{id: manifest.ID(), manifest: manifest}, keepsNothing); err != nil {
			return true, err
		}
	}
	return true, nil
}

// listMarkCandidates lists the objects that are worth searching for a wrapper's labels and annotations.
// It lists the whole cluster if we may, and otherwise these namespaces.
func (s *search) listMarkCandidates(ctx context.Context, namespaces []string) (found []object.Object, err error) {
	list := func(namespace string) ([]object.Object, error) {
		dataAndWrappers, err := s.cache.listDataAndWrappers(ctx, namespace)
		if err != nil {
			return nil, err
		}
		statefulSets, err := s.cache.list(ctx, statefulSetKind, namespace)
		return slices.Concat(dataAndWrappers, statefulSets), err
	}
	found, err = list("")
	if !isUnreadable(err) {
		return found, err
	}
	for _, namespace := range slices.Compact(namespaces) {
		more, err := list(namespace)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return found, nil
}

// followSync visits what a child sync would prune if it were deleted. It skips an object that another sync wants.
// A child that is suspended, or whose deletionPolicy is Orphan, prunes nothing.
func (s *search) followSync(ctx context.Context, child object.Owner) error {
	s.deletedSyncs[child] = true
	state, err := s.cluster.Record(ctx, child)
	if err != nil || len(state.Record.Entries) == 0 {
		return err
	}
	wanted, err := s.cluster.Wanted(ctx, child)
	if err != nil {
		return err
	}
	var pruned []object.ID
	for _, id := range state.Record.IDs() {
		decision := state.Record.Entries[id].Decision
		// The child's own rules may keep an object, or may have asked for its deletion.
		isRuled := decision.Prune != nil || decision.AllowsDataLoss()
		if isRuled || isMarkedToKeep(decision.Object) || slices.Contains(wanted, id) {
			s.seen[id] = true // so that it does not count as part of its Namespace either
		} else {
			pruned = append(pruned, id)
		}
	}
	isKept := func(live object.Object) bool { return object.OwnerOf(live.Content) != child || isMarkedToKeep(live) }
	for _, id := range pruned {
		decision := state.Record.Entries[id].Decision
		t := target{id: id, manifest: decision.Object, isData: decision.StoresData != nil}
		if state.Cluster != "" {
			s.addUnreadable(t, "is in another cluster")
			continue
		}
		if err := s.visitTarget(ctx, t, isKept); err != nil {
			return err
		}
	}
	for _, id := range pruned {
		if s.seen[id] && state.Cluster == "" {
			if err := s.findLocked(ctx, state.Record.Unlocks(id)); err != nil {
				return err
			}
		}
	}
	return nil
}

func isMarkedToKeep(o object.Object) bool {
	return kinds.Marked(o.Content, kinds.NeverPrune) || kinds.Marked(o.Content, kinds.LeaveAlone)
}
