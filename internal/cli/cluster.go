package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubeconfigs that kubectl accepts
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gitops-ops/gitops-ops/internal/control"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/report"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

func (a *app) connect() (*kube.Client, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	return kube.NewClient(config)
}

// connectToTarget returns the client that acts on a sync's objects.
func (a *app) connectToTarget(options spec.Options, home *kube.Client) (*kube.Client, error) {
	if options.Cluster == "" && options.ServiceAccount == "" {
		return home, nil
	}
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	config, err = options.TargetConfig(config)
	if err != nil {
		return nil, err
	}
	return kube.NewClient(config)
}

// restConfig reads the kubeconfig. Inside a cluster, it falls back on the pod's ServiceAccount.
func (a *app) restConfig() (*rest.Config, error) {
	if problems := validation.IsDNS1123Label(a.namespace); len(problems) > 0 {
		return nil, fmt.Errorf("namespace %q: %s", a.namespace, strings.Join(problems, "; "))
	}
	config, err := a.clientConfig().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no cluster is configured: %s; pass --kubeconfig, or set KUBECONFIG", a.whyNoCluster())
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return config, nil
}

// whyNoCluster names each kubeconfig that was tried, since client-go skips a missing one without a word.
func (a *app) whyNoCluster() string {
	var reasons []string
	for _, name := range a.loadingRules().GetLoadingPrecedence() {
		if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			reasons = append(reasons, "the kubeconfig "+name+" does not exist")
		} else {
			reasons = append(reasons, "the kubeconfig "+name+" has no current context with a server")
		}
	}
	return strings.Join(reasons, ", and ")
}

func (a *app) loadingRules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = a.kubeconfig
	rules.MigrationRules = nil
	return rules
}

func (a *app) clientConfig() clientcmd.ClientConfig {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: a.context}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(a.loadingRules(), overrides)
}

func (a *app) contextName() string {
	loaded, _ := a.clientConfig().RawConfig() // restConfig reports a kubeconfig that cannot be read
	return cmp.Or(a.context, loaded.CurrentContext, inCluster)
}

// inCluster stands for the context of a pod.
const inCluster = "(in-cluster)"

// announceCluster prints the cluster that a command is about to write to.
// If none is configured it prints nothing, since connect reports that.
func (a *app) announceCluster() {
	config, err := a.restConfig()
	if err == nil {
		fmt.Fprintln(a.stderr, report.Clean("context "+a.contextName()+", server "+repourl.CleanURL(config.Host)))
	}
}

func (a *app) connectToSync(name string) (control.Handle, error) {
	// The name goes into labels and into the names of Secrets.
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > validation.LabelValueMaxLength {
		return control.Handle{}, fmt.Errorf("%q cannot name a sync: "+
			"use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at each end", name)
	}
	client, err := a.connect()
	return control.Handle{Client: client, Sync: object.Owner{Namespace: a.namespace, Name: name}}, err
}
