package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/width"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

const (
	// maxLiveSteps is how many steps the live display shows.
	maxLiveSteps = 8
	// maxReasonLines is how many lines the live display gives each step's reason.
	maxReasonLines = 3
	// maxNewWaits is how many new waits a log prints for one status.
	maxNewWaits = 10
	// notableWait is how long a wait must last to be printed while other steps are working.
	notableWait = 10 * time.Second
	// rejectionDelay is how long a run must go on after a rejection for DelaysRejections to show it.
	rejectionDelay = 5 * time.Second
)

// Progress prints what a sync does as it happens. It is safe for concurrent use.
type Progress struct {
	Out   io.Writer
	Style Style
	Now   func() time.Time
	// Size gives a terminal's columns and rows. If it is set, the open steps are redrawn in place.
	// If it is nil, each change is printed as a line.
	Size func() (columns, rows int)
	// DelaysRejections is for a command whose result says why a revision was not taken. Such a command usually ends
	// at once, so its progress would only say the same thing twice.
	DelaysRejections bool

	mu      sync.Mutex
	current status.Status
	// rejectedAt is when the first rejection was seen. delayed is the last status, while its rejections are left out.
	rejectedAt time.Time
	delayed    *status.Status
	// reported holds a summary of what was last printed for each step.
	reported      map[status.StepID]string
	liveLineCount int
	closed        bool
}

// Event prints a line.
func (p *Progress) Event(event status.Event) {
	line := event.Message
	if event.Severity != status.Info {
		line = "warning: " + line
	}
	p.update(func() []string { return []string{line} })
}

// Tick refreshes the ages on a terminal, and shows a rejection whose delay is over.
func (p *Progress) Tick() {
	p.update(func() []string {
		if p.delayed == nil || p.closed {
			return nil
		}
		return p.show(*p.delayed)
	})
}

// Close removes the live display.
func (p *Progress) Close() {
	p.update(func() []string {
		p.closed = true
		return nil
	})
}

// Status prints what has changed since the last status.
func (p *Progress) Status(next status.Status) { p.update(func() []string { return p.show(next) }) }

// show makes a status the current one, and returns the lines to print for it.
func (p *Progress) show(next status.Status) (lines []string) {
	next = p.delayRejections(next)
	for _, message := range next.Warnings {
		if !slices.Contains(p.current.Warnings, message) {
			lines = append(lines, "warning: "+message)
		}
	}
	lines = append(lines, p.changedSteps(next.Steps)...)
	hasChanged := next.Phase != p.current.Phase || next.Revision != p.current.Revision || next.Lock.Cause != p.current.Lock.Cause
	if hasChanged && next.Phase != status.Reconciling {
		lines = append(lines, headline(next))
	}
	p.current = next
	return lines
}

// delayRejections returns a status without the rejections that are not to be shown yet.
func (p *Progress) delayRejections(next status.Status) status.Status {
	p.delayed = nil
	if !p.DelaysRejections || !next.IsRefused() {
		return next
	}
	p.rejectedAt = cmp.Or(p.rejectedAt, p.Now())
	if p.Now().Sub(p.rejectedAt) < rejectionDelay {
		p.delayed = new(next)
		next.Steps = slices.DeleteFunc(slices.Clone(next.Steps), isRejection)
	}
	return next
}

func isRejection(step status.Step) bool {
	return slices.Contains([]status.StepKind{status.SourceStep, status.RenderStep, status.DenialStep}, step.ID.Kind)
}

// changedSteps returns a line for each step that has news, and records in reported what it has seen.
func (p *Progress) changedSteps(steps []status.Step) (lines []string) {
	reported := make(map[status.StepID]string, len(steps))
	waits := 0
	busy := slices.ContainsFunc(steps, func(step status.Step) bool { return step.State == status.Working })
	for _, step := range steps {
		summary := p.summarizeStep(step, busy)
		reported[step.ID] = summary
		if summary == p.reported[step.ID] {
			continue
		}
		if !isUrgent(step) {
			if p.Size != nil {
				continue // the live display shows the step
			}
			waits++
			if waits > maxNewWaits {
				continue
			}
		}
		lines = append(lines, fmt.Sprintf("%s %s%s: %s", step.State, step.ID, positionSuffix(step), step.Reason))
	}
	p.reported = reported
	if waits > maxNewWaits {
		lines = append(lines, fmt.Sprintf("and %d more steps wait", waits-maxNewWaits))
	}
	return lines
}

func isUrgent(step status.Step) bool { return step.State == status.Failed || step.State == status.Held }

// summarizeStep returns a text that changes when the step is worth a new line. busy says that some step is working.
func (p *Progress) summarizeStep(step status.Step, busy bool) string {
	if step.State == status.Working {
		return p.reported[step.ID]
	}
	// While requests are under way most waits are brief, and not worth a line.
	if busy && step.State == status.Waiting {
		if step.Approvable || p.Now().Sub(step.Since) < notableWait {
			return p.reported[step.ID]
		}
	}
	if !isUrgent(step) && step.Approvable {
		return string(step.State) + step.WaitsFor // the step that it waits for reports the rest
	}
	return string(step.State) + step.Reason
}

// update runs change under the lock. It erases the live display, prints the new lines, and draws the display again.
func (p *Progress) update(change func() (lines []string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var out strings.Builder
	if p.liveLineCount > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", p.liveLineCount)
	}
	for _, line := range change() {
		fmt.Fprintln(&out, p.Now().Format(time.TimeOnly), p.Style.colorFirstWord(indented(line, "           ")))
	}
	live := p.liveLines()
	for _, line := range live {
		fmt.Fprintln(&out, line)
	}
	p.liveLineCount = len(live)
	if out.Len() > 0 {
		_, _ = io.WriteString(p.Out, out.String()) // a failed write is no reason to stop a sync
	}
}

func (p *Progress) liveLines() []string {
	if p.Size == nil || p.closed || len(p.current.Steps) == 0 {
		return nil
	}
	columns, rows := p.Size()
	current := p.current
	current.Revision = status.ShortRevision(current.Revision)
	lines := []string{headline(current)}
	shown := min(len(current.Steps), maxLiveSteps, max(0, (rows-3)/(1+maxReasonLines)))
	for _, step := range current.Steps[:shown] {
		lines = append(lines, fmt.Sprintf("  %s %s, for %s", step.State, step.ID, age(step.Since, p.Now())))
		lines = append(lines, wrapReason(oneLine(step.Reason), columns)...)
	}
	if more := len(current.Steps) - shown + current.MoreSteps; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	for i, line := range lines {
		lines[i] = p.Style.colorFirstWord(truncate(oneLine(line), columns))
	}
	return lines
}

// wrapReason breaks a reason into at most maxReasonLines lines. The last one may be too long, for truncate to cut.
func wrapReason(reason string, columns int) []string {
	const indent = "    "
	lines := []string{indent}
	for _, word := range strings.Fields(reason) {
		last := len(lines) - 1
		switch {
		case lines[last] == indent:
			lines[last] += word
		case len(lines[last])+len(word)+3 < columns || len(lines) == maxReasonLines:
			lines[last] += " " + word
		default:
			lines = append(lines, indent+word)
		}
	}
	return lines
}

// truncate cuts a line so that it never wraps, since a wrapped line would make the next redraw miss a row.
func truncate(line string, columns int) string {
	used := 0
	for i, r := range line {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			used++
		}
		used++
		if used >= columns-1 {
			return line[:i] + "…"
		}
	}
	return line
}
