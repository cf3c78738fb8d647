package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/repourl"
	"github.com/gitops-ops/gitops-ops/internal/source/git"
)

// rootSyncOf returns the Sync that expands what was imported. It has no path if the cluster's folder is not known.
func rootSyncOf(result flux.Result, args []string, namespace string) flux.Sync {
	if len(args) == 0 {
		return result.Root(namespace, nil, "")
	}
	info, err := os.Stat(args[0])
	if err != nil || !info.IsDir() {
		return result.Root(namespace, nil, "")
	}
	tree, _ := findWorkTree(args[0], ".") // the folder has just been read
	var source *v1alpha1.Git
	if origin := repourl.CleanURL(git.OriginOf(args[0])); repourl.CheckRemote(origin) == nil {
		source = &v1alpha1.Git{URL: origin}
	}
	return result.Root(namespace, source, tree.Folder)
}

func (a *app) printRoot(root flux.Sync) error {
	if root.Spec.Path == "" {
		return errors.New("found no Kustomization flux-system; name the cluster's folder")
	}
	if !root.Spec.HasSource() {
		a.warn("the repository's URL is not known; add spec.git")
	}
	manifest, err := flux.Result{Syncs: []flux.Sync{root}}.Manifests()
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(a.stdout, manifest)
	return err
}
