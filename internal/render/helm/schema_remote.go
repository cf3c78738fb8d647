package helm

import (
	"bytes"
	"encoding/json"
	"net/url"
	"path"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// bundledSchemas holds the schemas that a chart and its dependencies contain, by the URL at which each is published.
type bundledSchemas map[string][]byte

// add takes a chart's schema by its $id, and the chart's other JSON files by their places beside that.
func (b bundledSchemas) add(c *helmchart.Chart) {
	var schema struct {
		ID string `json:"$id"`
	}
	_ = json.Unmarshal(c.Schema, &schema) // a schema that does not parse has no $id
	if published, err := url.Parse(schema.ID); err == nil && published.IsAbs() {
		b[documentURL(published, "").String()] = c.Schema
		for _, file := range c.Files {
			if path.Ext(file.Name) == ".json" {
				b[documentURL(published, file.Name).String()] = file.Data
			}
		}
	}
	for _, sub := range c.Dependencies() {
		b.add(sub)
	}
}

// schemaDocument is a parsed schema, and the URL by which others refer to it.
type schemaDocument struct {
	url     *url.URL
	content any
}

// resolveReferences returns a schema, and after it the bundled ones that it leads to.
// It makes them accept anything where they refer to a document that would have to be fetched.
func resolveReferences(root any, bundled bundledSchemas) []schemaDocument {
	documents := []schemaDocument{{&url.URL{Scheme: "file", Path: "/" + schemaFile}, root}}
	isKnown := map[string]bool{schemaURL: true}
	hasDropped := false
	// documents grows as references are found.
	for i := 0; i < len(documents); i++ {
		document := documents[i]
		walkSchemas(document.content, document.url, func(_ map[string]any, base *url.URL) { isKnown[base.String()] = true })
		walkSchemas(document.content, document.url, func(schema map[string]any, base *url.URL) {
			reference, hasReference := schema["$ref"].(string)
			target := documentURL(base, reference)
			if !hasReference || isKnown[target.String()] {
				return
			}
			content, err := jsonschema.UnmarshalJSON(bytes.NewReader(bundled[target.String()]))
			if err != nil { // it is not bundled
				delete(schema, "$ref")
				hasDropped = true
				return
			}
			isKnown[target.String()] = true
			documents = append(documents, schemaDocument{target, content})
		})
	}
	if hasDropped {
		for _, document := range documents {
			walkSchemas(document.content, document.url, loosen)
		}
	}
	return documents
}

// loosen removes the keywords under which a subschema that now accepts more would make the whole schema accept less.
func loosen(schema map[string]any, _ *url.URL) {
	for _, keyword := range []string{"not", "if", "maxContains", "unevaluatedProperties", "unevaluatedItems"} {
		delete(schema, keyword)
	}
	if choices, ok := schema["oneOf"]; ok {
		all, _ := schema["allOf"].([]any)
		schema["allOf"] = append(all, map[string]any{"anyOf": choices})
		delete(schema, "oneOf")
	}
}

var (
	// schemaMapKeywords hold a map from arbitrary names to schemas.
	schemaMapKeywords = []string{
		"properties", "patternProperties", "definitions", "$defs", "dependentSchemas", "dependencies",
	}
	// literalKeywords hold data, not schemas.
	literalKeywords = []string{"const", "enum", "default", "examples"}
)

// walkSchemas visits every schema in node, with the URL of the document that it belongs to.
func walkSchemas(node any, base *url.URL, visit func(map[string]any, *url.URL)) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			walkSchemas(item, base, visit)
		}
	case map[string]any:
		for _, keyword := range []string{"$id", "id"} {
			if id, ok := node[keyword].(string); ok {
				base = documentURL(base, id)
				break
			}
		}
		visit(node, base)
		for keyword, child := range node {
			if named, ok := child.(map[string]any); ok && slices.Contains(schemaMapKeywords, keyword) {
				for _, schema := range named {
					walkSchemas(schema, base, visit)
				}
			} else if !slices.Contains(literalKeywords, keyword) {
				walkSchemas(child, base, visit)
			}
		}
	}
}

// documentURL returns the URL of the document that a reference points into. For a malformed reference it returns base,
// and the compiler reports the error.
func documentURL(base *url.URL, reference string) *url.URL {
	resolved, err := base.Parse(reference)
	if err != nil {
		return base
	}
	resolved.Fragment, resolved.RawFragment = "", ""
	return resolved
}
