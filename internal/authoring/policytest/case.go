// Package policytest runs the test cases that are written beside a policy, with the same code that a sync runs.
// Find and Read turn *_test.cue files into cases. Run takes a policy and a case, and returns the case's failures.
package policytest

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Case is one entry of `tests`.
type Case struct {
	Name     string
	Position object.Position

	objects, previous, live []object.Object
	now                     time.Time
	replies                 []reply
	want                    want
}

// reply is what a member answers to one call.
type reply struct {
	position            object.Position
	group, member, call string
	leaving             bool
	// earlier are the responses to the requests of `unless` and `first`, and own the response to the call itself.
	earlier []response
	own     response
}

// response is what comes back for one request.
type response struct {
	// status is nil if the case gives none, which means the request's usual success.
	status       *int
	body, stderr string
}

// want is what a case expects.
type want struct {
	denials, warnings []positioned[violationPattern]
	// listsWarnings is true if the case has the field `warnings`, even an empty one.
	listsWarnings bool

	additions          []keyed[object.Pattern]
	unchanged          []positioned[string]
	ignored, restartOn []keyed[[]string]
	prune, storesData  []keyed[bool]
	order, unordered   []positioned[[]string]
	restarts           []keyed[[]string]
	verdicts, checks   []positioned[string]
	values             []positioned[string]
	requests           []positioned[object.Pattern]
}

// violationPattern describes a denial or a warning that a case expects.
type violationPattern struct {
	rule, object, message object.Pattern
	display               string
}

// positioned is an item of a list, and where it was written.
type positioned[T any] struct {
	value    T
	position object.Position
}

// keyed is a field of a struct.
type keyed[T any] struct {
	key string
	positioned[T]
}
