package inputs

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-ops/gitops-ops/internal/expand/argocd"
	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// applyProject gives a child the limits of its project. If those cannot be known, its error is a lacking.
func (e *expansion) applyProject(parent *argocd.Parent, child *argocd.Child, application object.Object) error {
	for _, namespace := range parent.ProjectNamespaces(application) {
		id := object.ID{Group: kinds.AppProject.Group, Kind: kinds.AppProject.Kind, Namespace: namespace, Name: child.Project}
		project, isKnown := e.projects[id]
		if !isKnown {
			var err error
			project, err = e.findProject(id)
			if err != nil {
				return err
			}
			e.projects[id] = project
		}
		if project.Content != nil {
			child.Limit(parent, project)
			return nil
		}
	}
	switch {
	case child.Project == kinds.ArgoCD().DefaultProject:
		child.LimitToDefault(parent)
	case e.env.Cluster != nil:
		return lacking{renderdata.LacksSource, "its AppProject " + child.Project, "neither git nor the cluster has it"}
	default:
		message := "git does not have the AppProject " + child.Project + ", so its limits are not checked here"
		child.Warnings = append(child.Warnings, argocd.Note{Field: argocd.Field{"spec", "project"}, Message: message})
	}
	return nil
}

// findProject asks this folder, the other syncs, the cluster and the repository's files, in that order.
// It returns the zero value if none has the project.
func (e *expansion) findProject(id object.ID) (object.Object, error) {
	isWanted := func(o object.Object) bool { return argocd.IDOf(o) == id }
	if i := slices.IndexFunc(e.result.Sources, isWanted); i >= 0 {
		return e.result.Sources[i], nil
	}
	e.use = max(e.use, Watched)
	others, err := e.others(false)
	if err != nil {
		return object.Object{}, err
	}
	for _, other := range others {
		if i := slices.IndexFunc(other.Sources, isWanted); i >= 0 && other.IsTrusted {
			return other.Sources[i], nil
		}
	}
	if e.env.Cluster != nil {
		if live, err := e.env.Cluster.readProject(e.ctx, id); live.Content != nil || err != nil {
			return live, err
		}
	}

	written := slices.DeleteFunc(slices.Clone(e.writtenSources()), func(o object.Object) bool { return !isWanted(o) })
	if len(written) > 1 && e.env.Cluster != nil {
		lastSeen := fmt.Sprintf("no sync has read it yet, and both %s and %s may declare it", written[0].Position, written[1].Position)
		return object.Object{}, lacking{renderdata.LacksSource, id.String(), lastSeen}
	}
	if len(written) == 1 {
		return written[0], nil
	}
	return object.Object{}, nil
}

func (c *Cluster) readProject(ctx context.Context, id object.ID) (object.Object, error) {
	kind := id.GroupKind().WithVersion("")
	if _, isServed := c.target.Catalog().Find(kind); !isServed {
		return object.Object{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	live, err := c.target.Get(ctx, kind, id)
	if apierrors.IsForbidden(err) {
		err = lacking{renderdata.LacksSource, id.String(), "git does not have it, and the sync may not read it in the cluster"}
	}
	return object.Object{Content: live, Position: object.Position{File: "the cluster"}}, err
}
