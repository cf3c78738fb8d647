package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/spelling"
)

// walker compares one object with a shape.
type walker struct {
	isFromChart bool
	// isPartial says that the manifest adds to a live object, which may have the required fields.
	isPartial bool
	// path leads to the value that is being checked.
	path   Path
	faults []Fault
}

// checkShape finds unknown fields, wrong types, missing fields and values outside an enum.
// content is that of o, as the server would see it.
func checkShape(s *shape, o object.Object, content map[string]any) []Fault {
	w := walker{isFromChart: o.FromChart, isPartial: isPartial(o)}
	w.check(s, content)
	return w.faults
}

func isPartial(o object.Object) bool { return kinds.Marked(o.Content, kinds.Shared) }

func (w *walker) report(problem, advice string) {
	w.faults = append(w.faults, Fault{Field: slices.Clone(w.path), problem: problem, advice: advice})
}

func (w *walker) check(s *shape, value any) {
	// A sync drops a null that the server refuses.
	if s == nil || value == nil || isUnknownValue(value) {
		return
	}
	if !s.valueType.allows(value) {
		w.report(s.valueType.describeMismatch(value))
		return
	}
	switch value := value.(type) {
	case map[string]any:
		w.checkMap(s, value)
	case []any:
		for i, item := range value {
			w.checkBelow(Step{IsItem: true, Index: i}, s.each, item)
		}
	case string:
		// To the built-in kinds an empty string is the same as none. A CRD's own validator refuses it.
		if len(s.enum) > 0 && value != "" && !slices.Contains(s.enum, value) {
			w.report(mustBeOneOf(s.enum), "")
		}
	}
}

func mustBeOneOf(values []string) string { return "must be one of " + strings.Join(values, ", ") }

func (w *walker) checkBelow(step Step, s *shape, value any) {
	w.path = append(w.path, step)
	w.check(s, value)
	w.path = w.path[:len(w.path)-1]
}

func (w *walker) checkMap(s *shape, fields map[string]any) {
	var misspelt []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		field, isKnown := s.fields[key]
		switch {
		case isKnown:
			w.checkBelow(Step{Key: key}, field, fields[key])
		case s.isOpen:
			w.checkBelow(Step{Key: key}, s.each, fields[key])
		case !isUnknownValue(key):
			suggestion := spelling.Closest(key, slices.Sorted(maps.Keys(s.fields)))
			fault := w.unknownField(s, key, suggestion)
			w.faults = append(w.faults, fault)
			if !fault.IsWarning {
				misspelt = append(misspelt, suggestion)
			}
		}
	}
	for _, key := range s.required {
		isReported := slices.Contains(misspelt, key) // one typo is one error
		_, isWritten := fields[key]
		isMissing := !isWritten || (fields[key] == nil && !s.fields[key].allowsNull())
		if isMissing && !isReported && !w.isPartial {
			w.faults = append(w.faults, Fault{Field: w.path.field(key), problem: isRequired})
		}
	}
}

const isRequired = "is required"

func (w *walker) unknownField(in *shape, key, suggestion string) Fault {
	fault := Fault{Field: w.path.field(key), problem: "unknown field", advice: didYouMean(suggestion), isUnknownField: true}
	if w.isFromChart {
		fault.IsWarning = true
		fault.problem += ", which a sync leaves out of a chart's object"
	} else if in.dropsUnknown {
		fault.IsWarning = true
		fault.problem += ", which the server drops"
	}
	return fault
}
