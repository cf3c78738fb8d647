package cli

import (
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// rejectionDelay is how long a run must go on after a rejection before its progress shows the rejection.
const rejectionDelay = 5 * time.Second

// lateRejectionSink is for a command whose result says why a revision was not taken. Such a command usually ends at
// once, so its progress would only say the same thing twice.
type lateRejectionSink struct {
	status.Sink
	firstSeen time.Time
}

func (s *lateRejectionSink) Status(current status.Status) {
	if s.firstSeen.IsZero() && slices.ContainsFunc(current.Steps, isRejection) {
		s.firstSeen = time.Now()
	}
	if time.Since(s.firstSeen) < rejectionDelay {
		current.Steps = slices.DeleteFunc(slices.Clone(current.Steps), isRejection)
	}
	s.Sink.Status(current)
}

func isRejection(step status.Step) bool {
	return slices.Contains([]status.StepKind{status.SourceStep, status.RenderStep, status.DenialStep}, step.ID.Kind)
}

// withoutSourceStep is for a status that is followed by the source's error.
func withoutSourceStep(current status.Status) status.Status {
	current.Steps = slices.DeleteFunc(slices.Clone(current.Steps), func(step status.Step) bool {
		return step.ID.Kind == status.SourceStep
	})
	return current
}
