package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// severity is how much a section should stand out.
type severity int

const (
	normal severity = iota
	warning
	critical
)

const storedData = "STORED DATA"

// section is a part of a sync's summary, with the same text in every output format.
type section struct {
	title    string
	severity severity
	priority priority
	items    []string
}

func describeSide(side review.Side) string {
	if side.Commit == "" || strings.HasPrefix(side.Commit, side.Name) {
		return cmp.Or(side.Commit[:min(7, len(side.Commit))], side.Name)
	}
	return side.Name + " (" + side.Commit[:7] + ")"
}

func describeSides(r review.Report) string {
	if r.Base.Commit == "" || strings.HasPrefix(r.Base.Commit, r.Base.Name) {
		return "From " + describeSide(r.Base) + " to " + describeSide(r.Head)
	}
	return "From " + r.Base.Commit[:7] + ", the merge base with " + r.Base.Name + ", to " + describeSide(r.Head)
}

func nameOf(s review.Sync) string {
	if s.Name == "." {
		return "./"
	}
	if s.Name == s.Path || s.Path == "" {
		return s.Name
	}
	if s.Parent != "" {
		return s.Name + " (" + s.Path + ", by way of " + s.Parent + ")"
	}
	return s.Name + " (" + s.Path + ")"
}

func holdsOf(s review.Sync) []simulate.Step {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(step simulate.Step) bool {
		return step.Action != simulate.Hold
	})
}

func changesOf(s review.Sync, action review.Action) []review.Change {
	return slices.DeleteFunc(slices.Clone(s.Changes), func(change review.Change) bool {
		return change.Action != action
	})
}

func mapStrings[T any](list []T, describe func(T) string) (items []string) {
	for _, item := range list {
		items = append(items, describe(item))
	}
	return items
}

// sectionsOf returns the sections that are not empty, the most severe first.
func sectionsOf(s review.Sync) []section {
	changes := func(action review.Action) []string { return mapStrings(changesOf(s, action), describeChange) }
	notes := s.Notes
	if s.OldWarnings > 0 && s.Differs() {
		note := "not shown: " + status.Count(s.OldWarnings, "warning") + " that the base has too"
		notes = append(slices.Clone(notes), note)
	}
	if len(s.NoSchema) > 0 && s.Differs() {
		notes = append(slices.Clone(notes), NoSchema(s.NoSchema))
	}
	sections := []section{
		{"Errors", critical, priorityDangers, mapStrings(s.Errors, describeFinding)},
		{"Denied, so nothing is applied", critical, priorityDangers, mapStrings(s.Denials, describeFinding)},
		{"Deleted", critical, priorityCautions, changes(review.Deleted)},
		{"Deleted and created again", critical, priorityCautions, changes(review.Recreated)},
		{"Held for approval", warning, priorityDangers, mapStrings(holdsOf(s), describeHold)},
		{"The policy is weakened", warning, priorityDangers, mapStrings(s.Weakenings, describeFinding)},
		{
			"Not compared, so the cluster may change in ways that are not shown",
			warning, priorityCautions, mapStrings(s.Unread, describeUnread),
		},
		{"Warnings", warning, priorityCautions, mapStrings(s.Warnings, describeFinding)},
		{"Restarts", normal, priorityRestarts, mapStrings(s.Restarts, describeRestart)},
		{"No longer managed", normal, priorityLists, changes(review.Untracked)},
		{"Adopted", normal, priorityLists, changes(review.Adopted)},
		{"Changed", normal, priorityLists, changes(review.Changed)},
		{"Added", normal, priorityLists, changes(review.Added)},
		{
			"Drift, which a sync repairs whatever the commit",
			warning, priorityCautions, mapStrings(s.Drift, describeChange),
		},
		{"Wrappers that were not looked into", normal, priorityLists, append(describeWrappers(s.Wrappers), howToLookInto(s.Wrappers)...)},
		{"Notes", normal, priorityCautions, notes},
		{"Only the cluster knows", normal, priorityRestarts, s.Unknown},
	}
	return slices.DeleteFunc(sections, func(s section) bool { return len(s.items) == 0 })
}

func describeHold(step simulate.Step) string { return step.ID.String() + ": " + step.Detail }

func describeFinding(f review.Finding) string {
	var parts []string
	if f.Position.File != "" {
		parts = append(parts, f.Position.String())
	}
	if f.Object != (object.ID{}) {
		parts = append(parts, f.Object.String())
	}
	if f.Rule != (policydata.Rule{}) {
		if parts == nil {
			parts = append(parts, f.Rule.String())
		} else {
			f.Message += "; by " + f.Rule.String()
		}
	}
	return strings.Join(append(parts, f.Message), ": ")
}

func titleOf(change review.Change) string {
	if change.Was != (object.ID{}) {
		return change.Object.String() + ", was " + change.Was.Name
	}
	return change.Object.String()
}

func describeChange(change review.Change) string {
	notes := change.Notes
	if change.StoredData {
		notes = append([]string{storedData}, notes...)
	}
	if len(notes) == 0 {
		return titleOf(change)
	}
	return titleOf(change) + ": " + strings.Join(notes, "; ")
}

func describeRestart(restarted simulate.Restarted) string {
	text := restarted.Object.String()
	if restarted.Times > 1 {
		text += fmt.Sprintf(", up to %d times", restarted.Times)
	}
	if restarted.Group != "" {
		text += ", in the order of the group " + restarted.Group
	}
	return text + ": " + strings.Join(restarted.Reasons, "; ")
}
