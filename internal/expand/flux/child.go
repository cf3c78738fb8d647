package flux

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Child is an expanded Kustomization.
type Child struct {
	Sync v1alpha1.Sync
	// IsParent says that the Kustomization applies the parent's own folder, so that it needs no Sync.
	IsParent bool
	Findings
}

// ExpandKustomization returns the Sync that stands for a Kustomization.
//
// A child that names a ServiceAccount is a tenant's Sync in the Kustomization's namespace. Any other child has its
// parent's rights, so it stays in the parent's namespace, where nobody else can edit it or its record.
func (p *Parent) ExpandKustomization(input Input, sources Sources) Child {
	r := newObjectReader(input)
	c := p.newConverter(input.Object, sources)
	converted, _ := c.convertKustomization(r)
	sync := converted.Sync
	if r.isRefused() {
		return Child{Findings: c.findings(r)}
	}

	id := input.ID()
	if p.KnowsSource(idOfReference(sync.Spec.ExpandedFrom.Source)) {
		sync.Spec.SourceIgnore = p.SourceIgnore
	}
	if !sync.Spec.HasSource() && sync.Spec.Path == p.Path && sync.Spec.KubeConfig == nil {
		return Child{Sync: sync, IsParent: true, Findings: c.findings(r)}
	}
	if sync.Spec.ServiceAccountName == "" {
		key := ChildIn(p.Sync.Namespace, object.Owner{Namespace: id.Namespace, Name: id.Name})
		sync.Namespace, sync.Name = key.Namespace, key.Name
		if sync.Spec.KubeConfig == nil {
			sync.Spec.ServiceAccountName = p.ServiceAccount
		}
	} else {
		sync.Name = object.ShortenName(sync.Name, validation.LabelValueMaxLength)
	}
	if (object.Owner{Namespace: sync.Namespace, Name: sync.Name}) == p.Sync {
		r.root().at("metadata").at("name").note(Refused, "its Sync would have the name of its parent; rename the parent")
	}
	if p.IsRemote {
		r.root().at("kind").note(Refused, "a Sync with kubeConfig has no children; leave this one to that cluster's Flux")
	}

	sync.Spec.Expand = p.Kinds
	sync.Labels = labels.Merge(p.ShardLabels, sync.Labels)
	for i, dependency := range sync.Spec.DependsOn {
		sync.Spec.DependsOn[i].Namespace = cmp.Or(dependency.Namespace, id.Namespace)
	}
	// That Kustomization is the root, and a child waits for its parent anyway.
	sync.Spec.DependsOn = slices.DeleteFunc(sync.Spec.DependsOn, func(dependency v1alpha1.Dependency) bool {
		return IsBootstrap(idOf(Kustomization, dependency.Namespace, dependency.Name))
	})
	return Child{Sync: sync, Findings: c.findings(r)}
}

func idOfReference(source v1alpha1.SourceReference) object.ID {
	return object.ID{Group: sourceGroup, Kind: source.Kind, Namespace: source.Namespace, Name: source.Name}
}

// Object returns the child's manifest, with the position and the secret values of its Kustomization.
func (c Child) Object(kustomization object.Object) object.Object {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.Sync) // a Sync always converts
	o := object.Object{Content: content, Position: kustomization.Position}
	return o.WithCopiesMarked(kustomization)
}

// ChildIn returns the Sync that stands for a Kustomization, if it is kept in a given namespace.
func ChildIn(namespace string, kustomization object.Owner) object.Owner {
	name := kustomization.Name
	if kustomization.Namespace != namespace && kustomization.Namespace != bootstrapName {
		name = kustomization.Namespace + "." + name
	}
	return object.Owner{Namespace: namespace, Name: object.ShortenName(name, validation.LabelValueMaxLength)}
}
