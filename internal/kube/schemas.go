package kube

import (
	"context"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var definitions = schema.GroupVersionResource{
	Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions",
}

// Definition returns the CRD of a kind. It returns nil if the cluster has none, or if we may not read it.
func (c *Client) Definition(ctx context.Context, kind schema.GroupKind) (map[string]any, error) {
	resource, isServed := c.Catalog().Find(kind.WithVersion(""))
	if !isServed {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	crd, err := c.Dynamic.Resource(definitions).Get(ctx, resource.GroupResource().String(), metav1.GetOptions{})
	if isNotPublished(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the CRD of %s: %w", kind, err)
	}
	return crd.Object, nil
}

// OpenAPI returns the OpenAPI v3 document of one version of a group, or nil if the cluster publishes none.
func (c *Client) OpenAPI(ctx context.Context, version schema.GroupVersion) ([]byte, error) {
	// The version comes from a manifest, and must not lead to another path of the server.
	if !slices.Contains(c.Catalog().versions, version.String()) {
		return nil, nil
	}
	location := path.Join("/openapi/v3/apis", version.Group, version.Version)
	if version.Group == "" {
		location = path.Join("/openapi/v3/api", version.Version)
	}
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	data, err := c.discovery.RESTClient().Get().AbsPath(location).SetHeader("Accept", "application/json").DoRaw(ctx)
	if isNotPublished(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the OpenAPI of %s: %w", version, err)
	}
	return data, nil
}

func isNotPublished(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsServiceUnavailable(err)
}
