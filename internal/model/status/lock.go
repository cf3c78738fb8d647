package status

import (
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// LockCause says why a sync does not follow the newest revision.
type LockCause string

// The causes.
const (
	Frozen     LockCause = "Frozen"     // a person keeps it at its present revision
	RolledBack LockCause = "RolledBack" // it has gone back to an earlier one
	Promoted   LockCause = "Promoted"   // it takes only what has stayed healthy elsewhere
)

// Act says who did something, when and why. Until is when it ends by itself, if it does.
type Act struct {
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at,omitzero"`
	Until  time.Time `json:"until,omitzero"`
}

// HasExpired reports whether the act has ended by itself.
func (a Act) HasExpired(now time.Time) bool { return !a.Until.IsZero() && !now.Before(a.Until) }

// Details follows a verb, as in "frozen by ann until 2027-01-04T08:00:00Z (the sale)".
func (a Act) Details() (text string) {
	if a.By != "" {
		text += " by " + a.By
	}
	if !a.Until.IsZero() {
		text += " until " + a.Until.UTC().Format(time.RFC3339)
	}
	if a.Reason != "" {
		text += " (" + a.Reason + ")"
	}
	return text
}

// Lock keeps a sync from following the newest revision. The zero value is none. Its JSON form is stored in clusters.
type Lock struct {
	Cause LockCause `json:"cause"`
	// Revision is the one to take. It is "" for Frozen.
	Revision string `json:"revision,omitempty"`
	// From is the revision that a rollback has left.
	From string `json:"from,omitempty"`
	// IsAutomatic says that a failure caused the rollback.
	IsAutomatic bool `json:"isAutomatic,omitempty"`
	Act
	// Owner is the ancestor from which the lock is inherited, or zero.
	Owner object.Owner `json:"owner,omitzero"`
	// EndsAtRevision is a new revision at which this sync and its children have no more need of a rollback.
	EndsAtRevision string `json:"endsAtRevision,omitempty"`
}

// IsOwn reports whether the lock is not inherited.
func (l Lock) IsOwn() bool { return l.Owner == object.Owner{} }

// Describe says what the lock is and how it ends, for the status of a sync.
func (l Lock) Describe(sync object.Owner) string {
	if l.Cause == "" || l.Cause == Promoted {
		return l.Reason
	}
	if !l.IsOwn() {
		sync = l.Owner
	}
	return l.state() + "; `gitops-ops resume " + sync.Name + " -n " + sync.Namespace + "` ends that"
}

func (l Lock) state() string {
	switch {
	case l.Cause == Frozen:
		return "frozen" + l.Details()
	case l.IsAutomatic:
		return "rolled back from " + ShortRevision(l.From) + ", which failed"
	}
	return "rolled back from " + ShortRevision(l.From) + l.Details()
}

// ShortRevision cuts the hash in a revision's name.
func ShortRevision(name string) string {
	const hashLength = 8
	return name[:min(len(name), strings.LastIndex(name, ":")+1+hashLength)]
}

// HealthyRevision is a revision that a sync has been healthy at, and has had no illness since.
type HealthyRevision struct {
	Revision string    `json:"revision"`
	Since    time.Time `json:"since"`
}

// maxHealthyRevisions keeps a status small.
const maxHealthyRevisions = 24

// WithHealthyRevision adds the revision that a sync is healthy at now.
// A full list loses the entry that is closest to its neighbours for its age. So for any duration some entries last
// until they are that old, however many commits come.
func WithHealthyRevision(list []HealthyRevision, revision string, now time.Time) []HealthyRevision {
	if len(list) > 0 && list[len(list)-1].Revision == revision {
		return list
	}
	list = slices.DeleteFunc(slices.Clone(list), func(old HealthyRevision) bool { return old.Revision == revision })
	// Rounding up keeps a dependent from starting early.
	list = append(list, HealthyRevision{Revision: revision, Since: now.UTC().Add(time.Second - 1).Truncate(time.Second)})
	if len(list) <= maxHealthyRevisions {
		return list
	}
	gapForAge := func(i int) float64 {
		return float64(list[i+1].Since.Sub(list[i-1].Since)) / float64(now.Sub(list[i].Since)+time.Minute)
	}
	leastNeeded := 1
	for i := 2; i < len(list)-1; i++ {
		if gapForAge(i) < gapForAge(leastNeeded) {
			leastNeeded = i
		}
	}
	return slices.Delete(list, leastNeeded, leastNeeded+1)
}
