package reconcile

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// This file keeps a tenant from bypassing the platform's policy, by an approval or by editing the sync's record.
// It has no effect on a sync without a Guard.

// platformRules is what the platform's policy imposes on the sync at present.
type platformRules struct {
	// steps are the accepted revision's steps that come from the platform's policy.
	steps plan.PlatformSteps
	// denials holds, for each of the platform's denials of the attempted revision, a digest of what was denied.
	denials map[status.StepID]string
}

// needsSignature reports whether only the platform may approve a step.
func (l *loop) needsSignature(step status.StepID) bool {
	if l.Guard == nil {
		return false
	}
	_, isDenial := l.platform.denials[step]
	trustsUnverifiedRecord := step == plan.RecordStep && l.state.Doubt.Unverified
	return isDenial || l.platform.steps.Has(step) || trustsUnverifiedRecord
}

// validRequests returns the requests without the approvals that need the platform's signature and lack it.
func (l *loop) validRequests() record.Requests {
	requests := l.requests
	requests.Approvals = slices.DeleteFunc(slices.Clone(requests.Approvals), func(approval status.Approval) bool {
		return !l.isValidApproval(approval)
	})
	return requests
}

func (l *loop) isValidApproval(approval status.Approval) bool {
	if !l.needsSignature(approval.Step) {
		return true
	}
	return approval.Digest == l.platform.denials[approval.Step] && l.recorder.store.SigningKey().Signed(approval)
}

// recordPlatformDenials ties each denial to the object as it would be written. A revision's name is not enough,
// since the same commit renders differently with other variables.
func (l *loop) recordPlatformDenials(result policydata.Result, denied revision.Denied) {
	l.platform.denials = map[status.StepID]string{}
	if l.Guard == nil || len(denied) == 0 {
		return
	}
	decisions := make(map[object.ID]policydata.Decision, len(result.Decisions))
	for _, decision := range result.Decisions {
		decisions[decision.Object.ID()] = decision
	}
	for _, violation := range denied {
		if violation.IsPlatforms() {
			step := violation.Step()
			content := plan.Digest(l.state.Key, decisions[violation.Object])
			l.platform.denials[step] = l.state.Key.Digest(l.platform.denials[step], content, violation.Message)
		}
	}
}

// markPlatformSteps adds to the platform's steps who can approve them, for people and for the `approve` command.
func (l *loop) markPlatformSteps(steps []status.Step) {
	for i, step := range steps {
		if step.ID.Kind == status.RevisionStep && l.isPlatformsGate(l.intake.pending, step.Digest) {
			steps[i].ApproverNamespace = l.Guard.Namespace
		}
		if !step.Approvable || !l.needsSignature(step.ID) {
			continue
		}
		steps[i].ApproverNamespace = l.Guard.Namespace
		steps[i].Digest = l.platform.denials[step.ID]
		steps[i].Reason = l.platform.steps.Reword(step.ID, step.Reason)
		steps[i].LastSeen = l.platform.steps.Reword(step.ID, step.LastSeen)
		if step.State == status.Held {
			steps[i].Reason += ". " + record.WhoCanApprove(l.Guard.Namespace)
		}
	}
}

// trustedRecord returns the record that the next revision builds on.
func (l *loop) trustedRecord(decisions []policydata.Decision) plan.Record {
	if l.state.Doubt.Unverified {
		return l.state.Record.Untrusted(l.state.Key, decisions)
	}
	return l.state.Record
}

// trustedDeparted returns the departed objects that rules are shown.
// If the record may be forged, each object's live form replaces its recorded form.
func (l *loop) trustedDeparted(recorded []object.Object) []object.Object {
	if !l.state.Doubt.Unverified {
		return recorded
	}
	observed, _ := l.observer.Observe(l.Clock.Now(), l.secrets.redactor)
	departed := slices.Clone(recorded)
	for i, o := range departed {
		if live := observed.Objects[o.ID()]; live != nil {
			departed[i].Content = live.Content
		}
	}
	return departed
}
