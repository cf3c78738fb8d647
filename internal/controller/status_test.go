package controller

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/reconcile"
)

var began = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func statusAt(now time.Time, steps ...status.Step) v1alpha1.SyncStatus {
	for i := range steps {
		steps[i].Since = began
	}
	return reportedStatus(&v1alpha1.Sync{}, reconcile.Report{Status: status.Status{}.WithSteps(steps, time.Hour, now), AllSteps: steps}, now)
}

func TestTheAgeOfAWaitChangesEverMoreRarelyAndEachChangeIsForeseen(t *testing.T) {
	var ages []string
	for now := began.Add(time.Second); now.Sub(began) <= 3*day; {
		current := statusAt(now, status.Wait(status.ParseStepID("a"), "b", "c"))
		ages = append(ages, strings.TrimPrefix(strings.TrimPrefix(current.Conditions[0].Message, "a: waits for b: c"), ", for "))
		now = now.Add(untilMessageChanges(current, now))
	}
	all := strings.Join(ages, " ")
	if !strings.HasPrefix(all, " 1m 2m ") || !strings.Contains(all, " 12m 13m 14m 15m 30m 45m 1h 2h ") || !strings.HasSuffix(all, " 47h 2d 3d") ||
		len(slices.Compact(slices.Clone(ages))) != len(ages) {
		t.Errorf("the ages are %q", all)
	}
	failed := statusAt(began.Add(day), status.Step{ID: status.ParseStepID("a"), State: status.Failed, Reason: "no"})
	if message := failed.Conditions[0].Message; message != "a: no" || untilMessageChanges(failed, began.Add(day)) != 0 {
		t.Errorf("a failure ages: %q", message)
	}
}

func TestAWaitForAGateIsAnnouncedOnceAndByName(t *testing.T) {
	others := slices.Repeat([]status.Step{status.Wait(status.ParseStepID("apply:a"), "b", "c")}, maxStatusSteps)
	at := func(age time.Duration, gates ...string) v1alpha1.SyncStatus {
		steps := slices.Clone(others)
		for _, gate := range gates {
			steps = append(steps, status.Wait(status.ParseStepID("gate:"+gate), "green", "it is yellow after "+age.String()))
		}
		return statusAt(began.Add(age), steps...)
	}
	history := []v1alpha1.SyncStatus{at(0), at(time.Second, "a"), at(time.Minute, "a"), at(2*time.Minute, "a", "b"), at(3*time.Minute, "b"), at(4 * time.Minute)}
	var announced []int
	for i := 1; i < len(history); i++ {
		if eventStateOf(history[i]).needsEventAfter(eventStateOf(history[i-1])) {
			announced = append(announced, i)
		}
	}
	if message := history[1].Conditions[0].Message; !slices.Equal(announced, []int{1, 3}) || !strings.HasPrefix(message, "gate:a: ") {
		t.Errorf("announced %v, the first as %q", announced, message)
	}
}

func TestFailuresThatComeTogetherAreOneEventAndALaterOneAnother(t *testing.T) {
	failing := func(ages ...time.Duration) eventState {
		var steps []status.Step
		for _, age := range ages {
			steps = append(steps, status.Step{ID: status.ParseStepID(age.String()), State: status.Failed, Since: began.Add(age)})
		}
		return eventStateOf(reportedStatus(&v1alpha1.Sync{}, reconcile.Report{Status: status.Status{}.WithSteps(steps, time.Hour, began), AllSteps: steps}, began))
	}
	if failing(0, time.Second).needsEventAfter(failing(0)) || failing(0).needsEventAfter(failing(0, time.Second)) {
		t.Error("a failure beside the first, or its end, is news")
	}
	if !failing(0, time.Hour).needsEventAfter(failing(0)) || !failing(time.Second).needsEventAfter(failing(0)) {
		t.Error("a later failure, or one in place of the first, is no news")
	}

	const first = 9 * time.Second // its id sorts last
	crowd := []time.Duration{first}
	for i := range maxStatusSteps {
		crowd = append(crowd, time.Duration(10+i)*time.Second)
	}
	slices.Reverse(crowd)
	if _, isListed := failing(crowd...).failedSince[first.String()]; isListed {
		t.Fatal("the first failure is still listed")
	}
	if failing(crowd...).needsEventAfter(failing(first)) {
		t.Error("failures that push the first off the list are news")
	}
}

func TestEachLostQuorumIsNewsAndIsNamedBeforeOtherFailures(t *testing.T) {
	losing := func(groups ...string) v1alpha1.SyncStatus {
		var current status.Status
		steps := slices.Repeat([]status.Step{{ID: status.ParseStepID("source"), State: status.Failed, Since: began}}, maxStatusSteps)
		for _, group := range groups {
			current.Groups = append(current.Groups, status.Group{Name: group, Lost: true})
			steps = append(steps, status.Step{ID: status.ParseStepID("quorum:" + group), State: status.Failed, Since: began})
		}
		return reportedStatus(&v1alpha1.Sync{}, reconcile.Report{Status: current.WithSteps(steps, time.Hour, began), AllSteps: steps}, began)
	}
	if ready := losing("a").Conditions[0]; ready.Reason != v1alpha1.ReasonQuorumLost || !strings.HasPrefix(ready.Message, "quorum:a") {
		t.Errorf("Ready is %+v", ready)
	}
	if !eventStateOf(losing("a", "b")).needsEventAfter(eventStateOf(losing("a"))) {
		t.Error("a second group's loss, close on the first, is no news")
	}
}

func TestALoopThatHasLostItsRecordDoesNotEraseThatObjectsWereApplied(t *testing.T) {
	const applied = "main@sha1:abc"
	sync := &v1alpha1.Sync{Status: v1alpha1.SyncStatus{Revision: applied, LastAppliedRevision: applied}}
	steps := []status.Step{{ID: status.AcceptStep.ID(), State: status.Failed, Reason: "the namespace is being terminated"}}
	report := reconcile.Report{Status: status.Status{Phase: status.Stalled, Steps: steps}, AllSteps: steps}
	if next := reportedStatus(sync, report, time.Now()); !mayHaveApplied(next) {
		t.Errorf("the status is %+v", next)
	}
}
