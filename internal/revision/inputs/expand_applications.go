package inputs

import (
	"io/fs"
	"slices"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/expand/argocd"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// expandApplications adds a Sync for each Application that can be carried out, and names the others.
// own holds the settings of the one that applies the sync's own folder, if there is one.
func (e *expansion) expandApplications() (own *v1alpha1.Rendering, err error) {
	if !e.Expansion.Has(v1alpha1.Application) {
		return nil, nil
	}
	parent := &argocd.Parent{
		Expansion:         *e.Expansion,
		Application:       e.Application,
		Path:              e.request.Path,
		Git:               e.env.Git,
		ChartRepositories: e.spec.ChartRepositories,
		IsUnverified:      e.env.IsUnverified,
		Reads:             e.readsFolder,
		RendersItself:     e.rendersItself,
	}
	indexes := e.findObjectsOfArgoCD(parent)
	for _, index := range indexes {
		o := e.folder.Objects[index]
		var child *argocd.Child
		switch {
		case kinds.Marked(o.Content, kinds.NotExpanded) || kinds.Marked(o.Content, kinds.LeaveAlone):
			e.warnOfTwoOwners(parent, o)
		case o.ID().GroupKind() == kinds.AppProject:
			_, err = e.leaveToArgoCD(index)
		case o.ID().GroupKind() == kinds.ApplicationSet:
			err = e.nameAsNotExpanded(index, argocd.Note{Message: "only Argo CD runs its generators"})
		default:
			child, err = e.expandApplication(parent, index)
		}
		if err != nil {
			return nil, err
		}
		if child == nil || !child.IsParent {
			continue
		}
		if own != nil {
			message := "the Applications " + own.Application.Name + " and " + o.ID().Name + " both apply this folder, and themselves"
			e.problems = append(e.problems, object.Problem{Position: o.Position, Message: message})
		}
		own = &child.Sync.Spec.Rendering
		e.limitRoot(child.Sync.Spec)
	}
	return own, nil
}

// limitRoot gives a root the limits of its own Application. A child has them in its Sync already.
func (e *expansion) limitRoot(own v1alpha1.SyncSpec) {
	if e.spec.Application == nil {
		e.result.NeverPrune = !*own.Prune
		e.result.NeedsApproval = own.Approval == v1alpha1.Manual || own.Suspend
	}
}

// rendersItself reports whether an Application for the sync's own folder has its own manifest among its objects.
func (e *expansion) rendersItself(application *v1alpha1.ApplicationSpec) bool {
	request := e.request
	request.Settings, request.Extra = e.Settings, "as "+application.Namespace+"/"+application.Name
	request.Application = application
	rendered, err := e.read(e.ctx, request)
	if err != nil {
		return true // the root then fails with the same error, and changes nothing
	}
	return slices.ContainsFunc(rendered.Objects, func(o object.Object) bool {
		id := argocd.IDOf(o)
		return id.GroupKind() == kinds.Application && id.Name == application.Name
	})
}

// warnOfTwoOwners is for an Application that is handed back to Argo CD.
func (e *expansion) warnOfTwoOwners(parent *argocd.Parent, application object.Object) {
	id := argocd.IDOf(application)
	if e.env.Cluster != nil && e.env.Cluster.applications[id] {
		name := parent.SyncOf(application).Name
		message := id.String() + " is now left to Argo CD, and its Sync still applies the same objects; " +
			"run gitops-ops delete " + name + ", which leaves them running"
		e.warn(object.Problem{Position: application.Position, Message: message})
	}
}

// findObjectsOfArgoCD returns the indexes of those that the parent's own project allows, and declares the projects.
func (e *expansion) findObjectsOfArgoCD(parent *argocd.Parent) (indexes []int) {
	for i, o := range e.folder.Objects {
		if !kinds.IsOfArgoCD(o.ID()) {
			continue
		}
		if kinds.HookOf(o.Content).IsSkipped() {
			// Git still has it, so a Sync that stands for it must not look removed.
			e.result.Omitted = append(e.result.Omitted, parent.SyncOf(o))
			continue
		}
		if forbidden := argocd.CheckObject(parent.Limits(), argocd.IDOf(o), o.Position); len(forbidden) > 0 {
			e.problems = append(e.problems, forbidden...)
			continue
		}
		indexes = append(indexes, i)
		if o.ID().GroupKind() == kinds.AppProject {
			e.result.Sources = append(e.result.Sources, o)
		}
	}
	return indexes
}

func (e *expansion) readsFolder(url, branch, folder string) bool {
	if e.env.MayBeOf != nil {
		_, err := fs.Stat(e.request.Files, v1alpha1.CleanPath(folder))
		return err == nil && e.env.MayBeOf(url, branch)
	}
	return e.env.Follows != nil && e.env.Follows(url, branch)
}

// expandApplication returns nil if the Application has no Sync for now.
func (e *expansion) expandApplication(parent *argocd.Parent, index int) (*argocd.Child, error) {
	application := e.folder.Objects[index]
	child := parent.Expand(application)
	e.lookForJsonnet(child)
	if len(child.Obstacles)+len(child.Problems) == 0 {
		if err := e.applyProject(parent, child, application); err != nil {
			e.omit(index)
			return nil, e.waitIfLacking(inNamespaceOfArgoCD(application), err)
		}
	}
	if len(child.Obstacles) > 0 {
		return nil, e.nameAsNotExpanded(index, child.Obstacles[0])
	}

	e.omit(index)
	e.warn(e.locate(application, child.Warnings)...)
	if len(child.Problems) > 0 {
		e.failOrWait(inNamespaceOfArgoCD(application), e.locate(application, child.Problems), e.isIncomplete(application))
		return nil, nil
	}
	if e.result.Children == nil {
		e.result.Children = map[object.ID]object.ID{}
	}
	var id object.ID
	if !child.IsParent {
		sync := child.Object()
		id = sync.ID()
		e.added = append(e.added, renderdata.Output{Objects: []object.Object{sync}})
	}
	e.result.Children[id] = argocd.IDOf(application)
	return child, nil
}

// lookForJsonnet searches the folders that the child shares with its parent. Argo CD needs no setting to read Jsonnet.
func (e *expansion) lookForJsonnet(child *argocd.Child) {
	for _, source := range child.Sync.Spec.Application.Sources {
		if child.Sync.Spec.HasSource() || source.RepoURL != "" || source.Path == "" {
			continue
		}
		if file := render.FindJsonnet(e.request.Files, source); file != "" {
			child.Obstacles = append(child.Obstacles, argocd.Note{Message: "it uses Jsonnet, in " + file})
		}
	}
}

// nameAsNotExpanded refuses an Application that has a Sync already, since that Sync would go on with its old settings.
func (e *expansion) nameAsNotExpanded(index int, why argocd.Note) error {
	o := e.folder.Objects[index]
	id := argocd.IDOf(o)
	reason := object.NewRedactor(o).Redact(why.Message)
	problem := object.Problem{Position: e.withLines(o).PositionAt(why.Field), Message: id.String() + " is not expanded, since " + reason}
	if e.env.Cluster != nil && e.env.Cluster.applications[id] {
		problem.Message += ". It has a Sync already; undo the change, or hand it back with the annotation gitops-ops.dev/expand: disabled"
		e.problems = append(e.problems, problem)
		return nil
	}
	if e.result.NotExpanded == nil {
		e.result.NotExpanded = map[object.ID]string{}
	}
	e.result.NotExpanded[inNamespace(o).ID()] = reason
	isApplied, err := e.leaveToArgoCD(index)
	if isApplied {
		problem.Message += "; it is left to Argo CD"
	} else {
		problem.Message += "; nothing deploys it, as the cluster does not have Argo CD"
	}
	e.warn(problem)
	return err
}

// leaveToArgoCD omits an object whose kind the cluster does not serve, and the folder does not define.
// That holds for AppProjects too.
func (e *expansion) leaveToArgoCD(index int) (isApplied bool, err error) {
	o := e.folder.Objects[index]
	served, err := e.Capabilities()
	definesKind := func(other object.Object) bool {
		defined, _ := kinds.Defined(other)
		return kinds.Of(other.ID()).Role == kinds.Definition && defined == o.ID().GroupKind()
	}
	isServed := slices.Contains(served.APIVersions, object.String(o.Content, "apiVersion")+"/"+o.ID().Kind)
	if err != nil || !served.FromCluster || isServed || slices.ContainsFunc(e.folder.Objects, definesKind) {
		return true, err
	}
	e.omit(index)
	return false, nil
}

func inNamespaceOfArgoCD(o object.Object) object.Object {
	return revision.InNamespace(o, argocd.IDOf(o).Namespace)
}

func (e *expansion) omit(index int) {
	e.omitted[index] = true
	e.result.Omitted = append(e.result.Omitted, inNamespace(e.folder.Objects[index]).ID())
}

// locate gives each note the line of its field.
func (e *expansion) locate(application object.Object, notes []argocd.Note) (problems object.Problems) {
	if len(notes) == 0 {
		return nil
	}
	written, redactor := e.withLines(application), object.NewRedactor(application)
	for _, note := range notes {
		message := "Application/" + application.ID().Name + ": " + note.Field.String() + ": " + note.Message
		problems = append(problems, object.Problem{Position: written.PositionAt(note.Field), Message: redactor.Redact(message)})
	}
	return problems
}
