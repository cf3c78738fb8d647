package diff

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// target is the folder that one sync reads, with the settings by which it is rendered.
type target struct {
	path string
	// sync is the zero value for a folder that no Sync names.
	sync v1alpha1.Sync
}

func targetOf(sync v1alpha1.Sync) target { return target{v1alpha1.CleanPath(sync.Spec.Path), sync} }

func (t target) owner() object.Owner {
	return object.Owner{Namespace: t.sync.Namespace, Name: t.sync.Name}
}

// side is one revision of one sync.
// If policy is nil, either the revision lacks the sync, or err says why the sync does not render.
type side struct {
	target
	// syncNamespace is where the sync has its record.
	syncNamespace string
	// live is nil unless the side is compared with a cluster.
	live *liveSync
	// gathered are the inputs of the render.
	gathered inputs.Gathered

	err      error
	policy   *policy.Policy
	resolved revision.Resolved
	// filesRead are the files that the render has opened.
	filesRead map[string]bool
	// baseRenderErr is set for a base that does not render, if no earlier commit could replace it.
	baseRenderErr error
	// isEarlierCommit is set for a base that an earlier commit has replaced.
	isEarlierCommit bool
	// readAgain renders the side once more, without the charts of the HelmReleases that skips names. It is nil for a
	// side that has all its charts already.
	readAgain func(skips func(object.ID) bool) *side
	// changedWrappers marks the wrappers that differ from the other side's.
	changedWrappers map[object.ID]bool
	// Judgement is first made without any earlier revision. A head is later judged again, against its base.
	revision.Judgement
}

// withoutMissingValuesFiles is for the base of a diff. It is given the head's settings, which may name a new file.
func (t target) withoutMissingValuesFiles(files fs.FS) target {
	t.sync = *t.sync.DeepCopy()
	if helm := t.sync.Spec.Helm; helm != nil {
		helm.ValuesFiles = slices.DeleteFunc(helm.ValuesFiles, func(name string) bool {
			return isMissing(files, path.Join(t.path, name))
		})
	}
	return t
}

// wasRead reports whether the sync's folder was rendered, with or without success.
func (s *side) wasRead() bool { return s.policy != nil || s.err != nil }

// read renders a target. The tree, which may be nil, supplies what the Sync would read from its cluster.
// skips, which may be nil too, names the HelmReleases whose charts are not rendered.
func (r *repository) read(ctx context.Context, files fs.FS, t target, tree *syncTree, skips func(object.ID) bool) *side {
	env := r.RenderEnv
	env.Identity, env.Follows, env.SkipsRelease = r.identityOf(t), r.follows, skips
	env.Git = r.Sync.Spec.Git
	if len(r.serverURLs()) == 0 {
		env.MayBeOf = r.guess.mayBeRepository
	}
	var store inputs.Store = inputs.NoStore{}
	if tree != nil {
		store = renderedStore{tree, t.sync.Namespace}
	}
	if tree != nil && r.Recursive {
		env.Others = tree.listSources
	}
	var live *liveSync
	if r.clusters != nil {
		var err error
		live, err = r.clusters.open(ctx, t)
		if err != nil {
			return &side{target: t, err: err}
		}
		env, store = r.clusters.withCluster(env, live), live.storeOver(store)
	}
	gathered, err := r.gather(ctx, t.sync.Spec.Rendering, store, env)
	if err != nil {
		return &side{target: t, err: err}
	}
	s := r.readWith(ctx, files, t, gathered, live)
	s.readAgain = func(skips func(object.ID) bool) *side { return r.read(ctx, files, t, tree, skips) }
	return s
}

// gather reads a Sync's keys only if the user has asked to decrypt.
func (r *repository) gather(
	ctx context.Context, rendering v1alpha1.Rendering, store inputs.Store, env inputs.Environment,
) (inputs.Gathered, error) {
	if r.Decrypts && rendering.Decryption != nil {
		return inputs.Gather(ctx, rendering, store, env)
	}
	rendering.Decryption = nil
	gathered, err := inputs.Gather(ctx, rendering, store, env)
	return gathered.WithoutKeys(), err
}

func (r *repository) identityOf(t target) renderdata.Identity {
	return renderdata.Identity{
		Sync:           object.Owner{Namespace: cmp.Or(t.sync.Namespace, r.Namespace), Name: t.sync.Name},
		ServiceAccount: t.sync.Spec.ServiceAccountName,
		IsRemote:       t.sync.Spec.KubeConfig != nil,
	}
}

// follows reports whether a branch of a repository is the one that the change is merged into.
func (r *repository) follows(url, branch string) bool {
	return r.whyNotFollowed(v1alpha1.Sync{Spec: v1alpha1.SyncSpec{
		Git: &v1alpha1.Git{URL: url, Ref: &v1alpha1.GitRef{Branch: branch}},
	}}) == ""
}

// readWith renders a target with inputs that have already been gathered. live may be nil.
func (r *repository) readWith(ctx context.Context, files fs.FS, t target, gathered inputs.Gathered, live *liveSync) *side {
	s := &side{target: t, syncNamespace: r.identityOf(t).Sync.Namespace, live: live, gathered: gathered}
	var scopes revision.Scopes
	if live != nil {
		scopes = live.Target.Catalog().Namespaced
	}
	platform := r.Platform
	if r.PlatformPath != "" && !isMissing(files, r.PlatformPath) {
		platform, _ = fs.Sub(files, r.PlatformPath) // the path is valid
	}
	request := revision.Request{Files: files, Path: t.path, Platform: platform}
	rendered, _, err := gathered.Read(ctx, r.cachedReader(t.path, gathered), request)
	if err != nil {
		s.err = err
		return s
	}
	s.resolved, s.err = rendered.ResolveNamespaces(scopes)
	if s.err == nil {
		s.policy = rendered.Policy.(revision.InProcess).Policy
		s.filesRead = r.renders[renderKey{t.path, gathered.Digest(nil)}].FilesRead()
	}
	return s
}

type renderKey struct{ path, inputs string }

func (r *repository) cachedReader(path string, gathered inputs.Gathered) revision.Reader {
	key := renderKey{path, gathered.Digest(nil)}
	if r.renders[key] == nil {
		r.renders[key] = &revision.Cache{}
	}
	return r.renders[key].Reader(revision.Read, key.inputs)
}

// steadyPast returns the past of a sync that finished applying base long ago.
// With a nil base, it returns the past of a sync that has just adopted its objects.
func steadyPast(base *side) *release.Past {
	past := release.Past{Object: func(object.ID) object.Object { return object.Object{} }}
	past.Exists = func(object.ID) bool { return true }
	if base != nil {
		objects := map[object.ID]object.Object{}
		for _, o := range base.Objects {
			objects[o.ID()] = o
		}
		past.Releases = base.Releases
		past.Expanded = func(wrappers map[object.ID]bool) []policydata.Decision {
			isOfOther := func(decision policydata.Decision) bool { return !wrappers[decision.Wrapper] }
			return slices.DeleteFunc(slices.Clone(base.Result.Decisions), isOfOther)
		}
		past.Object = func(id object.ID) object.Object { return objects[id] }
		past.Exists = func(id object.ID) bool { return objects[id].Content != nil }
		past.IsApplied = past.Exists
	}
	past.Finished = past.Exists
	return &past
}

// judge evaluates the policy. A side that is absent, or that does not render, is left with no objects.
func (s *side) judge(before revision.History) {
	if s.policy == nil {
		return
	}
	s.resolved.Policy = revision.InProcess{Policy: s.policy}
	before.SyncNamespace = s.syncNamespace
	// In this process an evaluation neither fails nor can be interrupted.
	s.Judgement, _ = revision.Judge(context.Background(), s.resolved, before)
}

// judgeAsAdopted judges a side as a sync would that has just adopted its objects.
func (s *side) judgeAsAdopted() { s.judge(revision.History{Past: steadyPast(nil)}) }

func (s *side) secrets() (secrets []object.Object) {
	for _, decision := range s.Result.Decisions {
		if decision.Object.ID().IsSecret() {
			secrets = append(secrets, decision.Object)
		}
	}
	return append(secrets, s.resolved.Secrets...)
}

// toSimulate returns the side in the form that package simulate takes.
func (s *side) toSimulate() simulate.Revision {
	simulated := simulate.Revision{
		Result:     s.Result,
		Settings:   spec.PlanSettings(&s.sync),
		Origin:     plan.Origin{URL: "this repository", Path: s.path},
		EmptyFiles: s.resolved.EmptyFiles,
		Skipped:    s.Skipped,
		Releases:   s.Releases,
		IsPartial:  len(s.Waits) > 0,
	}
	if s.policy != nil {
		simulated.Bind = func(bindings []policydata.Binding) []policydata.Calls {
			return s.policy.Evaluate(policydata.Input{Bindings: bindings}).Bound
		}
	}
	return simulated
}
