package health

import (
	"reflect"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// scopeWatch is the watch that covers a scope, and whether that watch is current.
type scopeWatch struct {
	watch *kube.Watch
	open  bool
}

// cachedObject is an object as last seen, with what follows from that object alone.
type cachedObject struct {
	live *plan.Live
	// ownVerdict takes no related object into account.
	ownVerdict     plan.Verdict
	judged         bool
	unhealthySince time.Time
}

// SetWatchList sets what to observe. Watches that are still needed keep running.
func (o *Observer) SetWatchList(watchList plan.WatchList) {
	kept := 0
	for id, subject := range watchList.Objects {
		old, known := o.watchList.Objects[id]
		if known {
			kept++
		}
		if !known || !isSameSubject(subject, old) {
			o.stale[id] = true
			if o.cache[id] != nil {
				o.cache[id].judged = false
			}
		}
	}
	if kept < len(o.watchList.Objects) {
		o.forgetObjectsNotIn(watchList)
	}
	scopeWatches := make(map[plan.Scope]scopeWatch, len(watchList.Scopes))
	for scope := range watchList.Scopes {
		scopeWatches[scope] = o.scopeWatches[scope]
	}
	o.watchList = watchList
	o.scopeWatches = scopeWatches
}

func (o *Observer) forgetObjectsNotIn(watchList plan.WatchList) {
	for id := range o.watchList.Objects {
		if _, kept := watchList.Objects[id]; !kept {
			delete(o.cache, id)
			delete(o.objects, id)
		}
	}
}

func isSameSubject(a, b plan.Subject) bool {
	return a.Scope == b.Scope && a.SwitchedOff == b.SwitchedOff &&
		reflect.DeepEqual(a.Health, b.Health) &&
		slices.EqualFunc(a.Ignore, b.Ignore, slices.Equal) &&
		slices.Equal(a.Backends, b.Backends)
}

// observeScopes returns the view of each scope.
// It marks as stale the objects that have had watch events, and every object in a scope whose watch has changed.
func (p *pass) observeScopes() map[plan.Scope]plan.View {
	views := make(map[plan.Scope]plan.View, len(p.scopeWatches))
	changedScopes := map[plan.Scope]bool{}
	drained := map[*kube.Watch]bool{}
	for scope, old := range p.scopeWatches {
		view, watch := p.watchScope(scope)
		views[scope] = view
		p.scopeWatches[scope] = scopeWatch{watch: watch, open: view.State == plan.ViewOpen}
		if p.scopeWatches[scope] != old {
			changedScopes[scope] = true
		}
		if watch != nil && !drained[watch] {
			drained[watch] = true
			for key := range watch.TakeChanged() {
				id := object.ID{Group: scope.Kind.Group, Kind: scope.Kind.Kind, Namespace: key.Namespace, Name: key.Name}
				p.stale[id] = true
			}
		}
	}
	if len(changedScopes) > 0 {
		for id, subject := range p.watchList.Objects {
			if changedScopes[subject.Scope] {
				p.stale[id] = true
			}
		}
	}
	return views
}

// observeObjects updates the stale objects.
// An object stays stale if its verdict also depends on the clock or on other objects.
func (p *pass) observeObjects(redactor object.Redactor) {
	stale := p.stale
	p.stale = map[object.ID]bool{}
	for id := range stale {
		delete(p.objects, id)
		subject, wanted := p.watchList.Objects[id]
		if !wanted || !p.scopeWatches[subject.Scope].open {
			continue
		}
		content := p.scopeWatches[subject.Scope].watch.Get(id.Namespace, id.Name)
		if content == nil {
			delete(p.cache, id)
			continue
		}
		p.objects[id] = p.observeObject(id, content, subject, redactor)
		if p.objects[id] != p.cache[id].live {
			p.stale[id] = true
		}
	}
}

// observeObject returns the cached plan.Live itself if the verdict follows from the object alone, and otherwise a copy.
func (p *pass) observeObject(
	id object.ID, content map[string]any, subject plan.Subject, redactor object.Redactor,
) *plan.Live {
	cached := p.cache[id]
	if cached == nil {
		cached = &cachedObject{}
		p.cache[id] = cached
	}
	if !cached.judged || !object.Identical(cached.live.Content, content) {
		cached.update(id, content, subject, p.catalog)
	}
	if cached.ownVerdict.Health == plan.Healthy {
		cached.unhealthySince = time.Time{}
		if len(subject.Backends) == 0 {
			return cached.live
		}
	} else if cached.unhealthySince.IsZero() {
		cached.unhealthySince = p.now
	}
	live := *cached.live
	live.Verdict = p.refineByRelated(id, cached, subject)
	live.Verdict.Detail = redactor.Redact(live.Verdict.Detail)
	return &live
}

func (c *cachedObject) update(id object.ID, content map[string]any, subject plan.Subject, catalog *kube.Catalog) {
	c.live = plan.NewLive(content)
	c.ownVerdict = weighEvidence(judgeSubject(content, subject), content, catalog)
	c.judged = true
	c.live.Fields = fields.Fingerprint(content, subject.Ignore)
	c.live.Verdict = c.ownVerdict
	c.live.Rolling = isRolling(kinds.Of(id), content)
}

// weighEvidence expects no status of a kind that has no subresource for it.
func weighEvidence(verdict plan.Verdict, live map[string]any, catalog *kube.Catalog) plan.Verdict {
	if verdict.Evidence == plan.Conclusive {
		return verdict
	}
	if resource, _ := catalog.Find(object.Object{Content: live}.GroupVersionKind()); !resource.HasStatus {
		verdict.Evidence = plan.Conclusive
	}
	return verdict
}
