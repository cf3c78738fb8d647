package sync_test

import (
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/testing/testregistry"
)

func TestAnArtifactIsSyncedLikeACommit(t *testing.T) {
	h, registry := setUp(t), testregistry.New(t, "")
	push := func(tag, name string) string {
		return registry.Push(tag, map[string]string{"prod/a.yaml": h.Expand(stream(configMap("kept", tag), configMap(name, "1")))})
	}
	const written = "oci://127.0.0.1:1/platform"
	sync := []string{"sync", written, "--mirror", written + "=" + registry.URL, "--name", h.Name, "--path", "prod"}
	digest := push("1.0.0", "old")
	h.Run(0, append(sync, "--semver", "1.x")...).Says("1.0.0@" + digest[:13])
	push("1.1.0", "new")
	h.Run(0, append(sync, "--semver", "1.x")...)
	h.WantField("configmap/kept", ".data.key", "1.1.0")
	h.WantAbsent("configmap/old")

	push("latest", "other")
	h.Run(2, sync...).Says("the default tag", "--reconfigure")
	h.Run(2, append(sync, "--branch", "main")...).Says("only for git")
	h.WantField("configmap/kept", ".data.key", "1.1.0")
}

func TestAChartGetsItsValuesFilesAndOnlyTheClustersAPIs(t *testing.T) {
	h := setUp(t)
	const says = `{{ .Values.size }} {{ .Capabilities.APIVersions.Has "policy/v1beta1" }} {{ .Capabilities.APIVersions.Has "policy/v1" }}`
	commit := func(size string) {
		h.Commit(files{
			"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "values.yaml": "size: small", "prod.yaml": "size: " + size,
			"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NS}, data: {key: '" + says + "'} }",
		})
	}
	commit("large")
	h.Sync(0, "--values", "prod.yaml")
	h.WantField("configmap/a", ".data.key", "large false true")
	h.Sync(2).Says("values files: this run lacks prod.yaml")
	commit("huge")
	if preview := h.Diff(1, "--live", "--name", h.Name, "--values", "prod.yaml"); len(preview.Changes) != 1 || len(preview.Unread) != 0 {
		t.Errorf("diff foresaw %+v, and has not read %+v", preview.Changes, preview.Unread)
	}
	h.Sync(0, "--values", "./prod.yaml")
	h.WantField("configmap/a", ".data.key", "huge false true")
}

func TestADiffShowsWhatANewOrChangedValuesFileDoes(t *testing.T) {
	h := setUp(t)
	chart := files{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "values.yaml": "size: small",
		"templates/a.yaml": configMap("a", "{{ .Values.size }}"),
	}
	h.Commit(chart)
	for _, size := range []string{"large", "huge"} {
		h.Commit(chart.With(files{"prod.yaml": "size: " + size}))
		preview := h.Diff(1, "--base", "HEAD~1", "--values", "prod.yaml")
		if len(preview.Changes) != 1 || preview.Changes[0].Action != review.Changed || len(preview.Unread) != 0 {
			t.Errorf("diff foresaw %+v, and has not read %+v", preview.Changes, preview.Unread)
		}
	}
}
