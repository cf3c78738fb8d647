package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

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
	// As in Argo CD, the case of a name does not matter. Image Updater writes forcestring.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	var merged overriddenSource
	if err := decoder.Decode(&merged); err != nil {
		return source, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	source.Directory, source.Helm, source.Kustomize = merged.Directory, merged.Helm.HelmOptions, merged.Kustomize.KustomizeOptions
	if merged.Helm.ValuesObject != nil { // it takes the place of values
		values, _ := yaml.JSONToYAML(merged.Helm.ValuesObject) // it has just been decoded
		source.Helm.Values = string(values)
	}
	return source, nil
}

// overriddenSource adds the fields that an Application may have, and that its Sync does not keep.
type overriddenSource struct {
	v1alpha1.ApplicationSource
	Helm struct {
		v1alpha1.HelmOptions
		ValuesObject                        json.RawMessage
		Version, SkipTests, PassCredentials json.RawMessage
	} `json:"helm"`
	Kustomize struct {
		v1alpha1.KustomizeOptions
		Version, ForceCommonLabels, ForceCommonAnnotations json.RawMessage
	} `json:"kustomize"`
}
