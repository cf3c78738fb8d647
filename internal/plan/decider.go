package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-ops/gitops-ops/internal/model/form"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
	"github.com/gitops-ops/gitops-ops/internal/model/window"
	"github.com/gitops-ops/gitops-ops/internal/plan/rollout"
	"github.com/gitops-ops/gitops-ops/internal/plan/trust"
)

// decider holds the state of one pass.
type decider struct {
	SyncFacts
	plan *Plan
	// progress has an element for each of the plan's nodes, at the node's index.
	progress []stepProgress
	next     NextActions
	// unproven is the first apply step that keeps the prunes waiting.
	unproven *obstacle
	// assumed holds, for each kind, an object whose health is only assumed.
	assumed map[schema.GroupKind]*node
	// switchedOff are the objects that count as healthy only because git has switched them off.
	switchedOff []*node
	// halted is the failure that stops new steps under `onError: "halt"`.
	halted *obstacle
	// failedSets marks the HelmReleases in which an object has failed, and under the zero ID the sync's own objects.
	// It is nil until a hook asks.
	failedSets map[object.ID]bool
	// heldPrunes counts the prunes that wait for PruneAllStep, and holdReasons say why.
	heldPrunes  int
	holdReasons []string
	// unready marks the wrappers that have not been healthy.
	unready map[object.ID]bool
	// closures caches what some windows say now, and windowSteps has a step for each that holds something.
	closures    map[string]window.Closure
	windowSteps map[status.StepID]status.Step
	// offered marks the objects that have an action.
	offered map[object.ID]bool
	// reserved holds the actions that wait for a group's move.
	reserved     map[object.ID]Action
	groupStates  map[*node]*groupState
	domainStates map[string]*domainState
	// bridged are the Services that have a bridge.
	bridged []*node
	// replacing are the departed objects that wait for their successors.
	replacing []*node
}

func newDecider(p *Plan, facts SyncFacts) *decider {
	return &decider{
		SyncFacts: facts,
		plan:      p,
		progress:  make([]stepProgress, len(p.nodes)),
		next: NextActions{
			Entries:       map[object.ID]*Entry{},
			Outside:       map[object.ID]string{},
			GroupRecords:  map[string]rollout.GroupRecord{},
			FinishedTasks: map[string][]rollout.Task{},
			DomainRecords: map[string]trust.DomainRecord{},
			Absent:        map[object.ID]bool{},
			Troubles:      map[object.ID]Trouble{},
			Proven:        true,
			Settled:       true,
			SettledCache:  make(SettledCache, len(p.nodes)),
			mayHalt:       facts.Record.Accepted.Settings.HaltOnError,
		},
		assumed:      map[schema.GroupKind]*node{},
		unready:      map[object.ID]bool{},
		closures:     map[string]window.Closure{},
		windowSteps:  map[status.StepID]status.Step{},
		offered:      map[object.ID]bool{},
		reserved:     map[object.ID]Action{},
		groupStates:  map[*node]*groupState{},
		domainStates: map[string]*domainState{},
	}
}

// reportNode lists a node's step, if it is unfinished.
func (d *decider) reportNode(n *node, progress *stepProgress) {
	skipsWait := progress.awaitsHealth && d.skipsHealthOf(n)
	if progress.isDone() || skipsWait {
		return
	}
	progress.step.ID = cmp.Or(progress.step.ID, n.step)
	progress.step.Position = n.object().Position
	d.reportStep(progress.step, progress.final)
}

func (d *decider) reportStep(step status.Step, final bool) {
	d.next.Steps = append(d.next.Steps, step)
	d.next.Settled = d.next.Settled && isSettled(step, final)
}

// isSettled reports whether an unfinished step will stay as it is without a new commit or a person.
func isSettled(step status.Step, final bool) bool {
	if step.State == status.Failed {
		return final
	}
	return step.State == status.Held || step.State == status.Blocked
}

// entry returns a node's entry as this pass leaves it.
func (d *decider) entry(n *node) *Entry {
	if changed, found := d.next.Entries[n.id]; found {
		return changed
	}
	return d.Record.Entries[n.id]
}

// requireView reports whether the node's scope is in view. If it is not, the step says why.
func (d *decider) requireView(n *node, progress *stepProgress) bool {
	switch view := d.Observed.Views[n.scope]; view.State {
	case ViewOpen:
		return true
	case ViewOpening:
		progress.step = status.Step{State: status.Working, Reason: "reading the cluster"}
	case ViewRefused:
		progress.fail(view.Detail, true)
	case ViewUnserved, ViewBroken:
		apiVersion := object.String(n.object().Content, "apiVersion")
		progress.wait("the API server to serve "+n.id.Kind+" ("+apiVersion+")", view.Detail+kinds.ExpandHint(n.id))
	}
	return false
}

// try offers an action, unless one is under way or its last failure is too recent. It sets the step to match.
func (d *decider) try(action Action, progress *stepProgress, doing string) {
	attempt := d.Attempts[action.ID]
	progress.step = status.Step{State: status.Working, Reason: doing}
	progress.awaitsHealth = false
	if action.Disrupts {
		progress.waitForTurn()
		d.offer(action, time.Time{})
		return
	}
	if found := attempt.Found; found != nil && found.HandedOver {
		progress.wait("this sync to be deleted", "the sync "+found.Owner.String()+" has taken the object over")
	} else if attempt.Failure.isReported() {
		progress.fail(attempt.Failure.Message, attempt.Failure.isFinal())
	}
	d.offer(action, attempt.Failure.RetryAt)
}

// offer proposes at most one action for an object. An action that disrupts a group is reserved for the group's move.
func (d *decider) offer(action Action, notBefore time.Time) {
	if d.Attempts[action.ID].Running {
		d.next.Settled = false
		return
	}
	if !d.reachedOrWake(notBefore) || d.offered[action.ID] {
		return
	}
	if action.Disrupts {
		d.reserved[action.ID] = action
		return
	}
	d.next.Actions = append(d.next.Actions, action)
	d.offered[action.ID] = true
	d.next.Settled = false
}

// watchExtra asks for a watch, which stays open for as long as every pass asks for it.
// It returns the watch's objects, or else what keeps the watch from answering.
func (d *decider) watchExtra(kind schema.GroupVersionKind, query PodQuery, what string) ([]map[string]any, *obstacle) {
	wanted := ExtraWatch{kind, query}
	d.next.ExtraWatches = append(d.next.ExtraWatches, wanted)
	listing := d.Observed.ExtraWatches[wanted]
	if listing.State != ViewOpen {
		return nil, viewObstacle(what+" to be read", listing.View)
	}
	return listing.Objects, nil
}

// wakeAt asks for another pass at the given time, or sooner.
func (d *decider) wakeAt(at time.Time) {
	if !at.IsZero() && (d.next.WakeAt.IsZero() || at.Before(d.next.WakeAt)) {
		d.next.WakeAt = at
	}
}

// reachedOrWake reports whether a time has come. If it has not, it asks for another pass at that time.
func (d *decider) reachedOrWake(due time.Time) bool {
	if d.Now.Before(due) {
		d.wakeAt(due)
		return false
	}
	return true
}

// requestAnotherPass is for a change that steps which were decided earlier in this pass have not seen.
func (d *decider) requestAnotherPass() {
	d.next.Settled = false
	d.wakeAt(d.Now)
}

// isBeingDeleted also counts a deletion that the server has accepted and the watch has yet to show.
func (d *decider) isBeingDeleted(n *node, live *Live) bool {
	return live != nil && (live.Terminating || live.UID == d.Attempts[n.id].Deleted)
}

// setEntry changes a node's entry, and returns the new entry. With nil, the object leaves the inventory.
func (d *decider) setEntry(n *node, entry *Entry) *Entry {
	d.next.Entries[n.id] = entry
	return entry
}

// viewObstacle returns the obstacle for a view that is not open.
func viewObstacle(waitsFor string, view View) *obstacle {
	return &obstacle{
		waitsFor:  waitsFor,
		lastSeen:  cmp.Or(view.Detail, "reading the cluster"),
		stuck:     view.State == ViewRefused,
		temporary: true,
	}
}

func (d *decider) addNote(text string) {
	if !slices.Contains(d.next.Notes, text) {
		d.next.Notes = append(d.next.Notes, text)
	}
}

// tryAll tries several actions for one step. The step reports the first action that fails.
func (d *decider) tryAll(actions []Action, progress *stepProgress, doing string) {
	for _, action := range actions {
		var each stepProgress
		d.try(action, &each, doing)
		if !progress.isStuck() {
			progress.step, progress.final = each.step, each.final
		}
	}
}

// currentForm returns the form that an object has, or had when it last existed.
func (d *decider) currentForm(n *node) form.Form {
	if live := d.Observed.Objects[n.id]; live != nil {
		return form.Of(live.Content)
	}
	if entry := d.Record.Entries[n.id]; entry != nil && entry.Applied != nil {
		return form.Parse(entry.Applied.Form)
	}
	return form.Form{}
}
