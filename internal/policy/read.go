package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/token"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// reader turns evaluated CUE into plain data, and collects the problems that it finds.
type reader struct {
	*ruleContext
	rule     policydata.Rule
	redactor messageRedactor
	// awaitsObject is true while a rule is checked without the object that it reads. Values may then be unknown.
	awaitsObject bool
	problems     object.Problems
}

// errorf records a problem, unless the same one is already recorded.
func (r *reader) errorf(pos token.Pos, format string, arguments ...any) {
	problem := problemAt(pos, format, arguments...)
	if !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}

func (r *reader) readOutcome(source cue.Value) *outcome {
	result := &outcome{}
	for selector, value := range children(source) {
		if !selector.IsString() {
			continue
		}
		valid := r.checkFieldShape(selector, value, r.schema.rule)
		if !valid || isOptional(selector) {
			continue
		}
		switch name := selector.Unquoted(); name {
		case "deny":
			result.denials = r.readMessages(name, value)
		case "warn":
			result.warnings = r.readMessages(name, value)
		case "after":
			result.after = r.readTargets(name, value)
		case "notAfter":
			result.notAfter = r.readTargets(name, value)
		case "restartOn":
			result.restartOnUses = withDefault(value).Kind() == cue.StringKind
			if !result.restartOnUses {
				result.restartOn = r.readTargets(name, value)
			}
		case "health":
			result.health = r.readHealth(value)
		case "ignore":
			result.ignore = r.readPaths(name, value, "ignored")
		case "prune":
			result.prune = r.readOptionalBool(name, value)
		case "storesData":
			result.storesData = r.readOptionalBool(name, value)
		case "waive":
			result.waive = r.readRuleNames(name, value, r.ruleNames)
		default:
			r.readChanges(name, value, &result.changes)
		}
	}
	return result
}

// readMessages reads `deny` or `warn`, and returns the messages whose condition is true.
func (r *reader) readMessages(name string, value cue.Value) (messages []object.Problem) {
	value, _ = r.readConcrete(name, value)
	for selector, condition := range children(value) {
		if !selector.IsString() || isOptional(selector) {
			continue
		}
		message := r.redactor.redactMessage(selector.Unquoted())
		applies, _ := r.readBool(name+` "`+message+`"`, condition)
		if applies {
			messages = append(messages, object.Problem{Position: cueload.Position(condition.Pos()), Message: message})
		}
	}
	return messages
}

func (r *reader) readPattern(value cue.Value) (object.Pattern, bool) {
	pattern, err := object.CompilePattern(value)
	if patternErr, ok := errors.AsType[*object.PatternError](err); ok {
		if patternErr.Cause != nil {
			r.reportEvalError(patternErr.Value, patternErr.Cause)
		} else {
			r.errorf(patternErr.Value.Pos(), "%s", patternErr.Reason)
		}
	}
	return pattern, err == nil
}

func (r *reader) readHealth(value cue.Value) *policydata.Health {
	chosen, known := r.readConcrete("health", value)
	if !known {
		return nil
	}
	read := func(name string) *object.Pattern {
		field := chosen.LookupPath(cue.MakePath(cue.Str(name)))
		if !field.Exists() {
			return nil
		}
		pattern, _ := r.readPattern(field)
		return &pattern
	}
	health := &policydata.Health{Ready: read("ready"), Failed: read("failed"), Rule: r.rule}
	if health.Ready == nil && health.Failed == nil {
		// An empty `health`, as is left when every `if` inside it is false, must not displace another rule's.
		return nil
	}
	return health
}

var identityPaths = []string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}

// readPaths reads a list of field paths. If treated is set, for example to "ignored", the fields of an object's
// identity are rejected with that word.
func (r *reader) readPaths(name string, value cue.Value, treated string) (paths []object.Path) {
	for _, item := range r.readItems(name, value) {
		text, known := r.readString("an item of "+name, item)
		if !known {
			continue
		}
		path, err := object.ParsePath(text)
		switch {
		case err != nil && r.redactor.redactWord(text) != text:
			r.errorf(item.Pos(), "an item of %s is not a field path", name)
		case err != nil:
			r.errorf(item.Pos(), "%v", err)
		case treated != "" && slices.Contains(identityPaths, path.String()):
			r.errorf(item.Pos(), "%s cannot be %s: policy may not change an object's identity", path, treated)
		case name == "retain" && isServerMetadata(path):
			r.errorf(item.Pos(), "%s cannot be %s: the API server sets it", path, treated)
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

func isServerMetadata(path object.Path) bool {
	return len(path) > 1 && path[0].Key == "metadata" && slices.Contains(object.ServerMetadata, path[1].Key)
}

// readRuleNames reads a list of names, each of a built-in rule or of one of own.
func (r *reader) readRuleNames(field string, value cue.Value, own []string) (names []string) {
	for _, item := range r.readItems(field, value) {
		name, known := r.readString("an item of "+field, item)
		if !known {
			continue
		}
		if !slices.Contains(r.builtInNames, name) && !slices.Contains(own, name) {
			others := slices.DeleteFunc(slices.Clone(own), func(each string) bool { return each == r.rule.Name })
			message := fmt.Sprintf("%s names %q, which is not a built-in rule; those are %s",
				field, r.redactor.redactWord(name), strings.Join(r.builtInNames, ", "))
			if len(others) > 0 {
				message += fmt.Sprintf("; nor is it one of the %s's own: %s", r.layer, strings.Join(others, ", "))
			}
			r.errorf(item.Pos(), "%s", message)
			continue
		}
		names = append(names, name)
	}
	return names
}
