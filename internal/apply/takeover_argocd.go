package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// PauseApplication stops Argo CD from acting on a live Application, and from deleting its objects with it.
// The Applications that apply this one go first, since they would undo that. It returns those that it has changed.
func (w Writer) PauseApplication(ctx context.Context, id object.ID) (paused []object.ID, err error) {
	lineage, err := w.readLineage(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("looking for %s, to pause it: %w", id, err)
	}
	for _, live := range slices.Backward(lineage) {
		patch, err := pausePatch(live)
		if err != nil {
			return paused, err
		}
		if patch == nil {
			continue
		}
		if err := w.patchForTakeover(ctx, live.ID(), patch); err != nil {
			return paused, fmt.Errorf("pausing %s: %w", live.ID(), err)
		}
		paused = append(paused, live.ID())
	}
	return paused, nil
}

// readLineage returns a live Application, the one that applies it, and so on.
func (w Writer) readLineage(ctx context.Context, id object.ID) (lineage []object.Object, err error) {
	kind := id.GroupKind().WithVersion("")
	if _, isServed := w.Client.Catalog().Find(kind); !isServed {
		return nil, nil
	}
	for id.Name != "" && !slices.Contains(object.IDs(lineage), id) {
		content, err := w.Client.Get(ctx, kind, id)
		if content == nil || err != nil {
			return lineage, err
		}
		live := object.Object{Content: content}
		if len(lineage) > 0 && !applies(live, lineage[len(lineage)-1]) {
			break
		}
		lineage = append(lineage, live)
		id = namedParent(live)
	}
	return lineage, nil
}

// namedParent reads a mark of the form NAME or NAMESPACE_NAME. In the annotation a colon and more text follow it.
func namedParent(live object.Object) object.ID {
	mark, _, _ := strings.Cut(object.String(live.Content, "metadata", "annotations", kinds.ArgoCD().TrackingAnnotation), ":")
	if mark == "" {
		mark = object.String(live.Content, "metadata", "labels", kinds.ArgoCD().TrackingLabel)
	}
	parent := live.ID()
	parent.Name = mark
	if namespace, name, hasNamespace := strings.Cut(mark, "_"); hasNamespace {
		parent.Namespace, parent.Name = namespace, name
	}
	return parent
}

// applies confirms a parent that only the label names, since charts set that label too.
func applies(parent, child object.Object) bool {
	isChild := func(listed any) bool {
		return object.String(listed, "kind") == child.ID().Kind && object.String(listed, "name") == child.ID().Name
	}
	isTracked := object.String(child.Content, "metadata", "annotations", kinds.ArgoCD().TrackingAnnotation) != ""
	return isTracked || slices.ContainsFunc(object.List(parent.Content, "status", "resources"), isChild)
}

// pausePatch returns nil for an Application that is paused already.
func pausePatch(live object.Object) (map[string]any, error) {
	table := kinds.ArgoCD()
	finalizers := object.Strings(live.Content, "metadata", "finalizers")
	others := slices.DeleteFunc(slices.Clone(finalizers), func(name string) bool { return strings.Contains(name, table.FinalizerDomain) })
	isSkipped := object.String(live.Content, "metadata", "annotations", table.PauseAnnotation) == "true"
	isAutomated := object.Field(live.Content, "spec", "syncPolicy", "automated") != nil
	switch {
	case isSkipped && !isAutomated && len(others) == len(finalizers):
		return nil, nil
	case !isSkipped && object.Field(live.Content, "metadata", "deletionTimestamp") != nil:
		return nil, fmt.Errorf("%s is being deleted, and Argo CD may be deleting its objects", live.ID())
	case !isSkipped && live.Content["operation"] != nil:
		return nil, fmt.Errorf("%s is not taken over yet, since Argo CD is still syncing it; "+
			"if that is stuck, end it with `argocd app terminate-op`", live.ID())
	}
	patch := map[string]any{"metadata": map[string]any{
		// With the version, the patch fails if Argo CD has begun a sync meanwhile.
		"resourceVersion": object.String(live.Content, "metadata", "resourceVersion"),
		"annotations":     map[string]any{table.PauseAnnotation: "true"},
		"finalizers":      others,
	}}
	if isAutomated {
		patch["spec"] = map[string]any{"syncPolicy": map[string]any{"automated": nil}}
	}
	return patch, nil
}
