package policy

import (
	"cuelang.org/go/cue"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
)

// changes is what one rule says about how an object may be changed.
type changes struct {
	immutable        immutability
	recreate, bridge *bool
	retain           []object.Path
	// lease has no namespace unless the rule names one.
	lease    object.ID
	replaces []target
	when     policydata.When
}

// immutability is a rule's `immutable` field.
type immutability struct {
	fields []object.Path
	// filled names the inner fields that the API server fills in.
	filled []string
	// verbatim names the inner fields whose text is compared as written.
	verbatim []string
	// rewritten names the inner fields that admission often changes.
	rewritten []string
	// instead is the advice that a denial gives.
	instead string
}

func (r *reader) readOnChange(source cue.Value) []object.Path {
	value := source.LookupPath(cue.MakePath(onChangeField))
	if !value.Exists() || !r.checkShape("onChange", value, r.schema.rule.fields["onChange"]) {
		return nil
	}
	if len(r.readItems("onChange", value)) == 0 {
		r.errorf(value.Pos(), "onChange names no field, so the rule would never apply")
	}
	return r.readPaths("onChange", value, "")
}

func (r *reader) readChanges(name string, value cue.Value, into *changes) {
	switch name {
	case "recreate":
		into.recreate = r.readOptionalBool(name, value)
	case "bridge":
		into.bridge = r.readOptionalBool(name, value)
	case "retain":
		into.retain = r.readPaths(name, value, "retained")
	case "immutable":
		if fields, found := r.requireField(name, value, "fields"); found {
			into.immutable = immutability{fields: r.readPaths("immutable.fields", fields, "")}
			into.immutable.instead = r.redactor.redactMessage(r.readStringField(name, value, "instead"))
			into.immutable.filled = r.readStrings("immutable.filled", lookupField(value, "filled"))
			into.immutable.verbatim = r.readStrings("immutable.verbatim", lookupField(value, "verbatim"))
			into.immutable.rewritten = r.readStrings("immutable.rewritten", lookupField(value, "rewritten"))
		}
	case "lease":
		if _, found := r.requireField(name, value, "name"); found {
			into.lease = object.ID{Group: "coordination.k8s.io", Kind: "Lease"}
			into.lease.Name = r.readNameField(name, value, "name", validation.IsDNS1123Subdomain)
			into.lease.Namespace = r.readNameField(name, value, "namespace", validation.IsDNS1123Label)
		}
	case "replaces":
		if match, found := r.requireField(name, value, "match"); found {
			into.replaces = r.readTargetEntries([]cue.Value{match})
			into.when = policydata.When(r.readStringField(name, value, "when"))
		}
	}
}

// readNameField reads a string field that must be a valid Kubernetes name.
func (r *reader) readNameField(name string, value cue.Value, field string, validate func(string) []string) string {
	text := r.readStringField(name, value, field)
	if mistakes := validate(text); text != "" && len(mistakes) > 0 {
		r.errorf(lookupField(value, field).Pos(), "%s.%s is not a valid name: %s", name, field, mistakes[0])
	}
	return text
}
