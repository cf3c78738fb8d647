package policy

import (
	"slices"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// target is one entry of a list of matches, such as `after` or `notAfter`, or one alternative of such an entry.
type target struct {
	// fields are apiVersion, kind, namespace, name and labels.
	fields map[string]object.Pattern
	// key is equal for targets that match the same objects.
	key string
	// entry is the index of the entry in its list. The alternatives of one entry share it.
	entry int
	// display is the entry as a message may quote it.
	display  string
	position object.Position
}

// readMatch reads the field `match` of source, as a pattern over the whole object.
func (r *reader) readMatch(source cue.Value) object.Pattern {
	value := source.LookupPath(cue.MakePath(matchField))
	if !value.Exists() || !r.checkShape("match", value, r.schema.rule.fields["match"]) {
		return object.Pattern{}
	}
	written, _ := r.readPattern(value)
	var choices []object.Pattern
	for _, fields := range choicesOf(written) {
		choices = append(choices, toObjectPattern(fields))
	}
	switch len(choices) {
	case 0:
		return object.Pattern{Not: &object.Pattern{}}
	case 1:
		return choices[0]
	}
	return object.Pattern{Any: choices}
}

func (r *reader) readTargets(name string, value cue.Value) []target {
	return r.readTargetEntries(r.readItems(name, value))
}

func (r *reader) readTargetEntries(entries []cue.Value) (targets []target) {
	for entry, item := range entries {
		written, valid := r.readPattern(item)
		if !valid {
			continue
		}
		display := written.String()
		if r.redactor.hasSecrets() {
			display = "entry"
		}
		for _, fields := range choicesOf(written) {
			targets = append(targets, target{
				fields:   fields,
				key:      object.Pattern{Fields: fields}.String(),
				entry:    entry,
				display:  display,
				position: cueload.Position(item.Pos()),
			})
		}
	}
	return targets
}

// choicesOf flattens a match into its alternatives. In a match, unlike in other patterns, a list means any of its
// items.
func choicesOf(written object.Pattern) (choices []map[string]object.Pattern) {
	if written.Type != object.ListType && len(written.Any)+len(written.Contains) == 0 {
		return []map[string]object.Pattern{written.Fields}
	}
	for _, parts := range [][]object.Pattern{written.Any, written.Contains} {
		for _, part := range parts {
			choices = append(choices, choicesOf(part)...)
		}
	}
	return choices
}

// toObjectPattern builds a pattern over an object from the fields of a match, most of which go under metadata.
func toObjectPattern(fields map[string]object.Pattern) object.Pattern {
	top, metadata := map[string]object.Pattern{}, map[string]object.Pattern{}
	for name, pattern := range fields {
		if name == "apiVersion" || name == "kind" {
			top[name] = pattern
		} else {
			metadata[name] = pattern
		}
	}
	if len(metadata) > 0 {
		top["metadata"] = object.Pattern{Fields: metadata}
	}
	return object.Pattern{Fields: top}
}

func (t target) literal(field string) (string, bool) {
	value, isLiteral := t.fields[field].Literal()
	text, isText := value.(string)
	return text, isLiteral && isText
}

func (t target) hasField(field string) bool {
	_, named := t.fields[field]
	return named
}

func (r *reader) readOnlyWith(source cue.Value) []object.Path {
	value := source.LookupPath(cue.MakePath(onlyWithField))
	if !value.Exists() || !r.checkShape("onlyWith", value, r.schema.rule.fields["onlyWith"]) {
		return nil
	}
	paths := r.readPaths("onlyWith", value, "")
	if len(paths) == 0 && len(r.problems) == 0 {
		r.errorf(value.Pos(), "onlyWith needs at least one field")
	}
	return paths
}

// appliesTo reports whether the rule's match fits, and the object has the fields that the rule asks for.
func (rule *rule) appliesTo(o object.Object) bool {
	if !rule.match.Matches(o.Content) || (rule.takesPod && len(kinds.PodTemplates(o)) == 0) {
		return false
	}
	has := func(path object.Path) bool { return len(kinds.ValuesAt(o, path)) > 0 }
	return rule.onlyWith == nil || slices.ContainsFunc(rule.onlyWith, has)
}
