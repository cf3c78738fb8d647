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
