package report

import (
	"strings"
	"testing"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
)

func TestHistoryNamesALaterCommitThatChangedNothing(t *testing.T) {
	entries := history.History{{Revision: "main@sha1:aaaa", LastRevision: "main@sha1:bbbb", Outcome: history.Ready}}
	if text := (Style{}).History(entries, time.UTC, false); !strings.Contains(text, "main@sha1:bbbb changed nothing") {
		t.Errorf("the history is\n%s", text)
	}
}
