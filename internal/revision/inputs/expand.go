package inputs

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// expansion replaces the HelmReleases, Kustomizations and Applications of one render by what they stand for.
type expansion struct {
	*resolver
	read    revision.Reader
	request revision.Request
	parent  *flux.Parent

	// folder is the render of the sync's own folder. Its objects are shared with a cache, and must not be changed.
	folder renderdata.Output
	// byID holds those objects that wrappers can name, each in its namespace.
	byID map[object.ID]object.Object
	// wrappers are the ones to expand, in the order of the render.
	wrappers []object.Object
	sources  flux.Sources
	// undeclared marks the sources that are the root's own. written caches the sources in the repository's files.
	undeclared map[object.ID]bool
	written    []object.Object
	// dependsOn holds the dependencies of each HelmRelease.
	dependsOn map[object.ID][]object.ID

	// omitted marks, by their indexes in folder, the objects of Argo CD that are not applied.
	omitted map[int]bool
	// projects caches the AppProjects that have been looked for.
	projects map[object.ID]object.Object

	result   renderdata.Expanded
	added    []renderdata.Output
	warnings object.Problems
	problems object.Problems
}

// expand returns a render with its wrappers expanded. An object.Problems says that git is wrong.
func (r *resolver) expand(read revision.Reader, request revision.Request, rendered revision.Rendered) (revision.Rendered, error) {
	e := r.newExpansion(read, request, rendered.Output)
	own, err := e.expandKustomizations()
	if err != nil {
		return revision.Rendered{}, err
	}
	if own != nil && request.Extra == "" && len(e.problems) == 0 {
		isNew, err := r.takeSettingsOf(*own)
		if err != nil {
			return revision.Rendered{}, err
		}
		if isNew {
			return r.expandAgain(read, request)
		}
	}
	ownApplication, err := e.expandApplications()
	if err != nil {
		return revision.Rendered{}, err
	}
	if ownApplication != nil && r.Application == nil && len(e.problems) == 0 {
		r.Application = ownApplication.Application
		r.Handling.Ignore = unlessEmpty(r.Handling.Ignore, ownApplication.Ignore)
		return r.expandAgain(read, request)
	}
	if err := e.expandReleases(); err != nil {
		return revision.Rendered{}, err
	}
	if len(e.problems) > 0 {
		return revision.Rendered{}, e.problems
	}
	rendered.Output, err = e.assemble()
	return rendered, err
}

func (r *resolver) newExpansion(read revision.Reader, request revision.Request, folder renderdata.Output) *expansion {
	e := &expansion{
		resolver:   r,
		read:       read,
		request:    request,
		folder:     folder,
		byID:       map[object.ID]object.Object{},
		sources:    flux.Sources{},
		omitted:    map[int]bool{},
		projects:   map[object.ID]object.Object{},
		undeclared: map[object.ID]bool{},
		dependsOn:  map[object.ID][]object.ID{},
		parent: &flux.Parent{
			Expansion:    *r.Expansion,
			From:         r.ExpandedFrom,
			Path:         request.Path,
			SourceIgnore: r.SourceIgnore,
			IsUnverified: r.env.IsUnverified,
			Follows:      r.env.Follows,
		},
	}
	for _, o := range folder.Objects {
		id := o.ID()
		isValues := id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret")
		if !isValues && !kinds.IsOfFlux(id) && !flux.IsSource(id) {
			continue
		}
		o = inNamespace(o)
		e.byID[o.ID()] = o
		switch {
		case e.isExpanded(o):
			e.wrappers = append(e.wrappers, o)
		case flux.IsSource(id):
			e.addSource(o)
			e.result.Sources = append(e.result.Sources, o)
		}
	}
	return e
}

// inNamespace returns an object of a namespaced kind with the namespace that it would have in a cluster.
func inNamespace(o object.Object) object.Object {
	if o.ID().Namespace == "" {
		return revision.InNamespace(o, revision.DefaultNamespace)
	}
	return o
}

func (e *expansion) isExpanded(o object.Object) bool {
	return e.expandsKindOf(o.ID()) && !kinds.Marked(o.Content, kinds.NotExpanded) && !kinds.Marked(o.Content, kinds.LeaveAlone)
}

func (e *expansion) expandsKindOf(id object.ID) bool {
	switch id.GroupKind() {
	case flux.HelmRelease:
		return e.Expansion.Has(v1alpha1.HelmRelease)
	case flux.Kustomization:
		return e.Expansion.Has(v1alpha1.Kustomization)
	}
	return false
}

// readWithLines reads a wrapper. If there is something to say, it reads it again, with the line of each field.
func readWithLines[T any](e *expansion, wrapper object.Object, read func(flux.Input, flux.Sources) (T, flux.Findings)) (T, bool) {
	result, findings := read(flux.Input{Object: wrapper}, e.sources)
	if len(findings.Problems)+len(findings.Warnings) > 0 {
		sources := flux.Sources{}
		for pending := flux.References(wrapper); len(pending) > 0; pending = pending[1:] {
			source, isDeclared := e.sources[pending[0]]
			if _, isSeen := sources[pending[0]]; isDeclared && !isSeen {
				sources[pending[0]] = e.withLines(source.Object)
				pending = append(pending, flux.References(source.Object)...)
			}
		}
		_, findings = read(e.withLines(wrapper), sources)
	}
	e.warn(findings.Warnings...)
	if len(findings.Problems) > 0 {
		e.failOrWait(wrapper, findings.Problems, e.isIncomplete(wrapper))
	}
	return result, len(findings.Problems) == 0
}

func (e *expansion) withLines(o object.Object) flux.Input {
	var documents []*yaml.Node
	if data, err := fs.ReadFile(e.request.Files, o.Position.File); err == nil {
		documents, _ = document.Parse(o.Position.File, data) // for a file of CUE only the lines are lost
	}
	return flux.InputFromFile(o, documents)
}

// isIncomplete reports whether an object has values that only a cluster, or the holder of a key, can fill in.
func (e *expansion) isIncomplete(o object.Object) bool {
	hasVariable := false
	object.ReplaceScalars(o.Content, func(scalar any) any {
		hasVariable = hasVariable || strings.Contains(object.String(scalar), "${")
		return scalar
	})
	return (hasVariable && len(e.folder.Unknown) > 0) || object.HoldsCiphertext(o.Content)
}

// failOrWait reports a wrapper's problems. If some of its values were guessed, git may well be right.
func (e *expansion) failOrWait(wrapper object.Object, problems object.Problems, isGuessed bool) {
	if isGuessed {
		e.wait(wrapper, renderdata.LacksValues, "values that only the cluster has", "without them: "+problems[0].String())
		return
	}
	for _, problem := range problems {
		if !slices.Contains(e.problems, problem) {
			e.problems = append(e.problems, problem)
		}
	}
}

func (e *expansion) warn(warnings ...object.Problem) {
	for _, warning := range warnings {
		if !slices.Contains(e.warnings, warning) {
			e.warnings = append(e.warnings, warning)
		}
	}
}

// wait records that a wrapper has no objects for now. The caller may add to the result.
func (e *expansion) wait(wrapper object.Object, cause renderdata.WaitCause, waitsFor, lastSeen string) *renderdata.Wait {
	redactor := object.NewRedactor(wrapper)
	wait := renderdata.Wait{
		Wrapper:  wrapper.ID(),
		Position: wrapper.Position,
		Cause:    cause,
		WaitsFor: redactor.Redact(waitsFor),
		LastSeen: redactor.Redact(lastSeen),
		Digest:   object.Key{}.Digest(wrapper.Content),
	}
	if wait.Wrapper.GroupKind() == flux.HelmRelease {
		wait.Namespace = flux.TargetNamespace(wrapper)
	}
	if cause != renderdata.IsSuspended && cause != renderdata.NotAsked {
		e.use = Floating
	}
	e.result.Waits = append(e.result.Waits, wait)
	return &e.result.Waits[len(e.result.Waits)-1]
}

// lacking is the error of something that a wrapper needs, and that may come later.
type lacking struct {
	cause              renderdata.WaitCause
	waitsFor, lastSeen string
}

func (l lacking) Error() string { return "waits for " + l.waitsFor + ": " + l.lastSeen }

// waitIfLacking turns such an error into a wait. It returns any other.
func (e *expansion) waitIfLacking(wrapper object.Object, err error) error {
	if missing, isLacking := errors.AsType[lacking](err); isLacking {
		e.wait(wrapper, missing.cause, missing.waitsFor, missing.lastSeen)
		return nil
	}
	return err
}
