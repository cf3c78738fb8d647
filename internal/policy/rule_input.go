package policy

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// subject is an object as a rule sees it. For a new object, previous is nil.
type subject struct {
	current, previous *version
	// rendered is the object without what any rule adds.
	rendered object.Object
	// keepsEndedWaivers is set for an object that has not changed since it was last applied.
	keepsEndedWaivers bool
	isDeparted        bool
	// relationsUsed, if set, collects the relations that are asked for on the object's behalf.
	relationsUsed *[]int
}

// version is one version of an object. Its digest is computed on first use, since only some rules need it.
type version struct {
	object.Object
	digest func() digest
}

// digest is zero for content that is not JSON, such as a NaN.
type digest [sha256.Size]byte

func digestOf(value any) digest {
	text, err := json.Marshal(value)
	if err != nil {
		return digest{}
	}
	return sha256.Sum256(text)
}

func newVersion(o object.Object) *version {
	return &version{o, sync.OnceValue(func() digest { return digestOf([]any{o.Content, o.SecretFields}) })}
}

func (e *evaluation) newSubject(o object.Object) subject {
	s := subject{current: newVersion(o), rendered: o}
	if previous, known := e.input.Previous[o.ID()]; known {
		// An object that was read from the cluster has no list of its secret fields.
		s.previous = newVersion(previous.WithSecretFields(o.SecretFields...))
	}
	return s
}

// with returns the subject with another current version.
func (s subject) with(current object.Object) subject {
	s.current = newVersion(current)
	return s
}

func (s subject) objects() []object.Object {
	if s.previous == nil {
		return []object.Object{s.current.Object}
	}
	return []object.Object{s.current.Object, s.previous.Object}
}

func (s subject) holdsSecrets() bool {
	return s.current.HoldsSecrets() || (s.previous != nil && s.previous.HoldsSecrets())
}

// ruleInput is all that one evaluation of a rule may read.
type ruleInput struct {
	subject
	pod podTemplate
	// related holds the objects of each of the rule's relations.
	related [][]*version
}

func (in ruleInput) objects() []object.Object {
	objects := in.subject.objects()
	for _, other := range slices.Concat(in.related...) {
		objects = append(objects, other.Object)
	}
	return objects
}

func (in ruleInput) holdsSecrets() bool { return in.subject.holdsSecrets() || in.relatedHoldSecrets() }

// relatedHoldSecrets goes by secret fields alone, since a related Secret has lost its values.
func (in ruleInput) relatedHoldSecrets() bool {
	hasSecretFields := func(other *version) bool { return len(other.SecretFields) > 0 }
	return slices.ContainsFunc(in.related, func(list []*version) bool { return slices.ContainsFunc(list, hasSecretFields) })
}

// dataFor returns the fields that are filled into a rule.
func (in ruleInput) dataFor(r *rule) map[string]any {
	data := map[string]any{}
	if r.takesObject {
		data["object"] = in.current.Content
	}
	if r.takesPrevious && in.previous != nil {
		data["previous"] = in.previous.Content
	}
	if r.takesPod {
		data["pod"] = in.pod.content
	}
	if len(r.relations) > 0 {
		entries := map[string]any{}
		for i, each := range r.relations {
			objects := make([]any, len(in.related[i]))
			for j, other := range in.related[i] {
				objects[j] = other.Content
			}
			entries[each.name] = map[string]any{"objects": objects}
		}
		data["related"] = entries
	}
	return data
}

// wholeDigest covers all that a rule's outcome depends on, if the rule may read everything.
func (in ruleInput) wholeDigest(r *rule) digest {
	versions := slices.Concat(in.related...)
	versions = append(versions, in.current)
	// The previous version's secret values also decide what is redacted in messages.
	if in.previous != nil && (r.takesPrevious || in.holdsSecrets()) {
		versions = append(versions, in.previous)
	}
	sizes := make([]int, len(in.related))
	for i, list := range in.related {
		sizes[i] = len(list)
	}
	sum := sha256.New()
	sizesDigest := digestOf(sizes)
	sum.Write(sizesDigest[:])
	for _, each := range versions {
		part := each.digest()
		if part == (digest{}) {
			return digest{}
		}
		sum.Write(part[:])
	}
	return digest(sum.Sum(nil))
}
