package policydata

import (
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/related"
)

// Dependencies say what the decision for an object depends on, besides the object's own content and the policy.
type Dependencies struct {
	// Directory is set if the decision depends on the names and labels of other objects, rendered or departed.
	Directory bool
	// Previous is set if the decision may change once the object has been applied as decided.
	Previous bool
	// System is set if the object is part of a group, a trust domain or a bridge.
	// Each of those is evaluated as a whole.
	System bool
	// Relations are the indexes, in Result.Relations, of those that the object's rules have asked for.
	Relations []int
	// Proposed is the object as the platform's relations see it, if the repository's rules add to it.
	Proposed *object.Object
	// Violations and Additions count the object's entries in the Result, whose lists are in the order of the objects.
	Violations, Additions int
}

// Context describes the objects that an Input leaves out because their decisions are already known.
type Context struct {
	// Directory holds all rendered objects, reduced to the fields that a match can read. It may be nil.
	Directory []object.Object
	// Namespaces lists the namespaces whose workloads are all in the Input.
	Namespaces []string
	// Related holds the other objects that those of the Input are related to.
	Related []RelatedObject
}

// Relation is one entry of a rule's `related`.
type Relation struct {
	Query      related.Query
	OfPlatform bool
}

// RelatedObject is an object that rules may see beside their own.
type RelatedObject struct {
	Rendered object.Object
	// Proposed is as in Dependencies.
	Proposed *object.Object
}

// SeenBy returns the object as the platform's relations see it, or as the repository's do.
func (o RelatedObject) SeenBy(platform bool) object.Object {
	if platform && o.Proposed != nil {
		return *o.Proposed
	}
	return o.Rendered
}

// MissingContext is what the evaluation needed and the Context lacked. If anything is missing, the Result is invalid.
type MissingContext struct {
	Directory  bool
	Namespaces []string
}
