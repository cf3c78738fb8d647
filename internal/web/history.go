package web

import (
	"net/url"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
)

type historyData struct {
	Header  syncHeader
	Entries []entryRow
}

type entryRow struct {
	history.Entry
	Commit    link
	Changes   diffData
	IsInForce bool
	// GoBack is the address of a rollback to this revision, if that is offered.
	GoBack string
}

func historyView(r *request) page {
	known := r.known
	data := historyData{Header: r.header("/history")}
	inForce, _ := known.History.InForce()
	mayGoBack := r.may(rightOnSync("rollback", known.Sync))
	for _, entry := range slices.Backward(known.History) {
		row := entryRow{Entry: entry, Commit: revisionLink(known, entry.Revision), Changes: r.diffOf(known, entry.Diff)}
		row.Changes.IsAccepted = entry.WasAccepted()
		row.IsInForce = entry.WasAccepted() && entry.AcceptedAt.Equal(inForce.AcceptedAt) && entry.Sequence == inForce.Sequence
		if mayGoBack && entry.WasHealthy && entry.Revision != inForce.Revision {
			row.GoBack = data.Header.Address + "/do/rollback?to=" + url.QueryEscape(entry.Revision)
		}
		data.Entries = append(data.Entries, row)
	}
	return r.syncPage("history", "History", data)
}

// diffData is a diff as one user may see it.
type diffData struct {
	Summary string
	Changes []changeRow
	// More counts the changes that were not kept.
	More int
	// IsAccepted says that the sync has acted on the diff.
	IsAccepted bool
}

type changeRow struct {
	history.Change
	IsHidden bool
	Lines    []lineRow
}

// lineRow is a field's path, or a line below it.
type lineRow struct{ Class, Mark, Text, Note string }

var lineClasses = map[delta.Op]string{delta.Added: "added", delta.Removed: "removed", delta.Changed: "changed", delta.Kept: "kept"}

func (r *request) diffOf(known *control.Known, diff history.Diff) diffData {
	data := diffData{Summary: diff.Summary(), More: max(0, diff.Total()-len(diff.Changes))}
	for _, change := range diff.Changes {
		row := changeRow{Change: change, IsHidden: len(change.Edits) > 0 && !r.mayRead(known, change.Object)}
		if !row.IsHidden {
			row.Lines = linesOf(change.Edits)
		}
		data.Changes = append(data.Changes, row)
	}
	return data
}

func linesOf(edits []delta.Edit) (lines []lineRow) {
	for _, edit := range edits {
		if edit.Path != "" {
			lines = append(lines, lineRow{Class: "path", Text: visible(edit.Path)})
		}
		for _, line := range edit.Lines {
			lines = append(lines, lineRow{lineClasses[line.Op], string(line.Op), visible(line.Text), visible(line.Note)})
		}
	}
	return lines
}
