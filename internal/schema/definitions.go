package schema

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

var definitionKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// Definitions holds CRDs by the kinds that they define. A CRD is compiled only once an object needs it.
type Definitions map[runtimeschema.GroupKind]*Definition

// Definition is one CRD.
type Definition struct {
	versions map[string]definedVersion
}

// definedVersion is a version that a CRD serves.
type definedVersion struct {
	isDeprecated bool
	// compile returns nil if the version has no schema that a server would accept.
	compile func() *customSchema
}

// DefinitionsIn returns the CRDs among some objects. Of two for one kind, the first wins.
func DefinitionsIn(objects []object.Object) Definitions {
	definitions := Definitions{}
	for _, o := range objects {
		if o.GroupVersionKind() != definitionKind {
			continue
		}
		kind, _ := kinds.Defined(o)
		if definitions[kind] == nil {
			definitions[kind] = newDefinition(o)
		}
	}
	return definitions
}

func newDefinition(crd object.Object) *Definition {
	definition := &Definition{versions: map[string]definedVersion{}}
	for _, written := range object.List(crd.Content, "spec", "versions") {
		if served := object.Field(written, "served"); served == true || isUnknownValue(served) {
			definition.versions[object.String(written, "name")] = definedVersion{
				isDeprecated: object.Field(written, "deprecated") == true,
				compile:      sync.OnceValue(func() *customSchema { return compileVersion(written) }),
			}
		}
	}
	return definition
}

// Or returns the definitions, and those of the others for the kinds that it lacks.
func (d Definitions) Or(others ...Definitions) Definitions {
	merged := Definitions{}
	for _, other := range slices.Backward(others) {
		maps.Copy(merged, other)
	}
	maps.Copy(merged, d)
	return merged
}

var ownDefinitions = sync.OnceValue(func() Definitions {
	objects, problems := parseObjects("the CRD of Sync", []byte(v1alpha1.CRD))
	if problems != nil {
		panic(problems.Error())
	}
	return DefinitionsIn(objects)
})

// definitionOf returns nil for a built-in kind, which no CRD can redefine.
func (c Checker) definitionOf(kind runtimeschema.GroupKind) *Definition {
	if IsBuiltIn(kind) {
		return nil
	}
	if definition := c.Definitions[kind]; definition != nil || kind.Group != v1alpha1.GroupVersion.Group {
		return definition
	}
	return ownDefinitions()[kind]
}

func (d *Definition) check(o object.Object) (faults []Fault, hasSchema bool) {
	kind := o.GroupVersionKind()
	defined, isServed := d.versions[kind.Version]
	best := runtimeschema.GroupVersion{Group: kind.Group, Version: d.bestVersion()}
	if best.Version == "" {
		return nil, false
	}
	if !isServed {
		return []Fault{unknownVersion(kind, best.String())}, true
	}
	if defined.isDeprecated {
		fault := Fault{Field: Path{{Key: "apiVersion"}}, IsWarning: true}
		fault.problem = kind.GroupVersion().String() + " " + kind.Kind + " is deprecated by its CRD"
		if !d.versions[best.Version].isDeprecated {
			fault.advice = "use " + best.String()
		}
		faults = append(faults, fault)
	}
	compiled := defined.compile()
	if compiled == nil {
		return faults, false
	}
	return append(faults, compiled.check(o)...), true
}

// bestVersion returns the most stable version that is served, and if possible not deprecated. It may return "".
func (d *Definition) bestVersion() string {
	var best, bestDeprecated string
	for _, name := range slices.SortedFunc(maps.Keys(d.versions), version.CompareKubeAwareVersionStrings) {
		if d.versions[name].isDeprecated {
			bestDeprecated = name
		} else {
			best = name
		}
	}
	return cmp.Or(best, bestDeprecated)
}
