// Package schema lists every field that a policy may set.
//
// The loader checks a policy against it and never unifies the two, since that
// would drop a misspelt alternative of a pattern without a word.
//
// docs/reference/policy.md is generated from the comments in this file and in cases.cue.
package schema

// A policy is what the files of `package policy` set at their top level.
#Policy: {
	// The rules, by a name of your choice. A rule judges objects, adds defaults to them, or says how to apply them.
	rules?: [string]: #Rule

	// What a failed step stops. `"continue"` stops only the steps that depend on it, and `"halt"` stops every step
	// that has not started. The default is `"continue"`.
	onError?: *"continue" | "halt"

	// The names of the built-in rules that a repository may not waive, or `"all"`. Only the platform policy may set
	// this field.
	forbidWaive?: "all" | [...string]

	// The groups, by name. A group is a set of workloads whose pods restart in order.
	groups?: [string]: #Group

	// The trust domains, by name. A trust domain is a set of roots and certificates that change in stages.
	trust?: [string]: #Domain

	// The windows, by name. A window says when changes may start.
	windows?: [string]: #Window
}

// A window says when changes may start. It needs `allow`, `deny` or both. A change starts only while every window that
// applies to it is open.
#Window: {
	// The objects whose changes and restarts wait for the window. Their creation does not wait. By default, whole
	// revisions wait.
	match?: #Match | [...#Match]

	// The window is open only during one of these periods. By default, it is open whenever `deny` does not close it.
	allow?: #Period | [...#Period]

	// The window is closed during each of these periods.
	deny?: #Period | [...#Period]
}

// A period is a span of time. One that repeats has `schedule` and `duration`. One that happens once has `until`, and
// may have `from`.
#Period: {
	// When the period starts, in cron's five fields, such as `"0 2 * * 1-5"`.
	schedule?: string

	// How long the period lasts after each start. A duration, such as `"3h"`. Required with `schedule`.
	duration?: string

	// The time zone of `schedule`, such as `"Europe/Berlin"`. The default is `"UTC"`.
	timeZone?: string

	// When the period starts, in RFC 3339, such as `"2027-11-26T00:00:00Z"`. By default, it covers all time before
	// `until`.
	from?: string

	// When the period ends, in RFC 3339. Required if there is no `schedule`.
	until?: string
}

// A rule selects rendered objects. It can deny them, add defaults to them, and say how they are applied.
#Rule: {
	// The objects that the rule applies to. In a list, one matching item is enough. The default is every object.
	match?: #Match | [...#Match]

	// Field paths. The rule applies only to an object that differs from `previous` in one of these fields, and so
	// never to a new object.
	onChange?: [...string]

	// Field paths. The rule applies only to an object that has one of these fields.
	onlyWith?: [...string]

	// Constraints and defaults, which are unified with the rendered object. A broken constraint denies the revision,
	// and a value that the object lacks is added. Write `object: _` to only read the object.
	object?: _

	// The object as it was last applied, or the live object when it is adopted. Declare it as `previous?: _`. A new
	// object has none, so guard each use with `if previous != _|_`.
	previous?: _

	// Constraints and defaults, which are unified with each pod template of the object. The rule then applies only to
	// objects that have a pod template.
	pod?: _

	// Other objects of the same render that the rule can read, by a name of your choice.
	related?: [string]: #Related

	// When the rule ends. A date such as `"2027-03-01"`, which means the start of that day in UTC, or a time in
	// RFC 3339. By default, the rule never ends.
	until?: string

	// Messages, each set to `true` or `false`. A true message denies the revision.
	deny?: [string]: bool

	// Messages, each set to `true` or `false`. A true message is reported as a warning.
	warn?: [string]: bool

	// The objects that must have been healthy before this object is applied.
	after?: [...#Match]

	// The objects on which gitops-ops infers no dependency for this object. It never cancels an `after`.
	notAfter?: [...#Match]

	// How the health of the live object is judged. The default is the built-in judgement for its kind.
	health?: {
		// A pattern that the live object matches when it is healthy. The default is the built-in judgement for its kind.
		ready?: {...}

		// A pattern that the live object matches when it has failed. It is tried before `ready`.
		failed?: {...}
	}

	// Field paths, such as `spec.replicas`. gitops-ops leaves these fields to other writers.
	ignore?: [...string]

	// Whether the object may be deleted once it is no longer rendered. `true` also lets stored data be deleted without
	// approval. By default, the object is deleted, but deleting stored data needs approval.
	prune?: bool

	// Whether deleting the object loses stored data, and so needs approval. The default comes from a built-in table of
	// kinds.
	storesData?: bool

	// The names of rules that do not apply to the matched objects. Each is a built-in rule, or a rule of the same layer
	// (the repository's policy, or the platform policy).
	waive?: [...string]

	// The objects, in git or not, that restart this workload when their content changes. `"references"` means every
	// ConfigMap and Secret that the workload reads.
	restartOn?: "references" | [...#Match]

	// The fields that the API server refuses to change. A change to one denies the revision, unless `recreate` is true.
	immutable?: {
		// Field paths of the fields that cannot change. Required.
		fields?: [...string]

		// The names of fields, inside `fields`, that the API server fills in. Adding one to the manifest, or removing
		// one, is not denied.
		filled?: [...string]

		// The names of fields, inside `fields`, that are compared exactly as written, such as labels. In other fields,
		// `1Gi` equals `1024Mi`, and `""` equals a missing value.
		verbatim?: [...string]

		// The names of fields, inside `fields`, that admission control may rewrite, such as an image. Their live values
		// are not compared when the object is adopted.
		rewritten?: [...string]

		// The advice that the denial gives. The default advises reverting the change or renaming the object.
		instead?: string
	}

	// Whether the object may be deleted and created again when the API server refuses a change to an immutable field.
	// The default is `false`.
	recreate?: bool

	// Field paths, such as `spec.clusterIP`. These fields get their last live value back when the object has to be
	// created again.
	retain?: [...string]

	// The Lease by which a Deployment's pods elect a leader. Set it if the pods become ready only once they lead.
	lease?: {
		// The name of the Lease. Required.
		name?: string

		// The namespace of the Lease. The default is the Deployment's namespace.
		namespace?: string
	}

	// Says that this object takes the place of others, as after a rename.
	replaces?: {
		// The old objects, which git no longer has. Required.
		match?: #Match | [...#Match]

		// When the old objects are deleted: once the new object is `"healthy"`, once one of its pods has `"started"`, or
		// `"before"` it is applied. The default is `"started"` with `lease`, and otherwise `"healthy"`.
		when?: "healthy" | "started" | "before"
	}

	// Whether a Service whose selector or ports change gets a temporary form that suits both old and new pods. The
	// default is `true`.
	bridge?: bool
}

// An entry of `related` finds other objects of the same render. An object is found if it meets every field that is set.
// A field path that begins with `pod` leads into the pod template.
#Related: {
	// The objects that may be found, in any namespace. The default is every other object.
	match?: #Match | [...#Match]

	// Field paths, such as `spec.rules[*].host`. In each of these fields, the other object has a value in common with
	// the rule's object.
	same?: [...string]

	// Field paths in the rule's object, such as `pod.spec.serviceAccountName`. One of these fields holds the other
	// object's name. The other object is in the same namespace, or is cluster-scoped.
	namedBy?: [...string]

	// The field path of a selector in the other object, such as `spec.selector`. The selector selects the pods of the
	// rule's object, in the same namespace.
	selecting?: string

	// The field path of a selector in the rule's object. The selector selects the pods of the other object, in the same
	// namespace.
	selectedBy?: string

	// How many objects the rule is given at most. The default is all that are found.
	limit?: int

	// gitops-ops fills this list with the objects that it found, in the order of their ids. Declare it as
	// `objects: [...]`.
	objects?: _
}

// A match selects objects. Each field is a pattern, such as `"api"` or `=~"^api-"`. A field that is left out matches
// anything, and a field that is set must be present in the object.
#Match: {
	// A pattern for the object's `apiVersion`.
	apiVersion?: string

	// A pattern for the object's `kind`.
	kind?: string

	// A pattern for the object's namespace, which no cluster-scoped object matches. The default is any namespace, but
	// `after` looks in the waiting object's own namespace first.
	namespace?: string

	// A pattern for the object's name.
	name?: string

	// A pattern for the value of each of these labels. The object must have them all.
	labels?: [string]: string
}

// A group is a set of workloads that form one system. gitops-ops restarts their pods in order, and only while the
// system can spare one.
#Group: {
	// The workloads of the group. Earlier entries restart first. Required.
	members?: [...#Members]

	// Whether the voters restart after all other members, whatever the order of the entries. The default is `false`.
	votersLast?: bool

	// Says that an operator restarts the pods, and gitops-ops does not. The entries of `members` then match pods, by
	// their labels.
	owner?: {
		// The operator's custom resource. Required.
		match?: #Match
	}

	// How many members may be down at once. The default is 1.
	maxUnavailable?: int

	// How many members must be up to date and healthy before objects that depend on the group are applied. The sync
	// itself is Ready only when all members are. The default is `"all"`.
	require?: "all" | "quorum" | int

	// The key of a label that names a member's zone, on the pod or else on its node. Members then restart zone by zone.
	zoneLabel?: string

	// A duration for which a member must stay healthy before it counts as healthy. If the workload's `minReadySeconds`
	// is longer, that applies. The default is `"5s"`.
	stableFor?: string

	// Whether a group of one or two voters may restart without approval. The group has no quorum during such a restart.
	// The default is `false`.
	allowDowntime?: bool

	// Whether members mount immutable copies of their ConfigMaps and Secrets. With `false`, changed content reaches all
	// members at once, and restarts none. The default is `true`.
	pin?: bool

	// A check that says whether a ready member is healthy. By default, every ready member is healthy.
	healthy?: #Call

	// A check that says whether a member is the leader. The leader restarts after the followers.
	leader?: #Call

	// A check that says whether a running, unhealthy member is recovering. The member is not replaced while the answer
	// is true or unknown.
	recovering?: #Call

	// A check whose `value` is the number of voters that the system itself counts. By default, gitops-ops counts the
	// members that have `voter: true`.
	voters?: #Call

	// Checks, by a name of your choice. Each must be true of a member before the member is restarted or removed.
	gates?: [string]: #Call

	// Calls that act on the system. A hook may run more than once, so it must be safe to repeat.
	hooks?: {
		// Tells the leader to hand over before it restarts. It needs the check `leader`.
		stepDown?: #Call

		// Runs just before a serving member is restarted or removed. If it fails, the roll stops.
		preRestart?: #Call

		// Runs once the restarted member is healthy. If the member was removed, the hook runs in another member.
		postRestart?: #Call

		// Runs in each running member, until it has succeeded in that pod. It runs again when the hook changes.
		configure?: #Call

		// Adds a new voter to the system's own list of voters, before that voter starts. It runs in another, healthy
		// member.
		join?: #Call

		// Takes a voter off the system's own list of voters, before that voter is removed. It runs in another, healthy
		// member. By default, removing a voter needs approval.
		leave?: #Call
	}
}

// An entry of `members` selects some of a group's workloads. A member is one pod of a StatefulSet, a whole Deployment,
// or a bare Pod.
#Members: {
	// The StatefulSets, Deployments or Pods. In a group with an `owner`, the labels of the pods. Required.
	match?: #Match | [...#Match]

	// Whether these members count toward the quorum. The default is `false`, unless a preset has another.
	voter?: bool

	// In a group with an `owner`, how many pods there should be. The default is the number of pods that exist.
	size?: int
}

// A call is a check, a gate or a hook. It has the fields of a request, and the fields below. Declare the fields of
// `member` and `group` that the call uses, as in `member: name: string`, and gitops-ops fills them in.
#Call: {
	// The member that the call is about. In `join` and `leave`, that is the voter that joins or leaves.
	member?: {
		// The name of the member's pod, or of its Deployment.
		name?: string

		// The member's namespace.
		namespace?: string

		// The number at the end of the member's name, or -1 if there is none.
		ordinal?: int

		// The labels of the member's pod.
		labels?: [string]: string

		// Whether the member is a voter.
		voter?: bool

		// Whether the member is being scaled away or pruned.
		leaving?: bool
	}

	// The member's group.
	group?: {
		// The name of the group.
		name?: string

		// How many members the group has, including those that have yet to leave.
		size?: int

		// How many voters the group has, including those that have yet to leave.
		voters?: int
	}

	// If false, the call is skipped for this member. The default is `true`.
	when?: bool

	#Request

	// Requests that are sent before all others. If all of them are true, the call is true, and nothing more is sent.
	// Use them to make a hook safe to repeat.
	unless?: [...#Earlier]

	// Requests that are sent after `unless` and before the call's own request, to fetch values for it. Each must be
	// true, or the call's answer is "down".
	first?: [...#Earlier]

	// A duration for all of the call's requests together, after which the answer is "unknown". A command that takes
	// longer keeps running in the pod. The default is `"10s"`.
	timeout?: string
}

// An earlier request is an item of `unless` or `first`. It has the fields of a request, and the fields below.
#Earlier: {
	#Request

	// A name for this request's `value`, which must be set too. Later requests use the value as `{{name}}`.
	name?: string

	// Only for `first` of the hook `postRestart`. If true, the request is sent before `preRestart` runs, and its value
	// is kept for `postRestart`. The default is `false`.
	beforeRestart?: bool
}

// A request is sent to one pod, and says how the reply is judged. It needs either `http` or `exec`.
#Request: {
	// An HTTP request, which reaches the pod by port-forward through the API server.
	http?: {
		// A port number, or the name of a container's port. Required.
		port?: int | string

		// The scheme. `"auto"` tries HTTP and then HTTPS, and neither checks nor presents a certificate. The default is
		// `"https"` with `tls`, and otherwise `"http"`.
		scheme?: "http" | "https" | "auto"

		// The HTTP method. The default is `"POST"` with a `body`, and otherwise `"GET"`.
		method?: string

		// The path, with any query. The default is `"/"`.
		path?: string

		// The body of the request.
		body?: string

		// The headers of the request, by name.
		headers?: [string]: string

		// The HTTP statuses whose reply is read. The default is 200 to 299.
		accept?: [...int]

		// The Secret to log in with. It has the keys `username` and `password`, or the key `bearerToken`.
		secretRef?: {
			// The name of the Secret, in the pod's namespace. Required.
			name?: string
		}

		// How the pod's certificate is checked, and which client certificate is presented.
		tls?: {
			// The Secret whose `ca.crt` holds the trusted roots. If it has `tls.crt` and `tls.key`, they are presented as
			// the client certificate.
			secretRef?: {
				// The name of the Secret, in the pod's namespace. Required.
				name?: string
			}

			// A name that the pod's certificate must have. By default, the chain is checked and the name is not.
			serverName?: string

			// If true, neither the chain nor the name is checked. The default is `false`.
			insecureSkipVerify?: bool
		}
	}

	// A command that runs in the pod, as with `kubectl exec`.
	exec?: {
		// The container in which the command runs. The default is the container that kubectl would choose.
		container?: string

		// The program and its arguments. No shell reads them. Required.
		command?: [...string]

		// The exit statuses whose output is read. The default is `[0]`.
		accept?: [...int]
	}

	// How the reply is read: as one JSON document, as lines of a key and a value, as Prometheus metrics, or as trimmed
	// text. The default is `"json"`.
	parse?: "json" | "kv" | "prometheus" | "text"

	// Picks one value from the parsed reply. If several values are found, they must all be the same.
	value?: {
		// A field path to the candidates, such as `members[name=db-0].id`. `[*]` takes each item of a list, or each value
		// of a map. The default is the whole reply.
		path?: string

		// A pattern. Only the candidates that match it are kept.
		where?: _

		// A field path that leads further into each candidate that is kept.
		field?: string

		// A regular expression. Each text that was found is replaced by its matches, or by the first group of each match.
		regexp?: string

		// If true, the value is the number of things that were found. The default is `false`.
		count?: bool

		// The value to use if nothing is found. Without it, finding nothing makes the answer false.
		default?: string
	}

	// A pattern that `value` must match, or the parsed reply if there is no `value`. By default, an accepted status is
	// enough.
	expect?: _
}

// A trust domain is a bundle of roots, and the certificates that chain to them. gitops-ops changes them in stages, so
// that the pods keep trusting one another.
#Domain: {
	// The object that holds the roots. Required.
	bundle?: {
		// The kind of the object. The default is `"Secret"`.
		kind?: "Secret" | "ConfigMap"

		// A pattern for the object's namespace. The default is the namespace of the rendered object, or else of the
		// workloads that read it.
		namespace?: string

		// A pattern for the object's name. For example, `=~"^etcd-ca-"` follows the suffix that a generator adds.
		// Required.
		name?: string

		// The key that holds the roots, in PEM. The default is `"ca.crt"`.
		key?: string
	}

	// The Secrets that hold the certificates, in `tls.crt` and `tls.key`. `tls.crt` may include intermediates. One of
	// these Secrets may also be the bundle.
	leaves?: [...{
		// The kind of the object, which is always `"Secret"`.
		kind?: "Secret"

		// A pattern for the Secret's namespace. The default is the namespace of the rendered Secret, or else of the
		// workloads that read it.
		namespace?: string

		// A pattern for the Secret's name. Required.
		name?: string
	}]

	// The workloads that check certificates, and so get a new root first. If the servers check no client, `[]` saves
	// them two rolls. The default is the workloads that read the bundle.
	verifiers?: [...#Match]

	// The workloads that present a certificate. They get a new one only once every verifier trusts its root. The default
	// is the workloads that read a leaf.
	presenters?: [...#Match]

	// The webhook configurations, APIServices and CRDs with a conversion webhook whose `caBundle` gitops-ops keeps up to
	// date. They count as verifiers.
	inject?: [...#Match]

	// A duration, such as `"24h"`, for which an old root stays once nothing needs it. The sync is Reconciling meanwhile,
	// and does not stall. The default is `"0s"`.
	minOverlap?: string

	// With `"manual"`, an old root stays until someone approves its removal. The default is `"automatic"`.
	retire?: "automatic" | "manual"

	// A duration. A warning appears this long before a certificate in use, or one above it in its chain, expires. The
	// default is a quarter of the certificate's life, and at most 30 days.
	warnBefore?: string
}
