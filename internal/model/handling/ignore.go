package handling

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

var identityPointers = []string{"/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace"}

func validateIgnore(rule v1alpha1.IgnoreRule) error {
	for _, pointer := range rule.Paths {
		if pointer != "" && !strings.HasPrefix(pointer, "/") {
			return fmt.Errorf("%q is no JSON pointer; write it like /spec/replicas", pointer)
		}
		if slices.Contains(identityPointers, pointer) {
			return fmt.Errorf("%s says which object it is, and cannot be left to others", pointer)
		}
	}
	for _, expression := range rule.JQPaths {
		if _, err := compileJQ(expression); err != nil {
			return fmt.Errorf("%q is no jq expression: %w", expression, err)
		}
	}
	target := rule.Target
	if target == nil {
		return nil
	}
	for _, pattern := range []string{target.Group, target.Version, target.Kind, target.Namespace, target.Name} {
		if _, err := regexp.Compile(anchored(pattern)); err != nil {
			return fmt.Errorf("%q is no regular expression", pattern)
		}
	}
	for _, selector := range []string{target.LabelSelector, target.AnnotationSelector} {
		if _, err := labels.Parse(selector); err != nil {
			return fmt.Errorf("%q is no selector: %w", selector, err)
		}
	}
	return nil
}

func anchored(pattern string) string { return "^(?:" + pattern + ")$" }

// selects matches an object as the target of a kustomize patch does.
func selects(target *v1alpha1.Selector, o object.Object) bool {
	if target == nil {
		return true
	}
	matches := func(pattern, text string) bool {
		if pattern == "" || pattern == text {
			return true
		}
		found, _ := regexp.MatchString(anchored(pattern), text) // it has been validated
		return found
	}
	has := func(selector, field string) bool {
		parsed, err := labels.Parse(selector)
		return err == nil && parsed.Matches(labels.Set(object.StringMap(o.Content, "metadata", field)))
	}
	kind, id := o.GroupVersionKind(), o.ID()
	return matches(target.Kind, kind.Kind) && matches(target.Group, kind.Group) && matches(target.Version, kind.Version) &&
		matches(target.Namespace, id.Namespace) && matches(target.Name, id.Name) &&
		has(target.LabelSelector, "labels") && has(target.AnnotationSelector, "annotations")
}

func ignore(decision *policydata.Decision, pointers []string) {
	for _, pointer := range pointers {
		path, exists := pathOf(pointer, decision.Object.Content)
		switch {
		case pointer == "":
			decision.KeepsDrift = true
		case exists:
			decision.Ignore = append(slices.Clip(decision.Ignore), path)
		}
	}
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// pathOf translates a JSON pointer into a manifest. A field that the manifest lacks is left to others anyway.
// A path has no indexes, so an item is selected by its name. If it has none, the path is for all items of its list.
func pathOf(pointer string, manifest map[string]any) (path object.Path, exists bool) {
	var value any = manifest
	for _, token := range strings.Split(pointer, "/")[1:] {
		token = unescapePointer.Replace(token)
		items, isList := value.([]any)
		if !isList {
			value, exists = object.Map(value)[token]
			if !exists {
				return nil, false
			}
			path = append(path, object.Segment{Key: token})
			continue
		}
		index, err := strconv.Atoi(token)
		if err != nil || index < 0 || index >= len(items) {
			return nil, false
		}
		value = items[index]
		segment := object.Segment{Items: true}
		if name := object.String(value, "name"); name != "" {
			segment.Key, segment.Value = "name", name
		}
		path = append(path, segment)
	}
	return path, exists
}
