package cli

import (
	"strings"
	"testing"
	"time"
)

func TestATimeIsReadInTheUsersZone(t *testing.T) {
	now := time.Date(2027, 1, 10, 12, 0, 0, 0, time.FixedZone("CET", 3600))
	for text, want := range map[string]string{
		"2h":                   "2027-01-10T13:00:00Z",
		"14:00":                "2027-01-10T13:00:00Z",
		"08:00":                "2027-01-11T07:00:00Z",
		"2027-01-12 08:00":     "2027-01-12T07:00:00Z",
		"2027-01-12T08:00:00Z": "2027-01-12T08:00:00Z",
	} {
		until, err := parseUntil(text, now)
		if err != nil {
			t.Fatal(err)
		}
		if got := until.Format(time.RFC3339); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
	for _, text := range []string{"-2h", "2027-01-09", "tomorrow", "2027-01-12 08:00:00 PST"} {
		_, err := parseUntil(text, now)
		if err == nil || !strings.Contains(err.Error(), "--until") {
			t.Errorf("%s: got %v", text, err)
		}
	}
	past, err := parseTime("14:00", now, inThePast)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := past, now.Add(-22*time.Hour); !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
