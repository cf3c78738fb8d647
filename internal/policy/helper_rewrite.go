package policy

import (
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// forceHelperEvaluation rewrites the syntax so that reading from a helper fails if an `if` in the helper is undecided.
// A helper is a value that a rule builds for its own use, such as a `let` or a hidden field.
// CUE by itself lets a field be read from such a struct:
//
//	let check = {bad: *false | bool, if object.spec.missing > 1 {bad: true}}
//	if check.bad {deny: …} // false, with no error anywhere
func forceHelperEvaluation(files []*ast.File) {
	var operands []*ast.Expr
	var binaries []*ast.BinaryExpr
	for _, file := range files {
		ast.Walk(file, func(node ast.Node) bool {
			if operand := accessedOperand(node); operand != nil && isHelper(*operand, 0) {
				operands = append(operands, operand)
			}
			if binary, isBinary := node.(*ast.BinaryExpr); isBinary {
				binaries = append(binaries, binary)
			}
			return true
		}, nil)
	}
	for _, binary := range binaries {
		forceInExistenceCheck(binary)
	}
	for _, operand := range operands {
		*operand = unifiedWithTop(*operand)
	}
}

// accessedOperand returns the struct or list that node reads from, such as the x of x.y, x[0] or len(x), or nil.
func accessedOperand(node ast.Node) *ast.Expr {
	switch node := node.(type) {
	case *ast.SelectorExpr:
		return &node.X
	case *ast.IndexExpr:
		return &node.X
	case *ast.ForClause:
		return &node.Source
	case *ast.CallExpr:
		function, isName := node.Fun.(*ast.Ident)
		if isName && function.Name == "len" && len(node.Args) == 1 {
			return &node.Args[0]
		}
	}
	return nil
}

// maxReferenceDepth stops the search through helpers that refer to each other.
const maxReferenceDepth = 16

// isHelper reports whether expr is built near its use, rather than being the object or a top-level field of a package.
func isHelper(expr ast.Expr, depth int) bool {
	// A fallback, and a list of references, build nothing that could hold an `if`.
	if reference := withEmptyFallback(expr); reference != nil {
		return isHelper(reference, depth)
	}
	if list, isList := expr.(*ast.ListLit); isList {
		return slices.ContainsFunc(list.Elts, func(item ast.Expr) bool { return isHelper(item, depth) })
	}
	name, isName := rootOf(expr).(*ast.Ident)
	if !isName {
		return true
	}
	definition := definitionOf(name)
	if definition == nil || depth > maxReferenceDepth {
		return false
	}
	_, isLet := name.Node.(*ast.LetClause)
	_, isVariable := name.Scope.(ast.Clause)
	if isLet || isVariable || isHelperName(name.Name) {
		return isHelper(definition, depth+1)
	}
	_, isUnified := definition.(*ast.BinaryExpr)
	return isUnified || containsNode[*ast.Comprehension](definition)
}

// definitionOf returns the expression that a local name stands for. For a loop variable, that is what the loop runs
// over.
// It returns nil if the name is used inside that expression, which cannot be fully evaluated yet.
func definitionOf(name *ast.Ident) ast.Expr {
	if isTopLevel(name) || slices.Contains([]string{"object", "previous", "member", "group"}, name.Name) {
		return nil
	}
	var definition ast.Expr
	switch declaration := name.Node.(type) {
	case *ast.LetClause:
		definition = declaration.Expr
	case ast.Expr:
		definition = declaration
	default:
		return nil
	}
	switch clause := name.Scope.(type) {
	case *ast.ForClause:
		definition = clause.Source
	case *ast.LetClause:
		definition = clause.Expr
	}
	if definition.Pos().Offset() <= name.Pos().Offset() && name.Pos().Offset() < definition.End().Offset() {
		return nil
	}
	return definition
}

// forceInExistenceCheck turns `helper.field != _|_` into `len(helper & _) >= 0 && helper.field != _|_`.
// A helper that is constructed, not looked up, always exists, so the check must not swallow the helper's own error.
func forceInExistenceCheck(check *ast.BinaryExpr) {
	tested, other := check.X, check.Y
	if _, isBottom := tested.(*ast.BottomLit); isBottom {
		tested, other = other, tested
	}
	_, comparesToBottom := other.(*ast.BottomLit)
	isEquality := check.Op == token.EQL || check.Op == token.NEQ
	if !comparesToBottom || !isEquality {
		return
	}
	if helper := rootOf(tested); accessedOperand(tested) != nil && isConstructed(helper, 0) {
		original := *check
		*check = ast.BinaryExpr{X: hasLength(helper), Op: token.LAND, OpPos: check.OpPos, Y: &original}
	}
}

// isConstructed reports whether expr is a literal, or literals and templates joined by &, or a local name for either.
func isConstructed(expr ast.Expr, depth int) bool {
	switch expr := expr.(type) {
	case *ast.StructLit, *ast.ListLit:
		return true
	case *ast.Ident:
		return depth < maxReferenceDepth && !isLoopVariable(expr) && isConstructed(definitionOf(expr), depth+1)
	case *ast.BinaryExpr:
		isPart := func(part ast.Expr) bool {
			return isConstructed(part, depth) || isTemplateReference(part)
		}
		return expr.Op == token.AND && isPart(expr.X) && isPart(expr.Y)
	}
	return false
}

// isTemplateReference reports whether expr refers to a top-level value by field names alone, such as presets.Etcd.
func isTemplateReference(expr ast.Expr) bool {
	name, isName := rootOf(expr).(*ast.Ident)
	return isName && isTopLevel(name) && !containsNode[*ast.IndexExpr](expr)
}

func isLoopVariable(name *ast.Ident) bool {
	_, inLoop := name.Scope.(*ast.ForClause)
	return inLoop
}

// unifiedWithTop returns `(expr & _)`. That is the same value, but CUE evaluates each `if` in it before reading from
// it.
func unifiedWithTop(expr ast.Expr) ast.Expr {
	return &ast.ParenExpr{Lparen: expr.Pos(), X: ast.NewBinExpr(token.AND, expr, ast.NewIdent("_"))}
}

func hasLength(expr ast.Expr) ast.Expr {
	return ast.NewBinExpr(token.GEQ, ast.NewCall(ast.NewIdent("__len"), unifiedWithTop(expr)), ast.NewLit(token.INT, "0"))
}
