package kinds

import (
	"strings"
	"sync"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	embedded "github.com/gitops-ops/gitops-ops/policies/kinds"
)

// FieldTreatment says what `expand` does about a field that it does not carry out.
type FieldTreatment string

// The treatments. policies/kinds/flux.cue explains them.
const (
	Needless FieldTreatment = "needless"
	Warn     FieldTreatment = "warn"
	Refuse   FieldTreatment = "refuse"
)

// FluxField is such a field.
type FluxField struct {
	Treatment FieldTreatment
	Message   string
	// Unless lists the values that ask for nothing.
	Unless []string
}

type fluxTable struct {
	GroupSuffix string
	ExpandHints map[string]string
	StartsFlux  map[string]object.Path
	Fields      map[string]map[string]FluxField
}

var loadFluxTable = sync.OnceValue(func() *fluxTable { return decodeTable[fluxTable](embedded.FluxSource) })

// FluxFields returns the fields of a kind that are not carried out, by their paths. Nobody may modify them.
func FluxFields(kind string) map[string]FluxField { return loadFluxTable().Fields[kind] }

// IsOfFlux reports whether an object is for one of Flux's own controllers.
func IsOfFlux(id object.ID) bool { return strings.HasSuffix(id.Group, loadFluxTable().GroupSuffix) }

// ExpandHint returns what to add to the wait for an object that no controller answers. It is "" for most kinds.
func ExpandHint(id object.ID) string {
	if Of(id).BuiltIn {
		return ""
	}
	return loadFluxTable().ExpandHints[id.GroupKind().String()]
}

// StartsFlux reports whether applying an object would make Flux sync a repository.
func StartsFlux(o object.Object) bool {
	field, isListed := loadFluxTable().StartsFlux[o.ID().GroupKind().String()]
	return isListed && len(field.Values(o.Content)) > 0
}
