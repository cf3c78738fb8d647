package revision

import (
	"maps"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/expand/argocd"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
)

// checkProject returns a problem for each object that the project of the sync's Application does not allow.
func (r Resolved) checkProject() (problems object.Problems) {
	if r.Application == nil {
		return nil
	}
	for _, o := range r.Objects {
		id := o.ID()
		// The Application that a child stands for has been checked in its place.
		if kinds.IsOfArgoCD(r.Children[id]) || kinds.HookOf(o.Content).NeverRuns() {
			continue
		}
		found := argocd.CheckObject(r.Application.Project, id, o.Position)
		if len(found) > 0 && slices.Contains(r.Assumed, id.GroupKind()) {
			id.Namespace = "" // the kind may turn out to have none. The revision is judged again once that is known
			if len(argocd.CheckObject(r.Application.Project, id, o.Position)) == 0 {
				continue
			}
		}
		problems = append(problems, found...)
	}
	return problems
}

// ApplicationsToRead returns the Applications whose existence tells whether Argo CD has run the render's hooks.
// They hold only their identity.
func (r Resolved) ApplicationsToRead() (applications []object.Object) {
	if !slices.ContainsFunc(r.Objects, release.IsHook) {
		return nil
	}
	ids := slices.Collect(maps.Values(r.Children))
	if r.Application != nil {
		ids = append(ids, r.ApplicationID())
	}
	for _, id := range ids {
		if kinds.IsOfArgoCD(id) {
			metadata := map[string]any{"namespace": id.Namespace, "name": id.Name}
			content := map[string]any{"apiVersion": id.Group + "/v1alpha1", "kind": id.Kind, "metadata": metadata}
			applications = append(applications, object.Object{Content: content})
		}
	}
	return applications
}
