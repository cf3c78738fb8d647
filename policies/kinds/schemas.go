package kinds

import _ "embed" // for go:embed

// SchemasSource is the table, in CUE, of what the Go types of Kubernetes' own kinds do not tell.
//
//go:embed schemas.cue
var SchemasSource string
