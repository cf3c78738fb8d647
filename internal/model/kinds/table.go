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
	Marks             map[Mark][]struct{ Key, Value, With string }
	Hooks             []hookAnnotation
	TaskKinds         []string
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
	loaded := decodeTable[kindTable](embedded.Source)
	loaded.byGroupKind = make(map[schema.GroupKind]Kind, len(loaded.Kinds))
	for name, kind := range loaded.Kinds {
		kind.BuiltIn = true
		loaded.byGroupKind[schema.ParseGroupKind(name)] = kind
	}
	return loaded
})

func decodeTable[T any](source string) *T {
	var table T
	data, err := cuecontext.New().CompileString(source).MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, &table)
	}
	if err != nil {
		panic(fmt.Sprintf("the embedded %T is broken: %v", table, err))
	}
	return &table
}
