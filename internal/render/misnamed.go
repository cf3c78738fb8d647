package render

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
)

// These match common misspellings of the file names that have a meaning. Notepad adds .txt to any name.
var (
	nearlyKustomization = regexp.MustCompile(`(?i)^(kustomi[sz]ations?|kustomi[sz]e)(\.ya?ml|\.json)?(\.txt)? *$`)
	nearlyChart         = regexp.MustCompile(`(?i)^chart\.(ya?ml|json)(\.txt)? *$`)
	nearlyIgnoreFile    = regexp.MustCompile(`(?i)^\.?sourceignore(\.txt)? *$`)
)

const misnamedKustomization = "kustomize reads only the names kustomization.yaml, kustomization.yml " +
	"and Kustomization, so this kustomization would be ignored; rename it"

// refuseMisnamed records a problem for each file that would be ignored because its name is misspelled, and reports
// whether there was one. It is for a folder with no kustomization.
// The file's content decides, since a Flux Kustomization or a HelmChart may well be in a file of such a name.
// The names are kustomization.yaml, Chart.yaml and *.cue. Package helm checks the names within a chart.
func (r *renderer) refuseMisnamed(folder string, dirEntries []fs.DirEntry) bool {
	hasTemplates := slices.ContainsFunc(dirEntries, func(e fs.DirEntry) bool {
		return strings.EqualFold(e.Name(), "templates")
	})
	isChartMetadata := func(root *yaml.Node) bool {
		has := func(key string) bool { return document.Field(root, key) != nil }
		return has("name") && !has("kind") && (has("apiVersion") || hasTemplates)
	}
	found := false
	for _, each := range dirEntries {
		if each.IsDir() || each.Name() == "Chart.yaml" {
			continue
		}
		file := path.Join(folder, each.Name())
		var message string
		switch {
		case cueload.IsMisnamed(file):
			message = cueload.Misnamed(file).Message
		case nearlyKustomization.MatchString(each.Name()) && r.holdsDocument(file, mayBeKustomization):
			message = misnamedKustomization
		case nearlyChart.MatchString(each.Name()) && r.holdsDocument(file, isChartMetadata):
			message = "Helm reads only the name Chart.yaml, so this file would be ignored; rename it"
		default:
			continue
		}
		r.fail(problemAt(file, 0, message))
		found = true
	}
	return found
}

// holdsDocument reports whether a document of the file matches. An error in reading or parsing the file is reported
// later, when the file is rendered.
func (r *renderer) holdsDocument(file string, matches func(*yaml.Node) bool) bool {
	data, _ := fs.ReadFile(r.files, file)
	documents, _ := document.Parse(file, data)
	return slices.ContainsFunc(documents, matches)
}

// declaresKustomization reports whether a document says that it is kustomize's own.
func declaresKustomization(root *yaml.Node) bool {
	return strings.HasPrefix(document.Text(document.Field(root, "apiVersion")), "kustomize.config.k8s.io/")
}

// mayBeKustomization also accepts a map with no apiVersion, since a kustomization needs neither apiVersion nor kind.
func mayBeKustomization(root *yaml.Node) bool {
	if declaresKustomization(root) {
		return true
	}
	return root.Kind == yaml.MappingNode && document.Field(root, "apiVersion") == nil
}

// refuseMisnamedIgnoreFile records a problem for a misspelled .sourceignore, since the files that it lists would be
// rendered.
func (r *renderer) refuseMisnamedIgnoreFile(folder string, dirEntries []fs.DirEntry) {
	if slices.ContainsFunc(dirEntries, func(e fs.DirEntry) bool { return e.Name() == ignoreFile }) {
		return
	}
	for _, each := range dirEntries {
		if !each.IsDir() && nearlyIgnoreFile.MatchString(each.Name()) {
			r.fail(problemAt(path.Join(folder, each.Name()), 0,
				"only the name "+ignoreFile+" is read, so what this file lists would be rendered; rename it"))
		}
	}
}

// adviceForBase says what to do about a folder that a kustomization lists, and that has no kustomization.
func (s *stage) adviceForBase(folder string) string {
	dirEntries, _ := fs.ReadDir(s.files, folder) // after an error, the general advice will do
	for _, each := range dirEntries {
		if nearlyKustomization.MatchString(each.Name()) {
			return "rename " + each.Name() + " to " + konfig.DefaultKustomizationFileName()
		}
	}
	return "add one, or list its files"
}
