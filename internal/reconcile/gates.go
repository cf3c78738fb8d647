package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/admit"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// This file gathers the facts for the gates: approval, freeze and windows.

func (l *loop) addGateFacts(facts *admit.RevisionFacts, found *candidate) {
	facts.Lock = l.chooser.Lock
	facts.NeedsApproval = l.NeedsApproval
	if found.renderErr != nil {
		return
	}
	accepted := l.state.Record.Accepted
	// The commit that automates a root's own Application is still approved, as it is synced by hand under Argo CD.
	facts.NeedsApproval = l.NeedsApproval || found.rendered.NeedsApproval || accepted.Settings.NeedsApproval
	// The platform's windows are always its present ones. The repository's count as accepted, and as proposed.
	facts.Windows = slices.DeleteFunc(slices.Clone(accepted.Settings.Windows), func(w window.Window) bool { return w.IsPlatforms })
	for _, w := range found.rendered.Windows {
		changesObjects := accepted.Name != "" && (found.diff == nil || found.diff.Total() > 0)
		if w.IsPlatforms || changesObjects {
			facts.Windows = append(facts.Windows, w)
		}
	}
	facts.ApprovedDigests = l.approvedDigests(found)
	facts.Candidate.DiffDigest = l.diffDigest(found)
	facts.Candidate.IsHarmless = l.isHarmless(found, facts.Candidate.IsEnforced)
	facts.Candidate.IsRollback = l.isRollback(found)
}

func (l *loop) diffDigest(found *candidate) string {
	return l.state.Key.Digest(l.state.Record.Accepted.RenderDigest, found.renderDigest)
}

// isHarmless reports whether a candidate changes no object, and none of the repository's policy.
func (l *loop) isHarmless(found *candidate, isEnforced bool) bool {
	accepted := l.state.Record.Accepted
	if found.renderDigest == accepted.RenderDigest {
		return true
	}
	hasSamePolicy := isEnforced || found.rendered.Policy.Digest() == accepted.PolicyDigest
	return hasSamePolicy && found.diff != nil && found.diff.Total() == 0
}

// isRollback reports whether a candidate only goes back to what has run here before.
func (l *loop) isRollback(found *candidate) bool {
	if l.chooser.Lock.Cause != status.RolledBack {
		return l.takesReleaseBack(found)
	}
	if l.Guard == nil {
		return true
	}
	// A tenant must not get a new commit past the platform's windows by calling it a rollback.
	return slices.ContainsFunc(l.state.History, func(entry history.Entry) bool {
		return entry.WasAccepted() && (entry.Names(found.revision.Name()) || entry.RenderDigest == found.renderDigest)
	})
}

func (l *loop) approvedDigests(found *candidate) map[string]bool {
	approved := map[string]bool{}
	for _, approval := range l.requests.Approvals {
		isForCandidate := approval.Step.Kind == status.RevisionStep && approval.Revision == l.state.Attempted && l.isAttempted(found)
		if isForCandidate && (!l.isPlatformsGate(found, approval.Digest) || l.recorder.store.SigningKey().Signed(approval)) {
			approved[approval.Digest] = true
		}
	}
	return approved
}

// isPlatformsGate reports whether only the platform may give the approval that has this digest.
func (l *loop) isPlatformsGate(found *candidate, digest string) bool {
	return l.Guard != nil && found != nil && digest == admit.WindowDigest(l.diffDigest(found), true)
}

// judgeAndCompare runs policy on a candidate, and returns what accepting it would change.
func (l *loop) judgeAndCompare(ctx context.Context, found *candidate) (revision.Judgement, history.Diff, error) {
	resolved, err := found.rendered.ResolveNamespaces(l.Target.Catalog().Namespaced)
	if err != nil {
		return revision.Judgement{}, history.Diff{}, err
	}
	judgement, err := l.judge(ctx, resolved)
	if err != nil {
		return revision.Judgement{}, history.Diff{}, err
	}
	return judgement, l.compare(judgement.Result.Decisions, resolved.Secrets, history.ToDecide), nil
}

// carryWindows adds to a new revision's windows those that it would lift while they are closed.
func (l *loop) carryWindows(found *candidate, next []window.Window) []window.Window {
	accepted := l.state.Record.Accepted
	isApproved := func(old window.Window) bool {
		if old.Match != nil {
			return l.validRequests().Approved(accepted.Revision)[old.Step()]
		}
		approved, diff := l.approvedDigests(found), l.diffDigest(found)
		return approved[admit.WindowDigest(diff, false)] || approved[admit.WindowDigest(diff, true)]
	}
	return window.Carry(accepted.Settings.Windows, next, isApproved, l.Clock.Now())
}

// warnOfExpiry changes each step that waits for a window which opens too late for a certificate.
func (l *loop) warnOfExpiry(steps []status.Step, now time.Time) {
	for i, step := range steps {
		if step.ID.Kind == status.WindowStep || step.ID.Kind == status.RevisionStep {
			certificate, expiresAt := l.firstExpiry(now)
			steps[i] = window.WarnOfExpiry(step, certificate, expiresAt)
		}
	}
}

// firstExpiry finds the certificate that expires next, in the trust domains and among the sync's Secrets.
func (l *loop) firstExpiry(now time.Time) (certificate string, expiresAt time.Time) {
	consider := func(name string, at time.Time) {
		isSooner := expiresAt.IsZero() || at.Before(expiresAt) || (at.Equal(expiresAt) && name < certificate)
		if at.After(now) && isSooner {
			certificate, expiresAt = name, at
		}
	}
	for _, domain := range l.nextActions.Trust {
		consider("one of the trust domain "+domain.Name, domain.ExpiresAt)
	}
	for _, secret := range l.secrets.byDigest {
		chain, _ := certs.ParseChain(inputs.DataOf(secret.AsStored())[certs.CertificateKey]) // most Secrets have none
		for _, each := range chain {
			consider("that of "+secret.ID().String(), each.NotAfter)
		}
	}
	return certificate, expiresAt
}
