// Package vet checks a folder's policy. Check takes the policy's sources and the inputs for rendering, and returns the
// errors, the denials, and warnings about parts that have no effect. It only reads the trees that it is given.
package vet

import (
	"context"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/authoring/policytest"
	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// Findings are the result of checking a policy.
type Findings struct {
	Files []policy.LayerFiles
	// Below are the files of package policy in subfolders, which the folder's sync does not load.
	Below    []string
	Objects  int
	Errors   object.Problems
	Warnings []string
	Denied   revision.Denied
	// NoSchema counts the objects that CheckSchemas could not check.
	NoSchema []object.KindCount

	// rendered has no objects if the folder does not render.
	rendered revision.Rendered
}

// Check loads the policy and its test cases, renders the folder and evaluates the objects. It continues after an error
// as far as it can. platformDir is where the platform's policy lies in the repository, or "".
// The objects are judged only if the policy loads and the folder renders. A dependency cycle is an error.
func Check(ctx context.Context, sources policy.Sources, platformDir string, gathered inputs.Gathered) Findings {
	f := Findings{Files: policy.Files(sources)}
	dirs, err := cueload.Folders(sources.Repository, sources.Path)
	f.addErrors(err)
	for _, dir := range dirs {
		if dir != sources.Path && dir != platformDir {
			f.Below = append(f.Below, cueload.Packages(sources.Repository, dir)["policy"]...)
		}
	}
	loaded, policyErr := policy.Load(sources)
	f.addErrors(policyErr)
	_, err = policytest.Find(sources, platformDir)
	f.addErrors(err)
	request := revision.Request{Files: sources.Repository, Path: sources.Path}
	rendered, _, renderErr := gathered.Read(ctx, renderWithoutPolicy, request)
	f.addErrors(renderErr)
	f.rendered = rendered
	if policyErr == nil && renderErr == nil {
		f.evaluate(ctx, loaded, rendered)
	}
	return f
}

func renderWithoutPolicy(_ context.Context, request revision.Request) (rendered revision.Rendered, err error) {
	rendered.Result, err = request.Render(request.Files, request.Path)
	return rendered, err
}

func (f *Findings) addErrors(err error) {
	for _, problem := range revision.Problems(err) {
		if !slices.Contains(f.Errors, problem) {
			f.Errors = append(f.Errors, problem)
		}
	}
}

func (f *Findings) evaluate(ctx context.Context, loaded *policy.Policy, rendered revision.Rendered) {
	rendered.Policy = revision.InProcess{Policy: loaded}
	judgement, err := revision.JudgeOffline(ctx, rendered, time.Now())
	if err != nil {
		f.addErrors(err)
		return
	}
	f.Objects = len(judgement.Objects)
	f.Denied = judgement.Denied
	// A sync warns only of unmatched groups and domains in its own folder, so add all else that is unmatched.
	// These warnings go before the warnings about objects.
	var unmatched []string
	for _, problem := range loaded.Unmatched(judgement.Input, judgement.Result) {
		unmatched = append(unmatched, problem.String())
	}
	f.Warnings = slices.Insert(judgement.Warnings, len(judgement.Result.Warnings), unmatched...)
	f.addErrors(judgement.CheckOrder())
}
