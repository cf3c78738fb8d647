package flux

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

// Root returns the one Sync that carries out all of Flux's objects, with no file changed. It is made from the
// Kustomization that applies the cluster's own folder. If git does not declare that, the Sync has the given git and path.
func (r Result) Root(namespace string, git *v1alpha1.Git, path string) Sync {
	root := v1alpha1.Sync{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: "cluster", Namespace: namespace},
		Spec:       v1alpha1.SyncSpec{Git: git, Path: path},
	}
	index := slices.IndexFunc(r.Syncs, func(sync Sync) bool { return IsBootstrap(idOf(Kustomization, sync.Namespace, sync.Name)) })
	if index >= 0 {
		own := r.Syncs[index].Spec
		// It takes its other settings from the Kustomization at each commit.
		root.Spec.Path, root.Spec.Decryption, root.Spec.Interval = own.Path, own.Decryption, own.Interval
		if own.HasSource() {
			root.Spec.Git, root.Spec.OCI = own.Git, own.OCI
		}
		// The Secrets stay where Flux has them.
		root.Spec.ExpandedFrom = &v1alpha1.ExpandedFrom{
			Namespace: bootstrapName,
			Name:      bootstrapName,
			Source:    referenceTo(idOf(GitRepository, bootstrapName, bootstrapName)),
		}
	}
	root.Spec.Expand = []v1alpha1.Expandable{v1alpha1.HelmRelease, v1alpha1.Kustomization}
	return Sync{Sync: root}
}
