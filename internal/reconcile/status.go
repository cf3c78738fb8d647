package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
	"github.com/gitops-ops/gitops-ops/internal/record"
)

func (l *loop) buildReport() Report {
	origin := l.state.Record.Accepted.Origin
	report := Report{
		Status:          l.state.Status,
		Settled:         l.state.Settled,
		Proven:          l.nextActions.Proven && (l.SkipHealth || len(l.failures.releaseSteps) == 0),
		NoOpRevision:    l.intake.noOpRevision != "",
		AllSteps:        l.published.steps,
		FromOtherOrigin: origin.URL != l.URL || origin.Path != l.Path,
		Children:        l.children(),
		LastTask:        l.lastTask(),
		LastEntry:       l.state.History.Last(),
	}
	if l.intake.newest != nil {
		report.Footprint = l.intake.newest.footprint
	}
	if l.hasHandledRequests() {
		report.HandledRequestedAt = l.fetches.handled.requestedAt
	}
	return report
}

func (r *runner) leaseWaitReport(holder string) Report {
	now := r.Clock.Now().Truncate(time.Second)
	steps := []status.Step{status.Wait(status.LeaseStep.ID(), "this sync's Lease", holder+" holds it")}
	steps[0].Since = now
	return Report{Status: status.Status{}.WithSteps(steps, r.Timeout, now), Partial: true, AllSteps: steps}
}

// emit sends an event to the sink. The event's revision defaults to the accepted one.
func (l *loop) emit(event status.Event) {
	event.Revision = cmp.Or(event.Revision, l.state.Record.Accepted.Name)
	l.recordEvent(event)
	l.Sink.Event(event)
}

// publishedStatus is what the loop remembers of the last status that it published.
type publishedStatus struct {
	at time.Time
	// steps are all the unfinished steps, each with the time at which it began.
	steps []status.Step
	// stages holds the stage of each trust domain.
	stages map[string]status.Stage
	// inherited are the steps that the previous process stored. Their start times count until inheritedUntil.
	inherited      []status.Step
	inheritedUntil time.Time
}

// restartWaits forgets the start times of the steps whose object has new content.
func (p *publishedStatus) restartWaits(before, after plan.Record) {
	if before.Accepted.Revision != after.Accepted.Revision {
		p.inherited = nil
	}
	if len(p.steps) == 0 {
		return
	}
	changed := map[status.StepID]bool{}
	for id, entry := range after.Entries {
		if old := before.Entries[id]; old != nil && old.Digest != entry.Digest {
			changed[plan.ApplyStep(id)] = true
		}
	}
	p.steps = slices.DeleteFunc(slices.Clone(p.steps), func(step status.Step) bool { return changed[step.ID] })
}

// update remembers the steps of a new status. It gives each step that was already there its earlier start time.
func (p *publishedStatus) update(steps []status.Step, now time.Time) {
	earlier := p.steps
	if now.Before(p.inheritedUntil) {
		inherited := slices.DeleteFunc(slices.Clone(p.inherited), isKnownWithoutCheck)
		earlier = slices.Concat(inherited, earlier)
	}
	status.KeepSince(steps, earlier, now)
	p.steps = steps
	p.at = now
}

// unfinishedSteps returns the steps without their start times.
func (l *loop) unfinishedSteps() []status.Step {
	steps := slices.Concat(l.intake.steps(), l.slowFetchSteps(), l.recorder.steps())
	if l.chooser.isUnfetched && len(steps) == 0 {
		steps = append(steps, status.Step{ID: status.AcceptStep.ID(), State: status.Working, Reason: "fetching the revision"})
	}
	return slices.Concat(steps, l.chooser.Standstill, l.failures.syncSteps, l.failures.releaseSteps, l.nextActions.Steps)
}

// updateStatus rebuilds l.state.Status.
func (l *loop) updateStatus(now time.Time) {
	steps := l.unfinishedSteps()
	l.warnOfExpiry(steps, now)
	l.markPlatformSteps(steps)
	l.published.update(steps, now)
	for _, step := range steps {
		stallsAt := step.Since.Add(l.Timeout)
		if step.State == status.Waiting && stallsAt.After(now) {
			l.wakeAt(stallsAt)
		}
	}
	current := l.statusWithRevisions(l.state, l.intake.noOpRevision)
	l.emitStageChanges()
	current.Objects = l.nextActions.Objects
	current.Healthy = l.nextActions.Healthy
	current.Trust = l.nextActions.Trust
	current.Groups = l.nextActions.Groups
	current.Members = l.nextActions.Members[:min(len(l.nextActions.Members), maxMembers)]
	accepted := l.state.Record.Accepted
	current.Warnings = truncateWarnings(slices.Concat(
		l.Warnings, l.lockWarnings(now), accepted.Settings.Endings.Warnings(now), accepted.Warnings, l.nextActions.Notes))
	l.wakeAt(accepted.Settings.Endings.NextWarning(now))
	if l.hasHandledRequests() {
		current.LastHandledReconcileAt = l.fetches.handled.reconcileAt
	}
	if l.isApplied() && !l.nextActions.SkipsChange {
		current.LastAppliedRevision = current.Revision
	}
	current = current.WithSteps(steps, l.Timeout, now)
	l.recordOutcome(l.state.Status, current, now)
	current.HealthyRevisions = l.healthyRevisions(current, now)
	l.state.Status = current
	l.state.Wanted = l.nextActions.Wanted
}

// emitStageChanges emits an event for each trust domain that has entered a new stage.
func (l *loop) emitStageChanges() {
	if l.published.stages == nil {
		l.published.stages = map[string]status.Stage{}
	}
	for _, domain := range l.nextActions.Trust {
		if cmp.Or(l.published.stages[domain.Name], status.Steady) != domain.Stage {
			l.emit(status.Event{
				Kind:    status.StageEntered,
				Group:   domain.Name,
				Message: "trust " + domain.Name + ": " + string(domain.Stage),
			})
		}
		l.published.stages[domain.Name] = domain.Stage
	}
}

// isKnownWithoutCheck reports whether a new process knows of a step at once.
// A group's steps are missing until its checks have answered.
func isKnownWithoutCheck(step status.Step) bool { return !step.ID.Kind.IsOfGroup() }

// statusWithRevisions returns the last status, with the sync's identity and revisions as they are in state.
func (l *loop) statusWithRevisions(state record.State, noOpRevision string) status.Status {
	current := state.Status
	current.Name, current.Namespace = l.Sync.Name, l.Sync.Namespace
	if l.mode == enforcing {
		current.Source, current.Path = l.URL, l.Path
	}
	current.Lock = l.chooser.Lock
	current.Revision = state.Record.Accepted.Name
	current.LastAttemptedRevision = state.Attempted.Name
	if noOpRevision != "" {
		current.Revision = noOpRevision
		if state.Attempted == state.Record.Accepted.Revision {
			current.LastAttemptedRevision = noOpRevision
		}
	}
	return current
}

// truncateWarnings returns at most maxWarnings lines. The last line counts the warnings that are left out.
func truncateWarnings(warnings []string) []string {
	if len(warnings) <= maxWarnings {
		return warnings
	}
	const kept = maxWarnings - 1
	return append(warnings[:kept:kept], fmt.Sprintf("and %d more", len(warnings)-kept))
}
