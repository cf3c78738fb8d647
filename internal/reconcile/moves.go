package reconcile

import (
	"context"

	"github.com/gitops-ops/gitops-ops/internal/apply"
	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// moveRunner runs the groups' moves. Their concurrency has no limit, so that a member that hangs starves no other.
type moveRunner struct {
	sessions plan.Sessions
	running  int
	results  chan apply.MoveResult
	// policy is the accepted revision's policy. It is nil until this process has loaded it.
	policy revision.Policy
}

// startMoves starts the decided moves. It skips a move that needs the record to be saved first, if that save fails.
func (l *loop) startMoves(ctx, workCtx context.Context) error {
	for _, move := range l.nextActions.Moves {
		if l.mustSaveBefore(move) {
			if err := l.checkpoint(ctx, needsSavedEntries(move)); err != nil {
				return err
			}
		}
		if ctx.Err() != nil || l.mustSaveBefore(move) {
			continue
		}
		l.startMove(workCtx, move)
	}
	return nil
}

// mustSaveBefore reports whether the record has unsaved changes that must be stored before a move starts.
func (l *loop) mustSaveBefore(move plan.Move) bool {
	if move.IsReadOnly() {
		return false // the move changes nothing
	}
	if l.recorder.unrecorded || l.recorder.headChanged {
		return true
	}
	return needsSavedEntries(move) && l.recorder.entriesChanged
}

func needsSavedEntries(move plan.Move) bool { return move.Action != nil && move.Action.AfterRecord }

func (l *loop) startMove(workCtx context.Context, move plan.Move) {
	worker, err := l.workerFor(move.Action)
	if err != nil {
		l.emit(status.Warn(err.Error()))
		return
	}
	l.moves.running++
	if move.Action != nil && !move.IsReadOnly() {
		l.actions.running++
		l.attempts.Start(*move.Action)
	}
	l.moves.sessions.Of(move.Group).Start(move.Move)
	go func() {
		result := worker.Move(workCtx, move)
		select {
		case l.moves.results <- result:
		case <-l.ended:
		}
	}()
}

func (l *loop) handleMoveResult(result apply.MoveResult) {
	l.moves.running--
	session := l.moves.sessions.Of(result.Group)
	if result.Interrupted {
		session.Cancel(result.Move.Move)
	} else {
		session.Finish(result.Move.Move, result.Answer, l.Clock.Now())
	}
	event, hasEvent := result.Event()
	if hasEvent && result.Answer.Outcome == call.Yes {
		l.emit(event)
	}
	if result.Write != nil {
		l.handleActionResult(result.Write)
	}
}

// bindCalls has policy work out the checks and hooks of the members that git does not name.
// It reports whether there were any such members.
func (l *loop) bindCalls(ctx context.Context) bool {
	bindings := l.nextActions.Unbound
	if len(bindings) == 0 || l.moves.policy == nil {
		return false
	}
	result, err := l.moves.policy.Evaluate(ctx, policydata.Input{Bindings: bindings})
	if err != nil {
		result.Bound = make([]policydata.Calls, len(bindings))
		for i := range result.Bound {
			result.Bound[i].Broken = "its checks could not be evaluated: " + err.Error()
		}
	}
	l.moves.sessions.Bind(bindings, result.Bound)
	return true
}

// lacksPolicy reports whether a group may need calls that only the accepted revision's policy can give.
func (l *loop) lacksPolicy() bool {
	for _, group := range l.state.Record.Accepted.Settings.Groups {
		if group.Varies && l.moves.policy == nil {
			return true
		}
	}
	return false
}
