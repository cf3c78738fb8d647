package policy

import (
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// judgement combines what the three layers say about one object.
type judgement struct {
	*evaluation
	builtInFindings, repositoryFindings, platformFindings []finding
	violations                                            []policydata.Violation
}

// judge evaluates all three layers for one rendered object.
func (e *evaluation) judge(o object.Object) (policydata.Decision, []policydata.Violation, policydata.Dependencies) {
	j := &judgement{evaluation: e}
	lookupsBefore := e.targets.lookups
	additionsBefore := len(e.additions)
	var relationsUsed []int
	rendered := e.newSubject(o)
	rendered.relationsUsed = &relationsUsed
	hasEndedWaiver := e.hasEndedWaiver(rendered)
	rendered.keepsEndedWaivers = hasEndedWaiver && e.isUnchanged(rendered)
	proposed, conflicts := j.evaluateLayers(rendered)
	final, platformConflicts := withAdditions(proposed.current.Object, j.platformFindings)
	final = final.WithCopiesMarked(o).WithSecretFields(final.SecretFields...)

	all := slices.Concat(j.platformFindings, j.repositoryFindings, j.builtInFindings)
	decision := policydata.Decision{Object: final, Prune: pruneOf(all), StoresData: storesDataOf(all)}
	decision = decision.WithProtection(protectionOf(all))
	for _, f := range all {
		j.reportMessages(f)
		decision.Ignore = appendNewPaths(decision.Ignore, f.ignore)
		for _, each := range f.additions {
			added := policydata.Addition{Object: o.ID(), At: each.at.keys(), Rule: f.rule.At(each.position)}
			e.additions = append(e.additions, added)
		}
	}
	j.report(conflicts...)
	j.report(platformConflicts...)
	j.denyForbiddenWaivers()
	j.denyWeakeningIgnores(proposed)
	// Record every Secret's certificate, since the commit that changes it may also make it a trust domain's leaf.
	if !decision.LeavesDataToOthers() {
		decision.Certificate = certificateIn(final)
	}
	decision.Effects = effectsOf(all, final.HoldsSecrets() || len(relationsUsed) > 0)
	decision.Health = j.chooseHealth()
	decision.After, decision.NotAfter = j.resolveOrder(o.ID(), all)
	decision.RestartOn = j.resolveRestartOn(final, all)
	j.decideChanges(&decision, rendered.previous, all)
	j.completeViolations(rendered, final)

	return decision, j.violations, policydata.Dependencies{
		Directory:  e.targets.lookups > lookupsBefore,
		Previous:   hasEndedWaiver || j.dependsOnPrevious(rendered, proposed, decision, all),
		Relations:  relationsUsed,
		Proposed:   j.proposedForRelations(o),
		Violations: len(j.violations),
		Additions:  len(e.additions) - additionsBefore,
	}
}

// evaluateLayers sets the findings of all three layers. It returns what evaluatePlatform does.
func (j *judgement) evaluateLayers(rendered subject) (proposed subject, conflicts []policydata.Violation) {
	j.repositoryFindings = j.evaluateOwnLayer(j.repository, rendered)
	notWaived := func(r *rule) bool { return !j.isWaived(r, j.repositoryFindings) }
	j.builtInFindings = j.evaluateLayer(j.builtIn, rendered, notWaived)
	proposed, conflicts = j.evaluatePlatform(rendered)

	// The platform's waivers are known only now, and they can remove a field that a built-in rule added.
	waivedByPlatform := func(f finding) bool { return j.isWaived(f.rule, j.platformFindings) }
	if slices.ContainsFunc(j.builtInFindings, waivedByPlatform) {
		j.builtInFindings = slices.DeleteFunc(j.builtInFindings, waivedByPlatform)
		proposed, conflicts = j.evaluatePlatform(rendered)
	}
	return proposed, conflicts
}

// completeViolations gives each violation the object's ID and position, and redacts secret values in its message.
func (j *judgement) completeViolations(rendered subject, final object.Object) {
	if len(j.violations) == 0 {
		return
	}
	redactor := object.NewRedactor(append(rendered.objects(), final)...)
	for i := range j.violations {
		v := &j.violations[i]
		v.Object = rendered.current.ID()
		v.Position = rendered.current.Position
		v.Message = redactor.Redact(v.Message)
	}
}

// evaluatePlatform evaluates the platform's rules on the proposed object, which has the fields that the other layers
// add. It returns that object, and the conflicts among those additions.
func (j *judgement) evaluatePlatform(rendered subject) (proposed subject, conflicts []policydata.Violation) {
	proposed = rendered
	lower := slices.Concat(j.builtInFindings, j.repositoryFindings)
	if hasAdditions(lower) {
		var added object.Object
		added, conflicts = withAdditions(rendered.current.Object, lower)
		proposed = rendered.with(added)
	}
	j.platformFindings = j.evaluateOwnLayer(j.platform, proposed)
	return proposed, conflicts
}

func (p *Policy) isWaived(builtIn *rule, findings []finding) bool {
	return slices.ContainsFunc(findings, func(f finding) bool { return p.waives(f.rule, f.outcome, builtIn) })
}

// waives reports whether a rule's outcome waives a built-in rule, and is allowed to.
func (p *Policy) waives(waiver *rule, result *outcome, builtIn *rule) bool {
	if !slices.Contains(result.waive, builtIn.Name) {
		return false
	}
	return waiver.Layer == policydata.Platform || !p.isUnwaivable(builtIn.Name)
}

func (p *Policy) isUnwaivable(name string) bool { return slices.Contains(p.platform.unwaivable, name) }

func (j *judgement) denyForbiddenWaivers() {
	for _, f := range j.repositoryFindings {
		for _, name := range f.waive {
			if j.isUnwaivable(name) {
				message := fmt.Sprintf("the platform forbids waiving the built-in rule %q", name)
				j.report(forbiddenWaiver(f.rule.Rule, message))
			}
		}
	}
}

// denyWeakeningIgnores evaluates the platform's rules again without the fields that the repository ignores, since a
// sync does not enforce those. Otherwise a repository could write what the platform requires, and then ignore it.
func (j *judgement) denyWeakeningIgnores(proposed subject) {
	if len(j.platform.rules) == 0 {
		return
	}
	ignores := j.repositoryOnlyIgnores()
	if len(ignores) == 0 {
		return
	}
	enforced := proposed.current.Object
	for _, ignore := range ignores {
		enforced.Content = ignore.path.Without(enforced.Content)
	}
	for _, f := range j.evaluateOwnLayer(j.platform, proposed.with(enforced)) {
		for _, problem := range f.denials {
			v := denial(f.rule.At(problem.Position), problem.Message)
			if !slices.Contains(j.violations, v) {
				v.Message += fmt.Sprintf(", once the fields that %s ignores are left out", ignores[0].rule)
				j.report(v)
			}
		}
		for _, added := range f.additions {
			withAddition, _ := withAdditions(enforced, []finding{{f.rule, &outcome{additions: []addition{added}}}})
			for _, ignore := range ignores {
				if len(ignore.path.Values(withAddition.Content)) > 0 {
					message := fmt.Sprintf("it sets %s, which %s ignores", added.display, ignore.rule)
					j.report(denial(f.rule.At(added.position), message))
				}
			}
		}
	}
}

// ignoredField is a field, and the rule that ignores it.
type ignoredField struct {
	path object.Path
	rule policydata.Rule
}

// repositoryOnlyIgnores returns the fields that the repository's rules ignore and the platform's rules do not.
func (j *judgement) repositoryOnlyIgnores() (ignores []ignoredField) {
	var platformIgnores []object.Path
	for _, f := range j.platformFindings {
		platformIgnores = append(platformIgnores, f.ignore...)
	}
	for _, f := range j.repositoryFindings {
		for _, path := range f.ignore {
			covers := func(prefix object.Path) bool {
				return len(prefix) <= len(path) && slices.Equal(prefix, path[:len(prefix)])
			}
			if !slices.ContainsFunc(platformIgnores, covers) {
				ignores = append(ignores, ignoredField{path, f.rule.Rule})
			}
		}
	}
	return ignores
}

func appendNewPaths(paths, more []object.Path) []object.Path {
	for _, path := range more {
		if !slices.ContainsFunc(paths, func(known object.Path) bool { return slices.Equal(known, path) }) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (j *judgement) reportMessages(f finding) {
	for _, problem := range f.denials {
		j.report(denial(f.rule.At(problem.Position), problem.Message))
	}
	for _, problem := range f.warnings {
		j.report(warning(f.rule.At(problem.Position), problem.Message))
	}
}

func (j *judgement) report(violations ...policydata.Violation) {
	for _, v := range violations {
		if !slices.Contains(j.violations, v) {
			j.violations = append(j.violations, v)
		}
	}
}

func denial(by policydata.Rule, message string) policydata.Violation {
	return policydata.Violation{Denied: true, Rule: by, Message: message}
}

func warning(by policydata.Rule, message string) policydata.Violation {
	return policydata.Violation{Rule: by, Message: message}
}

func forbiddenWaiver(by policydata.Rule, message string) policydata.Violation {
	return policydata.Violation{Denied: true, Rule: by, Message: message, Unwaivable: true}
}

// markUnwaivable marks the denials of built-in rules that may not be waived, because approving such a denial would
// waive the rule for one revision.
func (p *Policy) markUnwaivable(violations []policydata.Violation) {
	for i, v := range violations {
		if v.Denied && v.Rule.Layer == policydata.BuiltIn && p.isUnwaivable(v.Rule.Name) {
			violations[i].Unwaivable = true
		}
	}
}
