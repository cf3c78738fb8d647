package kube

import (
	"context"
	"runtime"
	"sync"
	"weak"

	"k8s.io/client-go/rest"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Clients gives a controller's syncs their clients. Those of one identity share connections, watches and reads.
// It is safe for concurrent use.
type Clients struct {
	watches *sharedWatches

	mu sync.Mutex
	// connections does not keep a connection alive, so an identity costs nothing once its last sync has gone.
	connections map[Identity]weak.Pointer[connection]
}

// NewClients returns Clients whose watches end with ctx, and keep only the objects of the syncs that they expect.
// expects must not block.
func NewClients(ctx context.Context, expects func(object.Owner) bool) *Clients {
	return &Clients{
		watches:     &sharedWatches{ctx: ctx, expects: expects, mirrors: map[mirrorKey]*mirror{}},
		connections: map[Identity]weak.Pointer[connection]{},
	}
}

// For returns a new client. Every call with one identity must have the same cluster and credentials in its config.
func (c *Clients) For(identity Identity, config *rest.Config) (*Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if shared := c.connections[identity].Value(); shared != nil {
		return newClientOn(shared), nil
	}
	shared, err := connect(config)
	if err != nil {
		return nil, err
	}
	shared.identity = identity
	shared.watches = c.watches
	c.connections[identity] = weak.Make(shared)
	runtime.AddCleanup(shared, c.forget, identity)
	return newClientOn(shared), nil
}

func (c *Clients) forget(identity Identity) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connections[identity].Value() == nil {
		delete(c.connections, identity)
	}
}
