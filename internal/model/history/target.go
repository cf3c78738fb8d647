package history

import (
	"slices"
	"strings"
	"time"
)

func (e Entry) isGood() bool { return e.WasHealthy && e.Outcome != RolledBack }

func (h History) indexOfLastHealthy() int {
	for i, entry := range slices.Backward(h[:max(0, h.indexInForce(time.Time{}))]) {
		if entry.isGood() {
			return i
		}
	}
	return -1
}

// LastHealthy returns the newest healthy entry before the one that is enforced.
func (h History) LastHealthy() (Entry, bool) {
	if i := h.indexOfLastHealthy(); i >= 0 {
		return h[i], true
	}
	return Entry{}, false
}

// Find returns the newest accepted entry that stands for a revision.
func (h History) Find(revision string) (Entry, bool) {
	for _, entry := range slices.Backward(h) {
		if entry.WasAccepted() && entry.Names(revision) {
			return entry, true
		}
	}
	return Entry{}, false
}

// AcceptedSince returns the entries that were accepted at a time or later, oldest first.
func (h History) AcceptedSince(at time.Time) History {
	return slices.DeleteFunc(slices.Clone(h), func(entry Entry) bool { return entry.AcceptedAt.Before(at) })
}

// Family holds the history of a sync, and then those of its descendants that read the same commits.
// A commit has an entry only in the syncs that it changes, so a rollback must look at all.
type Family []History

// Target is a revision to go back to.
type Target struct {
	Revision string
	// LeftAt is when the first of the family went on to a later revision.
	LeftAt time.Time
}

// LastHealthy returns the newest revision at which the whole family was healthy, and which differs from the present.
func (f Family) LastHealthy() (Target, bool) {
	type change struct {
		Entry
		in History
	}
	var changes []change
	for _, h := range f {
		for _, entry := range h {
			if entry.WasAccepted() {
				changes = append(changes, change{entry, h})
			}
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return b.AcceptedAt.Compare(a.AcceptedAt) })
	for _, each := range changes {
		before, exists := each.in.InForceBefore(each.AcceptedAt)
		// Variables are not versioned, so an earlier render of the present commit cannot be had again.
		isOtherCommit := before.Newest() != each.Revision && before.Newest() != changes[0].Revision
		if exists && isOtherCommit && f.wasGoodBefore(each.Entry) {
			return Target{Revision: before.Newest(), LeftAt: each.AcceptedAt}, true
		}
	}
	return Target{}, false
}

func (f Family) wasGoodBefore(change Entry) bool {
	differs := false
	for i, h := range f {
		then, existed := h.InForceBefore(change.AcceptedAt)
		if !existed && i > 0 {
			continue
		}
		if !then.isGood() || then.Revision == change.Revision {
			return false
		}
		now, _ := h.InForce()
		differs = differs || now.RenderDigest != then.RenderDigest
	}
	return differs
}

// Matches reports whether what a person typed names a revision: its hash, its tag, or its name, each maybe cut short.
func Matches(revision, typed string) bool {
	const shortestHash = 4
	hash := revision[strings.LastIndex(revision, ":")+1:]
	typedHash := typed[strings.LastIndex(typed, ":")+1:]
	isHash := len(typedHash) >= shortestHash && strings.HasPrefix(hash, strings.ToLower(typedHash))
	return isHash || strings.HasPrefix(revision, typed+"@")
}

// Find returns the accepted revisions that a person's text names, each at its newest visit.
func (f Family) Find(typed string) (targets []Target) {
	acceptedAt := map[string]time.Time{}
	for _, h := range f {
		for _, entry := range h {
			for _, revision := range []string{entry.Revision, entry.LastRevision} {
				if revision != "" && Matches(revision, typed) && entry.AcceptedAt.After(acceptedAt[revision]) {
					acceptedAt[revision] = entry.AcceptedAt
				}
			}
		}
	}
	for revision, at := range acceptedAt {
		targets = append(targets, Target{Revision: revision, LeftAt: at.Add(time.Nanosecond)})
	}
	return targets
}
