package vet

import (
	"io/fs"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/schema"
)

// Schemas is what a folder's objects are checked against, beside the CRDs among them.
type Schemas struct {
	schema.Checker
	// RenderChildren returns the objects of the Syncs that the folder leads to. It is called only if a CRD is lacking.
	RenderChildren func() []object.Object
}

// CheckSchemas adds the faults of the objects that Check has rendered from files.
// With no base to compare with, each is as serious as a new one.
func (f *Findings) CheckSchemas(files fs.FS, schemas Schemas) {
	resolved, err := f.rendered.ResolveNamespaces(nil)
	if err != nil {
		f.addErrors(err)
		return
	}
	objects := schema.ObjectsToCheck(resolved.Objects, resolved.Releases)
	own := schema.DefinitionsIn(resolved.Objects)
	checker := schemas.Checker
	checker.Definitions = own.Or(schemas.Definitions)
	ids := object.IDs(objects)
	if slices.ContainsFunc(ids, object.ID.IsSync) && slices.ContainsFunc(ids, checker.NeedsDefinition) {
		checker.Definitions = own.Or(schema.DefinitionsIn(schemas.RenderChildren()), schemas.Definitions)
	}

	result := checker.Check(objects)
	locator := schema.NewLocator(files, resolved.Used.Files)
	redactor := object.NewCopyRedactor(resolved.Secrets...)
	for _, fault := range result.Faults {
		message := fault.Object.ID().String() + ": " + redactor.Redact(fault.Message())
		problem := object.Problem{Position: locator.Position(fault), Message: message}
		if fault.IsWarning {
			f.Warnings = append(f.Warnings, problem.String())
		} else {
			f.Errors = append(f.Errors, problem)
		}
	}
	f.NoSchema = object.CountKinds(result.Unchecked)
}
