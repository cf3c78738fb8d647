// Package controller is the Kubernetes controller for Syncs. Sync objects, their Secrets and git webhooks go in.
// It runs one reconcile loop for each Sync, and turns the loops' reports into status, Events and metrics.
package controller

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/fluxcd/pkg/runtime/leaderelection"
	"github.com/fluxcd/pkg/runtime/pprof"
	"github.com/fluxcd/pkg/runtime/probes"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
	"github.com/gitops-ops/gitops-ops/internal/source/pool"
)

const (
	controllerName = "gitops-ops"
	// disabledAddress turns a server off.
	disabledAddress = "0"

	shutdownTimeout = 20 * time.Second
)

// Options configure the controller.
type Options struct {
	// Namespace is the controller's own. Only there may a Sync act with the controller's rights.
	Namespace string
	// Shard selects the Syncs to run.
	Shard          labels.Selector
	LeaderElection bool
	// AllowTenantRemotes lets Syncs outside Namespace use submodules and remote bases.
	AllowTenantRemotes bool
	// Profiling serves Go's profiles beside the metrics.
	Profiling bool

	MetricsAddr, HealthAddr, ReceiverAddr, EventsAddr string
	ReceiverToken                                     func() ([]byte, error)

	Sources *pool.Pool
	Charts  *helmrepo.Client
	// Remotes says how remote bases are fetched.
	Remotes git.MountOptions
	// ReaderFor returns what renders for the Syncs of one namespace.
	ReaderFor func(namespace string) revision.Reader
	Platform  fs.FS
	Log       logr.Logger
}

// Run runs the controller until ctx ends, or it loses its Lease. The process must then exit.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	home, err := kube.NewClient(config)
	if err != nil {
		return err
	}
	if err := home.Discover(ctx); err != nil {
		return err
	}
	if _, served := home.Catalog().Find(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind)); !served {
		return fmt.Errorf("the cluster has no Sync resource: run `%s install --crds-only`", controllerName)
	}
	r := &reconciler{Options: options, config: config}
	var lock resourcelock.Interface
	if options.LeaderElection {
		if _, err := home.EnsureNamespace(ctx, options.Namespace); err != nil {
			return err
		}
		r.parentLease, lock = home.NewParentLease(options.Namespace, leaseName(options.Shard))
	}
	mgr, err := r.newManager(lock)
	if err != nil {
		return fmt.Errorf("setting the controller up: %w", err)
	}
	// Readiness must not depend on the Lease, or a rolling update would deadlock.
	probes.SetupChecks(mgr, options.Log)
	if err := r.setUp(ctx, mgr); err != nil {
		return fmt.Errorf("setting the controller up: %w", err)
	}
	return mgr.Start(ctx)
}

// leaseName gives each shard its own leader election. No sync's Lease can have such a name.
func leaseName(shard labels.Selector) string {
	if shard.Empty() {
		return controllerName + "-leader"
	}
	return leaderelection.GenerateID(controllerName+"-leader", shard.String())
}

func (r *reconciler) newManager(lock resourcelock.Interface) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(r.config)
	config.QPS = -1
	config.UserAgent = controllerName
	options := manager.Options{
		Scheme: scheme,
		Logger: r.Log,
		// Only Syncs are cached. That includes other shards' Syncs, since they may be parents or dependencies.
		Cache: cache.Options{
			DefaultTransform:            cache.TransformStripManagedFields(),
			ReaderFailOnMissingInformer: true,
			NewInformer:                 r.newInformer,
		},
		Metrics:                 metricsserver.Options{BindAddress: r.MetricsAddr},
		HealthProbeBindAddress:  r.HealthAddr,
		GracefulShutdownTimeout: ptr.To(shutdownTimeout),
	}
	if r.Profiling {
		options.Metrics.ExtraHandlers = pprof.GetHandlers()
	}
	if r.parentLease != nil {
		options.LeaderElection = true
		options.LeaderElectionID = r.parentLease.Name
		options.LeaderElectionReleaseOnCancel = true
		options.LeaseDuration = ptr.To(kube.LeaseDuration)
		options.RenewDeadline = ptr.To(kube.RenewDeadline)
		options.RetryPeriod = ptr.To(kube.RetryPeriod)
		options.LeaderElectionResourceLockInterface = lock
	}
	return manager.New(config, options)
}

// newInformer returns an informer that lists the Syncs again after an interruption.
// The cache then stays correct if the cluster is restored from a backup.
func (r *reconciler) newInformer(
	source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	relisting := kube.RelistAfterInterruption(source, func() { r.listCount.Add(1) })
	return toolscache.NewSharedIndexInformer(relisting, example, resync, indexers)
}

// serve runs a server on every replica, leader or not.
func serve(mgr manager.Manager, purpose, address string, handler http.Handler) error {
	if address == disabledAddress || address == "" {
		return nil
	}
	const timeout = 30 * time.Second
	return mgr.Add(&manager.Server{
		Name: purpose,
		Server: &http.Server{
			Addr:         address,
			Handler:      handler,
			ReadTimeout:  timeout,
			WriteTimeout: 2 * timeout,
			IdleTimeout:  timeout,
		},
		ShutdownTimeout: ptr.To(time.Second),
	})
}
