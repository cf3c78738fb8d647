package policy

import (
	"encoding/json"
	"fmt"
	"slices"

	"cuelang.org/go/cue"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// addition is a scalar, or a whole list, that a rule gives to a field that the object lacks.
type addition struct {
	at    location
	value any
	// display is the field and its value, as a message may quote them.
	display  string
	position object.Position
	// isSecret is set if the value may come from a related object's secret field.
	isSecret bool
}

// appendAdditions compares the unified value at one location with what the manifest has written there, and
// appends the fields that the manifest lacks. The unified value is known to be concrete.
// A scalar is added also inside an item of a written list. A written list never gets more items: a rule that gives more
// conflicts with the object, which is denied.
func (r *reader) appendAdditions(additions []addition, at location, value cue.Value, written any) []addition {
	chosen := withDefault(value)
	kind := chosen.Kind()
	isWrittenList := kind == cue.ListKind && written != nil
	if kind == cue.StructKind || isWrittenList {
		for selector, child := range children(chosen) {
			if isOptional(selector) {
				continue
			}
			if next, isData := stepOf(selector); isData {
				additions = r.appendAdditions(additions, at.with(next), child, next.lookup(written))
			} else if !selector.IsDefinition() {
				r.reportHelperErrors(child)
			}
		}
		return additions
	}
	if written != nil {
		return additions
	}
	added := r.readAdded(at, value)
	if added == nil {
		return additions
	}
	display := r.redactor.redactPath(at)
	if slices.Contains(identityPaths, at.String()) {
		r.errorf(value.Pos(), "%s cannot be added: policy may not change an object's identity", display)
	}
	if text, err := json.Marshal(added); err == nil && !r.redactor.hasSecrets() {
		display += ": " + string(text)
	}
	return append(additions, addition{at: at, value: added, display: display, position: cueload.Position(value.Pos())})
}

// readAdded returns a value without its nulls, empty structs and empty lists, or nil if nothing is left.
// Empty values are mostly left behind by constraints. Adding them is not harmless: an empty selector does not mean the
// same as an absent one.
func (r *reader) readAdded(at location, value cue.Value) any {
	chosen := withDefault(value)
	if chosen.Kind() != cue.StructKind && chosen.Kind() != cue.ListKind {
		scalar, err := object.Scalar(chosen)
		if err != nil {
			r.errorf(value.Pos(), "%s: a rule cannot add %v", r.redactor.redactPath(at), err)
		}
		return scalar
	}
	var items []any
	fields := map[string]any{}
	for selector, child := range children(chosen) {
		next, isData := stepOf(selector)
		if !isData || isOptional(selector) {
			continue
		}
		added := r.readAdded(at.with(next), child)
		switch {
		case next.isItem && added == nil:
			r.errorf(child.Pos(), "%s: a rule cannot add an empty item; write it in the manifest",
				r.redactor.redactPath(at.with(next)))
		case next.isItem:
			items = append(items, added)
		case added != nil:
			fields[next.key] = added
		}
	}
	switch {
	case len(items) > 0:
		return items
	case len(fields) > 0:
		return fields
	}
	return nil
}

// markSecretAdditions marks each addition that holds a value which a message could not quote.
func (r *reader) markSecretAdditions(additions []addition) {
	for i := range additions {
		object.ReplaceScalars(additions[i].value, func(scalar any) any {
			text := fmt.Sprint(scalar)
			additions[i].isSecret = additions[i].isSecret || r.redactor.redactWord(text) != text
			return scalar
		})
	}
}

// withAdditions returns the object with the fields that the rules add, and a denial for each conflict between them.
func withAdditions(o object.Object, findings []finding) (object.Object, []policydata.Violation) {
	type ruleAddition struct {
		addition
		rule policydata.Rule
	}
	var accepted []ruleAddition
	var conflicts []policydata.Violation
	for _, f := range findings {
		for _, next := range f.additions {
			i := slices.IndexFunc(accepted, func(earlier ruleAddition) bool { return earlier.at.overlaps(next.at) })
			if i < 0 {
				accepted = append(accepted, ruleAddition{next, f.rule.Rule})
				continue
			}
			earlier := accepted[i]
			if len(earlier.at) != len(next.at) || !sameValue(earlier.value, next.value) {
				message := fmt.Sprintf("it adds %s, but %s adds a different %s",
					next.display, earlier.rule.At(earlier.position), earlier.display)
				conflicts = append(conflicts, denial(f.rule.At(next.position), message))
			}
		}
	}
	if len(accepted) > 0 {
		o = o.DeepCopy()
	}
	for _, each := range accepted {
		each.at.set(o.Content, runtime.DeepCopyJSONValue(each.value))
		if each.isSecret {
			o = o.WithSecretFields(each.at.path())
		}
	}
	return o, conflicts
}

func hasAdditions(findings []finding) bool {
	return slices.ContainsFunc(findings, func(f finding) bool { return len(f.additions) > 0 })
}
