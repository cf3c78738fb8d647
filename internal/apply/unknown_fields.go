package apply

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/gitops-ops/gitops-ops/internal/kube"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

const undeclaredField = "field not declared in schema"

// hasUnknownField reports whether the server has refused an apply for a field of the manifest that its kind lacks.
func hasUnknownField(err error) bool {
	message := err.Error()
	isUndeclared := strings.Contains(message, "typed patch object") && strings.Contains(message, undeclaredField)
	return isUndeclared || strings.Contains(message, "unknown field")
}

// withoutUnknownFields returns the manifest without the fields that the server would ignore in a plain create, as Helm
// makes it. It warns of each. The refusal of an apply names only some, so it asks by a dry run of that create.
func withoutUnknownFields(ctx context.Context, objects dynamic.ResourceInterface, manifest map[string]any) map[string]any {
	var warnings []string
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationWarn}
	// The warnings come with any answer, such as that the object exists.
	_, _ = objects.Create(kube.CollectWarnings(ctx, &warnings), &unstructured.Unstructured{Object: manifest}, options)

	unknown := map[string]bool{}
	for _, warning := range warnings {
		quoted, isUnknown := strings.CutPrefix(warning, "unknown field ")
		if path, err := strconv.Unquote(quoted); isUnknown && err == nil {
			unknown[path] = true
			kube.Warn(ctx, "its chart gives it the unknown field "+path+", which is left out")
		}
	}
	return object.Map(withoutPaths("", manifest, unknown))
}

// withoutPaths copies a value without some fields, given by their paths as the server spells them.
func withoutPaths(path string, value any, unwanted map[string]bool) any {
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for key, field := range value {
			if fieldPath := strings.TrimPrefix(path+"."+key, "."); !unwanted[fieldPath] {
				kept[key] = withoutPaths(fieldPath, field, unwanted)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = withoutPaths(fmt.Sprintf("%s[%d]", path, i), item, unwanted)
		}
		return kept
	}
	return value
}
