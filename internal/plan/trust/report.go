package trust

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/certs"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// maxNamedHolders is how many holders the status names. It only counts the others.
const maxNamedHolders = 10

func (p *pass) holderStepID(holder Holder) status.StepID {
	return status.TrustStep.ID(p.Name, holder.Name)
}

func (p *pass) retireStepID() status.StepID { return status.RetireStep.ID(p.Name) }

// report adds a step to the output, unless there is one with its id already.
func (p *pass) report(step status.Step) {
	if !slices.ContainsFunc(p.next.Steps, func(reported status.Step) bool { return reported.ID == step.ID }) {
		step.Reason = "trust " + p.Name + ": " + step.Reason
		p.next.Steps = append(p.next.Steps, step)
	}
}

// reportAll fills in the output's status, steps and warnings.
func (p *pass) reportAll() {
	p.next.Status = status.Trust{Name: p.Name, Stage: status.Steady}
	for _, root := range p.knownRoots {
		p.next.Status.Roots = append(p.next.Status.Roots, status.Root{
			Subject:     root.Subject.String(),
			Fingerprint: certs.Fingerprint(root),
			NotAfter:    root.NotAfter,
			Old:         p.isOldRoot(root),
		})
	}
	if p.Bundle.Fault != "" {
		p.reportSourceFault(p.Bundle.Name, p.Bundle.Fault)
	}
	for _, leaf := range p.Leaves {
		p.reportUnusableLeaf(leaf)
	}
	p.reportLosses()
	p.reportStage()
	p.reportExpiry()
}

// isOldRoot reports whether the bundle has been read, and lacks a root.
func (p *pass) isOldRoot(root *x509.Certificate) bool {
	return p.Bundle.Roots != nil && !p.Bundle.Roots.Has(root)
}

func (p *pass) reportSourceFault(name, fault string) {
	p.report(status.Step{
		ID:     status.TrustStep.ID(p.Name, name),
		State:  status.Failed,
		Reason: name + ": " + fault + "; what was last good stays in use",
	})
}

// reportUnusableLeaf reports a leaf that has a fault, or whose certificate has no valid path to the bundle's roots.
func (p *pass) reportUnusableLeaf(leaf Leaf) {
	if leaf.Fault != "" {
		p.reportSourceFault(leaf.Name, leaf.Fault)
		return
	}
	target := leaf.Target
	if target == nil || p.Bundle.Roots == nil || p.chainsTo(target, p.Bundle.Roots) {
		return
	}
	id := status.TrustStep.ID(p.Name, leaf.Name)
	switch {
	case p.Now.Before(target[0].NotBefore):
		lastSeen := fmt.Sprintf("%s is valid from %s", target, formatTime(target[0].NotBefore))
		p.report(status.Wait(id, leaf.Name+" to become valid", lastSeen))
		p.wakeAt(target[0].NotBefore)
	case target.EverChainsTo(p.Bundle.Roots):
		fault := fmt.Sprintf("%s, or a certificate above it, has expired or is not yet valid", target)
		p.reportSourceFault(leaf.Name, fault)
		p.wakeAt(p.Now.Add(time.Minute))
	case target.EverChainsTo(p.knownRoots):
		lastSeen := fmt.Sprintf("%s is from an old root, which stays meanwhile", target)
		p.report(status.Wait(id, leaf.Name+" to be issued under a root in "+p.Bundle.Name, lastSeen))
	default:
		lastSeen := fmt.Sprintf("%s chains to none of its roots, so it is not yet used", target)
		p.report(status.Wait(id, p.Bundle.Name+" to hold the root of "+leaf.Name, lastSeen))
	}
}

// reportStage finds the first stage that some holder has yet to pass, and reports what that stage waits for.
func (p *pass) reportStage() {
	if p.Bundle.Roots == nil {
		return
	}
	stages := []struct {
		stage status.Stage
		// describeLag says why a holder has not passed the stage, or returns "".
		describeLag func(Holder) string
	}{
		{status.Repair, p.describeExpiredCertificate},
		{status.Distribute, p.describeMissingRoot},
		{status.Switch, p.describeOldCertificate},
		{status.Retire, p.describeOldRoot},
	}
	for _, each := range stages {
		for _, holder := range p.Holders {
			if why := each.describeLag(holder); why != "" {
				p.next.Status.Stage = each.stage
				p.reportBlockingHolder(holder, why)
			}
		}
		if p.next.Status.Stage != status.Steady {
			break
		}
	}
	if p.foreignHolder != nil {
		p.reportBlockingHolder(*p.foreignHolder, "it presents a certificate from a root that this sync has never had")
	}
	p.reportDelay()
	p.reportRetainedRoots()
}

func (p *pass) describeExpiredCertificate(holder Holder) string {
	if i := slices.IndexFunc(holder.Presents, p.isExpiredForAll); i >= 0 {
		return fmt.Sprintf("it presents %s, which has expired, or whose root has", holder.Presents[i])
	}
	return ""
}

func (p *pass) describeMissingRoot(holder Holder) string {
	isMissing := func(root *x509.Certificate) bool { return !holder.Roots.Has(root) }
	if i := slices.IndexFunc(p.Bundle.Roots, isMissing); i >= 0 && holder.Roots != nil {
		return "it has yet to load the root " + certs.Describe(p.Bundle.Roots[i])
	}
	return ""
}

func (p *pass) describeOldCertificate(holder Holder) string {
	isOld := func(chain certs.Chain) bool { return !p.chainsTo(chain, p.Bundle.Roots) }
	if i := slices.IndexFunc(holder.Presents, isOld); i >= 0 {
		return fmt.Sprintf("it still presents %s", holder.Presents[i])
	}
	return ""
}

func (p *pass) describeOldRoot(holder Holder) string {
	if i := slices.IndexFunc(holder.Roots, p.isOldRoot); i >= 0 && (holder.Given || holder.Rolling) {
		return "it still trusts " + certs.Describe(holder.Roots[i])
	}
	return ""
}

// reportBlockingHolder adds a holder to the status.
// The holder gets a step only if none of our own steps is replacing it, so that a long roll does not count as stalled.
func (p *pass) reportBlockingHolder(holder Holder, why string) {
	domain := &p.next.Status
	if holder.Given || slices.Contains(domain.HeldBy, holder.Name) {
		return
	}
	if len(domain.HeldBy) == maxNamedHolders {
		domain.MoreHolders++
		return
	}
	domain.HeldBy = append(domain.HeldBy, holder.Name)
	if !holder.Rolling {
		step := status.Wait(p.holderStepID(holder), holder.Name+" to be replaced", why)
		step.Approvable = true
		p.report(step)
	}
}

// reportDelay reports the unknown or starting holder that delays the next stage, although no holder lags behind.
func (p *pass) reportDelay() {
	if !p.isNextStageDelayed() {
		return
	}
	switch {
	case p.unknownHolder != nil:
		p.reportBlockingHolder(*p.unknownHolder, p.unknownHolder.Unknown)
	case p.startingHolder != nil:
		p.report(status.Step{
			ID:     p.holderStepID(*p.startingHolder),
			State:  status.Working,
			Reason: "the next stage begins once " + p.startingHolder.Name + " has started",
		})
	}
}

// isNextStageDelayed reports whether the retirement of a root, or the switch to a trusted certificate, is held back.
func (p *pass) isNextStageDelayed() bool {
	overlapHasNotBegun := len(p.retainedRoots) > len(p.next.Record)
	retainsForUnknownHolder := p.unknownHolder != nil && len(p.retainedRoots) > 0
	if overlapHasNotBegun || retainsForUnknownHolder {
		return true
	}
	for i, leaf := range p.Leaves {
		for _, given := range leaf.Given {
			if p.isTrustedByAll(leaf.Target) && p.next.Certificate(i, given).ID() != leaf.Target.ID() {
				return true
			}
		}
	}
	return false
}

// reportRetainedRoots reports the unused roots that wait for minOverlap to pass, or for an approval.
func (p *pass) reportRetainedRoots() {
	if p.unknownHolder != nil {
		return
	}
	// One approval retires every unused root, so the step names them all.
	var unused []string
	var overlapEnd time.Time
	for _, root := range p.retainedRoots {
		if unusedSince, isUnused := p.next.Record[certs.Fingerprint(root)]; isUnused {
			unused = append(unused, "the old root "+certs.Describe(root))
			overlapEnd = slices.MaxFunc([]time.Time{overlapEnd, unusedSince.Add(p.MinOverlap)}, time.Time.Compare)
		}
	}
	roots := strings.Join(unused, " and ")
	var step status.Step
	switch {
	case p.Now.Before(overlapEnd):
		step = status.Wait(p.retireStepID(), "minOverlap to pass", "it keeps "+roots+" until "+formatTime(overlapEnd))
		step.Until = overlapEnd.UTC()
	case p.Manual && len(unused) > 0:
		step = status.Wait(p.retireStepID(), "approval", "no pod that this sync sees needs "+roots+`, and retire is "manual"`)
		step.State = status.Held
	default:
		return
	}
	step.Approvable = true
	p.report(step)
}

func formatTime(at time.Time) string { return at.UTC().Format(time.RFC3339) }
