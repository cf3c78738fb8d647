package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

func copyID(source object.ID, name string) object.ID {
	source.Name = name
	return source
}

// choosePins chooses the copies that a workload is to mount. It returns the actions that make the missing copies,
// the name of a copy that is in use and cannot be made again, and the first source that cannot be read.
func (d *decider) choosePins(
	n *node, before form.Form, progress *stepProgress,
) (missing []Action, lost string, unmet *obstacle) {
	progress.form.Pins = map[object.ID]string{}
	for _, use := range n.pinnedUses {
		name, actions, unread := d.choosePin(n, use, before)
		unmet = worse(unmet, unread)
		if name == "" {
			continue
		}
		progress.form.Pins[use.Source] = name
		missing = append(missing, actions...)
		isListed := d.Observed.AllCopies[pinScopeOf(use.Source)].State == ViewOpen
		mayYetAppear := unread != nil && unread.temporary
		if isListed && !mayYetAppear && actions == nil && d.pinnedCopy(copyID(use.Source, name)) == nil {
			lost = name
		}
	}
	return missing, lost, unmet
}

// choosePin returns the name of the copy to mount for one source, and the action that makes it if it is missing.
// If the source does not exist, the workload keeps its last copy, or waits if it has none.
func (d *decider) choosePin(n *node, use form.Use, before form.Form) (name string, actions []Action, unmet *obstacle) {
	name = before.Pins[use.Source]
	scope := pinScopeOf(use.Source)
	ours := d.Observed.Copies[scope]
	for _, listing := range []Listing{ours, d.Observed.AllCopies[scope]} {
		if listing.State != ViewOpen {
			return name, nil, viewObstacle("its pinned copies to be listed", listing.View)
		}
	}
	source, unmet := d.readSource(use.Source)
	if unmet == nil {
		source, unmet = d.stagedSource(n, use.Source, source)
	}
	inUse := d.pinnedCopy(copyID(use.Source, name))
	switch {
	case unmet != nil:
		return name, nil, unmet
	case source == nil && use.Optional:
		return "", nil, nil
	case source == nil && inUse == nil:
		return name, nil, &obstacle{waitsFor: use.Source.String() + " to exist", lastSeen: doesNotExist}
	case source == nil:
		d.addNote(use.Source.String() + " does not exist, so its last pinned copy stays in use")
		return name, nil, nil
	case inUse != nil && form.IsCopyOf(inUse, source): // whichever sync made the copy, and by whichever key
		return name, nil, nil
	}
	// A sweep may be about to delete a copy that nothing uses yet, or have done so ahead of the watch.
	sweep := d.Attempts[scope.id()]
	if sweep.Running {
		return name, nil, &obstacle{
			waitsFor:  "old pinned copies to be deleted",
			lastSeen:  "that is under way",
			temporary: true,
		}
	}
	chosen, actions := d.findOrMakeCopy(source, ours, sweep.deletedCopies())
	if chosen != name && d.isStagedCopyLost(n, use.Source, before) {
		return name, nil, nil
	}
	return chosen, actions, nil
}

// findOrMakeCopy returns the name of a copy of the source. If there is none yet, it also returns the action to make it.
func (d *decider) findOrMakeCopy(source map[string]any, copies Listing, deleted []types.UID) (string, []Action) {
	for _, candidate := range copies.Objects {
		if form.IsCopyOf(candidate, source) && !slices.Contains(deleted, NewLive(candidate).UID) {
			return object.String(candidate, "metadata", "name"), nil
		}
	}
	pinned := form.Copy(source, d.Key)
	return pinned.ID().Name, []Action{{Verb: Pin, ID: pinned.ID(), Write: Write{Manifest: pinned}}}
}

// readSource returns the content of an object that a form is made from, or nil if the object does not exist.
// An object of this sync is read only once it is as git has it.
func (d *decider) readSource(id object.ID) (map[string]any, *obstacle) {
	if outside, isOutside := d.Observed.Sources[id]; isOutside {
		if outside.State != ViewOpen {
			return nil, viewObstacle(id.String()+" to be read", outside.View)
		}
		return outside.find(id.Name), nil
	}
	entry, live := d.Record.Entries[id], d.Observed.Objects[id]
	if entry != nil && live != nil {
		isNeverUpdated := kinds.Marked(live.Content, kinds.LeaveAlone) ||
			kinds.Marked(entry.Decision.Object.Content, kinds.CreateOnly)
		matchesGit := entry.contentApplied() && live.Digest == entry.Digest && live.Fields == entry.Applied.Fields
		if isNeverUpdated || matchesGit {
			return live.Content, nil
		}
	}
	return nil, &obstacle{
		waitsFor:  id.String() + " to be applied",
		lastSeen:  "it is not yet as git has it",
		temporary: true,
	}
}

const doesNotExist = "it does not exist"

// pinnedCopy returns a copy's content, or nil. It prefers our own watch, which already has what we have just written.
func (d *decider) pinnedCopy(id object.ID) map[string]any {
	if ours := d.Observed.Copies[pinScopeOf(id)].find(id.Name); ours != nil {
		return ours
	}
	return d.Observed.AllCopies[pinScopeOf(id)].find(id.Name)
}
