package source

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// OpenWorkTree is like OpenDirectory, but leaves out the files that git ignores. folders are those that the user has
// named. If git ignores such a folder as a whole, as with a build's output, all of it is read.
// The rules are those of .gitignore, .git/info/exclude and core.excludesFile. A tracked file is never left out.
func OpenWorkTree(root string, folders ...string) (*Directory, error) {
	directory, err := OpenDirectory(root)
	if err != nil {
		return nil, err
	}
	directory.skipsIgnored = true
	directory.namedFolders = folders
	return directory, nil
}

// WorkTree is the Config of OpenWorkTree.
type WorkTree struct{ Root, Folder string }

func (w WorkTree) Open(Environment) (Source, error) {
	directory, err := OpenWorkTree(w.Root, w.Folder)
	if err != nil {
		return nil, err
	}
	return directory, nil
}

func (w WorkTree) Key() Key { return Key{Access: w.Root, Selection: w.Folder} }

// workTree is the tree of a directory without what git ignores. It reads each .gitignore and index once.
type workTree struct {
	disk
	namedFolders []string

	mu     sync.Mutex
	scopes map[string]ignoreScope
}

// ignoreScope holds the ignore rules that apply to the entries of one folder.
type ignoreScope struct {
	// clone is nil where nothing is ignored.
	clone *clone
	rules []ignoreRule
	// excluded is set if a rule excludes the folder itself, so that only its tracked entries are kept.
	excluded bool
}

// clone is one repository in the tree: the root's, or a submodule.
type clone struct {
	folder     string
	ignoreCase bool
	// tracked holds the files of the index and their folders, relative to folder.
	tracked func() (map[string]bool, error)
}

func (c *clone) foldCase(text string) string {
	if c.ignoreCase {
		return strings.ToLower(text)
	}
	return text
}

func (w *workTree) Kind(name string) (fs.FileMode, error) {
	kind, err := w.disk.Kind(name)
	if err != nil || name == "." {
		return kind, err
	}
	return kind, w.checkIgnored(name, kind.IsDir())
}

func (w *workTree) List(name string) (kept []fs.DirEntry, err error) {
	entries, err := w.disk.List(name)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		err := w.checkIgnored(path.Join(name, entry.Name()), entry.IsDir())
		if err == nil {
			kept = append(kept, entry)
		} else if !errors.Is(err, object.ErrIgnored) {
			return nil, err
		}
	}
	return kept, nil
}

// checkIgnored returns object.ErrIgnored for what git ignores.
func (w *workTree) checkIgnored(name string, isFolder bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, ignored, err := w.scopeOf(path.Dir(name)).classify(name, isFolder)
	if ignored && !w.leadsToNamedFolder(name) {
		return object.ErrIgnored
	}
	return err
}

// classify reports on an entry of the scope's folder. It is excluded if a rule matches it or its folder, and ignored if
// it is also untracked.
func (s ignoreScope) classify(name string, isFolder bool) (excluded, ignored bool, err error) {
	if s.clone == nil {
		return false, false, nil
	}
	name = s.clone.foldCase(name)
	if !s.excluded && !excludes(s.rules, name, isFolder) {
		return false, false, nil
	}
	tracked, err := s.clone.tracked()
	if err != nil {
		return true, false, fmt.Errorf("cannot tell whether git tracks it: reading the index: %w", err)
	}
	return true, !tracked[strings.TrimPrefix(name, s.clone.foldCase(s.clone.folder)+"/")], nil
}

// leadsToNamedFolder reports whether name is a folder that the user has named, or a parent of one.
func (w *workTree) leadsToNamedFolder(name string) bool {
	return slices.ContainsFunc(w.namedFolders, func(folder string) bool {
		return strings.HasPrefix(folder+"/", name+"/")
	})
}

func (w *workTree) scopeOf(folder string) ignoreScope {
	scope, known := w.scopes[folder]
	if !known {
		scope = w.readScope(folder)
		w.scopes[folder] = scope
	}
	return scope
}

func (w *workTree) readScope(folder string) (scope ignoreScope) {
	depth := 0
	if folder != "." {
		depth = strings.Count(folder, "/") + 1
		scope = w.scopeOf(path.Dir(folder))
		excluded, ignored, _ := scope.classify(folder, true) // classifying any entry below reports the error
		if ignored {
			return ignoreScope{} // the folder is reached only because the user has named it
		}
		scope.excluded = excluded
	}
	if _, err := os.Lstat(w.path(folder + "/.git")); err == nil {
		own, common := GitDirectories(w.path(folder))
		rules, ignoreCase := readIgnoreSettings(common)
		inner := &clone{folder: folder, ignoreCase: ignoreCase}
		inner.tracked = sync.OnceValues(func() (map[string]bool, error) { return readTracked(own, inner.foldCase) })
		scope = ignoreScope{clone: inner, rules: parseIgnoreRules(inner.foldCase(rules), depth)}
	}
	if scope.clone != nil {
		// git too skips a .gitignore that is missing or is a symlink.
		content, _ := w.Read(path.Join(folder, ".gitignore"))
		scope.rules = slices.Concat(scope.rules, parseIgnoreRules(scope.clone.foldCase(string(content)), depth))
	}
	return scope
}

// readTracked returns the files in git's index, and their folders.
func readTracked(gitDir string, foldCase func(string) string) (map[string]bool, error) {
	tracked := map[string]bool{}
	// With core.splitIndex, most entries are in a shared file.
	shared, _ := fs.Glob(os.DirFS(gitDir), "sharedindex.*") // the pattern is valid
	for _, file := range append(shared, "index") {
		content, err := os.ReadFile(filepath.Join(gitDir, file))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		var decoded index.Index
		err = index.NewDecoder(bytes.NewReader(content)).Decode(&decoded)
		// These errors arise after the entries are read: from a split or sparse index, and from index.skipHash.
		hasEntries := errors.Is(err, index.ErrUnknownExtension) || errors.Is(err, index.ErrInvalidChecksum)
		if err != nil && !hasEntries {
			return nil, err
		}
		for _, entry := range decoded.Entries {
			for name := path.Clean(foldCase(entry.Name)); !tracked[name]; name = path.Dir(name) {
				tracked[name] = true
			}
		}
	}
	return tracked, nil
}
