// Package argocd reads Argo CD's objects. An Application becomes a Sync, which its AppProject then limits.
// With it comes a note for each field that is wrong, or that a sync cannot carry out. It does no I/O.
package argocd

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// Parent is a sync that expands the Applications in its folder.
type Parent struct {
	renderdata.Expansion
	// Application is nil unless the sync stands for one itself.
	Application *v1alpha1.ApplicationSpec
	Path        string
	// Git is the sync's source, if its children may use the Secrets that it names.
	Git               *v1alpha1.Git
	ChartRepositories []v1alpha1.ChartRepository
	// IsUnverified says that the sync takes a commit whether it is signed or not.
	IsUnverified bool
	// Reads reports whether the sync reads a folder's repository at this branch. "" is the default branch.
	Reads func(url, branch, folder string) bool
	// RendersItself reports whether an Application for the sync's own folder has its own manifest among its objects.
	RendersItself func(*v1alpha1.ApplicationSpec) bool
}

// Child is an expanded Application.
type Child struct {
	Sync v1alpha1.Sync
	// IsParent says that the Application applies the parent's own folder, so that it needs no Sync.
	IsParent bool
	// Project names the AppProject.
	Project string
	Findings

	application object.Object
	spec        applicationSpec
}

// IDOf returns the id of one of Argo CD's objects. One that names no namespace is taken to be in Argo CD's.
func IDOf(o object.Object) object.ID {
	id := o.ID()
	id.Namespace = cmp.Or(id.Namespace, kinds.ArgoCD().Namespace)
	return id
}

// Expand returns the Sync that stands for an Application. It has the parent's rights, so it is kept in the parent's
// namespace, where nobody else can edit it or its record.
func (p *Parent) Expand(application object.Object) *Child {
	id := IDOf(application)
	c := &Child{application: application}
	c.Problems = decodeSpec(application, &c.spec)
	c.Project = c.spec.Project
	c.Sync = v1alpha1.Sync{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: p.childMetadata(application),
	}
	spec := &c.Sync.Spec
	spec.Application = &v1alpha1.ApplicationSpec{Namespace: id.Namespace, Name: id.Name}
	spec.ServiceAccountName, spec.Expand = p.ServiceAccount, p.Kinds
	spec.ChartRepositories = p.ChartRepositories
	if c.Project == "" {
		c.fail(specField("project"), "it is missing")
	}
	c.readDestination(p)
	c.readSources(p)
	c.readSyncPolicy()
	c.readIgnoreDifferences()

	c.IsParent = p.isItself(c)
	if !c.IsParent && c.Sync.Name == p.Sync.Name {
		c.fail(Field{"metadata", "name"}, "its Sync would have the name of its parent; rename the parent")
	}
	return c
}

func (p *Parent) isItself(c *Child) bool {
	spec := c.Sync.Spec
	if own := p.Application; own != nil {
		return own.Namespace == spec.Application.Namespace && own.Name == spec.Application.Name
	}
	isOwnFolder := func(source v1alpha1.ApplicationSource) bool { return source.RepoURL == "" && source.Path == p.Path }
	readsOwnFolder := !spec.HasSource() && slices.ContainsFunc(spec.Application.Sources, isOwnFolder)
	return readsOwnFolder && p.RendersItself(spec.Application)
}

// SyncOf returns the id of the Sync that would stand for an Application.
func (p *Parent) SyncOf(application object.Object) object.ID {
	metadata := p.childMetadata(application)
	return object.Owner{Namespace: metadata.Namespace, Name: metadata.Name}.SyncID()
}

// childMetadata keeps the Application's labels and annotations, and with them its wave and its sync options.
func (p *Parent) childMetadata(application object.Object) metav1.ObjectMeta {
	id := IDOf(application)
	name := id.Name
	if id.Namespace != p.Sync.Namespace && id.Namespace != kinds.ArgoCD().Namespace {
		name = id.Namespace + "." + name
	}
	annotations := maps.Clone(object.StringMap(application.Content, "metadata", "annotations"))
	delete(annotations, kinds.ArgoCD().TrackingAnnotation)
	delete(annotations, object.LastAppliedAnnotation)
	return metav1.ObjectMeta{
		Namespace:   p.Sync.Namespace,
		Name:        object.ShortenName(name, validation.LabelValueMaxLength),
		Labels:      labels.Merge(object.StringMap(application.Content, "metadata", "labels"), p.ShardLabels),
		Annotations: annotations,
	}
}

func (c *Child) readDestination(p *Parent) {
	written, own := c.spec.Destination, kinds.ArgoCD().OwnCluster
	at := specField("destination")
	switch {
	case (written.Server == "") == (written.Name == ""):
		c.fail(at, "set one of server and name")
	case strings.TrimSuffix(written.Server, "/") != own.Server && written.Name != own.Name:
		c.leave(at, "it is for another cluster, whose credentials only Argo CD has")
	case p.IsRemote:
		c.leave(at, "a Sync with kubeConfig has no children")
	}
	if written.Namespace != "" && len(validation.IsDNS1123Label(written.Namespace)) > 0 {
		c.fail(at.with("namespace"), "%q is not a valid name", written.Namespace)
	}
	c.Sync.Spec.Application.DefaultNamespace = written.Namespace
}

// Object returns the child's manifest, with the position and the secret values of its Application.
func (c *Child) Object() object.Object {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.Sync) // a Sync always converts
	return object.Object{Content: content, Position: c.application.Position}.WithCopiesMarked(c.application)
}

func isZero[T any](value T) bool { return reflect.ValueOf(value).IsZero() }
