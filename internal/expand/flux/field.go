package flux

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// objectReader reads one Flux object and collects the notes about it.
// It tracks which fields were read, so that every other field can be reported as unknown.
type objectReader struct {
	Input
	visited map[string]bool
	// handled holds the fields that are dealt with as a whole, including everything below them.
	handled map[string]bool
	notes   []Note
}

func newObjectReader(input Input) *objectReader {
	return &objectReader{Input: input, visited: map[string]bool{}, handled: map[string]bool{}}
}

func (r *objectReader) root() field { return field{reader: r, value: r.Content} }

func (r *objectReader) isRefused() bool {
	return slices.ContainsFunc(r.notes, func(n Note) bool { return n.Outcome == Refused })
}

// heldFields returns the fields because of which the Sync must be suspended.
func (r *objectReader) heldFields() (fields []string) {
	for _, n := range r.notes {
		if n.Outcome == Held && !slices.Contains(fields, n.Field) {
			fields = append(fields, n.Field)
		}
	}
	return fields
}

type pathStep struct {
	key    string
	index  int
	isItem bool
}

// field is a field of a Flux object.
// Its value is nil if the field is absent or null, which the API server treats alike.
type field struct {
	reader *objectReader
	path   []pathStep
	value  any
}

var plainKey = regexp.MustCompile(`^[A-Za-z0-9_]+$`)

func (f field) name() string {
	var name strings.Builder
	for _, s := range f.path {
		switch {
		case s.isItem:
			fmt.Fprintf(&name, "[%d]", s.index)
		case plainKey.MatchString(s.key):
			name.WriteString("." + s.key)
		default:
			fmt.Fprintf(&name, "[%q]", s.key)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

func (f field) child(s pathStep, value any) field {
	return field{reader: f.reader, path: append(slices.Clip(f.path), s), value: value}
}

func (f field) present() bool { return f.value != nil }

// isNonZero reports whether the field is present and is not empty or false.
func (f field) isNonZero() bool {
	switch value := f.value.(type) {
	case map[string]any:
		return len(value) > 0
	case []any:
		return len(value) > 0
	}
	return f.present() && f.value != "" && f.value != false
}

func (f field) note(outcome Outcome, format string, args ...any) {
	n := Note{
		Position: f.reader.positionOf(f.path),
		Object:   f.reader.ID(),
		Field:    f.name(),
		Outcome:  outcome,
		Message:  fmt.Sprintf(format, args...),
	}
	if !slices.Contains(f.reader.notes, n) {
		f.reader.notes = append(f.reader.notes, n)
	}
}

// markHandled keeps noteUnknown from reporting anything below the field.
func (f field) markHandled() field {
	if f.present() {
		f.reader.handled[f.name()] = true
	}
	return f
}

// noteUnsupported handles a field that a Sync has no counterpart for. It adds a note if the field is set.
func (f field) noteUnsupported(outcome Outcome, advice string) {
	f.markHandled()
	if f.isNonZero() {
		f.note(outcome, "%s", advice)
	}
}

// noteNeedless handles a field that changes nothing that a sync does. Only an import mentions it.
func (f field) noteNeedless(why string) {
	before := len(f.reader.notes)
	f.noteUnsupported(Dropped, why)
	for i := before; i < len(f.reader.notes); i++ {
		f.reader.notes[i].isNeedless = true
	}
}

// noteListed handles the fields that policies/kinds/flux.cue lists for the object's kind.
func (r *objectReader) noteListed() {
	listed := kinds.FluxFields(r.ID().Kind)
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		f := r.root()
		for key := range strings.SplitSeq(name, ".") {
			f = f.at(key)
		}
		f.markHandled()
		if slices.Contains(listed[name].Unless, object.String(f.value)) {
			continue
		}
		switch listed[name].Treatment {
		case kinds.Warn:
			f.noteUnsupported(Dropped, listed[name].Message)
		case kinds.Refuse:
			before := len(r.notes)
			f.noteUnsupported(Held, listed[name].Message)
			for i := before; i < len(r.notes); i++ {
				r.notes[i].isRefusedField = true
			}
		}
	}
}

func valueOf[T any](f field, what string) T {
	value, fits := f.value.(T)
	if !fits && f.present() {
		f.markHandled().note(Held, "it must be %s; correct it", what)
	}
	return value
}

func (f field) text() string  { return valueOf[string](f, "a string") }
func (f field) boolean() bool { return valueOf[bool](f, "true or false") }

// at returns the child under a map key, and marks that child as visited.
func (f field) at(key string) field {
	value, isWritten := valueOf[map[string]any](f, "a map")[key]
	child := f.child(pathStep{key: key}, value)
	if isWritten { // most fields are not, and their names would be most of the time that reading takes
		f.reader.visited[child.name()] = true
	}
	return child
}

func (f field) items() (items []field) {
	for i, item := range valueOf[[]any](f, "a list") {
		items = append(items, f.child(pathStep{index: i, isItem: true}, item))
	}
	return items
}

func (f field) texts() (texts []string) {
	for _, item := range f.items() {
		texts = append(texts, item.text())
	}
	return texts
}

func (f field) stringMap() map[string]string {
	texts := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(valueOf[map[string]any](f, "a map"))) {
		texts[key] = f.at(key).text()
	}
	return texts
}

// noteUnknown adds a note for each field below f that was never visited.
// The effect of such a field is unknown, so the Sync is suspended.
func (f field) noteUnknown() {
	if f.reader.handled[f.name()] {
		return
	}
	for i, item := range object.List(f.value) {
		f.child(pathStep{index: i, isItem: true}, item).noteUnknown()
	}
	fields := object.Map(f.value)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		child := f.child(pathStep{key: key}, fields[key])
		if f.reader.visited[child.name()] {
			child.noteUnknown()
		} else {
			child.note(Held, "the field is unknown; check its spelling, and what your version of Flux does with it")
		}
	}
}
