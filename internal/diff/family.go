package diff

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// pairSyncs returns a folder's family: one pair for each sync that the folder leads to in either revision.
// Parents come before their children.
func (r *repository) pairSyncs(ctx context.Context, folder string, base, head source.Revision) ([]*syncPair, error) {
	baseRoot, headRoot := r.rootAt(base.Files, folder), target{folder, *r.Sync}
	if r.Head != "" {
		headRoot = r.rootAt(head.Files, folder)
	}
	if isMissing(base.Files, baseRoot.path) && isMissing(head.Files, headRoot.path) {
		return nil, fmt.Errorf("neither revision has the folder %s", folder)
	}
	before := r.readTree(ctx, baseRoot, base, nil)
	after := r.readTree(ctx, headRoot, head, before)
	isInHead := func(key object.Owner) bool { return slices.Contains(after.order, key) }
	removed := slices.DeleteFunc(slices.Clone(before.order), isInHead)

	var family []*syncPair
	for _, key := range slices.Concat(after.order, removed) {
		p := newSyncPair(key, folder, before, after)
		p.followsSyncs = r.Recursive
		r.expandReleases(ctx, p, base.Commit())
		p.findEnforced = func() (*side, string) { return r.lastThatPassed(ctx, base.Commit(), p.base.target) }
		p.resolveLifecycle(family, isInHead(key))
		p.warnOfUnknownRemoval()
		p.warnOfOtherRootSource()
		p.excuseUntouched(base.Files, head.Files)
		family = append(family, p)
	}
	for _, p := range family {
		p.family = family
	}
	return family, ctx.Err()
}

// rootAt returns the folder that the user gave, with the settings that a revision has for it.
// So a change to the Sync's own file shows. A revision that has no valid such file gets the work tree's settings.
func (r *repository) rootAt(files fs.FS, folder string) target {
	if r.ReadSync == nil {
		return target{folder, *r.Sync}
	}
	sync, err := r.ReadSync(files)
	if err != nil {
		return target{folder, *r.Sync}
	}
	if sync.Spec.Path != r.Sync.Spec.Path {
		folder = path.Join(strings.TrimSuffix(folder, r.Sync.Spec.Path), sync.Spec.Path)
	}
	return target{folder, *sync}
}

// newSyncPair takes the two sides of one sync from the trees that were read from rootPath.
func newSyncPair(key object.Owner, rootPath string, before, after *syncTree) *syncPair {
	nameOf := func(key object.Owner) string {
		if key == (object.Owner{}) {
			return rootPath
		}
		return key.String()
	}
	p := &syncPair{key: key, base: cmp.Or(before.sides[key], &side{}), head: cmp.Or(after.sides[key], &side{})}
	p.Name = nameOf(key)
	p.Path = cmp.Or(p.head.path, p.base.path)

	parent, isChild := after.parents[key]
	if !isChild {
		parent, isChild = before.parents[key]
	}
	if isChild {
		p.Parent = nameOf(parent)
	} else {
		p.Errors = after.invalidSyncs
	}
	notes := []string{before.notes[key], after.notes[key]}
	p.Notes = slices.Compact(slices.DeleteFunc(notes, func(note string) bool { return note == "" }))
	return p
}

// resolveLifecycle works out what happens to a sync as a whole: whether it stays, is not followed, or is removed.
// earlier holds the pairs made so far, the parent among them. isInHead says that the head still has the Sync object.
func (p *syncPair) resolveLifecycle(earlier []*syncPair, isInHead bool) {
	var parent *syncPair
	if i := slices.IndexFunc(earlier, func(other *syncPair) bool { return other.Name == p.Parent }); i >= 0 {
		parent = earlier[i]
	}
	switch {
	case p.head.wasRead():
		p.resolveRemainingSync()
	case parent == nil:
		p.deletesObjects = true
		p.note("the folder is gone. A sync that still reads it fails and deletes nothing; " +
			"this is what `delete --prune` would do")
	case isInHead || parent.NotCompared || parent.head.err != nil:
		p.NotCompared = true
		p.isUnfollowed = true
	case parent.head.stillHas(p.base):
		p.NotCompared = true
		p.note("what it stands for is not expanded at the head, so its Sync and its objects stay as they are")
	case !parent.prunes(p.key.SyncID()):
		p.NotCompared = true
		p.note("its Sync leaves git, but its parent does not prune it, so it goes on running")
	case p.base.sync.Spec.DeletionPolicy == v1alpha1.Delete && !p.base.sync.Spec.Suspend:
		p.deletesObjects = true
		p.head.target = p.base.target
		p.note("its Sync is removed, and takes its objects with it")
	default:
		p.NotCompared = true
		p.note("its Sync is removed. Its objects stay in the cluster, and no one keeps them")
	}
}

// prunes reports whether the sync deletes an object of its base once the head lacks it.
func (p *syncPair) prunes(id object.ID) bool {
	for _, decision := range p.base.Result.Decisions {
		if decision.Object.ID() != id {
			continue
		}
		content := decision.Object.Content
		if kinds.Marked(content, kinds.NeverPrune) || kinds.Marked(content, kinds.LeaveAlone) || !ptr.Deref(decision.Prune, true) {
			return false
		}
	}
	neverPrunes := spec.PlanSettings(&p.head.sync).NeverPrune || p.head.Result.Settings.NeverPrune
	return p.deletesObjects || !neverPrunes
}

// resolveRemainingSync handles a sync that the head has. If the sync may move to another cluster, its base is dropped.
func (p *syncPair) resolveRemainingSync() {
	if p.base.baseRenderErr != nil {
		p.note("the base does not render (" + firstProblem(p.base.baseRenderErr) + "), so every object is shown as new")
	}
	if p.base.policy != nil && !reflect.DeepEqual(p.base.sync.Spec.KubeConfig, p.head.sync.Spec.KubeConfig) {
		p.base = &side{target: p.base.target}
		p.note("its kubeConfig changes. If that is another cluster, all is applied there, " +
			"and what the old one has is left as it is")
	}
	if p.head.sync.Spec.Suspend {
		p.note("it is suspended, so nothing of this happens until it is resumed")
	}
}

// warnOfUnknownRemoval handles a removed sync whose base does not render.
// Neither side then has objects, so without a warning the removal would look like no change.
func (p *syncPair) warnOfUnknownRemoval() {
	if p.base.baseRenderErr == nil || p.head.wasRead() {
		return
	}
	problem := firstProblem(p.base.baseRenderErr)
	if !p.deletesObjects {
		p.note("the base does not render (" + problem + ")")
		return
	}
	p.NotCompared = true
	message := "what its removal deletes is not known, since the base does not render (" + problem + ")"
	p.Warnings = append(p.Warnings, review.Finding{Message: message})
}
