package helm

import (
	"cmp"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
)

// DefaultKubeVersion is what Helm assumes offline: the version of its client-go.
// It is spelt out because Helm assumes another in a test binary.
const DefaultKubeVersion = "v1.37.0"

// Capabilities describe the cluster. The zero value is what `helm template` assumes.
type Capabilities struct {
	KubeVersion string
	// APIVersions are "group/version" or "group/version/Kind".
	APIVersions []string
	// FromCluster says that APIVersions are all that a cluster serves. Otherwise they are added to Helm's built-in
	// list, which also has versions that Kubernetes has removed.
	FromCluster bool
}

func (c Capabilities) forHelm() (*common.Capabilities, error) {
	version, err := common.ParseKubeVersion(cmp.Or(c.KubeVersion, DefaultKubeVersion))
	if err != nil {
		return nil, errorf("", "%q is not a Kubernetes version", c.KubeVersion)
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	if c.FromCluster {
		capabilities.APIVersions = nil
	}
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, c.APIVersions)
	return capabilities, nil
}
