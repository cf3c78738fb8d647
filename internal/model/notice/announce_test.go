package notice_test

import (
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/api/v1alpha1"
	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/notice"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

var noon = time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC)

func at(revision string, steps ...status.Step) status.Status {
	return status.Status{Name: "app", Revision: revision, LastAttemptedRevision: revision}.WithSteps(steps, time.Hour, noon)
}

func step(name string, state status.State) status.Step {
	return status.Step{ID: status.ApplyStep.ID(name), State: state, Reason: "a reason", Since: noon}
}

func TestOnlyAChangeOfStateIsAnnounced(t *testing.T) {
	var last notice.Announced
	for i, turn := range []struct {
		current status.Status
		want    v1alpha1.NotifyEvent
	}{
		{at("1", step("a", status.Working)), ""},
		{at("1"), v1alpha1.NotifyReady},
		{at("1"), ""},
		{at("2", step("a", status.Failed)), v1alpha1.NotifyFailed},
		{at("2", step("a", status.Working)), ""},
		{at("2", step("a", status.Failed)), ""},
		{at("3", step("a", status.Failed)), ""}, // the same fault, for which this commit is not to blame
		{at("4", step("b", status.Failed)), v1alpha1.NotifyFailed},
		{at("5", step("c", status.Held)), v1alpha1.NotifyHeld},
		{at("6", step("c", status.Held)), v1alpha1.NotifyHeld}, // it needs an approval of its own
		{at("6"), v1alpha1.NotifyReady},
	} {
		past := history.History{{Revision: turn.current.Revision, AcceptedAt: noon, Author: "ann"}}
		message, next, isNews := notice.Announce(last, turn.current, past)
		if message.Event != turn.want || isNews != (turn.want != "") {
			t.Errorf("turn %d gives %q, want %q", i, message.Event, turn.want)
		}
		if isNews && (message.Revision != turn.current.Revision || message.Author != "ann") {
			t.Errorf("turn %d names %s by %s", i, message.Revision, message.Author)
		}
		last = next
	}
}

func TestTheCommitThatIsToBlameIsMarked(t *testing.T) {
	refused := at("1", status.Step{ID: status.RenderStep.ID(), State: status.Failed})
	refused.LastAttemptedRevision = "2"
	rolledBack := at("1")
	rolledBack.Lock = status.Lock{Cause: status.RolledBack, Revision: "1", From: "2"}
	for name, test := range map[string]struct {
		current  status.Status
		revision string
		state    notice.CommitState
	}{
		"ready":           {at("1"), "1", notice.Success},
		"under way":       {at("1", step("a", status.Working)), "1", notice.Pending},
		"failed":          {at("1", step("a", status.Failed)), "1", notice.Failure},
		"does not render": {refused, "2", notice.Failure},
		"rolled back":     {rolledBack, "2", notice.Failure},
		"git is down":     {at("1", status.Step{ID: status.SourceStep.ID(), State: status.Failed}), "", ""},
	} {
		if revision, state, _ := notice.StateOfCommit(test.current); revision != test.revision || state != test.state {
			t.Errorf("%s: %q is %q, want %q to be %q", name, revision, state, test.revision, test.state)
		}
	}
}

func TestAChildsFaultNamesTheCommitThatChangedOnlyTheChild(t *testing.T) {
	past := history.History{{Revision: "1", AcceptedAt: noon, Author: "ann"}}
	fetched := history.Entry{Revision: "2", Author: "bob"}
	for subject, want := range map[string]string{"Sync.gitops-ops.dev/team/web": "bob", "Deployment/team/web": "ann"} {
		message, _, _ := notice.Announce(notice.Announced{}, at("2", step(subject, status.Failed)), past, fetched)
		if message.Author != want {
			t.Errorf("a fault of %s names %s by %s", subject, message.Revision, message.Author)
		}
	}
}
