package sandbox

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"runtime/debug"
	"strconv"
	"sync"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// childVariable marks a child, and holds its memory limit. limitsVariable holds the parent's other limits.
const (
	childVariable  = "GITOPS_OPS_SANDBOX"
	limitsVariable = "GITOPS_OPS_SANDBOX_LIMITS"
)

// The pipes are not stdin and stdout, which any library may use.
const (
	fromParentDescriptor = 3 + iota
	toParentDescriptor
)

// The child's exit statuses. The Go runtime uses 2.
const (
	exitDisconnected = 70 + iota
	exitOverMemory
)

func isChild() bool { return os.Getenv(childVariable) != "" }

// ServeIfChild returns at once, unless a Runner started this process. In that case it serves jobs and never returns.
func ServeIfChild() { serveIfChild((*parentConn).runJob) }

func serveIfChild(work func(*parentConn, job) jobResult) {
	if !isChild() {
		return
	}
	memory, err := strconv.ParseInt(os.Getenv(childVariable), 10, 64)
	limitsErr := limit.Flag{}.Set(os.Getenv(limitsVariable))
	exitOnError(errors.Join(err, limitsErr))
	go exitWithParent()
	volunteerForOOMKiller()
	debug.SetMaxStack(int(min(memory/4, math.MaxInt32))) // growing a stack takes half as much again

	p := &parentConn{
		in:  newDecoder(os.NewFile(fromParentDescriptor, "from parent")),
		out: newEncoder(os.NewFile(toParentDescriptor, "to parent")),
	}
	exitOnError(send(p.out, greeting))
	go func() {
		waitUntilSelfOverLimit(context.Background(), memory)
		os.Exit(exitOverMemory)
	}()
	for {
		task, err := receive[job](p.in, math.MaxInt64)
		exitOnError(err)
		result := work(p, task)
		p.sendMessage(childMessage{Result: &result})
	}
}

// exitWithParent exits when stdin closes. The parent writes nothing to that pipe, and it closes however the parent
// ends.
func exitWithParent() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(exitDisconnected)
}

func exitOnError(err error) {
	if err != nil {
		os.Exit(exitDisconnected)
	}
}

// parentConn is the child's end of the pipes to the parent.
type parentConn struct {
	mutex sync.Mutex
	in    *decoder
	out   encoder
}

func (p *parentConn) sendMessage(message childMessage) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	exitOnError(send(p.out, message))
}

func (p *parentConn) sendQuery(q query) response {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	exitOnError(send(p.out, childMessage{Query: &q}))
	resp, err := receive[response](p.in, math.MaxInt64)
	exitOnError(err)
	return resp
}

// runJob renders or evaluates, on files that it reads through the parent.
func (p *parentConn) runJob(task job) jobResult {
	request := revision.Request{Files: remoteFiles{ask: p.sendQuery}, Path: task.Path}
	if task.HasPlatform {
		request.Platform = remoteFiles{ask: p.sendQuery, platform: true}
	}
	if task.Input == nil {
		return p.render(request, task)
	}
	result := p.evaluate(request, *task.Input)
	if task.OmitTables {
		tables{}.copyTo(&result.Judged.Settings)
	}
	return result
}

func (p *parentConn) render(request revision.Request, task job) jobResult {
	request.Settings = task.Settings
	request.Reuse = task.Reuse.unpack()
	if task.HasResolver {
		request.Resolver = remoteResolver(p.sendQuery)
	}
	rendered, err := revision.ReadWithLoader(p.loadPolicy, request)
	// If the result is too large, its objects are the cause, so the error must name this phase.
	p.sendMessage(childMessage{Phase: rendering})
	if err != nil {
		return jobResult{Problems: revision.Problems(err)}
	}
	if rendered.Policy == nil {
		return jobResult{Rendered: rendered.Result}
	}
	return jobResult{Rendered: rendered.Result, Digest: rendered.Policy.Digest(), Windows: rendered.Windows}
}

func (p *parentConn) evaluate(request revision.Request, input policydata.Input) jobResult {
	loaded, err := p.loadPolicy(request.PolicySources())
	if err != nil {
		return jobResult{Problems: revision.Problems(err)}
	}
	p.sendMessage(childMessage{Phase: evaluatingPolicy})
	judged := loaded.Evaluate(input)
	for i, o := range input.Objects {
		if decided := &judged.Decisions[i].Object; object.Identical(decided.Content, o.Content) {
			decided.Content = nil // the parent already has this content
		}
	}
	return jobResult{Judged: judged}
}

func (p *parentConn) loadPolicy(sources policy.Sources) (*policy.Policy, error) {
	p.sendMessage(childMessage{Phase: loadingPolicy})
	return policy.Load(sources)
}
