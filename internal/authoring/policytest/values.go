package policytest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/policy"
)

// reader turns evaluated CUE into cases, and collects the problems that it finds.
type reader struct {
	schema     policy.Schema
	toProblems func(error) object.Problems
	// current is the position of the case being read. It stands in for a value that has no position.
	current  object.Position
	problems object.Problems
}

func (r *reader) position(value cue.Value) object.Position {
	return cmp.Or(cueload.Position(value.Pos()), r.current)
}

func (r *reader) report(problems ...object.Problem) {
	for _, problem := range problems {
		problem.Position = cmp.Or(problem.Position, r.current)
		if !slices.Contains(r.problems, problem) {
			r.problems = append(r.problems, problem)
		}
	}
}

func (r *reader) errorf(at object.Position, format string, arguments ...any) {
	r.report(object.Problem{Position: at, Message: fmt.Sprintf(format, arguments...)})
}

// readConcrete returns the value with its default applied, and whether that is one definite value.
// It rejects a struct or list with an undecided `if`, which would silently lack parts.
func (r *reader) readConcrete(value cue.Value) (cue.Value, bool) {
	chosen, _ := value.Default()
	switch {
	case chosen.Err() != nil:
		r.report(r.toProblems(chosen.Err())...)
	case !chosen.IsConcrete():
		r.errorf(r.position(value), "%s has no definite value", value.Path())
	default:
		return chosen, true
	}
	return chosen, false
}

func (r *reader) eachField(value cue.Value, visit func(name string, field cue.Value)) {
	chosen, known := r.readConcrete(value)
	if !known {
		return
	}
	fields, err := chosen.Fields()
	if err != nil {
		r.errorf(r.position(value), "%s must be a struct", value.Path())
	}
	for err == nil && fields.Next() {
		visit(fields.Selector().Unquoted(), fields.Value())
	}
}

func readList[T any](r *reader, value cue.Value, read func(cue.Value) T) (items []T) {
	chosen, known := r.readConcrete(value)
	if !known {
		return nil
	}
	list, err := chosen.List()
	for err == nil && list.Next() {
		items = append(items, read(list.Value()))
	}
	return items
}

func readPositionedList[T any](r *reader, value cue.Value, read func(cue.Value) T) []positioned[T] {
	return readList(r, value, func(item cue.Value) positioned[T] {
		return positioned[T]{read(item), r.position(item)}
	})
}

func readFields[T any](r *reader, value cue.Value, read func(cue.Value) T) (fields []keyed[T]) {
	r.eachField(value, func(name string, field cue.Value) {
		fields = append(fields, keyed[T]{name, positioned[T]{read(field), r.position(field)}})
	})
	return fields
}

// The functions below ignore type errors, since the schema has checked the types.

func (r *reader) readString(value cue.Value) string {
	value, _ = r.readConcrete(value)
	text, _ := value.String()
	return text
}

func (r *reader) readTime(value cue.Value) time.Time {
	parsed, valid := policydata.ParseTime(r.readString(value))
	if !valid {
		r.errorf(r.position(value), "now must be %s", policydata.TimeForms)
	}
	return parsed
}

func (r *reader) readStrings(value cue.Value) []string { return readList(r, value, r.readString) }

func (r *reader) readStringOrJSON(value cue.Value) string {
	if chosen, _ := value.Default(); chosen.Kind() == cue.StringKind {
		return r.readString(value)
	}
	return string(r.readJSON(value))
}

func (r *reader) readBool(value cue.Value) bool {
	value, _ = r.readConcrete(value)
	result, _ := value.Bool()
	return result
}

func (r *reader) readPattern(value cue.Value) object.Pattern {
	pattern, err := object.CompilePattern(value)
	patternErr, ok := errors.AsType[*object.PatternError](err)
	if !ok {
		return pattern
	}
	if patternErr.Cause != nil {
		r.report(r.toProblems(patternErr.Cause)...)
	} else {
		r.errorf(r.position(patternErr.Value), "%s", patternErr.Reason)
	}
	return pattern
}

// readJSON returns the value as JSON, or nil if any part of it is unknown.
func (r *reader) readJSON(value cue.Value) []byte {
	err := value.Validate(cue.Concrete(true))
	var data []byte
	if err == nil {
		data, err = value.MarshalJSON()
	}
	if err != nil {
		r.report(r.toProblems(err)...)
	}
	return data
}
