package review

import (
	"maps"
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// DryRun is an object as a cluster has it, and as dry runs have shown it.
type DryRun struct {
	// Live is nil if the object does not exist. Before and After are nil where no dry run was possible.
	Live, Before, After map[string]any
	// Drift says who has changed the object since it was applied.
	Drift string
	// Refusal is the server's error, if the object's content is at fault.
	Refusal string
	// Failure is the server's error, if something else may be at fault.
	Failure string
	// Warnings are those that the write would give.
	Warnings []string
	// Caveat is anything else that a reviewer should know.
	Caveat string
}

// addDryRuns adds the errors of the dry runs, and the drift. Drift is shown as edits from the applied to the live object.
func (s *Sync) addDryRuns(c Comparison) {
	base, head := indexDecisions(c.Base), indexDecisions(c.Head)
	for _, id := range slices.SortedFunc(maps.Keys(c.DryRuns), object.ID.Compare) {
		dryRun := c.DryRuns[id]
		position := head.decisions[id].Object.Position
		if dryRun.Refusal != "" {
			s.Errors = append(s.Errors, Finding{Object: id, Position: position, Message: dryRun.Refusal})
		}
		if dryRun.Failure != "" {
			s.Warnings = append(s.Warnings, Finding{Object: id, Position: position, Message: dryRun.Failure})
		}
		for _, warning := range dryRun.Warnings {
			s.Warnings = append(s.Warnings, Finding{Object: id, Position: position, Message: warning})
		}
		if dryRun.Drift == "" {
			continue
		}
		drift := Change{Action: Changed, Object: id, Position: position, Notes: []string{dryRun.Drift}}
		switch {
		case dryRun.Live == nil:
			drift.Action = Deleted
		case dryRun.Before != nil:
			drift.Edits = c.driftEdits(id, base, head)
			if drift.Edits == nil {
				continue
			}
			if kinds.Of(id).Rolls() && !hasSamePodTemplate(dryRun.Before, dryRun.Live) {
				drift.Notes = append(drift.Notes, "its repair restarts its pods")
			}
		}
		s.Drift = append(s.Drift, drift)
	}
}

func (c Comparison) driftEdits(id object.ID, base, head decisionIndex) []delta.Edit {
	secret := slices.Concat(base.version(id).Secret, head.version(id).Secret)
	applied := delta.Version{Content: c.DryRuns[id].Before, Secret: secret}
	live := delta.Version{Content: c.DryRuns[id].Live, Secret: secret}
	manifest := base.decisions[id].Object
	hideServerCopies(&applied, &live, manifest, manifest)
	return delta.Compare(applied, live, c.Redactor)
}

func hasSamePodTemplate(a, b map[string]any) bool {
	return reflect.DeepEqual(form.Template(object.Object{Content: a}, nil), form.Template(object.Object{Content: b}, nil))
}
