package admit

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// ChoiceFacts is everything that Choose takes into account. A lock that is not in force is zero.
type ChoiceFacts struct {
	Now time.Time
	// Requested is a person's freeze or rollback, Automatic the sync's own rollback, and Inherited its parent's lock.
	Requested, Automatic, Inherited status.Lock
	// Present is the revision that is enforced, and PresentSince when it was accepted.
	Present      string
	PresentSince time.Time
	// Soaks has an entry for each dependency with healthyFor.
	Soaks []Soak
}

// Choice says which revision a sync is to fetch and judge.
type Choice struct {
	// Lock is zero if the sync follows the newest revision. Its Revision is "" if the newest is to be fetched.
	Lock status.Lock
	// WithoutRollback is the revision that the sync would take if it were not rolled back, or "" for the newest.
	WithoutRollback string
	// Steps keep a revision from starting. They go into RevisionFacts.OtherSyncs.
	Steps []status.Step
	// Standstill has a step if no later revision can ever be chosen, so that the sync does not look Ready.
	Standstill []status.Step
	// WakeAt is when the choice changes by itself, or zero.
	WakeAt time.Time
}

// Choose decides which revision is the candidate. It changes none of its arguments.
// A dependency with healthyFor that does not exist causes a Standstill. Time in which no controller ran does not count
// as a dependency's illness.
func Choose(facts ChoiceFacts) Choice {
	choice := promote(facts)
	if choice.Lock.Cause == "" && len(choice.Steps) == 0 && facts.Inherited.Cause == status.Promoted {
		choice.Lock = facts.Inherited
	}
	choice.WithoutRollback = choice.Lock.Revision
	// A freeze keeps new revisions out. It does not keep a sync from going back.
	for _, cause := range []status.LockCause{status.RolledBack, status.Frozen} {
		for _, lock := range []status.Lock{facts.Requested, facts.Inherited, facts.Automatic} {
			if lock.Cause == cause && !lock.HasExpired(facts.Now) {
				choice.Lock, choice.Steps, choice.Standstill = lock, nil, nil
				choice.WakeAt = sooner(choice.WakeAt, lock.Until)
				return choice
			}
		}
	}
	return choice
}

// Votes says what a sync's children make of a rollback that they have inherited.
type Votes struct {
	// Children counts those that read the same commits, and EndAt has each one's Lock.EndsAtRevision.
	Children int
	EndAt    map[string]int
}

// RollbackFacts describe the revision that a sync would take if it were not rolled back.
type RollbackFacts struct {
	Lock     status.Lock
	Revision string
	// RendersAsPresent and RendersAsFailed compare it with the revision that the sync went back to, and from.
	RendersAsPresent, RendersAsFailed bool
	Votes                             Votes
}

// EndsRollback reports whether a rollback has served its purpose. A person's lasts until git says the same, in every
// folder. An automatic one lasts until a commit changes any of them, since that may be the fix.
func EndsRollback(facts RollbackFacts) bool {
	if facts.Lock.IsAutomatic {
		return !facts.RendersAsFailed || facts.Votes.EndAt[facts.Revision] > 0
	}
	return facts.RendersAsPresent && facts.Votes.EndAt[facts.Revision] == facts.Votes.Children
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
