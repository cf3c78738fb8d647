package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// summarize describes a sync's changes in one line, and returns the highest severity among them.
func summarize(s review.Sync) (text string, highest severity) {
	var parts []string
	add := func(count int, level severity, part string) {
		if count > 0 {
			parts = append(parts, part)
			highest = max(highest, level)
		}
	}
	add(len(s.Errors), critical, status.Count(len(s.Errors), "error"))
	add(len(s.Denials), critical, status.Count(len(s.Denials), "denial"))
	for _, action := range review.Actions {
		changes := changesOf(s, action)
		part := fmt.Sprintf("%d %s", len(changes), action)
		level := severityOf(action)
		if stored := countStoredData(changes); stored > 0 {
			part = fmt.Sprintf("%s (%d with stored data)", part, stored)
			level = critical
		}
		add(len(changes), level, part)
	}
	holds := len(holdsOf(s))
	add(len(s.Unread), warning, status.Count(len(s.Unread), "changed file")+" not compared")
	add(len(s.Restarts), normal, status.Count(len(s.Restarts), "workload")+" to restart")
	add(holds, warning, fmt.Sprintf("%d held for approval", holds))
	add(len(s.Weakenings), warning, "a weaker policy")
	add(len(s.Warnings), warning, status.Count(len(s.Warnings), "warning"))
	add(len(s.Drift), warning, fmt.Sprintf("%d drifted", len(s.Drift)))
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", "), highest
	case s.NotCompared:
		return "not compared", normal
	case s.Differs():
		return "no object changes, but how they are applied does", normal
	}
	return "no changes", normal
}

func countStoredData(changes []review.Change) (count int) {
	for _, change := range changes {
		if change.StoredData {
			count++
		}
	}
	return count
}

func severityOf(action review.Action) severity {
	if action == review.Deleted || action == review.Recreated {
		return warning
	}
	return normal
}

// foldUnchanged replaces the child Syncs that have no changes by one line, if they would hide the others.
func foldUnchanged(syncs []review.Sync) (listed []review.Sync, rest string) {
	const mostListed = 10
	listed = slices.DeleteFunc(slices.Clone(syncs), func(s review.Sync) bool {
		return s.Parent != "" && !s.Differs() && !s.NotCompared
	})
	unchanged := len(syncs) - len(listed)
	if unchanged <= mostListed {
		return syncs, ""
	}
	return listed, status.Count(unchanged, "other Sync") + ": no changes"
}
