package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/web"
)

// clientSecretVariable keeps the secret off the command line, which other users of the machine can read.
const clientSecretVariable = "GITOPS_OPS_OIDC_CLIENT_SECRET"

func (a *app) ui() *cobra.Command {
	var addr string
	var login web.OIDCOptions
	command := &cobra.Command{
		Use:   "ui",
		Short: "Serve a live page that says why each sync waits",
		Long: `Serve a live page of every sync, and print its address. With -n, the page shows one namespace.

The page listens on loopback and acts with your kubeconfig. Its address holds a secret.
Whoever has that address can act as you.

With the --oidc flags, the page serves a team, and each person has their own rights.
` + "`gitops-ops install --ui`" + ` runs it that way in the cluster.`,
		Example: `  gitops-ops ui
  gitops-ops ui -n shop --addr 127.0.0.1:8080`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringVar(&addr, "addr", "127.0.0.1:0", "where to listen; port 0 takes a free one")
	loginFlags := addLoginFlags(flags, &login)
	command.RunE = func(command *cobra.Command, _ []string) error {
		client, err := a.connect()
		if err != nil {
			return err
		}
		options := web.Options{Client: client, Cluster: a.contextName()}
		if command.Flags().Changed("namespace") {
			options.Namespace = a.namespace
		}
		if len(givenFlags(loginFlags)) == 0 {
			return a.serveLocalPage(command.Context(), addr, options)
		}
		login.ClientSecret = strings.TrimSpace(os.Getenv(clientSecretVariable))
		return a.serveTeamPage(command.Context(), addr, options, login)
	}
	return command
}

// addLoginFlags adds the flags that `ui` and `install --ui` share, and returns them.
func addLoginFlags(to *pflag.FlagSet, options *web.OIDCOptions) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&options.URL, "ui-url", "", "where browsers reach a team's page, such as https://gitops.example.com")
	flags.StringVar(&options.Issuer, "oidc-issuer", "", "the OpenID Connect provider at which people log in")
	flags.StringVar(&options.ClientID, "oidc-client-id", "", "the page's client id at that provider")
	flags.StringSliceVar(&options.Scopes, "oidc-scopes", []string{"email", "profile"}, "scopes to ask for, besides openid")
	flags.StringVar(&options.UsernameClaim, "oidc-username-claim", "email", "the claim that names a user")
	flags.StringVar(&options.GroupsClaim, "oidc-groups-claim", "groups", "the claim that lists a user's groups")
	flags.StringVar(&options.Prefix, "oidc-prefix", "oidc:", "what goes before those names in Kubernetes' RBAC")
	to.AddFlagSet(flags)
	return flags
}

// givenFlags returns the flags that were set, as arguments for another process.
func givenFlags(flags *pflag.FlagSet) (arguments []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		value := flag.Value.String()
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			value = strings.Join(list.GetSlice(), ",")
		}
		if flag.Changed {
			arguments = append(arguments, "--"+flag.Name+"="+value)
		}
	})
	return arguments
}

func (a *app) serveLocalPage(ctx context.Context, addr string, options web.Options) error {
	host, _, err := net.SplitHostPort(addr)
	if err != nil || (host != "localhost" && !net.ParseIP(host).IsLoopback()) {
		return errors.New("--addr must be on loopback, such as 127.0.0.1:8080. To serve other people, see `gitops-ops install --help` for --ui")
	}
	listener, err := listen(ctx, addr)
	if err != nil {
		return err
	}
	guard := web.NewLocalGuard(listener.Addr())
	options.Guard = guard
	a.announceCluster()
	return a.servePage(ctx, listener, options, guard.URL())
}

func (a *app) serveTeamPage(ctx context.Context, addr string, options web.Options, login web.OIDCOptions) error {
	guard, err := web.NewOIDCGuard(ctx, options.Client, login)
	if err != nil {
		return err
	}
	listener, err := listen(ctx, addr)
	if err != nil {
		return err
	}
	options.Guard = guard
	if options.Cluster == inCluster {
		options.Cluster = "this cluster"
	}
	return a.servePage(ctx, listener, options, login.URL)
}

func listen(ctx context.Context, addr string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("--addr: %w", err)
	}
	return listener, nil
}

// servePage runs until ctx ends.
func (a *app) servePage(ctx context.Context, listener net.Listener, options web.Options, address string) error {
	server := &http.Server{
		Handler:           web.NewHandler(ctx, options),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
	}
	if err := a.println(address); err != nil {
		return errors.Join(err, listener.Close())
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		// The streams end with ctx. An action that is under way may finish.
		finishCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kube.RequestTimeout)
		defer cancel()
		return server.Shutdown(finishCtx)
	}
}
