// Package schema lists every field that a policy may set.
//
// The loader checks a policy against it and never unifies the two, since that
// would drop a misspelt alternative of a pattern without a word.
package schema

#Policy: {
	rules?: [string]: #Rule

	// Whether a failure stops its dependents only, or every step not yet started.
	onError?: *"continue" | "halt"

	// The built-in rules that a repository may not waive. Only the platform sets it.
	forbidWaive?: "all" | [...string]

	groups?: [string]: #Group

	trust?: [string]: #Domain

	windows?: [string]: #Window
}

// A change starts only while every window that applies to it is open.
#Window: {
	// The objects whose changes wait. Without it, whole revisions wait.
	match?: #Match | [...#Match]

	// The window is open only inside one of these periods.
	allow?: #Period | [...#Period]

	// The window is closed inside each of these periods.
	deny?: #Period | [...#Period]
}

// Either schedule and duration, or from and until.
#Period: {
	// The starts, in cron's five fields, by the clocks of timeZone. The default is UTC.
	schedule?: string
	duration?: string
	timeZone?: string

	// Times in RFC 3339.
	from?:  string
	until?: string
}

#Rule: {
	// The objects that the rule applies to; without it, all of them.
	match?: #Match | [...#Match]

	// Paths of fields. The rule applies only to an object whose `previous` differs in one of them.
	onChange?: [...string]

	// Paths of fields. The rule applies only to an object that has one of them.
	onlyWith?: [...string]

	// Unified with the rendered object: constraints and defaults.
	object?: _

	// The object as it was last applied. A new object has none.
	previous?: _

	// Unified with each pod template of the object. The rule then applies only to objects that have one.
	pod?: _

	// Other objects of the same render, by a name of your choice.
	related?: [string]: #Related

	// When the rule ends: the start of a day in UTC, or a time in RFC 3339.
	until?: string

	// Each message that is true denies the revision, or is reported.
	deny?: [string]: bool
	warn?: [string]: bool

	// Objects to wait for, and objects to which no edge is inferred.
	after?: [...#Match]
	notAfter?: [...#Match]

	// Patterns over the live object.
	health?: {
		ready?: {...}
		failed?: {...}
	}

	// Paths of fields that are left to others.
	ignore?: [...string]

	// Whether the object may be deleted once it is no longer rendered.
	prune?: bool

	// Whether the object is stored data, so that deleting it needs approval. It overrides the built-in table.
	storesData?: bool

	// Rules, built in or of the same layer, that do not apply to the matched objects.
	waive?: [...string]

	// Objects, in git or not, whose content restarts the workload; or every ConfigMap and Secret that it reads.
	restartOn?: "references" | [...#Match]

	// What the API server refuses to change. A change denies the revision, unless `recreate` is set.
	immutable?: {
		fields?: [...string]

		// Names of fields in them that the server fills in, so that naming one, or ceasing to, may be no change.
		filled?: [...string]

		// Names of fields in them whose text counts as written: "1.10" is not "1.1", and an entry that is "" is not absent.
		verbatim?: [...string]

		// Names of fields in them that admission may rewrite, so that a live object's value is not compared.
		rewritten?: [...string]

		// What to do instead, for the denial to say.
		instead?: string
	}

	// Whether the object may be deleted and created again when the server says that a field is immutable.
	recreate?: bool

	// Paths of fields that get their last value back when the object has to be created again.
	retain?: [...string]

	// The Lease by which a Deployment's pods elect a leader.
	lease?: {
		name?:      string
		namespace?: string
	}

	// Objects that git no longer has, whose place this one takes; and how far it must have come before they go.
	replaces?: {
		match?: #Match | [...#Match]
		when?: "healthy" | "started" | "before"
	}

	// Whether a Service suits old and new pods alike while they roll.
	bridge?: bool
}

// The other objects that meet every field that is set. A path that begins with `pod` leads into the pod template.
#Related: {
	match?: #Match | [...#Match]

	// Paths of fields in each of which both objects have a value in common.
	same?: [...string]

	// Paths of fields of the rule's object, one of which holds the other's name.
	namedBy?: [...string]

	// The path of the other's selector, which selects the pods of the rule's object.
	selecting?: string

	// The path of the selector of the rule's object, which selects the other's pods.
	selectedBy?: string

	// How many objects the rule needs at most.
	limit?: int

	// Filled with the objects, in the order of their ids.
	objects?: _
}

// Each field is a pattern, and must be present in the object.
#Match: {
	apiVersion?: string
	kind?:       string
	namespace?:  string
	name?:       string
	labels?: [string]: string
}

// Workloads whose pods restart in order, within a budget.
#Group: {
	// Earlier entries restart first.
	members?: [...#Members]

	// Restart every voter after every other member, whatever the order of the entries.
	votersLast?: bool

	// The custom resource whose operator restarts the pods. Members then match pods, by labels.
	owner?: match?: #Match

	// How many members may be down at once.
	maxUnavailable?: int

	// How many healthy members release what depends on the group.
	require?: "all" | "quorum" | int

	// The label, of the pod or else of its node, by which members restart zone by zone.
	zoneLabel?: string

	// How long a member must stay healthy before it counts, such as "30s".
	stableFor?: string

	// Whether a group of one or two voters may be restarted.
	allowDowntime?: bool

	// Whether members mount immutable copies of their ConfigMaps and Secrets.
	pin?: bool

	healthy?:    #Call
	leader?:     #Call
	recovering?: #Call

	// Its value is how many voters the system itself counts.
	voters?: #Call

	// Each must be true of a member before it is disrupted.
	gates?: [string]: #Call

	hooks?: {
		stepDown?:    #Call
		preRestart?:  #Call
		postRestart?: #Call
		configure?:   #Call

		// These run in another member, and add a voter to the system's own membership or take one from it.
		join?:  #Call
		leave?: #Call
	}
}

#Members: {
	match?: #Match | [...#Match]
	voter?: bool

	// Under an owner, how many pods there should be.
	size?: int
}

// A check or a hook. It sees `member` and `group` if it declares them.
#Call: {
	member?: {
		name?:      string
		namespace?: string
		ordinal?:   int
		labels?: [string]: string
		voter?:   bool
		leaving?: bool
	}
	group?: {
		name?:   string
		size?:   int
		voters?: int
	}

	// If false, this member has no such call.
	when?: bool

	#Request

	// If all of these are true, so is the call, and nothing more is sent.
	unless?: [...#Earlier]

	// These come next, for their values. Each must be true.
	first?: [...#Earlier]

	timeout?: string
}

// A request that comes before a call's own.
#Earlier: {
	#Request

	// Later requests use its value as {{name}}.
	name?: string

	// In `first` of postRestart: ask before preRestart has run, and keep the value.
	beforeRestart?: bool
}

// One request to a pod, and how its reply is judged.
#Request: {
	http?: {
		port?:   int | string
		scheme?: "http" | "https" | "auto"
		method?: string
		path?:   string
		body?:   string
		headers?: [string]: string
		accept?: [...int]
		secretRef?: name?: string
		tls?: {
			secretRef?: name?: string
			serverName?:         string
			insecureSkipVerify?: bool
		}
	}
	exec?: {
		container?: string
		command?: [...string]
		accept?: [...int]
	}
	parse?: "json" | "kv" | "prometheus" | "text"

	// Picks one value from the parsed reply.
	value?: {
		path?:    string
		where?:   _
		field?:   string
		regexp?:  string
		count?:   bool
		default?: string
	}

	// A pattern over that value, or else over the parsed reply.
	expect?: _
}

// Roots, and the certificates that they vouch for, which change in stages.
#Domain: {
	bundle?: {
		kind?:      "Secret" | "ConfigMap"
		namespace?: string
		name?:      string
		key?:       string
	}

	// Each has tls.crt and tls.key.
	leaves?: [...{
		kind?:      "Secret"
		namespace?: string
		name?:      string
	}]

	// By default, the workloads that read the bundle, and those that read a leaf.
	verifiers?: [...#Match]
	presenters?: [...#Match]

	// The webhook configurations, APIServices and CRDs whose caBundle is kept in step.
	inject?: [...#Match]

	// How long an old root stays once nothing needs it, and whether it then needs approval to go.
	minOverlap?: string
	retire?:     "automatic" | "manual"

	// How long before a certificate in use expires that is warned of.
	warnBefore?: string
}
