package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
)

type schema = apiextensions.JSONSchemaProps

// describeSync returns a section for the spec, one for each of its fields that has fields, and one for the status.
func describeSync() ([]section, error) {
	var crd apiextensions.CustomResourceDefinition
	if err := yaml.Unmarshal([]byte(v1alpha1.CRD), &crd); err != nil {
		return nil, err
	}
	sync := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	spec, status := sync.Properties["spec"], sync.Properties["status"]

	top := section{Title: "spec"}
	var nested []section
	for _, name := range slices.Sorted(maps.Keys(spec.Properties)) {
		described := describeField(spec, name, name)
		if rows := describeFields(spec.Properties[name], ""); len(rows) > 0 {
			described.Type = "[" + described.Type + "](#spec" + strings.ToLower(name) + ")"
			nested = append(nested, section{Title: "spec." + name, Rows: rows})
		}
		top.Rows = append(top.Rows, described)
	}
	return slices.Concat([]section{top}, nested, []section{{Title: "status", Rows: describeFields(status, "")}}), nil
}

// describeFields returns a row for each field of an object, or of a list's items, at any depth.
func describeFields(parent schema, prefix string) (rows []row) {
	if parent.Items != nil {
		parent = *parent.Items.Schema
	}
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		rows = append(rows, describeField(parent, name, prefix+name))
		if name != "conditions" { // their fields are Kubernetes' own
			rows = append(rows, describeFields(parent.Properties[name], prefix+name+".")...)
		}
	}
	return rows
}

func describeField(parent schema, name, path string) row {
	field := parent.Properties[name]
	described := row{Name: path, Type: typeOf(field), Meaning: field.Description}
	// A Go comment begins with the field's Go name.
	if first, rest, _ := strings.Cut(field.Description, " "); strings.EqualFold(first, name) {
		described.Meaning = code(name) + " " + rest
	}
	if field.Default != nil {
		described.Default = code(plainValue(*field.Default))
	} else if slices.Contains(parent.Required, name) {
		described.Default = "required"
	}
	return described
}

func typeOf(field schema) string {
	switch {
	case len(field.Enum) > 0:
		var values []string
		for _, value := range field.Enum {
			values = append(values, code(plainValue(value)))
		}
		return strings.Join(values, ", ")
	case field.Items != nil:
		return "list of " + typeOf(*field.Items.Schema)
	case field.AdditionalProperties != nil:
		return "map of " + typeOf(*field.AdditionalProperties.Schema)
	case field.Type == "":
		return "any"
	}
	return field.Type
}

// plainValue returns a value as one would write it in YAML.
func plainValue(value apiextensions.JSON) string {
	var text string
	if json.Unmarshal(value.Raw, &text) == nil {
		return text
	}
	return string(value.Raw)
}
