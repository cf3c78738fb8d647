package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// answerPreview tells the `rollback` command what going back would do. Only this process can: it has the cache, the
// variables and the keys.
func (l *loop) answerPreview(ctx context.Context, now time.Time) error {
	request := l.requests.Preview
	if request.Token == l.state.Preview.Token {
		l.previewFetch.stop()
		return nil
	}
	if request.Token == "" {
		l.state.Preview = history.Preview{}
		return nil
	}
	if l.previewFetch.wanted != request.Revision {
		l.previewFetch.stop()
		l.startSideFetch(ctx, &l.previewFetch, request.Revision, true, now)
	}
	l.previewFetch.poll()
	found := l.previewFetch.found
	if found == nil {
		return nil
	}
	preview, err := l.previewRollback(ctx, found)
	if err != nil {
		preview.Lacks = status.Abridge(err.Error())
	}
	preview.Token = request.Token
	l.state.Preview = preview
	l.previewFetch.stop()
	return l.checkpoint(ctx, false)
}

func (l *loop) previewRollback(ctx context.Context, found *candidate) (preview history.Preview, err error) {
	if err := cmp.Or(found.sourceErr, found.renderErr); err != nil {
		return preview, err
	}
	for _, wait := range found.rendered.Waits {
		if wait.Cause != renderdata.IsSuspended && wait.Cause != renderdata.LacksDependency {
			return preview, errors.New(wait.String())
		}
	}
	judgement, diff, err := l.judgeAndCompare(ctx, found)
	if err != nil {
		return preview, err
	}
	preview.Diff = diff
	for _, violation := range judgement.Denied {
		preview.Denials = append(preview.Denials, status.Abridge(violation.String()))
	}
	preview.Denials = truncateWarnings(preview.Denials)
	if target, isKnown := l.state.History.Find(found.revision.Name()); isKnown {
		preview.Tasks = l.state.Record.TasksSince(target.Sequence, object.ID{})
	}
	return preview, nil
}

// checkRollbackTarget keeps whoever can write a request from having any commit of the repository applied.
// A parent cannot tell, since a commit that changed only its children is not in its own history.
func (l *loop) checkRollbackTarget(revision string) error {
	_, isKnown := l.state.History.Find(revision)
	if isKnown || revision == l.presentRevision() || len(l.children()) > 0 {
		return nil
	}
	return errors.New(revision + " is not in the sync's history")
}
