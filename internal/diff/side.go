package diff

import (
	"context"
	"io/fs"
	"path"
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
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

func (t target) owner() object.Owner {
	return object.Owner{Namespace: t.sync.Namespace, Name: t.sync.Name}
}

// side is one revision of one sync.
// If policy is nil, either the revision lacks the sync, or err says why the sync does not render.
type side struct {
	target
	err      error
	policy   *policy.Policy
	resolved revision.Resolved
	// filesRead are the files that the render has opened.
	filesRead map[string]bool
	// baseRenderErr is set for a base that does not render, if no earlier commit could replace it.
	baseRenderErr error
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

// read renders a target without decrypting. The store supplies the inputs that the Sync would read from its cluster.
func (r *repository) read(ctx context.Context, files fs.FS, t target, store inputs.Store) *side {
	gathered, err := inputs.Gather(ctx, t.sync.Spec.Rendering, store, r.RenderEnv)
	if err != nil {
		return &side{target: t, err: err}
	}
	return r.readWith(ctx, files, t, gathered.WithoutKeys(), nil)
}

// readWith renders a target with inputs that have already been gathered.
func (r *repository) readWith(
	ctx context.Context, files fs.FS, t target, gathered inputs.Gathered, scopes revision.Scopes,
) *side {
	s := &side{target: t}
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
	if r.renders == nil {
		r.renders = map[renderKey]*revision.Cache{}
	}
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
		past.Object = func(id object.ID) object.Object { return objects[id] }
		past.Exists = func(id object.ID) bool { return objects[id].Content != nil }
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
	}
	if s.policy != nil {
		simulated.Bind = func(bindings []policydata.Binding) []policydata.Calls {
			return s.policy.Evaluate(policydata.Input{Bindings: bindings}).Bound
		}
	}
	return simulated
}
