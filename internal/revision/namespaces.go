package revision

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/render"
)

// DefaultNamespace is the namespace of the objects that name none.
const DefaultNamespace = "default"

// Scopes reports whether a cluster serves a kind in namespaces. It is nil where there is no cluster.
type Scopes func(schema.GroupKind) (namespaced, known bool)

// ResolveNamespaces gives each object the namespace that it will have in the cluster.
// It also returns the kinds that nothing defines yet, which it assumes to be namespaced.
func ResolveNamespaces(objects []object.Object, served Scopes) (resolved []object.Object, assumed []schema.GroupKind, err error) {
	ids := make([]object.ID, len(objects))
	scopes := map[schema.GroupKind]bool{}
	for i, o := range objects {
		ids[i] = o.ID()
		if kinds.Of(ids[i]).Role == kinds.Definition {
			kind, namespaced := kinds.Defined(o)
			scopes[kind] = namespaced
		}
	}
	resolved = slices.Clone(objects)
	for i, id := range ids {
		namespaced, known := scopes[id.GroupKind()]
		if !known && served != nil {
			namespaced, known = served(id.GroupKind())
		}
		if !known {
			namespaced = !kinds.Of(id).ClusterScoped
			if !kinds.Of(id).BuiltIn {
				assumed = append(assumed, id.GroupKind())
			}
		}
		scopes[id.GroupKind()] = namespaced
		switch {
		case namespaced && id.Namespace == "":
			resolved[i] = InNamespace(objects[i], DefaultNamespace)
			ids[i].Namespace = DefaultNamespace
		case !namespaced:
			resolved[i] = InNamespace(objects[i], "")
			ids[i].Namespace = ""
		}
	}
	for i, o := range resolved {
		// Two HelmReleases may give such a hook one name, since each run gets a name of its own.
		if o.Position.Template != "" && kinds.HookOf(o.Content).IsSkipped() {
			ids[i].Name += " of " + o.Position.String()
		}
	}
	if duplicates := render.Duplicates(resolved, ids); len(duplicates) > 0 {
		return nil, nil, duplicates
	}
	return resolved, assumed, nil
}

// Resolved is a render whose objects have the namespaces that they will have in the cluster.
type Resolved struct {
	Rendered
	// Objects are in the order of Rendered.Objects, which stay as they were written.
	Objects []object.Object
	// Assumed are the kinds that nothing defines yet. They are taken to be namespaced.
	Assumed []schema.GroupKind
}

// ResolveNamespaces gives each object the namespace that it will have in the cluster.
// A chart's objects that name no namespace get their release's namespace, as in Helm.
func (r Rendered) ResolveNamespaces(served Scopes) (Resolved, error) {
	objects := slices.Clone(r.Objects)
	for _, release := range r.Releases {
		for _, i := range release.Objects {
			if objects[i].ID().Namespace == "" {
				objects[i] = InNamespace(objects[i], release.Namespace)
			}
		}
	}
	objects, assumed, err := ResolveNamespaces(objects, served)
	resolved := Resolved{Rendered: r, Objects: objects, Assumed: assumed}
	if forbidden := resolved.checkProject(); len(forbidden) > 0 {
		return Resolved{Rendered: r}, forbidden
	}
	return resolved, err
}

// InNamespace returns a copy of o in the given namespace. If that is empty, the copy has no namespace.
func InNamespace(o object.Object, namespace string) object.Object {
	if _, named := object.Map(o.Content, "metadata")["namespace"]; !named && namespace == "" {
		return o
	}
	metadata := maps.Clone(object.Map(o.Content, "metadata"))
	metadata["namespace"] = namespace
	if namespace == "" {
		delete(metadata, "namespace")
	}
	o.Content = maps.Clone(o.Content)
	o.Content["metadata"] = metadata
	return o
}
