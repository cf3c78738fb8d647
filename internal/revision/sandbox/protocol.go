package sandbox

import (
	"errors"
	"io/fs"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// greeting is the child's first message. The child then gets a job, and sends messages until one holds the result.
// After that it may get another job.
const greeting = "gitops-ops sandbox"

// job tells a child to render Path and load its policy. If Input is set, the child evaluates that policy instead.
type job struct {
	Path        string
	HasPlatform bool
	HasResolver bool
	Settings    renderdata.Settings
	Reuse       *packedReuse
	Input       *policydata.Input
	// OmitTables says that the parent has this policy's tables.
	OmitTables bool
}

// childMessage is a message from the child, with exactly one field set. The parent sends a response to each Query.
type childMessage struct {
	Phase  phase
	Query  *query
	Result *jobResult
}

// jobResult is the result of a job.
type jobResult struct {
	Problems object.Problems
	Rendered render.Result
	Digest   string
	Windows  []window.Window
	Judged   policydata.Result
}

// phase says what a child is doing, for error messages.
type phase uint8

const (
	rendering phase = iota + 1
	loadingPolicy
	evaluatingPolicy
)

func (p phase) String() string {
	switch p {
	case loadingPolicy:
		return "loading policy"
	case evaluatingPolicy:
		return "evaluating policy"
	}
	return "rendering"
}

type operation uint8

const (
	opOpen operation = iota
	opStat
	opLstat
	opReadDir
	opListFiles
	opReadFile
	opReadLink
	// The remaining operations are calls on the parent's render.Resolver.
	opDecrypt
	opChart
	opCapabilities
	opMount
	opReleaseState
	opLookup
)

// query is a call that the child makes on the repository's files, the platform's files or the Resolver.
type query struct {
	Platform  bool
	Operation operation
	Name      string
	Content   string
	Chart     renderdata.ChartReference
	Release   renderdata.ReleaseQuery
	Lookup    renderdata.Lookup
}

// response is the parent's result for a query.
type response struct {
	Err  *wireError
	Info fileInfo
	// Entries have only their names and types.
	Entries []fileInfo
	Content []byte
	Target  string

	Chart        renderdata.Chart
	Capabilities helm.Capabilities
	Mounted      render.Mounted
	State        renderdata.ReleaseState
	Found        map[string]any
}

type fileInfo struct {
	Base   string
	Length int64
	Bits   fs.FileMode
}

// wireError is one link of an error chain, in a form that can be sent. The whole chain is kept, since messages for
// users quote the cause inside an fs.PathError.
type wireError struct {
	Text                          string
	NotExist, Permission, Invalid bool
	Ignored                       bool
	// Op is set for an fs.PathError.
	Op, Path string
	Cause    *wireError
}

func toWireError(err error) *wireError {
	if err == nil {
		return nil
	}
	e := &wireError{
		Text:       err.Error(),
		Cause:      toWireError(errors.Unwrap(err)),
		NotExist:   errors.Is(err, fs.ErrNotExist),
		Permission: errors.Is(err, fs.ErrPermission),
		Invalid:    errors.Is(err, fs.ErrInvalid),
		Ignored:    errors.Is(err, object.ErrIgnored),
	}
	if pathError, ok := err.(*fs.PathError); ok { //nolint:errorlint // this link alone
		e.Op, e.Path = pathError.Op, pathError.Path
	}
	return e
}

func (e *wireError) toError() error {
	switch {
	case e == nil:
		return nil
	case e.Op != "":
		return &fs.PathError{Op: e.Op, Path: e.Path, Err: e.Cause.toError()}
	}
	return e
}

func (e *wireError) Error() string { return e.Text }
func (e *wireError) Unwrap() error { return e.Cause.toError() }

func (e *wireError) Is(target error) bool {
	switch target {
	case fs.ErrNotExist:
		return e.NotExist
	case fs.ErrPermission:
		return e.Permission
	case fs.ErrInvalid:
		return e.Invalid
	case object.ErrIgnored:
		return e.Ignored
	}
	return false
}
