package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gitops-ops/gitops-ops/internal/controller/install"
	"github.com/gitops-ops/gitops-ops/internal/report"
	"github.com/gitops-ops/gitops-ops/internal/web"
)

// applyTimeout is separate from --timeout, so that a short --timeout does not leave half an installation.
const applyTimeout = 2 * time.Minute

type installFlags struct {
	options                install.Options
	sync                   install.FirstSync
	expand                 *expandFlag
	platformDir            string
	export, crdsOnly, wait bool
	reset, noPolicy        bool
	timeout                time.Duration
	ui                     bool
	login                  web.OIDCOptions
	loginFlags             *pflag.FlagSet
}

func (a *app) install() *cobra.Command {
	var f installFlags
	command := &cobra.Command{
		Use:   "install --image IMAGE",
		Short: "Put the controller in a cluster, or upgrade it",
		Long: `Put the controller in the namespace of -n, or upgrade it. You can run the command again at any time.

  1. Apply the Sync CRD, and wait until it is served.
  2. Apply the Namespace, the RBAC objects, the Service for webhooks and the Deployment.
  3. With --url, apply the first Sync.
  4. Wait for the Deployment's rollout.

An upgrade keeps the running controller's flags, policy, replicas, resources, environment and volumes.

The controller is bound to cluster-admin, because it applies whatever git holds.
So whoever may create pods or Syncs in its namespace is an administrator too.

No image is published. Build one with ` + "`make image`" + `, and push it to a registry of yours.`,
		Example: `  gitops-ops install --image registry.example.com/gitops-ops:v1 --url https://example.com/platform.git
  gitops-ops install --image registry.example.com/gitops-ops:v2 --export > gitops-ops.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			f.options.Namespace = a.namespace
			if err := a.readInstallPolicy(command.Context(), &f, command.Flags()); err != nil {
				return err
			}
			objects, err := f.buildObjects(command.Flags())
			if err != nil {
				return err
			}
			if f.export {
				return objects.Export(a.stdout)
			}
			return a.runInstall(command.Context(), objects, &f, command.Flags())
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.options.Image, "image", "", "the controller's image (required unless --crds-only)")
	flags.Int32Var(&f.options.Replicas, "replicas", 1,
		"number of pods; one leads, and the others stand by. An upgrade keeps the number")
	flags.StringVar(&f.platformDir, "policy", "", "folder of the platform's policy, which is copied to the cluster")
	flags.BoolVar(&f.noPolicy, "no-policy", false, "remove the running controller's policy")
	flags.BoolVar(&f.reset, "reset", false, "keep none of the running controller's settings, not even its policy")
	flags.BoolVar(&f.export, "export", false, "print the objects as YAML, and apply nothing; needs no cluster")
	flags.BoolVar(&f.crdsOnly, "crds-only", false, "install only the CRD, for a controller that runs outside the cluster")
	flags.BoolVar(&f.wait, "wait", true, "wait for the rollout; --wait=false does not")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait for the rollout")
	flags.StringVar(&f.sync.URL, "url", "", "git repository of the first Sync")
	flags.StringVar(&f.sync.Name, "name", "cluster", "name of the first Sync")
	flags.StringVar(&f.sync.Path, "path", ".", "folder to sync, within the repository")
	flags.StringVar(&f.sync.Branch, "branch", "", "branch to follow (default the repository's default branch)")
	flags.StringVar(&f.sync.SecretRef, "secret-ref", "",
		"Secret in the controller's namespace with the repository's credentials")
	flags.BoolVar(&f.ui, "ui", false, "also run the page, for a team; needs --ui-url, --oidc-issuer and --oidc-client-id")
	f.loginFlags = addLoginFlags(flags, &f.login)
	f.expand = addExpandFlag(flags)
	addPlainHTTPFlag(flags, &f.sync.Insecure)
	return command
}

func (f *installFlags) buildObjects(flags *pflag.FlagSet) (install.Objects, error) {
	if f.timeout <= 0 {
		return nil, errors.New("--timeout must be above zero")
	}
	if f.options.Replicas < 1 {
		return nil, errors.New("--replicas must be at least 1")
	}
	for _, name := range []string{"image", "replicas", "url", "policy", "no-policy", "reset", "ui"} {
		if f.crdsOnly && flags.Changed(name) {
			return nil, fmt.Errorf("--%s has no use with --crds-only", name)
		}
	}
	for _, name := range []string{"name", "path", "branch", "secret-ref", "expand", "allow-insecure-http"} {
		if flags.Changed(name) && !flags.Changed("url") {
			return nil, fmt.Errorf("--%s describes the first Sync, and needs --url", name)
		}
	}
	f.options.UIArguments = givenFlags(f.loginFlags)
	if f.ui {
		if err := f.login.Validate(); err != nil {
			return nil, err
		}
	} else if len(f.options.UIArguments) > 0 {
		return nil, errors.New("--ui-url and the --oidc flags describe the page, and need --ui")
	}
	if f.crdsOnly {
		return install.CRDs()
	}
	if flags.Changed("url") {
		f.sync.Expand = *f.expand
		f.options.Sync = &f.sync
	}
	return install.Controller(f.options)
}

func (a *app) runInstall(ctx context.Context, objects install.Objects, f *installFlags, flags *pflag.FlagSet) error {
	a.announceCluster()
	client, err := a.connect()
	if err != nil {
		return err
	}
	applyCtx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	installer := install.Installer{
		Client:   client,
		Warn:     a.warn,
		Progress: func(line string) { fmt.Fprintln(a.stderr, report.Clean(line)) },
	}
	objects, err = f.upgrade(applyCtx, installer, objects, flags)
	if err != nil {
		return err
	}
	err = installer.Apply(applyCtx, objects)
	if err == nil && f.wait && !f.crdsOnly {
		waitCtx, cancel := context.WithTimeout(ctx, f.timeout)
		defer cancel()
		err = installer.AwaitRollout(waitCtx, objects)
	}
	if errors.As(err, &install.NotReady{}) {
		return exitCodeError{exitUnhealthy, err.Error()}
	}
	if err != nil {
		return err
	}
	return a.println(f.describeResult())
}

func (f *installFlags) describeResult() string {
	if f.crdsOnly {
		return "the cluster serves Syncs"
	}
	result := "the controller runs in " + f.options.Namespace + ", as cluster-admin"
	if !f.wait {
		result = "the controller is applied in " + f.options.Namespace + ", as cluster-admin; its rollout was not awaited"
	}
	if f.ui {
		result += "\nto open the page, route " + f.login.URL + " to the Service gitops-ops-ui, port 80"
	}
	if f.options.Sync != nil {
		result += "\nto follow its first Sync: kubectl -n " + f.options.Namespace +
			" get sync " + f.sync.Name + " --watch"
	}
	return result
}
