package policy

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// dependsOnPrevious reports whether the object's result may change once the object has been applied as decided.
func (j *judgement) dependsOnPrevious(rendered, proposed subject, decision policydata.Decision, findings []finding) bool {
	readsPrevious := func(f finding) bool { return f.rule.takesPrevious || f.rule.onChange != nil }
	platformChecksIgnores := len(decision.Ignore) > 0 && len(j.platform.rules) > 0
	if slices.ContainsFunc(findings, readsPrevious) || decision.Anew || platformChecksIgnores {
		return true
	}
	if len(j.violations) > 0 && (rendered.previous != nil || decision.Object.HoldsSecrets()) {
		return true
	}
	if !hasAdditions(findings) {
		return false
	}
	// The applied object will have the fields that the rules added. To an onChange rule, those look like a change.
	applied := newVersion(decision.Object)
	triggersOnChange := func(l *layer, current *version) bool {
		return slices.ContainsFunc(l.rules, func(r *rule) bool {
			return r.onChange != nil && r.match.Matches(current.Content) && r.matchesChange(subject{current: current, previous: applied})
		})
	}
	return triggersOnChange(j.builtIn, rendered.current) ||
		triggersOnChange(j.repository, rendered.current) ||
		triggersOnChange(j.platform, proposed.current)
}

// markSystemDependencies marks each object that a group or trust domain has looked at, so that a ResultCache does not
// reuse its result. The violations are those that the groups and trust domains added.
func (p *Policy) markSystemDependencies(result *policydata.Result, violations []policydata.Violation) {
	hasViolation := map[object.ID]bool{}
	for _, violation := range violations {
		hasViolation[violation.Object] = true
	}
	domains := p.domains()
	for i, decision := range result.Decisions {
		hasRole := decision.Member != nil || len(decision.Trust) > 0
		if hasRole || hasViolation[decision.Object.ID()] || isOrUsesCertSource(decision.Object, domains) {
			result.Dependencies[i].System = true
		}
	}
}

// isOrUsesCertSource reports whether the object is a bundle or leaf of any of the domains, or reads one.
func isOrUsesCertSource(o object.Object, domains []*domain) bool {
	if len(domains) == 0 {
		return false
	}
	isCertSource := func(id object.ID) bool {
		return slices.ContainsFunc(domains, func(d *domain) bool { return d.hasSource(id) })
	}
	if isCertSource(o.ID()) {
		return true
	}
	return slices.ContainsFunc(form.Uses(o), func(use form.Use) bool { return isCertSource(use.Source) })
}
