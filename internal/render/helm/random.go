package helm

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

var (
	sprigFunctions = sprig.TxtFuncMap()

	// uniqueFuncs never give the same result twice.
	uniqueFuncs = []string{
		"uuidv4", "bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
		"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
	}
	// randomTextFuncs choose each character independently.
	randomTextFuncs = []string{"randAlpha", "randAlphaNum", "randAscii", "randNumeric"}
	// repeatableFuncs may have only a few possible results.
	repeatableFuncs = []string{"randInt", "randBytes", "shuffle"}
)

// maxRetries bounds the search for a different result, since there may be none.
const maxRetries = 64

// randomSource gives one rendering the template functions that are random or read the clock, and records their use.
// It watches the calls and not the templates' text, so it also catches calls made through tpl.
type randomSource struct {
	// first is the source of the rendering from which this one must differ, or nil.
	first      *randomSource
	clockShift time.Duration
	// stoppedAt, if set, is the time that the clock always shows.
	stoppedAt time.Time
	// results holds the results of each function, in the order of the calls.
	results map[string][]any
	// generated holds all the random strings.
	generated []string
	// used says that the chart called a function whose result may vary.
	used bool
	// mayRepeat says that the output might still be the same in two renderings.
	mayRepeat bool
}

func newRandomSource(first *randomSource, shift time.Duration) *randomSource {
	return &randomSource{first: first, clockShift: shift, results: map[string][]any{}}
}

func (s *randomSource) functions() template.FuncMap {
	// Sprig's keys and values use Go's random map order. The sorted order is as valid as any, and is stable.
	functions := template.FuncMap{"keys": sortedKeys, "values": sortedValues}
	maps.Copy(functions, s.clockFunctions())
	for _, name := range slices.Concat(uniqueFuncs, randomTextFuncs, repeatableFuncs) {
		original := reflect.ValueOf(sprigFunctions[name])
		functions[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			s.used = true
			if slices.Contains(uniqueFuncs, name) {
				return s.record(original.Call(args))
			}
			s.mayRepeat = true
			return s.record(s.callForNewResult(name, func() []reflect.Value { return original.Call(args) }))
		}).Interface()
	}
	return functions
}

// record keeps a result that is a string, or a certificate with its key.
func (s *randomSource) record(results []reflect.Value) []reflect.Value {
	switch result := results[0]; {
	case result.Kind() == reflect.String:
		s.generated = append(s.generated, result.String())
	case result.Kind() == reflect.Struct:
		s.generated = append(s.generated, result.FieldByName("Cert").String(), result.FieldByName("Key").String())
	}
	return results
}

// callForNewResult calls a random function, and avoids the result that the same call gave in the first rendering. That
// way even a choice between two values shows as a difference.
func (s *randomSource) callForNewResult(name string, call func() []reflect.Value) []reflect.Value {
	results := call()
	if n := len(s.results[name]); s.first != nil && n < len(s.first.results[name]) {
		before := s.first.results[name][n]
		if slices.Contains(randomTextFuncs, name) {
			random := sprigFunctions[name].(func(int) string)
			results[0] = reflect.ValueOf(differInEveryCharacter(results[0].String(), before.(string), random))
		}
		for i := 0; i < maxRetries && results[0].Interface() == before; i++ {
			results = call()
		}
	}
	s.results[name] = append(s.results[name], results[0].Interface())
	return results
}

// differInEveryCharacter replaces each character that text shares with before, ignoring case. A template may keep just
// one character, in lower case.
func differInEveryCharacter(text, before string, random func(int) string) string {
	changed := []byte(text)
	for i := range min(len(text), len(before)) {
		for strings.EqualFold(string(changed[i:i+1]), before[i:i+1]) {
			changed[i] = random(1)[0]
		}
	}
	return string(changed)
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
