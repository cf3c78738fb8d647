package render

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// hookEvents returns the comma-separated events of a Helm hook, or "" for a manifest that is no hook.
func hookEvents(manifest *yaml.Node) string {
	return document.Text(document.Field(manifest, "metadata", "annotations", renderdata.HookAnnotation))
}

// resolveNameClashes renames, merges or drops the hooks of a chart that share a name, and drops a repeated CRD.
// Helm allows such clashes, since it creates the objects at different times. A sync needs one object for each name.
func resolveNameClashes(all []chartManifest) (kept []chartManifest) {
	first := map[object.ID]*yaml.Node{}
	for _, each := range all {
		events := hookEvents(each.node)
		content := object.Map(document.Value(each.node))
		id := object.Object{Content: content}.ID()
		isRunOnceHook := events != "" && kinds.Of(id).RunsOnce()
		generateName := object.String(content, "metadata", "generateName")
		if isRunOnceHook && id.Name == "" && generateName != "" {
			id.Name = strings.TrimRight(generateName, "-.")
			document.SetText(each.node, id.Name, "metadata", "name")
		}

		other := first[id]
		if other == nil {
			first[id] = each.node
			kept = append(kept, each)
			continue
		}
		isRepeatedCRD := kinds.Of(id).Role == kinds.Definition && reflect.DeepEqual(document.Value(other), content)
		// A task that runs on deletion gets a name of its own below. Any other such hook is served by the first.
		isDeleteTask := isRunOnceHook && strings.Contains(events, "-delete")
		neverRuns := events != "" && !runsOnInstallOrUpgrade(events) && !isDeleteTask
		if isRepeatedCRD || neverRuns {
			continue
		}

		otherEvents := hookEvents(other)
		otherIsDeleteTask := isRunOnceHook && strings.Contains(otherEvents, "-delete")
		switch {
		case !runsOnInstallOrUpgrade(events) && isDeleteTask:
			kept = append(kept, namedAfterEvent(each, id.Name))
		case events == "" || otherEvents == "" || events == otherEvents:
			// This is a real duplicate, which is reported later.
			kept = append(kept, each)
		case !runsOnInstallOrUpgrade(otherEvents) && !otherIsDeleteTask:
			// This hook replaces the earlier one, which never runs.
			kept = slices.DeleteFunc(kept, func(manifest chartManifest) bool { return manifest.node == other })
			kept = append(kept, each)
			first[id] = each.node
		case isRunOnceHook:
			kept = append(kept, namedAfterEvent(each, id.Name))
		default:
			// The earlier hook serves the events of both.
			document.SetText(other, otherEvents+","+events, "metadata", "annotations", renderdata.HookAnnotation)
		}
	}
	return kept
}

// namedAfterEvent adds a hook's first event to its name.
func namedAfterEvent(hook chartManifest, name string) chartManifest {
	event, _, _ := strings.Cut(hookEvents(hook.node), ",")
	document.SetText(hook.node, name+"-"+strings.TrimSpace(event), "metadata", "name")
	return hook
}

func runsOnInstallOrUpgrade(events string) bool {
	return strings.Contains(events, "-install") || strings.Contains(events, "-upgrade")
}
