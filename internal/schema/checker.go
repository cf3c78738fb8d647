// Package schema finds what an API server would refuse in a manifest, without asking one.
// It takes objects, CRDs and a Kubernetes version. It returns faults, each with its field, and the kinds that had no
// schema. It only reads the file trees that it is given, and no message quotes a value of an object.
//
// Most faults are errors. These are warnings: a deprecated version, an unknown field in a chart's output, which a sync
// leaves out, an unknown field that the server drops somewhere below x-kubernetes-preserve-unknown-fields, and a
// built-in kind whose group looks misspelt, since a CRD might have that group. A version that is removed, too new or
// not served is an error that names the version to use. A CRD's messageExpression could quote a value, so it is not
// used for an object with secret fields.
package schema

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// Checker holds the schemas to check against. The zero value knows the built-in kinds of the newest Kubernetes, and Sync.
type Checker struct {
	Version     Version
	Definitions Definitions
	// Served holds a cluster's own schemas. They win over the built-in ones.
	Served Served
}

// Result is what a check has found.
type Result struct {
	Faults []Fault
	// Unchecked are the objects that had no schema.
	Unchecked []object.ID
}

// Check checks each object against the schema of its kind.
func (c Checker) Check(objects []object.Object) Result {
	var result Result
	for _, o := range objects {
		faults, hasSchema := c.checkObject(o)
		for _, fault := range faults {
			fault.Object = o
			result.Faults = append(result.Faults, fault)
		}
		if !hasSchema {
			result.Unchecked = append(result.Unchecked, o.ID())
		}
	}
	return result
}

// NeedsDefinition reports whether an object is of a kind that only a CRD can describe, and the checker has none.
func (c Checker) NeedsDefinition(id object.ID) bool {
	return !builtIns().groups[id.Group] && c.definitionOf(id.GroupKind()) == nil
}

func (c Checker) checkObject(o object.Object) (faults []Fault, hasSchema bool) {
	kind := o.GroupVersionKind()
	if isUnknownValue(o.Content["apiVersion"]) || isUnknownValue(kind.Kind) {
		return nil, false
	}
	if definition := c.definitionOf(kind.GroupKind()); definition != nil {
		return definition.check(o)
	}
	if served := c.Served[kind]; served != nil {
		return checkShape(served, o, withoutStatus(o.Content)), true
	}
	builtIn := builtIns().kinds[kind]
	if builtIn == nil {
		return c.checkUnknownKind(kind)
	}

	faults, isServed := builtIn.checkLifetime(c.Version)
	if !isServed {
		return faults, true
	}
	if builtIn.goType == nil {
		return faults, false
	}
	for _, fault := range checkShape(shapeOfType(builtIn.goType), o, withoutStatus(o.Content)) {
		if fault.isUnknownField && c.Version.isNewerThanKnown() {
			fault.IsWarning = true // that version may have added the field
		}
		faults = append(faults, fault)
	}
	return faults, true
}

// withoutStatus drops what the server ignores in a manifest.
func withoutStatus(content map[string]any) map[string]any {
	content = maps.Clone(content)
	delete(content, "status")
	return content
}

// ObjectsToCheck returns those objects of a render that a sync may write. It marks those that a chart has made.
// A hook that never runs, such as a chart's test, is left out.
func ObjectsToCheck(objects []object.Object, releases []renderdata.Release) []object.Object {
	objects = slices.Clone(objects)
	for _, release := range releases {
		for _, i := range release.Objects {
			objects[i].FromChart = true
		}
	}
	return slices.DeleteFunc(objects, func(o object.Object) bool {
		hook := kinds.HookOf(o.Content)
		isDeleteHook := slices.Contains(hook.Phases, kinds.PreDelete) || slices.Contains(hook.Phases, kinds.PostDelete)
		return (hook.IsSkipped() && !isDeleteHook) || kinds.Marked(o.Content, kinds.LeaveAlone)
	})
}
