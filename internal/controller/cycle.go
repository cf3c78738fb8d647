package controller

import (
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

// milestone is how far a Sync has come with a revision.
type milestone struct {
	sync  object.Owner
	stage stage
}

type stage int

const (
	stageAccepted           stage = iota // the Sync has accepted the revision
	stageProven                          // all of its objects have been healthy
	stageProvenWithChildren              // all of its descendants' objects have been healthy too
)

// describeCycle returns the chain of Syncs through which a needed milestone waits for sync itself, or "".
func (find syncLookup) describeCycle(sync object.Owner, needed milestone) string {
	path := find.pathTo(milestone{sync, stageAccepted}, needed, map[milestone]bool{})
	if path == nil {
		return ""
	}
	return sync.String() + " → " + strings.Join(slices.Compact(path), " → ")
}

// pathTo searches the prerequisites of from for goal. It returns the names of the Syncs on the path, or nil.
func (find syncLookup) pathTo(goal, from milestone, seen map[milestone]bool) []string {
	here := []string{from.sync.String()}
	if from == goal {
		return here
	}
	if seen[from] {
		return nil
	}
	seen[from] = true
	for _, next := range find.prerequisites(from) {
		if rest := find.pathTo(goal, next, seen); rest != nil {
			return append(here, rest...)
		}
	}
	return nil
}

// prerequisites lists what must come before a milestone.
func (find syncLookup) prerequisites(m milestone) (before []milestone) {
	sync := find(m.sync)
	if sync == nil || isSuspended(sync) {
		return nil
	}
	if m.stage == stageAccepted {
		for _, key := range find.dependenciesOf(sync) {
			before = append(before, find.requiredMilestone(sync, key))
		}
		if find.followsParent(sync, sync.Status.LastAttemptedRevision) {
			before = append(before, milestone{parentOf(sync), stageAccepted})
		}
		return before
	}
	before = []milestone{{m.sync, m.stage - 1}}
	waitsForHealth := !spec.PlanSettings(sync).SkipHealth
	for _, child := range sync.Status.Children {
		if child.Leaving {
			continue
		}
		blocksParent := waitsForHealth && !child.Proven
		if m.stage == stageProvenWithChildren || blocksParent {
			before = append(before, milestone{keyOf(child), m.stage})
		}
	}
	return before
}
