package reconcile

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/revision/inputs"
)

func TestAFailedFetchIsRetriedEverLaterButNoLaterThanTheInterval(t *testing.T) {
	const interval = 5 * time.Second
	var schedule fetchSchedule
	now := time.Unix(0, 0)
	pauseAfter := func(found candidate) time.Duration {
		schedule.start(t.Context(), now, interval)
		schedule.finish(&found, now)
		return schedule.dueAt.Sub(now)
	}
	down := candidate{sourceErr: errors.New("down")}
	chartIsDown := candidate{renderResult: renderResult{renderErr: errors.New("no chart"), remoteUse: inputs.Floating}}
	typo := candidate{renderResult: renderResult{renderErr: errors.New("typo")}}
	got := []time.Duration{pauseAfter(down), pauseAfter(chartIsDown), pauseAfter(down), pauseAfter(down), pauseAfter(typo), pauseAfter(down)}
	want := []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, interval, interval, time.Second}
	if !slices.Equal(got, want) {
		t.Errorf("the pauses are %v, want %v", got, want)
	}
}

func TestNewsDuringAFetchCallsForAnotherAfterIt(t *testing.T) {
	var schedule fetchSchedule
	now := time.Unix(0, 0)
	schedule.start(t.Context(), now, time.Hour)
	schedule.makeDue()
	if schedule.isDue(now) {
		t.Error("two fetches would run at once")
	}
	schedule.finish(&candidate{}, now)
	if !schedule.isDue(now) {
		t.Error("the news would wait for the interval")
	}
}
