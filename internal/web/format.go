package web

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/gitops-ops/gitops-ops/internal/model/history"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

var templateFunctions = template.FuncMap{
	"short": status.ShortRevision,
	"count": status.Count,
	"stamp": func(at time.Time) string { return at.UTC().Format(time.RFC3339) },
	"prose": splitProse,
	"badge": badgeOf,
	"add":   func(a, b int) int { return a + b },
}

// span is a part of a sentence.
type span struct {
	Text   string
	IsCode bool
}

// splitProse finds the `commands` in a message.
func splitProse(text string) (spans []span) {
	text = visible(text)
	if strings.Count(text, "`")%2 == 1 {
		return []span{{Text: text}}
	}
	for i, part := range strings.Split(text, "`") {
		spans = append(spans, span{Text: part, IsCode: i%2 == 1})
	}
	return spans
}

// visible spells out the characters that would reorder or hide text, so that what is read is what is there.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		isHidden := unicode.Is(unicode.Bidi_Control, r) || (unicode.IsControl(r) && r != '\n' && r != '\t')
		if isHidden {
			fmt.Fprintf(&shown, "<U+%04X>", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// badge is a state as a word. Each tone has a shape of its own, so that nothing rests on colour.
type badge struct{ Word, Tone string }

var tones = map[string]string{
	string(status.Ready): "ready", string(status.Reconciling): "working", string(status.Stalled): "failed",
	string(status.Suspended): "paused", string(status.Frozen): "paused", string(status.RolledBack): "paused",

	string(status.Failed): "failed", string(status.Held): "held", string(status.Waiting): "waiting",
	string(status.Blocked): "waiting", string(status.Working): "working",

	string(history.Waiting): "held", string(history.Invalid): "failed", string(history.Denied): "failed",
	string(history.Failed): "failed", string(history.Superseded): "empty",

	string(status.Steady): "ready", string(status.Distribute): "working", string(status.Switch): "working",
	string(status.Retire): "working", string(status.Repair): "failed",

	"healthy": "ready", "unhealthy": "failed", "overdue": "failed", "halted": "failed",
}

// badgeOf takes a phase, a step's state, an outcome, a stage or a lock's cause.
func badgeOf(state any) badge {
	word := fmt.Sprint(state)
	tone := cmp.Or(tones[word], "empty")
	if word == string(status.RolledBack) {
		word = "rolled back"
	}
	return badge{Word: strings.ToLower(word), Tone: tone}
}
