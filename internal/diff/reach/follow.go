package reach

import (
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Target is a folder or file that a wrapper points to, with the files that it leads to.
type Target struct {
	Wrapper object.ID
	Path    string
	Files   Files
}

// Repository is the revision in which wrappers are followed.
type Repository struct {
	Files fs.FS
	// MayHaveURL reports whether a URL could be this repository's.
	MayHaveURL func(url string) bool
	// Rendered is the folder that the given objects come from. It is not searched for wrappers again.
	Rendered string
}

// FindTargets returns what the wrappers among the objects point to, and what the wrappers there point to in turn.
//
// A URL does not show whether a repository is a mirror or a fork of this one. So a path that exists here counts,
// whatever its source. Every repository has a root, so the root counts only if its source may be this repository.
func (r Repository) FindTargets(objects []object.Object) []Target {
	f := &follower{
		Repository: r,
		seen:       map[string]bool{},
		traced:     map[string]Files{},
		searched:   map[string]bool{},
	}
	f.collect(objects)
	for len(f.queue)+len(f.rootQueue) > 0 {
		// References to the root come last, since the object that declares their source
		// may lie behind another wrapper.
		var next reference
		if len(f.queue) > 0 {
			next, f.queue = f.queue[0], f.queue[1:]
		} else {
			next, f.rootQueue = f.rootQueue[0], f.rootQueue[1:]
		}
		f.follow(next)
	}
	return f.targets
}

// follower holds the state of one FindTargets.
type follower struct {
	Repository
	queue, rootQueue []reference
	sources          []object.Object
	targets          []Target
	// seen holds the wrappers that were queued, by their content.
	seen map[string]bool
	// searched holds the folders that were searched for more wrappers.
	searched map[string]bool
	traced   map[string]Files
}

// reference is one place where a wrapper names a folder.
type reference struct {
	pointer
	wrapper object.Object
	kind    wrapperKind
	// fields is the wrapper's struct at pointer.At.
	fields any
	// folder is a glob pattern, or "" if the wrapper names no folder here.
	folder string
}

// collect queues the wrappers among the objects, and remembers the sources.
func (f *follower) collect(objects []object.Object) {
	for _, o := range objects {
		id := o.ID()
		if id.Group == table().SourceGroup {
			f.sources = append(f.sources, o)
		}
		kind, isWrapper := table().Wrappers[id.GroupKind().String()]
		if !isWrapper {
			continue
		}
		wasSeen := f.markSeen(o)
		if wasSeen {
			continue
		}
		for _, pointer := range kind.Pointers {
			for _, fields := range pointer.At.Values(o.Content) {
				f.enqueue(reference{pointer: pointer, wrapper: o, kind: kind, fields: fields})
			}
		}
		for _, pattern := range textsAt(o.Content, kind.GeneratorFiles...) {
			f.addMatches(id, fromRoot(pattern))
		}
		for _, field := range kind.Embeds {
			for _, embedded := range field.Values(o.Content) {
				f.collect([]object.Object{{Content: object.Map(embedded)}})
			}
		}
	}
}

// markSeen records a wrapper, and reports whether one with the same content was recorded before.
func (f *follower) markSeen(wrapper object.Object) bool {
	content, _ := json.Marshal(wrapper.Content) // an object holds only JSON values
	seen := f.seen[string(content)]
	f.seen[string(content)] = true
	return seen
}

func (f *follower) enqueue(ref reference) {
	if table().Sources[ref.sourceRef("kind")].ChartsOnly {
		return
	}
	for _, folder := range ref.folders() {
		ref.folder = folder
		if mayBeRoot(folder) {
			f.rootQueue = append(f.rootQueue, ref)
		} else {
			f.queue = append(f.queue, ref)
		}
	}
}

func (ref reference) sourceRef(field string) string {
	if len(ref.SourceRef) == 0 {
		return ""
	}
	for _, source := range ref.SourceRef.Values(ref.fields) {
		return object.String(source, field)
	}
	return ""
}

// folders returns the patterns of the folders that the reference names, or a single "" if it names none.
func (ref reference) folders() (patterns []string) {
	written := textsAt(ref.fields, ref.Folder)
	if len(written) == 0 && ref.RootByDefault {
		return []string{"."}
	}
	if len(written) == 0 {
		return []string{""}
	}
	generated := textsAt(ref.wrapper.Content, ref.kind.GeneratorFolders...)
	for _, file := range textsAt(ref.wrapper.Content, ref.kind.GeneratorFiles...) {
		generated = append(generated, path.Dir(file))
	}
	for _, folder := range written {
		if len(generated) == 0 || !table().FolderVariable.MatchString(folder) {
			patterns = append(patterns, fromRoot(folder))
			continue
		}
		for _, each := range generated {
			patterns = append(patterns, fromRoot(table().FolderVariable.ReplaceAllLiteralString(folder, each)))
		}
	}
	return patterns
}

// follow adds the targets of one reference, and queues the wrappers that they hold.
func (f *follower) follow(ref reference) {
	if mayBeRoot(ref.folder) && !f.mayReadThisRepository(ref) {
		return
	}
	id := ref.wrapper.ID()
	folders := matchFolders(f.Files, ref.folder)
	for _, folder := range folders {
		f.addTarget(id, folder)
		f.addSettingsFiles(ref, folder)
		f.searchFolder(ref, folder)
	}
	for _, written := range textsAt(ref.fields, ref.FromFolder...) {
		if table().RootPrefix.MatchString(written) {
			f.addMatches(id, fromRoot(written))
			continue
		}
		for _, folder := range folders {
			f.addMatches(id, asPattern(path.Join(folder, written)))
		}
	}
	for _, written := range textsAt(ref.fields, ref.FromRoot...) {
		for _, match := range f.addMatches(id, fromRoot(written)) {
			f.searchFolder(ref, match)
		}
	}
}

func (f *follower) mayReadThisRepository(ref reference) bool {
	urls := textsAt(ref.fields, ref.URL)
	if kind := ref.sourceRef("kind"); kind != "" {
		urlField := table().Sources[kind].URL
		if len(urlField) == 0 {
			return false
		}
		for _, source := range f.sources {
			if id := source.ID(); id.Kind == kind && id.Name == ref.sourceRef("name") {
				urls = append(urls, textsAt(source.Content, urlField)...)
			}
		}
	}
	// A source that git does not declare is the one that the cluster was bootstrapped with.
	return len(urls) == 0 || slices.ContainsFunc(urls, func(url string) bool {
		return table().Variable.MatchString(url) || f.MayHaveURL(url)
	})
}

func (f *follower) addTarget(wrapper object.ID, name string) {
	if f.traced[name] == nil {
		f.traced[name] = Trace(f.Files, name)
	}
	f.targets = append(f.targets, Target{Wrapper: wrapper, Path: name, Files: f.traced[name]})
}

func (f *follower) addMatches(wrapper object.ID, pattern string) []string {
	matches := match(f.Files, pattern)
	for _, name := range matches {
		f.addTarget(wrapper, name)
	}
	return matches
}

// addSettingsFiles adds the files, such as .sourceignore, that the wrapper's controller reads in a folder or above it.
func (f *follower) addSettingsFiles(ref reference, folder string) {
	for dir := folder; ; dir = path.Dir(dir) {
		for _, name := range ref.kind.SettingsFiles {
			f.addMatches(ref.wrapper.ID(), path.Join(dir, name))
		}
		if dir == "." {
			return
		}
	}
}

// asPattern turns a path into a glob pattern, in which each variable matches any name.
// A variable that an outer wrapper's postBuild.substitute sets has been replaced by then.
func asPattern(written string) string {
	const wildcard = "?*" // so that two variables side by side do not make a **
	return path.Clean(table().Variable.ReplaceAllLiteralString(written, wildcard))
}

// fromRoot is asPattern for a path that starts at the repository's root.
func fromRoot(written string) string {
	return asPattern(table().RootPrefix.ReplaceAllLiteralString(written, ""))
}

func mayBeRoot(pattern string) bool {
	return pattern == "." || strings.HasPrefix(pattern, "*") || strings.HasPrefix(pattern, "?")
}

// folderBefore returns the folder that holds the part of a pattern that begins at an index.
func folderBefore(pattern string, index int) string { return path.Dir(pattern[:index] + "x") }

// match returns the files and folders that a pattern matches. A ** stands for the whole folder that it is in.
func match(files fs.FS, pattern string) []string {
	if index := strings.Index(pattern, "**"); index >= 0 {
		pattern = folderBefore(pattern, index)
	}
	if !fs.ValidPath(pattern) {
		return nil
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}
	}
	matches, _ := fs.Glob(files, pattern) // a bad pattern matches nothing
	return slices.DeleteFunc(matches, func(name string) bool { return isHidden(name) && !isHidden(pattern) })
}

// matchFolders is match for a pattern that stands for folders. A variable may hold slashes.
// So if nothing matches, the result is the folder above the first variable.
func matchFolders(files fs.FS, pattern string) []string {
	matches := match(files, pattern)
	index := strings.IndexAny(pattern, "*?[")
	if index < 0 {
		return matches
	}
	matches = slices.DeleteFunc(matches, func(name string) bool {
		info, err := fs.Stat(files, name)
		return err != nil || !info.IsDir()
	})
	if len(matches) == 0 {
		return match(files, folderBefore(pattern, index))
	}
	return matches
}
