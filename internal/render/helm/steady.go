package helm

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"
)

// steadyLetter makes up every random text of a steady rendering. It is a digit, so any alphabet has it.
const steadyLetter = "7"

// saltedFuncs hash their arguments with a random salt.
var saltedFuncs = []string{"bcrypt", "htpasswd"}

// SteadyHash matches what stands for the salted hash of a chosen password in a steady rendering.
var SteadyHash = regexp.MustCompile(`steadyhash[0-9a-f]{64}`)

// steadyFunctions replaces chance and the clock by constants.
func steadyFunctions() template.FuncMap {
	source := newRandomSource(nil, 0)
	source.stoppedAt = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	functions := source.functions()
	for _, name := range slices.Concat(uniqueFuncs, randomTextFuncs, repeatableFuncs) {
		signature := reflect.TypeOf(sprigFunctions[name])
		functions[name] = reflect.MakeFunc(signature, func(args []reflect.Value) []reflect.Value {
			results := make([]reflect.Value, signature.NumOut())
			for i := range results {
				results[i] = reflect.New(signature.Out(i)).Elem()
			}
			setSteadyResult(name, args, results[0])
			return results
		}).Interface()
	}
	return functions
}

func setSteadyResult(name string, args []reflect.Value, result reflect.Value) {
	text := strings.Repeat(steadyLetter, 36) // as long as a UUID, and valid base64
	switch {
	case result.Kind() == reflect.Struct:
		result.FieldByName("Cert").SetString(text)
		result.FieldByName("Key").SetString(text)
	case name == "randInt":
		result.Set(args[0])
	case slices.Contains(randomTextFuncs, name):
		result.SetString(strings.Repeat(steadyLetter, max(0, int(args[0].Int()))))
	case slices.Contains(saltedFuncs, name) && !isRandomText(args[len(args)-1].String()):
		result.SetString(fmt.Sprintf("steadyhash%x", sha256.Sum256(fmt.Appendf(nil, "%q", args))))
	default:
		result.SetString(text)
	}
}

func isRandomText(text string) bool { return strings.Contains(text, strings.Repeat(steadyLetter, 4)) }
