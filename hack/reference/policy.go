package main

import (
	"io/fs"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"

	"github.com/gitops-ops/gitops-ops/policies"
)

// describePolicy returns a section for each definition of the schema.
func describePolicy() (sections []section, err error) {
	for _, name := range []string{"schema/schema.cue", "schema/cases.cue"} {
		source, err := fs.ReadFile(policies.Files, name)
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(name, source, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		for _, declaration := range file.Decls {
			if definition, isField := declaration.(*ast.Field); isField {
				sections = append(sections, describeDefinition(definition))
			}
		}
	}
	return sections, nil
}

func describeDefinition(definition *ast.Field) section {
	return section{
		Title: strings.TrimPrefix(labelOf(definition), "#"),
		Text:  commentOf(definition),
		Rows:  describeStruct(definition.Value, ""),
	}
}

// describeStruct returns a row for each named field of a struct, or of a list's items, at any depth.
func describeStruct(value ast.Expr, prefix string) (rows []row) {
	for _, element := range elementsOf(value) {
		field, isField := element.(*ast.Field)
		if !isField || labelOf(field) == "" {
			continue
		}
		path := prefix + labelOf(field)
		rows = append(rows, row{Name: path, Type: cueTypeOf(field.Value), Meaning: commentOf(field)})
		rows = append(rows, describeStruct(field.Value, path+".")...)
	}
	return rows
}

func elementsOf(value ast.Expr) []ast.Decl {
	switch value := value.(type) {
	case *ast.StructLit:
		return value.Elts
	case *ast.ListLit:
		return elementsOf(itemOf(value))
	}
	return nil
}

// itemOf returns T of [...T], which is the only form of list in the schema.
func itemOf(list *ast.ListLit) ast.Expr { return list.Elts[0].(*ast.Ellipsis).Type }

// labelOf returns "" for a label such as [string].
func labelOf(field *ast.Field) string {
	name, _, _ := ast.LabelName(field.Label)
	return name
}

func commentOf(field *ast.Field) string {
	for _, group := range ast.Comments(field) {
		if group.Doc {
			return strings.TrimSpace(group.Text())
		}
	}
	return ""
}

func cueTypeOf(value ast.Expr) string {
	switch value := value.(type) {
	case *ast.Ident:
		if name, isDefinition := strings.CutPrefix(value.Name, "#"); isDefinition {
			return "[" + name + "](#" + strings.ToLower(name) + ")"
		}
		if value.Name == "_" {
			return "any"
		}
		return value.Name
	case *ast.BasicLit:
		return code(value.Value)
	case *ast.UnaryExpr: // a default
		return cueTypeOf(value.X)
	case *ast.BinaryExpr:
		return cueTypeOf(value.X) + " or " + cueTypeOf(value.Y)
	case *ast.ListLit:
		return "list of " + cueTypeOf(itemOf(value))
	case *ast.StructLit:
		if len(value.Elts) == 1 {
			if field, isField := value.Elts[0].(*ast.Field); isField && labelOf(field) == "" {
				return "map of " + cueTypeOf(field.Value)
			}
		}
		return "struct"
	}
	return ""
}
