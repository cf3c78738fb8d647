package policy

import (
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// podTemplate is one pod template of an object, and where the object keeps it.
type podTemplate struct {
	at      location
	content any
}

// podTemplatesOf returns the pod templates that a rule with `pod` is evaluated for.
func podTemplatesOf(o object.Object) (templates []podTemplate) {
	for _, path := range kinds.PodTemplatePaths(o.ID()) {
		templates = appendTemplates(templates, nil, path, o.Content)
	}
	return templates
}

func appendTemplates(templates []podTemplate, at location, rest object.Path, value any) []podTemplate {
	switch {
	case value == nil:
		return templates
	case len(rest) == 0:
		return append(templates, podTemplate{at, value})
	case !rest[0].Items:
		return appendTemplates(templates, at.with(step{key: rest[0].Key}), rest[1:], object.Field(value, rest[0].Key))
	}
	for i, item := range object.List(value) {
		templates = appendTemplates(templates, at.with(step{index: i, isItem: true}), rest[1:], item)
	}
	return templates
}
