package window_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func allowing(schedule string, duration time.Duration, zone string) window.Window {
	return window.Window{Name: "night", Allow: []window.Period{{Schedule: schedule, Duration: duration, TimeZone: zone}}}
}

func TestAWindowOpensByTheClocksOfItsZone(t *testing.T) {
	// In 2027 Berlin's clocks jump from 02:00 to 03:00 on 28 March, and go back from 03:00 to 02:00 on 31 October.
	berlin := allowing("30 2 * * *", 20*time.Minute, "Europe/Berlin")
	for name, test := range map[string]struct {
		window       window.Window
		now, opensAt string
	}{
		"winter":                       {berlin, "2027-01-10T12:00:00Z", "2027-01-11T01:30:00Z"},
		"summer":                       {berlin, "2027-07-10T12:00:00Z", "2027-07-11T00:30:00Z"},
		"at its start":                 {berlin, "2027-01-11T01:30:00Z", ""},
		"at its end":                   {berlin, "2027-01-11T01:50:00Z", "2027-01-12T01:30:00Z"},
		"a start that is jumped over":  {berlin, "2027-03-27T12:00:00Z", "2027-03-28T01:30:00Z"},
		"the first of two such hours":  {berlin, "2027-10-30T12:00:00Z", "2027-10-31T00:30:00Z"},
		"the second of two such hours": {berlin, "2027-10-31T01:35:00Z", "2027-11-01T01:30:00Z"},
		"the zone's weekday":           {allowing("0 1 * * 1", time.Hour, "Asia/Tokyo"), "2027-01-01T00:00:00Z", "2027-01-03T16:00:00Z"},
		"past midnight":                {allowing("0 22 * * 5", 6*time.Hour, ""), "2027-01-02T03:00:00Z", ""},
	} {
		t.Run(name, func(t *testing.T) {
			closure := window.Check([]window.Window{test.window}, at(t, test.now))
			if got, want := closure.IsClosed(), test.opensAt != ""; got != want {
				t.Fatalf("got %+v, want %+v", got, want)
			}
			if closure.IsClosed() {
				if got, want := closure.OpensAt, at(t, test.opensAt); !got.Equal(want) {
					t.Errorf("got %+v, want %+v", got, want)
				}
			}
		})
	}
}

func TestAChangeWaitsUntilAllWindowsAreOpenTogether(t *testing.T) {
	night, now := allowing("0 2 * * *", time.Hour, ""), at(t, "2027-11-26T12:00:00Z")
	sale := window.Window{Name: "sale", Deny: []window.Period{{Until: at(t, "2027-11-30T12:00:00Z")}}}
	if got, want := window.Check([]window.Window{night, sale}, now).OpensAt, at(t, "2027-12-01T02:00:00Z"); !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	never := window.Check([]window.Window{night, allowing("0 9 * * *", time.Hour, "")}, now)
	if got, want := never.Step(night.Step()).State, status.Held; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAClosedWindowThatACommitRemovesHoldsUntilItWouldHaveOpened(t *testing.T) {
	last := []window.Window{allowing("0 2 * * *", time.Hour, "")}
	noon, opens := at(t, "2027-01-10T12:00:00Z"), at(t, "2027-01-11T02:00:00Z")
	unapproved := func(window.Window) bool { return false }

	carried := window.Carry(last, nil, unapproved, noon)
	if got, want := window.Check(carried, noon).OpensAt, opens; !got.Equal(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := window.Carry(carried, nil, unapproved, noon), carried; !reflect.DeepEqual(got, want) {
		t.Errorf("a second commit does not lift it either: got %+v, want %+v", got, want)
	}
	if window.Check(carried, noon.Add(24*time.Hour)).IsClosed() {
		t.Error("it is still closed after it has opened")
	}

	if got := window.Carry(last, nil, unapproved, opens); len(got) > 0 {
		t.Errorf("got %v, want none", got)
	}
	if got := window.Carry(last, nil, func(window.Window) bool { return true }, noon); len(got) > 0 {
		t.Errorf("got %v, want none", got)
	}
}

func TestABadPeriodSaysWhatIsWrong(t *testing.T) {
	now := at(t, "2027-01-10T12:00:00Z")
	for want, period := range map[string]window.Period{
		"give either":     {},
		"later than from": {From: now, Until: now},
		"must both":       {Schedule: "0 2 * * *"},
		"not a time zone": {Schedule: "0 2 * * *", Duration: time.Hour, TimeZone: "Berlin"},
		"0 is Sunday":     {Schedule: "0 0 2 * * *", Duration: time.Hour},
		"never comes":     {Schedule: "0 2 30 2 *", Duration: time.Hour},
		"use timeZone":    {Schedule: "TZ=UTC 0 2 * * *", Duration: time.Hour},
	} {
		if err := period.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
