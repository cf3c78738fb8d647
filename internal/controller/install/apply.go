package install

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// FieldManager owns the fields that an installation sets, until a sync adopts them.
const FieldManager = "gitops-ops-install"

// Installer writes Objects to one cluster.
type Installer struct {
	Client *kube.Client
	// Progress and Warn each take one line.
	Progress, Warn func(string)
}

// Apply creates or updates the objects. When it returns, the server serves Syncs.
func (i Installer) Apply(ctx context.Context, objects Objects) error {
	if namespace := objects.find("Namespace"); namespace != nil {
		if err := i.refuseSharedNamespace(ctx, namespace); err != nil {
			return err
		}
		if err := i.warnOfOtherInstallations(ctx, objects.find("ClusterRoleBinding")); err != nil {
			return err
		}
	}
	for _, manifest := range objects {
		if err := i.apply(ctx, manifest); err != nil {
			return fmt.Errorf("applying %s: %w", idOf(manifest), err)
		}
		if manifest.GetKind() == "CustomResourceDefinition" {
			if err := i.awaitServed(ctx, manifest); err != nil {
				return err
			}
		}
	}
	if deployment := objects.find("Deployment"); deployment != nil {
		if err := i.removeOldPolicies(ctx, deployment.GetNamespace()); err != nil {
			i.Warn("the ConfigMaps of earlier policies were not removed: " + err.Error())
		}
	}
	return nil
}

func (i Installer) apply(ctx context.Context, manifest *unstructured.Unstructured) error {
	before, err := i.resource(manifest).Get(ctx, manifest.GetName(), metav1.GetOptions{})
	isNew := apierrors.IsNotFound(err)
	if err != nil && !isNew {
		return err
	}
	// The apply is forced, so that it can rescue a controller that has applied a broken version of itself.
	options := metav1.ApplyOptions{FieldManager: FieldManager, Force: true}
	var warnings []string
	applyCtx := kube.CollectWarnings(ctx, &warnings)
	after, err := i.resource(manifest).Apply(applyCtx, manifest.GetName(), manifest, options)
	if err != nil {
		return err
	}
	id := idOf(manifest).String()
	switch {
	case isNew:
		i.Progress("created " + id)
	case isUnchanged(before, after):
		i.Progress("unchanged " + id)
	default:
		i.Progress("updated " + id)
		if owner := object.OwnerOf(after.Object); owner != (object.Owner{}) {
			warning := "the sync " + owner.String() + " manages it, and will undo this change unless git has it too"
			warnings = append(warnings, warning)
		}
	}
	for _, warning := range warnings {
		i.Warn(id + ": " + warning)
	}
	return nil
}

// isUnchanged compares two versions of an object, except for the status, resource version and field managers.
func isUnchanged(before, after *unstructured.Unstructured) bool {
	content := func(live *unstructured.Unstructured) map[string]any {
		live = live.DeepCopy()
		live.SetResourceVersion("")
		live.SetManagedFields(nil)
		delete(live.Object, "status")
		return live.Object
	}
	return reflect.DeepEqual(content(before), content(after))
}

// refuseSharedNamespace fails if the Namespace's pod security labels would keep existing pods from starting again.
func (i Installer) refuseSharedNamespace(ctx context.Context, namespace *unstructured.Unstructured) error {
	var warnings []string
	dryRun := metav1.ApplyOptions{FieldManager: FieldManager, Force: true, DryRun: []string{metav1.DryRunAll}}
	_, err := i.resource(namespace).Apply(kube.CollectWarnings(ctx, &warnings), namespace.GetName(), namespace, dryRun)
	if err != nil {
		return fmt.Errorf("applying %s: %w", idOf(namespace), err)
	}
	if all := strings.Join(warnings, "; "); strings.Contains(all, "violate the new PodSecurity") {
		return fmt.Errorf("%s: %s", ownNamespaceAdvice, all)
	}
	return nil
}

func (i Installer) warnOfOtherInstallations(ctx context.Context, ours *unstructured.Unstructured) error {
	bindings, err := i.resource(ours).List(ctx, metav1.ListOptions{LabelSelector: partOfLabel + "=" + partOf})
	if err != nil {
		return fmt.Errorf("looking for other installations: %w", err)
	}
	for _, binding := range bindings.Items {
		if binding.GetName() != ours.GetName() && !strings.HasPrefix(binding.GetName(), uiName+":") {
			i.Warn(idOf(&binding).String() +
				" belongs to another installation; two controllers compete for each Sync unless they are sharded")
		}
	}
	return nil
}

// resource returns the client for a manifest's kind. It needs no discovery, since each kind here has a regular plural.
func (i Installer) resource(manifest *unstructured.Unstructured) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(manifest.GroupVersionKind())
	return i.Client.Dynamic.Resource(plural).Namespace(manifest.GetNamespace())
}

func idOf(manifest *unstructured.Unstructured) object.ID {
	return object.Object{Content: manifest.Object}.ID()
}
