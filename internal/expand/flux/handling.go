package flux

import (
	"strings"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/handling"
)

func readIgnoreRules(list field) (rules []v1alpha1.IgnoreRule) {
	for _, item := range list.limitedItems() {
		rule := v1alpha1.IgnoreRule{Paths: item.at("paths").texts(), Target: readSelector(item.at("target"))}
		item.noteInvalid(v1alpha1.Handling{Ignore: []v1alpha1.IgnoreRule{rule}})
		if len(rule.Paths) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}

func readHealthExpressions(list field) (all []v1alpha1.HealthExpressions) {
	for _, item := range list.limitedItems() {
		expressions := v1alpha1.HealthExpressions{
			APIVersion: item.at("apiVersion").requiredText(),
			Kind:       item.at("kind").text(),
			Current:    item.at("current").text(),
			InProgress: item.at("inProgress").text(),
			Failed:     item.at("failed").text(),
		}
		item.noteInvalid(v1alpha1.Handling{HealthCheckExprs: []v1alpha1.HealthExpressions{expressions}})
		all = append(all, expressions)
	}
	return all
}

// noteInvalid takes a Handling that holds only this item of a list.
func (f field) noteInvalid(item v1alpha1.Handling) {
	if err := handling.Validate(item); err != nil {
		_, problem, _ := strings.Cut(err.Error(), ": ") // the note has the field's name
		f.note(Held, "%s", problem)
	}
}

func readCommonMetadata(f field) *v1alpha1.CommonMetadata {
	if !f.isNonZero() {
		f.markHandled()
		return nil
	}
	return &v1alpha1.CommonMetadata{Labels: f.at("labels").stringMap(), Annotations: f.at("annotations").stringMap()}
}
