package revision

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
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

// warnOfDefaultNamespace is for a user who may expect, as from kubectl and Helm, that -n says where the objects go.
func (r Resolved) warnOfDefaultNamespace(syncNamespace string) []string {
	if slices.Contains([]string{"", DefaultNamespace, v1alpha1.SystemNamespace}, syncNamespace) {
		return nil
	}
	ids := r.defaultedObjects()
	if len(ids) == 0 {
		return nil
	}
	subject := ids[0].Kind + " " + ids[0].Name + " names no namespace, so it goes"
	if len(ids) > 1 {
		subject = fmt.Sprintf("%s %s and %d more name no namespace, so they go", ids[0].Kind, ids[0].Name, len(ids)-1)
	}
	return []string{fmt.Sprintf("%s to the namespace default. The sync's namespace, %s (-n), holds only its record. "+
		"To put the objects there, set spec.targetNamespace, or pass --target-namespace %[2]s "+
		"(with --reconfigure, once the sync exists)", subject, syncNamespace)}
}

// defaultedObjects returns the objects that are in the namespace default only because nothing names another.
func (r Resolved) defaultedObjects() (ids []object.ID) {
	// A chart that is given no namespace sees "default", and may write that into its objects.
	isOfChartWithoutNamespace := map[int]bool{}
	for _, release := range r.Releases {
		for _, i := range release.Objects {
			isOfChartWithoutNamespace[i] = release.Namespace == ""
		}
	}
	for i, o := range r.Objects {
		id := o.ID()
		if id.Namespace != DefaultNamespace || slices.Contains(r.Assumed, id.GroupKind()) {
			continue
		}
		isDefaulted, isOfChart := isOfChartWithoutNamespace[i]
		if !isOfChart {
			isDefaulted = r.Rendered.Objects[i].ID().Namespace == ""
		}
		if isDefaulted {
			ids = append(ids, id)
		}
	}
	return ids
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
