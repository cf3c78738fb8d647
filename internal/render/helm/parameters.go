package helm

import (
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/strvals"
)

// ChartValues names a file of the chart, and the layer of a request's values that it is.
type ChartValues struct {
	Layer int
	File  string
}

// Parameter sets one value, as a flag of `helm template` does.
type Parameter struct {
	Name, Value string
	Kind        ParameterKind
}

// ParameterKind says which flag a parameter is.
type ParameterKind int

// The kinds, which are --set, --set-string and --set-literal.
const (
	Typed ParameterKind = iota
	String
	Literal
)

// userValues returns the values that win over the chart's own.
func userValues(c *helmchart.Chart, request Request) (values map[string]any, err error) {
	layers := slices.Clone(request.Values)
	for _, each := range request.ValuesFromChart {
		layers[each.Layer], err = valuesOfChart(c, each.File, request.IgnoreMissing)
		if err != nil {
			return nil, err
		}
	}
	values, err = mergeValues(layers)
	if err != nil {
		return nil, err
	}
	for _, parameter := range request.Parameters {
		if parameter.setIn(values) != nil { // Helm's error quotes the value
			return nil, errorf("", "the parameter %s cannot be set", parameter.Name)
		}
	}
	return values, nil
}

var escapeCommas = strings.NewReplacer(`\,`, `\,`, `,`, `\,`)

// setIn reads a comma as part of the value, as Argo CD does, unless the value is a list in braces.
func (p Parameter) setIn(values map[string]any) error {
	if p.Kind == Literal {
		return strvals.ParseLiteralInto(p.Name+"="+p.Value, values)
	}
	if !strings.HasPrefix(p.Value, "{") || !strings.HasSuffix(p.Value, "}") {
		p.Value = escapeCommas.Replace(p.Value)
	}
	if p.Kind == String {
		return strvals.ParseIntoString(p.Name+"="+p.Value, values)
	}
	return strvals.ParseInto(p.Name+"="+p.Value, values)
}
