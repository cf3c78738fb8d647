package object

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path names fields of an object:
//
//	spec.replicas
//	metadata.annotations["example.com/key"]
//	spec.containers[*].image
//	spec.containers[name=app].resources
type Path []Segment

// Segment is one step of a Path: a map key, or a selection of list items.
type Segment struct {
	// Key is the map key. If Items is set, Key is the field that selects list items, and "" selects every item.
	Key   string
	Items bool
	// Value is the value that the selected items have in the field Key.
	Value string
}

var plainKey = regexp.MustCompile(`^[A-Za-z0-9_$-]+`)

// ParsePath reads a field path.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := text; rest != "" || len(path) == 0; {
		segment, after, err := parseSegment(rest, len(path) == 0)
		if err != nil {
			return nil, fmt.Errorf("field path %q: %w", text, err)
		}
		path = append(path, segment)
		rest = after
	}
	return path, nil
}

func parseSegment(text string, first bool) (Segment, string, error) {
	if inner, bracket := strings.CutPrefix(text, "["); bracket {
		return parseBracket(inner)
	}
	rest, dotted := strings.CutPrefix(text, ".")
	key := plainKey.FindString(rest)
	lacksDot := !dotted && !first
	if key == "" || lacksDot {
		return Segment{}, "", fmt.Errorf(
			`expected a field name at %q; write like spec.replicas or metadata.labels["example.com/key"]`, text)
	}
	return Segment{Key: key}, rest[len(key):], nil
}

func parseBracket(text string) (Segment, string, error) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		key, err := strconv.Unquote(quoted)
		rest, closed := strings.CutPrefix(text[len(quoted):], "]")
		if err != nil || !closed {
			return Segment{}, "", errors.New("expected ] after the quoted key")
		}
		return Segment{Key: key}, rest, nil
	}
	selector, rest, closed := strings.Cut(text, "]")
	key, value, hasValue := strings.Cut(selector, "=")
	isValidKey := key != "" && !strings.ContainsAny(key, "\"'`")
	switch {
	case closed && selector == "*":
		return Segment{Items: true}, rest, nil
	case closed && hasValue && isValidKey:
		return Segment{Items: true, Key: key, Value: strings.Trim(value, `"`)}, rest, nil
	}
	return Segment{}, "", errors.New(`expected ["key"], [*] or [field=value]`)
}

func (p Path) String() string {
	var text strings.Builder
	for i, segment := range p {
		switch {
		case segment.Items && segment.Key == "":
			text.WriteString("[*]")
		case segment.Items:
			text.WriteString("[" + segment.Key + `="` + segment.Value + `"]`)
		case segment.Key == "" || plainKey.FindString(segment.Key) != segment.Key:
			text.WriteString("[" + strconv.Quote(segment.Key) + "]")
		case i > 0:
			text.WriteString("." + segment.Key)
		default:
			text.WriteString(segment.Key)
		}
	}
	return text.String()
}

// MarshalText writes the path as users do.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads the path as users write it.
func (p *Path) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePath(string(text))
	return err
}

// Selects reports whether a list segment selects the item.
func (s Segment) Selects(item any) bool {
	if s.Key == "" {
		return true
	}
	field := Field(item, s.Key)
	return field != nil && fmt.Sprint(field) == s.Value
}

// Values returns every non-null value that the path names.
func (p Path) Values(value any) []any {
	switch {
	case value == nil:
		return nil
	case len(p) == 0:
		return []any{value}
	case !p[0].Items:
		return p[1:].Values(Field(value, p[0].Key))
	}
	var values []any
	for _, item := range List(value) {
		if p[0].Selects(item) {
			values = append(values, p[1:].Values(item)...)
		}
	}
	return values
}

// Without returns content without the fields that the path names. The result shares its unchanged parts with content.
func (p Path) Without(content map[string]any) map[string]any {
	if len(p) == 0 || len(p.Values(content)) == 0 {
		return content
	}
	return Map(p.without(content))
}

func (p Path) without(value any) any {
	segment, rest := p[0], p[1:]
	if items, isList := value.([]any); isList && segment.Items {
		if len(rest) == 0 {
			return slices.DeleteFunc(slices.Clone(items), segment.Selects)
		}
		items = slices.Clone(items)
		for i, item := range items {
			if segment.Selects(item) {
				items[i] = rest.without(item)
			}
		}
		return items
	}
	fields := Map(value)
	field, present := fields[segment.Key]
	if !present || segment.Items {
		return value
	}
	fields = maps.Clone(fields)
	if len(rest) == 0 {
		delete(fields, segment.Key)
	} else {
		fields[segment.Key] = rest.without(field)
	}
	return fields
}

// Replace returns content in which change has been applied to each value that the path names, nulls included.
// A field goes if change reports false. The path must end in a field. The result shares its unchanged parts with content.
func (p Path) Replace(content map[string]any, change func(value any) (replacement any, keep bool)) map[string]any {
	return Map(p.replace(content, change))
}

func (p Path) replace(value any, change func(any) (any, bool)) any {
	segment, rest := p[0], p[1:]
	if items, isList := value.([]any); isList && segment.Items {
		items = slices.Clone(items)
		for i, item := range items {
			if segment.Selects(item) {
				items[i] = rest.replace(item, change)
			}
		}
		return items
	}
	field, present := Map(value)[segment.Key]
	if !present || segment.Items {
		return value
	}
	fields := maps.Clone(Map(value))
	if len(rest) > 0 {
		fields[segment.Key] = rest.replace(field, change)
	} else if replacement, keep := change(field); keep {
		fields[segment.Key] = replacement
	} else {
		delete(fields, segment.Key)
	}
	return fields
}
