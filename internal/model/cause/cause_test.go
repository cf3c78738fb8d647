package cause

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// syncWith takes steps as "ID STATE" or "ID STATE BLOCKER".
func syncWith(name string, steps ...string) status.Status {
	current := status.Status{Namespace: "ns", Name: name}
	for _, written := range steps {
		fields := append(strings.Fields(written), "")
		current.Steps = append(current.Steps, status.Step{
			ID: status.ParseStepID(fields[0]), State: status.State(fields[1]), BlockedBy: status.ParseStepID(fields[2]),
			Approvable: fields[1] == "held",
		})
	}
	return current
}

func TestEachCauseIsOneRoot(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []status.Status
		want     string
	}{
		"a chain": {
			[]status.Status{syncWith("a", "prune:C waiting apply:B", "apply:B waiting apply:A", "apply:A waiting")},
			"a apply:A +2",
		},
		"a group that is ill": {
			[]status.Status{syncWith("a", "restart:db/db-1 waiting", "member:db/db-2 waiting", "apply:A waiting group:db")},
			"a member:db/db-2 +2",
		},
		"a child, its parent and a dependent": {
			[]status.Status{
				syncWith("root", "apply:Sync.gitops-ops.dev/ns/child failed"),
				syncWith("child", "apply:A failed"),
				syncWith("later", "dependsOn:ns/child waiting"),
			},
			"child apply:A +2",
		},
		"one fault in many syncs":   {[]status.Status{syncWith("a", "source failed"), syncWith("b", "source failed")}, "a source +1"},
		"each approval by itself":   {[]status.Status{syncWith("a", "revision held"), syncWith("b", "revision held")}, "a revision +0, b revision +0"},
		"failures first":            {[]status.Status{syncWith("a", "apply:A working"), syncWith("b", "apply:B failed")}, "b apply:B +0, a apply:A +0"},
		"a blocker that is omitted": {[]status.Status{syncWith("a", "apply:A waiting apply:B")}, "a apply:A +0"},
		"syncs that wait for each other": {
			[]status.Status{syncWith("a", "dependsOn:ns/b waiting"), syncWith("b", "dependsOn:ns/a waiting")},
			"b dependsOn:ns/a +1",
		},
	} {
		var roots []string
		for _, n := range Find(c.statuses) {
			roots = append(roots, fmt.Sprintf("%s %s +%d", n.Sync.Name, n.ID, len(n.Descendants())+len(n.Alike)))
		}
		if got := strings.Join(roots, ", "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
