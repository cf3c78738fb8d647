package health

import (
	"fmt"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/handling"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// observeOutside judges an object that the sync waits for, and does not own.
func (p *pass) observeOutside(edge policydata.Edge) plan.ExternalObject {
	resource, served := p.findOutsideResource(edge)
	if !served {
		view := p.viewOfUnserved(edge.Target.GroupKind().WithVersion(""))
		return plan.ExternalObject{Verdict: progressing("%s", view.Detail)}
	}
	query := kube.Query{Resource: resource.GroupVersionResource, Name: edge.Target.Name}
	if resource.Namespaced {
		query.Namespace = edge.Target.Namespace
		if query.Namespace == "" {
			return plan.ExternalObject{Verdict: progressing("%s names no namespace for it", edge.Rule)}
		}
	}
	watch := p.watch(query)
	view := p.viewOfKind(watch)
	live := watch.Get(query.Namespace, query.Name)
	switch {
	case view.State == plan.ViewOpening:
		return plan.ExternalObject{Verdict: progressing("reading the cluster"), Opening: true}
	case view.State != plan.ViewOpen:
		return plan.ExternalObject{Verdict: progressing("%s", view.Detail)}
	case live == nil:
		return plan.ExternalObject{Verdict: progressing("it does not exist")}
	}
	return p.judgeOutside(live)
}

func (p *pass) judgeOutside(live map[string]any) plan.ExternalObject {
	subject := plan.Subject{Health: handling.HealthOf(object.Object{Content: live}.ID(), p.watchList.HealthExpressions)}
	for _, rule := range p.watchList.OutsideHealth {
		if subject.Health == nil && rule.Match.Matches(live) {
			subject.Health = &rule.Health
		}
	}
	generation, _ := object.Int(live, "metadata", "generation")
	cached := &cachedObject{live: plan.NewLive(live), ownVerdict: Judge(live, subject.Health)}
	verdict := weighEvidence(cached.ownVerdict, live, p.catalog)
	if verdict.Health != plan.Healthy {
		verdict = p.refineByRelated(object.Object{Content: live}.ID(), cached, subject)
	}
	return plan.ExternalObject{Version: fmt.Sprintf("%s/%d", cached.live.UID, generation), Verdict: verdict}
}

func (p *pass) findOutsideResource(edge policydata.Edge) (kube.Resource, bool) {
	if !edge.AnyGroup {
		return p.catalog.Find(edge.Target.GroupKind().WithVersion(""))
	}
	return p.catalog.FindInAnyGroup(edge.Target.Kind)
}
