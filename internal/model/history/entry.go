// Package history is a sync's list of the revisions that it has tried, with what happened under each.
// What the sync and people do goes in. A bounded list comes out, and the revision to go back to. It does no I/O.
package history

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Outcome is what has become of a revision.
type Outcome string

// The outcomes.
const (
	Waiting     Outcome = "Waiting"     // for an approval, a window, or the end of a freeze
	Invalid     Outcome = "Invalid"     // it does not render
	Denied      Outcome = "Denied"      // policy refuses it
	Reconciling Outcome = "Reconciling" // it is accepted, and not yet Ready
	Ready       Outcome = "Ready"
	Failed      Outcome = "Failed" // a step has failed or timed out before it was Ready
	RolledBack  Outcome = "RolledBack"
	Superseded  Outcome = "Superseded" // a later revision came before it had finished
)

// Entry is one try of one revision. Its JSON form is stored in clusters, and printed by `history -o json`.
type Entry struct {
	Revision string  `json:"revision"`
	Outcome  Outcome `json:"outcome"`
	Author   string  `json:"author"`
	Subject  string  `json:"subject"`
	// Reason explains any outcome but Ready.
	Reason     string    `json:"reason,omitempty"`
	TriedAt    time.Time `json:"triedAt"`
	AcceptedAt time.Time `json:"acceptedAt,omitzero"`
	ReadyAt    time.Time `json:"readyAt,omitzero"`

	// WasHealthy says that every object has had its content, and been healthy. Only then can a rollback return to it.
	WasHealthy bool `json:"wasHealthy,omitempty"`
	// LastRevision is the last later commit that changed nothing, and at which the sync was healthy.
	LastRevision string `json:"lastRevision,omitempty"`
	// Sequence is that of the status.Revision. RenderDigest is equal for revisions that render the same.
	Sequence     int64  `json:"sequence"`
	RenderDigest string `json:"renderDigest,omitempty"`

	Diff Diff `json:"diff,omitzero"`
	// Events are oldest first. DroppedEvents counts those that have made room for later ones.
	Events        []Event `json:"events"`
	DroppedEvents int     `json:"droppedEvents,omitempty"`
}

// Event is something that happened while a revision was in force, or to that revision.
type Event struct {
	At      time.Time        `json:"at"`
	Kind    status.EventKind `json:"kind"`
	Actor   string           `json:"actor,omitempty"`
	Message string           `json:"message"`
	// Repeats counts how often it happened again, and LastAt is the last time.
	Repeats int       `json:"repeats,omitempty"`
	LastAt  time.Time `json:"lastAt,omitzero"`
}

// WasAccepted reports whether the revision has been in force.
func (e Entry) WasAccepted() bool { return !e.AcceptedAt.IsZero() }

// Names reports whether the entry stands for a revision.
func (e Entry) Names(revision string) bool {
	return e.Revision == revision || e.LastRevision == revision
}

// Newest returns the newest commit that is known to render as this entry's.
// Going back to it undoes the least in other folders.
func (e Entry) Newest() string {
	if e.LastRevision != "" {
		return e.LastRevision
	}
	return e.Revision
}

// DescribeCommit returns the author and the subject, as far as the source has them.
func (e Entry) DescribeCommit() string {
	if e.Author == "" || e.Subject == "" {
		return e.Author + e.Subject
	}
	return e.Author + ": " + e.Subject
}

// size estimates the bytes of the entry's JSON.
func (e Entry) size() int {
	const perEntry, perEvent = 400, 100
	size := perEntry + len(e.Revision) + len(e.Author) + len(e.Subject) + len(e.Reason) + e.Diff.size()
	for _, event := range e.Events {
		size += perEvent + len(event.Actor) + len(event.Message)
	}
	return size
}
