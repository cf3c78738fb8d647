// Package kube talks to a cluster. It takes a rest.Config and returns a Client, which offers API discovery, reads,
// watches, tunnels to pods, and the Lease that keeps two processes from running the same sync.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// RequestTimeout is longer than the longest timeout of an admission webhook, so that the server's own error reaches us.
const RequestTimeout = 40 * time.Second

// Client acts on one cluster as one identity.
type Client struct {
	*connection
	// catalog is not shared, so that it changes only when the client's owner asks for that.
	catalog atomic.Pointer[Catalog]
}

// connection is what the clients of one identity may share.
type connection struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	Typed    kubernetes.Interface

	config    *rest.Config // for tunnels, which cannot share the clients' connections
	discovery *discovery.DiscoveryClient
	identity  Identity
	// watches is nil unless the connection comes from Clients.
	watches *sharedWatches

	discoveries sharedRead[*Catalog]
	versions    sharedRead[*version.Info]
	names       nameListings
	// accounts maps the object.Owner of each impersonated ServiceAccount to its *connection.
	accounts sync.Map
}

func (c *connection) isShared() bool { return c.watches != nil }

// NewClient returns a Client for a cluster. It makes no request.
func NewClient(config *rest.Config) (*Client, error) {
	own, err := connect(config)
	if err != nil {
		return nil, err
	}
	return newClientOn(own), nil
}

func newClientOn(shared *connection) *Client {
	client := &Client{connection: shared}
	client.catalog.Store(&Catalog{})
	return client
}

func connect(config *rest.Config) (*connection, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // the reconciler bounds its own concurrency, and the server has priority and fairness
	config.UserAgent = "gitops-ops"
	config.WarningHandlerWithContext = warningRouter{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return writeGuardTransport{redactingTransport{next}}
	})
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	c := &connection{config: config}
	var errs [4]error
	c.Dynamic, errs[0] = dynamic.NewForConfigAndClient(config, httpClient)
	c.Metadata, errs[1] = metadata.NewForConfigAndClient(config, httpClient)
	c.Typed, errs[2] = kubernetes.NewForConfigAndClient(config, httpClient)
	c.discovery, errs[3] = discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	return c, errors.Join(errs[:]...)
}

// EnsureNamespace creates a namespace if it is missing. If we may not read the namespace, it does nothing, and a later
// request reports any problem.
func (c *Client) EnsureNamespace(ctx context.Context, name string) (isNew bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	namespaces := c.Typed.CoreV1().Namespaces()
	_, err = namespaces.Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil || apierrors.IsForbidden(err):
		return false, nil
	case !apierrors.IsNotFound(err):
		return false, fmt.Errorf("reaching the cluster: %w", err)
	}
	_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return false, fmt.Errorf("creating the sync's namespace: %w", err)
	}
	return err == nil, nil
}

type warningsKey struct{}

// CollectWarnings returns a context whose requests append the server's warnings to a list. The warnings of all other
// requests are dropped.
func CollectWarnings(ctx context.Context, into *[]string) context.Context {
	return context.WithValue(ctx, warningsKey{}, into)
}

// Warn adds a warning to those that the context collects, unless it has it already.
func Warn(ctx context.Context, text string) {
	if into, collecting := ctx.Value(warningsKey{}).(*[]string); collecting && !slices.Contains(*into, text) {
		*into = append(*into, text)
	}
}

type warningRouter struct{}

func (warningRouter) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	Warn(ctx, text)
}
