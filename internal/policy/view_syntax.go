package policy

import (
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/token"
)

// viewsOf derives each rule's view from the syntax. Only a rule that is made of plain literals and helpers has a view.
// Any other rule sees the whole object.
func viewsOf(root *build.Instance) map[string]*view {
	helpers := newResolver(root)
	top, isPlain := plainStruct(helpers.packages[root])
	if !isPlain {
		return nil
	}
	written := map[string][]ast.Expr{}
	for _, rules := range top["rules"] {
		named, isPlain := plainStruct(rules)
		if !isPlain {
			return nil
		}
		for name, values := range named {
			written[name] = append(written[name], values...)
		}
	}
	views := map[string]*view{}
	for name, values := range written {
		v := &viewBuilder{rule: name, helpers: helpers, structs: map[string][]*view{}, syntax: slices.Clone(values)}
		for _, value := range values {
			v.addRuleBody(value, nesting{})
		}
		for _, value := range v.syntax {
			ast.Walk(value, v.visit, nil)
		}
		if !v.root.whole {
			views[name] = &v.root
		}
	}
	return views
}

func plainStruct(value ast.Expr) (fields map[string][]ast.Expr, isPlain bool) {
	if literal, isLiteral := value.(*ast.StructLit); isLiteral {
		return plainFields(literal.Elts)
	}
	return nil, false
}

// plainFields returns the values of a struct's fields by name. It reports false if anything but named fields could add
// to the struct, or if an alias gives a part of it another name.
func plainFields(decls []ast.Decl) (fields map[string][]ast.Expr, isPlain bool) {
	fields = map[string][]ast.Expr{}
	for _, decl := range decls {
		switch decl := decl.(type) {
		case *ast.Package, *ast.ImportDecl, *ast.CommentGroup, *ast.Attribute, *ast.LetClause:
			continue
		case *ast.Field:
			name, _, err := ast.LabelName(decl.Label)
			_, isAlias := decl.Label.(*ast.Alias)
			if err != nil || isAlias || decl.Alias != nil {
				return nil, false
			}
			fields[name] = append(fields[name], decl.Value)
		default:
			return nil, false
		}
	}
	return fields, true
}

// viewBuilder finds one rule's view.
type viewBuilder struct {
	rule    string
	helpers *resolver
	root    view
	// structs holds the views of the fields in the rule's constraints, by name. A reference to such a name reads that
	// field of the object.
	structs map[string][]*view
	// syntax holds the rule's own values, and those of the helpers that are a part of it.
	syntax []ast.Expr
}

// nesting says through which helpers an expression became a part of a rule.
type nesting struct {
	depth int
	// inDefinition says that a struct may be closed, so that it also reads the fields that it does not name.
	inDefinition bool
}

// maxHelpersInRule bounds the work for helpers that each use the next several times.
const maxHelpersInRule = 1000

// addRuleBody adds the constraints in a struct of the rule's fields, including those inside an `if` or a `for`.
func (v *viewBuilder) addRuleBody(value ast.Expr, within nesting) {
	literal, isLiteral := value.(*ast.StructLit)
	if !isLiteral {
		if !v.addParts(value, within, v.addRuleBody) {
			v.root.whole = true
		}
		return
	}
	var declared []ast.Decl
	for _, decl := range literal.Elts {
		parts := embedded(decl)
		if len(parts) == 0 {
			declared = append(declared, decl)
		}
		for _, part := range parts {
			v.addRuleBody(part, within)
		}
	}
	fields, isPlain := plainFields(declared)
	if !isPlain || len(fields["previous"]) > 0 {
		v.root.whole = true
	}
	for _, constraint := range fields["object"] {
		if top, isIdent := constraint.(*ast.Ident); !isIdent || top.Name != "_" {
			v.addConstraint(&v.root, constraint, within)
		}
	}
}

func (v *viewBuilder) addConstraint(at *view, constraint ast.Expr, within nesting) {
	fields, isPlain := plainStruct(constraint)
	if !isPlain || within.inDefinition {
		addPart := func(part ast.Expr, within nesting) { v.addConstraint(at, part, within) }
		if !v.addParts(constraint, within, addPart) {
			at.whole = true
		}
	}
	for name, values := range fields {
		v.structs[name] = append(v.structs[name], at.child(name))
		for _, value := range values {
			v.addConstraint(at.child(name), value, within)
		}
	}
}

// addParts calls add for each operand of an `&`, or for each value of a helper. It reports false for anything else.
func (v *viewBuilder) addParts(value ast.Expr, within nesting, add func(ast.Expr, nesting)) bool {
	switch value := value.(type) {
	case *ast.ParenExpr:
		add(value.X, within)
		return true
	case *ast.BinaryExpr:
		if value.Op != token.AND {
			return false
		}
		add(value.X, within)
		add(value.Y, within)
		return true
	}
	helper, found := v.helpers.findHelper(value)
	if !found || within.depth >= maxReferenceDepth || len(v.syntax) > maxHelpersInRule {
		return false
	}
	v.syntax = append(v.syntax, helper.values...)
	for _, part := range helper.values {
		add(part, nesting{depth: within.depth + 1, inDefinition: within.inDefinition || helper.inDefinition})
	}
	return true
}

// visit adds each reference under node to the view. It goes by names alone, which is safe: a name that means something
// else only widens the view.
func (v *viewBuilder) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.Field:
		if _, isName := node.Label.(*ast.Ident); !isName {
			ast.Walk(node.Label, v.visit, nil)
		}
		ast.Walk(node.Value, v.visit, nil)
		return false
	case *ast.Ident, *ast.SelectorExpr:
		v.addReference(node.(ast.Expr), nil)
		return false
	}
	return true
}

// addReference adds the field that is reached by selecting keys from the reference.
func (v *viewBuilder) addReference(reference ast.Expr, keys []string) {
	switch reference := reference.(type) {
	case *ast.SelectorExpr:
		key, _, err := ast.LabelName(reference.Sel)
		if err != nil {
			v.root.whole = true
		}
		v.addReference(reference.X, append([]string{key}, keys...))
	case *ast.Ident:
		starts := v.structs[reference.Name]
		if reference.Name == "object" {
			starts = append(slices.Clip(starts), &v.root)
		}
		for _, at := range starts {
			for _, key := range keys {
				at = at.child(key)
			}
			at.whole = true
		}
		if slices.Contains([]string{"self", "rules", v.rule}, reference.Name) {
			v.root.whole = true
		}
	default:
		ast.Walk(reference, v.visit, nil)
	}
}
