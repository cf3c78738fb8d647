package reconcile

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/source"
)

// commitMarks is what this loop has told the forge.
type commitMarks struct {
	last notice.CommitStatus
	// pending are earlier commits that a later one replaced before they had a result. They get that one's.
	pending []string
}

const maxPendingCommits = 20

// notify tells the channels of a new state, and the forge of a commit's.
func (l *loop) notify() {
	if l.Notifier == nil || l.mode == deleting || l.chooser.isUnfetched {
		return
	}
	if len(l.Channels) > 0 {
		message, announced, isNews := notice.Announce(l.state.Announced, l.state.Status, l.state.History)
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

func (l *loop) markCommit() {
	name, state, description := notice.StateOfCommit(l.state.Status)
	next := notice.CommitStatus{Sync: l.Sync, Commit: source.CommitOfName(name), State: state, Description: description}
	marks := &l.commitMarks
	if next.Commit == "" || (next.Commit == marks.last.Commit && next.State == marks.last.State) {
		return
	}
	if marks.last.State == notice.Pending && !slices.Contains(marks.pending, marks.last.Commit) {
		marks.pending = append(marks.pending[max(0, len(marks.pending)-maxPendingCommits):], marks.last.Commit)
	}
	marks.last = next
	l.Notifier.Mark(*l.Forge, next)
	if state == notice.Pending {
		return
	}
	for _, commit := range marks.pending {
		if commit != next.Commit {
			description := "a later commit took its place: " + description
			l.Notifier.Mark(*l.Forge, notice.CommitStatus{Sync: l.Sync, Commit: commit, State: state, Description: description})
		}
	}
	marks.pending = nil
}
