package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// inspectionValidity is how long an inspection justifies a delete.
// An inspection that holds a prune is repeated after as long, and then ever more rarely.
// A new revision, a request to reconcile and a new process also inspect again. A Namespace or CRD is inspected on a
// timer only while it is held for an object that a sync owns.
const inspectionValidity = 5 * time.Second

const inspectionBackoffMax = 5 * time.Minute

// prune decides the step of a departed object.
// A deletion that is held or refused stays in the record, and shows in the status. A refused one is retried.
func (d *decider) prune(n *node, progress *stepProgress) {
	entry, live := d.Record.Entries[n.id], d.Observed.Objects[n.id]
	if entry == nil {
		return
	}
	entry = d.forgetHealthOnceDeleted(n, entry, live)
	if d.awaitsSuccessors(n, entry, live, progress) {
		return
	}
	attempt := d.Attempts[n.id]
	inspect := d.inspectAction(n, entry, live)
	switch {
	case attempt.Running && !attempt.Inspection.holdsPrune():
		d.inspectUnderLastHold(n, inspect, progress)
		progress.coveredByGroup = n.leavesGroup && progress.step.State != status.Held
	case d.Observed.Views[n.scope].State != ViewOpen:
		d.pruneUnseen(n, entry, inspect, progress)
	case live == nil && attempt.Deleted == "" && attempt.Inspection == nil:
		// A write whose answer was lost may have succeeded ahead of the watch.
		d.try(inspect, progress, "pruning")
	case live == nil:
		progress.moves = attempt.Inspection != nil && attempt.Inspection.IsTakenOver && !entry.Decision.IsShared
		d.setEntry(n, nil)
	case d.whyKept(n, live) != "":
		d.leaveInCluster(n, entry, live, progress)
	case d.isBeingDeleted(n, live):
		progress.waitToBe(n, gone, describeDeletion(live))
	default:
		if unmet := d.pruneWaitsFor(n, entry, progress); unmet != nil {
			progress.waitFor(unmet)
			return
		}
		if d.isCheckedAhead(n) || !d.staysForOldPods(n, progress) {
			d.inspectAndDelete(n, entry, inspect, progress)
		}
	}
}

// forgetHealthOnceDeleted is for a revert that comes before a deleted object has left the inventory.
// The object is then created anew, and what depends on it or replaced it must wait until it is healthy again.
func (d *decider) forgetHealthOnceDeleted(n *node, entry *Entry, live *Live) *Entry {
	if entry.Applied == nil || !entry.Applied.Healthy || d.Observed.Views[n.scope].State != ViewOpen {
		return entry
	}
	isDeleted := live == nil || d.isBeingDeleted(n, live)
	// A task's health is its result, which outlasts the object.
	keepsResult := n.kind.Expiry != nil && len(n.successors) == 0
	if !isDeleted || keepsResult {
		return entry
	}
	applied := *entry.Applied
	applied.Healthy = false
	return d.setEntry(n, entry.withApplied(applied))
}

func (d *decider) inspectAction(n *node, entry *Entry, live *Live) Action {
	return Action{
		Verb: Inspect, ID: n.id, Digest: entry.Digest, Live: live,
		Write: Write{Manifest: n.object()},
		Consent: Consent{
			Approved:       d.Approved[n.step],
			AllowsDataLoss: entry.Decision.AllowsDataLoss(),
			Unlocks:        entry.Decision.Unlocks,
			Sequence:       d.Record.Accepted.Sequence,
		},
	}
}

// inspectAndDelete deletes an object whose turn has come, once a recent inspection has found nothing against that.
func (d *decider) inspectAndDelete(n *node, entry *Entry, inspect Action, progress *stepProgress) {
	live := inspect.Live
	attempt := d.Attempts[n.id]
	inspection := attempt.Inspection
	switch {
	case inspection == nil || inspection.Gone:
		d.inspectUnderLastHold(n, inspect, progress)
	case inspection.MovesTo != (object.Owner{}):
		note := n.id.String() + " stays until the sync " + inspection.MovesTo.String() + " takes it over"
		d.next.Notes = append(d.next.Notes, note)
		progress.moves = true
	case inspection.HoldReason != "" && !d.Approved[n.step] && n.renderedInside == nil:
		d.waitOnInspectionDoubt(inspect, progress)
	case d.whyHeld(n, live, inspection) != "":
		progress.hold(d.whyHeld(n, live, inspection))
	case d.lossesOf(inspect, inspection).Any():
		d.holdForLosses(n, inspect, progress)
	case d.waitsForWindow(n, progress):
		// The step says why.
	case d.awaitsDeleteHooks(n):
		progress.isFreeToGo = true
		progress.waitFor(d.obstacleOf(n.uninstall))
		progress.step.Approvable = false // each hook has a step of its own
	case n.leavesGroup && !d.Approved[n.step] && d.hasMembers(n, live):
		d.try(Action{
			Verb: Delete, ID: n.id, Digest: entry.Digest, Live: live, Disrupts: true,
			Removal: Removal{Target: live.Target()},
		}, progress, "pruning")
	case d.Now.Sub(attempt.InspectedAt) > inspectionValidity:
		d.try(inspect, progress, "pruning")
	default:
		podsFirst := len(n.successors) > 0 && n.kind.Role == kinds.Workload
		d.try(Action{
			Verb: Delete, ID: n.id, Digest: entry.Digest, Live: live,
			Removal: Removal{Target: live.Target(), PodsFirst: podsFirst},
			// Otherwise a new process would find nothing left to delete, and skip the later hooks.
			AfterRecord: n.uninstall.isOpen(d.Record),
		}, progress, "pruning")
	}
}

// inspectUnderLastHold keeps a prune held while a retry inspects it again, so that it can be approved meanwhile.
func (d *decider) inspectUnderLastHold(n *node, inspect Action, progress *stepProgress) {
	d.try(inspect, progress, "pruning")
	last := d.Attempts[n.id].Outdated
	if last == nil || inspect.Live == nil || inspect.Consent.Approved || progress.step.State != status.Working {
		return
	}
	if last.MovesTo != (object.Owner{}) || last.AwaitsTakeoverBy != (object.Owner{}) {
		return
	}
	why := cmp.Or(last.HoldReason, d.whyHeld(n, inspect.Live, last))
	if losses := d.lossesOf(inspect, last); why == "" && losses.Any() {
		why = losses.Explain()
	}
	if why != "" {
		progress.hold(why)
	}
}

// pruneUnseen decides the step of a departed object whose kind cannot be watched.
func (d *decider) pruneUnseen(n *node, entry *Entry, inspect Action, progress *stepProgress) {
	view := d.Observed.Views[n.scope].State
	inspection := d.Attempts[n.id].Inspection
	foundGone := inspection != nil && inspection.Gone
	switch {
	case view == ViewOpening:
		d.requireView(n, progress)
	case entry.Applied == nil && (view != ViewBroken || n.losesProvider):
		// The object was never applied. It must not block the revert of the commit that could not apply it.
		d.setEntry(n, nil)
	case view == ViewUnserved && (n.losesProvider || foundGone):
		d.setEntry(n, nil)
	case d.Approved[n.step]:
		d.untrack(n, "is no longer tracked: it cannot be reached, and that was approved")
	case view != ViewUnserved:
		d.requireView(n, progress)
		progress.step.Approvable = true
	case inspection == nil || inspection.HoldReason == "":
		d.try(inspect, progress, "pruning")
	default:
		d.waitOnInspectionDoubt(inspect, progress)
	}
}

// waitOnInspectionDoubt stops a prune whose inspection could not tell that it is safe, and inspects again later.
func (d *decider) waitOnInspectionDoubt(inspect Action, progress *stepProgress) {
	attempt := d.Attempts[inspect.ID]
	doubt := attempt.Inspection.HoldReason
	var pause time.Duration
	if taker := attempt.Inspection.AwaitsTakeoverBy; taker != (object.Owner{}) {
		progress.waitFor(&obstacle{waitsFor: "the sync " + taker.String() + " to take over", lastSeen: doubt})
		pause = exponentialBackoff(time.Second, attempt.Inspections-1, retryBackoffMax)
	} else {
		progress.hold(doubt)
		pause = exponentialBackoff(inspectionValidity, attempt.Inspections-1, inspectionBackoffMax)
	}
	d.offer(inspect, attempt.InspectedAt.Add(pause))
}

func (d *decider) hasMembers(n *node, live *Live) bool {
	if replicasOf(live.Content) > 0 {
		return true
	}
	return n.kind.Members == kinds.Ordinals && len(d.ordinalMembers(n, live)) > 0
}

// leaveInCluster stops tracking an object that may not be pruned. A workload first gets its own update strategy back.
func (d *decider) leaveInCluster(n *node, entry *Entry, live *Live, progress *stepProgress) {
	final := LetGo(entry, live)
	needsWrite := final.Write != nil && n.kind.Members != ""
	retryAt := d.Attempts[n.id].Repairs.NextAt
	switch {
	case !needsWrite || d.Approved[n.step] || kinds.Marked(live.Content, kinds.LeaveAlone):
		d.untrack(n, strings.TrimSuffix("is left in the cluster: "+d.whyKept(n, live)+". "+final.Warning, ". "))
	case d.Now.Before(retryAt):
		progress.fail("its own update strategy could not be restored", true)
		d.wakeAt(retryAt)
	default:
		d.try(*final.Write, progress, "restoring its own update strategy")
	}
	progress.step.Approvable = progress.step.State == status.Failed
}

func (d *decider) untrack(n *node, why string) {
	d.setEntry(n, nil)
	d.next.Untracked = append(d.next.Untracked, Untracked{Object: n.id, Why: why})
}

// whyKept says why a departed object is never to be pruned, or returns "".
func (d *decider) whyKept(n *node, live *Live) string {
	prune := n.entry.Decision.Prune
	switch {
	case annotationForbidsPrune(n.object().Content) || annotationForbidsPrune(live.Content):
		return "its annotation forbids pruning"
	case n.entry.Skipped:
		return d.whySkipped(n)
	case n.entry.Decision.IsSuspended:
		return "its HelmRelease was suspended"
	case prune != nil && !*prune:
		return "a rule forbids pruning"
	case n.id == d.Self:
		return "it is this sync's own Sync"
	case (d.NeverPrune || d.Record.Accepted.Settings.NeverPrune) && !n.isRun && !d.isDroppedByChart(n):
		return "the sync does not prune"
	case n.kind.Role == kinds.Namespace && slices.Contains(d.Protected, n.id.Name):
		return "it holds this sync's record or its controller"
	}
	return ""
}

// isDroppedByChart reports whether Helm's upgrade would delete an object, whatever its Kustomization says of pruning.
func (d *decider) isDroppedByChart(n *node) bool {
	release, isRendered := d.Record.Accepted.Releases[n.entry.Decision.Release]
	return d.IsKustomization && isRendered && release.Wrapper != object.ID{}
}

func (d *decider) whySkipped(n *node) string {
	decision := n.entry.Decision
	switch {
	case d.Record.Entries[decision.Wrapper] != nil:
		return decision.Wrapper.String() + " is now left to " + kinds.ToolOf(decision.Wrapper)
	case kinds.IsOfFlux(n.id) || kinds.IsOfArgoCD(n.id):
		return "git still has it, and the sync expands " + kinds.ToolOf(n.id) + "'s objects itself"
	case decision.Release != "":
		return "its chart still looks it up, or has it as a hook that is not applied"
	}
	return "git still has it, with a hook annotation that keeps it from being applied"
}

// pruneWaitsFor returns what must happen before a prune's turn comes, or nil. It counts those that PruneAllStep holds.
func (d *decider) pruneWaitsFor(n *node, entry *Entry, progress *stepProgress) *obstacle {
	if d.Approved[n.step] {
		return nil
	}
	if entry.Hold != "" && !d.Approved[PruneAllStep] && !n.ruleAllowsPrune() {
		d.heldPrunes++
		if !slices.Contains(d.holdReasons, entry.Hold) {
			d.holdReasons = append(d.holdReasons, entry.Hold)
		}
		return &obstacle{waitsFor: "approval of " + PruneAllStep.String(), lastSeen: entry.Hold, step: PruneAllStep, stuck: true}
	}
	if len(n.successors) > 0 {
		if unmet := d.awaitSuccessorStage(n); unmet != nil {
			return unmet
		}
	} else if d.unproven != nil && !n.prunesFirst {
		return d.unproven
	} else if sibling := d.assumed[n.id.GroupKind()]; sibling != nil {
		return d.healthObstacle(sibling)
	}
	if taker := d.possibleTaker(n); taker != nil {
		return taker
	}
	if progress.unmetNeed != nil && !d.isCheckedAhead(n) {
		return progress.unmetNeed
	}
	if n.kind.Role == kinds.Namespace && n.renderedInside == nil && d.holdsUnswept(n.id.Name) {
		return &obstacle{waitsFor: "its pinned copies to be deleted", lastSeen: "some are still there"}
	}
	return nil
}

func (n *node) ruleAllowsPrune() bool {
	return n.entry.Decision.Prune != nil && *n.entry.Decision.Prune
}

// whyHeld says why a prune needs approval, or returns "".
func (d *decider) whyHeld(n *node, live *Live, inspection *Inspection) string {
	switch {
	case d.Approved[n.step]:
		return ""
	case n.renderedInside != nil:
		return "deleting it would delete " + n.renderedInside.id.String() + ", which is still in git"
	case n.ruleAllowsPrune():
		return ""
	case kinds.Marked(n.object().Content, kinds.HoldPrune):
		return "its annotation asks for that before it is deleted" + howToAsk
	case n.entry.Decision.CountsAsData(live.Content):
		return "deleting it would lose stored data" + howToAsk
	case len(inspection.Holds) > 0:
		return "deleting it would also delete " + strings.Join(inspection.Holds, ", ") + howToAsk
	}
	return ""
}

// reportHeldPrunes lists PruneAllStep, if any prune waits for it.
func (d *decider) reportHeldPrunes() {
	if d.heldPrunes == 0 {
		return
	}
	const mostReasons = 5
	slices.Sort(d.holdReasons)
	why := strings.Join(d.holdReasons[:min(len(d.holdReasons), mostReasons)], ", and ")
	if len(d.holdReasons) > mostReasons {
		why += ", and more"
	}
	var all stepProgress
	all.hold(why + ", so " + status.Count(d.heldPrunes, "object") + " would be deleted" + d.describeWaitingHooks(d.plan.uninstalls...))
	all.step.ID = PruneAllStep
	d.next.Steps = append(d.next.Steps, all.step)
}

func describeDeletion(live *Live) string {
	names := slices.Concat(
		object.Strings(live.Content, "metadata", "finalizers"),
		object.Strings(live.Content, "spec", "finalizers"),
	)
	if len(names) == 0 {
		return "it is being deleted"
	}
	return "it is being deleted, and has the finalizers " + strings.Join(names, ", ")
}

// holdsPrune reports whether an inspection holds its prune. That hold stands while the next inspection is under way.
func (i *Inspection) holdsPrune() bool { return i != nil && (i.HoldReason != "" || i.Losses.Any()) }
