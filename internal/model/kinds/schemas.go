package kinds

import (
	"sync"

	embedded "github.com/gitops-ops/gitops-ops/policies/kinds"
)

// SchemaTable is the decoded policies/kinds/schemas.cue, which explains it.
type SchemaTable struct {
	// Retired is by apiVersion and kind.
	Retired map[string]map[string]RetiredVersion
	// Types is by package, such as "core/v1", and the name of the Go type.
	Types map[string]map[string]TypeRules
}

// RetiredVersion says at which minor versions of Kubernetes an apiVersion of a kind was deprecated and removed.
type RetiredVersion struct {
	Deprecated, Removed int
	Successor           string
}

// TypeRules name a type's required fields, and the values that its fields may have.
type TypeRules struct {
	Required, Needed []string
	Enums, Newer     map[string][]string
}

var loadSchemaTable = sync.OnceValue(func() *SchemaTable { return decodeTable[SchemaTable](embedded.SchemasSource) })

// Schemas returns what the Go types of Kubernetes' own kinds do not tell. Nobody may modify it.
func Schemas() *SchemaTable { return loadSchemaTable() }
