package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// These limits keep a status small enough for one Secret.
const (
	maxSteps      = 1000
	maxTextLength = 1000
)

var statesByUrgency = []State{Failed, Held, Waiting, Blocked, Working}

// WithSteps returns s with its steps, phase and message set. A wait longer than timeout is Stalled.
func (s Status) WithSteps(steps []Step, timeout time.Duration, now time.Time) Status {
	steps = slices.Clone(steps)
	// A step that waits for the cluster explains the steps that wait for it, so it comes first.
	slices.SortStableFunc(steps, func(a, b Step) int {
		byUrgency := slices.Index(statesByUrgency, a.State) - slices.Index(statesByUrgency, b.State)
		return cmp.Or(byUrgency, approvableRank(a)-approvableRank(b))
	})
	s.Phase, s.Message = summarize(steps, timeout, now)
	switch {
	case s.Phase == Ready && s.Healthy < s.Objects:
		s.Message = fmt.Sprintf("%s applied, %d healthy", Count(s.Objects, "object"), s.Healthy)
	case s.Phase == Ready:
		s.Message = Count(s.Objects, "object") + " healthy"
	case len(s.LostQuorums()) > 0:
		s.Message = "QUORUM LOST in " + strings.Join(s.LostQuorums(), ", ") + "; " + s.Message
	}
	shown := min(len(steps), maxSteps)
	s.Steps = append([]Step{}, steps[:shown]...)
	s.MoreSteps = len(steps) - shown
	for i, step := range s.Steps {
		s.Steps[i].IsOverdue = timeout > 0 && step.HasTimedOut(timeout, now)
		s.Steps[i].Reason = Abridge(step.Reason)
		s.Steps[i].LastSeen = Abridge(step.LastSeen)
	}
	return s
}

// Abridge cuts the middle out of a long text.
// It keeps the end, because the API server quotes whole specs and only then says what is wrong.
func Abridge(text string) string {
	if len(text) <= maxTextLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextLength*2/3]+" … "+text[len(text)-maxTextLength/4:], "")
}

// approvableRank sorts the steps that can be approved after the others.
func approvableRank(step Step) int {
	if step.Approvable {
		return 1
	}
	return 0
}

func summarize(steps []Step, timeout time.Duration, now time.Time) (Phase, string) {
	if len(steps) == 0 {
		return Ready, ""
	}
	phase := Reconciling
	counts := map[State]int{}
	for _, step := range steps {
		counts[step.State]++
		if step.State == Failed || step.State == Held || step.HasTimedOut(timeout, now) {
			phase = Stalled
		}
	}
	var parts []string
	for _, state := range statesByUrgency {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return phase, strings.Join(parts, ", ")
}

// KeepSince sets each step's Since.
// A step keeps its time from earlier if it is the same wait, or is still in the same state. Any other step gets now.
func KeepSince(steps, earlier []Step, now time.Time) {
	type wait struct {
		id       StepID
		waitsFor string
	}
	before := make(map[wait]Step, len(earlier))
	for _, step := range earlier {
		before[wait{step.ID, step.WaitsFor}] = step
	}
	for i, step := range steps {
		steps[i].Since = now.UTC().Truncate(time.Second)
		old, found := before[wait{step.ID, step.WaitsFor}]
		if found && (old.State == step.State || step.WaitsFor != "") {
			steps[i].Since = old.Since
		}
	}
}

// Count writes "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Suspend returns s with the phase and message of a suspended sync.
func (s Status) Suspend(act Act) Status {
	s.Phase = Suspended
	s.Message = "nothing is applied, repaired or pruned until `gitops-ops resume " + s.Name + "`"
	if !act.Until.IsZero() {
		s.Message = "nothing is applied, repaired or pruned until then, or `gitops-ops resume " + s.Name + "`"
	}
	if act != (Act{}) {
		s.Message = "suspended" + act.Details() + "; " + s.Message
	}
	s.HealthyRevisions = nil
	if s.Steps == nil {
		s.Steps = []Step{}
	}
	return s
}
