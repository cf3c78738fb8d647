package schema

import (
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Fault is one thing that is wrong with an object.
type Fault struct {
	Object object.Object
	// Field is empty for a fault of the object as a whole.
	Field Path
	// IsWarning says that a sync can apply the object all the same.
	IsWarning bool

	// problem says what is wrong with the field, and advice what to do about it.
	problem, advice string
	isUnknownField  bool
}

// Message describes the fault, but does not name its object.
func (f Fault) Message() string {
	message := f.problem
	if len(f.Field) > 0 {
		message = f.Field.String() + ": " + message
	}
	if f.advice != "" {
		message += "; " + f.advice
	}
	if !f.Object.HoldsSecrets() {
		return message
	}
	return object.NewRedactor(f.Object).Redact(message) // a variable can put a secret into a field's name
}

// Key identifies a fault across revisions.
type Key struct {
	object         object.ID
	field, problem string
}

// Key stays the same when lines or list items move. Two faults of one object may share it.
func (f Fault) Key() Key {
	var field strings.Builder
	var value any = f.Object.Content
	for _, step := range f.Field {
		value = step.in(value)
		if step.IsItem {
			field.WriteString("[" + object.String(value, "name") + "]")
		} else {
			field.WriteString("." + step.Key)
		}
	}
	return Key{object: f.Object.ID(), field: field.String(), problem: f.problem}
}

// didYouMean returns "" if there is no suggestion.
func didYouMean(suggestion string) string {
	if suggestion == "" {
		return ""
	}
	return `did you mean "` + suggestion + `"?`
}
