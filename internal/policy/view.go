package policy

// view is the part of its data that a rule can read. Objects that are equal in that part share one evaluation.
type view struct {
	// whole is true if the rule can read everything at and below this field.
	whole  bool
	fields map[string]*view
	// each, if set, is the view of every item of a list, or of every field of a struct.
	each *view
}

// child returns the view of a field, and creates it if needed.
func (v *view) child(key string) *view {
	if v.fields == nil {
		v.fields = map[string]*view{}
	}
	if v.fields[key] == nil {
		v.fields[key] = &view{}
	}
	return v.fields[key]
}

// items returns the view of every item or field, and creates it if needed.
func (v *view) items() *view {
	if v.each == nil {
		v.each = &view{}
	}
	return v.each
}

// add widens the view by another.
func (v *view) add(other *view) {
	v.whole = v.whole || other.whole
	for key, inner := range other.fields {
		v.child(key).add(inner)
	}
	if other.each != nil {
		v.items().add(other.each)
	}
}

// complete adds what is read of every field to what is read of each named one.
func (v *view) complete() {
	for _, inner := range v.fields {
		if v.each != nil {
			inner.add(v.each)
		}
		inner.complete()
	}
	if v.each != nil {
		v.each.complete()
	}
}

// project returns the part of value that lies in a completed view.
func (v *view) project(value any) any {
	if v.whole || value == nil {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		return v.projectFields(value)
	case []any:
		if v.each == nil {
			return value
		}
		visible := make([]any, len(value))
		for i, item := range value {
			visible[i] = v.each.project(item)
		}
		return visible
	}
	if v.each == nil && v.fields == nil {
		return "" // the rule can tell only that the value is there
	}
	return value
}

func (v *view) projectFields(fields map[string]any) map[string]any {
	visible := map[string]any{}
	if v.each != nil {
		for key, field := range fields {
			visible[key] = v.each.project(field)
		}
	}
	for key, inner := range v.fields {
		if field, present := fields[key]; present {
			visible[key] = inner.project(field)
		}
	}
	return visible
}
