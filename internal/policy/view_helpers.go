package policy

import (
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
)

// helper is a field of a package, such as `_limits` or `presets.Registry`, with every value that is written for it.
type helper struct {
	values       []ast.Expr
	inDefinition bool
}

// findHelper follows a reference from the top of a package, through plain literals only.
// Anything else on the way could add to the field in a way that its syntax does not show.
func (r *resolver) findHelper(reference ast.Expr) (found helper, ok bool) {
	switch reference := reference.(type) {
	case *ast.Ident:
		instance := r.instances[reference.Pos().File()]
		if instance == nil {
			return helper{}, false
		}
		if spec, isImport := reference.Node.(*ast.ImportSpec); isImport {
			return r.findImport(instance, spec)
		}
		_, isLet := reference.Node.(*ast.LetClause)
		if isLet || !isTopLevel(reference) {
			return helper{}, false
		}
		return helper{values: []ast.Expr{r.packages[instance]}}.field(reference.Name)
	case *ast.SelectorExpr:
		parent, ok := r.findHelper(reference.X)
		name, _, err := ast.LabelName(reference.Sel)
		if !ok || err != nil {
			return helper{}, false
		}
		return parent.field(name)
	}
	return helper{}, false
}

func (r *resolver) findImport(importer *build.Instance, spec *ast.ImportSpec) (found helper, ok bool) {
	importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	index := slices.IndexFunc(importer.Imports, func(each *build.Instance) bool { return each.ImportPath == importPath })
	if index < 0 {
		return helper{}, false
	}
	return helper{values: []ast.Expr{r.packages[importer.Imports[index]]}}, true
}

func (h helper) field(name string) (found helper, ok bool) {
	isDefinition := strings.HasPrefix(strings.TrimPrefix(name, "_"), "#")
	found.inDefinition = h.inDefinition || isDefinition
	for _, value := range h.values {
		fields, isPlain := plainStruct(value)
		if !isPlain {
			return helper{}, false
		}
		found.values = append(found.values, fields[name]...)
	}
	return found, len(found.values) > 0
}
