package cli

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// readFluxCluster reads Flux's objects in one namespace, with the sources that they name in other namespaces.
// If the namespace is "", it reads all namespaces.
func (a *app) readFluxCluster(ctx context.Context, namespace string) ([]flux.Input, error) {
	if namespace != "" {
		a.namespace = namespace // so that connect validates the name
	}
	client, err := a.connect()
	if err != nil {
		return nil, err
	}
	if err := client.Discover(ctx); err != nil {
		return nil, err
	}
	if _, served := client.Catalog().Find(flux.Kustomization.WithVersion("")); !served {
		return nil, fmt.Errorf("the cluster does not serve %s; check the context, or name files", flux.Kustomization)
	}
	inputs, err := listFlux(ctx, client, flux.Kustomization, namespace, false)
	if err != nil {
		return nil, err
	}
	// Generators come first, since they name sources too.
	for _, kind := range []schema.GroupKind{flux.ArtifactGenerator, flux.GitRepository, flux.OCIRepository} {
		namespaces := []string{namespace}
		for _, other := range flux.SourceNamespaces(inputs) {
			if namespace != "" && other != namespace {
				namespaces = append(namespaces, other)
			}
		}
		for _, each := range namespaces {
			sources, err := listFlux(ctx, client, kind, each, each != namespace)
			if apierrors.IsForbidden(err) {
				a.warn(err.Error()) // the import also notes each Kustomization that lacks its source
			} else if err != nil {
				return nil, err
			}
			inputs = append(inputs, sources...)
		}
	}
	return inputs, nil
}

func listFlux(
	ctx context.Context, client *kube.Client, kind schema.GroupKind, namespace string, sourceOnly bool,
) (inputs []flux.Input, err error) {
	resource, served := client.Catalog().Find(kind.WithVersion(""))
	if !served {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	query := kube.Query{Resource: resource.GroupVersionResource, Namespace: namespace}
	err = client.Each(ctx, query, func(o object.Object) {
		inputs = append(inputs, flux.Input{Object: o, SourceOnly: sourceOnly})
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", resource.Resource, err)
	}
	return inputs, nil
}
