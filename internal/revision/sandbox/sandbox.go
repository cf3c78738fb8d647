// Package sandbox runs render and policy in a child process with limits on time and memory, so that a revision that
// runs away or crashes fails alone. It contains accidents, and is no guard against hostile code.
// A revision.Request goes into Runner.Read. Out comes a revision.Rendered, whose policy also runs in a child.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// Limits bound each call of Read or Evaluate. All but Linger must be positive.
type Limits struct {
	// Time is wall-clock time, counted from when the child has started.
	Time time.Duration
	// Memory is in bytes, for each child.
	Memory int64
	// Processes is how many children run at once. Other calls queue, and the wait does not count towards Time.
	Processes int
	// Linger is how long a child that has done a job waits for the same tenant's next job.
	Linger time.Duration
}

func (l Limits) check() error {
	switch {
	case l.Time <= 0:
		return fmt.Errorf("the time limit for rendering (%s) must be positive, not %s", timeFlag, l.Time)
	case l.Memory <= 0:
		return fmt.Errorf("the memory limit for rendering (%s) must be positive, not %d", memoryFlag, l.Memory)
	case l.Memory < 1<<20:
		return fmt.Errorf("the memory limit for rendering (%s) is under 1Mi; write it like 512Mi", memoryFlag)
	case l.Processes <= 0:
		return fmt.Errorf("the number of processes for rendering must be positive, not %d", l.Processes)
	}
	return nil
}

// SoftMemory is the limit to give the garbage collector, so that garbage alone does not reach the hard limit.
func (l Limits) SoftMemory() int64 { return l.Memory / 4 * 3 }

// parentBudget bounds the size of each thing that the parent holds for a child: a file, the policy's files, the result.
func (l Limits) parentBudget() int64 { return l.Memory / 2 }

// Runner starts the children. It is safe for concurrent use.
type Runner struct {
	limits     Limits
	executable string
	slots      *slots
	idle       *idlePool
	tables     tableCache
	tenant     string
}

// New returns a Runner whose children are this program, which must call ServeIfChild.
func New(limits Limits) (*Runner, error) {
	if isChild() { // it would start children without end
		return nil, errors.New("this process was started to render, but did not call sandbox.ServeIfChild")
	}
	if err := limits.check(); err != nil {
		return nil, err
	}
	executable, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program, to render with it: %w", err)
	}
	return &Runner{
		limits:     limits,
		executable: executable,
		slots:      &slots{size: limits.Processes},
		idle:       &idlePool{},
		tables:     newTableCache(),
	}, nil
}

// For returns a Runner that shares r's processes, and whose calls count as one tenant's.
func (r *Runner) For(tenant string) *Runner {
	forTenant := *r
	forTenant.tenant = tenant
	return &forTenant
}

// Read is a revision.Reader. An exceeded limit or a crash is an object.Problems.
func (r *Runner) Read(ctx context.Context, request revision.Request) (revision.Rendered, error) {
	live := &liveFiles{
		repository: request.Files,
		platform:   request.Platform,
		resolver:   request.Resolver,
		budget:     r.limits.parentBudget(),
		recorded:   recordedFiles{},
	}
	task := job{
		Path:        request.Path,
		HasPlatform: request.Platform != nil,
		HasResolver: request.Resolver != nil,
		Settings:    request.Settings,
		Reuse:       packReuse(request.Reuse),
	}
	result, err := r.run(ctx, task, live)
	if err == nil {
		err = packOutlines(result.Rendered.Assembly)
	}
	if err != nil {
		return revision.Rendered{}, err
	}
	if request.Release != nil {
		return revision.Rendered{Result: result.Rendered}, nil
	}
	// Evaluating the policy needs neither the settings nor the outlines.
	task.Settings = renderdata.Settings{}
	task.Reuse = nil
	return revision.Rendered{
		Result:  result.Rendered,
		Windows: result.Windows,
		Policy:  &sandboxedPolicy{runner: r, task: task, files: live.recorded, digest: result.Digest},
	}, nil
}

// sandboxedPolicy is a policy that a child loads anew for each evaluation, from the files as Read saw them.
type sandboxedPolicy struct {
	runner *Runner
	task   job
	files  recordedFiles
	digest string
}

func (p *sandboxedPolicy) Digest() string { return p.digest }

func (p *sandboxedPolicy) Evaluate(ctx context.Context, input policydata.Input) (policydata.Result, error) {
	task := p.task
	task.Input = &input
	known, isKnown := p.runner.tables.get(p.digest)
	task.OmitTables = isKnown
	result, err := p.runner.run(ctx, task, p.files)
	if err != nil {
		return policydata.Result{}, err
	}
	if isKnown {
		known.copyTo(&result.Judged.Settings)
	} else {
		p.runner.tables.add(p.digest, tablesOf(result.Judged.Settings))
	}
	// The child leaves out the content of the objects that policy did not change.
	for i := range min(len(result.Judged.Decisions), len(input.Objects)) {
		if decided := &result.Judged.Decisions[i].Object; decided.Content == nil {
			decided.Content = input.Objects[i].Content
		}
	}
	return result.Judged, nil
}
