package helm

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// setState asks what the templates see of their release. The chart must be as it was loaded.
func (r *release) setState(request Request) (err error) {
	r.state = renderdata.FirstInstall()
	if request.State != nil {
		r.state, err = request.State(r.options.Name, r.digestInput())
		if err != nil {
			return err
		}
	}
	r.options.Revision = r.state.Revision
	r.options.IsUpgrade = r.state.IsUpgrade
	r.options.IsInstall = !r.state.IsUpgrade
	if withoutBuild(r.state.ChartVersion) == withoutBuild(r.chart.Metadata.Version) {
		r.chart.Metadata.Version = r.state.ChartVersion
	}
	r.lookups = newLookups(request.Lookup, r.state)
	return nil
}

func withoutBuild(version string) string {
	version, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), "+")
	return version
}

func (r *release) digestInput() string {
	sum := sha256.New()
	hashChart(sum, r.chart)
	_ = json.NewEncoder(sum).Encode(r.values) // they have been through JSON
	return hex.EncodeToString(sum.Sum(nil))
}

// hashChart covers what templates can read. So a comment in values.yaml or an edited README is no upgrade.
func hashChart(sum hash.Hash, c *helmchart.Chart) {
	_ = json.NewEncoder(sum).Encode([]any{c.Metadata, c.Values}) // both have been decoded from JSON
	files := slices.Concat(c.Templates, c.Files)
	slices.SortFunc(files, func(a, b *common.File) int { return cmp.Compare(a.Name, b.Name) })
	for _, file := range files {
		if !strings.EqualFold(file.Name, "README.md") {
			fmt.Fprintf(sum, "%q %d\n", file.Name, len(file.Data))
			sum.Write(file.Data)
		}
	}
	for _, dependency := range c.Dependencies() {
		hashChart(sum, dependency)
	}
}
