package render

import (
	"errors"
	"io/fs"
	"path"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/renderdata"
	"github.com/gitops-ops/gitops-ops/internal/render/helm"
)

// renderRelease adds the objects of a HelmRelease.
// Their positions name both the HelmRelease and the template: release.yaml:1 (templates/db.yaml).
func (r *renderer) renderRelease() {
	spec := r.Release
	defer r.pointProblemsAtRelease()
	inline, ok := r.readInlineSettings()
	if !ok {
		return
	}
	request := helm.Request{
		Release:     spec.Name,
		Namespace:   spec.Namespace,
		IncludeCRDs: spec.CRDs != renderdata.SkipCRDs,
		SkipSchemas: spec.SkipSchemas,
		Values:      []map[string]any{r.mergeReleaseValues(inline.Values)},
	}
	r.locateChart(&request)
	if len(r.problems) > 0 {
		return
	}
	var problems object.Problems
	manifests := r.inflateChart(request, spec.Position, &problems)
	r.fail(problems...)
	if len(problems) > 0 {
		return
	}

	var templated, spared []chartManifest
	for _, each := range manifests {
		if each.isInCRDFolder || (spec.SparesHooks && hookEvents(each.node) != "") {
			spared = append(spared, each)
		} else {
			templated = append(templated, each)
		}
	}
	r.postRender(templated, inline)
	for _, each := range spared {
		content := object.Map(document.Value(each.node))
		if each.isInCRDFolder {
			r.addShared(content, each.origin, spec.CRDs == renderdata.CreateCRDs)
		} else {
			r.add(content, each.origin)
		}
	}
	if spec.CreateNamespace {
		r.addReleaseNamespace()
	}
}

// locateChart gives the request its chart, and the values that replace the chart's own.
func (r *renderer) locateChart(request *helm.Request) {
	spec := r.Release
	if spec.Folder == "" {
		archive, err := r.fetchChart(spec.Chart, spec.Position)
		if err != nil {
			r.failRelease("the chart cannot be fetched: " + err.Error())
		}
		request.Archive = archive
		request.DefaultFiles, request.IgnoreMissing = spec.ValuesFiles, spec.IgnoreMissingValuesFiles
		return
	}

	resolved, info, err := Resolve(r.files, spec.Folder)
	switch {
	case err != nil:
		r.failRelease("the chart " + spec.Folder + " cannot be read: " + errorCause(err))
	case info.IsDir():
		request.Files, request.Dir = r.files, resolved
	default:
		request.Archive, err = fs.ReadFile(r.files, resolved)
		if err != nil {
			r.failRelease("the chart " + spec.Folder + " cannot be read: " + errorCause(err))
		}
	}
	for _, name := range spec.ValuesFiles {
		_, _, err := Resolve(r.files, name)
		if errors.Is(err, fs.ErrNotExist) && spec.IgnoreMissingValuesFiles {
			continue
		}
		if err != nil {
			r.failRelease("the values file " + name + " cannot be read: " + errorCause(err) +
				"; its path starts at the repository's root")
			continue
		}
		file, values, problems := r.readValuesFile(".", path.Clean(name))
		r.fail(problems...)
		request.Defaults = append(request.Defaults, values)
		request.ValuesFiles = append(request.ValuesFiles, file)
	}
}

// postRender adds a chart's objects, after each post-renderer in turn.
func (r *renderer) postRender(manifests []chartManifest, inline renderdata.InlineSettings) {
	r.CommonMetadata = inline.CommonMetadata
	defer func() { r.CommonMetadata = nil }()
	if len(inline.PostRenderers) > 0 && len(manifests) > 0 {
		r.pending = &[]pendingObject{}
	}
	for _, each := range manifests {
		r.add(object.Map(document.Value(each.node)), each.origin)
	}
	for i := 0; r.pending != nil; i++ {
		r.Patches, r.Images = inline.PostRenderers[i].Kustomize.Patches, inline.PostRenderers[i].Kustomize.Images
		var next *[]pendingObject
		if i+1 < len(inline.PostRenderers) {
			next = &[]pendingObject{}
		}
		r.applySettingsInto(next)
	}
}

// addShared adds an object that is never pruned, and that other releases may make too.
func (r *renderer) addShared(content map[string]any, from origin, isCreateOnly bool) {
	if object.Map(content, "metadata") != nil {
		kinds.SetMark(content, kinds.NeverPrune)
		if isCreateOnly {
			kinds.SetMark(content, kinds.CreateOnly)
		}
	}
	r.add(content, from)
	release := &r.releases[0]
	release.Shared = append(release.Shared, object.Object{Content: content}.ID())
}

func (r *renderer) addReleaseNamespace() {
	namespace := object.Object{Content: map[string]any{
		"apiVersion": "v1",
		"kind":       "Namespace",
		"metadata":   map[string]any{"name": r.Release.Namespace},
	}}
	for _, o := range r.objects {
		if o.ID() == namespace.ID() {
			return
		}
	}
	r.addShared(namespace.Content, origin{func(...string) object.Position { return r.Release.Position }, 1}, true)
}

func (r *renderer) failRelease(message string) {
	r.fail(object.Problem{Position: r.Release.Position, Message: message})
}

// pointProblemsAtRelease moves the problems of the post-renderers, which are staged as a Sync's settings are.
func (r *renderer) pointProblemsAtRelease() {
	for _, problems := range [][]object.Problem{r.problems, r.warnings} {
		for i, problem := range problems {
			if problem.Position.File == specFile {
				problems[i] = object.Problem{Position: r.Release.Position, Message: "spec.postRenderers: " + problem.Message}
			}
		}
	}
}
