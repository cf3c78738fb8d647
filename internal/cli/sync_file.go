package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/spec"
)

func readSyncFile(name string) (*v1alpha1.Sync, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("-f: %w", err)
	}
	return parseSyncFile(name, data)
}

// parseSyncFile reads the one Sync of a file, as a repository's files are read.
func parseSyncFile(name string, data []byte) (*v1alpha1.Sync, error) {
	// Under a name with another extension, the render would skip the file.
	alias := "sync.yaml"
	if base := filepath.Base(name); slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(base)) {
		alias = base
	}
	rendered, err := render.Render(fstest.MapFS{alias: {Data: data}}, ".")
	if err != nil {
		return nil, err
	}
	var syncs []*v1alpha1.Sync
	for _, o := range rendered.Objects {
		if o.GroupVersionKind() != v1alpha1.GroupVersion.WithKind(v1alpha1.Kind) {
			continue
		}
		sync := &v1alpha1.Sync{}
		err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Content, sync, true)
		if err == nil {
			err = spec.CheckValues(object.Map(o.Content, "spec"))
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, o.Position.Line, err)
		}
		syncs = append(syncs, sync)
	}
	if len(syncs) == 0 {
		return nil, fmt.Errorf("%s: want one Sync of %s, found 0; a chart's values go with --values", name, v1alpha1.GroupVersion)
	}
	if len(syncs) > 1 {
		return nil, fmt.Errorf("%s: want one Sync of %s, found %d", name, v1alpha1.GroupVersion, len(syncs))
	}
	syncs[0].Spec.Path = v1alpha1.CleanPath(syncs[0].Spec.Path)
	return syncs[0], nil
}
