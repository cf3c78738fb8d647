// Package report takes statuses, progress events and diff reports, and returns text and Markdown for people.
// It escapes whatever it is given, so no input can control a terminal.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Clean escapes every control character but the newline.
func Clean(text string) string {
	return escapeUnsafe(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// CleanJSON is Clean for a JSON document, whose meaning it keeps.
// JSON's own escapes leave out DEL and the controls above it.
func CleanJSON(text string) string {
	return escapeUnsafe(text, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// escapeUnsafe escapes control characters, and the marks that force a writing direction. Right-to-left letters stay.
func escapeUnsafe(text string, escape func(rune) string) string {
	unsafe := func(r rune) bool {
		return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == unicode.ReplacementChar)
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var clean strings.Builder
	for _, r := range text {
		if unsafe(r) {
			clean.WriteString(escape(r))
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

func oneLine(text string) string { return strings.ReplaceAll(Clean(text), "\n", " ") }

// indented cleans a text and indents all lines but the first, so that they cannot be mistaken for our own output.
func indented(text, indent string) string {
	return strings.ReplaceAll(Clean(strings.TrimSpace(text)), "\n", "\n"+indent)
}

// Style says whether to use colour.
type Style struct{ Color bool }

// ANSI codes.
const (
	bold      = "1"
	underline = "4"
	red       = "31"
	green     = "32"
	yellow    = "33"
	cyan      = "36"
)

var colors = map[string]string{
	string(status.Ready):       green,
	string(status.Reconciling): cyan,
	string(status.Stalled):     red,
	string(status.Suspended):   yellow,
	string(status.Failed):      red,
	string(status.Held):        yellow,
	string(status.Waiting):     cyan,
	string(status.Blocked):     yellow,
	string(history.Failed):     red,
	string(history.Invalid):    red,
	string(history.Denied):     red,
	string(history.RolledBack): yellow,
	"warning:":                 yellow,
}

// colorFirstWord colours the first word of a clean line, if it is a phase or a state.
func (s Style) colorFirstWord(line string) string {
	rest := strings.TrimLeft(line, " ")
	word, _, _ := strings.Cut(rest, " ")
	color, known := colors[word]
	if !s.Color || !known {
		return line
	}
	return line[:len(line)-len(rest)] + "\x1b[" + color + "m" + word + "\x1b[0m" + rest[len(word):]
}

func age(since, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(since))) }

func headline(current status.Status) string {
	line := fmt.Sprintf("%s %s", current.Phase, current.Name)
	if current.Revision != "" {
		line += " at " + current.Revision
	}
	isIdle := current.Phase == status.Ready || current.Phase == status.Suspended
	if isIdle || current.Objects == 0 || len(current.LostQuorums()) > 0 {
		return oneLine(line + ": " + current.Headline(current.Message))
	}
	progress := fmt.Sprintf("%d of %d objects healthy; %s", current.Healthy, current.Objects, current.Message)
	return oneLine(line + ": " + current.Headline(progress))
}

func positionSuffix(step status.Step) string {
	if step.Position.File == "" || strings.HasSuffix(step.ID.String(), step.Position.String()) {
		return ""
	}
	return " (" + step.Position.String() + ")"
}

// Status formats one sync in full.
func (s Style) Status(current status.Status, now time.Time) string {
	var text strings.Builder
	fmt.Fprintln(&text, s.colorFirstWord(headline(current)))
	writeDetails(&text, current)
	for _, step := range current.Steps {
		head := fmt.Sprintf("%s %s%s", step.State, step.ID, positionSuffix(step))
		if !step.Since.IsZero() {
			head += ", for " + age(step.Since, now)
		}
		fmt.Fprintf(&text, "%s\n  %s\n", s.colorFirstWord(oneLine(head)), indented(step.Reason, "  "))
		isWindow := step.ID.Kind == status.WindowStep || step.ID.Kind == status.RevisionStep
		switch {
		case current.RunBy == "" && isNewlyApproved(current, step):
			fmt.Fprintln(&text, "  it is approved, and goes on when the sync runs again")
		case step.State == status.Held || isWindow:
			fmt.Fprintf(&text, "  to approve it: %s\n", oneLine(current.ApproveCommand(step)))
		}
	}
	if current.MoreSteps > 0 {
		fmt.Fprintf(&text, "and %d more\n", current.MoreSteps)
	}
	for _, message := range current.Warnings {
		fmt.Fprintln(&text, s.colorFirstWord("warning: "+indented(message, "  ")))
	}
	return text.String()
}

// isNewlyApproved reports whether someone has approved a step since it began to wait.
func isNewlyApproved(current status.Status, step status.Step) bool {
	revision := current.Revision
	if step.ID.Kind.PrecedesAcceptance() {
		revision = current.LastAttemptedRevision
	}
	return slices.ContainsFunc(current.Approvals, func(approval status.Approval) bool {
		return approval.Step == step.ID && approval.Revision.Name == revision && approval.At.After(step.Since)
	})
}

// writeDetails writes the labelled lines under a status's headline.
func writeDetails(text *strings.Builder, current status.Status) {
	detail := func(label, value string) {
		if value != "" {
			fmt.Fprintf(text, "  %-14s %s\n", label, oneLine(value))
		}
	}
	if current.Source != "" {
		detail("source", current.Source+", path "+current.Path)
	}
	if current.LastAttemptedRevision != current.Revision {
		detail("not accepted", current.LastAttemptedRevision)
	}
	if current.LastAppliedRevision != current.Revision {
		detail("last healthy", current.LastAppliedRevision)
	}
	if current.Lock.Cause == status.Promoted {
		detail("promotion", current.Lock.Reason)
	}
	detail("run by", current.RunBy)
	for _, domain := range current.Trust {
		detail("trust", describeStage(domain, current.Steps))
		for _, root := range domain.Roots {
			label := "root"
			if root.Old {
				label = "old root"
			}
			expiry := root.NotAfter.UTC().Format(time.DateOnly)
			detail("  "+label, fmt.Sprintf("%q (%.8s), until %s", root.Subject, root.Fingerprint, expiry))
		}
	}
	for _, approval := range current.Approvals {
		revision := approval.Revision.Name
		if revision == current.Revision || revision == current.LastAttemptedRevision {
			detail("approved",
				approval.Step.String()+" for "+status.ShortRevision(revision)+" by "+approval.By+": "+approval.Reason)
		}
	}
}

func describeStage(domain status.Trust, steps []status.Step) string {
	text := domain.Name + ": " + string(domain.Stage)
	for _, step := range steps {
		// Until the old roots may go, no pod is to blame for having them.
		if step.ID == status.RetireStep.ID(domain.Name) && domain.Stage == status.Retire {
			return text + ", which waits for " + step.WaitsFor
		}
	}
	if len(domain.HeldBy) > 0 {
		text += ", held up by " + strings.Join(domain.HeldBy, ", ")
	}
	if domain.MoreHolders > 0 {
		text += fmt.Sprintf(" and %d more", domain.MoreHolders)
	}
	return text
}

// Table formats several syncs, one to a line.
func Table(statuses []status.Status) string { return formatTable(statuses, false) }

// TableWithNamespaces is Table for the syncs of several namespaces.
func TableWithNamespaces(statuses []status.Status) string { return formatTable(statuses, true) }

func formatTable(statuses []status.Status, showsNamespace bool) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	if showsNamespace {
		fmt.Fprint(table, "NAMESPACE\t")
	}
	fmt.Fprintln(table, "NAME\tPHASE\tHEALTHY\tRUNNING\tREVISION\tMESSAGE")
	for _, current := range statuses {
		running := "no"
		if current.RunBy != "" {
			running = "yes"
		}
		if showsNamespace {
			fmt.Fprint(table, oneLine(current.Namespace), "\t")
		}
		fmt.Fprintf(table, "%s\t%s\t%d/%d\t%s\t%s\t%s\n",
			oneLine(current.Name), oneLine(string(current.Phase)), current.Healthy, current.Objects,
			running, oneLine(cmp.Or(current.Revision, "none")), oneLine(current.Headline(messageWithCause(current))))
	}
	_ = table.Flush() // writing to a strings.Builder cannot fail
	return text.String()
}

// maxCauseColumns keeps a row of the table short. The sync's own status has the whole text.
const maxCauseColumns = 100

// messageWithCause adds the first step that needs a person to the counts of steps.
func messageWithCause(current status.Status) string {
	index := slices.IndexFunc(current.Steps, status.Step.NeedsPerson)
	if index < 0 || current.Phase == status.Suspended {
		return current.Message
	}
	step := current.Steps[index]
	return current.Message + "; " + truncate(oneLine(step.ID.String()+": "+step.Reason), maxCauseColumns)
}
