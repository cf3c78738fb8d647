package plan

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

const (
	retryBackoffMin = 100 * time.Millisecond
	retryBackoffMax = 30 * time.Second

	// Drift is repaired at once this many times. After that, someone keeps undoing the repairs, so they back off.
	// The step then fails, and names the other field manager and the fields that it changes.
	immediateRepairs = 3
	driftBackoffMin  = time.Second
	driftBackoffMax  = 5 * time.Minute
	// A repair that lasts this long resets the backoff.
	driftBackoffReset = time.Minute
)

// Attempts is what this process has tried for each object. Losing it costs only a retry.
type Attempts map[object.ID]Attempt

// Attempt is the history of one object's step.
type Attempt struct {
	// Running says that an action is under way. Disrupting says that the action is a group's move.
	Running, Disrupting bool
	// Writing is the form that the running action gives the object.
	Writing string

	Failure     Failure
	Repairs     Repairs
	Found       *Found
	Inspection  *Inspection
	InspectedAt time.Time
	Inspections int
	// Outdated is the inspection that a retry has set aside. It is kept until the next inspection ends.
	Outdated *Inspection
	// InspectedVersion is the resource version that the object had at its last inspection.
	InspectedVersion string
	// Deleted is the object, or the pod in its way, whose deletion the server has accepted.
	Deleted types.UID
	// DeletedToRecreate is the object that was deleted to be created again, until it is back.
	DeletedToRecreate *Live
	// ScaledDownVersion is the resource version of the ReplicaSet that was last scaled to zero.
	ScaledDownVersion string
}

// Failure is a series of consecutive errors, and holds the last one.
type Failure struct {
	Error
	Count   int
	RetryAt time.Time
}

// Repairs is a series of drift repairs in close succession.
type Repairs struct {
	Count int
	// NextAt is the earliest time for another repair.
	NextAt time.Time
}

// Backoff returns the pause after so many failures in a row.
func Backoff(failures int) time.Duration {
	return exponentialBackoff(retryBackoffMin, failures-1, retryBackoffMax)
}

func exponentialBackoff(first time.Duration, doublings int, limit time.Duration) time.Duration {
	return min(first<<min(max(doublings, 0), 20), limit)
}

// isReported reports whether the failure goes into the status. A brief error that the next try cures stays out.
func (f Failure) isReported() bool {
	switch f.Class {
	case Rejected:
		return true
	case Raced:
		return f.Count >= 6
	}
	return f.Count >= 3
}

// causesHalt reports whether the failure stops other steps under `onError: "halt"`.
func (f Failure) causesHalt() bool {
	if f.isReported() {
		return true
	}
	return f.Count > 0 && f.Class != Raced
}

// isFinal reports whether quick retries have not helped. The retries cover the time that the server
// takes to load a changed schema, or to give a new Namespace its default ServiceAccount.
// A run without Watch gives up on a final failure.
func (f Failure) isFinal() bool {
	switch f.Class {
	case Rejected:
		return f.Count >= 3
	case Refused:
		return f.Count >= 6
	}
	return false
}

// isPersistent is like isFinal, but also counts a transient error, which a sync would retry until its timeout.
func (f Failure) isPersistent() bool {
	if f.Class == Transient {
		return f.Count >= 6
	}
	return f.isFinal()
}

func (f Failure) withError(err Error, now time.Time) Failure {
	return Failure{Error: err, Count: f.Count + 1, RetryAt: now.Add(Backoff(f.Count + 1))}
}

// recentCount returns the number of repairs, or 0 if the last one has lasted long enough to reset the backoff.
func (r Repairs) recentCount(now time.Time) int {
	if now.Sub(r.NextAt) > driftBackoffReset {
		return 0
	}
	return r.Count
}

func (r Repairs) withRepair(now time.Time) Repairs {
	r = Repairs{Count: r.recentCount(now) + 1, NextAt: now}
	if r.Count >= immediateRepairs {
		r.NextAt = now.Add(exponentialBackoff(driftBackoffMin, r.Count-immediateRepairs, driftBackoffMax))
	}
	return r
}

// Start notes that an action is under way.
func (a Attempts) Start(action Action) {
	attempt := a[action.ID]
	attempt.Running = true
	attempt.Disrupting = action.Disrupts
	attempt.Writing = action.Write.Form.String()
	a[action.ID] = attempt
}

// Retry makes every step try again at once, from fresh facts.
func (a Attempts) Retry() {
	for id, attempt := range a {
		attempt.Failure.RetryAt = time.Time{}
		attempt.Repairs = Repairs{}
		attempt.Outdated = cmp.Or(attempt.Inspection, attempt.Outdated)
		attempt.Inspection = nil
		a[id] = attempt
	}
}

// AwaitsRecreation reports whether an object has been deleted to be created again, and is not back.
func (a Attempts) AwaitsRecreation() bool {
	for _, attempt := range a {
		if attempt.DeletedToRecreate != nil {
			return true
		}
	}
	return false
}

// Resume recalls the applies that had failed when the last process ended, so that a halt outlives the process.
func Resume(record Record, steps []status.Step) Attempts {
	failed := map[status.StepID]string{}
	for _, step := range steps {
		if step.State == status.Failed && record.Accepted.Settings.HaltOnError {
			failed[step.ID] = step.Reason
		}
	}
	attempts := Attempts{}
	for id, entry := range record.Entries {
		reason := cmp.Or(failed[ApplyStep(id)], failed[RecreateStep(id)], failed[RetainStep(id)], failed[GrowStep(id)])
		if reason != "" && !entry.contentApplied() {
			attempts[id] = Attempt{Failure: Failure{Error: Error{Message: reason}, Count: 1}}
		}
	}
	return attempts
}

// Restart forgets the failures of an earlier revision. It keeps what is known of running actions and deletions.
func (a Attempts) Restart() {
	for id, attempt := range a {
		if !attempt.Running && attempt.Deleted == "" {
			delete(a, id)
			continue
		}
		a[id] = Attempt{
			Running:           attempt.Running,
			Disrupting:        attempt.Disrupting,
			Writing:           attempt.Writing,
			Deleted:           attempt.Deleted,
			DeletedToRecreate: attempt.DeletedToRecreate,
		}
	}
}
