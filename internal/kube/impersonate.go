package kube

import (
	"k8s.io/client-go/rest"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// ActingAs returns a client that impersonates a ServiceAccount, and knows the kinds that c knows now.
// For the zero account it returns c. The account replaces any that c impersonates, so the caller must allow it.
func (c *Client) ActingAs(account object.Owner) (*Client, error) {
	if account == (object.Owner{}) {
		return c, nil
	}
	known, isKnown := c.accounts.Load(account)
	if !isKnown {
		config := rest.CopyConfig(c.config)
		config.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:" + account.Namespace + ":" + account.Name}
		fresh, err := connect(config)
		if err != nil {
			return nil, err
		}
		known, _ = c.accounts.LoadOrStore(account, fresh)
	}
	client := newClientOn(known.(*connection))
	client.catalog.Store(c.Catalog())
	return client, nil
}
