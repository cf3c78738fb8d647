package plan

// Many kinds never get a status, so a custom resource without one counts as healthy, and its sync as Ready.
// That assumption is not enough for a step that would do harm if it were wrong: one that a rule orders after the
// resource, and a prune of an object that it may be replacing.

const cureForNoStatus = "; if its kind gets no further, give it `health: ready: {}` in a rule"

// isAssumed reports whether an object has counted as healthy, but never by a status about its present content.
func (d *decider) isAssumed(n *node) bool {
	if n.kind.BuiltIn || n.entry == nil || d.progress[n.index].leftAlone {
		return false
	}
	entry := d.entry(n)
	return entry != nil && entry.contentApplied() && entry.Applied.Assumed
}

// healthObstacle describes an object for a step that waits until it is known to be healthy.
func (d *decider) healthObstacle(n *node) *obstacle {
	progress := &d.progress[n.index]
	found := progress.asObstacle(n, healthy)
	if !progress.isDone() || !d.isAssumed(n) {
		return found
	}
	found.lastSeen = "its status is from before its last change; " +
		"if its controller writes none for such a change, give it `health: ready: {}` in a rule"
	if live := d.Observed.Objects[n.id]; live != nil && live.Verdict.Evidence == NoStatus {
		found.lastSeen = live.Verdict.Detail + cureForNoStatus
	}
	return found
}
