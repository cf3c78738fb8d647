package helm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
)

// ParseValues reads a values file as -f does: YAML 1.1, with its documents merged. Its error is an *Error with no File.
func ParseValues(text []byte) (map[string]any, error) {
	values, err := loader.LoadValues(bytes.NewReader(text))
	if err != nil {
		return nil, yamlError("", err, "a map of values")
	}
	return values, nil
}

// mergeValues merges the layers in order. Each goes through JSON first, since -f makes every number a float64 and
// templates can tell the types apart.
func mergeValues(layers []map[string]any) (map[string]any, error) {
	merged := map[string]any{}
	for _, layer := range layers {
		var plain map[string]any
		if text, err := json.Marshal(layer); err != nil || json.Unmarshal(text, &plain) != nil {
			return nil, errorf("", "the values hold something that JSON cannot express")
		}
		merged = loader.MergeMaps(merged, plain)
	}
	return merged, nil
}

// templateData returns what templates see. Each rendering needs its own copy, since templates can change it.
func (r *release) templateData() (common.Values, error) {
	const skipSchemas = true // Helm's check fetches URLs and quotes values
	scope, err := util.ToRenderValuesWithSchemaValidation(r.chart, r.values, r.options, r.capabilities, skipSchemas)
	if err != nil {
		return nil, valuesError(err)
	}
	return scope, nil
}

var typeMismatch = regexp.MustCompile(`^type mismatch on ([^:]+):`)

func valuesError(err error) *Error {
	if match := typeMismatch.FindStringSubmatch(err.Error()); match != nil {
		return errorf("", "the values for the dependency %s must be a map", match[1])
	}
	return errorf("", "the values cannot be merged with the chart's")
}

// replaceDefaults gives a chart other values in place of its values.yaml, as Flux's valuesFiles does.
func replaceDefaults(c *helmchart.Chart, request Request) (err error) {
	layers := request.Defaults
	for _, name := range request.DefaultFiles {
		values, err := valuesOfChart(c, name, request.IgnoreMissing)
		if err != nil {
			return err
		}
		if values != nil {
			layers = append(layers, values)
		}
	}
	if len(layers) > 0 {
		c.Values, err = mergeValues(layers)
	}
	return err
}

// valuesOfChart reads a values file that is part of a chart. It returns nil for one that may be missing, and is.
func valuesOfChart(c *helmchart.Chart, name string, mayBeMissing bool) (map[string]any, error) {
	index := slices.IndexFunc(c.Raw, func(file *common.File) bool { return file.Name == path.Clean(name) })
	if index < 0 && mayBeMissing {
		return nil, nil
	}
	if index < 0 {
		return nil, errorf("", "the chart has no values file %s", name)
	}
	values, err := loader.LoadValues(bytes.NewReader(c.Raw[index].Data))
	if err != nil {
		return nil, yamlError(name, err, "a map of values")
	}
	return values, nil
}

// MergeValues returns base with other's values over it. It changes neither.
func MergeValues(base, other map[string]any) map[string]any { return loader.MergeMaps(base, other) }

var escapeLists = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// SetValue puts a text at a path, as --set does. A text that is literal or in quotes stays a string.
// Its error does not quote the text.
func SetValue(values map[string]any, path, text string, isLiteral bool) error {
	isQuoted := func(quote string) bool { return strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) }
	var err error
	switch {
	case isLiteral:
		err = strvals.ParseIntoString(path+"="+escapeLists.Replace(text), values)
	case isQuoted(`"`) || isQuoted(`'`):
		err = strvals.ParseIntoString(path+"="+strings.Trim(text, `"'`), values)
	default:
		err = strvals.ParseInto(path+"="+text, values)
	}
	if err != nil {
		return fmt.Errorf("it cannot be set at %s as Helm's --set would; if it holds a comma, add `literal: true`", path)
	}
	return nil
}
