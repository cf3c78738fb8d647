package diff

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// syncTree holds the syncs that a folder leads to in one revision. The key of the folder itself is the zero Owner.
type syncTree struct {
	// targets holds the syncs that are followed, and sides those that have been read.
	targets map[object.Owner]target
	sides   map[object.Owner]*side
	// order lists parents before their children. The folder itself is first.
	order   []object.Owner
	parents map[object.Owner]object.Owner
	// notes explain why a sync is not followed, or is read at another commit.
	notes map[object.Owner]string
	// invalidSyncs are the errors of the Sync objects that do not decode.
	invalidSyncs []review.Finding
	// earlier is the previous walk of the same revision. It knows the folders that this walk has yet to read.
	earlier *syncTree
	// variables holds the data that each ConfigMap or Secret had when a sync took its variables, or nil if it was unknown.
	variables map[object.ID]map[string][]byte
}

// maxWalks ends the reading of folders whose variables change each other for ever.
const maxWalks = 20

// readTree reads a folder and, with Recursive, the Syncs that it leads to.
// base is the base revision's tree when the head is read, and nil when the base itself is read.
// It renders no HelmRelease's chart, unless that is in the repository.
func (r *repository) readTree(ctx context.Context, root target, revision source.Revision, base *syncTree) *syncTree {
	tree := r.walkTree(ctx, root, revision, base, &syncTree{})
	for walks := 1; walks < maxWalks && tree.hasLearntMore(); walks++ {
		tree = r.walkTree(ctx, root, revision, base, tree)
	}
	if r.guess.settle(r.likelyBranches()) {
		return r.readTree(ctx, root, revision, base)
	}
	return tree
}

// hasLearntMore reports whether a folder has a source or variables that a sync before it lacked.
func (t *syncTree) hasLearntMore() bool {
	for id, used := range t.variables {
		if !maps.EqualFunc(used, t.dataOf(id), bytes.Equal) {
			return true
		}
	}
	return t.lacksChildren() && len(t.sources()) > len(t.earlier.sources())
}

func (r *repository) walkTree(ctx context.Context, root target, revision source.Revision, base, earlier *syncTree) *syncTree {
	tree := &syncTree{
		earlier:   earlier,
		variables: map[object.ID]map[string][]byte{},
		targets:   map[object.Owner]target{{}: root},
		sides:     map[object.Owner]*side{},
		order:     []object.Owner{{}},
		parents:   map[object.Owner]object.Owner{},
		notes:     map[object.Owner]string{},
	}
	// tree.order grows as child Syncs are found.
	for i := 0; i < len(tree.order) && ctx.Err() == nil; i++ {
		key := tree.order[i]
		t, isFollowed := tree.targets[key]
		if !isFollowed {
			continue
		}
		// A missing folder is an error only for a child Sync of the head.
		mayBeMissing := i == 0 || base == nil
		if mayBeMissing && isMissing(revision.Files, t.path) {
			continue
		}
		if i == 0 && base == nil {
			t = t.withoutMissingValuesFiles(revision.Files)
		}
		s := r.read(ctx, revision.Files, t, tree, skipAll)
		if base != nil {
			s.sharePolicy(base.sides[key])
		} else if s.err != nil && r.git != nil {
			s, tree.notes[key] = r.lastThatRenders(ctx, revision.Commit(), s)
		}
		tree.sides[key] = s
		s.judgeAsAdopted()
		r.addChildren(ctx, revision.Files, tree, key)
	}
	return tree
}

// addChildren adds to the tree the Syncs that one of its syncs renders.
func (r *repository) addChildren(ctx context.Context, files fs.FS, tree *syncTree, parent object.Owner) {
	s := tree.sides[parent]
	rendering := tree.targets[parent].sync.Spec.Rendering
	for _, sync := range tree.decodeSyncs(s) {
		child := targetOf(sync)
		key := child.owner()
		whyNot := r.whyNotFollowed(sync)
		if tree.isInvalid(key.SyncID()) {
			whyNot = "it is not followed: its Sync is not valid"
		}
		if child.path == s.path && whyNot == "" && sync.Spec.ExpandedFrom == nil && sync.Spec.Application == nil {
			// The folder renders its own Sync, whose settings then apply to the folder.
			s.sync = sync
			if !reflect.DeepEqual(sync.Spec.Rendering, rendering) && !r.HasManifest {
				*s = *r.read(ctx, files, s.target, tree, skipAll)
				s.judgeAsAdopted()
			}
			continue
		}
		if !r.Recursive || tree.contains(key) {
			continue
		}
		tree.order = append(tree.order, key)
		tree.parents[key] = parent
		tree.notes[key] = whyNot
		if whyNot == "" {
			tree.targets[key] = child
		}
	}
}

// contains reports whether a Sync is in the tree, as a child or as the Sync of the folder itself.
func (t *syncTree) contains(sync object.Owner) bool {
	return slices.Contains(t.order, sync) || sync == t.sides[object.Owner{}].owner()
}

func (t *syncTree) isInvalid(sync object.ID) bool {
	return slices.ContainsFunc(t.invalidSyncs, func(finding review.Finding) bool { return finding.Object == sync })
}

// decodeSyncs returns all the Syncs among a side's objects, and records in invalidSyncs those that do not decode.
func (t *syncTree) decodeSyncs(s *side) (syncs []v1alpha1.Sync) {
	for _, decision := range s.Result.Decisions {
		o := decision.Object
		sync, err := decodeSync(o)
		if err != nil {
			finding := review.Finding{Object: o.ID(), Position: o.Position, Message: err.Error()}
			t.invalidSyncs = append(t.invalidSyncs, finding)
		}
		if sync != nil {
			syncs = append(syncs, *sync)
		}
	}
	return syncs
}

// decodeSync returns nil for an object of another kind. With an error, it returns as much of the Sync as decodes.
func decodeSync(o object.Object) (*v1alpha1.Sync, error) {
	if o.GroupVersionKind() != v1alpha1.GroupVersion.WithKind(v1alpha1.Kind) {
		return nil, nil
	}
	var sync v1alpha1.Sync
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Content, &sync, true)
	sync.Namespace, sync.Name = o.ID().Namespace, o.ID().Name
	return &sync, err
}

// whyNotFollowed returns "" for a Sync that will read this change once it is merged.
func (r *repository) whyNotFollowed(sync v1alpha1.Sync) string {
	if !sync.Spec.HasSource() {
		return ""
	}
	sourceURL := sync.Spec.SourceURL()
	if !slices.ContainsFunc(r.knownURLs(), func(url string) bool { return r.RenderEnv.IsSameRepository(sourceURL, url) }) {
		return "it is not followed: it reads " + repourl.CleanURL(sourceURL) + ", which is no remote of this clone"
	}
	ref := spec.GitRef(sync.Spec.Git)
	if !ref.FollowsBranch() || !r.guess.mayBeBranch(ref.Branch) {
		return "it is not followed: it reads " + ref.String()
	}
	return ""
}

// dataOf returns the data of a ConfigMap or Secret that a sync has rendered, or nil.
func (t *syncTree) dataOf(id object.ID) map[string][]byte {
	for _, key := range t.order {
		for _, o := range cmp.Or(t.sides[key], &side{}).Objects {
			if o.ID() == id {
				return inputs.DataOf(o.Content)
			}
		}
	}
	return nil
}

// renderedStore is an inputs.Store of the ConfigMaps and Secrets that a tree's syncs render in one namespace.
type renderedStore struct {
	tree      *syncTree
	namespace string
}

func (s renderedStore) Read(_ context.Context, ref inputs.Ref) (map[string][]byte, error) {
	if !ref.Variables && !ref.OfRelease {
		return nil, inputs.ErrUnknown
	}
	id := object.ID{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, s.namespace), Name: ref.Name}
	data := s.tree.dataOf(id)
	if data == nil {
		data = s.tree.earlier.dataOf(id)
	}
	if _, wasUsed := s.tree.variables[id]; ref.Variables && !wasUsed {
		s.tree.variables[id] = data
	}
	if data == nil {
		return nil, inputs.ErrUnknown
	}
	return data, nil
}

// sharePolicy makes a head use its base's policy, and so that policy's cached results, if the two are the same.
func (s *side) sharePolicy(base *side) {
	if base == nil || base.policy == nil || s.policy == nil {
		return
	}
	if base.path == s.path && base.policy.Digest() == s.policy.Digest() {
		s.policy = base.policy
	}
}
