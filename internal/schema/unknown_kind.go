package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/spelling"
)

// checkUnknownKind tells a misspelt kind or apiVersion from a kind that merely has no schema here.
// isDecided is false for the latter.
func (c Checker) checkUnknownKind(kind runtimeschema.GroupVersionKind) (faults []Fault, isDecided bool) {
	if builtIns().groups[kind.Group] {
		fault := c.describeUnknownBuiltIn(kind)
		fault.IsWarning = c.Version.isNewerThanKnown() // that version may have added it
		return []Fault{fault}, !fault.IsWarning
	}
	for _, known := range c.customKindsOf(kind.Group) {
		if isTypoOf(kind.Kind, known) {
			return []Fault{unknownKind(kind, known)}, true
		}
	}
	// A CRD's group must have a dot, so a group without one is certainly wrong.
	hasDot := strings.Contains(kind.Group, ".")
	for _, meant := range c.servedKindsNamed(kind.Kind) {
		if !hasDot || spelling.Distance(kind.Group, meant.Group) <= 2 {
			fault := unknownVersion(kind, meant.GroupVersion().String())
			fault.IsWarning = hasDot
			return []Fault{fault}, !hasDot
		}
	}
	return nil, false
}

// describeUnknownBuiltIn is for a group of Kubernetes' own, all of whose kinds are known.
func (c Checker) describeUnknownBuiltIn(kind runtimeschema.GroupVersionKind) Fault {
	if best := builtIns().bestVersion(kind.GroupKind(), c.Version); best != nil {
		return unknownVersion(kind, best.GroupVersion().String())
	}
	if elsewhere := c.servedKindsNamed(kind.Kind); len(elsewhere) > 0 {
		return unknownVersion(kind, elsewhere[0].GroupVersion().String())
	}
	var inGroup []string
	for known := range builtIns().versions {
		if known.Group == kind.Group {
			inGroup = append(inGroup, known.Kind)
		}
	}
	if slices.Contains(inGroup, kind.Kind) { // no version of it is served
		return unknownVersion(kind, "")
	}
	slices.Sort(inGroup)
	return unknownKind(kind, spelling.Closest(kind.Kind, inGroup))
}

// servedKindsNamed returns the best version of the built-in kind of that name, in each group that has one.
func (c Checker) servedKindsNamed(name string) []*builtInKind {
	var found []*builtInKind
	for _, group := range slices.Sorted(maps.Keys(builtIns().groups)) {
		if best := builtIns().bestVersion(runtimeschema.GroupKind{Group: group, Kind: name}, c.Version); best != nil {
			found = append(found, best)
		}
	}
	return found
}

// customKindsOf returns the kinds of a group that are known. The group may well have more.
func (c Checker) customKindsOf(group string) []string {
	known := slices.Concat(slices.Collect(maps.Keys(c.Definitions)), slices.Collect(maps.Keys(ownDefinitions())))
	for served := range c.Served {
		known = append(known, served.GroupKind())
	}
	var names []string
	for _, kind := range known {
		if kind.Group == group {
			names = append(names, kind.Kind)
		}
	}
	slices.Sort(names)
	return names
}

// isTypoOf is strict, since a group's real kinds can be very alike: TCPRoute and TLSRoute, VMAgent and VLAgent.
// Such kinds differ in their capitals or digits.
func isTypoOf(written, known string) bool {
	capitals := func(name string) string {
		return strings.Join(strings.FieldsFunc(name, unicode.IsLower), "")
	}
	distance := spelling.Distance(written, known)
	isOtherCase := distance == 0 && written != known
	return isOtherCase || (distance == 1 && capitals(written) == capitals(known))
}

func unknownKind(kind runtimeschema.GroupVersionKind, suggestion string) Fault {
	problem := fmt.Sprintf("%s has no kind %s", kind.GroupVersion(), kind.Kind)
	return Fault{Field: Path{{Key: "kind"}}, problem: problem, advice: didYouMean(suggestion)}
}

func unknownVersion(kind runtimeschema.GroupVersionKind, suggestion string) Fault {
	problem := fmt.Sprintf("there is no %s in %s", kind.Kind, kind.GroupVersion())
	return Fault{Field: Path{{Key: "apiVersion"}}, problem: problem, advice: didYouMean(suggestion)}
}
