package helm

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

const (
	schemaFile = "values.schema.json"
	schemaURL  = "file:///" + schemaFile

	maxViolations = 10
)

// checkSchemas validates the values against the schemas of the chart and of its enabled dependencies.
func checkSchemas(c *helmchart.Chart, values map[string]any) error {
	if c.Schema != nil {
		if err := checkSchema(c.Schema, values); err != nil {
			return errorf(withinChart(path.Join(c.ChartFullPath(), schemaFile)), "%v", err)
		}
	}
	for _, sub := range c.Dependencies() {
		if values, ok := values[sub.Name()].(map[string]any); ok {
			if err := checkSchemas(sub, values); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkSchema(text []byte, values map[string]any) error {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	dropRemoteReferences(document)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(emptyLoader{})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return fmt.Errorf("not a valid schema: %w", err)
	}
	schema, err := compiler.Compile(schemaURL)
	if err != nil {
		return fmt.Errorf("not a valid schema: %w", err)
	}
	err = schema.Validate(values)
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	found := listViolations(invalid)
	if more := len(found) - maxViolations; more > 0 {
		found = append(found[:maxViolations], fmt.Sprintf("and %d more", more))
	}
	return errors.New("the values do not fit: " + strings.Join(found, "; "))
}

// emptyLoader replaces the default loader, which reads files. It is called for a `$schema` that is not a known draft.
type emptyLoader struct{}

func (emptyLoader) Load(string) (any, error) { return map[string]any{}, nil }

func listViolations(e *jsonschema.ValidationError) []string {
	var found []string
	for _, cause := range e.Causes {
		found = append(found, listViolations(cause)...)
	}
	if len(found) == 0 {
		return []string{"." + strings.Join(e.InstanceLocation, ".") + ": " + describeViolation(e.ErrorKind)}
	}
	slices.Sort(found)
	found = slices.Compact(found)
	switch e.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return []string{"(" + strings.Join(found, ", or ") + ")"}
	}
	return found
}

// describeViolation says what the schema requires. Most of the library's own messages also quote the value.
func describeViolation(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.AdditionalProperties:
		slices.Sort(k.Properties)
		return "may not have " + strings.Join(k.Properties, ", ")
	case *kind.Type, *kind.Required, *kind.Dependency, *kind.DependentRequired, *kind.Enum, *kind.Const,
		*kind.MinItems, *kind.MaxItems, *kind.MinProperties, *kind.MaxProperties, *kind.UniqueItems, *kind.OneOf:
		return k.LocalizedString(message.NewPrinter(language.English))
	case *kind.FalseSchema, *kind.Not:
		return "is not allowed"
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Format:
		return "must have the format " + k.Want
	case *kind.MinLength:
		return fmt.Sprintf("must have at least %d characters", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have at most %d characters", k.Want)
	case *kind.Minimum:
		return describeBound("at least", k.Want)
	case *kind.Maximum:
		return describeBound("at most", k.Want)
	case *kind.ExclusiveMinimum:
		return describeBound("above", k.Want)
	case *kind.ExclusiveMaximum:
		return describeBound("below", k.Want)
	case *kind.MultipleOf:
		return describeBound("a multiple of", k.Want)
	}
	return strings.TrimSpace("breaks the schema " + strings.Join(k.KeywordPath(), "/"))
}

func describeBound(relation string, limit *big.Rat) string {
	digits, _ := limit.FloatPrec()
	return "must be " + relation + " " + limit.FloatString(digits)
}
