package report_test

import (
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/diff/review"
	"github.com/gitops-ops/gitops-ops/internal/diff/simulate"
	"github.com/gitops-ops/gitops-ops/internal/report"
)

func TestAPlanSaysTheLeaderLastOnlyOfALeaderThatItKnowsAndPutsLast(t *testing.T) {
	oneTurn, twoTurns := map[string]int{"a": 0, "b": 0, "c": 0}, map[string]int{"a": 0, "b": 0, "c": 1}
	for name, c := range map[string]struct {
		leaders []string
		// turns is nil where no cluster was asked.
		turns map[string]int
		want  string
	}{
		"no cluster":      {nil, nil, "restart a, b, c of the group db; followers first, if the check \"leader\" works\n"},
		"no leader known": {nil, oneTurn, "restart a, b, c of the group db\n"},
		"a leader":        {[]string{"a"}, oneTurn, "restart b, c, a of the group db; the leader last (now a)\n"},
		"an early entry":  {[]string{"a"}, twoTurns, "restart b, a, c of the group db; the leader (now a) after the followers of its entry\n"},
		"one that stays":  {[]string{"d"}, oneTurn, "group db: the leader is now d\n"},
	} {
		sync := review.Sync{
			Steps:   []simulate.Step{{Round: 1, Action: simulate.Restart, Group: "db", Members: []string{"a", "b", "c"}, LeaderLast: true}},
			Unknown: []string{simulate.UnknownLeader("db")},
		}
		if c.turns != nil {
			sync.PlaceLeaders("db", c.leaders, c.turns)
		}
		text := report.Style{}.Review(review.Report{Syncs: []review.Sync{sync}})
		promises, wonders := strings.Contains(text, "the leader last"), strings.Contains(text, simulate.UnknownLeader("db"))
		if !strings.Contains(text, c.want) || promises != (name == "a leader") || wonders != (c.leaders == nil) {
			t.Errorf("%s: want %q, got\n%s", name, c.want, text)
		}
	}
}
