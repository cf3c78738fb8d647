package policydata

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
)

// Wave is an object's place in Argo CD's order. Its JSON form is stored in clusters.
type Wave struct {
	Phase  kinds.Phase `json:"phase"`
	Number int         `json:"number,omitempty"`
}

// Compare orders waves by their phase, and then by their number.
func (w Wave) Compare(other Wave) int {
	byPhase := slices.Index(kinds.RevisionPhases, w.Phase) - slices.Index(kinds.RevisionPhases, other.Phase)
	return cmp.Or(byPhase, cmp.Compare(w.Number, other.Number))
}

// String returns "" for the zero value.
func (w Wave) String() string {
	switch {
	case w == Wave{}:
		return ""
	case w.Phase == kinds.Sync:
		return fmt.Sprintf("wave %d", w.Number)
	case w.Number == 0:
		return string(w.Phase)
	}
	return fmt.Sprintf("%s, wave %d", w.Phase, w.Number)
}

// RunsOnFailure reports whether the object is made only if its revision fails.
func (d Decision) RunsOnFailure() bool { return d.Wave.Phase == kinds.SyncFail }
