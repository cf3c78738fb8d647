package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// CommentLimit is a size in bytes that every forge accepts for one comment.
const CommentLimit = 65000

// priority says what is kept when a report has to be cut. A lower value is kept first.
type priority int

const (
	priorityTotals priority = iota
	priorityDangers
	priorityCautions
	priorityRestarts
	priorityPlan
	priorityLists
	priorityGraph
	priorityDiffs
)

// block is a part of the Markdown that is kept whole, or left out whole.
type block struct {
	text     string
	priority priority
	// headings are those above the block, outermost first.
	headings []*heading
	// noun and name describe the block in the list of what is left out.
	noun, name string
	// fallback, if set, replaces the text of a block that does not fit.
	fallback string
}

type heading struct{ text string }

var severityMarks = map[severity]string{warning: "⚠️ ", critical: "🛑 "}

// Markdown formats a report for a pull request, in at most limit bytes.
// To fit, it leaves out whole objects, starting with their diffs, and names them at the end.
func Markdown(r review.Report, limit int) string {
	var blocks []*block
	listed, rest := foldUnchanged(r.Syncs)
	for _, sync := range listed {
		blocks = append(blocks, totalsBlock(sync))
	}
	if rest != "" {
		blocks = append(blocks, &block{text: "- " + rest + "\n", priority: priorityGraph, noun: "summary line"})
	}
	for _, sync := range r.Syncs {
		title := &heading{}
		if len(r.Syncs) > 1 {
			title.text = "\n### " + inlineCode(oneLine(nameOf(sync))) + "\n"
		}
		blocks = append(blocks, blocksOf(sync, title)...)
	}
	return fitToLimit("## gitops-ops diff\n\n"+escapeProse(describeSides(r))+"\n\n", blocks, limit)
}

// totalsBlock returns a sync's line in the list at the top of the report.
func totalsBlock(s review.Sync) *block {
	totals, highest := summarize(s)
	name := inlineCode(oneLine(nameOf(s)))
	if !s.Differs() {
		return &block{text: "- " + name + ": " + totals + "\n", priority: priorityGraph, noun: "summary line"}
	}
	text := "- " + severityMarks[highest] + name + ": **" + totals + "**\n"
	return &block{text: text, priority: priorityTotals, noun: "summary line"}
}

// blocksOf returns a sync's summary, plan and diffs, under the given title.
func blocksOf(s review.Sync, title *heading) (blocks []*block) {
	headingsFor := func(text string) []*heading { return []*heading{title, {text: "\n#### " + text + "\n\n"}} }
	for _, section := range sectionsOf(s) {
		headings := headingsFor(severityMarks[section.severity] + section.title)
		for _, item := range section.items {
			blocks = append(blocks, itemBlock(item, section.priority, headings))
		}
	}

	planHeadings := headingsFor("Plan")
	for i, round := range describeRounds(s.Steps) {
		blocks = append(blocks, roundBlock(i+1, round, planHeadings))
	}
	if len(s.Graph.Nodes) > 1 {
		text := "\n" + codeBlock("mermaid", drawMermaid(s))
		blocks = append(blocks, &block{text: text, priority: priorityGraph, headings: planHeadings, noun: "graph"})
	}

	diffHeadings := headingsFor("Diff")
	for _, listing := range listingsOf(s) {
		blocks = append(blocks, diffBlock(listing, diffHeadings))
	}
	return blocks
}

func itemBlock(item string, itemPriority priority, headings []*heading) *block {
	if strings.Contains(item, storedData) {
		itemPriority = priorityDangers
	}
	text := "- " + escapeProse(item) + "\n"
	return &block{text: text, priority: itemPriority, headings: headings, noun: "summary line"}
}

func roundBlock(number int, steps []string, headings []*heading) *block {
	body := strings.Join(mapStrings(steps, escapeProse), "<br>")
	text := fmt.Sprintf("%d. %s\n", number, body)
	if len(steps) > maxOpenSteps {
		indent := listIndent(number)
		text = fmt.Sprintf("%d. <details><summary>%d steps</summary>\n\n%s\n\n%s</details>\n\n",
			number, len(steps), indent+body, indent)
	}
	fallback := fmt.Sprintf("%d. %s, left out\n", number, status.Count(len(steps), "step"))
	return &block{text: text, priority: priorityPlan, headings: headings, noun: "round", fallback: fallback}
}

func diffBlock(listing diffListing, headings []*heading) *block {
	lines := listing.lines()
	open := " open"
	isWholeObject := listing.edits[0].Path == ""
	if isWholeObject || len(lines) > maxOpenDiffLines {
		open = ""
	}
	caption := listing.label + " " + htmlCode(listing.subject)
	if listing.position != "" {
		caption += " in " + htmlCode(listing.position)
	}
	text := "<details" + open + "><summary>" + caption + "</summary>\n\n" + codeBlock("diff", lines) + "\n</details>\n"
	return &block{text: text, priority: priorityDiffs, headings: headings, noun: "diff", name: listing.subject}
}

const (
	// Beyond these, a round's steps and an object's diff are folded.
	maxOpenSteps     = 12
	maxOpenDiffLines = 40
	// roomForOmissions is kept free to say what is left out.
	roomForOmissions = 1500
)

// listIndent is what keeps a paragraph inside a numbered item.
func listIndent(number int) string { return strings.Repeat(" ", len(fmt.Sprint(number))+2) }

// fitToLimit keeps as many blocks as there is room for, by priority.
func fitToLimit(top string, blocks []*block, limit int) string {
	if whole := joinBlocks(top, blocks, func(*block) bool { return true }); len(whole) <= limit {
		return whole
	}
	room := limit - len(top) - roomForOmissions
	byPriority := slices.Clone(blocks)
	slices.SortStableFunc(byPriority, func(a, b *block) int {
		if a.priority == priorityDiffs && b.priority == priorityDiffs {
			return len(a.text) - len(b.text) // one CRD would take the room of fifty others
		}
		return int(a.priority - b.priority)
	})
	counted := map[*heading]bool{} // the headings whose size is already taken from the room
	kept := map[*block]bool{}
	var missing []*block
	reserved := 0
	for i, b := range byPriority {
		// The middle priorities take at most half of the remaining room,
		// so that a long list does not crowd out all that follows.
		if i == 0 || b.priority != byPriority[i-1].priority {
			reserved = room / 2
			if b.priority <= priorityDangers || b.priority == priorityDiffs {
				reserved = 0
			}
		}
		headingsSize := 0
		for _, h := range b.headings {
			if !counted[h] {
				headingsSize += len(h.text)
			}
		}
		if headingsSize+len(b.text) > room-reserved {
			missing = append(missing, b)
			if b.fallback == "" || headingsSize+len(b.fallback) > room {
				continue
			}
			b.text = b.fallback
		}
		for _, h := range b.headings {
			counted[h] = true
		}
		room -= headingsSize + len(b.text)
		kept[b] = true
	}
	return joinBlocks(top, blocks, func(b *block) bool { return kept[b] }) + describeOmissions(missing)
}

func joinBlocks(top string, blocks []*block, kept func(*block) bool) string {
	page := []string{top}
	written := map[*heading]bool{}
	for _, b := range blocks {
		if !kept(b) {
			continue
		}
		for _, h := range b.headings {
			if !written[h] {
				page = append(page, h.text)
				written[h] = true
			}
		}
		page = append(page, b.text)
	}
	return strings.Join(page, "")
}

func describeOmissions(missing []*block) string {
	counts := map[string]int{}
	var nouns []string
	names := ""
	for _, b := range missing {
		counts[b.noun]++
		if counts[b.noun] == 1 {
			nouns = append(nouns, b.noun)
		}
		if name := inlineCode(oneLine(b.name)); b.name != "" && len(names)+len(name) < roomForOmissions*2/3 {
			names += ", " + name
		}
	}
	totals := mapStrings(nouns, func(noun string) string { return status.Count(counts[noun], noun) })
	text := "\n---\n\n**Left out, to fit a comment:** " + strings.Join(totals, ", ") + "."
	if names != "" {
		text += " Among the diffs: " + names[2:] + "."
	}
	return text + " The text and JSON forms have it all.\n"
}
