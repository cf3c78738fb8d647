package delivery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

func TestTheEndOfAWaiverIsAnnouncedAndDeniesOnlyChangesToItsObject(t *testing.T) {
	l := newLab(t, false)
	ending := func(at time.Time) files {
		return policy(`rules: named: {match: name: "old", deny: "rename it": true}`,
			fmt.Sprintf(`rules: legacy: {waive: ["named"], until: %q}`, at.Format(time.RFC3339)))
	}
	says := func(text string) func(status.Status) bool {
		return func(s status.Status) bool { return strings.Contains(strings.Join(s.Warnings, "\n"), text) }
	}
	tree := func(rules files, old, other string) files {
		return rules.With(settings(other)).With(files{"old.yaml": configMap("old", old)})
	}
	first := l.Commit(tree(ending(time.Now().Add(time.Hour)), "1", "1"))
	l.start()
	l.AwaitReady(first)
	l.AwaitStatus("the notice", says(`rule "legacy" (policy.cue:4) ends on`))

	// The end comes with no commit.
	rules := ending(time.Now().Add(3 * time.Second))
	l.commitAndAwait(tree(rules, "1", "1"))
	l.AwaitStatus("the end", says(`rule "legacy" (policy.cue:4) ended on`))
	l.commitAndAwait(tree(rules, "1", "2"))
	l.Run(1, "diff", l.Clone(), "--base", "HEAD~1").Says("ended on")

	l.Commit(tree(rules, "2", "2"))
	l.AwaitStatus("the denial", func(s status.Status) bool { return strings.Contains(fmt.Sprint(s.Steps), "rename it") })
	l.Run(3, "diff", l.Clone(), "--base", "HEAD~1").Says("rename it")
	l.wantDriftRepaired("old", "1")
}

func TestARevisionThatARuleDeniedIsAppliedOnceTheRuleEnds(t *testing.T) {
	l := newLab(t, false)
	first := l.Commit(settings("1"))
	l.start()
	l.AwaitReady(first)
	until := time.Now().Add(5 * time.Second).Format(time.RFC3339)
	l.commitAndAwait(settings("2").With(policy(fmt.Sprintf(`rules: sale: {deny: "not now": true, until: %q}`, until))))
	if now := time.Now().Format(time.RFC3339); now < until {
		t.Errorf("it was applied at %s, before %s", now, until)
	}
}
