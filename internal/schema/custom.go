package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// customSchema is one version of a CRD, ready to check objects as the API server does.
type customSchema struct {
	structural *structuralschema.Structural
	shape      *shape
	validator  validation.SchemaValidator
	// hasStatus says that the status is a subresource, so that the server ignores a manifest's.
	hasStatus bool
	// rules are the CRD's CEL rules. The messages of plainRules quote nothing, and are about the rule's own place.
	rules, plainRules func() celRules
}

// compileVersion takes an item of a CRD's spec.versions. It returns nil if that has no structural schema.
func compileVersion(version any) *customSchema {
	props, err := decodeSchema(object.Field(version, "schema", "openAPIV3Schema"))
	if err != nil {
		return nil
	}
	structural, err := structuralschema.NewStructural(props)
	if err != nil || len(structuralschema.ValidateStructural(nil, structural)) > 0 {
		return nil
	}
	validator, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil
	}
	root := shapeOfStructural(structural, false)
	root.addTypeAndMetadata(shapeOfType(reflect.TypeFor[metav1.ObjectMeta]()))
	return &customSchema{
		structural: structural,
		shape:      root,
		validator:  validator,
		hasStatus:  object.Field(version, "subresources", "status") != nil,
		rules:      sync.OnceValue(func() celRules { return compileRules(structural, false) }),
		plainRules: sync.OnceValue(func() celRules { return compileRules(structural, true) }),
	}
}

func decodeSchema(written any) (*apiextensions.JSONSchemaProps, error) {
	data, err := json.Marshal(written)
	if err != nil {
		return nil, err
	}
	var versioned apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal(data, &versioned); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&versioned, &props, nil)
	return &props, err
}

// shapeOfStructural converts a CRD's schema. isBelowOpen says that one of its ancestors preserves unknown fields.
func shapeOfStructural(from *structuralschema.Structural, isBelowOpen bool) *shape {
	if from == nil {
		return nil
	}
	s := &shape{
		valueType:    valueTypesByName[from.Type],
		isNullable:   from.Nullable,
		isOpen:       from.XPreserveUnknownFields,
		dropsUnknown: isBelowOpen,
		fields:       map[string]*shape{},
	}
	if from.XIntOrString {
		s.valueType = intOrStringType
	}
	isBelowOpen = isBelowOpen || from.XPreserveUnknownFields
	for name, field := range from.Properties {
		s.fields[name] = shapeOfStructural(&field, isBelowOpen)
	}
	s.each = shapeOfStructural(from.Items, isBelowOpen)
	if s.each != nil && from.XPreserveUnknownFields {
		s.each.isOpen = true
	}
	if from.AdditionalProperties != nil {
		s.isOpen = true
		s.each = shapeOfStructural(from.AdditionalProperties.Structural, isBelowOpen)
	}
	if from.XEmbeddedResource {
		s.addTypeAndMetadata(nil)
	}
	if from.ValueValidation != nil {
		s.required = from.ValueValidation.Required
	}
	return s
}

// addTypeAndMetadata adds the fields that every object has, whatever its CRD says.
func (s *shape) addTypeAndMetadata(metadata *shape) {
	s.fields["apiVersion"] = &shape{valueType: stringType}
	s.fields["kind"] = &shape{valueType: stringType}
	s.fields["metadata"] = metadata
}

// check follows the API server: it drops nulls, fills in defaults, validates, and then runs the CEL rules.
func (c *customSchema) check(o object.Object) []Fault {
	content := runtime.DeepCopyJSON(o.Content)
	defaulting.PruneNonNullableNullsWithoutDefaults(content, c.structural)
	defaulting.Default(content, c.structural)
	if c.hasStatus {
		delete(content, "status")
	}
	faults := checkShape(c.shape, o, content)
	pruning.Prune(content, c.structural, true)
	if isPartial(o) {
		return faults
	}

	errs := validation.ValidateCustomResource(nil, content, c.validator)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, c.structural, content)...)
	unknownValues := findUnknownValues(nil, content)
	dependsOnUnknown := func(fault Fault) bool { return slices.ContainsFunc(unknownValues, fault.Field.contains) }
	faults = addValidatorFaults(faults, slices.DeleteFunc(faultsOfErrors(errs, content), dependsOnUnknown))

	// A rule may count on the types and required fields, so it would only repeat such a fault.
	if slices.ContainsFunc(faults, blocksRules) {
		return faults
	}
	rules := c.rules
	if len(unknownValues) > 0 || o.HoldsSecrets() {
		rules = c.plainRules
	}
	return append(faults, slices.DeleteFunc(rules().check(content), dependsOnUnknown)...)
}

// findUnknownValues returns the paths of the encrypted values and unset variables below a value.
func findUnknownValues(path Path, value any) (found []Path) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if isUnknownValue(key) {
				found = append(found, path.field(key))
			}
			found = append(found, findUnknownValues(path.field(key), field)...)
		}
	case []any:
		for i, item := range value {
			found = append(found, findUnknownValues(path.item(i), item)...)
		}
	default:
		if isUnknownValue(value) {
			found = append(found, path)
		}
	}
	return found
}
