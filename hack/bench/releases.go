//go:build bench

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

const (
	releaseCount     = 200
	releaseNamespace = "releases"
)

// releaseTemplate has five objects, so that the releases have as many as the small fleet. No pod is asked for.
const releaseTemplate = `{{- $name := .Release.Name }}
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ $name }}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ $name }}}, stringData: {token: {{ $name | sha256sum | quote }}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }}}, data: {release: {{ .Values.release | quote }}}}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}}
spec: {clusterIP: None, selector: {app: {{ $name }}}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  replicas: 0
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata: {labels: {app: {{ $name }}}}
    spec:
      serviceAccountName: {{ $name }}
      containers: [{name: main, image: "lab.local/busybox:1", envFrom: [{configMapRef: {name: {{ $name }}}}]}]
`

// measureReleases gives one Sync many HelmReleases, each with a chart of its own, and changes the values of one.
func measureReleases(t *trial) error {
	url, err := t.serveCharts()
	if err != nil {
		return err
	}
	r, err := startRig(t, releaseNamespace)
	if err != nil {
		return err
	}
	r.addSync("releases", ".")
	r.syncs[0].Spec.Expand = []v1alpha1.Expandable{v1alpha1.HelmRelease}

	files := map[string]string{"charts.yaml": fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository,
  metadata: {name: charts, namespace: %s}, spec: {url: %q}}`, releaseNamespace, url)}
	setRelease := func(number, commit int) {
		files[releaseName(number)+".yaml"] = fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease,
  metadata: {name: %[1]s, namespace: %[2]s}, spec: {values: {release: r%[3]d},
  chart: {spec: {chart: %[1]s, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}}}`,
			releaseName(number), releaseNamespace, commit)
	}
	for number := range t.size {
		setRelease(number, 0)
	}
	if err := r.record(firstSyncOf(valuesChange), 1, func() (measurement, error) { return r.firstSync(files) }); err != nil {
		return err
	}
	commits := 0
	return r.record(valuesChange, r.repeats, func() (measurement, error) {
		commits++
		setRelease(t.size/2, commits)
		m, err := r.change(files)
		if writes := len(managedWrites(m.requests)); err == nil && writes != 1 {
			err = fmt.Errorf("one value made %d writes", writes)
		}
		return m, err
	})
}

func releaseName(number int) string { return fmt.Sprint("release-", number) }

// serveCharts starts a chart repository on loopback, and returns its URL.
func (t *trial) serveCharts() (string, error) {
	dir := t.path("charts")
	var index strings.Builder
	index.WriteString("apiVersion: v1\nentries:\n")
	for number := range t.size {
		name := releaseName(number)
		_, err := chartutil.Save(&helmchart.Chart{
			Metadata:  &helmchart.Metadata{APIVersion: helmchart.APIVersionV2, Name: name, Version: "1.0.0"},
			Templates: []*common.File{{Name: "templates/all.yaml", Data: []byte(releaseTemplate)}},
		}, dir)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&index, "  %[1]s:\n  - {version: 1.0.0, urls: [%[1]s-1.0.0.tgz]}\n", name)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.cleanups = append(t.cleanups, func() error { server.Close(); return nil })
	return server.URL, writeTree(dir, map[string]string{"index.yaml": index.String()})
}
