package plan

import (
	"maps"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// chooseRestartStamp changes a workload's restart stamp when an object in its `restartOn` differs from what its form
// last noted. An object that is noted for the first time restarts nothing, nor does one that goes missing.
// An object that appears is a change. Its content is all but its metadata and status. The notes are stored with the
// form, so a change that was made while no process ran is noticed too.
func (d *decider) chooseRestartStamp(n *node, before form.Form, progress *stepProgress) (unmet *obstacle) {
	progress.form.Restarted = before.Restarted
	noted := map[object.ID]string{}
	changed := false
	keyID := d.Key.Digest()[:8]
	for _, edge := range n.entry.Decision.RestartOn {
		if n.isFrozen() || n.isPinned(edge.Target) {
			continue
		}
		content, unread := d.readSource(edge.Target)
		unmet = worse(unmet, unread)
		if outside := d.Observed.Sources[edge.Target]; outside.State == ViewOpen && outside.Detail != "" {
			d.addNote(edge.Rule.String() + " restarts on " + edge.Target.String() + ", but " + outside.Detail)
		}
		old, wasNoted := before.Watched[edge.Target]
		// A digest by another key, as after the record was deleted, cannot be compared.
		known := wasNoted && before.KeyID == keyID
		switch {
		case content != nil:
			noted[edge.Target] = d.Key.Digest(form.ReadableContent(content))[:16]
		case known:
			noted[edge.Target] = old
		default:
			noted[edge.Target] = ""
		}
		if known && noted[edge.Target] != old {
			changed = true
		}
	}
	switch {
	case unmet != nil: // wait for all the objects, so that one commit's changes cost one roll
		progress.form.Watched, progress.form.KeyID = maps.Clone(before.Watched), before.KeyID
	case len(noted) > 0:
		progress.form.Watched, progress.form.KeyID = noted, keyID
		if changed {
			progress.form.Restarted = d.Key.Digest(before.Restarted, noted)[:16]
		}
	}
	return unmet
}
