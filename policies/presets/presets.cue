// Package presets holds groups for well-known systems, and common rules. presets.md and rules.md in docs/reference
// describe each.
//
// A preset is a plain struct, since a definition would close the user's group. Its parameters begin with #.
package presets

// The shape of a call's http.tls. A preset that is given one, even an empty one, uses HTTPS.
#TLS: {
	secretRef?:          #SecretRef
	serverName?:         string
	insecureSkipVerify?: bool
}

#SecretRef: name: string
