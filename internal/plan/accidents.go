package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// MinMassDeparture is the fewest departed objects that count as an accident, if they are also most of the sync's.
const MinMassDeparture = 10

// PruneContext is what a revision shows about why objects have left it.
type PruneContext struct {
	// EmptyFiles are the files that yielded nothing.
	EmptyFiles []object.EmptyFile
	// Skipped are the objects that git still has, and marks as not to be applied.
	Skipped []object.ID
	// Moving marks the objects that another sync takes over.
	Moving map[object.ID]bool
}

// Accident says why a departed object's prune is held as a likely accident. A later revision can clear it.
type Accident struct {
	// File is the file that stopped yielding the object.
	File string `json:"file,omitempty"`
	// Mass says that most of the sync's objects left with the object.
	Mass bool `json:"mass,omitempty"`
}

// GuardPrunes holds the prunes that look like an accident, and lifts the hold from those that no longer do.
// Its receiver is the record that previous.Accept has returned.
//
// Besides an approval, and the return of the objects, these end a hold:
//
//   - For a mass departure, a commit that brings back enough of the objects.
//   - For an emptied file, that the file is deleted, is commented out or has content again.
//   - For a file that git ignores, that the file is tracked, deleted or listed in .sourceignore.
//
// An object that moves to another sync, may not be pruned or departs routinely is neither counted nor held.
func (r Record) GuardPrunes(previous Record, revision PruneContext) Record {
	r.Accepted.EmptyInputs = emptyInputs(revision.EmptyFiles)
	r.Entries = maps.Clone(r.Entries)
	stems := r.renderedStems()
	lost := map[object.ID]*Entry{}
	for id, old := range r.Entries {
		if !old.Departed {
			continue
		}
		entry := *old
		wrapper := r.Entries[entry.Decision.Wrapper]
		isHandedBack := wrapper != nil && !wrapper.Departed
		entry.Skipped = isHandedBack || slices.Contains(revision.Skipped, id)
		if entry.Accident != (Accident{}) {
			entry.Hold, entry.Accident = "", Accident{}
		}
		r.Entries[id] = &entry
		if !revision.Moving[id] && !entry.isKept() && !isRoutineDeparture(id, &entry, stems) {
			lost[id] = &entry
		}
	}
	if len(lost) == 0 {
		return r
	}

	massReason := r.massHoldReason(previous, lost, stems)
	wasReconsidered := someReturned(previous, lost)
	for id, entry := range lost {
		old := previous.Entries[id]
		file, isEmptied := emptiedFileOf(old, revision.EmptyFiles, previous.Accepted.EmptyInputs)
		switch {
		case entry.Hold != "":
			continue // an empty render or a changed source holds it until it is approved
		case isEmptied:
			entry.Hold, entry.Accident = file.String(), Accident{File: file.Path}
		case massReason != "":
			entry.Hold, entry.Accident = massReason, Accident{Mass: true}
		case old.Accident.Mass && !wasReconsidered:
			// New objects, or a few approved prunes, change the count and do not show that the rest were meant to go.
			entry.Hold, entry.Accident = old.Hold, old.Accident
		}
	}
	return r
}

// HeldAsAccident returns the departed objects that GuardPrunes has held.
func (r Record) HeldAsAccident() []object.ID {
	var held []object.ID
	for id, entry := range r.Entries {
		if entry.Accident != (Accident{}) {
			held = append(held, id)
		}
	}
	return held
}

// Files returns the files in which the record's objects were last written.
func (r Record) Files() []string {
	files := map[string]bool{}
	for _, entry := range r.Entries {
		files[entry.Decision.Object.Position.File] = true
	}
	return slices.Sorted(maps.Keys(files))
}

// TakeDepartures copies the open departures of a sync's real record into the record of its simulation.
func (r *Record) TakeDepartures(from Record) {
	r.Accepted.EmptyInputs = from.Accepted.EmptyInputs
	for id, recorded := range from.Entries {
		if modelled := r.Entries[id]; modelled != nil && recorded.Departed {
			entry := *modelled
			entry.Departed = true
			entry.Hold, entry.Accident = recorded.Hold, recorded.Accident
			r.Entries[id] = &entry
		}
	}
}

// emptyInputs describes the empty files that feed others, such as values files.
// Such a file is suspect only in the revision that empties it.
// A new file may be empty, and so may one that was empty in the last accepted revision.
func emptyInputs(files []object.EmptyFile) []string {
	var inputs []string
	for _, file := range files {
		if len(file.Feeds) > 0 {
			inputs = append(inputs, file.String())
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// emptiedFileOf returns the file whose emptying made an object depart, if there is one.
// old is the object's entry before this revision.
func emptiedFileOf(old *Entry, files []object.EmptyFile, emptyBefore []string) (object.EmptyFile, bool) {
	for _, file := range files {
		if isStillEmpty := file.Path == old.Accident.File; isStillEmpty {
			return file, true
		}
		isNewlyEmpty := !old.Departed && !slices.Contains(emptyBefore, file.String())
		if isNewlyEmpty && file.Affects(old.Decision.Object.Position) {
			return file, true
		}
	}
	return object.EmptyFile{}, false
}

// massHoldReason says why the lost objects are too many, or returns "".
// They include the objects of earlier revisions whose prunes still wait.
func (r Record) massHoldReason(previous Record, lost map[object.ID]*Entry, stems map[object.ID]bool) string {
	going, all := 0, 0
	for id, entry := range previous.Entries {
		hasReturned := r.Entries[id] != nil && !r.Entries[id].Departed
		isLeftover := entry.Departed && !hasReturned && isRoutineDeparture(id, entry, stems)
		if entry.Applied == nil || isLeftover || release.IsRun(entry.Decision.Object) {
			continue
		}
		all++
		if lost[id] != nil {
			going++
		}
	}
	if going < MinMassDeparture || 2*going <= all {
		return ""
	}
	return fmt.Sprintf("%d of the sync's %d objects have left the source", going, all)
}

// someReturned reports whether a revision brings back any of the objects that left together, as a revert does.
func someReturned(previous Record, lost map[object.ID]*Entry) bool {
	for id, entry := range previous.Entries {
		if entry.Accident.Mass && lost[id] == nil {
			return true
		}
	}
	return false
}

// renderedStems returns the ids of the rendered ConfigMaps and Secrets, without a generator's hash.
func (r Record) renderedStems() map[object.ID]bool {
	stems := map[object.ID]bool{}
	for id, entry := range r.Entries {
		if !entry.Departed && id.Group == "" {
			stems[kinds.WithoutHashSuffix(id)] = true
		}
	}
	return stems
}

// isRoutineDeparture reports whether an object is expected to leave: a hook's run, or one whose name has a new hash.
func isRoutineDeparture(id object.ID, entry *Entry, stems map[object.ID]bool) bool {
	return release.IsRun(entry.Decision.Object) || entry.isDeleteHook() || stems[kinds.WithoutHashSuffix(id)]
}

// isKept reports whether the record already shows that a departed object will be left in the cluster.
func (e *Entry) isKept() bool {
	prune := e.Decision.Prune
	ruleForbids := prune != nil && !*prune
	return e.Skipped || e.Decision.IsSuspended || ruleForbids || annotationForbidsPrune(e.Decision.Object.Content)
}

func annotationForbidsPrune(content map[string]any) bool {
	return kinds.Marked(content, kinds.NeverPrune) || kinds.Marked(content, kinds.LeaveAlone)
}
