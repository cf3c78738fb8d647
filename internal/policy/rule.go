package policy

import (
	"reflect"
	"time"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

var (
	objectField   = cue.Str("object")
	previousField = cue.Str("previous")
	matchField    = cue.Str("match")
	onChangeField = cue.Str("onChange")
	podField      = cue.Str("pod")
	relatedField  = cue.Str("related")
	onlyWithField = cue.Str("onlyWith")
	untilField    = cue.Str("until")
)

// ruleContext is what the rules of one layer share.
type ruleContext struct {
	layer        policydata.Layer
	schema       schema
	builtInNames []string
	// ruleNames are the layer's own rules.
	ruleNames []string
	outline   outline
	views     map[string]*view
	text      *policyText
}

// rule is a loaded rule.
type rule struct {
	policydata.Rule
	context *ruleContext
	match   object.Pattern
	// onChange is nil unless the rule applies only when one of these fields changes.
	onChange []object.Path
	// onlyWith is nil unless the rule applies only to an object that has one of these fields.
	onlyWith []object.Path
	// until is when the rule ends, or zero.
	until     time.Time
	relations []relation
	// firstRelation is the index of the rule's first relation among those of the whole policy.
	firstRelation int
	// fixed is the outcome of a rule that reads no object.
	fixed  *outcome
	source cue.Value
	// view is nil for a rule that may see all of an object.
	view *view

	takesObject, takesPrevious, takesPod    bool
	maySetPrune, maySetStoresData, mayWaive bool
}

// outcome is what one rule says about one object. It is shared, and never changed.
type outcome struct {
	denials, warnings []object.Problem
	// failed means that the rule could not be read, or that the object breaks its constraints.
	failed          bool
	additions       []addition
	after, notAfter []target
	restartOn       []target
	// restartOnUses stands for every ConfigMap and Secret that the workload reads.
	restartOnUses bool
	health        *policydata.Health
	ignore        []object.Path
	prune         *bool
	storesData    *bool
	waive         []string
	changes
}

func (c *ruleContext) loadRule(name string, source cue.Value) (*rule, object.Problems) {
	loaded := &rule{
		Rule:    policydata.Rule{Layer: c.layer, Name: name, Position: cueload.Position(source.Pos())},
		context: c,
		source:  source,
	}
	declared := map[string]bool{}
	for selector := range children(source) {
		if selector.IsString() {
			declared[selector.Unquoted()] = true
		}
	}
	r := &reader{ruleContext: c, rule: loaded.Rule}
	loaded.match = r.readMatch(source)
	loaded.onChange = r.readOnChange(source)
	loaded.onlyWith = r.readOnlyWith(source)
	loaded.until = r.readUntil(source)
	loaded.relations = r.readRelations(source)
	loaded.takesPod = declared["pod"]
	loaded.mayWaive = declared["waive"]
	if !declared["object"] && !declared["previous"] && !declared["pod"] && !declared["related"] {
		if r.requireStruct("a rule", source) {
			r.reportRuleErrors(source, nil)
			loaded.fixed = r.readOutcome(source)
		}
		return loaded, r.problems
	}

	// An `if` that is false without an object can still declare a field once it has one.
	mayDeclare := func(field cue.Selector) bool {
		written, uncertain := c.outline.sets(name, field.Unquoted())
		if declared[field.Unquoted()] || written {
			return true
		}
		return uncertain && source.Allows(field)
	}
	loaded.takesObject = mayDeclare(objectField)
	loaded.takesPrevious = mayDeclare(previousField)
	loaded.maySetPrune = mayDeclare(cue.Str("prune"))
	loaded.maySetStoresData = mayDeclare(storesDataField)
	loaded.mayWaive = mayDeclare(cue.Str("waive"))
	if !loaded.takesPrevious {
		loaded.view = c.views[name]
	}
	r.awaitsObject = true
	r.readOutcome(source) // only to find the problems that need no object
	return loaded, r.problems
}

// evaluate fills the data into the rule, and reads the outcome. The object has no additions from other rules of the
// same layer.
func (rule *rule) evaluate(context *cue.Context, in ruleInput, data map[string]any) *outcome {
	filled := rule.source.FillPath(cue.Path{}, context.BuildExpr(asCUE(data)))
	r := &reader{ruleContext: rule.context, rule: rule.Rule, redactor: newMessageRedactor(in, rule.context.text)}
	r.reportRuleErrors(filled, &filledData{fields: data, podAt: in.pod.at})
	r.reportChangedScope(rule, filled)
	result := r.readOutcome(filled)
	if len(r.problems) == 0 && rule.takesObject {
		result.additions = r.appendAdditions(nil, nil, filled.LookupPath(cue.MakePath(objectField)), data["object"])
	}
	if len(r.problems) == 0 && rule.takesPod {
		pod := filled.LookupPath(cue.MakePath(podField))
		result.additions = r.appendAdditions(result.additions, in.pod.at, pod, data["pod"])
	}
	if in.relatedHoldSecrets() {
		r.markSecretAdditions(result.additions)
	}
	if len(r.problems) > 0 {
		// Keep only the messages. A rule that failed may have lost a part that restricts what the rest of it allows.
		return &outcome{failed: true, denials: append(r.problems, result.denials...), warnings: result.warnings}
	}
	return result
}

// reportChangedScope reports the fields that decide what a rule is given, if the data has changed them.
func (r *reader) reportChangedScope(loaded *rule, filled cue.Value) {
	report := func(field cue.Selector, isSame bool, advice string) {
		if !isSame && len(r.problems) == 0 {
			r.errorf(filled.LookupPath(cue.MakePath(field)).Pos(), "%s may not depend on the object%s", field, advice)
		}
	}
	report(matchField, r.readMatch(filled).Equal(loaded.match), "; move the condition to the fields that it governs")
	report(onChangeField, reflect.DeepEqual(r.readOnChange(filled), loaded.onChange), "")
	report(onlyWithField, reflect.DeepEqual(r.readOnlyWith(filled), loaded.onlyWith), "")
	report(untilField, r.readUntil(filled).Equal(loaded.until), "")
	report(relatedField, sameRelations(r.readRelations(filled), loaded.relations),
		"; narrow it with same, namedBy, selecting or selectedBy")
}
