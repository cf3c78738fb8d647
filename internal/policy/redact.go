package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// messageRedactor decides what a message may quote. The zero value allows everything.
// For an object with secrets, it allows only text that is known to be public. Searching a message for the secret values
// would miss a short value, and one that the rule has cut, decoded or changed in case.
// So a message about a Secret has only its keys, its metadata and the policy's own text, without CUE's explanation.
type messageRedactor struct{ filter *secretFilter }

// secretFilter holds the text that is known to be public for an object with secrets.
type secretFilter struct {
	text *policyText
	// public holds the object's keys, and the scalars outside a Secret's data and the secret fields.
	public  map[string]bool
	secrets object.Redactor
}

func newMessageRedactor(in ruleInput, text *policyText) messageRedactor {
	if !in.holdsSecrets() {
		return messageRedactor{}
	}
	filter := &secretFilter{text: text, public: map[string]bool{}, secrets: object.NewRedactor(in.objects()...)}
	for _, o := range in.objects() {
		for name, field := range o.ReplaceSecretFields(func(any) any { return nil }) {
			filter.public[name] = true
			isDataField := name == "data" || name == "stringData"
			if !o.ID().IsSecret() || !isDataField {
				filter.markPublic(field)
				continue
			}
			for key := range object.Map(field) {
				filter.public[key] = true
			}
		}
	}
	return messageRedactor{filter}
}

func (f *secretFilter) markPublic(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			f.public[name] = true
			if name != object.LastAppliedAnnotation {
				f.markPublic(field)
			}
		}
	case []any:
		for _, item := range value {
			f.markPublic(item)
		}
	default:
		f.public[fmt.Sprint(value)] = true
	}
}

func (m messageRedactor) hasSecrets() bool { return m.filter != nil }

// redactWord returns a name or a value if it may be shown, and otherwise object.Redacted.
func (m messageRedactor) redactWord(word string) string {
	if !m.hasSecrets() {
		return word
	}
	// An object.Redactor recognises a short secret value only in quotes.
	quoted := `"` + word + `"`
	isPublic := m.filter.public[word] || m.filter.text.words[word]
	if isPublic && m.filter.secrets.Redact(quoted) == quoted {
		return word
	}
	return object.Redacted
}

// redactMessage redacts the interpolated parts of a rule's message that may not be shown.
func (m messageRedactor) redactMessage(message string) string {
	if !m.hasSecrets() || m.filter.text.words[message] {
		return message
	}
	for _, t := range m.filter.text.templates {
		parts := t.pattern.FindStringSubmatch(message)
		if parts == nil {
			continue
		}
		var redacted strings.Builder
		redacted.WriteString(t.fragments[0])
		for i, part := range parts[1:] {
			redacted.WriteString(m.redactWord(part) + t.fragments[i+1])
		}
		return redacted.String()
	}
	return m.redactWord(message)
}

func (m messageRedactor) redactPath(at location) string {
	at = slices.Clone(at)
	for i := range at {
		if !at[i].isItem {
			at[i].key = m.redactWord(at[i].key)
		}
	}
	return at.String()
}
