package review

import (
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// Comparison is all that is known of one sync's change.
type Comparison struct {
	Base, Head policydata.Result
	Outcome    simulate.Outcome
	// Existing holds the head's objects that are in the cluster already.
	Existing map[object.ID]object.Object
	// MovedTo names the syncs that take over objects of the base.
	MovedTo map[object.ID]object.Owner
	// UnderBase is the result of the base's policy for the head's objects. It is nil if the policy has not changed.
	UnderBase *policydata.Result
	// Loosened lists the rules that are looser in the head's policy than in the base's.
	Loosened []policydata.Loosening
	// OldFaults are the faults that both sides have, against schemas or between syncs. They are warnings.
	OldFaults []Finding
	// DryRuns holds the cluster's answers for the objects, if a cluster was asked.
	DryRuns map[object.ID]DryRun
	// Redactor hides the Secrets of every sync, on both sides.
	Redactor object.Redactor
}

// Fill adds to a sync's report what the comparison shows.
func (s *Sync) Fill(c Comparison) {
	s.Changes = c.listChanges()
	s.addDryRuns(c)
	s.addFindings(c)
	if c.UnderBase != nil {
		s.Effects = c.listEffects()
		s.Weakenings = c.listWeakenings()
	}
	if len(s.Denials) == 0 {
		s.Steps = c.Outcome.Steps
		s.Restarts = c.Outcome.Restarted
		s.Graph = buildGraph(c.Outcome)
		s.Notes = append(s.Notes, c.Outcome.Notes...)
	}
	if len(s.Steps) > 0 {
		s.Unknown = append(s.Unknown, c.Outcome.Unknown...)
	}
	s.redact(c)
}

// addFindings adds the denials and warnings. A warning that the base has too is only counted, unless its object changes.
func (s *Sync) addFindings(c Comparison) {
	changed := map[object.ID]bool{}
	for _, change := range s.Changes {
		changed[change.Object] = true
	}
	// A line may move without anything changing.
	withoutLines := func(finding Finding) Finding {
		finding.Position.Line = 0
		finding.Rule.Position = object.Position{}
		return finding
	}
	inBase := map[Finding]bool{}
	for _, warning := range warningsOf(c.Base) {
		inBase[withoutLines(warning)] = true
	}
	s.Denials = denialsOf(c.Head)
	for _, warning := range warningsOf(c.Head) {
		if inBase[withoutLines(warning)] && !changed[warning.Object] {
			s.OldWarnings++
		} else {
			s.Warnings = append(s.Warnings, warning)
		}
	}
	for _, fault := range c.OldFaults {
		if changed[fault.Object] {
			s.Warnings = append(s.Warnings, fault)
		} else {
			s.OldWarnings++
		}
	}
}

func warningsOf(result policydata.Result) []Finding {
	warnings := Findings(result.Warnings)
	for _, violation := range result.Violations {
		if !violation.Denied {
			warnings = append(warnings, findingOf(violation))
		}
	}
	return warnings
}

func denialsOf(result policydata.Result) (denials []Finding) {
	for _, violation := range result.Violations {
		if violation.Denied {
			denial := findingOf(violation)
			denial.Step = violation.Step()
			denials = append(denials, denial)
		}
	}
	return denials
}

func findingOf(v policydata.Violation) Finding {
	return Finding{Object: v.Object, Position: v.Position, Rule: v.Rule, Message: v.Message}
}
