// Package revision takes a revision's files through render and policy, the same way for every command.
// The files go into Read, which returns the objects and the policy. Rendered.ResolveNamespaces then gives each object
// its namespace. The result goes into Judge, which returns the decisions, warnings and denials.
package revision

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// Rendered is a folder's objects, as written, and the policy that applies to them.
type Rendered struct {
	render.Result
	Policy Policy
	// Windows are the policy's. They decide whether the revision is judged at all.
	Windows []window.Window
	// Secrets hold the secret values that must be redacted from messages. They are not among the rendered objects.
	Secrets []object.Object
}

// Request says what to read. Platform holds the platform policy, and is nil if there is none.
type Request struct {
	Files, Platform fs.FS
	Path            string
	render.Options

	// Extra is set for a read that adds to that of the sync's own folder. A Cache keeps it under that name.
	Extra string
	// HasOtherFiles says that an extra read's Files are not the sync's repository.
	HasOtherFiles bool
	// Refresh makes a Cache ask again for what changes only when a person says so: lookups, and exact versions.
	Refresh bool
}

// Policy is a loaded policy.
type Policy interface {
	// Digest changes when any of its files does.
	Digest() string
	// Evaluate returns an object.Problems if the policy itself is the cause of the error, as when it exceeds a limit.
	Evaluate(context.Context, policydata.Input) (policydata.Result, error)
}

// Reader is Read, or an equivalent such as one that runs in a sandbox. Any error but an object.Problems is worth a
// retry.
type Reader func(context.Context, Request) (Rendered, error)

// InProcess is a policy that is evaluated in this process, and cannot be interrupted.
type InProcess struct{ *policy.Policy }

// Evaluate never fails.
func (p InProcess) Evaluate(_ context.Context, input policydata.Input) (policydata.Result, error) {
	return p.Policy.Evaluate(input), nil
}

// Read renders a folder and loads its policy. Its error is an object.Problems with the problems of both.
func Read(_ context.Context, request Request) (Rendered, error) {
	return ReadWithLoader(policy.Load, request)
}

// PolicySources says where the request's policy is.
func (r Request) PolicySources() policy.Sources {
	return policy.Sources{Repository: r.Files, Path: r.Path, Platform: r.Platform}
}

// ReadWithLoader is Read with a custom function to load the policy.
func ReadWithLoader(load func(policy.Sources) (*policy.Policy, error), request Request) (Rendered, error) {
	result, renderErr := request.Render(request.Files, request.Path)
	if errors.Is(renderErr, render.ErrNoDirectory) || (renderErr != nil && request.Release != nil) {
		return Rendered{}, Problems(renderErr)
	}
	if request.Release != nil { // its objects join those of a folder, and are judged by that folder's policy
		return Rendered{Result: result}, nil
	}
	loaded, policyErr := load(request.PolicySources())
	problems := Problems(renderErr)
	for _, problem := range Problems(policyErr) {
		if !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	if len(problems) > 0 {
		return Rendered{}, problems
	}
	return Rendered{Result: result, Policy: InProcess{loaded}, Windows: loaded.Windows()}, nil
}

// Problems converts an error to a list of problems.
func Problems(err error) object.Problems {
	var problems object.Problems
	if err != nil && !errors.As(err, &problems) {
		problems = object.Problems{{Message: err.Error()}}
	}
	return problems
}
