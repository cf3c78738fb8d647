package history

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// The history is part of the record's head, which is one Secret.
const (
	maxEntries = 100
	maxBytes   = 256 << 10
	maxEvents  = 40
)

// History is oldest first. It is never changed in place.
type History []Entry

// indexInForce returns the index of the newest entry that was accepted before a time, or -1. The zero time means now.
func (h History) indexInForce(before time.Time) int {
	for i, entry := range slices.Backward(h) {
		if entry.WasAccepted() && (before.IsZero() || entry.AcceptedAt.Before(before)) {
			return i
		}
	}
	return -1
}

// InForce returns the entry of the revision that is enforced.
func (h History) InForce() (Entry, bool) { return h.InForceBefore(time.Time{}) }

// InForceBefore returns the entry of the revision that was enforced just before a time.
func (h History) InForceBefore(at time.Time) (Entry, bool) {
	if i := h.indexInForce(at); i >= 0 {
		return h[i], true
	}
	return Entry{}, false
}

// Last returns the newest entry, or the zero value.
func (h History) Last() Entry {
	if len(h) == 0 {
		return Entry{}
	}
	return h[len(h)-1]
}

func (h History) with(index int, change func(*Entry)) History {
	h = slices.Clone(h)
	change(&h[index])
	return h
}

// WithInForce changes the entry of the revision that is enforced, if there is one.
func (h History) WithInForce(change func(*Entry)) History {
	if i := h.indexInForce(time.Time{}); i >= 0 {
		return h.with(i, change)
	}
	return h
}

// Tried records a revision that is not accepted, or not yet. It replaces an earlier result of the same try.
func (h History) Tried(entry Entry) History {
	entry.Reason = status.Abridge(entry.Reason)
	if last := h.Last(); len(h) > 0 && !last.WasAccepted() && last.Sequence == entry.Sequence {
		entry.TriedAt, entry.Events = last.TriedAt, last.Events
		return h.with(len(h)-1, func(old *Entry) { *old = entry }).trimmed()
	}
	return append(slices.Clip(h.WithoutWaiting()), entry).trimmed()
}

// WithoutWaiting records that no revision waits for an approval any longer.
func (h History) WithoutWaiting() History {
	switch h.Last().Outcome {
	case Waiting:
		return h.with(len(h)-1, func(entry *Entry) { entry.Outcome, entry.Diff = Superseded, entry.Diff.Within(ToKeep) })
	case Denied:
		return h.with(len(h)-1, func(entry *Entry) { entry.Diff = Diff{} })
	}
	return h
}

// Accepted records a revision that is now enforced. One that renders as the last did gets no entry.
func (h History) Accepted(entry Entry) History {
	inForce, exists := h.InForce()
	hasWaited := len(h) > 0 && !h.Last().WasAccepted() && h.Last().Sequence == entry.Sequence
	switch {
	case exists && inForce.RenderDigest == entry.RenderDigest:
		return h.WithoutWaiting()
	case exists && inForce.Names(entry.Revision) && entry.Diff.Total() == 0: // as after an upgrade of gitops-ops
		return h.WithoutWaiting().WithInForce(func(old *Entry) {
			old.RenderDigest = entry.RenderDigest
			if old.Revision == entry.Revision {
				old.Author, old.Subject = entry.Author, entry.Subject
			}
		})
	case exists && inForce.Revision == entry.Revision && inForce.ReadyAt.IsZero() && !hasWaited:
		// A revision is rendered again as its releases get what they wait for.
		return h.WithInForce(func(old *Entry) { old.RenderDigest, old.Diff = entry.RenderDigest, old.Diff.plus(entry.Diff) })
	case inForce.Outcome == Reconciling:
		h = h.WithInForce(func(old *Entry) { old.Outcome = Superseded })
	}
	entry.Outcome, entry.Diff = Reconciling, entry.Diff.Within(ToKeep)
	return h.Tried(entry)
}

// WithEvent adds an event to the revision that is enforced.
func (h History) WithEvent(event Event) History {
	event.Message = status.Abridge(event.Message)
	return h.WithInForce(func(entry *Entry) {
		entry.Events = slices.Clone(entry.Events)
		isRepeated := func(old Event) bool { return old.Message == event.Message }
		// A fight over a field must not crowd out all else.
		if i := slices.IndexFunc(entry.Events, isRepeated); i >= 0 {
			entry.Events[i].Repeats++
			entry.Events[i].LastAt = event.At
			return
		}
		entry.Events = append(entry.Events, event)
		if len(entry.Events) > maxEvents {
			entry.Events = entry.Events[1:]
			entry.DroppedEvents++
		}
	}).trimmed()
}

// WithDeletion notes that an object was pruned. It reports whether the diff of the revision in force accounts for that.
func (h History) WithDeletion(id object.ID) (noted History, isInDiff bool) {
	inForce, _ := h.InForce()
	index := slices.IndexFunc(inForce.Diff.Changes, func(change Change) bool { return change.Object == id && change.Action == Removed })
	if index < 0 {
		listed := 0
		for _, change := range inForce.Diff.Changes {
			if change.Action == Removed {
				listed++
			}
		}
		return h, listed < inForce.Diff.Removed
	}
	return h.WithInForce(func(entry *Entry) {
		entry.Diff.Changes = slices.Clone(entry.Diff.Changes)
		entry.Diff.Changes[index].IsDeleted = true
	}), true
}

// trimmed drops the oldest entries, but never the one in force, nor the one that a rollback would return to.
func (h History) trimmed() History {
	size := 0
	for _, entry := range h {
		size += entry.size()
	}
	excess := len(h) - maxEntries
	if excess <= 0 && size <= maxBytes {
		return h
	}
	needed := []int{h.indexInForce(time.Time{}), h.indexOfLastHealthy(), len(h) - 1}
	var kept History
	for i, entry := range h {
		if (excess > 0 || size > maxBytes) && !slices.Contains(needed, i) {
			excess--
			size -= entry.size()
			continue
		}
		kept = append(kept, entry)
	}
	return kept
}

// WithRequests adds what people have asked for, which is stored apart. An approval goes to the revision that it was
// for, and anything else to the one that was enforced then.
func (h History) WithRequests(approvals []status.Approval, others []Event) History {
	h = slices.Clone(h)
	add := func(index int, event Event) {
		if index >= 0 {
			h[index].Events = append(slices.Clip(h[index].Events), event)
		}
	}
	for _, approval := range approvals {
		event := Event{At: approval.At, Kind: status.StepApproved, Actor: approval.By, Message: approval.String()}
		add(h.indexOfApproved(approval), event)
	}
	for _, event := range others {
		index := h.indexInForce(event.At)
		if index < 0 && len(h) > 0 && !event.At.Before(h[0].TriedAt) {
			index = 0 // nothing had been accepted yet
		}
		add(index, event)
	}
	for i := range h {
		h[i].Events = append([]Event{}, h[i].Events...)
		slices.SortStableFunc(h[i].Events, func(a, b Event) int { return a.At.Compare(b.At) })
	}
	return h
}

// indexOfApproved returns the entry that an approval was for, or -1. A commit that changed nothing has none of its
// own, and one that was rendered again has several.
func (h History) indexOfApproved(approval status.Approval) int {
	for i, entry := range slices.Backward(h) {
		isSameTry := entry.Sequence == approval.Revision.Sequence
		hasEarlierEntry := i > 0 && h[i-1].Sequence == entry.Sequence
		if isSameTry && hasEarlierEntry && entry.TriedAt.After(approval.At) {
			continue
		}
		if isSameTry || (entry.Sequence < approval.Revision.Sequence && entry.WasAccepted()) {
			return i
		}
	}
	return -1
}
