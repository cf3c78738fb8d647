package policy

import (
	"reflect"
	"slices"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/related"
)

// relation is one entry of a rule's `related`.
type relation struct {
	name     string
	query    related.Query
	position object.Position
}

// readRelations reads what a rule's `related` asks for.
func (r *reader) readRelations(source cue.Value) (relations []relation) {
	value := source.LookupPath(cue.MakePath(relatedField))
	if !value.Exists() || !r.checkShape("related", value, r.schema.rule.fields["related"]) {
		return nil
	}
	r.eachField("related", value, func(name string, entry cue.Value) {
		relations = append(relations, relation{name, r.readQuery("related."+name, entry), cueload.Position(entry.Pos())})
	})
	return relations
}

func (r *reader) readQuery(name string, entry cue.Value) related.Query {
	query := related.Query{Match: r.readMatch(entry)}
	r.eachField(name, entry, func(field string, value cue.Value) {
		switch field {
		case "same":
			query.Same = r.readPaths(field, value, "")
		case "namedBy":
			query.NamedBy = append([]object.Path{}, r.readPaths(field, value, "")...)
		case "selecting":
			query.Selecting = r.readPath(field, value)
		case "selectedBy":
			query.SelectedBy = r.readPath(field, value)
		case "limit":
			query.Limit = r.readCount(field, value)
		}
	})
	return query
}

func (r *reader) readPath(name string, value cue.Value) object.Path {
	text, known := r.readString(name, value)
	path, err := object.ParsePath(text)
	if known && err != nil {
		r.errorf(value.Pos(), "%s must be a field path, such as spec.selector", name)
	}
	return path
}

func sameRelations(a, b []relation) bool {
	return slices.EqualFunc(a, b, func(a, b relation) bool {
		sameMatch := a.query.Match.Equal(b.query.Match)
		a.query.Match, b.query.Match = object.Pattern{}, object.Pattern{}
		return sameMatch && a.name == b.name && reflect.DeepEqual(a.query, b.query)
	})
}
