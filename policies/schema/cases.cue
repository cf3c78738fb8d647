package schema

// A file whose name ends in `_test.cue` holds test cases for `gitops-ops policy test`. It may set only `tests`.
#Tests: {
	// The test cases, by name.
	tests?: [string]: #Case
}

// A test case gives the policy some input, and says what the result must be. A case names an object as
// `Kind/namespace/name`, or as `Kind/name` if it is cluster-scoped. Write `Kind.group` to tell two kinds of one name
// apart.
#Case: {
	// The manifests, as rendered. A manifest that names no namespace is in `default`.
	objects?: [...{...}]

	// The manifests as they were last applied, under this same policy. One that is not in `objects` has been removed
	// from git. As in a sync, a rule sees a Secret's earlier value only as a digest, unless the value is unchanged.
	previous?: [...{...}]

	// The time at which the case runs, as a date or in RFC 3339. By default, no rule has reached its `until`.
	now?: string

	// Objects with a status, for `want.verdicts`. Each is judged by the `health` that the policy gives the same object
	// in `objects`. If `objects` lacks it, the policy is applied to the live object itself.
	live?: [...{...}]

	// What the members of a group reply to checks and hooks. The group is formed from `objects`.
	replies?: [...#Reply]

	// What the result must be. A case that expects nothing is an error.
	want?: {
		// Exactly these denials, in any order. By default, the case fails on any denial.
		denials?: [...#Violation]

		// Exactly these warnings about objects, in any order. By default, warnings are not compared.
		warnings?: [...#Violation]

		// A pattern for each named object, which the object must match after the policy has added to it. For example,
		// `"Deployment/default/api": spec: revisionHistoryLimit: 3`.
		additions?: [string]: {...}

		// The objects to which the policy must add nothing.
		unchanged?: [...string]

		// For each named object, exactly the field paths that it leaves to other writers. For example,
		// `"Deployment/default/api": ["spec.replicas"]`.
		ignored?: [string]: [...string]

		// For each named workload, exactly the objects that restart it when they change.
		restartOn?: [string]: [...string]

		// For each named object, what the rules must say in `prune`. The object may be in `objects` or only in `previous`.
		prune?: [string]: bool

		// For each named object, what the rules must say in `storesData`. The object may be in `objects` or only in
		// `previous`.
		storesData?: [string]: bool

		// Lists of objects, in which each object must wait for the one before it. The wait may be indirect, and may come
		// from a rule or be inferred. An object that is only in `previous` stands for its deletion.
		order?: [...[...string]]

		// Lists of objects, in which no object may wait for another.
		unordered?: [...[...string]]

		// For each named group, exactly the members that restart, in order. For example, `db: ["db-2", "db-0", "db-1"]`.
		restarts?: [string]: [...string]

		// The health of each item of `live`, in order.
		verdicts?: [..."healthy" | "progressing" | "failed"]

		// The answer that each item of `replies` leads to, in order. It is `"skipped"` if the call's `when` is false for
		// that member.
		checks?: [...bool | "down" | "unknown" | "skipped"]

		// A pattern for the request of each item of `replies`, in order, such as `{http: path: "/health"}`. The request
		// has its `{{name}}` values filled in, and lists the requests before it under `earlier`. A request that was not
		// sent matches `{http?: _|_}`.
		requests?: [...{...}]

		// What the call's `value` picks from each item of `replies`, in order. It is `""` if nothing is picked.
		values?: [...string | int]
	}
}

// A violation is a denial or a warning that a test case expects. A field that is left out matches anything.
#Violation: {
	// A pattern for the name of the rule, group or trust domain.
	rule?: string

	// A pattern for the object, which is named like `StatefulSet/default/db`.
	object?: string

	// A pattern for the message, such as `=~"quorum"`.
	message?: string
}

// A reply is what a group's member answers to one call, in a test case. It has the fields of a response, and the fields
// below.
#Reply: {
	// The name of the group. It may be left out if `objects` form only one group.
	group?: string

	// The name of the member, such as `db-1`. The default is the first member.
	member?: string

	// What the call sees as `member.leaving`. The default is `false`.
	leaving?: bool

	// The call that is answered: `healthy`, `leader`, `recovering`, `voters`, the name of a hook, or `gate NAME`.
	// Required.
	call?: string

	// The responses to the requests of `unless` and `first`, in the order in which they are sent. By default, those
	// requests are skipped, and each of their values is its `default`.
	earlier?: [...#Response]

	#Response
}

// A response is what a pod returns for one request, in a test case.
#Response: {
	// The HTTP status, or the command's exit status. The default is 200 for `http`, and 0 for `exec`.
	status?: int

	// The body of the HTTP response, or the command's standard output. Anything but a string is sent as JSON. The
	// default is empty.
	body?: _

	// The command's standard error. The default is empty.
	stderr?: string
}
