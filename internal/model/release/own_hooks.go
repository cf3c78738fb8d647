package release

import (
	"path"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// OwnHooks stands in place of a release's name for the sync's own objects, which are all but those of HelmReleases.
// To Argo CD's hooks they are one application.
const OwnHooks = ""

// Describe returns a release's name for a message.
func Describe(name string) string {
	if name == OwnHooks {
		return "the sync"
	}
	return name
}

// ownObjects returns the indexes of the sync's own objects.
func ownObjects(count int, releaseOf map[int]*renderdata.Release) (indexes []int) {
	for i := range count {
		if releaseOf[i] == nil || releaseOf[i].Wrapper == (object.ID{}) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// planOwn plans the waves and hooks of the sync's own objects. hasHooks says that there is a record to store.
func (p *hookPlanner) planOwn(rendered renderdata.Output, releases map[string]HookRecord) (record HookRecord, hasHooks bool) {
	hasHooks = slices.ContainsFunc(p.Objects, func(index int) bool { return p.argoHooks[index].Exists() })
	if hasHooks {
		contents := make([]map[string]any, len(p.Objects))
		for i, index := range p.Objects {
			contents[i] = p.stable[index].Content
		}
		record.Digest = p.past.Key.Digest(contents)
		record.DeleteHooks = p.deleteHooks(record.Digest)
		record.Event = p.chooseOwnEvent(record.Digest, rendered, releases)
	}
	p.planWaves(&record)
	return record, hasHooks
}

// chooseOwnEvent returns Upgrade if the hooks run for the content that has this digest.
func (p *hookPlanner) chooseOwnEvent(digest string, rendered renderdata.Output, releases map[string]HookRecord) Event {
	last, isKnown := p.past.Releases[OwnHooks]
	switch {
	case last.Digest == digest:
		return last.Event
	case rendered.IsRollback:
		return "" // an old version's migration must not run on a newer schema
	case isKnown || p.addsFirstHook(releasesByIndex(rendered), releases) || !p.isDeployed(rendered):
		return Upgrade
	}
	return ""
}

// addsFirstHook reports whether a sync that has applied objects before now gets a hook.
// A hook is not new if the sync has applied it as an ordinary object, or has run it as one of Helm's.
func (p *hookPlanner) addsFirstHook(releaseOf map[int]*renderdata.Release, releases map[string]HookRecord) bool {
	isApplied := func(index int) bool { return p.past.IsApplied != nil && p.past.IsApplied(p.rendered[index].ID()) }
	isNewHook := func(index int) bool {
		if len(p.argoHooks[index].Phases) == 0 || p.argoHooks[index].IsSkipped() {
			return false
		}
		if release := releaseOf[index]; release != nil {
			return p.past.Releases[release.Name].Digest != releases[release.Name].Digest
		}
		return !isApplied(index) || !kinds.HookOf(p.past.Object(p.rendered[index].ID()).Content).Exists()
	}
	return slices.ContainsFunc(p.Objects, isApplied) && slices.ContainsFunc(p.Objects, isNewHook)
}

// isDeployed reports whether another tool has brought the cluster to this revision, and so has run its hooks.
// It goes by the workloads and their images. Other fields differ between git and a cluster for many harmless reasons.
// With no workload or custom resource to go by, every object must exist. With only hooks, the Application must.
func (p *hookPlanner) isDeployed(rendered renderdata.Output) bool {
	hasWorkload, hasOthers, othersExist := false, false, true
	for _, index := range p.Objects {
		o := p.rendered[index]
		id, kind := o.ID(), kinds.Of(o.ID())
		if isNamespaceOrCRD(id) || IsHook(o) || kind.RunsOnce() {
			continue
		}
		wrapper, isChild := rendered.Children[id]
		exists := p.past.Exists(id) || (isChild && p.past.Exists(wrapper))
		if id.IsSync() || (kind.BuiltIn && kind.Role != kinds.Workload) {
			hasOthers, othersExist = true, othersExist && exists
			continue
		}
		if !exists || changesImage(p.past.Object(id), o) {
			return false
		}
		hasWorkload = true
	}
	if hasWorkload || hasOthers {
		return hasWorkload || othersExist
	}
	return rendered.Application != nil && p.past.Exists(rendered.ApplicationID())
}

// changesImage leaves out the registry and an added digest, which admission webhooks often write.
func changesImage(live, manifest object.Object) bool {
	running := imagesOf(live)
	for container, image := range imagesOf(manifest) {
		was, isRunning := running[container]
		if isRunning && was != image && !strings.HasPrefix(was, image+"@") {
			return true
		}
	}
	return false
}

// imagesOf returns the last part of each container's image, by the container's name.
func imagesOf(workload object.Object) map[string]string {
	spec := object.Field(object.Field(workload.Content, kinds.Of(workload.ID()).Pod...), "spec")
	images := map[string]string{}
	for _, container := range slices.Concat(object.List(spec, "initContainers"), object.List(spec, "containers")) {
		images[object.String(container, "name")] = path.Base(object.String(container, "image"))
	}
	return images
}
