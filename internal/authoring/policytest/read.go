package policytest

import (
	"cmp"
	"slices"
	"strconv"

	"cuelang.org/go/cue"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

func (r *reader) readCases(root cue.Value) (cases []Case) {
	// Validate finds every conflict. Err finds an undecided `if`, which would otherwise hide its cases.
	if err := cmp.Or(root.Validate(), root.Err()); err != nil {
		r.report(r.toProblems(err)...)
		return nil
	}
	tests := root.LookupPath(cue.MakePath(cue.Str(casesField)))
	if !tests.Exists() {
		return nil
	}
	r.eachField(tests, func(name string, value cue.Value) {
		r.current = cueload.WrittenAt(value)
		if problems := r.schema.Check("a case", value); len(problems) > 0 {
			r.report(problems...)
			return
		}
		cases = append(cases, r.readCase(name, value))
	})
	return cases
}

func (r *reader) readCase(name string, source cue.Value) Case {
	c := Case{Name: name, Position: r.current}
	problemsBefore := len(r.problems)
	listsDenials := false
	r.eachField(source, func(name string, value cue.Value) {
		switch name {
		case "objects":
			c.objects = readList(r, value, r.readManifest)
		case "previous":
			c.previous = readList(r, value, r.readManifest)
		case "now":
			c.now = r.readTime(value)
		case "live":
			c.live = readList(r, value, r.readObject)
		case "replies":
			c.replies = readList(r, value, r.readReply)
		case "want":
			c.want = r.readWant(value)
			listsDenials = value.LookupPath(cue.ParsePath("denials")).Exists()
		}
	})
	if len(r.problems) == problemsBefore {
		r.checkExpectations(c, listsDenials)
	}
	return c
}

// checkExpectations rejects a case, or a part of one, that could never fail.
func (r *reader) checkExpectations(c Case, listsDenials bool) {
	w := c.want
	wrongLength := func(wantField, inputField string, wanted, inputs int) {
		r.errorf(c.Position, "the case %q needs one of want.%s for each item of %s, and has %d for %d",
			c.Name, wantField, inputField, wanted, inputs)
	}
	// want.checks may be left out if want.requests or want.values covers the replies.
	needsChecks := len(w.checks) > 0 || len(w.requests)+len(w.values) == 0
	switch {
	case len(w.verdicts) != len(c.live):
		wrongLength("verdicts", "live", len(w.verdicts), len(c.live))
	case needsChecks && len(w.checks) != len(c.replies):
		wrongLength("checks", "replies", len(w.checks), len(c.replies))
	case len(w.requests) > 0 && len(w.requests) != len(c.replies):
		wrongLength("requests", "replies", len(w.requests), len(c.replies))
	case len(w.values) > 0 && len(w.values) != len(c.replies):
		wrongLength("values", "replies", len(w.values), len(c.replies))
	case w.isEmpty() && !listsDenials && !w.listsWarnings:
		r.errorf(c.Position, "the case %q expects nothing; to say that its objects pass, write want: denials: []", c.Name)
	case w.isEmpty() && len(c.objects) == 0:
		r.errorf(c.Position, "the case %q has no objects, so it cannot fail", c.Name)
	}
	for _, chain := range slices.Concat(w.order, w.unordered) {
		if len(chain.value) < 2 {
			r.errorf(chain.position, "an order needs at least two objects")
		}
	}
}

func (w want) isEmpty() bool {
	count := len(w.denials) + len(w.warnings) + len(w.additions) + len(w.unchanged) + len(w.ignored) +
		len(w.restartOn) + len(w.prune) + len(w.storesData) + len(w.order) + len(w.unordered) +
		len(w.restarts) + len(w.verdicts) + len(w.checks) + len(w.requests) + len(w.values)
	return count == 0
}

func (r *reader) readObject(value cue.Value) object.Object {
	o := object.Object{Position: r.position(value)}
	data := r.readJSON(value)
	if data == nil {
		return o
	}
	if err := json.Unmarshal(data, &o.Content); err != nil {
		r.errorf(o.Position, "the object holds a number that is too large")
	} else if object.String(o.Content, "apiVersion") == "" || object.String(o.Content, "kind") == "" {
		r.errorf(o.Position, "an object needs apiVersion and kind")
	}
	if o.Content != nil && object.Map(o.Content, "metadata") == nil {
		o.Content["metadata"] = map[string]any{}
	}
	return o
}

func (r *reader) readManifest(value cue.Value) object.Object {
	o := r.readObject(value)
	if o.Content != nil && o.ID().Name == "" {
		r.errorf(o.Position, "an object needs metadata.name")
	}
	return o
}

func (r *reader) readReply(source cue.Value) reply {
	given := reply{position: r.position(source)}
	problemsBefore := len(r.problems)
	r.eachField(source, func(name string, value cue.Value) {
		switch name {
		case "group":
			given.group = r.readString(value)
		case "member":
			given.member = r.readString(value)
		case "call":
			given.call = r.readString(value)
		case "leaving":
			given.leaving = r.readBool(value)
		case "earlier":
			given.earlier = readList(r, value, r.readResponse)
		}
	})
	given.own = r.readResponse(source)
	if given.call == "" && len(r.problems) == problemsBefore {
		r.errorf(given.position, `a reply needs a call, such as "healthy" or "gate NAME"`)
	}
	return given
}

func (r *reader) readResponse(source cue.Value) (given response) {
	r.eachField(source, func(name string, value cue.Value) {
		switch name {
		case "status":
			chosen, _ := r.readConcrete(value)
			status, _ := chosen.Int64()
			given.status = new(int(status))
		case "body":
			given.body = r.readStringOrJSON(value)
		case "stderr":
			given.stderr = r.readString(value)
		}
	})
	return given
}

func (r *reader) readWant(source cue.Value) (w want) {
	r.eachField(source, func(name string, value cue.Value) {
		switch name {
		case "denials":
			w.denials = readPositionedList(r, value, r.readViolation)
		case "warnings":
			w.warnings = readPositionedList(r, value, r.readViolation)
			w.listsWarnings = true
		case "additions":
			w.additions = readFields(r, value, r.readPattern)
		case "unchanged":
			w.unchanged = readPositionedList(r, value, r.readString)
		case "ignored":
			w.ignored = readFields(r, value, r.readStrings)
		case "restartOn":
			w.restartOn = readFields(r, value, r.readStrings)
		case "storesData":
			w.storesData = readFields(r, value, r.readBool)
		case "prune":
			w.prune = readFields(r, value, r.readBool)
		case "order":
			w.order = readPositionedList(r, value, r.readStrings)
		case "unordered":
			w.unordered = readPositionedList(r, value, r.readStrings)
		case "restarts":
			w.restarts = readFields(r, value, r.readStrings)
		case "verdicts":
			w.verdicts = readPositionedList(r, value, r.readString)
		case "checks":
			w.checks = readPositionedList(r, value, r.readAnswer)
		case "requests":
			w.requests = readPositionedList(r, value, r.readPattern)
		case "values":
			w.values = readPositionedList(r, value, r.readStringOrJSON)
		}
	})
	return w
}

func (r *reader) readViolation(source cue.Value) violationPattern {
	fields := map[string]object.Pattern{}
	r.eachField(source, func(name string, value cue.Value) { fields[name] = r.readPattern(value) })
	return violationPattern{
		rule:    fields["rule"],
		object:  fields["object"],
		message: fields["message"],
		display: object.Pattern{Fields: fields}.String(),
	}
}

func (r *reader) readAnswer(value cue.Value) string {
	if chosen, _ := value.Default(); chosen.Kind() == cue.BoolKind {
		return strconv.FormatBool(r.readBool(value))
	}
	return r.readString(value)
}
