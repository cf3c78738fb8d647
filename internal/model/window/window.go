// Package window says when changes are allowed. A policy's windows and the time go in, and the windows that are
// closed come out, with the time at which all are open. It does no I/O.
package window

import (
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// Window is open outside all periods of Deny, and, if it has Allow, inside one of those.
// Its JSON form is stored in clusters.
type Window struct {
	Name        string          `json:"name"`
	Position    object.Position `json:"position,omitzero"`
	IsPlatforms bool            `json:"isPlatforms,omitempty"`
	// Match is nil for a window that holds whole revisions.
	Match *object.Pattern `json:"match,omitempty"`
	Allow []Period        `json:"allow,omitempty"`
	Deny  []Period        `json:"deny,omitempty"`
	// EndsAt is set once a commit has changed or removed the window while it was closed. It holds until then.
	EndsAt time.Time `json:"endsAt,omitzero"`
}

// Step returns the id of the step by which a window with a match waits.
func (w Window) Step() status.StepID {
	if w.IsPlatforms {
		return status.WindowStep.ID("platform", w.Name)
	}
	return status.WindowStep.ID(w.Name)
}

// ForRevisions returns the windows that hold whole revisions.
func ForRevisions(windows []Window) []Window {
	return slices.DeleteFunc(slices.Clone(windows), func(w Window) bool { return w.Match != nil })
}

// ForObject returns the windows that hold the changes of one object.
func ForObject(windows []Window, content map[string]any) []Window {
	return slices.DeleteFunc(slices.Clone(windows), func(w Window) bool { return w.Match == nil || !w.Match.Matches(content) })
}

// Closure says why changes are not allowed now. The zero value says that they are.
type Closure struct {
	// Windows are those that are closed now.
	Windows []Window
	// OpensAt is when all windows are next open together. It is zero if no such time is in sight.
	OpensAt time.Time
}

// IsClosed reports whether changes must wait.
func (c Closure) IsClosed() bool { return len(c.Windows) > 0 }

// IsPlatforms reports whether one of the closed windows is the platform's.
func (c Closure) IsPlatforms() bool {
	return slices.ContainsFunc(c.Windows, func(w Window) bool { return w.IsPlatforms })
}

// Names returns "the window a", or "the windows a, b".
func (c Closure) Names() string {
	var names []string
	for _, w := range c.Windows {
		names = append(names, w.Name)
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 1 {
		return "the windows " + strings.Join(names, ", ")
	}
	return "the window " + names[0]
}

// When says when changes may start.
func (c Closure) When() string {
	if c.OpensAt.IsZero() {
		return "there is no time in sight at which every window is open"
	}
	return "changes start at " + c.OpensAt.UTC().Format(time.RFC3339)
}

// Step returns a step that waits for the windows. It needs a person if they never open.
func (c Closure) Step(id status.StepID) status.Step {
	step := status.Wait(id, c.Names(), c.When())
	step.Position, step.Until, step.Approvable = c.Windows[0].Position, c.OpensAt, true
	if c.OpensAt.IsZero() {
		step.State = status.Held
	}
	return step
}

// maxSpans bounds the search for a time at which all windows are open.
const maxSpans = 2000

// Check finds the windows that are closed. Every one of them must be open for a change to start.
func Check(windows []Window, now time.Time) (closure Closure) {
	var all []compiled
	for _, w := range windows {
		each := w.compile()
		all = append(all, each)
		if !each.nextChance(now).Equal(now) {
			closure.Windows = append(closure.Windows, w)
		}
	}
	if closure.IsClosed() {
		closure.OpensAt = firstOpen(all, now)
	}
	return closure
}

func firstOpen(windows []compiled, now time.Time) time.Time {
	for range maxSpans {
		before := now
		for _, w := range windows {
			if now = w.nextChance(now); now.IsZero() {
				return now
			}
		}
		if now.Equal(before) {
			return now.UTC()
		}
	}
	return time.Time{}
}

type compiled struct {
	allow, deny []spans
	endsAt      time.Time
	// isBroken is for a stored window whose time zone this program does not know. It stays closed.
	isBroken bool
}

func (w Window) compile() compiled {
	c := compiled{endsAt: w.EndsAt}
	compileAll := func(periods []Period) (all []spans) {
		for _, period := range periods {
			each, err := period.compile()
			all = append(all, each)
			c.isBroken = c.isBroken || err != nil
		}
		return all
	}
	c.allow, c.deny = compileAll(w.Allow), compileAll(w.Deny)
	return c
}

// nextChance returns now if the window is open, and otherwise a later time before which it stays closed.
// It returns the zero time if the window never opens again.
func (w compiled) nextChance(now time.Time) time.Time {
	if !w.endsAt.IsZero() {
		return slices.MaxFunc([]time.Time{now, w.endsAt}, time.Time.Compare)
	}
	if w.isBroken {
		return time.Time{}
	}
	for _, denied := range w.deny {
		if start, end, found := denied.firstEndingAfter(now); found && !start.After(now) {
			return end
		}
	}
	if len(w.allow) == 0 {
		return now
	}
	var soonest time.Time
	for _, allowed := range w.allow {
		start, _, found := allowed.firstEndingAfter(now)
		if found && !start.After(now) {
			return now
		}
		if found && (soonest.IsZero() || start.Before(soonest)) {
			soonest = start
		}
	}
	return soonest
}

// Carry returns a new revision's windows, with those of the last one that it would lift while they are closed.
// The platform's are not carried, since no commit to the repository changes them.
func Carry(last, next []Window, isApproved func(Window) bool, now time.Time) []Window {
	for _, old := range last {
		isKept := slices.ContainsFunc(next, old.sameAs)
		if old.IsPlatforms || isKept || isApproved(old) {
			continue
		}
		if closure := Check([]Window{old}, now); closure.IsClosed() {
			old.EndsAt = closure.OpensAt
			next = append(slices.Clip(next), old)
		}
	}
	return next
}

func (w Window) sameAs(other Window) bool {
	w.Position = other.Position
	return object.Key{}.Digest(w) == object.Key{}.Digest(other)
}

// WarnOfExpiry makes a step that waits for a window need a person, if a certificate expires before the wait ends.
func WarnOfExpiry(step status.Step, certificate string, expiresAt time.Time) status.Step {
	if expiresAt.IsZero() || !expiresAt.Before(step.Until) {
		return step
	}
	step.State = status.Held
	step.Reason = "A CERTIFICATE EXPIRES FIRST: " + certificate + ", at " + expiresAt.UTC().Format(time.RFC3339) +
		". The step " + step.Reason
	return step
}
