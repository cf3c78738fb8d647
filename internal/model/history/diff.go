package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Action is what a revision does to an object.
type Action string

// The actions, from the most to the least dangerous.
const (
	Removed Action = "removed"
	Changed Action = "changed"
	Added   Action = "added"
)

// Change is one object that a revision changes. It holds no secret value.
type Change struct {
	Object object.ID `json:"object"`
	Action Action    `json:"action"`
	// Restarts says that the workload's pods are replaced.
	Restarts bool         `json:"restarts,omitempty"`
	Edits    []delta.Edit `json:"edits,omitempty"`
	// IsDeleted says that a removed object has been deleted, and has not only left git.
	IsDeleted bool `json:"isDeleted,omitempty"`
	// IsCut says that the edits were too long to keep.
	IsCut bool `json:"isCut,omitempty"`
}

// IsLeftInPlace reports whether an object has left git and has not been deleted. It is for an accepted revision.
func (c Change) IsLeftInPlace() bool { return c.Action == Removed && !c.IsDeleted }

// Diff is what a revision changes, against the one before it. The counts include the Changes that were left out.
type Diff struct {
	Added     int      `json:"added,omitempty"`
	Changed   int      `json:"changed,omitempty"`
	Removed   int      `json:"removed,omitempty"`
	Restarted int      `json:"restarted,omitempty"`
	Changes   []Change `json:"changes,omitempty"`
}

// Limit bounds a Diff.
type Limit struct{ Objects, Bytes int }

// A diff that someone is to decide on may be larger than one that is kept.
var (
	ToDecide = Limit{Objects: 300, Bytes: 96 << 10}
	ToKeep   = Limit{Objects: 30, Bytes: 6 << 10}
)

// Count adds a change to the totals.
func (d *Diff) Count(change Change) {
	switch change.Action {
	case Added:
		d.Added++
	case Changed:
		d.Changed++
	case Removed:
		d.Removed++
	}
	if change.Restarts {
		d.Restarted++
	}
}

// Total counts the objects that differ.
func (d Diff) Total() int { return d.Added + d.Changed + d.Removed }

// Summary is such as "2 changed, 1 removed, 1 restarted".
func (d Diff) Summary() string {
	var parts []string
	counts := []int{d.Added, d.Changed, d.Removed, d.Restarted}
	for i, word := range []string{"added", "changed", "removed", "restarted"} {
		if counts[i] > 0 {
			parts = append(parts, fmt.Sprint(counts[i], " ", word))
		}
	}
	if len(parts) == 0 {
		return "no object changed"
	}
	return strings.Join(parts, ", ")
}

// Within returns the diff with its first changes, and with those of their edits that fit.
func (d Diff) Within(limit Limit) Diff {
	d.Changes = slices.Clone(d.Changes[:min(len(d.Changes), limit.Objects)])
	room := limit.Bytes
	for i, change := range d.Changes {
		if size := change.size(); size <= room {
			room -= size
		} else if len(change.Edits) > 0 {
			d.Changes[i].Edits, d.Changes[i].IsCut = nil, true
		}
	}
	return d
}

// plus returns the diff of two steps that count as one revision.
func (d Diff) plus(later Diff) Diff {
	d.Added += later.Added
	d.Changed += later.Changed
	d.Removed += later.Removed
	d.Restarted += later.Restarted
	d.Changes = slices.Concat(d.Changes, later.Changes)
	return d.Within(ToKeep)
}

func (d Diff) size() (size int) {
	for _, change := range d.Changes {
		size += change.size()
	}
	return size
}

func (c Change) size() int {
	const perChange, perLine = 120, 24
	size := perChange
	for _, edit := range c.Edits {
		size += perLine + len(edit.Path)
		for _, line := range edit.Lines {
			size += perLine + len(line.Text)
		}
	}
	return size
}

// Preview is what going back to a revision would do. Its JSON form is stored in clusters.
type Preview struct {
	// Token is that of the request.
	Token string `json:"token"`
	// Lacks says why the sync cannot go back. The other fields are empty then.
	Lacks   string   `json:"lacks,omitempty"`
	Diff    Diff     `json:"diff,omitzero"`
	Denials []string `json:"denials,omitempty"`
	// Tasks have run since that revision. Going back does not undo their work.
	Tasks []object.ID `json:"tasks,omitempty"`
}
