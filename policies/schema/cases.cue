package schema

// What the files that end in _test.cue may set. docs/authoring.md explains each field.
#Tests: tests?: [string]: #Case

#Case: {
	// Manifests as rendered, and as last applied.
	objects?: [...{...}]
	previous?: [...{...}]

	// The time, as a rule's `until` is written. Without it no rule has ended.
	now?: string

	// Objects with a status.
	live?: [...{...}]

	replies?: [...#Reply]

	want?: {
		// Exactly these. Without denials there may be none; without warnings, any.
		denials?: [...#Violation]
		warnings?: [...#Violation]

		// Objects are named Kind/namespace/name, or Kind/name.
		additions?: [string]: {...}
		unchanged?: [...string]
		ignored?: [string]: [...string]
		restartOn?: [string]: [...string]
		prune?: [string]:      bool
		storesData?: [string]: bool

		// In each list, an object waits for the one before it; or none waits for another.
		order?: [...[...string]]
		unordered?: [...[...string]]

		// The members of a group, in the order of their restarts.
		restarts?: [string]: [...string]

		// One for each item of live.
		verdicts?: [..."healthy" | "progressing" | "failed"]

		// One for each item of replies.
		checks?: [...bool | "down" | "unknown" | "skipped"]
		requests?: [...{...}]
		values?: [...string | int]
	}
}

// Each field is a pattern.
#Violation: {
	rule?:    string
	object?:  string
	message?: string
}

// What a group's member answers to one call.
#Reply: {
	group?:   string
	member?:  string
	leaving?: bool

	// The name of a check or hook, or "gate NAME".
	call?: string

	// The responses to the requests of unless and first, in the order in which they are sent.
	earlier?: [...#Response]

	#Response
}

#Response: {
	// The HTTP status, or the exit status.
	status?: int

	// Anything but a string is sent as JSON.
	body?:   _
	stderr?: string
}
