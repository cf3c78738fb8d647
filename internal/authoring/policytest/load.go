package policytest

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/policy"
	"github.com/gitops-ops/gitops-ops/internal/revision"
	"github.com/gitops-ops/gitops-ops/policies"
)

const (
	fileSuffix = "_test.cue"
	casesField = "tests"
)

// Folder is a folder that may hold test cases.
type Folder struct {
	Files fs.FS
	Dir   string
	// Label is the folder under which positions show Files.
	Label string
}

func (f Folder) testFiles() (paths []string) {
	entries, _ := fs.ReadDir(f.Files, f.Dir) // a folder that cannot be read has none
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && strings.HasSuffix(name, fileSuffix) && !strings.HasPrefix(name, ".") {
			paths = append(paths, path.Join(f.Dir, name))
		}
	}
	return paths
}

// caseFiles returns the test files of package policy.
// It skips the test files of other packages, but reports those that look meant for the policy.
func (f Folder) caseFiles() (paths []string, problems object.Problems) {
	for _, name := range f.testFiles() {
		file, err := cueload.Parse(cueload.Request{Files: f.Files, Label: f.Label}, name)
		switch {
		case err != nil:
			problems = append(problems, revision.Problems(err)...)
		case file.PackageName() == "policy":
			paths = append(paths, name)
			problems = append(problems, checkTopLevelFields(file.Decls)...)
		case !f.hasPackage(file.PackageName()) || file.PackageName() == "":
			problems = append(problems, checkIgnoredCases(file.Decls)...)
		}
	}
	return paths, problems
}

func (f Folder) hasPackage(name string) bool { return len(cueload.Packages(f.Files, f.Dir)[name]) > 0 }

// checkIgnoredCases reports the field `tests` in a file that is not of package policy.
func checkIgnoredCases(declarations []ast.Decl) (problems object.Problems) {
	for _, field := range regularFields(declarations) {
		if label, _, _ := ast.LabelName(field.Label); label == casesField {
			problems = append(problems, object.Problem{
				Position: cueload.Position(field.Pos()),
				Message:  `these cases would be ignored; begin the file with "package policy"`,
			})
		}
	}
	return problems
}

func (f Folder) hasCases() bool {
	paths, problems := f.caseFiles()
	return len(paths)+len(problems) > 0
}

// checkTopLevelFields reports each field other than `tests`, such as a misspelling or rules that no sync would load.
func checkTopLevelFields(declarations []ast.Decl) (problems object.Problems) {
	for _, field := range regularFields(declarations) {
		if label, _, _ := ast.LabelName(field.Label); label != casesField {
			problems = append(problems, object.Problem{
				Position: cueload.Position(field.Pos()),
				Message:  "a file of cases may set only tests; a helper's name begins with _ or #",
			})
		}
	}
	return problems
}

// regularFields returns the fields that are not helpers, including those inside an `if`, a `for` or bare braces.
func regularFields(declarations []ast.Decl) (fields []*ast.Field) {
	for _, declaration := range declarations {
		var inner ast.Expr
		switch declaration := declaration.(type) {
		case *ast.Field:
			name, isIdent, _ := ast.LabelName(declaration.Label)
			isHelper := isIdent && strings.ContainsAny(name[:1], "_#")
			if !isHelper {
				fields = append(fields, declaration)
			}
		case *ast.Comprehension:
			inner = declaration.Value
		case *ast.EmbedDecl:
			inner = declaration.Expr
		}
		if body, isStruct := inner.(*ast.StructLit); isStruct {
			fields = append(fields, regularFields(body.Elts)...)
		}
	}
	return fields
}

// Read returns a folder's cases, in the order of their positions. A case can use the helpers of the policy in its
// folder and the folders above. The error is an object.Problems that lists everything wrong.
// A case can also use imports, comprehensions, and the helpers of the other cases in its folder.
func Read(from Folder) ([]Case, error) {
	paths, problems := from.caseFiles()
	if len(problems) > 0 {
		return nil, problems
	}
	paths = slices.Concat(policy.PackageFiles(from.Files, from.Dir), paths)
	request := cueload.Request{Files: from.Files, Paths: paths, Label: from.Label, Library: policies.Files}
	source, err := cueload.Load(request)
	if err != nil {
		return nil, err
	}
	context := cuecontext.New()
	schema, err := cueload.Build(context, cueload.Request{Files: policies.Files, Paths: []string{"schema/cases.cue"}})
	if err != nil {
		return nil, err
	}
	caseSchema := policy.SchemaOf(schema.LookupPath(cue.MakePath(cue.Def("#Case"))))
	r := &reader{schema: caseSchema, toProblems: cueload.Problems}
	if source.NamesSecret {
		r.toProblems = cueload.RedactedProblems
	}
	cases := r.readCases(context.BuildInstance(source.Instance))
	if len(r.problems) > 0 {
		slices.SortStableFunc(r.problems, func(a, b object.Problem) int {
			return comparePositions(a.Position, b.Position)
		})
		return nil, r.problems
	}
	slices.SortStableFunc(cases, func(a, b Case) int { return comparePositions(a.Position, b.Position) })
	return cases, nil
}

func comparePositions(a, b object.Position) int {
	return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}
