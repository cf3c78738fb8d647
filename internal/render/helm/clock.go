package helm

import (
	"text/template"
	"time"
)

// clockShifts move the clock for the variants. Each part of a date, from the year to the second, differs in at least
// one variant.
var clockShifts = []time.Duration{
	410*24*time.Hour + 13*time.Hour + 17*time.Minute + 23*time.Second,
	-(500*24*time.Hour + 7*time.Hour + 29*time.Minute + 37*time.Second),
}

func (s *randomSource) now() time.Time {
	s.used, s.mayRepeat = true, true
	if !s.stoppedAt.IsZero() {
		return s.stoppedAt
	}
	return time.Now().Add(s.clockShift)
}

// clockFunctions replaces the functions of Sprig that read the clock. Its date functions do so when given anything but
// a time.
func (s *randomSource) clockFunctions() template.FuncMap {
	format := sprigFunctions["dateInZone"].(func(string, any, string) string)
	inZone := func(layout string, date any, zone string) string {
		switch date.(type) {
		case time.Time, *time.Time, int, int32, int64:
			return format(layout, date, zone)
		default:
			return format(layout, s.now(), zone)
		}
	}
	return template.FuncMap{
		"now":            s.now,
		"dateInZone":     inZone,
		"date_in_zone":   inZone,
		"date":           func(layout string, date any) string { return inZone(layout, date, "Local") },
		"htmlDate":       func(date any) string { return inZone(time.DateOnly, date, "Local") },
		"htmlDateInZone": func(date any, zone string) string { return inZone(time.DateOnly, date, zone) },
		"ago":            s.ago,
		"durationRound": func(span any) string {
			if since, ok := span.(time.Time); ok {
				span = int64(s.now().Sub(since))
			}
			return sprigFunctions["durationRound"].(func(any) string)(span)
		},
	}
}

func (s *randomSource) ago(date any) string {
	var since time.Time
	switch date := date.(type) {
	case time.Time:
		since = date
	case int64:
		since = time.Unix(date, 0)
	case int:
		since = time.Unix(int64(date), 0)
	default:
		return "0s"
	}
	return s.now().Sub(since).Round(time.Second).String()
}
