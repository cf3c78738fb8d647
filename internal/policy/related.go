package policy

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/related"
)

// relatedObjects is the state by which one evaluation finds related objects.
type relatedObjects struct {
	indexes map[*relation]*related.Index
	// shown holds each related object as rules see it.
	shown map[shownKey]*version
	// proposed holds the results of withRepositoryAdditions.
	proposed map[object.ID]object.Object
}

func newRelatedObjects() relatedObjects {
	return relatedObjects{
		indexes:  map[*relation]*related.Index{},
		shown:    map[shownKey]*version{},
		proposed: map[object.ID]object.Object{},
	}
}

type shownKey struct {
	id         object.ID
	ofPlatform bool
}

// numberRelations lists the relations of all rules, and tells each rule where its own are. Dependencies refer to them by
// that index.
func (p *Policy) numberRelations() (all []policydata.Relation) {
	for _, r := range slices.Concat(p.platform.rules, p.repository.rules) {
		r.firstRelation = len(all)
		for _, each := range r.relations {
			all = append(all, policydata.Relation{Query: each.query, OfPlatform: r.Layer == policydata.Platform})
		}
	}
	return all
}

// findRelated returns the objects of each of the rule's relations.
// They are looked up in an index of this sync's render, with its charts. A HelmRelease that has waited since it was
// added has no objects there yet. A rule may compare a secret field of an object that is no Secret, and no message
// quotes that field.
func (e *evaluation) findRelated(r *rule, s subject) [][]*version {
	ofPlatform := r.Layer == policydata.Platform
	own := s.rendered
	if ofPlatform && !s.isDeparted {
		own = e.withRepositoryAdditions(own)
	}
	found := make([][]*version, len(r.relations))
	for i := range r.relations {
		if s.relationsUsed != nil && !slices.Contains(*s.relationsUsed, r.firstRelation+i) {
			*s.relationsUsed = append(*s.relationsUsed, r.firstRelation+i)
		}
		for _, o := range e.indexOf(&r.relations[i], ofPlatform).Find(own) {
			key := shownKey{o.ID(), ofPlatform}
			if e.related.shown[key] == nil {
				e.related.shown[key] = newVersion(o.WithoutSecretValues())
			}
			found[i] = append(found[i], e.related.shown[key])
		}
	}
	return found
}

func (e *evaluation) indexOf(r *relation, ofPlatform bool) *related.Index {
	if e.related.indexes[r] == nil {
		objects := slices.Clone(e.input.Objects)
		if ofPlatform {
			for i, o := range objects {
				objects[i] = e.withRepositoryAdditions(o)
			}
		}
		if e.input.Context != nil {
			for _, other := range e.input.Context.Related {
				objects = append(objects, other.SeenBy(ofPlatform))
			}
		}
		e.related.indexes[r] = related.NewIndex(r.query, objects)
	}
	return e.related.indexes[r]
}

// withRepositoryAdditions returns an object as the platform's relations see it. If they saw it as rendered, a
// repository could hide a field from them by having a rule add it.
func (e *evaluation) withRepositoryAdditions(o object.Object) object.Object {
	id := o.ID()
	if _, known := e.related.proposed[id]; !known {
		// The object's own judgement reports any conflict.
		added, _ := withAdditions(o, e.evaluateOwnLayer(e.repository, e.newSubject(o)))
		e.related.proposed[id] = added.WithCopiesMarked(o).WithSecretFields(added.SecretFields...)
	}
	return e.related.proposed[id]
}

// proposedForRelations returns the object as the platform's relations see it, or nil if that is as it was rendered.
func (j *judgement) proposedForRelations(o object.Object) *object.Object {
	if !slices.ContainsFunc(j.allRelations, func(r policydata.Relation) bool { return r.OfPlatform }) {
		return nil
	}
	proposed := j.withRepositoryAdditions(o)
	if object.Identical(proposed.Content, o.Content) {
		return nil
	}
	return &proposed
}
