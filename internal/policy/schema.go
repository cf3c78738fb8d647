package policy

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/spelling"
)

// schema is policies/schema, in a form that both syntax and values are checked against.
type schema struct {
	policy, rule, group, domain, window *shape
	digest                              []byte
}

// shape is what the schema allows in one place.
type shape struct {
	value cue.Value
	// fields holds the fields that a closed struct allows.
	fields map[string]*shape
	// each is the shape of every field of a struct that allows any name.
	each *shape
	// item is the shape of every item of a list.
	item *shape
}

func loadSchema(context *cue.Context, library fs.FS) (schema, error) {
	files := newRecordingFS(library)
	value, err := cueload.Build(context, cueload.Request{Files: files, Paths: []string{"schema/schema.cue"}})
	if err != nil {
		return schema{}, err
	}
	policy := shapeOf(value.LookupPath(cue.MakePath(cue.Def("#Policy"))))
	each := func(field string) *shape { return policy.fields[field].each }
	return schema{
		policy: policy,
		rule:   each("rules"),
		group:  each("groups"),
		domain: each("trust"),
		window: each("windows"),
		digest: files.digest(),
	}, nil
}

func shapeOf(value cue.Value) *shape {
	s := &shape{value: value}
	for _, alternative := range alternatives(value) {
		switch alternative.IncompleteKind() {
		case cue.ListKind:
			s.item = shapeOf(alternative.LookupPath(cue.MakePath(cue.AnyIndex)))
		case cue.StructKind:
			each := alternative.LookupPath(cue.MakePath(cue.AnyString))
			if each.Exists() && each.IncompleteKind() != cue.TopKind {
				s.each = shapeOf(each)
			}
			for selector, field := range children(alternative) {
				if s.fields == nil {
					s.fields = map[string]*shape{}
				}
				s.fields[selector.Unquoted()] = shapeOf(field)
			}
		}
	}
	return s
}

// isOpen reports whether the schema allows anything inside the value.
func (s *shape) isOpen() bool { return s.fields == nil && s.each == nil && s.item == nil }

// field returns the shape of a field, or the reason why the field is not allowed.
func (s *shape) field(name, display string) (allowed *shape, reason string) {
	if s.each != nil {
		return s.each, ""
	}
	allowed = s.fields[name]
	if allowed == nil {
		return nil, fmt.Sprintf("unknown field %q; %s", display, s.suggestField(display))
	}
	return allowed, ""
}

func (s *shape) suggestField(name string) string {
	known := slices.Sorted(maps.Keys(s.fields))
	if meant := spelling.Closest(name, known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "the fields here are " + strings.Join(known, ", ") + "; a helper's name begins with _ or #"
}

func (s *shape) String() string {
	var forms []string
	for _, alternative := range alternatives(s.value) {
		switch kind := alternative.IncompleteKind(); kind {
		case cue.IntKind:
			forms = append(forms, "a whole number")
		case cue.StructKind, cue.ListKind, cue.BoolKind, cue.StringKind:
			if text, err := alternative.String(); err == nil {
				forms = append(forms, fmt.Sprintf("%q", text))
			} else {
				forms = append(forms, "a "+kind.String())
			}
		default:
			forms = append(forms, fmt.Sprint(alternative))
		}
	}
	return strings.Join(forms, " or ")
}

// checkShape checks the field names and types in value, and reports whether all are allowed.
// A value that cannot be evaluated passes, since the code that reads it reports that error.
func (r *reader) checkShape(name string, value cue.Value, allowed *shape) bool {
	allowedKinds := allowed.value.IncompleteKind()
	if allowedKinds == cue.TopKind || errorOf(value) != nil {
		return true
	}
	valid := true
	for _, alternative := range alternatives(value) {
		kind := alternative.IncompleteKind()
		isWrongKind := kind&allowedKinds == 0
		switch {
		// The value must be the receiver of Unify: the schema has another CUE context, without the value's imports.
		case isWrongKind, kind == cue.StringKind && alternative.Unify(allowed.value).Err() != nil:
			r.errorf(value.Pos(), "%s must be %s", name, allowed)
			valid = false
		case kind == cue.ListKind:
			for _, item := range children(alternative) {
				if !r.checkShape("each item of "+name, item, allowed.item) {
					valid = false
				}
			}
		case kind == cue.StructKind && !allowed.isOpen():
			for selector, field := range children(alternative) {
				if !r.checkFieldShape(selector, field, allowed) {
					valid = false
				}
			}
		}
	}
	return valid
}

func (r *reader) checkFieldShape(selector cue.Selector, field cue.Value, parent *shape) bool {
	if !selector.IsString() {
		return true
	}
	display := r.redactor.redactWord(selector.Unquoted())
	allowed, reason := parent.field(selector.Unquoted(), display)
	if allowed == nil {
		r.errorf(field.Pos(), "%s", reason)
		return false
	}
	if parent.each != nil {
		display = fmt.Sprintf("the value of %q", display)
	}
	return r.checkShape(display, field, allowed)
}
