package policy

import (
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// Evaluate applies the policy to the input. It does no I/O and does not change the input.
// The result shares content with the input, and patterns with the policy: copy before changing either.
func (p *Policy) Evaluate(input policydata.Input) policydata.Result {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	e := p.newEvaluation(input)
	result := policydata.Result{
		Decisions:    make([]policydata.Decision, len(input.Objects)),
		Dependencies: make([]policydata.Dependencies, len(input.Objects)),
		Settings:     p.settings,
		Prune:        map[object.ID]bool{},
		StoresData:   map[object.ID]bool{},
		Protection:   map[object.ID]policydata.Protection{},
		Relations:    p.allRelations,
	}
	if len(p.settings.Endings) > 0 {
		result.Settings.OutsideHealth = p.outsideHealth(input.Now)
	}
	for i, o := range input.Objects {
		var violations []policydata.Violation
		result.Decisions[i], violations, result.Dependencies[i] = e.judge(o)
		result.Violations = append(result.Violations, violations...)
	}
	for _, o := range input.Departed {
		e.judgeDeparted(o, &result)
	}
	result.Additions = e.additions
	result.Recreated = slices.Compact(e.recreated)
	lacksDirectory := input.Context != nil && input.Context.Directory == nil
	result.MissingContext.Directory = lacksDirectory && e.targets.lookups > 0

	ruleViolations := len(result.Violations)
	p.buildGroups(&result)
	e.resolveDomains(&result)
	p.markSystemDependencies(&result, result.Violations[ruleViolations:])
	e.checkBridges(&result)
	p.markUnwaivable(result.Violations)
	for _, binding := range input.Bindings {
		result.Bound = append(result.Bound, p.bind(binding))
	}
	// Keep only the outcomes that this input used, so that the cache cannot grow without bound.
	if len(input.Bindings) == 0 && input.Context == nil {
		p.lastOutcomes = e.outcomes
	}
	return result
}

// evaluation is the state of one call of Evaluate.
type evaluation struct {
	*Policy
	input    policydata.Input
	outcomes map[outcomeKey]*outcome
	// targets indexes the rendered objects, and departed the objects that are no longer rendered.
	targets, departed *targetIndex
	// bridged holds the rule by which each Service is bridged.
	bridged   map[object.ID]policydata.Rule
	additions []policydata.Addition
	recreated []object.ID
	related   relatedObjects
}

func (p *Policy) newEvaluation(input policydata.Input) *evaluation {
	directory := input.Objects
	if input.Context != nil {
		directory = input.Context.Directory
	}
	return &evaluation{
		Policy:   p,
		input:    input,
		outcomes: map[outcomeKey]*outcome{},
		bridged:  map[object.ID]policydata.Rule{},
		targets:  &targetIndex{objects: directory},
		departed: &targetIndex{objects: input.Departed},
		related:  newRelatedObjects(),
	}
}

// outcomeKey identifies a cached outcome: a rule, and the digest of what it saw.
type outcomeKey struct {
	rule   *rule
	seen   digest
	podAt  string
	isView bool
}

// finding is a rule that matched an object, and its outcome. A rule with `pod` has one for each pod template.
type finding struct {
	rule *rule
	*outcome
}

// evaluateLayer evaluates the layer's rules that match and are wanted.
func (e *evaluation) evaluateLayer(l *layer, s subject, wanted func(*rule) bool) (findings []finding) {
	for _, r := range l.rules {
		if !r.appliesTo(s.current.Object) || !r.matchesChange(s) || !wanted(r) {
			continue
		}
		for _, in := range e.inputsOf(r, s) {
			result := e.evaluateRule(r, in)
			if r.hasEnded(e.input.Now) {
				result = result.afterEnd(r, s.keepsEndedWaivers)
			}
			findings = append(findings, finding{r, result})
		}
	}
	return findings
}

// evaluateOwnLayer evaluates the platform's or the repository's rules, but for those that the same layer waives.
func (e *evaluation) evaluateOwnLayer(l *layer, s subject) []finding {
	findings := e.evaluateLayer(l, s, everyRule)
	var waived []string
	for _, f := range findings {
		waived = append(waived, f.waive...)
	}
	return slices.DeleteFunc(findings, func(f finding) bool {
		// A name that a built-in rule has too means the built-in rule.
		return slices.Contains(waived, f.rule.Name) && !slices.Contains(f.rule.context.builtInNames, f.rule.Name)
	})
}

func everyRule(*rule) bool { return true }

// inputsOf returns what the rule is evaluated on: one input, or one for each pod template.
func (e *evaluation) inputsOf(r *rule, s subject) (inputs []ruleInput) {
	templates := []podTemplate{{}}
	if r.takesPod {
		templates = podTemplatesOf(s.current.Object)
	}
	var others [][]*version
	if len(r.relations) > 0 {
		others = e.findRelated(r, s)
	}
	for _, template := range templates {
		inputs = append(inputs, ruleInput{subject: s, pod: template, related: others})
	}
	return inputs
}

func (e *evaluation) evaluateRule(r *rule, in ruleInput) *outcome {
	if r.fixed != nil {
		return r.fixed
	}
	data := in.dataFor(r)
	key := outcomeKey{rule: r, podAt: strings.Join(in.pod.at.keys(), ".")}
	// An object with secrets is always evaluated whole: what a message may quote depends on all its fields, and CUE's
	// errors may quote any field.
	if r.view != nil && !in.holdsSecrets() {
		visible := object.Map(r.view.project(data))
		key.seen, key.isView = digestOf(visible), true
		result := e.evaluateCached(key, in, visible)
		if !result.failed {
			return result
		}
	}
	key.seen, key.isView = in.wholeDigest(r), false
	return e.evaluateCached(key, in, data)
}

func (e *evaluation) evaluateCached(key outcomeKey, in ruleInput, data map[string]any) *outcome {
	if key.seen == (digest{}) {
		return key.rule.evaluate(e.context, in, data)
	}
	if e.outcomes[key] == nil {
		e.outcomes[key] = e.lastOutcomes[key]
	}
	if e.outcomes[key] == nil {
		e.outcomes[key] = key.rule.evaluate(e.context, in, data)
	}
	return e.outcomes[key]
}

// judgeDeparted adds to the result what the rules say about deleting an object that is no longer rendered.
// The rules cannot deny such an object.
func (e *evaluation) judgeDeparted(o object.Object, result *policydata.Result) {
	findings := e.findingsOnDeparted(o)
	if allowed := pruneOf(findings); allowed != nil {
		result.Prune[o.ID()] = *allowed
	}
	if stores := storesDataOf(findings); stores != nil {
		result.StoresData[o.ID()] = *stores
	}
	if protection := protectionOf(findings); protection != "" {
		result.Protection[o.ID()] = protection
	}
}

func (e *evaluation) findingsOnDeparted(o object.Object) []finding {
	s := e.newSubject(o)
	if s.previous == nil {
		s.previous = s.current
	}
	s.isDeparted = true
	platform := e.evaluateOwnLayer(e.platform, s)
	repository := e.evaluateOwnLayer(e.repository, s)
	notWaived := func(r *rule) bool { return !e.isWaived(r, platform) && !e.isWaived(r, repository) }
	builtIn := e.evaluateLayer(e.builtIn, s, notWaived)
	return slices.Concat(platform, repository, builtIn)
}

// pruneOf combines the `prune` of all findings, where false wins. A rule that failed counts as false if it might have
// set `prune`.
func pruneOf(findings []finding) (allowed *bool) {
	for _, f := range findings {
		mightForbid := f.failed && f.rule.maySetPrune
		if mightForbid || isFalse(f.prune) {
			return new(false)
		}
		if f.prune != nil {
			allowed = new(true)
		}
	}
	return allowed
}
