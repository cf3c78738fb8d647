package policy

// view is the part of an object that a rule can read. Objects that are equal in that part share one evaluation.
type view struct {
	// whole is true if the rule can read everything at and below this field.
	whole  bool
	fields map[string]*view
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

// project returns the part of value that lies in the view.
func (v *view) project(value any) any {
	fields, isMap := value.(map[string]any)
	if v.whole || !isMap {
		return value
	}
	visible := make(map[string]any, len(v.fields))
	for key, inner := range v.fields {
		if field, present := fields[key]; present {
			visible[key] = inner.project(field)
		}
	}
	return visible
}
