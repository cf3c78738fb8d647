package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

// addPatchedChildren renders the folder of each Kustomization that patches other Kustomizations, and adds those as the
// parent leaves them. A Sync is not what the patch is for, so the parent's defaults would otherwise be lost.
// near is a file or folder of the repository.
func (a *app) addPatchedChildren(ctx context.Context, all []flux.Input, near, namespace string) ([]flux.Input, error) {
	isFollowed := map[object.Owner]bool{}
	var files fs.FS
	for {
		result, err := flux.Convert(all, flux.Options{})
		if err != nil {
			return nil, err
		}
		index := slices.IndexFunc(result.Syncs, func(sync flux.Sync) bool {
			return flux.PatchesKustomizations(sync.Spec.Rendering) && !isFollowed[ownerOfSync(sync)]
		})
		if index < 0 {
			return all, nil
		}
		parent := result.Syncs[index]
		isFollowed[ownerOfSync(parent)] = true
		if files == nil {
			if files, err = openRepositoryAround(ctx, near); err != nil {
				return nil, err
			}
		}
		children, err := a.renderChildren(ctx, files, parent)
		if err != nil {
			a.warn(fmt.Sprintf("the patches of %s are not written into its children, whose folder does not render here; "+
				"import from the cluster: %v", ownerOfSync(parent), err))
		}
		setDefaultNamespace(children, namespace)
		for _, child := range children {
			all = slices.DeleteFunc(all, func(given flux.Input) bool { return isSameDefinition(given, child) })
			all = append(all, child)
		}
	}
}

func ownerOfSync(sync flux.Sync) object.Owner {
	return object.Owner{Namespace: sync.Namespace, Name: sync.Name}
}

// isSameDefinition also matches a manifest that gets its namespace only from an overlay.
func isSameDefinition(given, rendered flux.Input) bool {
	id := rendered.ID()
	if given.ID().Namespace == "" {
		id.Namespace = ""
	}
	return given.ID() == id
}

func (a *app) renderChildren(ctx context.Context, files fs.FS, parent flux.Sync) ([]flux.Input, error) {
	gathered, err := inputs.Gather(ctx, parent.Spec.Rendering, inputs.NoStore{}, inputs.Environment{})
	if err != nil {
		return nil, err
	}
	return a.renderFlux(files, parent.Spec.Path, gathered.Settings, strings.NewReplacer())
}

func openRepositoryAround(ctx context.Context, name string) (fs.FS, error) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		name = filepath.Dir(name)
	}
	tree, err := findWorkTree(name, ".")
	if err != nil {
		return nil, err
	}
	return openFiles(ctx, tree)
}
