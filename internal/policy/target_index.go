package policy

import (
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// targetIndex finds the rendered objects that a target matches. It is built on first use.
type targetIndex struct {
	objects []object.Object
	// byName holds each object's index twice: under its name and namespace, and under its name alone.
	byName  map[nameKey][]int
	matches map[string]*matches
	// lookups counts the targets looked up, and comparisons the objects that a pattern was tried on.
	lookups, comparisons int
}

type nameKey struct {
	name, namespace string
	anyNamespace    bool
}

// matches are the objects that one target matches.
type matches struct {
	all         []object.ID
	byNamespace map[string][]object.ID
}

// edges returns an edge to each object that the target matches, or else to the external object that it names.
func (x *targetIndex) edges(t target, waiting object.ID) (edges []policydata.Edge) {
	for _, id := range x.resolve(t, waiting) {
		edges = append(edges, policydata.Edge{Target: id})
	}
	if len(edges) == 0 {
		if edge, isOutside := x.externalEdge(t, waiting); isOutside {
			return []policydata.Edge{edge}
		}
	}
	return edges
}

// resolve returns the matches near the waiting object, or all matches if there is none near it.
// The result may include the waiting object itself. That match must count, so that objects of the same name in other
// namespaces are left out.
func (x *targetIndex) resolve(t target, waiting object.ID) []object.ID {
	if near := x.resolveNear(t, waiting); len(near) > 0 {
		return near
	}
	return x.matchesOf(t).all
}

// resolveNear returns the matches that are in the waiting object's namespace or in none. It looks into another
// namespace only if the target names one.
func (x *targetIndex) resolveNear(t target, waiting object.ID) []object.ID {
	found := x.matchesOf(t)
	if t.hasField("namespace") {
		return found.all
	}
	near := found.byNamespace[""]
	if waiting.Namespace != "" {
		near = slices.Concat(found.byNamespace[waiting.Namespace], near)
	}
	return near
}

func (x *targetIndex) matchesOf(t target) *matches {
	x.lookups++
	if x.matches == nil {
		x.build()
	}
	if found := x.matches[t.key]; found != nil {
		return found
	}
	found := &matches{byNamespace: map[string][]object.ID{}}
	pattern := toObjectPattern(t.fields)
	try := func(o object.Object) {
		x.comparisons++
		if pattern.Matches(o.Content) {
			id := o.ID()
			found.all = append(found.all, id)
			found.byNamespace[id.Namespace] = append(found.byNamespace[id.Namespace], id)
		}
	}
	if name, isLiteral := t.literal("name"); isLiteral {
		namespace, hasNamespace := t.literal("namespace")
		for _, i := range x.byName[nameKey{name: name, namespace: namespace, anyNamespace: !hasNamespace}] {
			try(x.objects[i])
		}
	} else {
		for _, o := range x.objects {
			try(o)
		}
	}
	x.matches[t.key] = found
	return found
}

func (x *targetIndex) build() {
	x.byName = map[nameKey][]int{}
	x.matches = map[string]*matches{}
	for i, o := range x.objects {
		id := o.ID()
		for _, key := range []nameKey{{name: id.Name, namespace: id.Namespace}, {name: id.Name, anyNamespace: true}} {
			x.byName[key] = append(x.byName[key], i)
		}
	}
}

// externalEdge returns an edge to the one object that a target names, which is outside this sync.
// It reports false if that object is rendered, and merely does not match the rest of the target.
// The object is in the waiting object's namespace, unless the target names another.
func (x *targetIndex) externalEdge(t target, waiting object.ID) (policydata.Edge, bool) {
	kind, hasKind := t.literal("kind")
	name, hasName := t.literal("name")
	namespace, hasNamespace := t.literal("namespace")
	namespaceIsPattern := t.hasField("namespace") && !hasNamespace
	if !hasKind || !hasName || namespaceIsPattern {
		return policydata.Edge{}, false
	}
	if !hasNamespace {
		namespace = waiting.Namespace
	}
	apiVersion, hasVersion := t.literal("apiVersion")
	edge := policydata.Edge{
		Target:   object.ID{Kind: kind, Namespace: namespace, Name: name},
		Outside:  true,
		AnyGroup: !hasVersion,
	}
	if group, _, hasGroup := strings.Cut(apiVersion, "/"); hasGroup {
		edge.Target.Group = group
	}
	sameName := slices.Concat(x.byName[nameKey{name: name, namespace: namespace}], x.byName[nameKey{name: name}])
	for _, i := range sameName {
		id := x.objects[i].ID()
		groupMatches := edge.AnyGroup || id.Group == edge.Target.Group
		if id.Kind == kind && groupMatches {
			return policydata.Edge{}, false
		}
	}
	return edge, true
}
