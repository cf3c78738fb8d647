package helm

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sort"
	"strings"
	"text/template"
	"unicode"

	"helm.sh/helm/v4/pkg/engine"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

// render returns CRDs, then objects in Helm's order of kinds, then hooks.
func (r *release) render(functions template.FuncMap) ([]Manifest, error) {
	scope, err := r.templateData()
	if err != nil {
		return nil, err
	}
	functions["lookup"] = r.lookups.lookup
	templates := engine.Engine{CustomTemplateFuncs: functions} // it asks no DNS by default
	files, err := templates.RenderWithContext(context.Background(), r.chart, scope)
	if r.lookups.err != nil {
		return nil, r.lookups.err
	}
	if err != nil {
		return nil, templateError(err)
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, objects, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, outputError(err)
	}

	// Line breaks are added and trimmed as `helm template` does, since they become part of a final block scalar.
	var manifests []Manifest
	if r.includeCRDs {
		for _, crd := range r.chart.CRDObjects() {
			for _, document := range splitDocuments(string(crd.File.Data) + "\n") {
				manifest := Manifest{File: withinChart(crd.Filename), Text: []byte(document), IsInCRDFolder: true}
				manifests = append(manifests, manifest)
			}
		}
	}
	for _, object := range objects {
		manifests = append(manifests, Manifest{File: withinChart(object.Name), Text: []byte(object.Content + "\n")})
	}
	if len(manifests) > 0 {
		last := &manifests[len(manifests)-1]
		last.Text = append(bytes.TrimRightFunc(last.Text, unicode.IsSpace), '\n')
	}
	for _, hook := range hooks {
		if !r.skipHooks && !slices.Contains(hook.Events, helmrelease.HookTest) {
			manifests = append(manifests, Manifest{File: withinChart(hook.Path), Text: []byte(hook.Manifest + "\n")})
		}
	}
	return slices.DeleteFunc(manifests, hasOnlyComments), nil
}

func splitDocuments(text string) []string {
	split := releaseutil.SplitManifests(text)
	keys := slices.Collect(maps.Keys(split))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	ordered := make([]string, len(keys))
	for i, key := range keys {
		ordered[i] = split[key]
	}
	return ordered
}

func hasOnlyComments(m Manifest) bool {
	for line := range bytes.Lines(m.Text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' {
			return false
		}
	}
	return true
}

// withinChart drops the root chart's name, with which Helm starts each path.
func withinChart(name string) string {
	_, rest, _ := strings.Cut(name, "/")
	return rest
}
