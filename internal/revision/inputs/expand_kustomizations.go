package inputs

import (
	"cmp"
	"reflect"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/expand/flux"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/revision"
)

// expandKustomizations adds a Sync for each Kustomization.
// own holds the settings of the one that applies the sync's own folder, if there is one.
func (e *expansion) expandKustomizations() (own *v1alpha1.Rendering, err error) {
	var children renderdata.Output
	for _, wrapper := range e.wrappers {
		if wrapper.ID().GroupKind() != flux.Kustomization {
			continue
		}
		if err := e.findSources(wrapper); err != nil {
			if err := e.waitIfLacking(wrapper, err); err != nil {
				return nil, err
			}
			continue
		}
		child, ok := readWithLines(e, wrapper, func(input flux.Input, sources flux.Sources) (flux.Child, flux.Findings) {
			child := e.parent.ExpandKustomization(input, sources)
			return child, child.Findings
		})
		if !ok {
			continue
		}
		if e.result.Children == nil {
			e.result.Children = map[object.ID]object.ID{}
		}
		if child.IsParent {
			own = &child.Sync.Spec.Rendering
			e.result.Children[object.ID{}] = wrapper.ID()
			continue
		}
		sync := child.Object(wrapper)
		children.Objects = append(children.Objects, sync)
		e.result.Children[sync.ID()] = wrapper.ID()
	}
	e.added = append(e.added, children)
	return own, nil
}

// takeSettingsOf gives a root the settings that Flux would render its folder with, where the Sync has none of its own.
// It reports whether there were any. Keys are not among them, since the folder has just been read with those it has.
func (r *resolver) takeSettingsOf(own v1alpha1.Rendering) (isNew bool, err error) {
	if from := r.ExpandedFrom; from != nil && !flux.IsBootstrap(object.ID{Namespace: from.Namespace, Name: from.Name}) {
		return false, nil // its parent has given it its settings
	}
	spec := r.spec
	spec.TargetNamespace = cmp.Or(spec.TargetNamespace, own.TargetNamespace)
	spec.NamePrefix = cmp.Or(spec.NamePrefix, own.NamePrefix)
	spec.NameSuffix = cmp.Or(spec.NameSuffix, own.NameSuffix)
	spec.SourceIgnore = cmp.Or(spec.SourceIgnore, own.SourceIgnore)
	spec.CommonMetadata = cmp.Or(spec.CommonMetadata, own.CommonMetadata)
	spec.Force = spec.Force || own.Force
	spec.IgnoreMissingComponents = spec.IgnoreMissingComponents || own.IgnoreMissingComponents
	spec.Components = unlessEmpty(spec.Components, own.Components)
	spec.Patches = unlessEmpty(spec.Patches, own.Patches)
	spec.Images = unlessEmpty(spec.Images, own.Images)
	spec.Ignore = unlessEmpty(spec.Ignore, own.Ignore)
	spec.HealthChecks = unlessEmpty(spec.HealthChecks, own.HealthChecks)
	spec.HealthCheckExprs = unlessEmpty(spec.HealthCheckExprs, own.HealthCheckExprs)
	spec.PostBuild = cmp.Or(spec.PostBuild, own.PostBuild)
	if reflect.DeepEqual(spec, r.spec) {
		return false, nil
	}

	spec.Decryption, spec.ChartRepositories = nil, nil
	if r.spec.PostBuild == nil {
		spec.ExpandedFrom = own.ExpandedFrom // the variables are in the Kustomization's namespace
	}
	merged, err := Gather(r.ctx, spec, r.store, r.env)
	if err != nil {
		return false, err
	}
	merged.Encrypted, merged.Expansion = r.Encrypted, r.Expansion
	r.Settings = merged.Settings
	r.use = max(r.use, Watched)
	return true, nil
}

func unlessEmpty[T any](first, second []T) []T {
	if len(first) > 0 {
		return first
	}
	return second
}

// expandAgain reads the folder once more, with the settings that the resolver now has.
func (r *resolver) expandAgain(read revision.Reader, request revision.Request) (revision.Rendered, error) {
	request.Settings, request.Extra = r.Settings, "own settings"
	rendered, err := read(r.ctx, request)
	if err != nil {
		return revision.Rendered{}, err
	}
	return r.expand(read, request, rendered)
}
