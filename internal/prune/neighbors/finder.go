// Package neighbors finds out whether another sync renders an object. An object that we would prune or take over
// goes in. The sync that renders it comes out, or a reason why that cannot be ruled out. It only reads.
package neighbors

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// Ours describes the sync that a Finder works for.
type Ours struct {
	Sync object.Owner
	// Generation is the generation of its Sync object, or 0 on the command line.
	Generation int64
	// Cluster is the address of the cluster that has its objects, or "" for the one that has its record.
	Cluster string
	// Home reads records and Syncs, Target the sync's objects, and VariableReader the sources of variables.
	Home, Target, VariableReader *kube.Client
	// IsDeleting says that the sync is being deleted. It then has no Source, and renders nothing.
	IsDeleting bool
	Source     source.Source
	Read       revision.Reader
	Shared     *Shared
	// MayBlockPrune reports whether another sync may block our prune of an object by rendering that object.
	MayBlockPrune func(other object.Owner) bool
	Clock         clock.PassiveClock
}

// Finder finds out whether another sync wants an object that we would prune. Where another sync on our branch has
// not rendered the same files, the finder renders its folder. So no prune depends on when, or whether, that sync runs.
type Finder struct {
	Ours
	accepted plan.Accepted
	// rendersItself says that our record has our own Sync object.
	rendersItself bool
	// ownSyncs are the Syncs that we render into the controller's cluster.
	ownSyncs []object.Object
	// wrapperOf holds the wrapper of each of our objects that has one. isShared marks those that any sync may own.
	wrapperOf map[object.ID]object.ID
	isShared  map[object.ID]bool
	// renderInputs are our own inputs, with which we fetch the charts and remote bases of the other syncs.
	renderInputs inputs.Gathered

	createdAt time.Time

	mu sync.Mutex
	// view is nil while no prune is being checked.
	view *view
	// files are those of the accepted revision.
	files fs.FS
	// privateRenders holds, by folder, what a later finder must render again: a failure, and a render that used a
	// chart or a remote base.
	privateRenders map[string]renderResult
}

// NewFinder returns a finder for the accepted revision of a record. It makes no request yet.
func NewFinder(ours Ours, record plan.Record, renderInputs inputs.Gathered) *Finder {
	f := &Finder{
		Ours:           ours,
		accepted:       record.Accepted,
		renderInputs:   renderInputs,
		createdAt:      ours.Clock.Now(),
		privateRenders: map[string]renderResult{},
		wrapperOf:      map[object.ID]object.ID{},
		isShared:       map[object.ID]bool{},
	}
	for id, entry := range record.Entries {
		if entry.Decision.Wrapper != (object.ID{}) {
			f.wrapperOf[id] = entry.Decision.Wrapper
		}
		if entry.Decision.IsShared {
			f.isShared[id] = true
		}
	}
	if ours.Cluster != "" {
		return f
	}
	f.rendersItself = record.Entries[ours.Sync.SyncID()] != nil
	for id, entry := range record.Entries {
		if id.IsSync() && !entry.Departed {
			f.ownSyncs = append(f.ownSyncs, entry.Decision.Object)
		}
	}
	return f
}

// LookAhead makes a new finder use a revision that is about to be accepted, in place of the accepted one.
func (f *Finder) LookAhead(accepted plan.Accepted, files fs.FS) {
	f.accepted = accepted
	f.files = files
}

// FindTaker looks for another sync that wants an object, or for a reason to doubt that none does.
func (f *Finder) FindTaker(ctx context.Context, id object.ID) (plan.Inspection, error) {
	if err := f.checkSpec(ctx); err != nil {
		return plan.Inspection{}, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.refreshView(ctx); err != nil {
		return plan.Inspection{}, err
	}
	takers, err := f.findTakers(ctx, false)
	if err != nil {
		return plan.Inspection{}, err
	}
	inspection, err := f.askTakers(ctx, takers, f.Cluster, id, f.wrapperOf[id])
	if err != nil {
		return plan.Inspection{}, err
	}
	if next := inspection.MovesTo; next != (object.Owner{}) && !f.MayBlockPrune(next) {
		// A tenant may delay the prune, which the status then shows, but may not cancel it.
		return plan.Inspection{AwaitsTakeoverBy: next, HoldReason: "it renders the object"}, nil
	}
	isUnclaimed := inspection.MovesTo == object.Owner{} && inspection.HoldReason == ""
	if isUnclaimed && id.IsSync() && f.Cluster == "" && !f.IsDeleting {
		child := object.Owner{Namespace: id.Namespace, Name: id.Name}
		return f.checkChildDeletion(ctx, child, map[object.Owner]bool{})
	}
	return inspection, nil
}

// askTakers finds the sync that wants an object of a cluster, or else a reason to doubt that none does.
// A sync that has the object's wrapper, and cannot expand it yet, wants the object.
func (f *Finder) askTakers(
	ctx context.Context, takers []*taker, cluster string, id, wrapper object.ID,
) (plan.Inspection, error) {
	var doubt string
	for _, other := range takers {
		if other.err == nil && other.cluster != cluster {
			continue
		}
		answer, err := f.askTaker(ctx, other, id, wrapper)
		if err != nil {
			return plan.Inspection{}, err
		}
		wants := answer.MovesTo != object.Owner{}
		raisesDoubt := answer.HoldReason != "" && f.MayBlockPrune(other.sync)
		if !wants && !raisesDoubt {
			continue
		}
		state, err := f.cachedParentState(ctx, other.sync)
		if err != nil {
			return plan.Inspection{}, err
		}
		// A Sync that passes from one parent to another looks removed to the first.
		if state.removed && !other.declared {
			continue
		}
		if wants {
			return answer, nil
		}
		doubt = answer.HoldReason
	}
	return plan.Inspection{HoldReason: doubt}, nil
}

// askTaker finds out whether one other sync wants an object.
// It doubts, and so holds the prune, if that sync's record is unreadable, its folder is lost, or it does not render.
func (f *Finder) askTaker(ctx context.Context, other *taker, id, wrapper object.ID) (plan.Inspection, error) {
	doubt := func(format string, args ...any) (plan.Inspection, error) {
		reason := "it may be moving to the sync " + other.sync.String() + ", " + fmt.Sprintf(format, args...)
		return plan.Inspection{HoldReason: reason}, nil
	}
	// A sync that is being deleted renders no other's folder.
	hasWrapper := f.IsDeleting && slices.Contains(other.wrappers.UnreadyWrappers, wrapper)
	if hasWrapper || slices.Contains(other.wanted, id) {
		return plan.Inspection{MovesTo: other.sync}, nil
	}
	if other.err != nil {
		return doubt("whose record cannot be read: %v", other.err)
	}
	if !f.readsOtherFolderOfOurBranch(other) {
		return plan.Inspection{}, nil
	}
	rendered, err := f.renderFor(ctx, other)
	switch {
	case err != nil:
		return plan.Inspection{}, err
	case rendered.ids[id] || rendered.unexpanded[wrapper]:
		return plan.Inspection{MovesTo: other.sync}, nil
	case rendered.problems != nil:
		return doubt("which does not render at this revision: %s", rendered.problems[0])
	// A missing folder that the sync never had is a typing error, and raises no doubt.
	// Nor does it hold the prune of a Sync: Syncs are removed with their folders, and two must not hold each other.
	case rendered.folderIsGone && other.acceptedOrigin == other.origin && !id.IsSync():
		return doubt("whose folder %s is gone: give that sync its new path, or delete it", other.origin.Path)
	}
	return plan.Inspection{}, nil
}

// readsOtherFolderOfOurBranch reports whether another sync renders something else than we do from our branch.
// Our own folder counts as another one if the sync renders it with other settings.
func (f *Finder) readsOtherFolderOfOurBranch(other *taker) bool {
	ours, theirs := f.accepted.Origin, other.origin
	if f.IsDeleting || !repourl.SameRepository(theirs.URL, ours.URL) || theirs.Branch != ours.Branch {
		return false
	}
	return theirs.Path != ours.Path || other.folder != folderKey(ours.Path, f.renderInputs.Public())
}

// checkSpec fails if our Sync has just written itself a new spec. It must not prune under the old spec
// in the moment before the controller restarts it.
func (f *Finder) checkSpec(ctx context.Context) error {
	if !f.rendersItself || f.Generation == 0 {
		return nil
	}
	live, err := f.Home.GetSync(ctx, f.Sync)
	if live != nil && live.Generation != f.Generation {
		return errors.New("the Sync has changed, and starts again with its new spec")
	}
	return err
}
