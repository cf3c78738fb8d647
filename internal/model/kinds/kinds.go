// Package kinds takes an object or its ID, and returns what the embedded tables know about its kind: its role in
// ordering, its references, whether it stores data, and other tools' conventions. policies/kinds/kinds.cue and
// data.cue explain the tables' fields.
package kinds

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Role is the part that a kind plays in ordering.
type Role string

// The roles.
const (
	Namespace  Role = "namespace"
	Definition Role = "definition"
	Workload   Role = "workload"
	Service    Role = "service"
	Access     Role = "access"
	Binding    Role = "binding"
	Limit      Role = "limit"
	Webhooks   Role = "webhooks"
	APIService Role = "apiService"
	// AdmissionBinding binds an admission policy to its parameters.
	AdmissionBinding Role = "admissionBinding"
)

// Members says how a workload maps to the members of a group.
type Members string

// A workload gives one member for each numbered pod, is one member as a whole, or is itself a pod.
const (
	Ordinals Members = "ordinals"
	Whole    Members = "whole"
	BarePod  Members = "pod"
)

// Kind is what is known of one kind. A custom kind has the zero value.
type Kind struct {
	BuiltIn        bool          `json:"-"`
	ClusterScoped  bool          `json:"clusterScoped"`
	Role           Role          `json:"role"`
	Judge          string        `json:"judge"`
	Members        Members       `json:"members"`
	Pod            []string      `json:"pod"`
	References     []Reference   `json:"references"`
	StoredData     bool          `json:"storedData"`
	KeepsPods      bool          `json:"keepsPods"`
	Exclusive      []object.Path `json:"exclusive"`
	Unique         []Unique      `json:"unique"`
	Dependent      []Dependent   `json:"dependent"`
	CABundle       object.Path   `json:"caBundle"`
	Expiry         object.Path   `json:"expiry"`
	Keep           []object.Path `json:"keep"`
	KeepOnAdoption []object.Path `json:"keepOnAdoption"`
	DataFields     []string      `json:"dataFields"`
	Defaulted      []Defaulted   `json:"defaulted"`
	FilledIn       []FilledIn    `json:"filledIn"`
	KeepWhenNull   []object.Path `json:"keepWhenNull"`
	Generated      []object.Path `json:"generated"`
	FixedImages    []object.Path `json:"fixedImages"`
	Repeatable     []Repeatable  `json:"repeatable"`
	SwitchedOff    []Value       `json:"switchedOff"`

	ClaimsWhenDeleted object.Path `json:"claimsWhenDeleted"`
	ClaimsWhenScaled  object.Path `json:"claimsWhenScaled"`
}

// Reference is a place where one object names another.
type Reference struct {
	At              object.Path `json:"at"`
	Name            string      `json:"name"`
	Kind            string      `json:"kind"`
	Typed           bool        `json:"typed"`
	AppliedIsEnough bool        `json:"appliedIsEnough"`
	Pinned          bool        `json:"pinned"`
}

// Defaulted is a field that the server fills in and then does not clear.
type Defaulted struct {
	Field object.Path `json:"field"`
	When  object.Path `json:"when"`
	Is    string      `json:"is"`
}

// Unique is a field whose values no two objects can hold, other than Except.
type Unique struct {
	Field  object.Path `json:"field"`
	Except string      `json:"except"`
}

// HeldValues returns the values of an object that no other object of its kind can hold.
func (k Kind) HeldValues(content map[string]any) (held []string) {
	fields := slices.Clone(k.Unique)
	for _, path := range k.Exclusive {
		fields = append(fields, Unique{Field: path, Except: "0"})
	}
	for _, unique := range fields {
		for _, value := range unique.Field.Values(content) {
			if text := fmt.Sprint(value); text != "" && text != unique.Except {
				held = append(held, text)
			}
		}
	}
	return held
}

// RepeatableLists returns the kind's own, and those of every kind.
func (k Kind) RepeatableLists() []Repeatable {
	return slices.Concat(k.Repeatable, loadKindTable().Repeatable)
}

// FilledIn is a field that others fill in.
type FilledIn struct {
	Field       object.Path `json:"field"`
	Placeholder string      `json:"placeholder"`
	Lasting     bool        `json:"lasting"`
}

// IsPlaceholder reports whether a value in git asks for the field to be filled in.
func (f FilledIn) IsPlaceholder(value any) bool {
	return value == nil || value == "" || fmt.Sprint(value) == f.Placeholder
}

// Repeatable is a list in which a plain create accepts two items with the same keys.
type Repeatable struct {
	List object.Path `json:"list"`
	// Keys holds the default of each key.
	Keys     map[string]string `json:"keys"`
	Joined   string            `json:"joined"`
	Expanded string            `json:"expanded"`
	Named    struct {
		By   string   `json:"by"`
		From []string `json:"from"`
	} `json:"named"`
}

// Dependent is a field that an object may have only while the field When has one of the values in Is.
type Dependent struct {
	Field object.Path `json:"field"`
	When  object.Path `json:"when"`
	Is    []string    `json:"is"`
}

// Of returns what is known of the object's kind.
func Of(id object.ID) Kind { return loadKindTable().byGroupKind[id.GroupKind()] }

// HasUnmergeableItems reports whether, in a list of this name, two versions of an item cannot be merged.
func HasUnmergeableItems(list string) bool {
	return slices.Contains(loadKindTable().UnmergeableItems, list)
}

// SaysImmutable reports whether an error message of the API server says that a field cannot change.
func SaysImmutable(message string) bool { return containsAny(message, loadKindTable().ImmutableWords) }

// SaysTaken reports whether a message says that another object has what this one needs.
func SaysTaken(message string) bool { return containsAny(message, loadKindTable().TakenWords) }

func containsAny(message string, phrases []string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// MergeKeys returns the sets of fields by which the items of two lists can be paired, best first.
func MergeKeys() [][]object.Path { return loadKindTable().MergeKeys }

// HoldsQuantities reports whether the values of a map of this name are quantities.
func HoldsQuantities(name string) bool { return slices.Contains(loadKindTable().QuantityMaps, name) }

// IsPlainMap reports whether, for a map of this name, empty and absent mean the same.
func IsPlainMap(name string) bool { return slices.Contains(loadKindTable().PlainMaps, name) }

var generatedSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("-" + loadKindTable().GeneratedSuffix + "$")
})

// WithoutHashSuffix returns id without the hash suffix that a ConfigMap or Secret generator added to its name.
func WithoutHashSuffix(id object.ID) object.ID {
	if id.Group == "" && (id.Kind == "ConfigMap" || id.IsSecret()) {
		id.Name = generatedSuffix().ReplaceAllString(id.Name, "")
	}
	return id
}

// IsContainer reports whether deleting such an object deletes other objects: those in a Namespace,
// or those of a CRD's kind.
func (k Kind) IsContainer() bool { return k.Role == Namespace || k.Role == Definition }

// DeletesClaims reports whether deleting a workload deletes the claims that it has made.
func DeletesClaims(workload map[string]any) bool {
	field := Of(object.Object{Content: workload}.ID()).ClaimsWhenDeleted
	isDelete := func(value any) bool { return object.String(value) == "Delete" }
	return field != nil && slices.ContainsFunc(field.Values(workload), isDelete)
}

// RunsOnce reports whether such an object can be a task that runs to its end.
func (k Kind) RunsOnce() bool { return k.Expiry != nil || k.Members == BarePod }

// Rolls reports whether such a workload serves from pods that are replaced when it changes.
func (k Kind) Rolls() bool { return k.Role == Workload && k.Judge != "" && k.Expiry == nil }

// FieldsKeptOnAdoption returns the fields that adoption leaves with their managers.
func (k Kind) FieldsKeptOnAdoption() []object.Path {
	return slices.Concat(k.KeepOnAdoption, loadKindTable().KeepOnAdoption)
}

// IsCreatedByKubernetes reports whether Kubernetes creates such an object in a Namespace by itself.
// If id has no name, it reports whether that is true of every object of the kind.
func IsCreatedByKubernetes(id object.ID) bool {
	kind := id.GroupKind().String()
	for _, ambient := range loadKindTable().Ambient {
		if ambient.Kind == kind && (ambient.Name == "" || ambient.Name == id.Name) {
			return true
		}
	}
	return false
}

// Targets returns the objects that user refers to through this reference.
func (r Reference) Targets(user object.Object) []object.ID {
	var targets []object.ID
	for _, holder := range r.At.Values(user.Content) {
		kind := schema.ParseGroupKind(r.Kind)
		target := object.ID{Group: kind.Group, Kind: kind.Kind, Name: object.String(holder, r.Name)}
		isOtherKind := r.Typed && object.String(holder, "kind") != kind.Kind
		if target.Name == "" || isOtherKind {
			continue
		}
		if !Of(target).ClusterScoped {
			target.Namespace = user.ID().Namespace
		}
		targets = append(targets, target)
	}
	return targets
}

// IsStale reports whether the defaulted field must be removed for the manifest to take effect.
func (d Defaulted) IsStale(manifest map[string]any) bool {
	return lastStringAt(d.When, manifest) == d.Is && len(d.Field.Values(manifest)) == 0
}

// Excluded returns the fields that the manifest's other values rule out,
// such as the node ports of a headless Service.
func (k Kind) Excluded(manifest map[string]any) (fields []object.Path) {
	for _, dependent := range k.Dependent {
		if !slices.Contains(dependent.Is, lastStringAt(dependent.When, manifest)) {
			fields = append(fields, dependent.Field)
		}
	}
	return fields
}

func lastStringAt(path object.Path, manifest map[string]any) (text string) {
	for _, value := range path.Values(manifest) {
		text = object.String(value)
	}
	return text
}

// Defined returns the kind that a CustomResourceDefinition defines, and whether it is namespaced.
func Defined(definition object.Object) (kind schema.GroupKind, namespaced bool) {
	spec := definition.Content["spec"]
	kind = schema.GroupKind{Group: object.String(spec, "group"), Kind: object.String(spec, "names", "kind")}
	return kind, object.String(spec, "scope") != "Cluster"
}
