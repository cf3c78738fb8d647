package kinds

import (
	"fmt"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Value is a field with one value.
type Value struct {
	Field object.Path `json:"field"`
	Is    string      `json:"is"`
}

func (v Value) String() string { return v.Field.String() + " is " + v.Is }

// SwitchedOffBy returns the value by which an object keeps its controller from bringing it up to date.
func SwitchedOffBy(content map[string]any) (Value, bool) {
	kind := Of(object.Object{Content: content}.ID())
	switches := kind.SwitchedOff
	if !kind.BuiltIn {
		switches = loadKindTable().CustomSwitchedOff
	}
	for _, each := range switches {
		for _, value := range each.Field.Values(content) {
			if fmt.Sprint(value) == each.Is {
				return each, true
			}
		}
	}
	return Value{}, false
}

// Conventions say how to read a status for which there is no rule.
type Conventions struct {
	IllWords                                                  []string
	PhaseFields, ErrorFields                                  []object.Path
	FailedPhases, IllPhases, UnfinishedPhases, DoubtfulPhases []string
	GoodConditions, BadConditions                             []string
}

// StatusConventions returns the conventions. Nobody may modify them.
func StatusConventions() Conventions { return loadKindTable().Conventions }
