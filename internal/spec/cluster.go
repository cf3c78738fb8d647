package spec

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
)

func (o *Options) resolveCluster(sync *v1alpha1.Sync, readSecret SecretReader) error {
	if sync.Spec.KubeConfig == nil {
		return nil
	}
	kubeconfig, err := readKubeconfig(sync.ReferenceNamespace(), sync.Spec.KubeConfig.SecretRef, readSecret)
	if err != nil {
		return fmt.Errorf("spec.kubeConfig: %w", err)
	}
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return fmt.Errorf("spec.kubeConfig: %w", err)
	}
	o.Kubeconfig = kubeconfig
	o.Cluster = repourl.CleanURL(config.Host)
	return nil
}

// TargetConfig returns the client config for the sync's objects, which impersonates the sync's service account.
// home is the config for the cluster that has the sync's record.
func (o Options) TargetConfig(home *rest.Config) (*rest.Config, error) {
	config := rest.CopyConfig(home)
	if o.Kubeconfig != nil {
		remote, err := parseKubeconfig(o.Kubeconfig)
		if err != nil {
			return nil, err
		}
		config = remote
	}
	if o.ServiceAccount != "" {
		user := "system:serviceaccount:" + o.Sync.Namespace + ":" + o.ServiceAccount
		config.Impersonate = rest.ImpersonationConfig{UserName: user}
	}
	return config, nil
}

// Identity is equal for two syncs only if TargetConfig gives both the same cluster and credentials.
func (o Options) Identity() kube.Identity {
	var identity kube.Identity
	if o.Kubeconfig != nil {
		identity.Kubeconfig = sha256.Sum256(o.Kubeconfig)
	}
	if o.ServiceAccount != "" {
		identity.ServiceAccount = types.NamespacedName{Namespace: o.Sync.Namespace, Name: o.ServiceAccount}
	}
	return identity
}

func readKubeconfig(namespace string, reference v1alpha1.KeyReference, readSecret SecretReader) ([]byte, error) {
	data, err := readSecret(namespace, reference.Name)
	if err != nil {
		return nil, err
	}
	keys := []string{"value", "value.yaml"}
	if reference.Key != "" {
		keys = []string{reference.Key}
	}
	for _, key := range keys {
		if len(data[key]) > 0 {
			return data[key], nil
		}
	}
	for _, key := range keys {
		if _, hasKey := data[key]; hasKey {
			return nil, fmt.Errorf("the key %s of the Secret %s is empty", key, reference.Name)
		}
	}
	return nil, fmt.Errorf("the Secret %s has no key %s", reference.Name, strings.Join(keys, " or "))
}

// parseKubeconfig returns the config of a kubeconfig's current context. Its errors quote nothing of the kubeconfig.
func parseKubeconfig(kubeconfig []byte) (*rest.Config, error) {
	loaded, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, errors.New("the Secret does not hold a kubeconfig")
	}
	if err := refuseLocalAccess(loaded); err != nil {
		return nil, err
	}
	overrides := &clientcmd.ConfigOverrides{}
	clientConfig := clientcmd.NewNonInteractiveClientConfig(*loaded, loaded.CurrentContext, overrides, nil)
	config, err := clientConfig.ClientConfig()
	if err != nil {
		return nil, errors.New("the kubeconfig's current context does not name a complete cluster and user")
	}
	return config, nil
}

// refuseLocalAccess refuses a kubeconfig that would run a program or read a file on this machine,
// such as the controller's own token.
func refuseLocalAccess(kubeconfig *clientcmdapi.Config) error {
	for _, user := range kubeconfig.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return errors.New("an exec plugin or auth provider is not allowed; use a token or a client certificate")
		}
		if user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "" {
			return errors.New("naming a file is not allowed; use token, or client-certificate-data and client-key-data")
		}
	}
	for _, cluster := range kubeconfig.Clusters {
		if cluster.CertificateAuthority != "" {
			return errors.New("naming a file is not allowed; use certificate-authority-data")
		}
	}
	return nil
}
