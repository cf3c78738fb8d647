package starter

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// suggestedFile is unusual, since the folder may already have a policy.cue.
const suggestedFile = "(suggested).cue"

// baseline is the folder and the result of its present policy. Suggestions are tried against it.
type baseline struct {
	sources  policy.Sources
	resolved revision.Resolved
	result   policydata.Result
}

// deactivateUnsafe comments out each suggestion that would restart pods in no order, or would cause a new error,
// denial or warning.
func deactivateUnsafe(ctx context.Context, suggestions []suggestion, base baseline) {
	var accepted []suggestion
	var grouped []object.ID // the workloads whose restarts a group orders
	for _, decision := range base.result.Decisions {
		if decision.Member != nil {
			grouped = append(grouped, decision.Object.ID())
		}
	}
	isUngrouped := func(id object.ID) bool { return !slices.Contains(grouped, id) }
	for i := range suggestions {
		s := &suggestions[i]
		if !s.Active {
			continue
		}
		if slices.ContainsFunc(s.users, isUngrouped) {
			s.Active = false
			continue
		}
		problem := base.firstNewProblem(ctx, append(slices.Clip(accepted), *s))
		if problem != "" {
			s.Active = false
			s.comment += " As things stand it does not pass: " + problem
			continue
		}
		accepted = append(accepted, *s)
		grouped = append(grouped, s.members...)
	}
}

// firstNewProblem returns the first error, denial or warning that the suggestions add, or "".
func (b baseline) firstNewProblem(ctx context.Context, suggestions []suggestion) string {
	text, err := formatPolicy(suggestions)
	if err != nil {
		return err.Error()
	}
	b.sources.Repository = overlayFS{b.sources.Repository, path.Join(b.sources.Path, suggestedFile), text}
	loaded, err := policy.Load(b.sources)
	if err != nil {
		return revision.Problems(err)[0].Message
	}
	b.resolved.Policy = revision.InProcess{Policy: loaded}
	judgement, err := revision.Judge(ctx, b.resolved, revision.History{})
	if err != nil {
		return err.Error()
	}
	result := judgement.Result
	isOfSuggestion := func(problem object.Problem) bool { return path.Base(problem.Position.File) == suggestedFile }
	if suggestions[0].IsOfLibrary && slices.ContainsFunc(loaded.Unmatched(judgement.Input, result), isOfSuggestion) {
		return "it applies to no object"
	}
	for _, v := range result.Violations {
		if !slices.Contains(b.result.Violations, v) {
			return v.Object.String() + ": " + v.Message
		}
	}
	for _, warning := range result.Warnings {
		if !slices.Contains(b.result.Warnings, warning) {
			return warning.Message
		}
	}
	if err := judgement.CheckOrder(); err != nil {
		return revision.Problems(err)[0].Message
	}
	return ""
}

// overlayFS is a file system with one file added.
type overlayFS struct {
	fs.FS
	name string
	data []byte
}

func (o overlayFS) added() fs.FS { return fstest.MapFS{o.name: {Data: o.data}} }

func (o overlayFS) Open(name string) (fs.File, error) {
	if name == o.name {
		return o.added().Open(name)
	}
	return o.FS.Open(name)
}

func (o overlayFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(o.FS, name)
	if err != nil || name != path.Dir(o.name) {
		return entries, err
	}
	added, err := fs.ReadDir(o.added(), name)
	entries = slices.Concat(entries, added)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}
