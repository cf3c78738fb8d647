package kinds

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	embedded "github.com/gitops-ops/gitops-ops/policies/kinds"
)

// PodTemplatePaths returns where an object's kind keeps its pod templates. A Pod's path is empty, since it is its own
// template. Nobody may modify the result.
func PodTemplatePaths(id object.ID) []object.Path { return loadPodTemplatePaths()[id.GroupKind()] }

// PodTemplates returns the pod templates that an object has.
func PodTemplates(o object.Object) (templates []any) {
	for _, path := range PodTemplatePaths(o.ID()) {
		templates = append(templates, path.Values(o.Content)...)
	}
	return templates
}

// ValuesAt is Path.Values, except that a path which begins with `pod` leads into each pod template.
func ValuesAt(o object.Object, path object.Path) (values []any) {
	if path[0].Key != "pod" {
		return path.Values(o.Content)
	}
	for _, template := range PodTemplates(o) {
		values = append(values, path[1:].Values(template)...)
	}
	return values
}

var loadPodTemplatePaths = sync.OnceValue(func() map[schema.GroupKind][]object.Path {
	type podTable struct{ PodTemplates map[string][]object.Path }
	paths := map[schema.GroupKind][]object.Path{}
	for name, custom := range decodeTable[podTable](embedded.PodsSource).PodTemplates {
		paths[schema.ParseGroupKind(name)] = custom
	}
	for groupKind, kind := range loadKindTable().byGroupKind {
		if kind.Role != Workload {
			continue
		}
		var path object.Path
		for _, key := range kind.Pod {
			path = append(path, object.Segment{Key: key})
		}
		paths[groupKind] = []object.Path{path}
	}
	return paths
})
