package render

import (
	"io/fs"
	"path"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/textfile"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// applyHelmSettings gives the root chart the Sync's release name and values. It reports whether all could be read.
func (r *renderer) applyHelmSettings(request *helm.Request) bool {
	var problems object.Problems
	request.Release = r.Helm.ReleaseName
	for _, name := range r.Helm.ValuesFiles {
		file, values, fileProblems := r.readValuesFile(request.Dir, name)
		request.Values = append(request.Values, values)
		request.ValuesFiles = append(request.ValuesFiles, file)
		problems = append(problems, fileProblems...)
	}
	inline, inlineProblems := r.parseValues(specFile, []byte(r.Helm.Values))
	request.Values = append(request.Values, inline)
	problems = append(problems, inlineProblems...)
	r.fail(problems...)
	return len(problems) == 0
}

// readValuesFile reads a values file whose name is relative to the chart's folder. file is its path in the repository.
func (r *renderer) readValuesFile(chartDir, name string) (file string, values map[string]any, _ object.Problems) {
	const hint = "; a values file is named relative to the chart's folder"
	written := path.Join(chartDir, name)
	if path.IsAbs(name) {
		return "", nil, object.Problems{problemAt(specFile, 0, name+" is an absolute path"+hint)}
	}
	if !fs.ValidPath(written) {
		return "", nil, object.Problems{problemAt(specFile, 0, name+" is outside the repository"+hint)}
	}
	file, _, err := Resolve(r.files, written)
	if err != nil {
		return "", nil, object.Problems{problemAt(written, 0, "cannot be read: "+errorCause(err)+hint)}
	}
	data, err := r.readFile(file)
	if err != nil {
		return "", nil, object.Problems{unreadableProblem(file, err)}
	}
	r.recordUsedFile(file, data)
	if textfile.IsBlank(data) {
		r.recordEmpty(file, object.IsEmpty, chartDir)
	}
	values, problems := r.parseValues(file, data)
	return file, values, problems
}
