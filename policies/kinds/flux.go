package kinds

import _ "embed" // for go:embed

// FluxSource is the table, in CUE, of what is known of Flux's kinds.
//
//go:embed flux.cue
var FluxSource string
