package history_test

import (
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
)

var start = time.Date(2027, 1, 10, 12, 0, 0, 0, time.UTC)

// commit is the nth commit, accepted in the nth minute.
func commit(n int, wasHealthy bool) history.Entry {
	name, at := "r"+strconv.Itoa(n), start.Add(time.Duration(n)*time.Minute)
	return history.Entry{Revision: name, RenderDigest: name, Sequence: int64(n), TriedAt: at, AcceptedAt: at, WasHealthy: wasHealthy}
}

func TestALongRunOfFailuresKeepsTheWayBack(t *testing.T) {
	entries := history.History{}.Accepted(commit(1, true))
	for n := 2; n <= 300; n++ {
		entries = entries.Accepted(commit(n, false))
	}
	if len(entries) != 100 {
		t.Errorf("got %d, want 100", len(entries))
	}
	healthy, exists := entries.LastHealthy()
	if !exists {
		t.Fatal("there is no way back")
	}
	if got, want := healthy.Revision, "r1"; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := entries.Last().Revision, "r300"; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestACommitThatRendersTheSameGetsNoEntry(t *testing.T) {
	entries := history.History{}.Accepted(commit(1, true))
	same := commit(2, true)
	same.RenderDigest = "r1"
	if got, want := entries.Accepted(same), entries; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARepeatedEventCrowdsOutNoOther(t *testing.T) {
	entries := history.History{}.Accepted(commit(1, true)).WithEvent(history.Event{Message: "restarted"})
	for range 100 {
		entries = entries.WithEvent(history.Event{Message: "repaired"})
	}
	if got, want := entries.Last().Events, []history.Event{{Message: "restarted"}, {Message: "repaired", Repeats: 99}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFamilyGoesBackToWhereAllWereHealthy(t *testing.T) {
	parent := history.History{commit(1, true), commit(4, true)}
	for want, child := range map[string]history.History{
		"r2": {commit(1, true), commit(2, true), commit(3, false)},
		"r3": {commit(1, true), commit(3, true), commit(4, false)},
	} {
		parent[0].LastRevision = want // the commits between did not change the parent
		child[len(child)-1].AcceptedAt = child[len(child)-1].AcceptedAt.Add(time.Second)
		target, exists := history.Family{parent, child}.LastHealthy()
		if !exists {
			t.Fatal("there is no way back")
		}
		if got := target.Revision; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	_, exists := history.Family{{commit(1, false), commit(2, false)}}.LastHealthy()
	if exists {
		t.Error("it would go back to what was never healthy")
	}
}
