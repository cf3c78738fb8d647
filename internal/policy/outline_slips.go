package policy

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-ops/gitops-ops/internal/model/spelling"
)

// This file finds the slips that CUE itself accepts, and that would leave a rule checking less than it seems to.

const presetsPackage = "gitops-ops.dev/presets"

// rejectUnknownParameters rejects a #name beside a preset, if the preset does not have it and nothing else reads it.
func (o *outliner) rejectUnknownParameters(root *build.Instance) {
	read := namesReadIn(parsedFiles(root))
	for _, section := range []string{"rules", "groups"} {
		values := map[string][]ast.Expr{}
		for _, field := range fieldsOf(o.expandField(o.expand(o.packages[root]), section).literals) {
			name, _ := regularLabel(field)
			values[name] = append(values[name], field.Value)
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			o.checkParameters(fieldsOf(o.expand(values[name]...).literals), read)
		}
	}
}

func (o *outliner) checkParameters(fields []*ast.Field, read map[string]bool) {
	if !slices.ContainsFunc(fields, o.isOfPreset) {
		return
	}
	var known []string
	for _, field := range fields {
		if name, _, _ := ast.LabelName(field.Label); o.isOfPreset(field) && strings.HasPrefix(name, "#") {
			known = append(known, name)
		}
	}
	advice := "it has none"
	if len(known) > 0 {
		advice = "it has " + strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", ")
	}
	for _, field := range fields {
		name, isIdent, _ := ast.LabelName(field.Label)
		if isIdent && strings.HasPrefix(name, "#") && !slices.Contains(known, name) && !read[name] {
			o.problems = append(o.problems, problemAt(field.Pos(), "the preset has no parameter %s; %s", name, advice))
		}
	}
}

func (o *outliner) isOfPreset(field *ast.Field) bool {
	instance := o.instances[field.Pos().File()]
	return instance != nil && strings.HasPrefix(instance.ImportPath, presetsPackage)
}

// namesReadIn returns the names that the user's files refer to.
func namesReadIn(files []*ast.File) map[string]bool {
	read := map[string]bool{}
	labels := map[ast.Node]bool{}
	for _, file := range files {
		if strings.Contains(file.Filename, presetsPackage) {
			continue
		}
		ast.Walk(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.Field:
				labels[node.Label] = true
			case *ast.Ident:
				read[node.Name] = read[node.Name] || !labels[node]
			}
			return true
		}, nil)
	}
	return read
}

// checkPod rejects the fields of a rule's `pod` that no pod template has. A constraint on such a field may never fail.
func (o *outliner) checkPod(value ast.Expr) {
	for _, field := range fieldsOf(o.expand(value).literals) {
		name, isStatic := regularLabel(field)
		switch {
		case name == "spec":
			o.rejectMisspeltFields(field.Value, reflect.TypeFor[corev1.PodSpec]())
		case isStatic && !slices.Contains([]string{"", "metadata", "apiVersion", "kind"}, name):
			o.problems = append(o.problems, problemAt(field.Pos(), "unknown field %q; a pod has metadata and spec", name))
		}
	}
}

// rejectMisspeltFields lets a name pass that resembles none of the type's, since a custom kind or a later Kubernetes
// may have it.
func (o *outliner) rejectMisspeltFields(value ast.Expr, of reflect.Type) {
	literals := o.expand(value).literals
	switch of.Kind() {
	case reflect.Pointer:
		o.rejectMisspeltFields(value, of.Elem())
	case reflect.Slice:
		for _, item := range itemsOf(literals) {
			o.rejectMisspeltFields(item, of.Elem())
		}
	case reflect.Struct:
		types := map[string]reflect.Type{}
		for _, field := range reflect.VisibleFields(of) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			types[name] = field.Type
		}
		delete(types, "")
		for _, field := range fieldsOf(literals) {
			name, _ := regularLabel(field)
			if inner, isKnown := types[name]; isKnown {
				o.rejectMisspeltFields(field.Value, inner)
			} else if meant := spelling.Closest(name, slices.Sorted(maps.Keys(types))); meant != "" {
				o.problems = append(o.problems, problemAt(field.Pos(), "unknown field %q; did you mean %q?", name, meant))
			}
		}
	}
}

// itemsOf returns the items of list literals, and the T of each ...T.
func itemsOf(literals []ast.Expr) (items []ast.Expr) {
	for _, literal := range literals {
		list, isList := literal.(*ast.ListLit)
		if !isList {
			continue
		}
		for _, item := range list.Elts {
			if rest, isRest := item.(*ast.Ellipsis); isRest {
				item = rest.Type
			}
			if item != nil {
				items = append(items, item)
			}
		}
	}
	return items
}
