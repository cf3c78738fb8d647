package window

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the controller's image has no zone files

	"github.com/robfig/cron/v3"
)

// Period is a span of time, or one that repeats. It has either a Schedule or an Until.
type Period struct {
	// Schedule gives the starts in cron's five fields, by the clocks of TimeZone. Each lasts for Duration.
	Schedule string        `json:"schedule,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	TimeZone string        `json:"timeZone,omitempty"`

	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Validate says what is wrong with a period.
func (p Period) Validate() error {
	repeats := p.Schedule != "" || p.Duration != 0 || p.TimeZone != ""
	isFixed := !p.From.IsZero() || !p.Until.IsZero()
	switch {
	case repeats == isFixed:
		return errors.New("give either schedule and duration, or from and until")
	case isFixed && !p.Until.After(p.From):
		return errors.New("until must be given, and be later than from")
	case isFixed:
		return nil
	case p.Schedule == "" || p.Duration <= 0:
		return errors.New("schedule and duration must both be given")
	}
	_, err := p.compile()
	return err
}

// spans is a period that is ready to be asked.
type spans struct {
	Period
	starts cron.Schedule
	zone   *time.Location
}

var cronFields = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

func (p Period) compile() (spans, error) {
	if p.Schedule == "" {
		return spans{Period: p}, nil
	}
	zone, err := time.LoadLocation(p.TimeZone)
	if err != nil || zone == time.Local {
		return spans{}, fmt.Errorf("%q is not a time zone such as Europe/Berlin", p.TimeZone)
	}
	if strings.Contains(p.Schedule, "=") {
		return spans{}, errors.New("the schedule names no time zone; use timeZone")
	}
	starts, err := cronFields.Parse(p.Schedule)
	if err != nil {
		return spans{}, fmt.Errorf("the schedule is not minute, hour, day, month and weekday (0 is Sunday): %w", err)
	}
	if starts.Next(time.Unix(0, 0).UTC()).IsZero() {
		return spans{}, errors.New("the schedule names a day that never comes")
	}
	return spans{Period: p, starts: starts, zone: zone}, nil
}

// firstEndingAfter returns the span that is under way at a time, or else the next one.
func (s spans) firstEndingAfter(now time.Time) (start, end time.Time, found bool) {
	if s.starts == nil {
		return s.From, s.Until, s.Until.After(now)
	}
	// The library would skip a start in the hour that the clocks jump over, and repeat one in the hour that they go
	// back. So it is given the clocks' readings as if they were UTC.
	const largestJump = 2 * time.Hour
	reading := inZone(now.Add(-s.Duration).In(s.zone), time.UTC).Add(-largestJump)
	for {
		reading = s.starts.Next(reading)
		if reading.IsZero() {
			return time.Time{}, time.Time{}, false
		}
		start = s.instantOf(reading)
		if end = start.Add(s.Duration); end.After(now) {
			return start, end, true
		}
	}
}

// instantOf returns when the clocks first show a reading. One that they jump over comes as late as the jump is long.
func (s spans) instantOf(reading time.Time) time.Time {
	_, offsetBefore := reading.Add(-24 * time.Hour).In(s.zone).Zone()
	_, offsetAfter := reading.Add(24 * time.Hour).In(s.zone).Zone()
	byOldClock := reading.Add(-time.Duration(offsetBefore) * time.Second)
	byNewClock := reading.Add(-time.Duration(offsetAfter) * time.Second)
	showsReading := func(instant time.Time) bool { return inZone(instant.In(s.zone), time.UTC).Equal(reading) }
	if !showsReading(byOldClock) && showsReading(byNewClock) {
		return byNewClock
	}
	return byOldClock
}

// inZone returns the time at which the clocks of a zone have the same reading.
func inZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}
