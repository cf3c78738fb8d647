package diff

import (
	"context"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// maxCommitsBack limits the search through history for the commit that a sync enforces.
const maxCommitsBack = 10

// lastThatRenders finds the revision that a sync keeps enforcing while its newest commit is broken.
// It also returns a note for the report.
// If no commit within maxCommitsBack renders, the report shows every object as new.
func (r *repository) lastThatRenders(ctx context.Context, commit string, broken *side) (*side, string) {
	why := "the base does not render (" + firstProblem(broken.err) + ")"
	for _, earlier := range r.ancestors(commit) {
		if s := r.readAt(ctx, earlier, broken.target); s != nil {
			s.isEarlierCommit = true
			return s, why + ", so this compares with " + earlier[:7] + ", the last commit that does"
		}
	}
	return &side{target: broken.target, baseRenderErr: broken.err}, ""
}

// lastThatPassed judges the commits up to the given one in order, as a sync would have.
// It returns the last one that policy accepts, or nil if that is the given commit itself.
func (r *repository) lastThatPassed(ctx context.Context, commit string, t target) (enforced *side, passed string) {
	for _, next := range slices.Backward(append([]string{commit}, r.ancestors(commit)...)) {
		s := r.readAt(ctx, next, t)
		if s == nil {
			continue
		}
		s.judge(judgeContextAfter(enforced))
		if len(s.Denied) == 0 {
			enforced, passed = s, next
		}
	}
	if passed == commit {
		return nil, ""
	}
	return enforced, passed
}

// judgeContextAfter returns what policy knows of the past when it judges the revision after enforced, which may be nil.
func judgeContextAfter(enforced *side) revision.History {
	if enforced == nil {
		return revision.History{Past: steadyPast(nil)}
	}
	input := policydata.Input{Previous: map[object.ID]object.Object{}, Certificates: enforced.Result.Certificates()}
	for _, decision := range enforced.Result.Decisions {
		input.Previous[decision.Object.ID()] = decision.Object
	}
	for _, domain := range enforced.Result.Settings.Trust {
		input.Domains = append(input.Domains, domain.Name)
	}
	withObjects := func(objects []object.Object) policydata.Input {
		input.Objects = objects
		return input
	}
	return revision.History{Past: steadyPast(nil), Input: withObjects, UsedFiles: enforced.resolved.Used.Files}
}

// ancestors returns at most maxCommitsBack commits before the given one, newest first.
func (r *repository) ancestors(commit string) (earlier []string) {
	parent := r.checkout.Parent(commit)
	for parent != "" && len(earlier) < maxCommitsBack {
		earlier = append(earlier, parent)
		parent = r.checkout.Parent(parent)
	}
	return earlier
}

// readAt returns nil for a commit that the clone lacks, or that does not render.
func (r *repository) readAt(ctx context.Context, commit string, t target) *side {
	revision, err := r.git.At(ctx, commit)
	if err != nil {
		return nil
	}
	s := r.read(ctx, revision.Files, t, nil, nil)
	if s.err != nil {
		return nil
	}
	s.readAgain = nil
	return s
}
