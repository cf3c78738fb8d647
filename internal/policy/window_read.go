package policy

import (
	"slices"
	"time"

	"cuelang.org/go/cue"

	"github.com/gitops-ops/gitops-ops/internal/cueload"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
)

// Windows returns the platform's windows, and then the repository's.
func (p *Policy) Windows() []window.Window {
	return slices.Concat(p.platform.windows, p.repository.windows)
}

func (r *reader) readWindows(value cue.Value) (windows []window.Window) {
	r.requireStruct("windows", value)
	for selector, source := range children(value) {
		if !selector.IsString() || isOptional(selector) || hasConflict(source) {
			continue
		}
		r.requirePlainName("a window", selector.Unquoted(), source)
		if r.requireStruct("a window", source) && r.checkShape("a window", source, r.schema.window) {
			windows = append(windows, r.readWindow(selector.Unquoted(), source))
		}
	}
	return windows
}

func (r *reader) readWindow(name string, source cue.Value) window.Window {
	w := window.Window{Name: name, Position: cueload.Position(source.Pos()), IsPlatforms: r.layer == policydata.Platform}
	r.eachField("a window", source, func(field string, value cue.Value) {
		switch field {
		case "match":
			w.Match = new(r.readMatch(source))
		case "allow":
			w.Allow = r.readPeriods(field, value)
		case "deny":
			w.Deny = r.readPeriods(field, value)
		}
	})
	if len(w.Allow)+len(w.Deny) == 0 {
		r.errorf(source.Pos(), "the window %q needs a period under allow or deny", name)
	}
	return w
}

// readPeriods reads one period, or a list of them.
func (r *reader) readPeriods(name string, value cue.Value) (periods []window.Period) {
	items := []cue.Value{value}
	if withDefault(value).Kind() == cue.ListKind {
		items = r.readItems(name, value)
	}
	for _, item := range items {
		problemsBefore := len(r.problems)
		period := r.readPeriod(name, item)
		if err := period.Validate(); err != nil && len(r.problems) == problemsBefore {
			r.errorf(item.Pos(), "%s: %v", name, err)
		}
		periods = append(periods, period)
	}
	return periods
}

func (r *reader) readPeriod(name string, source cue.Value) (period window.Period) {
	r.eachField(name, source, func(field string, value cue.Value) {
		switch field {
		case "schedule":
			period.Schedule, _ = r.readString(field, value)
		case "duration":
			period.Duration = r.readDuration(field, value)
		case "timeZone":
			period.TimeZone, _ = r.readString(field, value)
		case "from":
			period.From = r.readTime(field, value)
		case "until":
			period.Until = r.readTime(field, value)
		}
	})
	return period
}

func (r *reader) readTime(name string, value cue.Value) time.Time {
	text, known := r.readString(name, value)
	parsed, err := time.Parse(time.RFC3339, text)
	if known && err != nil {
		r.errorf(value.Pos(), `%s must be a time with its offset, such as "2027-01-04T08:00:00+01:00", not %q`, name, text)
	}
	return parsed.UTC()
}
