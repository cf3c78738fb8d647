package report

import (
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func stalled(steps ...status.Step) status.Status {
	return status.Status{Name: "app", Namespace: "ops", Revision: "main@sha1:0123456789", LastAttemptedRevision: "main@sha1:0123456789", Objects: 2}.
		WithSteps(steps, time.Minute, noon)
}

func TestAStatusSaysWhatWaitsAndHowToReleaseWhatIsHeld(t *testing.T) {
	got := Style{}.Status(stalled(
		status.Step{ID: status.ParseStepID("apply:Deployment/a/db"), State: status.Waiting, Reason: "waits for pods\nReady app", Since: noon.Add(-12 * time.Minute), Position: object.Position{File: "db.yaml", Line: 3}},
		status.Step{ID: status.ParseStepID("deny:Pod/a/b:it's $(bad)"), State: status.Held, Reason: "denied\x1b[2J\u009b", Since: noon},
	), noon)
	const want = `Stalled app at main@sha1:0123456789: 0 of 2 objects healthy; 1 held, 1 waiting
held deny:Pod/a/b:it's $(bad), for 0s
  denied\x1b[2J\u009b
  to approve it: gitops-ops approve app -n ops --step 'deny:Pod/a/b:it'\''s $(bad)' --reason '...'
waiting apply:Deployment/a/db (db.yaml:3), for 12m
  waits for pods
  Ready app
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestALogTellsEachChangeOnce(t *testing.T) {
	var out strings.Builder
	progress := &Progress{Out: &out, Now: func() time.Time { return noon }}
	for _, step := range []status.Step{
		{State: status.Waiting, Reason: "0 of 2"}, {State: status.Waiting, Reason: "0 of 2"}, {State: status.Waiting, Reason: "1 of 2"},
		{State: status.Working, Reason: "applying"}, {State: status.Waiting, Reason: "1 of 2"},
	} {
		step.ID, step.Since = status.ParseStepID("apply:x"), noon
		progress.Status(stalled(step))
	}
	ready := stalled()
	ready.Healthy = ready.Objects
	progress.Status(ready.WithSteps(nil, time.Minute, noon))
	progress.Status(ready.WithSteps(nil, time.Minute, noon))
	const want = `12:00:00 waiting apply:x: 0 of 2
12:00:00 waiting apply:x: 1 of 2
12:00:00 Ready app at main@sha1:0123456789: 2 objects healthy
`
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestTheLiveDisplayFitsItsTerminalAndErasesWhatItDrew(t *testing.T) {
	var out strings.Builder
	progress := &Progress{Out: &out, Now: func() time.Time { return noon }, Size: func() (int, int) { return 24, 7 }}
	step := status.Step{ID: status.ParseStepID("apply:x"), State: status.Waiting, Reason: "its pod is in BackOff " + strings.Repeat("長", 40), Since: noon}
	progress.Status(stalled(step, step))
	progress.Close()
	const want = "Reconciling app at mai…\n  waiting apply:x, for…\n    its pod is in\n    BackOff\n    長長長長長長長長長…\n  and 1 more\n\r\x1b[6A\x1b[J"
	if out.String() != want {
		t.Errorf("got  %q\nwant %q", &out, want)
	}
}

func TestADelayedRejectionIsToldOnceIfTheRunGoesOn(t *testing.T) {
	var out strings.Builder
	now := noon
	progress := &Progress{Out: &out, Now: func() time.Time { return now }, DelaysRejections: true}
	progress.Status(stalled(status.Step{ID: status.RenderStep.ID(), State: status.Failed, Reason: "line 3 is wrong"}))
	for _, wanted := range []int{0, 1, 1} {
		progress.Tick()
		if got := strings.Count(out.String(), "line 3 is wrong"); got != wanted {
			t.Errorf("after %s it was told %d times, want %d", now.Sub(noon), got, wanted)
		}
		now = now.Add(rejectionDelay)
	}
}

func TestTheTableSaysWhyASyncNeedsAPerson(t *testing.T) {
	waiting := status.Step{ID: status.ParseStepID("apply:a"), State: status.Waiting, Reason: "waits for pods", Since: noon}
	failed := status.Step{ID: status.ParseStepID("apply:b"), State: status.Failed, Reason: "no such\nimage " + strings.Repeat("x", 500)}
	rows := strings.Split(Table([]status.Status{stalled(waiting), stalled(waiting, failed)}), "\n")
	if !strings.HasSuffix(rows[1], " 1 waiting") {
		t.Errorf("a sync that only waits has the row %q", rows[1])
	}
	if !strings.Contains(rows[2], "1 failed, 1 waiting; apply:b: no such image x") || len(rows[2]) > 200 {
		t.Errorf("a sync that has failed has the row %q", rows[2])
	}
}

func TestAStatusDoesNotAskForAnApprovalThatWasJustGiven(t *testing.T) {
	held := status.Step{ID: status.ParseStepID("prune:x"), State: status.Held, Since: noon}
	for name, test := range map[string]struct {
		revision string
		at       time.Time
		asks     bool
	}{
		"given":                    {stalled().Revision, noon.Add(time.Second), false},
		"used up by an older hold": {stalled().Revision, noon.Add(-time.Second), true},
		"for another revision":     {"main@sha1:other", noon.Add(time.Second), true},
	} {
		current := stalled(held)
		current.Approvals = []status.Approval{{Step: held.ID, Revision: status.Revision{Name: test.revision}, At: test.at}}
		if text := (Style{}).Status(current, noon); strings.Contains(text, "to approve it") != test.asks {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestNoPodIsBlamedWhileARootWaitsToBeRetired(t *testing.T) {
	domain := status.Trust{Name: "db", Stage: status.Retire, HeldBy: []string{"Pod/a/db-0"}}
	approval := status.Wait(status.RetireStep.ID("db"), "approval", "")
	if got, want := describeStage(domain, []status.Step{approval}), "db: retire, which waits for approval"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := describeStage(domain, nil), "db: retire, held up by Pod/a/db-0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
