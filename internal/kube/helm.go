package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// ReleaseSecrets returns the Secrets in which Helm has stored a release, also those that have been set aside.
func (c *Client) ReleaseSecrets(ctx context.Context, namespace, name string) (secrets []object.Object, err error) {
	if len(validation.IsValidLabelValue(name)) > 0 {
		return nil, nil
	}
	query := Query{Resource: Secrets, Namespace: namespace, Labels: release.SecretsSelector(name)}
	err = c.Each(ctx, query, func(secret object.Object) { secrets = append(secrets, secret) })
	if err != nil {
		return nil, fmt.Errorf("looking for the Helm release %s in %s: %w", name, namespace, err)
	}
	return secrets, nil
}
