package schema

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// Served holds the schemas that a cluster publishes, by kind.
type Served map[runtimeschema.GroupVersionKind]*shape

// openAPIDocument is the part of an OpenAPI v3 document that shapes are made from.
type openAPIDocument struct {
	Components struct {
		Schemas map[string]*openAPISchema `json:"schemas"`
	} `json:"components"`

	// shapes caches the named schemas, which may refer to themselves.
	shapes map[string]*shape
}

type openAPISchema struct {
	Ref        string                    `json:"$ref"`
	AllOf      []*openAPISchema          `json:"allOf"`
	Type       string                    `json:"type"`
	Format     string                    `json:"format"`
	Enum       []any                     `json:"enum"`
	Required   []string                  `json:"required"`
	Properties map[string]*openAPISchema `json:"properties"`
	Items      *openAPISchema            `json:"items"`
	// AdditionalProperties is a schema or a boolean.
	AdditionalProperties  json.RawMessage                  `json:"additionalProperties"`
	PreserveUnknownFields bool                             `json:"x-kubernetes-preserve-unknown-fields"`
	Kinds                 []runtimeschema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

// Add adds the kinds of one of a cluster's OpenAPI v3 documents.
func (s Served) Add(data []byte) error {
	document := openAPIDocument{shapes: map[string]*shape{}}
	if err := json.Unmarshal(data, &document); err != nil {
		return fmt.Errorf("decoding the cluster's OpenAPI: %w", err)
	}
	for name, named := range document.Components.Schemas {
		if named != nil && len(named.Kinds) == 1 {
			s[named.Kinds[0]] = document.shapeNamed(name)
		}
	}
	return nil
}

func (d *openAPIDocument) shapeNamed(name string) *shape {
	if s, isKnown := d.shapes[name]; isKnown {
		return s
	}
	s := &shape{isOpen: true}
	d.shapes[name] = s
	if converted := d.convert(d.Components.Schemas[name]); converted != nil {
		*s = *converted
	}
	parts := strings.Split(name, ".")
	last := len(parts) - 1
	if strings.HasSuffix(name, ".api.resource.Quantity") {
		s.valueType = quantityType
	}
	// The document calls fields required that the server can do without, so the table decides.
	rules := rulesOf(parts[:last], parts[last])
	s.required = slices.DeleteFunc(slices.Concat(rules.Required, rules.Needed), func(field string) bool {
		return !strings.HasPrefix(name, "io.k8s.") || s.fields[field] == nil
	})
	return s
}

func (d *openAPIDocument) convert(from *openAPISchema) *shape {
	switch {
	case from == nil:
		return nil
	case from.Ref != "":
		return d.shapeNamed(path.Base(from.Ref))
	case from.Type == "" && len(from.AllOf) == 1: // a reference with a description
		return d.convert(from.AllOf[0])
	}
	s := &shape{
		valueType: valueTypesByName[from.Type],
		fields:    map[string]*shape{},
		isOpen:    from.PreserveUnknownFields || len(from.Properties) == 0,
		each:      d.convert(from.Items),
	}
	switch from.Format {
	case "byte":
		s.valueType = base64Type
	case "int-or-string":
		s.valueType = intOrStringType
	}
	for name, field := range from.Properties {
		s.fields[name] = d.convert(field)
	}
	var values openAPISchema
	if json.Unmarshal(from.AdditionalProperties, &values) == nil {
		s.each = d.convert(&values)
	}
	for _, value := range from.Enum {
		if text, _ := value.(string); text != "" {
			s.enum = append(s.enum, text)
		}
	}
	return s
}
