package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// diffListing is the edits of one object, or of one effect of the policy.
type diffListing struct {
	// label is our own text. subject is the user's, and must be escaped.
	label, subject, position string
	edits                    []delta.Edit
}

// maxNamedSubjects is how many subjects an effect's title names.
const maxNamedSubjects = 5

func listingsOf(s review.Sync) (all []diffListing) {
	for _, change := range s.Changes {
		all = append(all, diffListing{string(change.Action), titleOf(change), change.Position.String(), change.Edits})
	}
	for _, effect := range s.Effects {
		subject := strings.Join(effect.Subjects[:min(maxNamedSubjects, len(effect.Subjects))], ", ")
		if more := len(effect.Subjects) - maxNamedSubjects; more > 0 {
			subject += " and " + status.Count(more, "other")
		}
		all = append(all, diffListing{"policy for", subject, "", effect.Edits})
	}
	for _, drift := range s.Drift {
		all = append(all, diffListing{"drift of", titleOf(drift), drift.Position.String(), drift.Edits})
	}
	return slices.DeleteFunc(all, func(l diffListing) bool { return len(l.edits) == 0 })
}

// lines returns the edits in the form of a unified diff. Each line begins with our own marker, never with user text.
func (l diffListing) lines() (lines []string) {
	for _, edit := range l.edits {
		if edit.Path != "" {
			lines = append(lines, "@@ "+oneLine(edit.Path)+" @@")
		}
		for _, line := range edit.Lines {
			text := string(line.Op) + " " + strings.ReplaceAll(line.Text, "\t", "⇥   ")
			if line.Note != "" {
				text += "  # " + line.Note
			}
			lines = append(lines, strings.TrimRight(oneLine(text), " "))
		}
	}
	return lines
}

var (
	severityColors = map[severity]string{normal: bold, warning: bold + ";" + yellow, critical: bold + ";" + red}
	lineColors     = map[byte]string{'+': green, '-': red, '!': yellow, '@': cyan}
)

func (s Style) color(code, text string) string {
	if !s.Color || code == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Review formats a report for a terminal.
func (s Style) Review(r review.Report) string {
	var text strings.Builder
	fmt.Fprintln(&text, oneLine(describeSides(r)))
	listed, rest := foldUnchanged(r.Syncs)
	for _, sync := range listed {
		totals, highest := summarize(sync)
		fmt.Fprintf(&text, "%s: %s\n", oneLine(nameOf(sync)), s.color(severityColors[highest], totals))
	}
	if rest != "" {
		fmt.Fprintln(&text, rest)
	}
	for _, sync := range r.Syncs {
		sections := sectionsOf(sync)
		hasContent := sync.Differs() || len(sections) > 0
		if len(r.Syncs) > 1 && hasContent {
			s.writeHeading(&text, bold+";"+underline, "=== "+oneLine(nameOf(sync)))
		}
		for _, section := range sections {
			s.writeHeading(&text, severityColors[section.severity], section.title)
			for _, item := range section.items {
				fmt.Fprintf(&text, "  %s\n", indented(item, "    "))
			}
		}
		s.writePlan(&text, sync)
		s.writeDiffs(&text, sync)
	}
	return text.String()
}

func (s Style) writeHeading(text *strings.Builder, color, title string) {
	fmt.Fprintf(text, "\n%s\n", s.color(color, title))
}

func (s Style) writePlan(text *strings.Builder, sync review.Sync) {
	if len(sync.Steps) == 0 {
		return
	}
	s.writeHeading(text, bold, "Plan")
	for i, round := range describeRounds(sync.Steps) {
		number := fmt.Sprintf("%d.", i+1)
		fmt.Fprintf(text, "  %-3s %s\n", number, strings.Join(mapStrings(round, oneLine), "\n      "))
	}
}

func (s Style) writeDiffs(text *strings.Builder, sync review.Sync) {
	for _, listing := range listingsOf(sync) {
		title := listing.label + " " + listing.subject
		if listing.position != "" {
			title += " (" + listing.position + ")"
		}
		s.writeHeading(text, bold, oneLine(title))
		for _, line := range listing.lines() {
			marker := (line + " ")[0] // the line may be empty
			fmt.Fprintln(text, s.color(lineColors[marker], line))
		}
	}
}
