package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-ops/gitops-ops/internal/controller"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/internal/revision/sandbox"
	"github.com/gitops-ops/gitops-ops/internal/source"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
	"github.com/gitops-ops/gitops-ops/internal/source/helmrepo"
	"github.com/gitops-ops/gitops-ops/internal/source/pool"
)

type controllerFlags struct {
	controller.Options
	platformDir      string
	log              logger.Options
	git              source.Environment
	renderLimits     limitFlags
	processes        int
	shard, tokenFile string
}

func (a *app) controller() *cobra.Command {
	var f controllerFlags
	command := &cobra.Command{
		Use:   "controller",
		Short: "Run the Sync objects of a cluster",
		Long: `Run the Sync objects of a cluster, from inside the cluster or from a laptop.
` + "`gitops-ops install`" + ` runs this command in a Deployment.

-n is the controller's own namespace. A Sync there may act with the controller's rights.
Any other Sync acts as a ServiceAccount of its own namespace.

In a pod, the controller listens on every interface by default. Anywhere else it listens only on loopback.`,
		Example: `  gitops-ops install --crds-only
  kubectl create namespace gitops-ops-system
  gitops-ops controller`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.runController(command.Context(), &f) },
	}
	flags := command.Flags()
	flags.StringVar(&f.MetricsAddr, "metrics-addr", defaultListenAddr("8080"), "address for /metrics; 0 turns it off")
	flags.BoolVar(&f.Profiling, "profiling", false, "serve Go's profiles on the metrics address, under /debug/pprof/")
	flags.StringVar(&f.HealthAddr, "health-addr", defaultListenAddr("9440"),
		"address for /healthz and /readyz; 0 turns it off")
	flags.StringVar(&f.ReceiverAddr, "receiver-addr", defaultListenAddr("9292"),
		"address for git webhooks, which also need --receiver-token-file; 0 turns it off")
	flags.StringVar(&f.tokenFile, "receiver-token-file", "",
		"file with the webhooks' shared secret, read at each request")
	flags.StringVar(&f.EventsAddr, "events-addr", "", "URL to which Events are also posted, in Flux's format")
	flags.BoolVar(&f.LeaderElection, "enable-leader-election", false, "run as one of several replicas, of which only the leader works")
	flags.BoolVar(&f.AllowTenantRemotes, "allow-tenant-remotes", false,
		"let Syncs outside the controller's namespace use submodules and remote bases")
	flags.StringVar(&f.shard, "watch-label-selector", "", "run only the Syncs with these labels")
	flags.StringVar(&f.platformDir, "policy", "", "folder of the platform's policy, which no repository can weaken")
	flags.StringVar(&f.git.CacheDir, "cache-dir", "", "where fetched commits are kept (default a temporary folder)")
	flags.DurationVar(&f.git.Timeout, "git-timeout", git.DefaultTimeout, "time limit for one fetch")
	addMirrorFlag(flags, &f.git.Mirrors)
	f.renderLimits.registerForChildren(flags)
	flags.IntVar(&f.processes, "render-processes", 2, "how many renders and evaluations run at once")
	f.log.BindFlags(flags)
	return command
}

func (f *controllerFlags) cacheDir(name string) string {
	if f.git.CacheDir == "" {
		return ""
	}
	return filepath.Join(f.git.CacheDir, name)
}

func (f *controllerFlags) readReceiverToken() ([]byte, error) {
	token, err := os.ReadFile(f.tokenFile)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // the token's Secret is optional, and without a token every webhook is refused
	}
	return bytes.TrimSpace(token), err
}

func (a *app) runController(ctx context.Context, f *controllerFlags) (err error) {
	f.Shard, err = labels.Parse(f.shard)
	if err != nil {
		return fmt.Errorf("--watch-label-selector: %w", err)
	}
	f.Platform, err = openPlatform(ctx, f.platformDir)
	if err != nil {
		return err
	}
	renderer, err := sandbox.New(f.renderLimits.limits(f.processes))
	if err != nil {
		return err
	}
	config, err := a.restConfig()
	if err != nil {
		return err
	}
	if f.tokenFile == "" {
		f.ReceiverAddr = ""
	}
	f.ReceiverToken = f.readReceiverToken
	f.git.Proxy = http.ProxyFromEnvironment
	f.Namespace = a.namespace
	f.Sources = pool.New(f.git)
	f.Log = logger.NewLogger(f.log)
	f.Remotes = git.MountOptions{
		CacheDir: f.cacheDir("remotes"), Timeout: f.git.Timeout, Proxy: f.git.Proxy, Mirrors: f.git.Mirrors,
	}
	f.Charts = helmrepo.New(helmrepo.Options{
		CacheDir: f.cacheDir("charts"), Timeout: f.git.Timeout, Proxy: f.git.Proxy, Mirrors: f.git.Mirrors,
	})
	f.ReaderFor = func(namespace string) revision.Reader { return renderer.For(namespace).Read }
	logger.SetLogger(f.Log)
	f.Log.Info("connecting", "context", a.contextName(), "server", repourl.CleanURL(config.Host))
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(75) // most of the heap is long-lived, so Go's default would nearly double it
	}
	err = controller.Run(ctx, config, f.Options)
	if ctx.Err() == nil {
		return err
	}
	return nil // a signal is the normal way to stop
}
