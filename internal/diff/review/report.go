// Package review takes both sides of a change and its simulated outcome, as a Comparison, and fills in a Report
// of what the change would do to a cluster. It does no I/O.
//
// The JSON form of a Report is what `diff -o json` prints, and docs/diff.schema.json describes it.
package review

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Schema changes only if a field is removed or comes to mean something else.
const Schema = "gitops-ops.dev/diff/v1"

// Report compares two revisions, or a cluster and a revision.
type Report struct {
	Schema string `json:"schema"`
	Base   Side   `json:"base"`
	Head   Side   `json:"head"`
	Syncs  []Sync `json:"syncs"`
}

// Side names the base or the head. It has no Commit if it is the work tree or the cluster.
type Side struct {
	Name   string `json:"name"`
	Commit string `json:"commit,omitempty"`
}

// Sync is the part of a report that one sync carries out.
type Sync struct {
	// Name is the Sync's namespace/name, or else the folder. Parent is the Name of the sync that renders this one.
	Name   string `json:"name"`
	Parent string `json:"parent,omitempty"`
	Path   string `json:"path"`
	// NotCompared marks a Sync that reads something else, or whose objects are left as they are. A note says which.
	NotCompared bool `json:"notCompared,omitempty"`

	// Errors keep the head from being rendered or applied.
	Errors   []Finding `json:"errors,omitempty"`
	Denials  []Finding `json:"denials,omitempty"`
	Warnings []Finding `json:"warnings,omitempty"`
	// OldWarnings counts the warnings that the base has too, on objects that do not change.
	OldWarnings int       `json:"oldWarnings,omitempty"`
	Weakenings  []Finding `json:"weakenings,omitempty"`
	Notes       []string  `json:"notes,omitempty"`
	Unknown     []string  `json:"unknown,omitempty"`
	// NoSchema counts the objects that could not be checked against a schema.
	NoSchema []object.KindCount `json:"noSchema,omitempty"`

	// Wrappers deploy other objects, which the report does not show.
	Wrappers []Wrapper `json:"wrappers,omitempty"`
	// Unread are the changed files that may reach the cluster and that were not rendered.
	Unread []UnreadFile `json:"unread,omitempty"`

	Changes []Change `json:"changes,omitempty"`
	// Drift is how the cluster differs from what was last applied.
	Drift    []Change             `json:"drift,omitempty"`
	Effects  []Effect             `json:"effects,omitempty"`
	Restarts []simulate.Restarted `json:"restarts,omitempty"`
	Steps    []simulate.Step      `json:"steps,omitempty"`
	Graph    Graph                `json:"graph,omitzero"`
}

// Finding is something wrong, or worth a second look.
type Finding struct {
	Object   object.ID       `json:"object,omitzero"`
	Position object.Position `json:"position,omitzero"`
	Rule     policydata.Rule `json:"rule,omitzero"`
	Message  string          `json:"message"`
	// Step is what `approve --step` takes to pass a denial.
	Step status.StepID `json:"step,omitzero"`
}

// Change is what becomes of one object.
type Change struct {
	Action Action    `json:"action"`
	Object object.ID `json:"object"`
	// Was is the object's old name, if a generator has given it a new hash.
	Was      object.ID       `json:"was,omitzero"`
	Position object.Position `json:"position,omitzero"`
	// StoredData says that the change can lose data.
	StoredData bool         `json:"storedData,omitempty"`
	Notes      []string     `json:"notes,omitempty"`
	Edits      []delta.Edit `json:"edits,omitempty"`
}

// Action is the kind of a Change.
type Action string

// The actions, in the order in which a report lists them.
const (
	Deleted   Action = "deleted"
	Recreated Action = "recreated"
	// Untracked is for an object that git no longer has, and that stays in the cluster.
	Untracked Action = "released"
	// Adopted is for an object that exists already, and Changed for one that the sync owns.
	Adopted Action = "adopted"
	Changed Action = "changed"
	Added   Action = "added"
)

// Actions lists them all, in order.
var Actions = []Action{Deleted, Recreated, Untracked, Adopted, Changed, Added}

// Effect is a change in what policy decides for some objects, groups or trust domains.
type Effect struct {
	Subjects []string     `json:"subjects"`
	Edits    []delta.Edit `json:"edits"`
}

// Differs reports whether there is anything to review.
func (s Sync) Differs() bool {
	findings := len(s.Errors) + len(s.Denials) + len(s.Warnings) + len(s.Weakenings)
	changes := len(s.Changes) + len(s.Drift) + len(s.Effects) + len(s.Steps) + len(s.Unread)
	return findings > 0 || changes > 0
}

// Differs reports whether there is anything to review.
func (r Report) Differs() bool { return slices.ContainsFunc(r.Syncs, Sync.Differs) }

// IsDenied reports whether policy refuses the head.
func (r Report) IsDenied() bool {
	return slices.ContainsFunc(r.Syncs, func(s Sync) bool { return len(s.Denials) > 0 })
}

// IsBroken reports whether the head cannot be rendered or applied.
func (r Report) IsBroken() bool {
	return slices.ContainsFunc(r.Syncs, func(s Sync) bool { return len(s.Errors) > 0 })
}

// Findings returns problems as findings.
func Findings(problems object.Problems) (findings []Finding) {
	for _, problem := range problems {
		findings = append(findings, Finding{Position: problem.Position, Message: problem.Message})
	}
	return findings
}
