package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// objectsField is the field of a CUE package that holds its objects.
const objectsField = "objects"

// renderCUE renders the CUE files of one folder, package by package. It skips the package "policy".
// If a package or one of its imports holds the string "Secret", its errors show positions and field names, but no
// value.
func (r *renderer) renderCUE(dir string, files []string) {
	packages := map[string][]string{}
	for _, file := range files {
		data, err := fs.ReadFile(r.files, file)
		if err != nil {
			r.fail(unreadableProblem(file, err))
			continue
		}
		name, err := cueload.PackageName(file, data)
		if err == nil && name != "policy" {
			r.recordIfNoCUEObjects(file, data, files)
		}
		switch {
		case err != nil:
			r.failWith(file, err)
		case name == "" || name == "_":
			err = r.renderPackage([]string{file}, nil)
			r.failWith(file, err)
		case name != "policy":
			packages[name] = append(packages[name], file)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		inherited, err := cueload.Inherited(r.files, dir, name)
		if err == nil {
			err = r.renderPackage(packages[name], inherited)
		}
		r.failWith(packages[name][0], err)
	}
}

// failWith records err, if there is one. Problems that have no position of their own are reported in file.
func (r *renderer) failWith(file string, err error) {
	if problems, ok := errors.AsType[object.Problems](err); ok {
		r.fail(withDefaultPosition(problems, object.Position{File: file})...)
	} else if err != nil {
		r.fail(problemAt(file, 0, err.Error()))
	}
}

func withDefaultPosition(problems object.Problems, fallback object.Position) object.Problems {
	for i := range problems {
		if problems[i].Position.File == "" {
			problems[i].Position = fallback
		}
	}
	return problems
}

func (r *renderer) renderPackage(own, inherited []string) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the CUE evaluator crashed on this package")
		}
	}()
	request := cueload.Request{Files: r.files, Paths: slices.Concat(inherited, own)}
	// A library is not evaluated: it may serve the policy, and import what only the policy can.
	exports, err := cueload.MayDeclare(request, objectsField)
	if err != nil || !exports {
		return err
	}
	loaded, err := cueload.Load(request)
	if err != nil {
		return err
	}
	for _, file := range slices.Concat(loaded.BlankSources, loaded.BlankEmbeds) {
		r.recordEmpty(file, object.IsEmpty, loaded.Sources...)
	}
	r.used.Files = slices.Concat(r.used.Files, loaded.Sources, loaded.Embeds)
	e := cueExporter{renderer: r, describe: cueload.Problems}
	if loaded.NamesSecret {
		e.describe = cueload.RedactedProblems
	}
	if len(inherited) > 0 {
		e.earlier = r.objects
	}
	root := cuecontext.New().BuildInstance(loaded.Instance)
	// Validate finds every conflict. Err finds an undecided `if`, which would otherwise just hide its objects.
	if err := cmp.Or(root.Validate(), root.Err()); err != nil {
		return e.describe(err)
	}
	if exported := root.LookupPath(cue.MakePath(cue.Str(objectsField))); exported.Exists() {
		e.collect(exported, object.Position{File: own[0]})
	}
	return nil
}

// cueExporter collects the objects of one CUE package.
type cueExporter struct {
	*renderer
	describe func(error) object.Problems
	// earlier may hold objects that this package inherits from a parent folder. Those are not duplicates.
	earlier []object.Object
}

func (e *cueExporter) collect(value cue.Value, position object.Position) {
	if own := cueload.WrittenAt(value); own.File != "" {
		position = own
	}
	value, _ = value.Default()
	if items, err := value.List(); err == nil && value.Err() == nil {
		for items.Next() {
			e.collect(items.Value(), position)
		}
		return
	}
	if err := value.Validate(cue.Concrete(true)); err != nil {
		e.fail(withDefaultPosition(e.describe(err), position)...)
		return
	}
	fields, err := value.Fields()
	kind := textAt(value, "kind")
	switch {
	case err != nil:
		message := fmt.Sprintf("%s: expected an object, or a list or struct of objects, not %s",
			value.Path(), value.Kind())
		e.fail(object.Problem{Position: position, Message: message})
	case lookupPath(value, "items").Exists() && isList(kind, true, textAt(value, "metadata", "name")):
		e.collect(lookupPath(value, "items"), position)
	case looksLikeObject(value):
		e.export(value, position)
	default:
		for fields.Next() {
			e.collect(fields.Value(), position)
		}
	}
}

func (e *cueExporter) export(value cue.Value, position object.Position) {
	data, err := value.MarshalJSON()
	if err != nil {
		e.fail(withDefaultPosition(e.describe(err), position)...)
		return
	}
	content, err := decodeObject(data)
	if err != nil {
		e.fail(object.Problem{Position: position, Message: err.Error()})
		return
	}
	isSame := func(o object.Object) bool { return o.Position == position && reflect.DeepEqual(o.Content, content) }
	if slices.ContainsFunc(e.earlier, isSame) {
		return
	}
	e.add(content, origin{locate: func(keys ...string) object.Position {
		if field := cueload.WrittenAt(lookupPath(value, keys...)); len(keys) > 0 && field.File != "" {
			return field
		}
		return position
	}})
}

func lookupPath(value cue.Value, keys ...string) cue.Value {
	for _, key := range keys {
		value, _ = value.LookupPath(cue.MakePath(cue.Str(key))).Default()
	}
	return value
}

func textAt(value cue.Value, keys ...string) string {
	text, _ := lookupPath(value, keys...).String() // a value that is no string gives ""
	return text
}

func looksLikeObject(value cue.Value) bool {
	return isScalar(lookupPath(value, "apiVersion")) ||
		isScalar(lookupPath(value, "kind")) ||
		isScalar(lookupPath(value, "metadata", "name"))
}

func isScalar(value cue.Value) bool {
	return value.Exists() && value.Kind() != cue.StructKind && value.Kind() != cue.ListKind
}
