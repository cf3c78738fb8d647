package kinds

import _ "embed" // for go:embed

// ArgoCDSource is the table, in CUE, of what is known of Argo CD.
//
//go:embed argocd.cue
var ArgoCDSource string
