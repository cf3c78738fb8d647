package reconcile

import (
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// commitMarks is what this loop has told the forge.
type commitMarks struct {
	last notice.CommitStatus
	// render is the digest of what the last commit renders, or "" if that does not tell all that the commit changes.
	render string
	// pending are earlier commits that have no result yet and render the same as the last. They get its result.
	pending []string
}

const maxPendingCommits = 20

// notify tells the channels of a new state, and the forge of a commit's.
func (l *loop) notify() {
	if l.Notifier == nil || l.mode == deleting || l.chooser.isUnfetched {
		return
	}
	if len(l.Channels) > 0 {
		message, announced, isNews := notice.Announce(l.state.Announced, l.state.Status, l.state.History, l.fetchedCommits()...)
		l.state.Announced = announced
		for _, channel := range l.Channels {
			if isNews {
				l.Notifier.Send(channel, message)
			}
		}
	}
	if l.Forge != nil {
		l.markCommit()
	}
}

func (l *loop) fetchedCommits() (commits []history.Entry) {
	for _, found := range []*candidate{l.intake.newest, l.chooser.other.found} {
		if found != nil && found.sourceErr == nil {
			commits = append(commits, history.Entry{Revision: found.revision.Name(), Author: found.revision.Author, Subject: found.revision.Subject})
		}
	}
	return commits
}

// awaitedDescendant returns a Sync below this one that has yet to be Ready at a revision.
func (l *loop) awaitedDescendant(revision string) (object.Owner, bool) {
	for _, each := range l.Host.Descendants() {
		if each.ReadyAt != revision && !each.HasOwnLock {
			return each.Sync, true
		}
	}
	return object.Owner{}, false
}

func (l *loop) markCommit() {
	name, state, description := notice.StateOfCommit(l.state.Status)
	if state == notice.Success {
		// The children see a commit only after their parent has, so it is not green yet.
		if child, isAwaited := l.awaitedDescendant(name); isAwaited {
			state, description = notice.Pending, "the Sync "+child.String()+" is not Ready at this commit yet"
		}
	}
	next := notice.CommitStatus{Sync: l.Sync, Commit: source.CommitOfName(name), State: state, Description: description}
	marks := &l.commitMarks
	if next.Commit == "" || (next.Commit == marks.last.Commit && next.State == marks.last.State) {
		return
	}
	if marks.last.State == notice.Pending && marks.last.Commit != next.Commit {
		marks.pending = append(marks.pending[max(0, len(marks.pending)-maxPendingCommits):], marks.last.Commit)
	}
	render := l.renderOfCommit(name)
	switch {
	case render == "" || render != marks.render:
		// The later commit may be the fix, so its result says nothing of the earlier ones.
		l.markPending(next.Commit, notice.Pending, "it has no result, since "+status.ShortRevision(name)+" took its place")
	case state != notice.Pending:
		l.markPending(next.Commit, state, description)
	}
	marks.last, marks.render = next, render
	l.Notifier.Mark(*l.Forge, next)
}

// renderOfCommit returns the digest of a revision's render, if that is enforced and no child reads the same commits.
func (l *loop) renderOfCommit(name string) string {
	if name != l.state.Status.Revision || len(l.Host.Descendants()) > 0 {
		return ""
	}
	return l.state.Record.Accepted.RenderDigest
}

// markPending gives each earlier commit that has no result its last mark.
func (l *loop) markPending(except string, state notice.CommitState, description string) {
	for _, commit := range l.commitMarks.pending {
		if commit != except {
			l.Notifier.Mark(*l.Forge, notice.CommitStatus{Sync: l.Sync, Commit: commit, State: state, Description: description})
		}
	}
	l.commitMarks.pending = nil
}
