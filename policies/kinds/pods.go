package kinds

import _ "embed" // for go:embed

// PodsSource is the table, in CUE, of where custom resources keep their pod templates.
//
//go:embed pods.cue
var PodsSource string
