package render

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
)

// entry is a file or folder of the repository.
type entry struct {
	// walked is the path by which the entry was reached. .sourceignore is matched against it.
	walked string
	// resolved is the path with its links followed. Positions show it.
	resolved string
	isDir    bool
}

func (e entry) name() string { return path.Base(e.walked) }

// renderRoot loads the ignore rules of the folders above dir, and then renders dir.
func (r *renderer) renderRoot(dir, resolved string) {
	var rules ignoreRules
	above := "."
	for _, segment := range segments(dir) {
		dirEntries, _ := cueload.ListFiles(r.files, above) // loadIgnoreRules reports an unreadable folder
		r.refuseMisnamedIgnoreFile(above, dirEntries)
		rules = r.loadIgnoreRules(above, rules)
		above = path.Join(above, segment)
	}
	if rules.match(dir, true) {
		r.fail(problemAt(dir, 0, "the folder to render is named by "+ignoreFile))
		return
	}
	r.renderFolder(entry{walked: dir, resolved: resolved, isDir: true}, rules)
}

// renderFolder renders a folder as a kustomization, as a chart, or else entry by entry.
func (r *renderer) renderFolder(folder entry, rules ignoreRules) {
	if r.visited[folder.resolved] {
		return
	}
	r.visited[folder.resolved] = true
	dirEntries, err := fs.ReadDir(r.files, folder.resolved)
	if err != nil {
		r.fail(unreadableProblem(folder.walked, err))
		return
	}
	r.refuseMisnamedIgnoreFile(folder.resolved, dirEntries)
	rules = r.loadIgnoreRules(folder.walked, rules)
	// As in Flux, these hide only files, so that a later pattern can bring back a file in a hidden folder.
	fileRules := parseIgnoreRules(r.SourceIgnore, ".")
	dirEntries = slices.DeleteFunc(slices.Clone(dirEntries), func(e fs.DirEntry) bool {
		name := path.Join(folder.walked, e.Name())
		isIgnored := rules.match(name, e.IsDir()) || (!e.IsDir() && fileRules.match(name, false))
		return strings.HasPrefix(e.Name(), ".") || e.Name() == "cue.mod" || isIgnored
	})
	hasFile := func(names ...string) bool {
		return slices.ContainsFunc(dirEntries, func(e fs.DirEntry) bool {
			return !e.IsDir() && slices.Contains(names, e.Name())
		})
	}
	isKustomization := hasFile(konfig.RecognizedKustomizationFileNames()...)
	isChart := hasFile("Chart.yaml") && !isKustomization
	if folder.resolved == r.root && r.Helm != nil && !isChart {
		r.fail(problemAt(folder.walked, 0, "spec.helm and --values need a folder with a Chart.yaml, and no kustomization"))
		return
	}
	if folder.resolved == r.root && r.Kustomizes() && !isKustomization {
		r.pending = &[]pendingObject{}
		defer r.applySettingsToPending()
	}
	objectsBefore := len(r.objects)
	if !isKustomization && r.refuseMisnamed(folder.resolved, dirEntries) {
		return
	}
	switch {
	case isKustomization:
		r.composeKustomization(folder.resolved)
	case isChart:
		r.renderAsPart(PartKey{Kind: chartFolder, Path: folder.resolved}, (*renderer).renderChart)
	default:
		r.renderEntries(folder, dirEntries, rules)
	}
	if folder.resolved != r.root && len(r.objects) > objectsBefore {
		r.warnAboutSubfolderPolicy(folder.resolved, dirEntries)
	}
}

func (r *renderer) renderEntries(folder entry, dirEntries []fs.DirEntry, rules ignoreRules) {
	var cueFiles []string
	var others []entry
	for _, each := range dirEntries {
		e, usable := r.resolveEntry(folder, each, rules)
		if !usable {
			continue
		}
		if !e.isDir && cueload.IsSource(e.name()) {
			cueFiles = append(cueFiles, path.Join(folder.resolved, e.name()))
		} else {
			others = append(others, e)
		}
	}
	r.renderCUE(folder.resolved, cueFiles) // before the folders that may inherit from it
	for _, e := range others {
		if r.hasTooManyObjects() {
			return
		}
		if e.isDir {
			r.renderFolder(e, rules)
		} else if isManifestFile(e.name()) && !r.visited[e.resolved] {
			r.visited[e.resolved] = true
			r.renderAsPart(PartKey{Kind: plainFile, Path: e.resolved}, (*renderer).renderFile)
		}
	}
}

var fileExtension = regexp.MustCompile(`\.[A-Za-z]{2,4}$`)

// resolveEntry follows an entry that is a link. usable is false if the link is broken or ignored.
// A link that is broken or leaves the repository is an error. It is only a warning if its name shows another type of
// file, such as notes.md.
func (r *renderer) resolveEntry(folder entry, dirEntry fs.DirEntry, rules ignoreRules) (e entry, usable bool) {
	name := dirEntry.Name()
	e = entry{walked: path.Join(folder.walked, name), resolved: path.Join(folder.resolved, name), isDir: dirEntry.IsDir()}
	if dirEntry.Type()&fs.ModeSymlink == 0 {
		return e, true
	}
	resolved, info, err := Resolve(r.files, e.resolved)
	if err == nil {
		e.resolved, e.isDir = resolved, info.IsDir()
		return e, !rules.match(e.walked, e.isDir)
	}
	if rules.match(e.walked, true) {
		return e, false
	}
	// Only its name shows whether a broken link stood for objects.
	mayHoldObjects := isManifestFile(name) || cueload.IsSource(name) || !fileExtension.MatchString(name)
	problem := problemAt(e.resolved, 0, "the link cannot be followed: "+errorCause(err))
	if mayHoldObjects {
		r.fail(problem)
	} else {
		r.warn(problem)
	}
	return e, false
}

func isManifestFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}
