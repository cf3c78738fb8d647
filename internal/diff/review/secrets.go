package review

import (
	"reflect"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// hideSecretFields marks, in two versions of an object, the fields that are secret in its old or its new manifest.
func hideSecretFields(before, after *delta.Version, old, current object.Object) {
	before.Secret = slices.Concat(old.SecretFields, current.SecretFields)
	after.Secret = slices.Clone(current.SecretFields)
	for _, field := range old.SecretFields {
		// The new manifest's value for this field is public. Any other value was kept by the server from the old manifest.
		if !reflect.DeepEqual(field.Values(after.Content), field.Values(current.Content)) {
			after.Secret = append(after.Secret, field)
		}
	}
	hideServerCopies(before, after, old, current)
}

// hideServerCopies marks, in both versions, the fields that the server has filled with a secret field's value.
func hideServerCopies(before, after *delta.Version, old, current object.Object) {
	values := slices.Concat(
		object.Texts(before.Content, before.Secret), object.Texts(after.Content, after.Secret),
		object.Texts(old.Content, old.SecretFields), object.Texts(current.Content, current.SecretFields),
	)
	copies := slices.Concat(
		object.ServerCopiesOf(before.Content, old.Content, values),
		object.ServerCopiesOf(after.Content, current.Content, values),
	)
	before.Secret = slices.Concat(before.Secret, copies)
	after.Secret = slices.Concat(after.Secret, copies)
}

// redactorsByObject returns a redactor for each object that has secret fields.
// In a text about that object, even the short values of those fields are hidden.
func (c Comparison) redactorsByObject() map[object.ID]object.Redactor {
	redactors := map[object.ID]object.Redactor{}
	for _, decision := range slices.Concat(c.Base.Decisions, c.Head.Decisions) {
		if o := decision.Object; len(o.SecretFields) > 0 {
			live := object.Object{Content: c.DryRuns[o.ID()].Live, SecretFields: o.SecretFields}
			redactors[o.ID()] = redactors[o.ID()].With(o, live)
		}
	}
	return redactors
}

// redact hides secrets in the report's texts, which may quote objects. Edits are redacted as they are made.
func (s *Sync) redact(c Comparison) {
	byObject := c.redactorsByObject()
	redact := func(about object.ID, text string) string { return c.Redactor.Redact(byObject[about].Redact(text)) }
	redactAll := func(about object.ID, texts []string) {
		for i, text := range texts {
			texts[i] = redact(about, text)
		}
	}
	redactAll(object.ID{}, s.Notes)
	redactAll(object.ID{}, s.Unknown)
	for i, step := range s.Steps {
		s.Steps[i].Detail = redact(step.Object, step.Detail)
		redactAll(step.Object, step.Restarts)
	}
	for _, restarted := range s.Restarts {
		redactAll(restarted.Object, restarted.Reasons)
	}
	for _, change := range slices.Concat(s.Changes, s.Drift) {
		redactAll(change.Object, change.Notes)
	}
	for _, findings := range [][]Finding{s.Errors, s.Denials, s.Warnings, s.Weakenings} {
		for i, finding := range findings {
			findings[i].Message = redact(finding.Object, finding.Message)
		}
	}
}
