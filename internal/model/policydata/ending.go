package policydata

import (
	"fmt"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// endingNotice is how long before its end a rule is warned of.
const endingNotice = 30 * 24 * time.Hour

// Ending is a rule with `until`.
type Ending struct {
	Rule  Rule           `json:"rule"`
	Match object.Pattern `json:"match"`
	At    time.Time      `json:"at"`
	// Waives is set if the rule is an exception to others.
	Waives bool `json:"waives,omitempty"`
}

// Endings are the rules that end.
type Endings []Ending

// Matching returns the endings whose rules match one of the decisions' objects.
func (all Endings) Matching(decisions []Decision) (matching Endings) {
	for _, ending := range all {
		if slices.ContainsFunc(decisions, func(d Decision) bool { return ending.Match.Matches(d.Object.Content) }) {
			matching = append(matching, ending)
		}
	}
	return matching
}

// Warnings describes the rules that end soon, or have ended.
func (all Endings) Warnings(now time.Time) (warnings []string) {
	for _, ending := range all {
		if now.Before(ending.At.Add(-endingNotice)) {
			continue
		}
		warnings = append(warnings, fmt.Sprintf(ending.wording(now), ending.Rule, FormatTime(ending.At)))
	}
	return warnings
}

func (e Ending) wording(now time.Time) string {
	isAhead := now.Before(e.At)
	switch {
	case isAhead && e.Waives:
		return "%s ends on %s; from then on, what it waives applies to each object that changes"
	case isAhead:
		return "%s ends on %s"
	case e.Waives:
		return "%s ended on %s, so what it waived applies to each object that changes; remove it, or move its until"
	}
	return "%s ended on %s; remove it, or move its until"
}

// NextEnd returns the first end after now, or zero.
func (all Endings) NextEnd(now time.Time) time.Time { return all.firstAfter(now, 0) }

// NextWarning returns when Warnings next changes, or zero.
func (all Endings) NextWarning(now time.Time) time.Time { return all.firstAfter(now, 0, endingNotice) }

func (all Endings) firstAfter(now time.Time, leads ...time.Duration) (first time.Time) {
	for _, ending := range all {
		for _, lead := range leads {
			at := ending.At.Add(-lead)
			if at.After(now) && (first.IsZero() || at.Before(first)) {
				first = at
			}
		}
	}
	return first
}

// TimeForms describes what ParseTime reads.
const TimeForms = `a date such as "2027-03-01", or a time such as "2027-03-01T08:00:00+01:00"`

// ParseTime reads a time in RFC 3339, or a date, which stands for the start of that day in UTC.
func ParseTime(text string) (parsed time.Time, valid bool) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed.UTC(), true
		}
	}
	return time.Time{}, false
}

// FormatTime writes a time as ParseTime reads it.
func FormatTime(at time.Time) string {
	if at.Equal(at.Truncate(24 * time.Hour)) {
		return at.Format(time.DateOnly)
	}
	return at.Format(time.RFC3339)
}
