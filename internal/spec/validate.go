package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	openapi "k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

var schemaOfSpec = sync.OnceValue(func() *openapi.Schema {
	var definition struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema openapi.Schema }
			}
		}
	}
	if err := yaml.Unmarshal([]byte(v1alpha1.CRD), &definition); err != nil {
		panic(fmt.Sprintf("the embedded CRD is broken: %v", err))
	}
	return new(definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
})

// CheckValues refuses the values of a Sync's spec that the API server would, for a Sync that is read from a file.
// A field may be missing, since a flag can give it.
func CheckValues(spec map[string]any) error {
	var messages []string
	for _, err := range validate.NewSchemaValidator(schemaOfSpec(), nil, "spec", strfmt.Default).Validate(spec).Errors {
		found, ok := errors.AsType[*openapierrors.Validation](err)
		if ok && found.Code() != openapierrors.RequiredFailCode && found.Code() != openapierrors.InvalidTypeCode {
			messages = append(messages, strings.Replace(found.Error(), " in body", "", 1))
		}
	}
	if len(messages) == 0 {
		return nil
	}
	slices.Sort(messages)
	return errors.New(strings.Join(messages, "; "))
}
