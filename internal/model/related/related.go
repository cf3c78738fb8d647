// Package related finds the objects of a render that a rule asks to see beside its own. A Query and the objects go in,
// and the related objects of each come out, at a cost that grows with the answer and not with the render.
package related

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Query is one entry of a rule's `related`. An object is related if it meets every part that is set.
type Query struct {
	Match object.Pattern
	// Same lists fields in each of which the two objects have a value in common.
	Same []object.Path
	// NamedBy lists fields of the rule's object, one of which holds the related object's name.
	NamedBy []object.Path
	// Selecting is the related object's selector, which selects the pods of the rule's object.
	Selecting object.Path
	// SelectedBy is the selector of the rule's object, which selects the related object's pods.
	SelectedBy object.Path
	// Limit keeps only the first objects. Zero keeps all.
	Limit int
}

// WhyIdle says why the query can find nothing among the objects, whichever of them asks. It returns "" if it can.
func (q Query) WhyIdle(objects []object.Object) string {
	if !slices.ContainsFunc(objects, func(o object.Object) bool { return q.Match.Matches(o.Content) }) {
		return "its match fits no object"
	}
	isUsed := func(path object.Path) bool {
		return slices.ContainsFunc(objects, func(o object.Object) bool { return len(kinds.ValuesAt(o, path)) > 0 })
	}
	needed := slices.Concat(q.Same, []object.Path{q.Selecting, q.SelectedBy})
	if !slices.ContainsFunc(q.NamedBy, isUsed) {
		needed = append(needed, q.NamedBy...)
	}
	for _, path := range needed {
		if path != nil && !isUsed(path) {
			return "no object has " + path.String()
		}
	}
	return ""
}

// Index answers one query.
type Index struct {
	query Query
	// candidates are the objects that the query's pattern matches, in the order of their ids.
	candidates []candidate
	// filed holds, in ascending order, the candidates that are filed under each key.
	filed map[key][]int
	// labelUses counts the candidates' selectors or pods that have each label.
	labelUses map[label]int
}

type candidate struct {
	object.Object
	id object.ID
}

// key is a combination of values that two related objects share.
type key struct {
	same      string
	name      string
	namespace string
	label     label
}

// anyNamespace cannot be a namespace's name.
const anyNamespace = "*"

// NewIndex indexes the objects for a query.
func NewIndex(query Query, objects []object.Object) *Index {
	x := &Index{query: query, filed: map[key][]int{}, labelUses: map[label]int{}}
	for _, o := range objects {
		if query.Match.Matches(o.Content) {
			x.candidates = append(x.candidates, candidate{o, o.ID()})
			x.countLabels(o)
		}
	}
	slices.SortStableFunc(x.candidates, func(a, b candidate) int { return a.id.Compare(b.id) })
	for i, c := range x.candidates {
		for _, k := range x.keysOfCandidate(c) {
			if !slices.Contains(x.filed[k][max(0, len(x.filed[k])-1):], i) {
				x.filed[k] = append(x.filed[k], i)
			}
		}
	}
	return x
}

// Find returns the objects that are related to own, in the order of their ids. It never returns own itself.
func (x *Index) Find(own object.Object) []object.Object {
	if len(x.candidates) == 0 {
		return nil
	}
	id := own.ID()
	limit := cmp.Or(x.query.Limit, len(x.candidates))
	var found []int
	for _, k := range x.keysToLookUp(own, id) {
		taken := 0
		for _, i := range x.filed[k] {
			if x.candidates[i].id == id || !x.selectorsAgree(own, id, x.candidates[i]) {
				continue
			}
			found = append(found, i)
			taken++
			if taken == limit {
				break
			}
		}
	}
	slices.Sort(found)
	found = slices.Compact(found)
	objects := make([]object.Object, min(limit, len(found)))
	for i := range objects {
		objects[i] = x.candidates[found[i]].Object
	}
	return objects
}

func (x *Index) keysOfCandidate(c candidate) []key {
	keys := x.sameKeys(c.Object)
	if x.query.NamedBy != nil {
		keys = withNames(keys, []string{c.id.Name}, []string{c.id.Namespace, anyNamespace})
	}
	switch {
	case x.query.Selecting != nil:
		return withLabels(keys, c.id.Namespace, x.rarestLabel(c.Object, x.query.Selecting))
	case x.query.SelectedBy != nil:
		return withLabels(keys, c.id.Namespace, podLabels(c.Object))
	}
	return keys
}

func (x *Index) keysToLookUp(own object.Object, id object.ID) []key {
	keys := x.sameKeys(own)
	if x.query.NamedBy != nil {
		namespaces := []string{id.Namespace, ""}
		if id.Namespace == "" {
			namespaces = []string{anyNamespace}
		}
		keys = withNames(keys, textsAt(own, x.query.NamedBy...), namespaces)
	}
	switch {
	case x.query.Selecting != nil:
		return withLabels(keys, id.Namespace, podLabels(own))
	case x.query.SelectedBy != nil:
		return withLabels(keys, id.Namespace, x.rarestLabel(own, x.query.SelectedBy))
	}
	return keys
}

// sameKeys returns a key for each combination of the object's values in the fields of Same.
func (x *Index) sameKeys(o object.Object) []key {
	keys := []key{{}}
	for _, path := range x.query.Same {
		var longer []key
		for _, text := range textsAt(o, path) {
			for _, k := range keys {
				longer = append(longer, key{same: k.same + "\x00" + text})
			}
		}
		keys = longer
	}
	return keys
}

func withNames(keys []key, names, namespaces []string) (named []key) {
	for _, k := range keys {
		for _, name := range names {
			for _, namespace := range namespaces {
				named = append(named, key{same: k.same, name: name, namespace: namespace})
			}
		}
	}
	return named
}

func withLabels(keys []key, namespace string, labels []label) (labelled []key) {
	for _, k := range keys {
		k.namespace = namespace
		for _, each := range labels {
			k.label = each
			labelled = append(labelled, k)
		}
	}
	return labelled
}

// textsAt returns the values at the paths as text. A path that ends at a list stands for its items.
func textsAt(o object.Object, paths ...object.Path) (texts []string) {
	for _, path := range paths {
		for _, value := range kinds.ValuesAt(o, path) {
			items, isList := value.([]any)
			if !isList {
				items = []any{value}
			}
			for _, item := range items {
				texts = append(texts, fmt.Sprint(item))
			}
		}
	}
	return texts
}
