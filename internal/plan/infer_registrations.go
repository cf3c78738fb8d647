package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// placedRegistration is a registration with its own node and the nodes of its backends.
type placedRegistration struct {
	registration
	node     *node
	backends []*node
}

// inferServing orders registrations, their backends and the objects that they serve.
func (g *graph) inferServing(roles roleIndex) {
	var all []placedRegistration
	for _, n := range g.nodes {
		for _, r := range n.registrations(n.object()) {
			all = append(all, placedRegistration{r, n, g.backendsOf(r, roles)})
		}
		if n.entry.Previous != nil && !n.entry.Departed {
			g.narrowFirst(n, roles)
		}
	}
	for _, r := range all {
		g.registerAfterBackend(r)
	}
	exempt := make([][]*node, len(all))
	for i, r := range all {
		exempt[i] = g.orderAfterBackend(r, roles)
	}
	for i, r := range all {
		for _, n := range exempt[i] {
			// Some backends do not start unregistered, so a registration may not wait for anything that waits for them.
			if !slices.ContainsFunc(r.backends, func(backend *node) bool { return g.reaches(n, backend) }) {
				g.infer(r.node, n, applied)
			}
		}
	}
}

// registerAfterBackend makes a registration wait until its Service and its backends are applied.
// A required webhook also notes its backends, since its health depends on theirs.
func (g *graph) registerAfterBackend(r placedRegistration) {
	if r.node.kind.Role == kinds.Definition {
		return // an operator needs its definitions in order to start
	}
	g.infer(r.node, g.byID[r.service], applied)
	for _, backend := range r.backends {
		g.infer(r.node, backend, applied)
	}
	if r.node.kind.Role == kinds.Webhooks && !r.optional && r.service.Name != "" {
		r.node.backends = append(r.node.backends, r.backends...)
		if len(r.backends) == 0 && !slices.Contains(r.node.outsideBackends, r.service) {
			r.node.outsideBackends = append(r.node.outsideBackends, r.service)
		}
	}
}

// orderAfterBackend makes the objects that a registration covers wait for its backend.
// It exempts the objects that the backend may need in order to start, and returns them unless the webhook is optional.
// A webhook on pods also covers the workloads that make those pods.
func (g *graph) orderAfterBackend(r placedRegistration, roles roleIndex) (exempt []*node) {
	hasUnknownNeeds := slices.ContainsFunc(r.backends, g.usesUnrendered)
	for _, n := range g.nodes {
		how := g.coverage(r.registration, n, roles)
		if how == notCovered || n == r.node || slices.Contains(r.backends, n) {
			continue
		}
		if r.backendMayNeed(n, how, hasUnknownNeeds) {
			if !r.optional {
				exempt = append(exempt, n)
			}
			continue
		}
		g.infer(n, g.byID[r.service], applied)
		for _, backend := range r.backends {
			g.infer(n, backend, healthy)
		}
		if r.node.kind.Role == kinds.APIService {
			g.infer(n, r.node, healthy)
		} else {
			g.infer(n, r.node, applied)
		}
	}
	return exempt
}

// backendMayNeed reports whether a registration's backend may need a covered object in order to start.
// That is an object which only a wildcard matches, in the backend's namespace or in none. If the backend uses something
// that git does not hold, it is everything but the custom resources that the registration names.
func (r placedRegistration) backendMayNeed(n *node, how coverage, hasUnknownNeeds bool) bool {
	if len(r.backends) == 0 {
		return false
	}
	if hasUnknownNeeds {
		return how == coveredBroadly || n.kind.BuiltIn
	}
	isNearby := n.id.Namespace == "" || n.id.Namespace == r.service.Namespace
	return how == coveredBroadly && isNearby
}

// usesUnrendered reports whether a workload mounts something that git does not hold, such as a certificate.
// Another part of the sync may have to produce it.
func (g *graph) usesUnrendered(workload *node) bool {
	for _, field := range workload.kind.References {
		for _, target := range field.Targets(workload.object()) {
			if target.Namespace != "" && g.byID[target] == nil {
				return true
			}
		}
	}
	return false
}

func (g *graph) backendsOf(r registration, roles roleIndex) []*node {
	service := g.byID[r.service]
	if service == nil {
		return nil
	}
	wanted := object.StringMap(service.object().Content, "spec", "selector")
	var backends []*node
	for _, workload := range roles.workloads[r.service.Namespace] {
		if len(wanted) > 0 && labels.SelectorFromSet(wanted).Matches(labelsOf(workload.podTemplate())) {
			backends = append(backends, workload)
		}
	}
	return backends
}

// narrowFirst orders a registration that now covers less before the objects that it no longer covers.
// It also orders it before its backend, which may stop serving those objects.
func (g *graph) narrowFirst(n *node, roles roleIndex) {
	before, after := n.registrations(*n.entry.Previous), n.registrations(n.object())
	if len(before) == 0 {
		return
	}
	// A webhook that becomes optional is the usual fix for one that blocks its own backend.
	anyWasOptional := slices.ContainsFunc(before, func(r registration) bool { return r.optional })
	becameOptional := func(r registration) bool { return r.optional && !anyWasOptional }
	stillBinding := slices.DeleteFunc(slices.Clone(after), becameOptional)
	narrowed := hasMoreRules(before, after)
	for _, other := range g.nodes {
		if g.coveredByAny(before, other, roles) && !g.coveredByAny(stillBinding, other, roles) {
			narrowed = true
			g.infer(other, n, applied)
		}
	}
	if !narrowed || hasMoreRules(after, before) {
		return
	}
	for _, r := range before {
		for _, backend := range g.backendsOf(r, roles) {
			g.infer(backend, n, applied)
		}
	}
}

// hasMoreRules reports whether the registrations in a send some request to a backend that those in b do not.
func hasMoreRules(a, b []registration) bool {
	for _, r := range a {
		for _, rule := range r.rules {
			if !sendsTo(b, r.service, rule) {
				return true
			}
		}
	}
	return false
}

// sendsTo reports whether some registration sends a Service all the requests that a rule matches.
func sendsTo(registrations []registration, service object.ID, rule admissionRule) bool {
	includesRule := func(wide admissionRule) bool { return wide.includes(rule) }
	return slices.ContainsFunc(registrations, func(r registration) bool {
		return r.service == service && slices.ContainsFunc(r.rules, includesRule)
	})
}

func (g *graph) coveredByAny(registrations []registration, n *node, roles roleIndex) bool {
	return slices.ContainsFunc(registrations, func(r registration) bool {
		return g.coverage(r, n, roles) != notCovered
	})
}

// goesFirst reports whether a departed object is a registration that can go at once.
// An aggregated API must outlive its departed objects, which cannot be deleted without it.
func (g *graph) goesFirst(n *node) bool {
	if n.kind.Role != kinds.APIService {
		return n.kind.Role == kinds.Webhooks
	}
	group := object.String(n.object().Content, "spec", "group")
	return !slices.ContainsFunc(g.nodes, func(other *node) bool { return other.id.Group == group })
}

// waitForRemoval makes a departed registration's backend, and the objects that it covered, wait until it is gone.
func (g *graph) waitForRemoval(departed *node) {
	registrations := departed.registrations(departed.object())
	roles := g.indexByRole()
	for _, n := range g.nodes {
		if g.coveredByAny(registrations, n, roles) {
			g.infer(n, departed, gone)
		}
	}
	for _, r := range registrations {
		for _, backend := range g.backendsOf(r, roles) {
			g.infer(backend, departed, gone)
		}
	}
}
