package policy

import (
	"reflect"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// ResultCache saves a policy from evaluating again the objects whose results cannot have changed. It needs no CUE, so
// the policy may be in another process. The zero value is ready to use. It is not safe for concurrent use.
type ResultCache struct {
	digest   string
	entries  map[object.ID]*cacheEntry
	departed []object.Object
	// ordered holds the entries in the order of the last input's objects.
	ordered   []*cacheEntry
	relations []policydata.Relation
	// The entries hold from the time of their evaluation until the next end of a rule, which is zero if there is none.
	since, until time.Time
}

// cacheEntry is the result for one object, and the inputs that it was computed from.
type cacheEntry struct {
	rendered, previous map[string]any
	secretFields       []object.Path
	absent, recreated  bool
	decision           policydata.Decision
	violations         []policydata.Violation
	additions          []policydata.Addition
	// related holds the objects of each of the Relations.
	related [][]object.Object
	policydata.Dependencies
}

// Evaluate returns what evaluate would return for the whole input, but passes it only the objects that need it.
// The digest is that of the policy which evaluate applies.
func (c *ResultCache) Evaluate(
	digest string, input policydata.Input, evaluate func(policydata.Input) (policydata.Result, error),
) (policydata.Result, error) {
	isOutdated := input.Now.Before(c.since) || (!c.until.IsZero() && !input.Now.Before(c.until))
	if digest != c.digest || isOutdated {
		*c = ResultCache{digest: digest}
	}
	ids := object.IDs(input.Objects)
	valid := c.validEntries(ids, input)
	context := &policydata.Context{}
	if slices.ContainsFunc(c.ordered, func(entry *cacheEntry) bool { return entry.Directory }) {
		context.Directory = directoryOf(input.Objects)
	}
	// A changed object mostly has the relations that it had.
	dependencies := make([]policydata.Dependencies, len(ids))
	for i, id := range ids {
		if entry := c.entries[id]; entry != nil {
			dependencies[i] = entry.Dependencies
		}
	}
	// Evaluate again, with more context, until the policy misses none.
	for {
		round := c.planRelated(ids, input, valid, dependencies)
		context.Related = round.others
		result, err := evaluate(narrowInput(ids, input, valid, context))
		if err != nil {
			return policydata.Result{}, err
		}
		c.relations = result.Relations
		mayLackRelated := learnDependencies(dependencies, valid, result.Dependencies)
		if mayLackRelated && !hasValidEntry(valid) {
			round, mayLackRelated = c.planRelated(ids, input, valid, dependencies), false
		}
		missing := result.MissingContext
		if !missing.Directory && len(missing.Namespaces) == 0 && !mayLackRelated {
			return c.mergeAndStore(ids, input, valid, result, round), nil
		}
		if missing.Directory {
			context.Directory = directoryOf(input.Objects)
		}
		context.Namespaces = append(context.Namespaces, missing.Namespaces...)
		for i, id := range ids {
			if kinds.Of(id).Role == kinds.Workload && slices.Contains(context.Namespaces, id.Namespace) {
				valid[i] = nil
			}
		}
	}
}

// validEntries returns the cache entry of each object, or nil where the object must be evaluated.
func (c *ResultCache) validEntries(ids []object.ID, input policydata.Input) []*cacheEntry {
	sameDirectory := c.hasSameDirectory(input)
	valid := make([]*cacheEntry, len(ids))
	for i, id := range ids {
		entry := c.entries[id]
		if entry != nil && entry.isValidFor(input.Objects[i], sameDirectory) && entry.isValidForPrevious(id, input) {
			valid[i] = entry
		}
	}
	return valid
}

// hasSameDirectory reports whether a match sees the same objects in this input as in the last one.
func (c *ResultCache) hasSameDirectory(input policydata.Input) bool {
	sameDeparted := func(a, b object.Object) bool { return sameMatchFields(a.Content, b.Content) }
	sameRendered := func(entry *cacheEntry, o object.Object) bool { return sameMatchFields(entry.rendered, o.Content) }
	return slices.EqualFunc(c.departed, input.Departed, sameDeparted) &&
		slices.EqualFunc(c.ordered, input.Objects, sameRendered)
}

// isValidFor reports whether the entry still holds for the rendered object, leaving its previous version aside.
func (e *cacheEntry) isValidFor(o object.Object, sameDirectory bool) bool {
	if e.System {
		return false // groups, trust domains and bridges are always evaluated whole
	}
	if e.Directory && !sameDirectory {
		return false
	}
	if !object.Same(e.rendered, o.Content) || !object.SameFields(e.secretFields, o.SecretFields) {
		return false
	}
	// A violation holds the object's position.
	return len(e.violations) == 0 || e.decision.Object.Position == o.Position
}

// isValidForPrevious reports whether the entry still holds for the object's previous version in the input.
func (e *cacheEntry) isValidForPrevious(id object.ID, input policydata.Input) bool {
	previous := input.Previous[id].Content
	if !e.Previous && object.Same(e.decision.Object.Content, previous) {
		return true // the object has been applied as decided, and its result does not depend on that
	}
	return e.absent == input.Absent[id] && object.Same(e.previous, previous)
}

func sameMatchFields(a, b map[string]any) bool {
	return object.Identical(a, b) || reflect.DeepEqual(matchFields(a), matchFields(b))
}

// matchFields returns the fields that a match can name.
func matchFields(content map[string]any) map[string]any {
	metadata := map[string]any{}
	for _, key := range []string{"name", "namespace", "labels"} {
		if value, given := object.Map(content, "metadata")[key]; given {
			metadata[key] = value
		}
	}
	return map[string]any{"apiVersion": content["apiVersion"], "kind": content["kind"], "metadata": metadata}
}

// directoryOf returns the objects with only the fields that a match can name.
func directoryOf(objects []object.Object) []object.Object {
	directory := make([]object.Object, len(objects))
	for i, o := range objects {
		directory[i].Content = matchFields(o.Content)
	}
	return directory
}

func hasValidEntry(valid []*cacheEntry) bool {
	return slices.ContainsFunc(valid, func(entry *cacheEntry) bool { return entry != nil })
}

// narrowInput returns the input without the objects that have a valid cache entry.
func narrowInput(
	ids []object.ID, whole policydata.Input, valid []*cacheEntry, context *policydata.Context,
) policydata.Input {
	if !hasValidEntry(valid) {
		return whole
	}
	input := whole
	input.Objects = nil
	input.Previous = map[object.ID]object.Object{}
	input.Absent = map[object.ID]bool{}
	input.Context = context
	copyPrevious := func(id object.ID) {
		if previous, found := whole.Previous[id]; found {
			input.Previous[id] = previous
		}
		input.Absent[id] = whole.Absent[id]
	}
	for i, id := range ids {
		if valid[i] == nil {
			input.Objects = append(input.Objects, whole.Objects[i])
			copyPrevious(id)
		}
	}
	for _, o := range whole.Departed {
		copyPrevious(o.ID())
	}
	return input
}

// mergeAndStore merges the valid entries with the fresh result of the other objects, and caches them all.
func (c *ResultCache) mergeAndStore(
	ids []object.ID, input policydata.Input, valid []*cacheEntry, fresh policydata.Result, round relatedRound,
) policydata.Result {
	result := fresh
	result.Decisions = make([]policydata.Decision, len(ids))
	result.Dependencies = make([]policydata.Dependencies, len(ids))
	result.Violations, result.Additions, result.Recreated = nil, nil, nil
	c.entries = make(map[object.ID]*cacheEntry, len(ids))
	c.ordered = valid
	c.departed = input.Departed
	if len(fresh.Settings.Endings) > 0 {
		c.since, c.until = input.Now, fresh.Settings.Endings.NextEnd(input.Now)
	}
	for i, id := range ids {
		o := input.Objects[i]
		entry := valid[i]
		if entry == nil {
			entry = popEntry(&fresh, id, input)
		}
		if entry.Additions == 0 {
			entry.decision.Object.Content = o.Content // so that only one copy is kept
		}
		entry.rendered = o.Content
		entry.related = round.found[i]
		entry.secretFields = o.SecretFields
		entry.decision.Object.Position = o.Position
		c.entries[id] = entry
		c.ordered[i] = entry

		result.Decisions[i] = entry.decision
		result.Dependencies[i] = entry.Dependencies
		result.Violations = append(result.Violations, entry.violations...)
		result.Additions = append(result.Additions, entry.additions...)
		if entry.recreated {
			result.Recreated = append(result.Recreated, id)
		}
	}
	// The violations that are left come from groups, trust domains and bridges.
	result.Violations = append(result.Violations, fresh.Violations...)
	return result
}

// popEntry removes the first object's share from a fresh result, and returns it as a cache entry.
func popEntry(fresh *policydata.Result, id object.ID, input policydata.Input) *cacheEntry {
	dependencies := fresh.Dependencies[0]
	entry := &cacheEntry{
		previous:     input.Previous[id].Content,
		absent:       input.Absent[id],
		recreated:    slices.Contains(fresh.Recreated, id),
		decision:     fresh.Decisions[0],
		violations:   slices.Clone(fresh.Violations[:dependencies.Violations]),
		additions:    slices.Clone(fresh.Additions[:dependencies.Additions]),
		Dependencies: dependencies,
	}
	fresh.Decisions = fresh.Decisions[1:]
	fresh.Dependencies = fresh.Dependencies[1:]
	fresh.Violations = fresh.Violations[dependencies.Violations:]
	fresh.Additions = fresh.Additions[dependencies.Additions:]
	return entry
}
