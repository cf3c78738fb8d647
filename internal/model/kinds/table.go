package kinds

import (
	"encoding/json"
	"fmt"
	"sync"

	"cuelang.org/go/cue/cuecontext"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	embedded "github.com/gitops-ops/gitops-ops/policies/kinds"
)

// kindTable is the decoded policies/kinds/kinds.cue.
type kindTable struct {
	Kinds             map[string]Kind
	Marks             map[Mark][]struct{ Key, Value string }
	Hooks             []hookAnnotation
	AdoptedManagers   []string
	AdoptedWhenShared []string
	OneOffManagers    []string
	UnmergeableItems  []string
	ImmutableWords    []string
	Repeatable        []Repeatable
	TakenWords        []string
	HandManagers      []string
	CustomSwitchedOff []Value
	Conventions       Conventions
	MergeKeys         [][]object.Path
	GeneratedSuffix   string
	QuantityMaps      []string
	PlainMaps         []string
	KeepOnAdoption    []object.Path
	Ambient           []struct{ Kind, Name string }

	byGroupKind map[schema.GroupKind]Kind
}

var loadKindTable = sync.OnceValue(func() *kindTable {
	var loaded kindTable
	data, err := cuecontext.New().CompileString(embedded.Source).MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, &loaded)
	}
	if err != nil {
		panic(fmt.Sprintf("the embedded table of kinds is broken: %v", err))
	}
	loaded.byGroupKind = make(map[schema.GroupKind]Kind, len(loaded.Kinds))
	for name, kind := range loaded.Kinds {
		kind.BuiltIn = true
		loaded.byGroupKind[schema.ParseGroupKind(name)] = kind
	}
	return &loaded
})
