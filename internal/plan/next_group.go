package plan

import (
	"cmp"
	"slices"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/plan/rollout"
)

// groupState is what one pass knows of a group.
type groupState struct {
	*group
	members []*groupMember
	facts   rollout.GroupFacts
	verdict rollout.GroupHealth
}

// assessGroup judges a group's health, for the steps that depend on it. Its workloads' steps have been decided.
func (d *decider) assessGroup(groupNode *node, progress *stepProgress) {
	state := d.observeGroup(groupNode)
	problem := state.verdict.NotReadyReason
	stuck := state.verdict.Stuck
	allProven := true
	for _, n := range state.workloads {
		workload := &d.progress[n.index]
		progress.unmetNeed = worse(progress.unmetNeed, workload.unmetNeed)
		stuck = stuck || workload.isStuck()
		allProven = allProven && workload.applied && (workload.leftAlone || d.entry(n).Applied.Healthy)
		// A workload is judged by its members, unless it has none, or fails a rule for its own health.
		hasMembers := slices.ContainsFunc(state.members, func(member *groupMember) bool { return member.workload == n })
		judgedByMembers := hasMembers && !workload.awaitsHealth
		if !judgedByMembers && !workload.isDone() {
			problem = cmp.Or(problem, n.id.String()+": "+workload.step.Reason)
		}
	}
	progress.proven = problem == "" || allProven
	isUnfinished := problem != "" || state.verdict.Rolling
	if isUnfinished && state.members != nil && !stuck {
		stuck = allSettled(stepsOf(rollout.Next(state.facts)))
	}
	if problem != "" {
		progress.wait(groupNode.name()+" to be healthy", problem)
		if stuck {
			progress.step.State = status.Blocked
		}
	}
	if !progress.proven || state.verdict.Rolling {
		d.unproven = worse(d.unproven, &obstacle{
			waitsFor: groupNode.name() + " to be up to date",
			lastSeen: cmp.Or(problem, "some member is not"),
			step:     status.GroupStep.ID(state.Name),
			stuck:    stuck,
		})
	}
	for _, n := range state.workloads {
		d.judgeWorkload(n, state, problem, progress.proven)
	}
}

// observeGroup lists a group's members and gets its verdict. It enters the group in d.groupStates,
// which lets the group make moves, only if all its watches are open.
func (d *decider) observeGroup(groupNode *node) *groupState {
	state := &groupState{group: groupNode.group}
	if unread := d.unreadGroupWatch(state.group); unread != nil {
		state.verdict = rollout.GroupHealth{NotReadyReason: unread.lastSeen, Stuck: unread.stuck, Rolling: true}
		mayOpen := unread.lastSeen != "" && !unread.stuck
		if !state.dissolved || mayOpen {
			d.reportStep(describeUnreadWatch(status.GroupStep, state.Name, state.Position, unread), unread.stuck)
		}
		return state
	}
	state.members = d.listMembers(state.group)
	d.bindCalls(state.group, state.members)
	state.facts = d.groupFacts(state)
	state.verdict = rollout.Assess(state.facts)
	d.groupStates[groupNode] = state
	return state
}

// stepsOf returns a group's steps. The wait for a member's health counts as blocked while its repair needs approval.
func stepsOf(next rollout.NextMoves) []rollout.Step {
	steps := slices.Clone(next.Steps)
	for i, step := range steps {
		holds := func(other rollout.Step) bool { return other.Member == step.Member && other.State == status.Held }
		if step.ID.Kind == status.MemberStep && slices.ContainsFunc(steps, holds) {
			steps[i].State = status.Blocked
		}
	}
	return steps
}

// allSettled reports whether there are unfinished steps, and none of them will go on by itself.
func allSettled(steps []rollout.Step) bool {
	goesOn := func(step rollout.Step) bool { return !isSettled(step.Step, step.Final) }
	return len(steps) > 0 && !slices.ContainsFunc(steps, goesOn)
}

// judgeWorkload passes a group's verdict on to one of its workloads. problem is "" for a healthy group.
func (d *decider) judgeWorkload(n *node, state *groupState, problem string, proven bool) {
	progress := &d.progress[n.index]
	entry := d.entry(n)
	if problem == "" && progress.inSync && !progress.leftAlone && !entry.Applied.Healthy {
		result := *entry.Applied
		result.Healthy = true
		d.setEntry(n, entry.withApplied(result))
	}
	failsWithoutMembers := state.members == nil && problem != ""
	hasUnhealthyMember := slices.ContainsFunc(state.members, func(member *groupMember) bool {
		isOwn := member.workload == n || n.isOwner()
		return isOwn && state.verdict.NotReady[member.ID]
	})
	progress.proven = proven
	if progress.isDone() && (failsWithoutMembers || hasUnhealthyMember) {
		progress.waitToBe(n, healthy, cmp.Or(problem, "some of its members are not"))
		progress.awaitsHealth = true
		progress.coveredByGroup = true
	}
	d.countApply(n, progress)
}

// unreadGroupWatch returns a watch that the group needs and that is not open, or nil.
// Nothing is done to a group that is seen only in part.
func (d *decider) unreadGroupWatch(g *group) (found *obstacle) {
	for _, query := range g.podQueries() {
		if view := d.Observed.Pods[query].View; view.State != ViewOpen {
			found = worse(found, viewObstacle("its pods to be listed", view))
		}
	}
	for _, n := range slices.Concat(g.workloads, g.departed) {
		if view := d.Observed.Views[n.scope]; view.State != ViewOpen && !n.isOwner() {
			found = worse(found, viewObstacle(n.id.String()+" to be read", view))
		}
	}
	return found
}

// describeUnreadWatch returns the step of a group or trust domain that waits for a watch.
func describeUnreadWatch(kind status.StepKind, name string, position object.Position, unread *obstacle) status.Step {
	step := status.Wait(kind.ID(name), unread.waitsFor, unread.lastSeen)
	step.Reason = string(kind) + " " + name + " " + step.Reason
	step.Position = position
	if unread.stuck {
		step.State = status.Failed
	}
	return step
}

func (d *decider) groupFacts(state *groupState) rollout.GroupFacts {
	facts := rollout.GroupFacts{
		Group:    state.Group,
		Record:   d.Record.Groups[state.Name],
		Session:  d.Sessions.of(state.Name),
		Approved: d.ApprovedAt,
		Revision: d.Record.Accepted.Sequence,
		Now:      d.Now,
	}
	for _, member := range state.members {
		facts.Members = append(facts.Members, member.Member)
	}
	for _, n := range state.workloads {
		if n.isOwner() && d.progress[n.index].disrupts {
			facts.Owner = &rollout.Member{
				ID:          n.id,
				Name:        n.id.Name,
				Incarnation: incarnation(d.Observed.Objects[n.id]),
				Target:      n.entry.Digest,
				Outdated:    true,
			}
		}
	}
	if pause := d.whyRollPauses(state); pause != nil {
		facts.Pause = &rollout.Pause{
			WaitsFor: pause.waitsFor,
			LastSeen: pause.lastSeen,
			Stuck:    pause.stuck,
			Brief:    !pause.stuck && d.isBusy(),
		}
	} else if closed := d.windowPause(state); closed != nil {
		facts.Pause = &rollout.Pause{WaitsFor: closed.waitsFor, LastSeen: closed.lastSeen, Stuck: true, LetsFinish: true}
	}
	return facts
}

// whyRollPauses returns a halt, or a workload that lacks its newest content, or nil.
// The order of restarts is only known once every workload has its newest content.
func (d *decider) whyRollPauses(state *groupState) *obstacle {
	pause := d.halted
	for _, n := range state.workloads {
		isPending := func(member *groupMember) bool { return member.workload == n && member.Pending }
		if n.isOwner() || !slices.ContainsFunc(state.members, isPending) {
			continue
		}
		if progress := &d.progress[n.index]; progress.inSync {
			pause = worse(pause, &obstacle{
				waitsFor: n.id.String() + " to be applied",
				lastSeen: "its controller has not yet seen the latest change",
			})
		} else {
			pause = worse(pause, progress.asObstacle(n, applied))
		}
	}
	return pause
}

// isBusy reports whether an action or a first listing is under way, so that the next pass will know more.
// A new process, for one, first has to confirm its last writes.
func (d *decider) isBusy() bool {
	for _, attempt := range d.Attempts {
		if attempt.Running {
			return true
		}
	}
	return len(d.offered) > 0 || d.Observed.Opening()
}

// rollGroup chooses a group's moves, and reports its workloads' steps.
// It runs after the prunes, which say whether a departed member may go.
func (d *decider) rollGroup(groupNode *node) {
	state := d.groupStates[groupNode]
	stepsBefore := len(d.next.Steps)
	if state != nil {
		d.chooseMoves(state)
	}
	// A workload's own wait would only repeat its members', and outlast the timeout on a long roll that goes well.
	groupHasNoSteps := state != nil && len(d.next.Steps) == stepsBefore
	for _, n := range slices.Concat(groupNode.group.workloads, groupNode.group.departed) {
		if progress := &d.progress[n.index]; !progress.coveredByGroup || groupHasNoSteps {
			d.reportNode(n, progress)
		}
	}
}

func (d *decider) chooseMoves(state *groupState) {
	for i, member := range state.members {
		if member.Departed {
			state.facts.Members[i].Removable = d.isNextToGo(member)
		}
	}
	moves := rollout.Next(state.facts)
	d.takeMoves(state, moves)
	// A template that is about to be replaced by the last good one must not be given to one more pod.
	if moves.Record.NeedsSameForms(state.facts.Record) {
		for _, n := range state.workloads {
			d.unblockOrderedReady(n, state)
		}
	}
}

// isNextToGo reports whether a departed member's prune may go ahead. A StatefulSet loses its last pod first.
func (d *decider) isNextToGo(member *groupMember) bool {
	if _, reserved := d.reserved[member.workload.id]; !reserved && !d.Attempts[member.workload.id].Disrupting {
		return false
	}
	set := d.Observed.Objects[member.workload.id].Content
	return member.workload.kind.Members != kinds.Ordinals || member.Ordinal == firstOrdinal(set)+replicasOf(set)-1
}

// isAboutHealth reports whether SkipHealth leaves a step out. A lost quorum is always reported.
func isAboutHealth(step rollout.Step) bool {
	return slices.Contains([]status.StepKind{status.MemberStep, status.CheckStep, status.VotersStep}, step.ID.Kind)
}

// takeMoves adds a group's moves, steps, notes and record to the outcome of the pass.
func (d *decider) takeMoves(state *groupState, moves rollout.NextMoves) {
	d.wakeAt(moves.WakeAt)
	if !moves.Record.Equal(state.facts.Record) {
		d.next.GroupRecords[state.Name] = moves.Record
	}
	if !moves.Record.NeedsSameForms(state.facts.Record) {
		d.requestAnotherPass() // the workloads' steps have already been decided
	}
	for _, note := range moves.Notes {
		d.addNote(note)
	}
	d.next.Members = append(d.next.Members, moves.Members...)
	if moves.Quorum.Voters > 0 {
		d.next.Groups = append(d.next.Groups, moves.Quorum)
	}
	if len(moves.FinishedTasks) > 0 {
		d.next.FinishedTasks[state.Name] = moves.FinishedTasks
	}
	reportsHealth := !state.dissolved && (!d.SkipHealth || state.verdict.Rolling)
	for _, step := range stepsOf(moves) {
		step.Position = state.Position
		if reportsHealth || !isAboutHealth(step) {
			d.reportStep(step.Step, step.Final)
		}
	}
	for _, chosen := range moves.Moves {
		if move, possible := d.resolveMove(state, chosen); possible {
			d.next.Moves = append(d.next.Moves, move)
			d.next.Settled = false
		}
	}
}

func (d *decider) groupRecordOf(n *node) rollout.GroupRecord {
	return d.Record.Groups[n.memberOf.group.Name]
}
