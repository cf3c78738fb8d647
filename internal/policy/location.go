package policy

import (
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// location is one place in an object. Unlike an object.Path, it addresses list items by index.
type location []step

// step is one part of a location: a map key, or a list index if isItem is true.
type step struct {
	key    string
	index  int
	isItem bool
}

// stepOf converts a CUE selector. It reports false for a hidden field or a definition, which no object holds.
func stepOf(selector cue.Selector) (next step, isData bool) {
	switch {
	case selector.IsString():
		return step{key: selector.Unquoted()}, true
	case selector.LabelType() == cue.IndexLabel:
		return step{index: selector.Index(), isItem: true}, true
	}
	return step{}, false
}

// lookup returns the field or item of value that the step names, or nil.
func (s step) lookup(value any) any {
	if !s.isItem {
		return object.Field(value, s.key)
	}
	if items := object.List(value); s.index < len(items) {
		return items[s.index]
	}
	return nil
}

func (l location) with(next step) location { return append(slices.Clip(l), next) }

// overlaps reports whether the two locations are equal, or one lies inside the other.
func (l location) overlaps(other location) bool {
	shared := min(len(l), len(other))
	return slices.Equal(l[:shared], other[:shared])
}

// set stores value at the location, and creates any missing maps on the way. Every list on the way must exist.
func (l location) set(container, value any) {
	here := l[0]
	switch {
	case len(l) > 1:
		if here.lookup(container) == nil {
			l[:1].set(container, map[string]any{})
		}
		l[1:].set(here.lookup(container), value)
	case here.isItem:
		object.List(container)[here.index] = value
	default:
		object.Map(container)[here.key] = value
	}
}

// path returns a path that names the location, and the same place in every other item of a list on the way.
func (l location) path() object.Path {
	path := make(object.Path, len(l))
	for i, s := range l {
		path[i] = object.Segment{Key: s.key, Items: s.isItem}
	}
	return path
}

func (l location) keys() []string {
	keys := make([]string, len(l))
	for i, s := range l {
		keys[i] = s.key
		if s.isItem {
			keys[i] = strconv.Itoa(s.index)
		}
	}
	return keys
}

func (l location) String() string {
	if len(l) == 0 {
		return "the object"
	}
	var text strings.Builder
	for i, s := range l {
		key := object.Path{{Key: s.key}}.String()
		switch {
		case s.isItem:
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		case i == 0 || strings.HasPrefix(key, "["):
			text.WriteString(key)
		default:
			text.WriteString("." + key)
		}
	}
	return text.String()
}
