package admit_test

import (
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
)

// troubledRelease was healthy with the spec "good", and now waits for a pod with the spec "bad".
func troubledRelease(tasks ...string) admit.ReleaseFacts {
	return admit.ReleaseFacts{
		Now:     noon,
		Record:  release.HookRecord{SpecDigest: "bad", RemediateAfter: 5 * time.Minute},
		Remedy:  release.Remedy{HealthyRevision: "first", HealthyDigest: "good"},
		Trouble: "a pod is not ready",
		Tasks:   func() []string { return tasks },
	}
}

func TestAReleaseGoesBackAtItsTimeoutAndNotBefore(t *testing.T) {
	facts := troubledRelease()
	remedy, reaction := admit.ReactForRelease(facts)
	if remedy.FailedDigest != "" || !reaction.WakeAt.Equal(noon.Add(5*time.Minute)) {
		t.Fatalf("at first it gives %+v and %+v", remedy, reaction)
	}
	facts.Remedy, facts.Now = remedy, reaction.WakeAt
	if remedy, _ := admit.ReactForRelease(facts); remedy.FailedDigest != "bad" {
		t.Errorf("at the timeout it gives %+v", remedy)
	}

	facts.Record.SpecDigest = "a further try"
	if remedy, _ := admit.ReactForRelease(facts); remedy.FailedDigest != "" {
		t.Errorf("a new spec did not get a timeout of its own: %+v", remedy)
	}
}

func TestWhenAFailedReleaseStays(t *testing.T) {
	for name, change := range map[string]func(*admit.ReleaseFacts){
		"it was never healthy":      func(facts *admit.ReleaseFacts) { facts.Remedy = release.Remedy{} },
		"it was healthy as it is":   func(facts *admit.ReleaseFacts) { facts.Remedy.HealthyDigest = "bad" },
		"a person has resumed it":   func(facts *admit.ReleaseFacts) { facts.Remedy.ResumedDigest = "bad" },
		"it waits for another step": func(facts *admit.ReleaseFacts) { facts.Trouble = "" },
	} {
		facts := troubledRelease()
		facts.HasFailed = true
		change(&facts)
		if remedy, reaction := admit.ReactForRelease(facts); remedy.FailedDigest != "" || reaction.Reason != "" {
			t.Errorf("%s, and it goes back: %+v", name, remedy)
		}
	}
}

func TestAReleaseGoesBackPastAJobOnlyWithApproval(t *testing.T) {
	facts := troubledRelease("Job/migrate")
	facts.HasFailed = true
	remedy, reaction := admit.ReactForRelease(facts)
	if remedy.FailedDigest != "" || len(reaction.Steps) != 1 || reaction.Steps[0].State != status.Held {
		t.Fatalf("without approval it gives %+v and %+v", remedy, reaction)
	}
	facts.Approved = map[status.StepID]bool{reaction.Steps[0].ID: true}
	if remedy, _ := admit.ReactForRelease(facts); remedy.FailedDigest != "bad" {
		t.Errorf("with approval it gives %+v", remedy)
	}
}
