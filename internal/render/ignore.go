package render

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const ignoreFile = ".sourceignore"

// ignoreRules are the patterns in force in a folder, outermost first.
type ignoreRules []gitignore.Pattern

func (rules ignoreRules) match(name string, isDir bool) bool {
	return len(rules) > 0 && gitignore.NewMatcher(rules).Match(segments(name), isDir)
}

// loadIgnoreRules returns the rules of the parent folders together with those in dir's own ignore file.
func (r *renderer) loadIgnoreRules(dir string, above ignoreRules) ignoreRules {
	file := path.Join(dir, ignoreFile)
	data, err := fs.ReadFile(r.files, file)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			r.fail(unreadableProblem(file, err))
		}
		return above
	}
	text, problems := document.Decode(file, data)
	r.fail(problems...)
	return slices.Concat(above, parseIgnoreRules(string(text), dir))
}

func parseIgnoreRules(text, dir string) (rules ignoreRules) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			rules = append(rules, gitignore.ParsePattern(line, segments(dir)))
		}
	}
	return rules
}

func segments(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}

// IgnoredByGit returns those of the named files that a work tree hides because git ignores them. It leaves out a file
// that .sourceignore names too, since that shows that its objects are meant to be removed.
func IgnoredByGit(files fs.FS, names []string) []object.EmptyFile {
	isGitIgnored := func(name string) bool {
		_, err := fs.Stat(files, name)
		return errors.Is(err, object.ErrIgnored)
	}
	var ignored []object.EmptyFile
	for _, name := range names {
		if !isGitIgnored(name) || IsIgnored(files, name) {
			continue
		}
		// Nothing can be seen inside an ignored folder, not even whether the file is still there.
		reason := "still exists, and git ignores it"
		for folder := path.Dir(name); folder != "." && isGitIgnored(folder); folder = path.Dir(folder) {
			reason = "is in the folder " + folder + ", which git ignores"
		}
		ignored = append(ignored, object.EmptyFile{Path: name, Reason: reason})
	}
	return ignored
}

// IsIgnored reports whether a .sourceignore names a file, or a folder above it.
func IsIgnored(files fs.FS, file string) bool {
	r := &renderer{files: files, reported: map[object.Problem]bool{}} // the render reports what cannot be read
	var rules ignoreRules
	above := "."
	for _, segment := range segments(file) {
		rules = r.loadIgnoreRules(above, rules)
		above = path.Join(above, segment)
		if rules.match(above, above != file) {
			return true
		}
	}
	return false
}
