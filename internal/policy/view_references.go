package policy

import (
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// visit adds what each reference under node reads to the view. It goes by names alone, which is safe: a name that means
// something else only widens the view.
func (v *viewBuilder) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.Field:
		if _, isName := node.Label.(*ast.Ident); !isName {
			ast.Walk(node.Label, v.visit, nil)
		}
		ast.Walk(node.Value, v.visit, nil)
		return false
	case *ast.ForClause:
		items := v.itemsOf(node.Source)
		if name := node.Value.Name; name != "_" {
			v.names[name] = append(v.names[name], items...)
		}
		return false
	case *ast.CallExpr:
		function, isName := node.Fun.(*ast.Ident)
		isLength := isName && function.Name == "len" && len(node.Args) == 1
		if isLength {
			v.itemsOf(node.Args[0])
		}
		return !isLength
	case *ast.BinaryExpr:
		_, testsExistence := node.Y.(*ast.BottomLit)
		if testsExistence {
			v.placesOf(node.X)
		}
		return !testsExistence || (node.Op != token.EQL && node.Op != token.NEQ)
	case *ast.Ident, *ast.SelectorExpr:
		for _, place := range v.placesOf(node.(ast.Expr)) {
			place.whole = true
		}
		return false
	}
	return true
}

// placesOf returns the places in the rule's data that an expression may stand for. It is up to the caller how much of
// them is read. Whatever else the expression reads is added to the view.
func (v *viewBuilder) placesOf(expr ast.Expr) (places []*view) {
	switch expr := expr.(type) {
	case *ast.Ident:
		if slices.Contains([]string{"self", "rules", v.rule}, expr.Name) {
			v.root.whole = true
		}
		return v.names[expr.Name]
	case *ast.SelectorExpr:
		key, _, err := ast.LabelName(expr.Sel)
		if err != nil {
			v.root.whole = true
		}
		for _, parent := range v.placesOf(expr.X) {
			places = append(places, parent.child(key))
		}
		return places
	}
	if reference := withEmptyFallback(expr); reference != nil {
		return v.placesOf(reference)
	}
	ast.Walk(expr, v.visit, nil)
	return nil
}

// itemsOf returns the places that the variable of a loop over source may stand for.
func (v *viewBuilder) itemsOf(source ast.Expr) (places []*view) {
	if list, isList := source.(*ast.ListLit); isList {
		for _, item := range list.Elts {
			places = append(places, v.placesOf(item)...)
		}
		return places
	}
	for _, place := range v.placesOf(source) {
		places = append(places, place.items())
	}
	return places
}

// withEmptyFallback returns the x of `*x | []` or `*x | {}`, or nil.
func withEmptyFallback(expr ast.Expr) ast.Expr {
	choice, isBinary := expr.(*ast.BinaryExpr)
	if !isBinary || choice.Op != token.OR {
		return nil
	}
	preferred, isUnary := choice.X.(*ast.UnaryExpr)
	if !isUnary || preferred.Op != token.MUL {
		return nil
	}
	if list, isList := choice.Y.(*ast.ListLit); isList && len(list.Elts) == 0 {
		return preferred.X
	}
	if fields, isStruct := choice.Y.(*ast.StructLit); isStruct && len(fields.Elts) == 0 {
		return preferred.X
	}
	return nil
}
