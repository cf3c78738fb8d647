package simulate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/bridge"
	"github.com/gitops-ops/gitops-ops/internal/model/delta"
	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan"
)

// stepLog turns the actions and moves that run on the model into the steps of the outcome.
type stepLog struct {
	outcome Outcome
	// round is the round of the steps being added.
	round int
	// recreating marks the objects that were deleted to be created again. Their creation is no step of its own.
	recreating map[object.ID]bool
	// outdatedReasons says why each StatefulSet's pods are outdated.
	outdatedReasons map[object.ID][]string
	// callsMade holds the calls that each group has made.
	callsMade map[string]map[string]bool
	// disruptedInTurn counts the members that each group has disrupted in this turn.
	disruptedInTurn map[string]int
	// hasLeft marks the members whose leave hook has run.
	hasLeft map[object.ID]bool
}

func newStepLog() stepLog {
	return stepLog{
		outcome:         Outcome{Losses: map[object.ID]plan.Losses{}, ScaledAway: map[object.ID][]object.ID{}},
		recreating:      map[object.ID]bool{},
		outdatedReasons: map[object.ID][]string{},
		callsMade:       map[string]map[string]bool{},
		hasLeft:         map[object.ID]bool{},
	}
}

func (l *stepLog) beginRound() {
	l.round = 1
	if last := l.lastStep(); last != nil {
		l.round = last.Round + 1
	}
}

// lastStep returns nil if there is no step yet.
func (l *stepLog) lastStep() *Step {
	if len(l.outcome.Steps) == 0 {
		return nil
	}
	return &l.outcome.Steps[len(l.outcome.Steps)-1]
}

func (l *stepLog) beginTurn() { l.disruptedInTurn = map[string]int{} }

func (l *stepLog) add(step Step) {
	step.Round = max(l.round, 1)
	l.outcome.Steps = append(l.outcome.Steps, step)
}

// noteWrite adds the step for a write, if the write makes one. old is nil for an object that is created.
func (s *simulation) noteWrite(action plan.Action, old *storedObject, written object.Object) {
	if s.isInternal(action) {
		return
	}
	decision := s.record.Entries[action.ID].Decision
	step := Step{Action: Create, Object: action.ID}
	if !s.record.Entries[action.ID].Departed {
		step.Wave = decision.Wave
	}
	for _, edge := range decision.After {
		if edge.Outside {
			step.After = append(step.After, edge.Target)
		}
	}
	if decision.Member != nil {
		step.Group = decision.Member.Group
	}
	if old == nil {
		s.add(step)
		return
	}
	oldForm, newForm := form.Of(old.live.Content), action.Write.Form
	step.Domain, step.Stage = s.stageOf(decision)
	switch {
	case s.hitsImmutableField(action):
		step.Action = Recreate
		if decision.Grows {
			step.Detail = "its claims grow"
		}
	case newForm.Bridge != nil:
		step.Action = Bridge
		step.Detail = describeRoute(*newForm.Bridge)
	case oldForm.Bridge != nil:
		step.Action = Unbridge
	case action.Verb == plan.Adopt:
		step.Action = Adopt
	case !action.Disrupts && isEquivalent(old.live.Content, written.Content):
		return
	default:
		step.Action = Update
	}
	if oldForm.CABundle != newForm.CABundle {
		changes := s.cluster.describeRootChanges(plan.InjectedRoots(oldForm), plan.InjectedRoots(newForm))
		step.Detail = "its caBundle " + strings.Join(changes, ", and ")
	}
	s.addWithPodEffects(step, action, old.live.Content, written)
}

// addWithPodEffects adds the step for a write to an existing object, with what the write does to the object's pods.
// A write that is part of a group's restart or join is merged into the group's step instead.
func (s *simulation) addWithPodEffects(step Step, action plan.Action, live map[string]any, written object.Object) {
	id := action.ID
	reasons := s.cluster.restartReasons(s.asApplied(id, live), written, step.Action == Recreate)
	switch {
	case action.Disrupts && !s.record.Entries[id].Decision.Member.Owner:
		s.noteMemberWrite(step, reasons)
		return
	case action.Disrupts:
		step.Gates = s.gatesOf(step.Group)
		step.Detail = "its operator restarts the members as it sees fit"
		s.noteRestarted(id, []string{"its spec changes, so its operator may restart its pods"})
	case step.Action == Update && kinds.Of(id).Expiry != nil && !hasSameTemplate(object.Object{Content: live}, written):
		step.Detail = "it runs again if it has expired; if it is still there, the server refuses the change"
		s.outcome.Unknown = append(s.outcome.Unknown,
			"whether "+id.String()+" has expired, without which its change is refused")
	case len(reasons) == 0:
		if s.onlyStartsJoiner(action, step.Group, live, written.Content) {
			return
		}
	case action.Write.Form.OnDelete:
		s.outdatedReasons[id] = reasons
		s.noteRestarted(id, reasons)
	case whyPodsStay(written) != "":
		step.Detail = whyPodsStay(written)
	default:
		step.Restarts = reasons
		s.noteRestarted(id, reasons)
	}
	s.add(step)
}

// isEquivalent reports whether a write changes only bookkeeping fields, such as the digest.
func isEquivalent(live, written map[string]any) bool {
	version := func(content map[string]any) delta.Version {
		for _, path := range bookkeepingFields {
			content = path.Without(content)
		}
		return delta.Version{Content: content}
	}
	return delta.Compare(version(live), version(written), object.Redactor{}) == nil
}

func describeRoute(route bridge.Route) string {
	service := map[string]any{}
	route.WriteTo(service)
	var ports []string
	for _, port := range object.List(service, "spec", "ports") {
		ports = append(ports, fmt.Sprint(object.Field(port, "port")))
	}
	return "selector " + route.Selector.String() + "; ports " + strings.Join(ports, ", ")
}

// stageOf returns the first of an object's trust domains that is in a rotation, with its stage.
func (s *simulation) stageOf(decision policydata.Decision) (domain string, stage status.Stage) {
	for _, current := range s.next.Trust {
		isInDomain := func(role policydata.Role) bool { return role.Domain == current.Name }
		if current.Stage != status.Steady && slices.ContainsFunc(decision.Trust, isInDomain) {
			return current.Name, current.Stage
		}
	}
	return "", ""
}

func (s *simulation) noteRestarted(id object.ID, reasons []string) {
	i := slices.IndexFunc(s.outcome.Restarted, func(known Restarted) bool { return known.Object == id })
	if i < 0 {
		i = len(s.outcome.Restarted)
		s.outcome.Restarted = append(s.outcome.Restarted, Restarted{Object: id})
	}
	restarted := &s.outcome.Restarted[i]
	restarted.Times++
	restarted.Reasons = appendUnique(restarted.Reasons, reasons...)
	if member := s.record.Entries[id].Decision.Member; member != nil && !member.Owner {
		restarted.Group = member.Group
	}
}

func (s *simulation) noteDelete(action plan.Action) {
	if action.Disrupts {
		return
	}
	_, approved := s.approved[plan.PruneStep(action.ID)]
	step := Step{Action: Delete, Object: action.ID}
	decision := s.record.Entries[action.ID].Decision
	if kinds.Of(action.ID).IsContainer() {
		if !approved && decision.Prune == nil {
			step.Detail = "it is held for approval if it holds anything that is not in git"
		}
		s.outcome.Unknown = appendUnique(s.outcome.Unknown, "what else "+action.ID.String()+" holds")
	}
	s.add(step)
}

func (s *simulation) noteUntrack(id object.ID) {
	step := Step{Action: Untrack, Object: id}
	for _, untracked := range s.next.Untracked {
		if untracked.Object == id {
			step.Detail = "it " + untracked.Why
		}
	}
	s.beginRound()
	if last := s.lastStep(); last != nil && last.Action == Untrack {
		s.round-- // objects that are untracked one after another share a round
	}
	s.add(step)
	s.cluster.objects[id].isOurs = false
}

func (s *simulation) noteHold(held status.Step) {
	step := Step{Action: Hold, ID: held.ID, Detail: s.cluster.replaceFakeNames(held.LastSeen)}
	if last := s.lastStep(); last != nil && last.Action == Hold && last.ID == held.ID {
		return
	}
	for id := range s.record.Entries {
		steps := []status.StepID{
			plan.ApplyStep(id), plan.PruneStep(id), plan.BridgeStep(id),
			plan.ScaleStep(id), plan.PasswordStep(id), plan.RecreateStep(id),
		}
		if slices.Contains(steps, held.ID) {
			step.Object = id
		}
	}
	s.add(step)
}
