package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"cuelang.org/go/cue/ast"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/parser"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/textfile"
)

const packageName = "policy"

// folder is where one layer's files are.
type folder struct {
	files *recordingFS
	// label is the folder under which positions show the files.
	label string
	dirs  []string
}

func builtInFolder(files *recordingFS) folder {
	return folder{files: files, label: libraryLabel, dirs: []string{"builtin"}}
}

func platformFolder(files *recordingFS) folder {
	return folder{files: files, label: "platform", dirs: []string{"."}}
}

func repositoryFolder(files *recordingFS, syncedDir string) folder {
	return folder{files: files, dirs: dirsFromRoot(syncedDir)}
}

// dirsFromRoot returns the root, dir, and the folders between them, from the top down.
func dirsFromRoot(dir string) []string {
	dirs := []string{"."}
	dir = strings.Trim(path.Clean("/"+dir), "/")
	if dir != "" {
		for part := range strings.SplitSeq(dir, "/") {
			dirs = append(dirs, path.Join(dirs[len(dirs)-1], part))
		}
	}
	return dirs
}

// policyFiles returns the files of package policy, and a problem for each other file that looks meant for it.
// It bypasses the recordingFS, since other packages are not part of the digest.
func (f folder) policyFiles() (paths []string, problems object.Problems) {
	otherPackages := map[string][]string{}
	for _, dir := range f.dirs {
		entries, err := cueload.ListFiles(f.files.FS, dir)
		if err != nil {
			return nil, append(problems, f.unreadableProblem(dir, err))
		}
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if !cueload.IsSource(name) {
				problems = append(problems, f.checkSkippedFile(name)...)
				continue
			}
			declared, err := f.packageOf(name)
			switch {
			case err != nil:
				problems = append(problems, asProblems(err)...)
			case declared == packageName:
				paths = append(paths, name)
			case declared == "" && f.isBlank(name):
				problems = append(problems, blankFileProblem(path.Join(f.label, name)))
			default:
				otherPackages[declared] = append(otherPackages[declared], name)
			}
		}
	}
	for declared, names := range otherPackages {
		if declared != "" {
			problems = append(problems, f.checkOtherPackage(declared, names)...)
			continue
		}
		for _, name := range names {
			problems = append(problems, f.checkOtherPackage(declared, []string{name})...)
		}
	}
	return paths, problems
}

// checkSkippedFile reports policy in a file that CUE skips because of the file's name. Few authors expect that.
func (f folder) checkSkippedFile(name string) object.Problems {
	displayPath := path.Join(f.label, name)
	isHidden := cueload.IsSource(strings.TrimLeft(path.Base(name), "_"))
	if !isHidden && !cueload.IsMisnamed(name) {
		return nil
	}
	declared, _ := f.packageOf(name) // a file that has no readable package clause declares none
	switch {
	case isHidden && declared == packageName:
		message := "this policy would be ignored, since its name begins with _; rename it"
		return object.Problems{{Position: object.Position{File: displayPath}, Message: message}}
	case !isHidden && (declared == packageName || declared == ""):
		return object.Problems{cueload.Misnamed(displayPath)}
	}
	return nil
}

func (f folder) isBlank(name string) bool {
	data, err := fs.ReadFile(f.files.FS, name)
	return err == nil && textfile.IsBlank(data)
}

// blankFileProblem is the problem with a blank file in a policy folder: nothing shows which denials the file held.
func blankFileProblem(file string) object.Problem {
	return object.Problem{
		Position: object.Position{File: file},
		Message: "the file is empty, so any policy that it held is gone; " +
			"restore it, delete it, or give it a package clause",
	}
}

func (f folder) packageOf(name string) (string, error) {
	data, err := fs.ReadFile(f.files.FS, name)
	if err != nil {
		return "", object.Problems{f.unreadableProblem(name, err)}
	}
	return cueload.PackageName(path.Join(f.label, name), data)
}

// checkOtherPackage reports policy fields in the files of another package. A package that exports `objects` is exempt:
// it is rendered, and its `rules` may well be a Role's. A file that does not parse could hold anything, so that is a
// problem too.
func (f folder) checkOtherPackage(declared string, names []string) (problems object.Problems) {
	where := fmt.Sprintf("package %q", declared)
	if declared == "" {
		where = "a file with no package clause"
	}
	var misplaced object.Problems
	exportsObjects := false
	for _, name := range names {
		file, err := f.parse(name)
		if err != nil {
			problems = append(problems, asProblems(err)...)
			continue
		}
		for _, field := range declaredFields(file.Decls) {
			switch label, _ := regularLabel(field); label {
			case "objects":
				exportsObjects = true
			case "rules", "groups", "trust", "windows", "onError", "forbidWaive":
				misplaced = append(misplaced, problemAt(field.Pos(),
					"%s in %s would be ignored; begin the file with \"package %s\"", label, where, packageName))
			}
		}
	}
	if exportsObjects {
		return problems
	}
	return append(problems, misplaced...)
}

func (f folder) parse(name string) (*ast.File, error) {
	data, err := fs.ReadFile(f.files.FS, name)
	if err != nil {
		return nil, object.Problems{f.unreadableProblem(name, err)}
	}
	text, problems := textfile.Decode(path.Join(f.label, name), data)
	if problems != nil {
		return nil, problems
	}
	file, err := parser.ParseFile(path.Join(f.label, name), text)
	if err != nil {
		// The parser's own message can quote a Secret that the file renders.
		at := cueerrors.Promote(err, "").Position()
		return nil, object.Problems{problemAt(at, "not valid CUE, so it may be hiding policy")}
	}
	return file, nil
}

// declaredFields returns the fields among declarations, including those inside an `if`, a `for` or bare braces.
func declaredFields(declarations []ast.Decl) (fields []*ast.Field) {
	for _, declaration := range declarations {
		if field, isField := declaration.(*ast.Field); isField {
			fields = append(fields, field)
		}
		for _, part := range embedded(declaration) {
			if body, isStruct := part.(*ast.StructLit); isStruct {
				fields = append(fields, declaredFields(body.Elts)...)
			}
		}
	}
	return fields
}

func (f folder) unreadableProblem(name string, err error) object.Problem {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return object.Problem{
		Position: object.Position{File: path.Join(f.label, name)},
		Message:  "cannot be read: " + err.Error(),
	}
}

func asProblems(err error) object.Problems {
	if problems, ok := errors.AsType[object.Problems](err); ok {
		return problems
	}
	return object.Problems{{Message: err.Error()}}
}
