package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/model/textfile"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// inflateCharts replaces a kustomization's helmCharts by their output, since kustomize would run the helm program.
func (s *stage) inflateCharts(in scope, kustomization *yaml.Node) {
	home := types.HelmDefaultHome
	for _, node := range nodesAt(kustomization, "helmGlobals", "chartHome") {
		home = document.Text(node)
	}
	for i, entry := range nodesAt(kustomization, "helmCharts") {
		var chart types.HelmChart
		data, _ := json.Marshal(document.Value(entry)) // it holds only JSON values
		if json.Unmarshal(data, &chart) != nil {
			continue // checkFields has reported the problem
		}
		if chart.Namespace == "" {
			s.inheritingCharts++
		}
		request, ok := s.chartRequest(in, entry, chart, home)
		if !ok {
			continue
		}
		position := object.Position{File: in.file, Line: entry.Line}
		var manifests []*yaml.Node
		for _, each := range s.r.inflateChart(request, position, &s.problems) {
			s.markManifest(each.node, each.origin)
			document.SetText(each.node, "true", "metadata", "annotations", konfig.HelmGeneratedAnnotation)
			manifests = append(manifests, each.node)
		}
		s.addResources(in, kustomization, fmt.Sprint("chart-", i), manifests)
	}
	if len(nodesAt(kustomization, "helmCharts")) > 0 {
		ensureList(kustomization, "helmCharts").Content = nil
	}
}

// chartRequest turns an entry of helmCharts into a request. It reports false if the entry has problems.
func (s *stage) chartRequest(in scope, entry *yaml.Node, chart types.HelmChart, home string) (helm.Request, bool) {
	problemsBefore := len(s.problems)
	request := helm.Request{
		Release:      cmp.Or(chart.ReleaseName, "release-name"),
		Namespace:    cmp.Or(chart.Namespace, s.namespace),
		IncludeCRDs:  chart.IncludeCRDs,
		SkipHooks:    chart.SkipHooks,
		Capabilities: helm.Capabilities{KubeVersion: chart.KubeVersion, APIVersions: chart.ApiVersions},
	}
	if chart.NameTemplate != "" {
		s.refuse(in, entry, "nameTemplate is not supported; set releaseName")
	}
	if chart.Version != "" && chart.Repo != "" {
		home = path.Join(home, chart.Name+"-"+chart.Version)
	}
	localDir := path.Join(in.dir, home, chart.Name)
	dir, info, err := Resolve(s.files, localDir)
	switch {
	case chart.Name == "":
		s.refuse(in, entry, "a chart needs a name")
	case err == nil && info.IsDir() && !s.leavesMount(in, dir):
		request.Files, request.Dir = s.files, dir
	case chart.Repo == "":
		s.refuse(in, entry, "the chart names no repo, and there is no folder %s", localDir)
	default:
		reference := renderdata.ChartReference{Repository: chart.Repo, Name: chart.Name, Version: chart.Version}
		if chart.Devel && chart.Version == "" {
			reference.Version = ">0.0.0-0"
		}
		request.Archive, err = s.r.fetchChart(reference, object.Position{File: in.file, Line: entry.Line})
		if err != nil {
			s.refuse(in, entry, "the chart %s cannot be fetched: %v", chart.Name, err)
		}
	}
	request.Values, request.ValuesFiles = s.chartValues(in, entry, chart, request.Dir)
	return request, len(s.problems) == problemsBefore
}

// chartValues returns the layers of values that an entry of helmCharts gives its chart, and the files that they came
// from.
func (s *stage) chartValues(
	in scope, entry *yaml.Node, chart types.HelmChart, chartDir string,
) (values []map[string]any, files []string) {
	read := func(references []*yaml.Node) (all []map[string]any) {
		for _, reference := range references {
			file, found := s.find(in, reference, document.Text(reference))
			if !found {
				continue
			}
			data, _ := s.read(in, reference, file)
			all = append(all, s.parseValues(file.resolved, data))
			files = append(files, file.resolved)
			if textfile.IsBlank(data) {
				s.r.recordEmpty(file.resolved, object.IsEmpty, cmp.Or(chartDir, in.file))
			}
		}
		return all
	}
	values = read(nodesAt(entry, "valuesFile"))
	data, _ := json.Marshal(chart.ValuesInline) // it was decoded from JSON
	inline := []map[string]any{s.parseValues(in.file, data)}
	switch chart.ValuesMerge {
	case "", "override":
		values = slices.Concat(values, inline)
	case "replace":
		if len(chart.ValuesInline) > 0 {
			values = inline
		}
	case "merge":
		if chart.ValuesFile == "" {
			defaults, err := fs.ReadFile(s.files, path.Join(chartDir, "values.yaml"))
			if chartDir == "" || err != nil {
				s.refuse(in, entry, "valuesMerge: merge needs a valuesFile, or a chart in the repository that has one")
			}
			values = append(values, s.parseValues(path.Join(chartDir, "values.yaml"), defaults))
		}
		values = slices.Concat(inline, values)
	default:
		s.refuse(in, entry, "valuesMerge must be override, merge or replace")
	}
	values = append(values, read(nodesAt(entry, "additionalValuesFiles"))...)
	return values, files
}

func (s *stage) parseValues(file string, data []byte) map[string]any {
	values, problems := s.r.parseValues(file, data)
	s.problems = append(s.problems, problems...)
	return values
}
