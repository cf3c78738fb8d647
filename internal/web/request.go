package web

import (
	"net/http"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// request is what one rendering of a view is made from.
type request struct {
	*server
	http     *http.Request
	user     *user
	snapshot *control.Snapshot
	// known is the sync that the address names, once the user is known to be allowed to see it.
	known *control.Known
	// err is the first failure to find out what the user may see. Such a view is not shown.
	err error
}

// view makes a page from a request.
type view func(*request) page

func (s *server) newRequest(r *http.Request) *request {
	admitted, _ := r.Context().Value(userKey{}).(*user)
	return &request{server: s, http: r, user: admitted, snapshot: s.board.Latest()}
}

// ofSync wraps a view of the sync that the address names.
func ofSync(inner view) view {
	return func(r *request) page {
		sync := object.Owner{Namespace: r.http.PathValue("namespace"), Name: r.http.PathValue("name")}
		if !r.maySee(sync) {
			return forbidden("You may not get the Sync " + sync.String() + ".")
		}
		r.known = r.snapshot.Find(sync)
		if r.known == nil {
			return notFound("There is no sync " + sync.String() + ". It may have been deleted.")
		}
		return inner(r)
	}
}

func (r *request) may(wanted right) bool {
	allowed, err := r.user.may(r.http.Context(), wanted)
	if r.err == nil {
		r.err = err
	}
	return allowed
}

func rightOnSync(verb string, sync object.Owner) right {
	return right{Verb: verb, Group: kube.Syncs.Group, Resource: kube.Syncs.Resource, Namespace: sync.Namespace, Name: sync.Name}
}

func (r *request) mayList(namespace string) bool {
	return r.may(rightOnSync("list", object.Owner{Namespace: namespace}))
}

func (r *request) maySee(sync object.Owner) bool {
	return r.mayList(sync.Namespace) || r.may(rightOnSync("get", sync))
}

// visibleSyncs returns those of the namespaces in which the user may list Syncs.
func (r *request) visibleSyncs() []*control.Known {
	if r.mayList("") {
		return r.snapshot.Syncs
	}
	return slices.DeleteFunc(slices.Clone(r.snapshot.Syncs), func(known *control.Known) bool {
		return r.err != nil || !r.mayList(known.Sync.Namespace)
	})
}

// mayRead reports whether the user may see the content of one of a sync's objects.
func (r *request) mayRead(known *control.Known, id object.ID) bool {
	if r.user.Name == "" {
		return true
	}
	if known.Record.Cluster != "" {
		// This cluster's RBAC says nothing of another's objects. Their content is in the record, which is a Secret.
		return r.may(right{Verb: "get", Resource: "secrets", Namespace: known.Sync.Namespace})
	}
	return r.may(right{Verb: "get", Group: id.Group, Resource: r.resourceOf(id), Namespace: id.Namespace, Name: id.Name})
}

// resourceOf returns "*" for a kind that the cluster does not serve, which only a rule for all resources covers.
func (r *request) resourceOf(id object.ID) string {
	if resource, served := r.Client.Catalog().Find(id.GroupKind().WithVersion("")); served {
		return resource.Resource
	}
	if r.discover() {
		return r.resourceOf(id)
	}
	return "*"
}

// discover reads the cluster's kinds, at most once in a while. It reports whether it did.
func (r *request) discover() (did bool) {
	r.discoveries.Do(func() { did = r.Client.Discover(r.http.Context()) == nil })
	return did
}

// Address returns a path of the page, as the browser must ask for it.
func (r *request) Address(path string) string { return r.Guard.base() + path }
