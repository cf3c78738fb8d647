package neighbors

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// taker is another sync, which might take over an object that would otherwise be deleted. Its fields come from its
// record. If the accepted revision adds the Sync or moves its folder, they are what the record will say afterwards.
type taker struct {
	sync object.Owner
	// err is why its record cannot be read.
	err error
	// origin is what it reads now, and acceptedOrigin where its accepted revision came from.
	origin, acceptedOrigin plan.Origin
	settings               renderdata.Settings
	// folder is the folderKey of origin and settings.
	folder   string
	cluster  string
	wanted   []object.ID
	wasReady bool
	// declared says that the accepted revision renders the sync's Sync object.
	declared bool
	// wrappers is what its record says of its sources and releases.
	wrappers inputs.OtherSync
}

func recordedTaker(summary record.Summary) *taker {
	return &taker{
		sync:           summary.Sync,
		err:            summary.Err,
		origin:         summary.Origin,
		acceptedOrigin: summary.Record.Accepted.Origin,
		settings:       summary.Settings,
		folder:         folderKey(summary.Origin.Path, summary.Settings),
		cluster:        summary.Cluster,
		wanted:         summary.Wanted,
		wasReady:       summary.Status.LastAppliedRevision != "",
		wrappers: inputs.OtherSync{
			Sources:         summary.Sources,
			Releases:        summary.Record.Accepted.Releases,
			LeftReleases:    summary.Record.Accepted.LeftReleases,
			UnreadyWrappers: summary.UnreadyWrappers,
		},
	}
}

// findTakers lists the syncs that may want objects at the accepted revision. The records do not show them all, since
// the revision may add a Sync or move its folder. So it also follows the Syncs that the revision renders.
//
// A Sync for which MayBlockPrune is false is followed only until it has been Ready with its folder, unless
// withAllDeclared is set.
func (f *Finder) findTakers(ctx context.Context, withAllDeclared bool) ([]*taker, error) {
	if takers, isListed := f.view.takers[withAllDeclared]; isListed {
		return takers, nil
	}
	search := takerSearch{Finder: f, withAllDeclared: withAllDeclared, found: map[object.Owner]*taker{}}
	for _, other := range f.view.records {
		if f.MayBlockPrune(other.sync) {
			search.found[other.sync] = other
		}
	}
	if !f.IsDeleting {
		if err := search.run(ctx); err != nil {
			return nil, err
		}
	}
	takers := slices.Collect(maps.Values(search.found))
	slices.SortFunc(takers, func(a, b *taker) int {
		return cmp.Or(cmp.Compare(a.sync.Namespace, b.sync.Namespace), cmp.Compare(a.sync.Name, b.sync.Name))
	})
	f.view.takers[withAllDeclared] = takers
	return takers, nil
}

// takerSearch is the state of one call of findTakers.
type takerSearch struct {
	*Finder
	withAllDeclared bool
	found           map[object.Owner]*taker
}

// run adds the Syncs that we render, and then the Syncs that the other recorded syncs render.
func (s takerSearch) run(ctx context.Context) error {
	if err := s.addDeclared(ctx, s.ownSyncs); err != nil {
		return err
	}
	for _, other := range s.view.records {
		parent, isFound := s.found[other.sync]
		if !isFound || parent.declared {
			continue
		}
		children, err := s.childrenOf(ctx, parent)
		if err != nil {
			return err
		}
		if len(children) == 0 {
			continue
		}
		// A Sync that is being removed will apply no other.
		state, err := s.cachedParentState(ctx, parent.sync)
		if err != nil {
			return err
		}
		if state.removed {
			continue
		}
		if err := s.addDeclared(ctx, children); err != nil {
			return err
		}
	}
	return nil
}

// addDeclared adds these Syncs, and those that they render in turn.
func (s takerSearch) addDeclared(ctx context.Context, manifests []object.Object) error {
	for _, manifest := range manifests {
		key := object.Owner{Namespace: manifest.ID().Namespace, Name: manifest.ID().Name}
		known, isFound := s.found[key]
		isDeclared := isFound && known.declared
		if key == s.Sync || isDeclared {
			continue
		}
		child, isTaker := s.predictTaker(ctx, key, manifest)
		if !isTaker {
			continue
		}
		s.found[key] = child
		children, err := s.childrenOf(ctx, child)
		if err != nil {
			return err
		}
		if err := s.addDeclared(ctx, children); err != nil {
			return err
		}
	}
	return nil
}

// childrenOf returns the Syncs that another sync puts in the controller's cluster at the accepted revision.
func (s takerSearch) childrenOf(ctx context.Context, parent *taker) ([]object.Object, error) {
	if parent.cluster != "" || !s.readsOtherFolderOfOurBranch(parent) {
		return nil, nil
	}
	rendered, err := s.renderFor(ctx, parent)
	return rendered.syncs, err
}

// predictTaker works out how a Sync will read the accepted revision. It reports false if the Sync is not a taker.
func (s takerSearch) predictTaker(ctx context.Context, key object.Owner, manifest object.Object) (*taker, bool) {
	predicted := &taker{sync: key}
	recorded, isRecorded := s.view.bySync[key]
	if isRecorded {
		*predicted = *recorded
	}
	predicted.declared = true
	// A tenant can edit its own record, so for a tenant only the spec in git counts.
	isTrusted := isRecorded && s.MayBlockPrune(key)

	var sync v1alpha1.Sync
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Content, &sync)
	if err != nil || !s.mayFollowOurBranch(&sync.Spec) {
		return predicted, isTrusted
	}
	origin := s.accepted.Origin
	origin.Path = v1alpha1.CleanPath(sync.Spec.Path)
	if isTrusted && predicted.origin.Path == origin.Path {
		return predicted, true
	}
	if !isTrusted {
		predicted.wanted = nil
		predicted.err = nil
	}
	wasReadyWithFolder := predicted.wasReady && predicted.acceptedOrigin.Path == origin.Path
	if !s.MayBlockPrune(key) && wasReadyWithFolder && !s.withAllDeclared {
		return predicted, false
	}

	renderInputs, err := s.gatherInputs(ctx, key, sync.Spec)
	if err != nil {
		return predicted, isTrusted
	}
	sync.Namespace = key.Namespace
	options, err := spec.Resolve(sync.WithoutSource(), spec.Caller{ReadSecret: s.Home.SecretReader(ctx)})
	if err != nil {
		return predicted, isTrusted
	}
	predicted.origin = origin
	predicted.settings = renderInputs.Public()
	predicted.folder = folderKey(origin.Path, predicted.settings)
	predicted.cluster = options.Cluster
	return predicted, true
}

// gatherInputs reads another Sync's variables with our own identity. Those that it may not read stay unknown.
func (s takerSearch) gatherInputs(
	ctx context.Context, key object.Owner, other v1alpha1.SyncSpec,
) (inputs.Gathered, error) {
	rendering := other.Rendering
	env := inputs.Environment{Identity: renderdata.Identity{Sync: key, ServiceAccount: other.ServiceAccountName}}
	store := &inputs.ClusterStore{Namespace: key.Namespace, Home: s.VariableReader, Own: s.VariableReader}
	gathered, err := inputs.Gather(ctx, rendering, store, env)
	if err != nil {
		return inputs.Gather(ctx, rendering, inputs.NoStore{}, env)
	}
	return gathered, nil
}

// mayFollowOurBranch reports whether a Sync with this spec may read the same commits as we do.
// It assumes that the default branch is ours, since a wrong guess only delays a prune.
func (f *Finder) mayFollowOurBranch(other *v1alpha1.SyncSpec) bool {
	if !other.HasSource() {
		return true
	}
	ours := f.accepted.Origin
	ref := spec.GitRef(other.Git)
	mayBeOurBranch := ref == git.Ref{} || cmp.Or(ref.Name, ref.Branch) == ours.Branch
	if other.OCI != nil {
		artifact := spec.OCIRef(other.OCI)
		mayBeOurBranch = artifact.Semver != "" || artifact.Tag == source.RefOfName(f.accepted.Name)
	}
	return repourl.SameRepository(other.SourceURL(), ours.URL) && mayBeOurBranch
}
