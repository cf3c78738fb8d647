package related

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// label is a label of a pod. The zero value stands for a label that every pod has.
type label struct{ key, value string }

// selector is a label selector. Kubernetes' own parser would refuse a value that is still a variable.
type selector struct {
	labels      map[string]string
	expressions []any
}

// selectorsAt reads both forms: matchLabels with matchExpressions, and a Service's plain map.
func selectorsAt(o object.Object, path object.Path) (selectors []selector) {
	for _, written := range kinds.ValuesAt(o, path) {
		s := selector{object.StringMap(written, "matchLabels"), object.List(written, "matchExpressions")}
		if len(s.labels)+len(s.expressions) == 0 {
			s.labels = object.StringMap(written)
		}
		selectors = append(selectors, s)
	}
	return selectors
}

func (s selector) selects(labels map[string]string) bool {
	for key, wanted := range s.labels {
		if value, present := labels[key]; !present || value != wanted {
			return false
		}
	}
	fails := func(expression any) bool { return !holds(expression, labels) }
	return !slices.ContainsFunc(s.expressions, fails)
}

func holds(expression any, labels map[string]string) bool {
	value, present := labels[object.String(expression, "key")]
	isListed := present && slices.Contains(object.List(expression, "values"), any(value))
	switch object.String(expression, "operator") {
	case "In":
		return isListed
	case "NotIn":
		return !isListed
	case "Exists":
		return present
	case "DoesNotExist":
		return !present
	}
	return false
}

// selectorsAgree reports whether the two objects meet the query's selectors.
func (x *Index) selectorsAgree(own object.Object, id object.ID, other candidate) bool {
	if x.query.Selecting == nil && x.query.SelectedBy == nil {
		return true
	}
	return id.Namespace == other.id.Namespace &&
		selectsPodsOf(other.Object, x.query.Selecting, own) &&
		selectsPodsOf(own, x.query.SelectedBy, other.Object)
}

// selectsPodsOf reports whether a selector at the path selects a pod of the workload. It is true for a nil path.
func selectsPodsOf(o object.Object, path object.Path, workload object.Object) bool {
	if path == nil {
		return true
	}
	for _, s := range selectorsAt(o, path) {
		for _, template := range kinds.PodTemplates(workload) {
			if s.selects(labelsOfTemplate(template)) {
				return true
			}
		}
	}
	return false
}

func labelsOfTemplate(template any) map[string]string {
	return object.StringMap(template, "metadata", "labels")
}

// podLabels returns all labels of a workload's pods.
func podLabels(workload object.Object) (labels []label) {
	for _, template := range kinds.PodTemplates(workload) {
		labels = append(labels, label{})
		for key, value := range labelsOfTemplate(template) {
			labels = append(labels, label{key, value})
		}
	}
	return labels
}

func (x *Index) countLabels(o object.Object) {
	switch {
	case x.query.Selecting != nil:
		for _, s := range selectorsAt(o, x.query.Selecting) {
			for key, value := range s.labels {
				x.labelUses[label{key, value}]++
			}
		}
	case x.query.SelectedBy != nil:
		for _, each := range podLabels(o) {
			x.labelUses[each]++
		}
	}
}

// rarestLabel returns, for each selector at the path, the least used of the labels that it requires. Any of them would
// find every pod that it selects, and this one finds the fewest others.
func (x *Index) rarestLabel(o object.Object, path object.Path) (labels []label) {
	for _, s := range selectorsAt(o, path) {
		var rarest label
		for key, value := range s.labels {
			if rarest == (label{}) || x.labelUses[label{key, value}] < x.labelUses[rarest] {
				rarest = label{key, value}
			}
		}
		labels = append(labels, rarest)
	}
	return labels
}
