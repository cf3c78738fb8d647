package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/document"
)

// takeKustomizeOptions turns those options of a source into settings that a Sync has too.
func (o *Options) takeKustomizeOptions(options v1alpha1.KustomizeOptions) {
	o.neverComposes = true // only a whole build gets the other options
	o.TargetNamespace = cmp.Or(o.TargetNamespace, options.Namespace)
	o.NamePrefix = cmp.Or(o.NamePrefix, options.NamePrefix)
	o.NameSuffix = cmp.Or(o.NameSuffix, options.NameSuffix)
	o.Components = slices.Concat(o.Components, options.Components)
	o.IgnoreMissingComponents = o.IgnoreMissingComponents || options.IgnoreMissingComponents
	for _, image := range options.Images {
		o.Images = append(slices.Clip(o.Images), parseImage(image))
	}
}

// parseImage reads [NAME=]IMAGE[:TAG][@DIGEST].
func parseImage(text string) (image v1alpha1.Image) {
	name, replacement, isRenamed := strings.Cut(text, "=")
	if !isRenamed {
		replacement = name
	}
	replacement, image.Digest, _ = strings.Cut(replacement, "@")
	if colon := strings.LastIndex(replacement, ":"); colon > strings.LastIndex(replacement, "/") {
		replacement, image.NewTag = replacement[:colon], replacement[colon+1:]
	}
	image.Name = replacement
	if isRenamed {
		image.Name, image.NewName = name, replacement
	}
	return image
}

// addSourceOptions writes the remaining options into the root kustomization.
func (s *stage) addSourceOptions(dir string, kustomization *yaml.Node) {
	options := s.r.source.Kustomize
	if !isSet(options) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(options.CommonAnnotations)) {
		document.SetText(kustomization, options.CommonAnnotations[key], "commonAnnotations", key)
	}
	var labels, replicas []map[string]any
	if options.LabelWithoutSelector && len(options.CommonLabels) > 0 {
		labels = append(labels, map[string]any{"pairs": options.CommonLabels, "includeTemplates": options.LabelIncludeTemplates})
	} else {
		for _, key := range slices.Sorted(maps.Keys(options.CommonLabels)) {
			document.SetText(kustomization, options.CommonLabels[key], "commonLabels", key)
			s.usesDeprecatedFields = true
		}
	}
	for _, each := range options.Replicas {
		replicas = append(replicas, map[string]any{"name": each.Name, "count": each.Count.IntValue()})
	}
	s.appendToLists(dir, kustomization, map[string]any{"labels": labels, "replicas": replicas, "patches": options.Patches})
}
