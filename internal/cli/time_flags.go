package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const timeForms = `a duration such as 2h, "14:00", "2027-01-04 08:00" (your time zone), or RFC 3339`

// direction says which way from now a duration or a time of day points.
type direction int

const (
	inThePast   direction = -1
	inTheFuture direction = 1
)

// parseTime reads a time in any of timeForms, in the zone of now.
func parseTime(text string, now time.Time, way direction) (time.Time, error) {
	if duration, err := time.ParseDuration(text); err == nil {
		return now.Add(time.Duration(way) * duration), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05 MST", time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		parsed, err := time.ParseInLocation(layout, text, now.Location())
		// Go takes the abbreviation of any other zone for UTC.
		isKnownZone := !strings.HasSuffix(layout, "MST") || parsed.Location() == now.Location() || parsed.Location() == time.UTC
		if err == nil && isKnownZone {
			return parsed, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		clock, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		today := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
		if today.Compare(now) == -int(way) {
			return today.AddDate(0, 0, int(way)), nil
		}
		return today, nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time; give %s", text, timeForms)
}

// parseUntil reads --until. It returns the zero time for "".
func parseUntil(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	until, err := parseTime(text, now, inTheFuture)
	if err != nil {
		return time.Time{}, fmt.Errorf("--until: %w", err)
	}
	if !until.After(now) {
		return time.Time{}, errors.New("--until: " + until.Format(time.RFC3339) + " has already passed")
	}
	return until.UTC(), nil
}
