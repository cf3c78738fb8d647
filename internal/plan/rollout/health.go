package rollout

import (
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/call"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// examine works out a member's health from its state and from its last results.
func (p *pass) examine(given Member) *member {
	m := &member{Member: given}
	// The watch may not yet show that we have deleted the pod.
	last := p.lastReplacement(m)
	wasReplaced := last.succeeded() && last.verb != Remove
	if wasReplaced && m.Pods == m.Incarnation {
		m.State = Terminating
		m.Detail = "its pod is being deleted"
	}
	if m.State <= Terminating {
		m.Outdated = false
	}
	m.configured = p.isConfigured(m)
	p.examineHealth(m)
	return m
}

// examineHealth sets the member's unhealthyReason, failsCheck and stabilizing.
func (p *pass) examineHealth(m *member) {
	healthySince := m.Since
	check, hasCheck := m.healthCheckMove()
	switch {
	case m.State != Ready:
		m.unhealthyReason = m.Detail
	case m.Calls == nil:
		m.unhealthyReason = "its checks are being evaluated"
	case m.Calls.Broken != "":
		m.unhealthyReason = m.Calls.Broken
	case hasCheck:
		last := p.lastResult(check)
		m.unhealthyReason = describeHealthCheck(last)
		// Members fail the check for a moment in every election. That must not make them skip their gates and hooks.
		m.failsCheck = last.failed() && last.answer.Outcome != call.Unknown && last.failingFor() >= gracePeriod
		if last.failedAt.After(healthySince) {
			healthySince = last.failedAt
		}
	}
	stableFor := max(p.Group.StableFor, m.MinReady)
	stableAt := healthySince.Add(stableFor)
	if m.isHealthy() && stableFor > 0 && p.Now.Before(stableAt) {
		m.unhealthyReason = fmt.Sprintf("it must stay healthy for %s", stableFor)
		m.stabilizing = true
		p.wakeAt(stableAt)
	}
}

// describeHealthCheck returns "" if the check has passed.
func describeHealthCheck(last taskState) string {
	switch {
	case last.attempts == 0:
		return "check healthy has not answered yet"
	case last.answer.Outcome == call.Unknown:
		return "check healthy is unknown: " + last.answer.Detail
	case last.failed():
		return "check healthy: " + last.answer.Detail
	}
	return ""
}

// checkHealth runs the `healthy` check after the group has changed, and while a member is unhealthy.
// A group at rest costs no request.
func (p *pass) checkHealth() {
	for _, m := range p.members {
		if check, defined := m.healthCheckMove(); defined && m.State == Ready {
			p.poll(check, call.Yes)
		}
	}
}

// isHealthFresh reports whether the `voters` check has answered in the present epoch, and so has the `healthy` check
// of each member that counts as healthy or as failing that check.
func (p *pass) isHealthFresh() bool {
	hasStaleAnswer := func(m *member) bool {
		check, defined := m.healthCheckMove()
		reliesOnAnswer := m.isHealthy() || m.failsCheck
		return defined && reliesOnAnswer && p.lastResult(check).epoch != p.epoch
	}
	return !p.votersCheck.pending && !slices.ContainsFunc(p.members, hasStaleAnswer)
}

// reportHealth reports a step for each member that should be healthy, or gone, and is not.
func (p *pass) reportHealth() {
	for _, m := range p.members {
		if m.isHealthy() {
			continue
		}
		goal := "healthy"
		if m.Leaving && m.State == Terminating {
			goal = "gone"
		} else if m.Leaving && !p.isNeededForLeave(m) {
			continue
		}
		failedRoll := p.describeFailedRoll(m)
		step := p.memberStep(p.healthStepID(m), m, status.Waiting, "waits to be "+goal+": "+m.unhealthyReason+failedRoll)
		step.IsHalted = failedRoll != "" && m.Crashed
		step.WaitsFor = m.Name + " to be " + goal
		step.LastSeen = m.unhealthyReason
		p.report(step)
	}
}
