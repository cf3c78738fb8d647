package controller_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/testing/testregistry"
)

func TestAChildInheritsAPrivateArtifactAndGivesItsChartValues(t *testing.T) {
	l, registry := newLab(t), testregistry.New(t, "registry-password")
	const helm = "path: chart, helm: {releaseName: web, valuesFiles: [prod.yaml], values: {b: inline}}"
	push := func(tag, value string) string {
		return tag + "@" + registry.Push(tag, map[string]string{
			"root/child.yaml":        l.Expand(l.manifest("child", helm)),
			"chart/Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
			"chart/prod.yaml":        "a: " + value,
			"chart/templates/a.yaml": l.Expand(configMap("charted", "{{ .Release.Name }} {{ .Values.a }} {{ .Values.b }}")),
			"other/a.yaml":           l.Expand(configMap("other-"+tag, value)),
		})
	}
	revision := push("latest", "1")
	running := l.controller()
	l.Kubectl("create", "secret", "generic", "registry", "-n", "$NS-sync", "--from-literal=username=ann", "--from-literal=password=registry-password")
	source := "interval: 200ms, oci: {url: '" + registry.URL + "', secretRef: {name: registry}}"
	l.create("root", source+", path: root")
	l.awaitReady(revision, "root", "child")
	l.WantField("configmap/charted", ".data.key", "web 1 inline")
	l.awaitReady(push("latest", "2"), "root", "child")
	l.WantField("configmap/charted", ".data.key", "web 2 inline")

	// Another tag has other revisions, so it must not wait for the root to reach its own.
	revision = push("stable", "3")
	l.create("other", strings.Replace(source, "secretRef", "ref: {tag: stable}, secretRef", 1)+", path: other, dependsOn: [{name: root}]")
	l.awaitReady(revision, "other")
	l.wantSilence(running, "registry-password")
}
