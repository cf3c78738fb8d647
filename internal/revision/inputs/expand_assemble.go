package inputs

import (
	"maps"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/handling"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
)

// assemble returns the folder's objects without those that are only for Flux or Argo CD, and with what the wrappers stand for.
func (e *expansion) assemble() (renderdata.Output, error) {
	all := e.folder
	all.Append(e.added...)
	isRemoved := findRepeatedShared(all)
	maps.Copy(isRemoved, e.omitted)
	expandsFlux := e.Expansion.Has(v1alpha1.HelmRelease) || e.Expansion.Has(v1alpha1.Kustomization)
	neededByFlux := e.sourcesOf(func(o object.Object) bool { return !e.isExpanded(o) && !flux.IsSource(o.ID()) })
	neededByUs := e.sourcesOf(e.isExpanded)

	for i, o := range all.Objects {
		id := o.ID()
		if id.IsSync() && id != e.Expansion.Sync.SyncID() {
			all.Objects = e.withExpandInherited(all.Objects, i)
		}
		if !expandsFlux || kinds.Of(id).BuiltIn || !strings.Contains(id.Group, "fluxcd.") {
			continue
		}
		o = inNamespace(o)
		isOmitted, err := e.isOmitted(o, i < len(e.folder.Objects), neededByFlux, neededByUs)
		if err != nil {
			return renderdata.Output{}, err
		}
		if isOmitted {
			isRemoved[i] = true
			e.result.Omitted = append(e.result.Omitted, o.ID())
		}
	}

	all = all.Without(func(index int) bool { return isRemoved[index] })
	all.Handling.HealthChecks = e.checksOfOtherFolders(all.Handling.HealthChecks)
	all.Warnings = slices.Concat(all.Warnings, e.warnings)
	all.Expanded = e.result
	return all, nil
}

// findRepeatedShared marks each shared object of a release that the render also has otherwise.
func findRepeatedShared(all renderdata.Output) map[int]bool {
	isShared := map[int]bool{}
	for _, release := range all.Releases {
		for _, index := range release.Objects {
			if len(release.Shared) > 0 && slices.Contains(release.Shared, all.Objects[index].ID()) {
				isShared[index] = true
			}
		}
	}
	isRepeated := map[int]bool{}
	if len(isShared) == 0 {
		return isRepeated
	}
	seen := map[object.ID]bool{}
	for _, wantsShared := range []bool{false, true} {
		for i, o := range all.Objects {
			if id := o.ID(); isShared[i] == wantsShared && kinds.Of(id).IsContainer() {
				id.Namespace = ""
				isRepeated[i] = wantsShared && seen[id]
				seen[id] = true
			}
		}
	}
	return isRepeated
}

// sourcesOf marks the folder's sources that some of its objects read, directly or not.
func (e *expansion) sourcesOf(isReader func(object.Object) bool) map[object.ID]bool {
	var pending []object.ID
	for id, o := range e.byID {
		if kinds.IsOfFlux(id) && isReader(o) {
			pending = append(pending, flux.References(o)...)
		}
	}
	needed := map[object.ID]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if source, isDeclared := e.sources[pending[0]]; isDeclared && !needed[source.ID()] {
			needed[source.ID()] = true
			pending = append(pending, flux.References(source.Object)...)
		}
	}
	return needed
}

// isOmitted reports whether one of Flux's objects is neither applied nor pruned. isOfFolder is false for a chart's.
// A source is applied if a wrapper of the same folder is left to Flux and reads it. A source in another folder needs
// the mark itself.
func (e *expansion) isOmitted(o object.Object, isOfFolder bool, neededByFlux, neededByUs map[object.ID]bool) (bool, error) {
	id := o.ID()
	warn := func(why string) { e.warn(object.Problem{Position: o.Position, Message: id.String() + why}) }
	expandsAll := e.Expansion.Has(v1alpha1.HelmRelease) && e.Expansion.Has(v1alpha1.Kustomization)
	switch {
	case kinds.Marked(o.Content, kinds.NotExpanded):
		return false, nil
	case e.isExpanded(o) && !isOfFolder:
		warn(" is left to Flux, since the chart of a HelmRelease has made it")
		return false, nil
	case e.isExpanded(o):
		return true, nil
	case kinds.StartsFlux(o) && e.Expansion.Has(v1alpha1.Kustomization):
		warn(" is not applied, since it would make Flux sync the repository too")
		return true, nil
	case id.GroupKind() == flux.HelmRelease || id.GroupKind() == flux.Kustomization:
		return false, nil
	case flux.IsSource(id) && isOfFolder && !neededByFlux[id] && (expandsAll || neededByUs[id]):
		return true, nil
	case !kinds.IsOfFlux(id) && !flux.IsSource(id):
		return false, nil
	}

	// This is an Alert or the like. It is of use only where Flux is.
	served, err := e.Capabilities()
	if err != nil || !served.FromCluster || e.definesGroup(id.Group) {
		return false, err
	}
	if slices.ContainsFunc(served.APIVersions, func(version string) bool { return strings.HasPrefix(version, id.Group+"/") }) {
		return false, nil
	}
	if !flux.IsSource(id) {
		warn(" is not applied, since the cluster does not have Flux")
	}
	return true, nil
}

func (e *expansion) definesGroup(group string) bool {
	return slices.ContainsFunc(e.folder.Objects, func(o object.Object) bool {
		return kinds.Of(o.ID()).Role == kinds.Definition && object.String(o.Content, "spec", "group") == group
	})
}

// withExpandInherited gives the Sync at an index our list of kinds, unless it has one.
func (e *expansion) withExpandInherited(objects []object.Object, index int) []object.Object {
	if object.Field(objects[index].Content, "spec", "expand") != nil {
		return objects
	}
	var list []any
	for _, kind := range e.Expansion.Kinds {
		list = append(list, string(kind))
	}
	objects = slices.Clone(objects)
	objects[index] = objects[index].DeepCopy()
	object.Set(objects[index].Content, list, "spec", "expand")
	return objects
}

// checksOfOtherFolders rewrites the health checks of wrappers that another sync expands, and so no cluster has.
func (e *expansion) checksOfOtherFolders(checks []v1alpha1.HealthCheck) (usable []v1alpha1.HealthCheck) {
	for _, check := range checks {
		id := handling.CheckedID(check)
		_, isOurs := e.byID[id]
		switch {
		case isOurs || !e.expandsKindOf(id):
			usable = append(usable, check)
		case id.GroupKind() == flux.Kustomization:
			sync := flux.ChildIn(e.Expansion.Sync.Namespace, object.Owner{Namespace: id.Namespace, Name: id.Name})
			usable = append(usable, v1alpha1.HealthCheck{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, Namespace: sync.Namespace, Name: sync.Name,
			})
		default:
			message := "healthChecks: " + id.String() + " is not waited for, since this folder does not have it"
			e.warn(object.Problem{Position: object.Position{File: "spec"}, Message: message})
		}
	}
	return usable
}
