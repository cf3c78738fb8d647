package render

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// renderSourceChart adds the objects that `helm template` gives for a source.
func (r *renderer) renderSourceChart() {
	source, options := r.source, r.source.Helm
	request := helm.Request{
		Release:       cmp.Or(options.ReleaseName, r.Application.Name),
		Namespace:     cmp.Or(options.Namespace, r.Application.DefaultNamespace),
		IncludeCRDs:   !options.SkipCRDs,
		SkipSchemas:   options.SkipSchemaValidation,
		IgnoreMissing: options.IgnoreMissingValueFiles,
		Capabilities:  helm.Capabilities{KubeVersion: options.KubeVersion, APIVersions: options.APIVersions},
	}
	position := object.Position{File: path.Join(r.root, "Chart.yaml")}
	if source.Chart == "" {
		request.Files, request.Dir = r.files, r.root
	} else {
		position = object.Position{File: specFile}
		reference := renderdata.ChartReference{Repository: source.RepoURL, Name: source.Chart, Version: source.TargetRevision}
		var err error
		request.Archive, err = r.fetchChart(reference, position)
		if err != nil {
			r.fail(problemAt(specFile, 0, "the chart "+source.Chart+" cannot be fetched: "+err.Error()))
		}
	}
	r.addValueFiles(&request)
	inline, problems := r.parseValues(specFile, []byte(options.Values))
	request.Values = append(request.Values, inline)
	r.fail(problems...)
	r.addParameters(&request)
	if len(r.problems) > 0 {
		return
	}

	for _, each := range r.inflateChart(request, position, &problems) {
		r.add(object.Map(document.Value(each.node)), each.origin)
	}
	r.fail(problems...)
}

func (r *renderer) addValueFiles(request *helm.Request) {
	var listed []string
	for _, name := range r.source.Helm.ValueFiles {
		file, _ := r.locateFile(name) // the loop below reports an error
		listed = append(listed, file)
	}
	for _, name := range r.source.Helm.ValueFiles {
		pattern, err := r.locateFile(name)
		if errors.Is(err, errInArchive) {
			request.ValuesFromChart = append(request.ValuesFromChart, helm.ChartValues{Layer: len(request.Values), File: name})
			request.Values = append(request.Values, nil)
			continue
		}
		if err != nil {
			r.fail(problemAt(specFile, 0, "the values file "+name+" "+err.Error()))
			continue
		}
		files := r.findValueFiles(pattern)
		if len(files) == 0 && !request.IgnoreMissing {
			r.fail(problemAt(pattern, 0, "it is in the Application's valueFiles, and does not exist"))
		}
		for _, file := range files {
			if file != pattern && slices.Contains(listed, file) {
				continue // it has a place of its own in the order
			}
			resolved, values, problems := r.readValuesFile(".", file)
			request.Values, request.ValuesFiles = append(request.Values, values), append(request.ValuesFiles, resolved)
			r.fail(problems...)
		}
	}
}

func (r *renderer) findValueFiles(pattern string) []string {
	if strings.ContainsAny(pattern, "*?[") {
		files, _ := fs.Glob(r.files, pattern) // a broken pattern finds nothing
		return files
	}
	if _, _, err := Resolve(r.files, pattern); errors.Is(err, fs.ErrNotExist) && !errors.Is(err, object.ErrIgnored) {
		return nil
	}
	return []string{pattern}
}

// addParameters keeps Helm's order: each --set, then each --set-string, then each --set-file.
func (r *renderer) addParameters(request *helm.Request) {
	for _, kind := range []helm.ParameterKind{helm.Typed, helm.String} {
		for _, each := range r.source.Helm.Parameters {
			if each.ForceString == (kind == helm.String) {
				request.Parameters = append(request.Parameters, helm.Parameter{Name: each.Name, Value: each.Value, Kind: kind})
			}
		}
	}
	for _, each := range r.source.Helm.FileParameters {
		file, err := r.locateFile(each.Path)
		var data []byte
		if err == nil {
			file, _, err = Resolve(r.files, file)
		}
		if err == nil {
			data, err = r.readFile(file)
		}
		if err != nil {
			r.fail(problemAt(specFile, 0, "the file "+each.Path+" of the parameter "+each.Name+" cannot be read: "+errorCause(err)))
			continue
		}
		r.recordUsedFile(file, data)
		request.Parameters = append(request.Parameters, helm.Parameter{Name: each.Name, Value: string(data), Kind: helm.Literal})
	}
}

var errInArchive = errors.New("it is inside a chart from a registry")

// locateFile finds a file that a source names: relative to the chart, to its repository's root, or to $REF.
func (r *renderer) locateFile(name string) (string, error) {
	root, file := r.source.root, path.Join(r.root, name)
	first, rest, _ := strings.Cut(name, "/")
	ref, isReference := strings.CutPrefix(first, "$")
	switch {
	case isReference && r.source.roots[ref] == "":
		return "", errors.New("begins with the ref of no source")
	case isReference:
		root = r.source.roots[ref]
		file = path.Join(root, rest)
	case r.source.Chart != "":
		return "", errInArchive
	case path.IsAbs(name):
		file = path.Join(root, name)
	}
	if !fs.ValidPath(file) || (root != "." && !strings.HasPrefix(file, root+"/")) {
		return "", errors.New("is outside its repository")
	}
	return file, nil
}
