package policy

import (
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// outline holds the fields that each rule's syntax can set, even inside an `if` that no object has made true yet.
type outline map[ruleField]bool

// ruleField is a field of a rule. Either name may be computed.
type ruleField struct{ rule, field string }

// computed stands for a name that the syntax does not show.
const computed = "\x00"

// sets reports whether the rule's syntax names the field, and whether a computed name might set it anyway.
func (o outline) sets(rule, field string) (written, uncertain bool) {
	written = o[ruleField{rule, field}]
	uncertain = o[ruleField{rule, computed}] || o[ruleField{computed, field}] || o[ruleField{computed, computed}]
	return written, uncertain
}

// outliner builds an outline while it checks the syntax against the schema. That finds mistakes in branches that
// evaluation reaches only for some objects.
type outliner struct {
	*resolver
	schema  schema
	outline outline
	// ruleNodes are the nodes that a name resolves to when it refers to a whole rule.
	ruleNodes map[ast.Node]bool
	problems  object.Problems
}

func buildOutline(instance *build.Instance, s schema) (outline, object.Problems) {
	o := &outliner{resolver: newResolver(instance), schema: s, outline: outline{}, ruleNodes: map[ast.Node]bool{}}
	o.check(o.packages[instance], s.policy, "")
	o.rejectUnknownParameters(instance)
	for _, file := range instance.Files {
		ast.Walk(file, func(node ast.Node) bool {
			o.rejectAccessThroughRules(node)
			return true
		}, nil)
	}
	return o.outline, o.problems
}

func (o *outliner) check(value ast.Expr, allowed *shape, rule string) {
	if allowed.isOpen() {
		return
	}
	found := o.expand(value)
	if found.partial && allowed == o.schema.rule {
		o.outline[ruleField{rule, computed}] = true
	} else if found.partial && (allowed == o.schema.policy || allowed.each == o.schema.rule) {
		o.outline[ruleField{computed, computed}] = true
	}
	o.rejectConditionalAlternatives(found)
	for _, literal := range found.literals {
		if list, isList := literal.(*ast.ListLit); isList && allowed.item != nil {
			for _, item := range list.Elts {
				o.check(item, allowed.item, rule)
			}
		}
	}
	if allowed.fields != nil || allowed.each != nil {
		for _, field := range fieldsOf(found.literals) {
			o.checkField(field, allowed, rule)
		}
	}
}

func (o *outliner) checkField(field *ast.Field, parent *shape, rule string) {
	name, isStatic := regularLabel(field)
	if !isStatic {
		name = computed
	}
	if parent == o.schema.rule {
		o.outline[ruleField{rule, name}] = true
	}
	isHelperField := name == ""
	cannotBeChecked := !isStatic && parent.each == nil
	if isHelperField || cannotBeChecked {
		return
	}
	allowed, reason := parent.field(name, name)
	if allowed == nil {
		o.problems = append(o.problems, problemAt(field.Pos(), "%s", reason))
		return
	}
	if parent == o.schema.rule && name == "pod" {
		o.checkPod(field.Value)
	}
	if allowed == o.schema.rule {
		rule = name
		o.ruleNodes[field] = true
		o.ruleNodes[field.Value] = true
	}
	o.check(field.Value, allowed, rule)
}

// rejectConditionalAlternatives rejects `*{if c {deny: …}} | {}`, because CUE silently drops an alternative whose
// `if` it cannot decide.
func (o *outliner) rejectConditionalAlternatives(found expansion) {
	isConditionalStruct := func(literal ast.Expr) bool {
		_, isStruct := literal.(*ast.StructLit)
		return isStruct && containsNode[*ast.Comprehension](literal)
	}
	for _, choice := range found.choices {
		if slices.ContainsFunc(o.expand(choice.X, choice.Y).literals, isConditionalStruct) {
			o.problems = append(o.problems, problemAt(choice.OpPos,
				"an if or for inside an alternative of | could be dropped unnoticed; move it out"))
		}
	}
}

// rejectAccessThroughRules rejects `rules.name.object`. The object is filled into a separate copy of each rule, so that
// path never leads to it.
func (o *outliner) rejectAccessThroughRules(node ast.Node) {
	selector, isSelector := node.(*ast.SelectorExpr)
	if !isSelector {
		return
	}
	name, _, _ := ast.LabelName(selector.Sel)
	if slices.Contains([]string{"object", "previous", "pod", "related"}, name) && o.isRule(selector.X) {
		o.problems = append(o.problems, problemAt(selector.Sel.Pos(),
			"%s cannot be reached through the rule's name; declare it in the rule, and write plain %[1]s", name))
	}
}

func (o *outliner) isRule(expr ast.Expr) bool {
	var parent ast.Expr
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Node != nil && o.ruleNodes[expr.Node]
	case *ast.SelectorExpr:
		parent = expr.X
	case *ast.IndexExpr:
		parent = expr.X
	}
	name, isName := parent.(*ast.Ident)
	return isName && name.Name == "rules" && isTopLevel(name)
}

func isTopLevel(name *ast.Ident) bool {
	_, inFile := name.Scope.(*ast.File)
	return inFile || name.Scope == nil
}
