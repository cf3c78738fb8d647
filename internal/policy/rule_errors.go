package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// filledData is what has been filled into a rule.
type filledData struct {
	fields map[string]any
	// podAt is where the object keeps the pod template.
	podAt location
}

// reportRuleErrors reports why a rule fails as a whole: an undecided `if`, a broken constraint, or a helper that
// cannot be evaluated. Fields such as `deny` are checked later, as they are read. The data is nil at load time.
func (r *reader) reportRuleErrors(source cue.Value, data *filledData) {
	for selector, value := range children(source) {
		if selector.IsDefinition() || isOptional(selector) {
			continue
		}
		switch {
		case !selector.IsString():
			r.reportHelperErrors(value)
		case selector.Unquoted() == "related" && data != nil:
			r.reportRelatedErrors(value, data.fields["related"])
		case data != nil && data.fields[selector.Unquoted()] != nil:
			name := selector.Unquoted()
			r.reportDataErrors(data.locationOf(name), value, value.Pos(), data.fields[name])
		case selector.Unquoted() == "pod":
			r.errorf(value.Pos(), "pod is declared only under a condition; also write pod: _ outside it")
		case selector.Unquoted() == "previous":
			r.errorf(value.Pos(), "previous is missing, since the object is new; declare it as previous?: _")
		case isRequired(selector):
			r.errorf(value.Pos(), "%s is required and not set", r.redactor.redactWord(selector.Unquoted()))
		default:
			r.reportHelperErrors(value)
		}
	}
	// A conflict in a field of the object is also an error of the whole rule. The loop above has worded it better.
	if err := errorOf(source); err != nil {
		for _, each := range cueerrors.Errors(err) {
			if !isAboutData(source, each) || len(r.problems) == 0 {
				r.reportEvalError(source, each)
			}
		}
	} else if source.Kind() != cue.StructKind {
		r.errorf(source.Pos(), "a rule must be a struct")
	}
}

// reportRelatedErrors reports the related objects that break a constraint of the rule.
func (r *reader) reportRelatedErrors(value cue.Value, written any) {
	r.reportHelperErrors(value)
	for _, name := range slices.Sorted(maps.Keys(object.Map(written))) {
		objects := value.LookupPath(cue.MakePath(cue.Str(name), cue.Str("objects")))
		at := location{{key: "related"}, {key: name}, {key: "objects"}}
		r.reportDataErrors(at, objects, value.Pos(), object.Field(written, name, "objects"))
	}
}

// locationOf returns how messages name a filled field.
func (d *filledData) locationOf(field string) location {
	switch field {
	case "object":
		return nil
	case "pod":
		return d.podAt
	}
	return location{{key: field}}
}

// isAboutData reports whether err is also an error of a field that is filled with data.
func isAboutData(source cue.Value, err cueerrors.Error) bool {
	for _, field := range []cue.Selector{objectField, previousField, podField, relatedField} {
		fieldErr := errorOf(source.LookupPath(cue.MakePath(field)))
		for _, each := range cueerrors.Errors(fieldErr) {
			if messageOf(each) == messageOf(err) {
				return true
			}
		}
	}
	return false
}

// reportHelperErrors reports the errors in a helper field. CUE would let them pass if nothing reads the helper.
// So a template that has parameters belongs at the top of the file, outside any rule.
func (r *reader) reportHelperErrors(value cue.Value) {
	if r.text.isAlias(value) {
		// An alias may refer to a missing field. Whatever uses the alias either fails or checks that it exists.
		return
	}
	if err := errorOf(value); err != nil {
		r.reportEvalError(value, err)
	}
	for selector, child := range children(value) {
		if !selector.IsDefinition() && !isOptional(selector) {
			r.reportHelperErrors(child)
		}
	}
}

// reportDataErrors reports every field of the object that breaks a constraint or is missing.
// Validate alone would stop at conflicts, and leave the missing fields for the next attempt.
// A field that the rule does not name has no position, so it takes that of the nearest field above it.
func (r *reader) reportDataErrors(at location, value cue.Value, nearest token.Pos, written any) {
	err := value.Validate(cue.Concrete(true))
	if err == nil {
		return
	}
	if value.Pos().IsValid() {
		nearest = value.Pos()
	}
	// Where no alternative fits, CUE leaves the fields half evaluated, and their errors would only mislead.
	noAlternativeFits := slices.ContainsFunc(cueerrors.Errors(err), func(each cueerrors.Error) bool {
		return isDisjunctionHeading(each) && len(each.Path()) == len(value.Path().Selectors())
	})
	if noAlternativeFits {
		r.reportUnsatisfied(at, constraintPosition(nearest, err), err)
		return
	}
	problemsBefore := len(r.problems)
	for selector, child := range children(value) {
		if selector.IsDefinition() || isOptional(selector) {
			continue
		}
		next, isData := stepOf(selector)
		switch {
		case !isData:
			r.reportHelperErrors(child)
		case isRequired(selector):
			r.reportMissing(at.with(next), child)
		default:
			r.reportDataErrors(at.with(next), child, nearest, next.lookup(written))
		}
	}
	chosen := withDefault(value)
	ownErr := chosen.Err()
	switch {
	case ownErr == nil && !chosen.IsConcrete() && written == nil:
		r.reportMissing(at, value)
	case ownErr != nil && cue.IsIncomplete(ownErr) && r.text.hasMissingReference(ownErr):
		r.reportEvalError(value, ownErr)
	case len(r.problems) == problemsBefore:
		r.reportUnsatisfied(at, constraintPosition(nearest, err), err)
	}
}

func (r *reader) reportMissing(at location, constraint cue.Value) {
	if r.redactor.hasSecrets() || constraint.IncompleteKind()&(cue.StructKind|cue.ListKind) != 0 {
		r.errorf(constraint.Pos(), "%s is missing, and the rule requires it", r.redactor.redactPath(at))
		return
	}
	r.errorf(constraint.Pos(), "%s is missing, and the rule requires %v", r.redactor.redactPath(at), constraint)
}

func (r *reader) reportUnsatisfied(at location, pos token.Pos, err error) {
	if r.redactor.hasSecrets() {
		r.errorf(pos, "%s does not satisfy the rule%s", r.redactor.redactPath(at), adviceOn(err))
		return
	}
	var reasons []string
	for _, each := range cueerrors.Errors(err) {
		if reason := messageOf(each); !isDisjunctionHeading(each) && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	r.errorf(pos, "%s: %s%s", r.redactor.redactPath(at), strings.Join(reasons, "; "), adviceOn(err))
}

const closednessAdvice = "; a #Definition or close() is closed, so it refuses every field that it does not list: " +
	"make the helper a hidden field (_name), or write ... in each of its structs"

func isClosedness(err cueerrors.Error) bool { return messageOf(err) == "field not allowed" }

// adviceOn returns what to append to CUE's message, if that alone would mislead.
func adviceOn(err error) string {
	if slices.ContainsFunc(cueerrors.Errors(err), isClosedness) {
		return closednessAdvice
	}
	return ""
}

// isDisjunctionHeading reports whether err is the line that CUE puts before the errors of each alternative.
func isDisjunctionHeading(err cueerrors.Error) bool {
	return strings.HasSuffix(messageOf(err), "in empty disjunction:")
}

// constraintPosition prefers the line that CUE blames to the field's own, since several lines can constrain a field.
func constraintPosition(field token.Pos, err error) token.Pos {
	positions := slices.DeleteFunc(cueerrors.Positions(err), func(pos token.Pos) bool { return pos.Filename() == "" })
	isFieldLine := func(pos token.Pos) bool { return sameLine(pos, field) }
	if len(positions) == 0 || slices.ContainsFunc(positions, isFieldLine) {
		return field
	}
	return positions[len(positions)-1]
}

func sameLine(a, b token.Pos) bool { return a.Filename() == b.Filename() && a.Line() == b.Line() }

// reportEvalError reports an error of CUE's evaluator. If the cause is a missing field, it names that field instead.
func (r *reader) reportEvalError(value cue.Value, err error) {
	if r.awaitsObject {
		return
	}
	preamble := "the " + cmp.Or(r.rule.Of, "rule") + " cannot be evaluated"
	if r.text.hasMissingReference(err) {
		for _, each := range cueerrors.Errors(err) {
			reference, pos := r.text.missingReference(each)
			if reference == "previous" {
				r.errorf(pos,
					"%s: previous is missing, since the object is new; guard it with `if previous != _|_`", preamble)
			} else if reference != "" {
				r.errorf(pos, "%s: %s is missing", preamble, reference)
			}
		}
		return
	}
	for _, each := range cueerrors.Errors(err) {
		pos := value.Pos()
		positions := cueerrors.Positions(each)
		if i := slices.IndexFunc(positions, func(pos token.Pos) bool { return pos.Filename() != "" }); i >= 0 {
			pos = positions[i]
		}
		if r.redactor.hasSecrets() {
			r.errorf(pos, "%s; the reason is %s, since it may quote the Secret", preamble, object.Redacted)
		} else {
			r.errorf(pos, "%s: %s%s", preamble, messageOf(each), adviceOn(each))
		}
	}
}

// messageOf returns CUE's message without its path, because that path starts at the policy's root, not the object's.
func messageOf(err cueerrors.Error) string {
	var parts []string
	for _, link := range errorChain(err) {
		if format, arguments := link.Msg(); format != "" {
			parts = append(parts, fmt.Sprintf(format, arguments...))
		}
		if cause := errors.Unwrap(link); cause != nil && len(errorChain(cause)) == 0 {
			parts = append(parts, cause.Error())
		}
	}
	return strings.Join(slices.Compact(parts), ": ")
}

// errorChain returns err and the CUE errors that it wraps.
func errorChain(err error) (chain []cueerrors.Error) {
	for {
		link, fromCUE := err.(cueerrors.Error) //nolint:errorlint // each link is wanted once
		if !fromCUE {
			return chain
		}
		chain = append(chain, link)
		err = errors.Unwrap(link)
	}
}
