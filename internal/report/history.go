package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// History formats entries, newest first. Only with showsEdits does it say how each object changed.
func (s Style) History(entries history.History, zone *time.Location, showsEdits bool) string {
	var text strings.Builder
	at := func(t time.Time) string { return t.In(zone).Format("2006-01-02 15:04:05 MST") }
	detail := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-9s %s\n", label, indented(value, "            "))
		}
	}
	for i, entry := range slices.Backward(entries) {
		fmt.Fprintln(&text, s.colorFirstWord(oneLine(fmt.Sprintf("%s %s", entry.Outcome, entry.Revision))))
		detail("commit", entry.DescribeCommit())
		if !entry.WasAccepted() || entry.AcceptedAt.Sub(entry.TriedAt) >= time.Second {
			detail("seen", at(entry.TriedAt))
		}
		if entry.WasAccepted() {
			detail("accepted", at(entry.AcceptedAt))
		}
		if !entry.ReadyAt.IsZero() {
			detail("ready", at(entry.ReadyAt))
		}
		if entry.LastRevision != "" && entry.LastRevision != entry.Revision {
			detail("later", entry.LastRevision+" changed nothing, and was healthy too")
		}
		detail("reason", entry.Reason)
		if entry.Outcome == history.Ready && !entry.WasHealthy {
			detail("note", "some object was skipped or was not healthy, so a rollback passes over this revision")
		}
		if entry.Diff.Total() > 0 {
			detail("changes", entry.Diff.Summary())
			writeChanges(&text, entry.Diff, changeList{indent: "    ", showsEdits: showsEdits, isAccepted: entry.WasAccepted()})
		}
		if entry.DroppedEvents > 0 {
			fmt.Fprintf(&text, "  (%s not kept)\n", status.Count(entry.DroppedEvents, "earlier event"))
		}
		for _, event := range entry.Events {
			line := at(event.At) + "  " + event.Message
			if event.Repeats > 0 {
				line += fmt.Sprintf(" (%d more, the last at %s)", event.Repeats, at(event.LastAt))
			}
			fmt.Fprintln(&text, " ", oneLine(line))
		}
		if i > 0 {
			fmt.Fprintln(&text)
		}
	}
	return text.String()
}

// Diff formats what a revision changes, as a sync has recorded it.
func (s Style) Diff(title string, diff history.Diff) string {
	var text strings.Builder
	fmt.Fprintln(&text, oneLine(title+": "+diff.Summary()))
	writeChanges(&text, diff, changeList{indent: "  ", showsEdits: true})
	return text.String()
}

// changeList says how to list a diff's changes.
type changeList struct {
	indent     string
	showsEdits bool
	// isAccepted says that the sync has acted on the diff.
	isAccepted bool
}

func writeChanges(text *strings.Builder, diff history.Diff, list changeList) {
	const mostWithoutEdits = 10
	changes, indent := diff.Changes, list.indent
	if !list.showsEdits {
		changes = changes[:min(len(changes), mostWithoutEdits)]
	}
	listed := 0
	for _, change := range changes {
		listed++
		line := string(change.Action) + " " + change.Object.String()
		if change.Restarts {
			line += ", which restarts"
		}
		if list.isAccepted && change.IsLeftInPlace() {
			line += " from git; this revision has not deleted it"
		}
		fmt.Fprintln(text, indent+oneLine(line))
		if !list.showsEdits {
			continue
		}
		for _, edit := range change.Edits {
			if edit.Path != "" {
				fmt.Fprintln(text, indent+"  "+oneLine(edit.Path))
			}
			for _, each := range edit.Lines {
				fmt.Fprintln(text, indent+"    "+oneLine(string(each.Op)+" "+each.Text))
			}
		}
		if change.IsCut {
			fmt.Fprintln(text, indent+"  (too long to keep; `gitops-ops diff` shows it)")
		}
	}
	if more := diff.Total() - listed; more > 0 {
		fmt.Fprintf(text, "%sand %d more\n", indent, more)
	}
}
