package policy

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// Loosens lists the ways in which the policy allows more than an earlier one, even if no object uses that yet.
// The objects serve only to compare what two matches cover.
func (p *Policy) Loosens(earlier *Policy, objects []object.Object) (found []policydata.Loosening) {
	add := func(by policydata.Rule, message string) {
		found = append(found, policydata.Loosening{Rule: by, Message: message})
	}
	oldRules := slices.Concat(earlier.platform.rules, earlier.repository.rules)
	newRules := slices.Concat(p.platform.rules, p.repository.rules)
	for _, oldRule := range oldRules {
		newRule := findCounterpart(oldRule, newRules)
		if !oldRule.canDeny() {
			continue
		}
		if newRule == nil {
			add(oldRule.Rule, "it is removed")
			continue
		}
		for _, message := range newRule.describeLoosening(oldRule, objects) {
			add(newRule.Rule, message)
		}
	}
	for _, newRule := range newRules {
		oldRule := findCounterpart(newRule, oldRules)
		for _, name := range newRule.waivers() {
			isNewWaiver := oldRule == nil || !slices.Contains(oldRule.waivers(), name)
			if isNewWaiver || firstMatchedOnlyBy(newRule, oldRule, objects) != nil || oldRule.endsBefore(newRule) {
				add(newRule.Rule, newRule.describeWaiver(name))
			}
		}
	}
	for _, name := range earlier.platform.unwaivable {
		if !p.isUnwaivable(name) {
			add(policydata.Rule{}, fmt.Sprintf("the platform no longer forbids waiving the built-in rule %q", name))
		}
	}
	return found
}

func (r *rule) describeWaiver(name string) string {
	text := fmt.Sprintf("it waives the rule %q", name)
	if slices.Contains(r.context.builtInNames, name) {
		text = fmt.Sprintf("it waives the built-in rule %q", name)
	}
	if !r.until.IsZero() {
		text += " until " + policydata.FormatTime(r.until)
	}
	return text
}

func (r *rule) endsBefore(other *rule) bool {
	return !r.until.IsZero() && (other.until.IsZero() || r.until.Before(other.until))
}

// findCounterpart finds r among the rules of another version of the policy, even if it was renamed, or returns nil.
func findCounterpart(r *rule, rules []*rule) *rule {
	for _, other := range rules {
		if other.Layer == r.Layer && other.Name == r.Name {
			return other
		}
	}
	for _, other := range rules {
		if other.Layer != r.Layer || !other.match.Equal(r.match) {
			continue
		}
		if slices.Equal(other.clauses(), r.clauses()) && r.canDeny() {
			return other
		}
	}
	return nil
}

// describeLoosening returns a message for each way in which the rule may allow more than its old version.
func (r *rule) describeLoosening(old *rule, objects []object.Object) (messages []string) {
	if dropped := firstMatchedOnlyBy(old, r, objects); dropped != nil {
		messages = append(messages, "it no longer matches "+dropped.ID().String())
	} else if !r.match.Equal(old.match) && firstMatchedOnlyBy(r, old, objects) == nil {
		messages = append(messages, "its match changes, and may pass over objects that it covered")
	}
	if isNarrower(r.onlyWith, old.onlyWith) {
		messages = append(messages, "its onlyWith covers fewer objects")
	}
	if isNarrower(r.onChange, old.onChange) {
		messages = append(messages, "its onChange covers fewer changes")
	}
	if r.endsBefore(old) {
		messages = append(messages, "it now ends on "+policydata.FormatTime(r.until))
	}
	if r.takesPod && !old.takesPod {
		messages = append(messages, "it now applies only to objects with a pod template")
	}
	if len(old.relations) > 0 && !sameRelations(old.relations, r.relations) {
		messages = append(messages, "its related objects change")
	}
	for _, field := range constrainedFields {
		now, before := r.constraints(field), old.constraints(field)
		changed := isConstraint(before) && textOfValue(before) != textOfValue(now)
		if changed && !isAsStrict(now, before, maxConstraintDepth) {
			messages = append(messages, fmt.Sprintf("its constraints on the %s may allow what they refused", field))
		}
	}
	clauses := r.clauses()
	isLostDenial := func(clause string) bool { return isDenyingClause(clause) && !slices.Contains(clauses, clause) }
	if slices.ContainsFunc(old.clauses(), isLostDenial) {
		messages = append(messages, "what it denies, or when, changes")
	}
	return messages
}

// isNarrower reports whether a rule's onChange or onlyWith leaves out what its old version applied to. Nil covers all.
func isNarrower(now, old []object.Path) bool {
	if now == nil {
		return false
	}
	return old == nil || len(appendNewPaths(slices.Clone(now), old)) > len(now)
}

// maxConstraintDepth ends the comparison of constraints that refer to themselves.
const maxConstraintDepth = 32

// isAsStrict reports whether the new constraint allows nothing that the old one refused.
// It looks inside patterns such as [...T] itself, since Subsume skips them.
func isAsStrict(now, old cue.Value, depth int) bool {
	switch {
	case !old.Exists() || old.IncompleteKind() == cue.TopKind:
		return true
	case !now.Exists() || depth == 0 || old.Subsume(now, cue.Schema()) != nil:
		return false
	}
	inside := []cue.Selector{cue.AnyIndex, cue.AnyString}
	if kind := old.IncompleteKind(); kind != cue.StructKind && kind != cue.ListKind {
		return true
	}
	for selector := range children(old) {
		inside = append(inside, selector)
	}
	return !slices.ContainsFunc(inside, func(selector cue.Selector) bool {
		at := cue.MakePath(selector)
		return !isAsStrict(now.LookupPath(at), old.LookupPath(at), depth-1)
	})
}

// firstMatchedOnlyBy returns the first object that rule a matches and rule b does not, or nil.
func firstMatchedOnlyBy(a, b *rule, objects []object.Object) *object.Object {
	for i, o := range objects {
		if a.match.Matches(o.Content) && !b.match.Matches(o.Content) {
			return &objects[i]
		}
	}
	return nil
}

var constrainedFields = []cue.Selector{objectField, podField}

func (r *rule) constraints(field cue.Selector) cue.Value {
	return r.source.LookupPath(cue.MakePath(field))
}

func isConstraint(value cue.Value) bool {
	return value.Exists() && value.IncompleteKind() != cue.TopKind
}

func (r *rule) hasConstraints() bool {
	return slices.ContainsFunc(constrainedFields, func(field cue.Selector) bool { return isConstraint(r.constraints(field)) })
}

// canDeny reports whether the rule can deny any object.
func (r *rule) canDeny() bool {
	return r.hasConstraints() || slices.ContainsFunc(r.clauses(), isDenyingClause)
}

func isDenyingClause(clause string) bool {
	if strings.Contains(clause, "deny:") || strings.Contains(clause, "immutable:") {
		return true
	}
	isConditional := strings.HasPrefix(clause, "if") || strings.HasPrefix(clause, "for")
	return isConditional && (strings.Contains(clause, "object:") || strings.Contains(clause, "pod:"))
}

func (r *rule) waivers() (names []string) {
	_ = r.source.LookupPath(cue.MakePath(cue.Str("waive"))).Decode(&names) // most rules have none
	return names
}

// clauses returns the text of a rule's fields and conditions, each with the helpers that it refers to.
func (r *rule) clauses() (texts []string) {
	syntax := r.source.Syntax(cue.InlineImports(true), cue.Hidden(true), cue.Definitions(true), cue.Optional(true))
	decls := appendDecls(nil, syntax)
	helpers := helpersByName(decls)
	for _, decl := range decls {
		texts = append(texts, textWithHelpers(decl, helpers, map[string]bool{}))
	}
	return texts
}

// appendDecls appends the top-level declarations of node, looking through embedded structs and binary operators.
func appendDecls(decls []ast.Decl, node ast.Node) []ast.Decl {
	switch node := node.(type) {
	case *ast.File:
		for _, decl := range node.Decls {
			decls = appendDecls(decls, decl)
		}
	case *ast.StructLit:
		for _, decl := range node.Elts {
			decls = appendDecls(decls, decl)
		}
	case *ast.EmbedDecl:
		decls = appendDecls(decls, node.Expr)
	case *ast.BinaryExpr:
		decls = appendDecls(decls, node.X)
		decls = appendDecls(decls, node.Y)
	case ast.Decl:
		decls = append(decls, node)
	}
	return decls
}

// helpersByName returns the let clauses, hidden fields and definitions among decls.
func helpersByName(decls []ast.Decl) map[string]ast.Decl {
	helpers := map[string]ast.Decl{}
	for _, decl := range decls {
		switch decl := decl.(type) {
		case *ast.LetClause:
			helpers[decl.Ident.Name] = decl
		case *ast.Field:
			if name, isIdent := decl.Label.(*ast.Ident); isIdent && isHelperName(name.Name) {
				helpers[name.Name] = decl
			}
		}
	}
	return helpers
}

func textWithHelpers(decl ast.Decl, helpers map[string]ast.Decl, seen map[string]bool) string {
	text := textOfNode(&ast.File{Decls: []ast.Decl{decl}})
	ast.Walk(decl, func(node ast.Node) bool {
		name, isIdent := node.(*ast.Ident)
		if isIdent && helpers[name.Name] != nil && !seen[name.Name] {
			seen[name.Name] = true
			text += " " + textWithHelpers(helpers[name.Name], helpers, seen)
		}
		return true
	}, nil)
	return text
}

func textOfValue(value cue.Value) string { return textOfNode(value.Syntax(cue.InlineImports(true))) }

// textOfNode returns the same text for nodes that differ only in comments and layout.
func textOfNode(node ast.Node) string {
	ast.Walk(node, func(node ast.Node) bool {
		ast.SetComments(node, nil)
		return true
	}, nil)
	text, _ := format.Node(node, format.Simplify()) // CUE can always format syntax that it produced
	return strings.NewReplacer(" ", "", "\t", "", "\n", "", ",", "", "{", "", "}", "").Replace(string(text))
}
