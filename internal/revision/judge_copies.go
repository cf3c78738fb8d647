package revision

import (
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// copyFinder finds where a render repeats the value of one of its Secrets, as a chart does that builds a URL from a
// password. It searches again only what has changed. The zero value is ready to use.
type copyFinder struct {
	secrets  []object.Object
	redactor object.Redactor
	searched map[object.ID]searchedObject
}

type searchedObject struct {
	content map[string]any
	copies  []object.Path
}

// withCopies returns the decisions with their Copies set.
func (f *copyFinder) withCopies(decisions []policydata.Decision) []policydata.Decision {
	var secrets []object.Object
	for _, decision := range decisions {
		if decision.Object.ID().IsSecret() {
			secrets = append(secrets, object.Object{Content: decision.Object.Content})
		}
	}
	isSame := func(a, b object.Object) bool { return object.Same(a.Content, b.Content) }
	if !slices.EqualFunc(secrets, f.secrets, isSame) {
		*f = copyFinder{secrets: secrets, redactor: object.NewCopyRedactor(secrets...)}
	}
	if len(secrets) == 0 {
		return decisions
	}
	decisions = slices.Clone(decisions)
	searched := make(map[object.ID]searchedObject, len(decisions))
	for i, decision := range decisions {
		o := decision.Object
		found, isKnown := f.searched[o.ID()]
		if !isKnown || !object.Same(found.content, o.Content) {
			found = searchedObject{content: o.Content}
			if redacted := f.redactor.RedactContent(o.Content); !object.Same(redacted, o.Content) {
				found.copies = o.FieldsNotIn(redacted)
			}
		}
		searched[o.ID()] = found
		decisions[i].Copies = found.copies
	}
	f.searched = searched
	return decisions
}
