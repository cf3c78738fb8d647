package render

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"

	jsonpatch "github.com/evanphx/json-patch/v5"
	strictjson "sigs.k8s.io/json"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// overridesPrefix begins the names of the files in which tools such as Argo CD's Image Updater change a source.
const overridesPrefix = ".argocd-source"

// withOverrides merges those files of a folder into the options of its source.
func withOverrides(files fs.FS, dir, application string, source v1alpha1.ApplicationSource) (v1alpha1.ApplicationSource, error) {
	for _, name := range []string{overridesPrefix + ".yaml", overridesPrefix + "-" + application + ".yaml"} {
		file := path.Join(dir, name)
		data, err := fs.ReadFile(files, file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return source, object.Problems{unreadableProblem(file, err)}
		}
		documents, problems := document.Parse(file, data)
		if len(problems) > 0 {
			return source, problems
		}
		for _, root := range documents {
			source, err = mergeOptions(source, object.Map(document.Value(root)))
			if err != nil {
				return source, object.Problems{problemAt(file, root.Line, "it does not fit the source: "+err.Error())}
			}
		}
	}
	return source, nil
}

// mergeOptions leaves the source's address as it is, as Argo CD does.
func mergeOptions(source v1alpha1.ApplicationSource, overrides map[string]any) (v1alpha1.ApplicationSource, error) {
	original, _ := json.Marshal(source) // both hold only plain data
	patch, _ := json.Marshal(overrides)
	text, err := jsonpatch.MergePatch(original, patch)
	if err != nil {
		return source, err
	}
	var merged v1alpha1.ApplicationSource
	unknown, err := strictjson.UnmarshalStrict(text, &merged, strictjson.DisallowUnknownFields)
	source.Directory, source.Helm, source.Kustomize = merged.Directory, merged.Helm, merged.Kustomize
	return source, errors.Join(append(unknown, err)...)
}
