package admit

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// ReleaseFacts describe a HelmRelease with remediation, as the accepted revision has it.
type ReleaseFacts struct {
	Now      time.Time
	Accepted status.Revision
	Record   release.HookRecord
	Remedy   release.Remedy
	// IsHealthy says that each of its objects has been healthy with its present content.
	IsHealthy bool
	// Trouble says why one has not, unless it only waits for another step. HasFailed says that waiting will not help.
	Trouble   string
	HasFailed bool
	// Tasks returns its Jobs and hooks that have run since it was last healthy.
	Tasks    func() []string
	Approved map[status.StepID]bool
}

// ReactForRelease returns what to remember of a release. Once FailedDigest is set, the next render takes it back.
func ReactForRelease(facts ReleaseFacts) (release.Remedy, Reaction) {
	remedy, record := facts.Remedy, facts.Record
	digest := record.SpecDigest
	if record.IsRolledBack || digest == remedy.FailedDigest {
		return remedy, Reaction{Steps: rolledBackSteps(record, remedy)}
	}
	remedy.FailedDigest, remedy.Reason = "", ""
	if facts.IsHealthy {
		return release.Remedy{
			HealthyRevision: facts.Accepted.Name, HealthySequence: facts.Accepted.Sequence, HealthyDigest: digest,
		}, Reaction{}
	}
	mayGoBack := remedy.HealthyDigest != "" && digest != remedy.HealthyDigest && digest != remedy.ResumedDigest
	if !mayGoBack || facts.Trouble == "" {
		remedy.TroubleSince, remedy.TroubleDigest = time.Time{}, ""
		return remedy, Reaction{}
	}

	if remedy.TroubleDigest != digest {
		remedy.TroubleSince, remedy.TroubleDigest = facts.Now.UTC(), digest
	}
	trouble := Trouble{Reason: facts.Trouble}
	if !facts.HasFailed {
		trouble.FailsAt = remedy.TroubleSince.Add(record.RemediateAfter)
	}
	reaction := ReactToFailure(FailureFacts{
		Now:         facts.Now,
		Troubles:    []Trouble{trouble},
		LastHealthy: remedy.HealthyRevision,
		Tasks:       facts.Tasks(),
		Step:        status.RollbackStep.ID(record.Wrapper.String()),
		Approved:    facts.Approved,
	})
	if reaction.Reason != "" {
		remedy.FailedDigest, remedy.Reason = digest, reaction.Reason
		remedy.TroubleSince, remedy.TroubleDigest = time.Time{}, ""
		reaction.Steps = rolledBackSteps(record, remedy)
	}
	return remedy, reaction
}

func rolledBackSteps(record release.HookRecord, remedy release.Remedy) []status.Step {
	if remedy.FailedDigest == "" {
		return nil // it has been resumed, and the next render has yet to come
	}
	verb := "is to go back"
	if record.IsRolledBack {
		verb = "has gone back"
	}
	return []status.Step{{
		ID:    status.RolledBackStep.ID(record.Wrapper.String()),
		State: status.Failed,
		Reason: "it " + verb + " to " + status.ShortRevision(remedy.HealthyRevision) +
			", until a commit changes it, or `gitops-ops resume`. It failed with " + remedy.Reason,
	}}
}
