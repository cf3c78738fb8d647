package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// chooseHealth returns the platform's health rule, else the repository's, else the built-in one.
func (j *judgement) chooseHealth() *policydata.Health {
	platform := j.layerHealth(j.platformFindings)
	repository := j.layerHealth(j.repositoryFindings)
	builtIn := j.layerHealth(j.builtInFindings)
	// Replacing a built-in rule's health amounts to waiving that rule.
	replacesBuiltIn := platform == nil && repository != nil && builtIn != nil
	if replacesBuiltIn && j.isUnwaivable(builtIn.Rule.Name) && !sameHealth(repository, builtIn) {
		message := fmt.Sprintf("its health would replace that of %s, which the platform forbids waiving", builtIn.Rule)
		j.report(forbiddenWaiver(repository.Rule, message))
		return builtIn
	}
	return cmp.Or(platform, repository, builtIn)
}

// layerHealth returns the first health rule among one layer's findings, and denies each other that differs from it.
func (j *judgement) layerHealth(findings []finding) (first *policydata.Health) {
	for _, f := range findings {
		if first == nil {
			first = f.health
		} else if f.health != nil && !sameHealth(first, f.health) {
			message := fmt.Sprintf("its health differs from that of %s; narrow the match of one", first.Rule)
			j.report(denial(f.rule.Rule, message))
		}
	}
	return first
}

func sameHealth(a, b *policydata.Health) bool {
	return samePattern(a.Ready, b.Ready) && samePattern(a.Failed, b.Failed)
}

func samePattern(a, b *object.Pattern) bool {
	if a == b {
		return true
	}
	return a != nil && b != nil && a.Equal(*b)
}

// outsideHealth lists the health rules that read no object, in the order in which chooseHealth prefers them.
func (p *Policy) outsideHealth(now time.Time) (matched []policydata.MatchedHealth) {
	var unwaivable, waivable []*rule
	for _, r := range p.builtIn.rules {
		if p.isUnwaivable(r.Name) {
			unwaivable = append(unwaivable, r)
		} else {
			waivable = append(waivable, r)
		}
	}
	for _, r := range slices.Concat(p.platform.rules, unwaivable, p.repository.rules, waivable) {
		if r.fixed != nil && r.fixed.health != nil && r.isUnconditionalAt(now) {
			matched = append(matched, policydata.MatchedHealth{Match: p.matchWithoutWaived(r, now), Health: *r.fixed.health})
		}
	}
	return matched
}

// matchWithoutWaived returns a rule's match, without the objects for which another rule always waives it.
func (p *Policy) matchWithoutWaived(r *rule, now time.Time) object.Pattern {
	var waived []object.Pattern
	for _, waiver := range slices.Concat(p.platform.rules, p.repository.rules) {
		isUnconditional := waiver.fixed != nil && waiver.isUnconditionalAt(now)
		if r.Layer == policydata.BuiltIn && isUnconditional && p.waives(waiver, waiver.fixed, r) {
			waived = append(waived, waiver.match)
		}
	}
	if len(waived) == 0 {
		return r.match
	}
	return object.Pattern{All: []object.Pattern{r.match}, Not: &object.Pattern{Any: waived}}
}

// isUnconditionalAt reports whether the rule's match alone decides which objects it applies to.
func (rule *rule) isUnconditionalAt(now time.Time) bool {
	return rule.onChange == nil && rule.onlyWith == nil && !rule.hasEnded(now)
}
