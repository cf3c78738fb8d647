package policy

import (
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/token"
)

// viewedFields are the fields of a rule that are filled with data, and that a view can narrow.
var viewedFields = []string{"object", "pod", "related"}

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
		v := &viewBuilder{rule: name, helpers: helpers, names: map[string][]*view{}, syntax: slices.Clone(values)}
		for _, field := range viewedFields {
			v.names[field] = []*view{v.root.child(field)}
		}
		for _, value := range values {
			v.addRuleBody(value, nesting{})
		}
		for _, value := range v.syntax {
			ast.Walk(value, v.visit, nil)
		}
		if !v.root.whole && !v.root.child("object").whole {
			v.root.child("related").items().child("objects").items() // a rule is given each list, even one that it does not read
			v.root.complete()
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
	// names holds the places in the data that a name may stand for: as a field of the rule, a field in its constraints,
	// or the variable of a loop.
	names map[string][]*view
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
	for _, field := range viewedFields {
		for _, constraint := range fields[field] {
			if top, isIdent := constraint.(*ast.Ident); !isIdent || top.Name != "_" {
				v.addConstraint(v.root.child(field), constraint, within)
			}
		}
	}
}

func (v *viewBuilder) addConstraint(at *view, constraint ast.Expr, within nesting) {
	if list, isList := constraint.(*ast.ListLit); isList && len(list.Elts) == 1 {
		if every, isOpen := list.Elts[0].(*ast.Ellipsis); isOpen {
			items := at.items()
			if every.Type != nil {
				v.addConstraint(items, every.Type, within)
			}
			return
		}
	}
	fields, isPlain := plainStruct(constraint)
	if !isPlain || within.inDefinition {
		addPart := func(part ast.Expr, within nesting) { v.addConstraint(at, part, within) }
		if !v.addParts(constraint, within, addPart) {
			at.whole = true
		}
	}
	for name, values := range fields {
		v.names[name] = append(v.names[name], at.child(name))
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
