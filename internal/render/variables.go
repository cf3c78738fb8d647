package render

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/gitops-ops/gitops-ops/internal/model/document"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// substitution fills in the variables of one object. It works on parsed values, so no variable can add structure.
type substitution struct {
	*renderer
	locate   locator
	inSecret bool
	// variables holds the values to fill in. In the run that finds the secret fields, the secret values are masked.
	variables map[string]string
	// referenced collects the names of the variables that the object refers to.
	referenced map[string]bool
	// allowsEscapes says that the object asks for substitution, so $$ means $ even in a decrypted value.
	allowsEscapes bool
}

// substitute fills in an object's variables, and marks the fields that a secret one has gone into.
func (r *renderer) substitute(o object.Object, locate locator) object.Object {
	written := o.Content
	s := substitution{
		renderer:      r,
		locate:        locate,
		inSecret:      o.ID().IsSecret(),
		variables:     r.Variables,
		referenced:    map[string]bool{},
		allowsEscapes: kinds.Marked(written, kinds.Substitute),
	}
	o.Content = object.Map(s.fillValue(written, nil))

	masks := map[string]string{}
	for name := range s.referenced {
		r.used.Variables = append(r.used.Variables, name)
		if r.SecretVariables[name] && r.Variables[name] != "" {
			masks[name] = maskText(r.Variables[name])
		}
	}
	if len(masks) == 0 {
		return o
	}
	s.variables = maps.Clone(r.Variables)
	maps.Copy(s.variables, masks)
	// The masked run gets a renderer of its own, so that its problems are dropped.
	s.renderer = &renderer{Options: r.Options, variableSites: r.variableSites, reported: map[object.Problem]bool{}}
	return o.WithSecretFields(o.FieldsNotIn(object.Map(s.fillValue(written, nil)))...)
}

var doubleDollar = regexp.MustCompile(`\w*\${2,}\w*`)

// holdsDecryptedEscape reports whether text holds a $$ from a decrypted value. It compares only the word around each
// $$, since a chart may have quoted the rest of the value.
func (s substitution) holdsDecryptedEscape(text string) bool {
	for _, value := range s.decryptedWithDollar {
		for _, piece := range doubleDollar.FindAllString(value, -1) {
			if strings.Contains(text, piece) {
				return true
			}
		}
	}
	return false
}

// escape is a word with $$ in it, and where it is written.
type escape struct {
	word     string
	position object.Position
}

// refuseDerivedEscapes finds a $$ in a decrypted value that a chart has transformed. If the probe lacks a word with $$,
// that word came from a decrypted value.
func (r *renderer) refuseDerivedEscapes(probe *renderer) {
	if len(r.decryptedWithDollar) == 0 {
		return
	}
	public := map[string]bool{}
	for _, each := range probe.escapes {
		public[each.word] = true
	}
	for _, each := range r.escapes {
		if !public[each.word] {
			r.fail(object.Problem{Position: each.position, Message: ambiguousDollars})
		}
	}
}

const ambiguousDollars = "a decrypted value here holds $$, which substitution would turn into $. " +
	"Annotate the object with kustomize.toolkit.fluxcd.io/substitute: disabled " +
	"to keep the value as it is, or enabled to substitute in it"

var (
	variableName  = regexp.MustCompile(`\$\{#?([A-Za-z_][A-Za-z0-9_]*)`)
	wholeVariable = regexp.MustCompile(`^\$\{\w+\}$`)
	// stringOnlyMaps are the maps whose values Kubernetes accepts only as strings.
	stringOnlyMaps = []string{"metadata", "labels", "annotations", "matchLabels", "nodeSelector"}
	// dataFields are such maps at the top level of an object.
	dataFields = []string{"data", "stringData"}
)

// fillValue returns a copy of value with the variables in its keys and strings filled in. keys lead to value in the
// object.
func (s substitution) fillValue(value any, keys []string) any {
	switch value := value.(type) {
	case map[string]any:
		filled := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			below := append(slices.Clip(keys), key)
			name := s.expand(key, s.locate(below...), false)
			if _, taken := filled[name]; taken {
				s.failAt(s.locate(below...), "with their variables filled in, two keys are the same")
			}
			filled[name] = s.fillValue(value[key], below)
		}
		return filled
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			filled[i] = s.fillValue(item, keys)
		}
		return filled
	case string:
		if strings.Contains(value, "$") {
			return s.fillText(value, keys)
		}
	}
	return value
}

// fillText fills in the variables of one string. A text that was written without quotes may change its type.
func (s substitution) fillText(text string, keys []string) any {
	position := s.locate(keys...)
	sites := s.variableSites.find(text, keys, s.locate())
	if len(sites) > 0 {
		position = sites[0].position
	}
	if s.ExpandedFrom != nil {
		return s.fillTextAsFlux(text, keys, position)
	}
	if !s.allowsEscapes {
		if s.holdsDecryptedEscape(text) {
			s.failAt(position, ambiguousDollars)
			return text
		}
		for _, word := range doubleDollar.FindAllString(text, -1) {
			s.escapes = append(s.escapes, escape{word, position})
		}
	}
	hideNames := s.isSecret(text, keys) && !wholeVariable.MatchString(text)
	filled := s.expand(text, position, hideNames)
	isQuoted := func(site variableSite) bool { return !site.unquoted }
	if filled == text || len(sites) == 0 {
		return filled
	}
	// Flux's users put quotes into a variable's value to keep a number a string. Flux fills in the text as kustomize
	// prints it, so it does not matter whether the file had quotes around the variable too.
	wasQuoted := slices.ContainsFunc(sites, isQuoted)
	if inner, ok := unquoteYAML(filled); ok && (!wasQuoted || isPrintedUnquoted(text)) {
		return inner
	}
	if wasQuoted {
		return filled
	}
	return parseFilledScalar(filled, keys)
}

// parseFilledScalar gives a substituted text the type that it would have as an unquoted YAML scalar.
func parseFilledScalar(filled string, keys []string) any {
	if isStringOnlyField(keys) {
		return filled
	}
	typed := document.Value(&yaml.Node{Kind: yaml.ScalarNode, Value: filled})
	if typed != nil || slices.Contains([]string{"", "~", "null"}, filled) {
		return typed
	}
	return filled
}

// isPrintedUnquoted reports whether kustomize prints a string as a plain scalar.
func isPrintedUnquoted(text string) bool {
	printed, err := kubeyaml.Marshal(text)
	return err == nil && !strings.ContainsRune(`"'|>`, rune(printed[0]))
}

var oneQuotedString = regexp.MustCompile(`(?s)^('([^']|'')*'|"([^"\\]|\\.)*")$`)

// unquoteYAML returns the value of a text that is one quoted YAML string. ok is false for any other text.
func unquoteYAML(text string) (value string, ok bool) {
	// The parser alone would stop after the first of several strings.
	ok = oneQuotedString.MatchString(text) && yaml.Unmarshal([]byte(text), &value) == nil
	return value, ok
}

// isStringOnlyField reports whether Kubernetes accepts only a string in the field under the nested keys.
func isStringOnlyField(keys []string) bool {
	inStringMap := len(keys) > 1 && slices.Contains(stringOnlyMaps, keys[len(keys)-2])
	inData := len(keys) == 2 && slices.Contains(dataFields, keys[0])
	return inStringMap || inData
}

// isSecret reports whether a text is a Secret's data, or holds a decrypted value that looks like a variable.
func (s substitution) isSecret(text string, keys []string) bool {
	if s.inSecret && slices.Contains(dataFields, keys[0]) {
		return true
	}
	return slices.ContainsFunc(s.decryptedWithDollar, func(value string) bool {
		return strings.Contains(value, "${") && strings.Contains(text, value)
	})
}

// expand replaces the variables in a text. If the text is secret, no message names a variable, since what looks like
// one may be a piece of a password.
func (s substitution) expand(text string, position object.Position, secret bool) string {
	if !strings.Contains(text, "$") {
		return text
	}
	var unset []string
	filled, err := envsubst.Eval(text, func(name string) (string, bool) {
		s.referenced[name] = true
		value, isSet := s.variables[name]
		if !isSet {
			unset = append(unset, name)
		}
		return value, isSet
	})
	switch {
	case len(unset) > 0 && s.SomeUnknown:
		s.recordUnknownVariables(text, secret)
	case err == nil:
		s.used.Substitution = s.used.Substitution || filled != text
		return filled
	case len(unset) > 0 && secret:
		s.failAt(position, "a variable in this value is not set; set it in postBuild, or write $${ to keep the text")
	case len(unset) > 0:
		name := unset[len(unset)-1]
		s.failAt(position, "the variable "+name+" is not set; set it in postBuild, "+
			"give it a default as in ${"+name+":=value}, or write $${"+name+"} to keep the text")
	default:
		s.failAt(position, "a ${...} here is no valid substitution; write $${ to keep the text")
	}
	return text
}

// recordUnknownVariables records the variables of a text that have no value, and so stay as they are written.
func (s substitution) recordUnknownVariables(text string, secret bool) {
	for _, match := range variableName.FindAllStringSubmatch(text, -1) {
		name := match[1]
		if _, isSet := s.Variables[name]; isSet {
			continue
		}
		if secret {
			name = "(in a Secret)"
		}
		if !slices.Contains(s.unknownVariables, name) {
			s.unknownVariables = append(s.unknownVariables, name)
		}
	}
}

func (s substitution) failAt(position object.Position, message string) {
	s.fail(object.Problem{Position: position, Message: message})
}
