// Package render turns a folder of a repository into Kubernetes objects.
// In go the repository's files, a Sync's settings, and a Resolver for what is not in the repository. The folder may
// hold plain manifests, CUE, kustomizations and Helm charts. Out come the objects, each with its file and line, or a
// list of problems.
package render

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"

	"github.com/gitops-ops/gitops-ops/internal/model/limit"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// ErrNoDirectory says that the folder to render does not exist, which is not the same as being empty.
var ErrNoDirectory = errors.New("no such directory in the repository")

// Result is the output of a render. If Options.Reuse was set, it is incomplete until Assemble is called.
type Result struct {
	renderdata.Output
	// Assembly is set if Options.Reuse was set. Assemble clears it.
	Assembly *Assembly
}

// Render renders dir with the default options.
func Render(files fs.FS, dir string) (Result, error) { return Options{}.Render(files, dir) }

// Render returns the objects of dir, which is a slash-separated path in files.
// If the folder's content is invalid, it returns no objects, and all the problems together as object.Problems.
func (o Options) Render(files fs.FS, dir string) (Result, error) {
	dir = path.Clean(dir)
	root, err := resolveRoot(files, dir)
	if err != nil {
		return Result{}, err
	}
	if o.Resolver == nil {
		o.Resolver = NoResolver{}
	}
	if o.Application != nil && o.source == nil {
		return o.renderApplication(files, root)
	}
	job := renderJob{options: o, files: files, dir: dir, root: root, charts: map[chartCacheKey]renderedChart{}}
	reused := o.Reuse.byKey()
	r := job.renderVariant(0, reused)
	// Only the volatile parts need to be rendered again. The others are the same in every variant.
	maps.DeleteFunc(r.parts, func(_ PartKey, part *Part) bool { return part.Volatile })
	result := Result{Output: renderdata.Output{
		Objects:    r.objects,
		Warnings:   r.warnings,
		Releases:   r.releases,
		Unknown:    r.unknownVariables,
		EmptyFiles: r.emptyFiles,
		Used:       r.sortedUsed(),
		Handling:   o.Handling,
	}}
	others := job.renderOtherVariants(r)
	r.fail(findRandomFields(&result, r.randomValues, others)...)
	if len(r.problems) == 0 && len(result.RandomFields) > 0 && !r.lacksSteady {
		findInputs(result.RandomFields, job.renderVariant(steadyVariant, r.parts).objects, len(r.objects))
	}
	if len(r.problems) > 0 {
		return Result{Output: renderdata.Output{Warnings: r.warnings}}, r.problems
	}
	if o.Reuse != nil {
		r.disassemble(&result, reused)
	}
	return result, nil
}

// resolveRoot follows the links in dir, and checks that it is a folder.
func resolveRoot(files fs.FS, dir string) (string, error) {
	resolved, info, err := Resolve(files, dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w", dir, ErrNoDirectory)
	case err != nil:
		return "", object.Problems{unreadableProblem(dir, err)}
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file: %w", dir, ErrNoDirectory)
	}
	return resolved, nil
}

// renderJob holds what all the variants and passes of one call to Render share.
type renderJob struct {
	options Options
	files   fs.FS
	// dir is the folder as the caller named it, and root is the same folder with its links resolved.
	dir, root string
	charts    map[chartCacheKey]renderedChart
}

// steadyVariant is the variant in which chance and the clock give constants.
const steadyVariant = -1

// renderVariant renders the whole folder once. It takes the parts in earlier as they are.
func (j renderJob) renderVariant(number int, earlier map[PartKey]*Part) *renderer {
	r := runPasses(func(p pass) *renderer {
		r := &renderer{
			Options:       j.options,
			pass:          p,
			files:         j.files,
			root:          j.root,
			variant:       number,
			charts:        j.charts,
			visited:       map[string]bool{},
			reported:      map[object.Problem]bool{},
			variableSites: variableSites{},
			earlier:       earlier,
			parts:         map[PartKey]*Part{},
			placements:    map[int]partMember{},
			composed:      map[*listing]int{},
		}
		switch {
		case r.Release != nil:
			r.renderRelease()
		case r.source != nil:
			r.renderSource()
		default:
			r.renderRoot(j.dir, j.root)
		}
		return r
	})
	if r.hasTooManyObjects() {
		tooMany := limit.Objects.Exceeded("it renders more than %s objects")
		r.objects = nil
		r.problems = object.Problems{problemAt(j.dir, 0, tooMany.Error())}
	}
	if r.source == nil { // an Application may repeat an object
		r.fail(Duplicates(r.objects, object.IDs(r.objects))...)
	}
	return r
}

// renderOtherVariants renders the folder again, as often as the chart with the most variants needs.
func (j renderJob) renderOtherVariants(first *renderer) []variant {
	var others []variant
	for _, rendering := range j.charts {
		for len(first.problems) == 0 && len(others) < len(rendering.Variants) {
			other := j.renderVariant(len(others)+1, first.parts)
			others = append(others, variant{other.objects, other.randomValues})
		}
	}
	return others
}

// Duplicates reports each object that has the identity of an earlier one, with both positions.
func Duplicates(objects []object.Object, ids []object.ID) object.Problems {
	var problems object.Problems
	positions := make(map[object.ID]object.Position, len(objects))
	for i, o := range objects {
		id := ids[i]
		if first, found := positions[id]; found {
			problems = append(problems, duplicateProblem(id, o.Position, first))
		} else {
			positions[id] = o.Position
		}
	}
	return problems
}

func duplicateProblem(id object.ID, position, first object.Position) object.Problem {
	message := fmt.Sprintf("duplicate object %s, first defined at %s", id, first)
	if first == position {
		message = fmt.Sprintf("duplicate object %s: this definition is rendered twice", id)
	}
	return object.Problem{Position: position, Message: message}
}
