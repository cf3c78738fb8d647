package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Losses is what deleting an object would destroy. It lists only what must not be destroyed without consent.
type Losses struct {
	// Data is the stored data that would be deleted.
	Data []object.ID
	// Rendered are the objects that would be deleted, although a sync renders them.
	Rendered []object.ID
	// Release is a Helm release that would be uninstalled, although the sync now renders its chart.
	Release string
	// Locked is the stored data that would stay, without the made-up password that may unlock it.
	Locked []object.ID
	// Unknown says what could not be read, so that more may be lost.
	Unknown string
	// Advice says how to delete the object and lose none of this.
	Advice string
}

// ReachesData reports whether stored data would, or might, be lost or locked.
func (l Losses) ReachesData() bool { return len(l.Data)+len(l.Locked) > 0 || l.Unknown != "" }

// ReachesRendered reports whether something would be deleted that git still has.
func (l Losses) ReachesRendered() bool { return len(l.Rendered) > 0 || l.Release != "" }

// Any reports whether there is anything to lose.
func (l Losses) Any() bool { return l.ReachesData() || l.ReachesRendered() }

// Forbidden returns the losses that hold an action. A rule can allow the loss of data. The rest needs approval.
func (l Losses) Forbidden(action Action) Losses {
	if action.Consent.Approved {
		return Losses{}
	}
	if action.Consent.AllowsDataLoss {
		l.Data, l.Locked, l.Unknown = nil, nil, ""
	}
	return l
}

// Summary names what would be lost, or returns "".
func (l Losses) Summary() string {
	var effects []string
	if len(l.Data) > 0 {
		effects = append(effects, "would lose stored data: "+nameSome(l.Data))
	}
	if len(l.Rendered) > 0 {
		effects = append(effects, "would delete what is still in git: "+nameSome(l.Rendered))
	}
	if l.Release != "" {
		effects = append(effects, "would uninstall the release "+l.Release+", whose chart is still in git")
	}
	if len(l.Locked) > 0 {
		effects = append(effects, "would lose a password that a chart generated, "+
			"while the stored data that it may unlock stays: "+nameSome(l.Locked))
	}
	if l.Unknown != "" {
		effects = append(effects, "may lose stored data: "+l.Unknown)
	}
	if effects == nil {
		return ""
	}
	return "deleting it " + strings.Join(effects, "; it ")
}

// Explain returns the message of a hold: what would be lost, and how to go on.
func (l Losses) Explain() string {
	text := l.Summary()
	if l.Advice != "" {
		text += "; to lose nothing, " + l.Advice
	}
	if !l.ReachesRendered() {
		text += howToAsk
	}
	return text
}

const howToAsk = "; `prune: true` in a rule allows it too"

// The advice for losses that are not caused by a wrapper, such as a HelmRelease.
const (
	RetainClaimsAdvice = "put it back with `whenDeleted: Retain`, and remove it in a later commit"
	KeepPasswordAdvice = "leave it until that data is gone, so that a revert finds the same password"
	OrphanAdvice       = "delete it with `kubectl delete --cascade=orphan`, which leaves what it owns"
)

// nameSome names the first few objects, and counts the rest.
func nameSome(ids []object.ID) string {
	ids = slices.SortedFunc(slices.Values(ids), object.ID.Compare)
	var names []string
	for _, id := range ids[:min(len(ids), NamedContents)] {
		names = append(names, id.String())
	}
	if more := len(ids) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// Rendered returns the objects that the plan applies.
func (p *Plan) Rendered() (ids []object.ID) {
	for _, n := range p.sorted {
		if !n.entry.Departed {
			ids = append(ids, n.id)
		}
	}
	return ids
}

// lossesOf returns those of an inspection's losses that hold the prune.
func (d *decider) lossesOf(inspect Action, inspection *Inspection) Losses {
	losses := inspection.Losses.Forbidden(inspect)
	// Data that this sync has pruned since the inspection needs no password.
	losses.Locked = slices.DeleteFunc(slices.Clone(losses.Locked), d.isPruned)
	return losses
}

func (d *decider) isPruned(id object.ID) bool {
	n := d.plan.find(id)
	if n == nil || !n.entry.Departed {
		return false
	}
	return d.Observed.Views[n.scope].State == ViewOpen && d.Observed.Objects[id] == nil
}

// holdForLosses holds a prune that would lose something. Someone may remove the cause by hand,
// so it inspects the object again from time to time, and soon after the object changes.
func (d *decider) holdForLosses(n *node, inspect Action, progress *stepProgress) {
	attempt := d.Attempts[n.id]
	message := d.lossesOf(inspect, attempt.Inspection).Explain()
	if n.leavesGroup {
		message += ", and then its group removes its members in order, which approval does not"
	}
	progress.hold(message)
	pause := exponentialBackoff(inspectionValidity, attempt.Inspections-1, inspectionBackoffMax)
	if attempt.InspectedVersion != inspect.Live.ResourceVersion {
		pause = inspectionValidity
	}
	d.offer(inspect, attempt.InspectedAt.Add(pause))
}

// holdRecreation turns the failure of a `recreate` that would have lost something into a hold.
func (d *decider) holdRecreation(n *node, action Action, progress *stepProgress) {
	failure := d.Attempts[n.id].Failure
	if failure.WouldLose && action.Write.Recreates && !action.Disrupts && !action.Consent.Approved {
		progress.hold(failure.Message)
		progress.step.ID = RecreateStep(n.id)
	}
}

// RefuseRecreation returns the error of an update that needs its object deleted, when the deletion has these losses.
func RefuseRecreation(losses Losses) *Error {
	losses.Advice = "revert the change"
	return &Error{
		Class:     Rejected,
		Message:   "a field cannot change in place, and " + losses.Explain(),
		Immutable: true,
		WouldLose: true,
	}
}
