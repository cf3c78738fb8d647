package render

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
)

// skipMarker, anywhere in a file, keeps Argo CD from reading it.
const skipMarker = "+argocd:skip-file-rendering"

// renderDirectory adds the manifests of a source that is a plain folder. No chart or kustomization in it is built.
func (r *renderer) renderDirectory() {
	names, err := listDirectory(r.files, r.root, r.source.Directory)
	if err != nil {
		r.fail(unreadableProblem(r.root, err))
	}
	for _, name := range names {
		file, _, err := Resolve(r.files, name)
		var data []byte
		if err == nil {
			data, err = fs.ReadFile(r.files, file)
		}
		text, _ := document.Decode(file, data) // renderFile reports what is wrong with the text
		switch {
		case err != nil:
			r.fail(unreadableProblem(name, err))
		case isJsonnet(name):
			r.fail(problemAt(name, 0, "Jsonnet is not rendered; leave this Application to Argo CD, "+
				"with the annotation gitops-ops.dev/expand: disabled"))
		case !bytes.Contains(text, []byte(skipMarker)) && !r.hasTooManyObjects():
			r.renderAsPart(PartKey{Kind: plainFile, Path: file}, (*renderer).renderFile)
		}
	}
}

func isJsonnet(name string) bool { return path.Ext(name) == ".jsonnet" }

// listDirectory returns the files of a folder that Argo CD would read.
func listDirectory(files fs.FS, dir string, options v1alpha1.DirectoryOptions) (names []string, err error) {
	include, err := glob.Compile(options.Include)
	if err != nil {
		return nil, fmt.Errorf("directory.include is no pattern: %w", err)
	}
	exclude, err := glob.Compile(options.Exclude)
	if err != nil {
		return nil, fmt.Errorf("directory.exclude is no pattern: %w", err)
	}
	err = fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		}
		if entry.IsDir() && (!options.Recurse || entry.Name() == ".git") {
			return fs.SkipDir
		}
		relative := strings.TrimPrefix(name, dir+"/")
		isChosen := (options.Include == "" || include.Match(relative)) && (options.Exclude == "" || !exclude.Match(relative))
		hasManifests := slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))
		if !entry.IsDir() && isChosen && hasManifests && !strings.HasPrefix(entry.Name(), overridesPrefix) {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// FindJsonnet returns a file of Jsonnet that Argo CD would evaluate for a source in these files, or "".
func FindJsonnet(files fs.FS, source v1alpha1.ApplicationSource) string {
	dir, err := resolveRoot(files, source.Path)
	if err != nil || typeOfSource(files, dir, source) != directorySource {
		return ""
	}
	names, _ := listDirectory(files, dir, source.Directory) // the source's own render reports an error
	if i := slices.IndexFunc(names, isJsonnet); i >= 0 {
		return names[i]
	}
	return ""
}
