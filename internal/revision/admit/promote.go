package admit

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Soak is a sync in which a revision must stay healthy for some time before this one takes it.
type Soak struct {
	Sync object.Owner
	For  time.Duration
	// SharesCommits says that its revisions are ours too.
	SharesCommits bool
	IsMissing     bool
	// Present is the revision that it enforces. Healthy is oldest first, and is empty if no process watches it.
	Present string
	Healthy []status.HealthyRevision
}

// isHealthy is false while a new revision is under way, since that may yet show an earlier one to be bad too.
func (s Soak) isHealthy() bool {
	return len(s.Healthy) > 0 && s.Healthy[len(s.Healthy)-1].Revision == s.Present
}

func (s Soak) indexOf(revision string) int {
	return slices.IndexFunc(s.Healthy, func(each status.HealthyRevision) bool { return each.Revision == revision })
}

// waitStep says what a revision waits for. until is zero if the dependency is not healthy.
func (s Soak) waitStep(until time.Time) status.Step {
	lastSeen := "it is not healthy now"
	if s.IsMissing {
		lastSeen = "it does not exist"
	} else if !until.IsZero() {
		lastSeen = "that will be at " + until.UTC().Format(time.RFC3339)
	}
	name := s.Sync.String()
	waitsFor := "the Sync " + name + " to have been healthy for " + duration.HumanDuration(s.For)
	step := status.Wait(status.DependencyStep.ID(name), waitsFor, lastSeen)
	step.Until, step.Approvable = until, true
	return step
}

// promote chooses the newest revision that every dependency has had for long enough, with no illness since.
// Later commits do not restart a revision's time, so no number of them can starve it.
func promote(facts ChoiceFacts) (choice Choice) {
	var shared []Soak
	for _, soak := range facts.Soaks {
		switch {
		case soak.SharesCommits:
			shared = append(shared, soak)
		case !soak.isHealthy():
			choice.Steps = append(choice.Steps, soak.waitStep(time.Time{}))
		case facts.Now.Before(soakedAt([]Soak{soak}, soak.Present)):
			until := soakedAt([]Soak{soak}, soak.Present)
			choice.Steps = append(choice.Steps, soak.waitStep(until))
			choice.WakeAt = sooner(choice.WakeAt, until)
		}
	}
	if len(shared) == 0 {
		return choice
	}

	chosen := facts.Present
	reason := "it takes what has been healthy in " + shared[0].Sync.String() + " for " + duration.HumanDuration(shared[0].For)
	step := shared[0].waitStep(time.Time{})
	if i := slices.IndexFunc(shared, func(soak Soak) bool { return !soak.isHealthy() }); i >= 0 {
		reason += "; nothing new comes while " + shared[i].Sync.String() + " is not healthy"
		step = shared[i].waitStep(time.Time{})
	} else {
		for _, revision := range laterRevisions(shared[0], facts) {
			at := soakedAt(shared, revision)
			if at.After(facts.Now) {
				reason += "; " + status.ShortRevision(revision) + " comes at " + at.UTC().Format(time.RFC3339)
				step = shared[0].waitStep(at)
				choice.WakeAt = sooner(choice.WakeAt, at)
				break
			}
			if !at.IsZero() {
				chosen = revision
			}
		}
	}
	if chosen == "" {
		choice.Steps = append(choice.Steps, step)
		return choice
	}
	if i := slices.IndexFunc(shared, func(soak Soak) bool { return soak.IsMissing }); i >= 0 {
		step = shared[i].waitStep(time.Time{})
		step.Approvable = false
		choice.Standstill = []status.Step{step}
	}
	choice.Lock = status.Lock{Cause: status.Promoted, Revision: chosen, Act: status.Act{Reason: reason}}
	return choice
}

// laterRevisions returns the dependency's healthy revisions that came after our present one, oldest first.
func laterRevisions(soak Soak, facts ChoiceFacts) (revisions []string) {
	present := soak.indexOf(facts.Present)
	for _, each := range soak.Healthy[present+1:] {
		// If the list lacks ours, we would have taken any that had soaked by then, had it been later.
		if present >= 0 || each.Since.Add(soak.For).After(facts.PresentSince) {
			revisions = append(revisions, each.Revision)
		}
	}
	return revisions
}

// soakedAt returns when a revision has been healthy for long enough everywhere, or zero if one has skipped it.
func soakedAt(soaks []Soak, revision string) (at time.Time) {
	for _, soak := range soaks {
		i := soak.indexOf(revision)
		if i < 0 {
			return time.Time{}
		}
		at = later(at, soak.Healthy[i].Since.Add(soak.For))
	}
	return at
}
