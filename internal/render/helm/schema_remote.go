package helm

import (
	"net/url"
	"slices"
)

// dropRemoteReferences makes a schema accept anything where it refers to another document.
func dropRemoteReferences(document any) {
	root := &url.URL{Scheme: "file", Path: "/" + schemaFile}
	local := map[string]bool{schemaURL: true}
	walkSchemas(document, root, func(_ map[string]any, base *url.URL) { local[base.String()] = true })
	dropped := false
	walkSchemas(document, root, func(schema map[string]any, base *url.URL) {
		if ref, ok := schema["$ref"].(string); ok && !local[documentURL(base, ref).String()] {
			delete(schema, "$ref")
			dropped = true
		}
	})
	if dropped {
		walkSchemas(document, root, loosen)
	}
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
