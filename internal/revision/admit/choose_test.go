package admit_test

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

var noon = time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC)

func TestNoNumberOfCommitsStarvesAPromotionOrHurriesOne(t *testing.T) {
	const soak = 24 * time.Hour
	for _, gap := range []time.Duration{36 * time.Minute, 5 * time.Minute} {
		staging := admit.Soak{For: soak, SharesCommits: true}
		facts := admit.ChoiceFacts{Present: "first", PresentSince: noon}
		committedAt := map[string]time.Time{}
		for facts.Now = noon; facts.Now.Before(noon.Add(10 * soak)); facts.Now = facts.Now.Add(gap) {
			staging.Present = strconv.Itoa(len(committedAt))
			committedAt[staging.Present] = facts.Now
			staging.Healthy = status.WithHealthyRevision(staging.Healthy, staging.Present, facts.Now)
			facts.Soaks = []admit.Soak{staging}

			if chosen := admit.Choose(facts).Lock.Revision; chosen != facts.Present {
				if age := facts.Now.Sub(committedAt[chosen]); age < soak {
					t.Fatalf("it took %s after %s", chosen, age)
				}
				if !committedAt[chosen].After(committedAt[facts.Present]) {
					t.Fatalf("it went back to %s", chosen)
				}
				facts.Present, facts.PresentSince = chosen, facts.Now
			}
			if facts.Now.Sub(facts.PresentSince) > soak {
				t.Fatalf("it starves with a commit every %s", gap)
			}
		}
	}
}

func TestNothingIsPromotedWhileTheDependencyIsIll(t *testing.T) {
	healthy := []status.HealthyRevision{{Revision: "a", Since: noon}, {Revision: "b", Since: noon.Add(time.Hour)}}
	choose := func(after time.Duration, stagingsRevision string) admit.Choice {
		staging := admit.Soak{For: time.Hour, SharesCommits: true, Present: stagingsRevision, Healthy: healthy}
		return admit.Choose(admit.ChoiceFacts{Now: noon.Add(after), Present: "a", Soaks: []admit.Soak{staging}})
	}
	early := choose(90*time.Minute, "b")
	if got, want := early.Lock.Revision, "a"; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := early.WakeAt, noon.Add(2*time.Hour); !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := choose(2*time.Hour, "b").Lock.Revision, "b"; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := choose(2*time.Hour, "c").Lock.Revision, "a"; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFreezeEndsAtItsTime(t *testing.T) {
	freeze := status.Lock{Cause: status.Frozen, Act: status.Act{Until: noon}}
	before := admit.Choose(admit.ChoiceFacts{Now: noon.Add(-time.Second), Requested: freeze})
	if got, want := before, (admit.Choice{Lock: freeze, WakeAt: noon}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := admit.Choose(admit.ChoiceFacts{Now: noon, Requested: freeze}); !reflect.DeepEqual(got, admit.Choice{}) {
		t.Errorf("got %+v after its end", got)
	}
}

func TestWhatEndsARollback(t *testing.T) {
	automatic := status.Lock{IsAutomatic: true}
	oneOfTwo := admit.Votes{Children: 2, EndAt: map[string]int{"new": 1}}
	for name, test := range map[string]struct {
		facts admit.RollbackFacts
		ends  bool
	}{
		"a revert":                        {admit.RollbackFacts{RendersAsPresent: true}, true},
		"a bot's change":                  {admit.RollbackFacts{}, false},
		"a revert that a child lacks":     {admit.RollbackFacts{RendersAsPresent: true, Votes: oneOfTwo}, false},
		"automatic: the same render":      {admit.RollbackFacts{Lock: automatic, RendersAsFailed: true}, false},
		"automatic: a change":             {admit.RollbackFacts{Lock: automatic}, true},
		"automatic: a change for a child": {admit.RollbackFacts{Lock: automatic, RendersAsFailed: true, Votes: oneOfTwo}, true},
	} {
		test.facts.Revision = "new"
		if got, want := admit.EndsRollback(test.facts), test.ends; got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestAFailureGoesBackAtItsTimeoutAndPastAMigrationOnlyWithApproval(t *testing.T) {
	step := status.RollbackStep.ID()
	facts := admit.FailureFacts{Now: noon.Add(-time.Second), Troubles: []admit.Trouble{{Reason: "no pod", FailsAt: noon}}, Step: step}
	if got, want := admit.ReactToFailure(facts), (admit.Reaction{WakeAt: noon}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	facts.Now = noon
	if got, want := admit.ReactToFailure(facts), (admit.Reaction{Reason: "no pod"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	facts.Tasks = []string{"Job/migrate"}
	held := admit.ReactToFailure(facts)
	if got := held.Reason; got != "" {
		t.Errorf("got %v, want none", got)
	}
	if len(held.Steps) != 1 {
		t.Fatalf("got %d, want 1", len(held.Steps))
	}
	if got := held.Steps[0].Reason; !strings.Contains(got, "migrate") {
		t.Errorf("%q does not name the Job", got)
	}

	facts.Approved = map[status.StepID]bool{step: true}
	if got, want := admit.ReactToFailure(facts), (admit.Reaction{Reason: "no pod"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARevisionPassesEachGateInTurn(t *testing.T) {
	sale := window.Window{Name: "sale", Deny: []window.Period{{Until: noon.Add(time.Hour)}}}
	facts := admit.RevisionFacts{
		Now:             noon,
		Candidate:       &admit.Candidate{Since: noon.Add(-time.Hour), DiffDigest: "new"},
		NeedsApproval:   true,
		Windows:         []window.Window{sale},
		ApprovedDigests: map[string]bool{"old": true},
	}
	unapproved := admit.Next(facts)
	if len(unapproved.Steps) != 1 {
		t.Fatalf("got %d, want 1", len(unapproved.Steps))
	}
	if got, want := unapproved.Steps[0].State, status.Held; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	facts.ApprovedDigests["new"] = true
	if got, want := admit.Next(facts).Outcome, admit.Block; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := admit.Next(facts).WakeAt, noon.Add(time.Hour); !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	facts.Now = noon.Add(time.Hour)
	if got, want := admit.Next(facts).Outcome, admit.Admit; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}

	facts.Lock.Cause = status.Frozen
	if got, want := admit.Next(facts).Outcome, admit.Block; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
