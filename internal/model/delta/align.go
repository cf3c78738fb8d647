package delta

import (
	"fmt"
	"slices"
	"strings"

	gitdiff "github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// contextLines is how many unchanged lines or items are shown above and below a change.
const contextLines = 2

// linePair holds a line's index on each side. The index is -1 on a side that lacks the line.
type linePair struct{ before, after int }

func (p linePair) differs() bool { return p.before < 0 || p.after < 0 }

// align matches the lines of two texts, as a unified diff does.
func align(before, after []string) (pairs []linePair) {
	beforeIndex, afterIndex := 0, 0
	for _, run := range gitdiff.Do(strings.Join(before, "\n")+"\n", strings.Join(after, "\n")+"\n") {
		for range strings.Count(run.Text, "\n") {
			next := linePair{before: -1, after: -1}
			if run.Type != diffmatchpatch.DiffInsert {
				next.before = beforeIndex
				beforeIndex++
			}
			if run.Type != diffmatchpatch.DiffDelete {
				next.after = afterIndex
				afterIndex++
			}
			pairs = append(pairs, next)
		}
	}
	return pairs
}

// withContext returns the lines that differ, and those near them. It returns nil if no line differs.
func withContext(pairs []linePair, removed, added func(int) []Line) (lines []Line) {
	if !slices.ContainsFunc(pairs, linePair.differs) {
		return nil
	}
	skipped := 0
	noteSkipped := func() {
		if skipped > 0 {
			lines = append(lines, Line{Op: Kept, Text: fmt.Sprintf("(%d unchanged)", skipped)})
			skipped = 0
		}
	}
	for i, p := range pairs {
		nearby := pairs[max(0, i-contextLines):min(len(pairs), i+contextLines+1)]
		if !slices.ContainsFunc(nearby, linePair.differs) {
			skipped++
			continue
		}
		noteSkipped()
		switch {
		case p.after < 0:
			lines = append(lines, removed(p.before)...)
		case p.before < 0:
			lines = append(lines, added(p.after)...)
		default:
			for _, line := range added(p.after) {
				lines = append(lines, Line{Op: Kept, Text: line.Text})
			}
		}
	}
	noteSkipped()
	return lines
}
