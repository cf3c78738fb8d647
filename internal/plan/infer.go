package plan

import (
	"cmp"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

func namespaceID(name string) object.ID { return object.ID{Kind: "Namespace", Name: name} }

// roleIndex finds a graph's objects by their kind's role.
type roleIndex struct {
	definitions map[schema.GroupKind]*node
	bindings    map[object.ID][]*node // by the ServiceAccount that they name
	limits      map[string][]*node    // by namespace
	workloads   map[string][]*node    // by namespace
}

func (g *graph) indexByRole() roleIndex {
	roles := roleIndex{
		definitions: map[schema.GroupKind]*node{},
		bindings:    map[object.ID][]*node{},
		limits:      map[string][]*node{},
		workloads:   map[string][]*node{},
	}
	for _, n := range g.nodes {
		switch n.kind.Role {
		case kinds.Definition:
			defined, _ := kinds.Defined(n.object())
			roles.definitions[defined] = n
		case kinds.Limit:
			roles.limits[n.id.Namespace] = append(roles.limits[n.id.Namespace], n)
		case kinds.Workload:
			roles.workloads[n.id.Namespace] = append(roles.workloads[n.id.Namespace], n)
		case kinds.Binding:
			for _, subject := range object.List(n.object().Content, "subjects") {
				account := object.ID{
					Kind:      object.String(subject, "kind"),
					Namespace: cmp.Or(object.String(subject, "namespace"), n.id.Namespace),
					Name:      object.String(subject, "name"),
				}
				roles.bindings[account] = append(roles.bindings[account], n)
			}
		}
	}
	return roles
}

// inferEdges adds the edges that follow from the manifests alone, the surest first.
// An object follows its Namespace, its CRD and what it refers to. A workload also follows its ServiceAccount, that
// account's bindings, and its namespace's quotas and limits. A claim need only be applied, since it may bind only once
// a pod mounts it.
func (g *graph) inferEdges() {
	roles := g.indexByRole()
	for _, n := range g.nodes {
		g.infer(n, g.byID[namespaceID(n.id.Namespace)], healthy)
		g.infer(n, roles.definitions[n.id.GroupKind()], healthy)
	}
	for _, n := range g.nodes {
		for _, ref := range n.references {
			g.infer(n, g.byID[ref.target], ref.until)
		}
		if n.kind.Role == kinds.AdmissionBinding {
			g.inferParameters(n)
		}
		if n.kind.Role == kinds.Workload {
			g.infer(n, g.byID[n.account], healthy)
			for _, binding := range roles.bindings[n.account] {
				g.infer(n, binding, healthy)
			}
			for _, limit := range roles.limits[n.id.Namespace] {
				g.infer(n, limit, healthy)
			}
		}
	}
	g.inferServing(roles)
}

// inferParameters puts an admission policy's binding after its parameters. Without them it may deny all that it covers.
func (g *graph) inferParameters(binding *node) {
	wanted := object.Map(binding.object().Content, "spec", "paramRef")
	if wanted == nil {
		return
	}
	// If the policy is not in this sync, the parameters may be of any kind.
	var kind string
	for _, ref := range binding.references {
		if policy := g.byID[ref.target]; policy != nil {
			kind = object.String(policy.object().Content, "spec", "paramKind", "kind")
		}
	}
	isAnyOr := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	name, namespace := object.String(wanted, "name"), object.String(wanted, "namespace")
	selector := labels.SelectorFromSet(object.StringMap(wanted, "selector", "matchLabels"))
	for _, n := range g.nodes {
		isNamed := isAnyOr(kind, n.id.Kind) && isAnyOr(name, n.id.Name) && isAnyOr(namespace, n.id.Namespace)
		if isNamed && n.kind.Role != kinds.AdmissionBinding && selector.Matches(labelsOf(n.object().Content)) {
			g.infer(binding, n, applied)
		}
	}
}
