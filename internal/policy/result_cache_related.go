package policy

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/related"
)

// relatedFinder finds related objects as the policy would if it had the whole input.
type relatedFinder struct {
	relations []policydata.Relation
	objects   []policydata.RelatedObject
	// places holds the index of each object in the input.
	places  map[object.ID]int
	indexes []*related.Index
}

// newRelatedFinder takes what the repository's rules add to each object from its dependencies.
func newRelatedFinder(
	relations []policydata.Relation, ids []object.ID, objects []object.Object, dependencies []policydata.Dependencies,
) *relatedFinder {
	f := &relatedFinder{relations: relations, places: map[object.ID]int{}, indexes: make([]*related.Index, len(relations))}
	if len(relations) == 0 {
		return f
	}
	for i, o := range objects {
		f.objects = append(f.objects, policydata.RelatedObject{Rendered: o, Proposed: dependencies[i].Proposed})
		f.places[ids[i]] = i
	}
	return f
}

// find returns the related objects for each of the given relations.
func (f *relatedFinder) find(own policydata.RelatedObject, relations []int) (found [][]object.Object) {
	for _, i := range relations {
		relation := f.relations[i]
		if f.indexes[i] == nil {
			seen := make([]object.Object, len(f.objects))
			for j, o := range f.objects {
				seen[j] = o.SeenBy(relation.OfPlatform)
			}
			f.indexes[i] = related.NewIndex(relation.Query, seen)
		}
		found = append(found, f.indexes[i].Find(own.SeenBy(relation.OfPlatform)))
	}
	return found
}

// findAll returns the related objects of each object of the input.
func (f *relatedFinder) findAll(dependencies []policydata.Dependencies) [][][]object.Object {
	found := make([][][]object.Object, len(dependencies))
	for i, own := range f.objects {
		found[i] = f.find(own, dependencies[i].Relations)
	}
	return found
}

// relatedRound is what one evaluation must be given, as far as relations go.
type relatedRound struct {
	// found holds the related objects of each object.
	found [][][]object.Object
	// others are the objects that are not evaluated, and that an evaluated one is related to.
	others []policydata.RelatedObject
}

// planRelated drops from valid the entries whose related objects have changed, and returns what the rest need.
func (c *ResultCache) planRelated(
	ids []object.ID, input policydata.Input, valid []*cacheEntry, dependencies []policydata.Dependencies,
) relatedRound {
	finder := newRelatedFinder(c.relations, ids, input.Objects, dependencies)
	round := relatedRound{found: finder.findAll(dependencies)}
	if len(c.relations) == 0 {
		return round
	}
	var needed [][]object.Object
	for i, entry := range valid {
		if entry != nil && !sameRelated(entry.related, round.found[i]) {
			valid[i] = nil
		}
		if valid[i] == nil {
			needed = append(needed, round.found[i]...)
		}
	}
	everyRelation := make([]int, len(c.relations))
	for i := range everyRelation {
		everyRelation[i] = i
	}
	for _, o := range input.Departed {
		needed = append(needed, finder.find(policydata.RelatedObject{Rendered: o}, everyRelation)...)
	}
	isNeeded := make([]bool, len(ids))
	for _, objects := range needed {
		for _, o := range objects {
			isNeeded[finder.places[o.ID()]] = true
		}
	}
	for i, o := range finder.objects {
		if isNeeded[i] && valid[i] != nil {
			round.others = append(round.others, o)
		}
	}
	return round
}

func sameRelated(a, b [][]object.Object) bool {
	return slices.EqualFunc(a, b, func(a, b []object.Object) bool { return slices.EqualFunc(a, b, sameObject) })
}

func sameObject(a, b object.Object) bool {
	return object.Same(a.Content, b.Content) && object.SameFields(a.SecretFields, b.SecretFields)
}

// learnDependencies stores the dependencies of the objects that were evaluated. It reports whether they differ from
// those that the evaluation was planned with, so that it may have lacked a related object.
func learnDependencies(known []policydata.Dependencies, valid []*cacheEntry, fresh []policydata.Dependencies) bool {
	differ := false
	for i, entry := range valid {
		if entry != nil {
			continue
		}
		next := fresh[0]
		fresh = fresh[1:]
		differ = differ || !slices.Equal(known[i].Relations, next.Relations) || !sameProposed(known[i], next)
		known[i] = next
	}
	return differ
}

func sameProposed(a, b policydata.Dependencies) bool {
	if a.Proposed == nil || b.Proposed == nil {
		return a.Proposed == b.Proposed
	}
	return sameObject(*a.Proposed, *b.Proposed)
}
