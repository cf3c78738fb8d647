package plan

import (
	"slices"
	"strings"

	"github.com/gitops-ops/gitops-ops/internal/model/object"
	"github.com/gitops-ops/gitops-ops/internal/model/policydata"
	"github.com/gitops-ops/gitops-ops/internal/model/release"
	"github.com/gitops-ops/gitops-ops/internal/model/status"
)

// PasswordStep returns the id of the step whose approval lets a Secret lose a key that a chart made up.
func PasswordStep(id object.ID) status.StepID { return status.PasswordStep.ID(id.String()) }

// rememberPasswords adds to a decision what earlier revisions knew of its made-up passwords.
// Stored data may outlive its workload, and a Secret's key may outlive its template.
func rememberPasswords(old *Entry, decision policydata.Decision) policydata.Decision {
	if old == nil || len(old.Decision.Unlocks) == 0 {
		return decision
	}
	dropped := old.droppedPasswords(decision.Object)
	if !decision.MadeUp && len(dropped) == 0 {
		return decision
	}
	decision.MadeUpKeys = slices.Sorted(slices.Values(slices.Concat(decision.MadeUpKeys, dropped)))
	all := slices.Concat(old.Decision.Unlocks, decision.Unlocks)
	decision.Unlocks = slices.Compact(slices.SortedFunc(slices.Values(all), object.ID.Compare))
	return decision
}

// droppedPasswords returns the made-up keys that a Secret was last given, and that a manifest lacks.
func (e *Entry) droppedPasswords(manifest object.Object) []string {
	has := func(secret object.Object, key string) bool {
		return object.Field(secret.Content, "data", key) != nil || object.Field(secret.Content, "stringData", key) != nil
	}
	last, _ := e.LastApplied()
	return slices.DeleteFunc(slices.Clone(e.Decision.MadeUpKeys), func(key string) bool {
		return !has(last, key) || has(manifest, key)
	})
}

// DropsPassword reports whether the entry's content lacks a made-up password that the live Secret has,
// and that stored data may need.
func (e *Entry) DropsPassword() bool {
	return e != nil && len(e.Decision.Unlocks) > 0 && len(e.droppedPasswords(e.Decision.Object)) > 0
}

// holdDroppedPassword holds the update of a Secret that would lose such a password. It reports whether it holds it.
// Unlike the hold of a prune, this one does not check whether the data still exists.
func (d *decider) holdDroppedPassword(n *node, entry *Entry, live *Live, progress *stepProgress) bool {
	isAllowed := entry.Decision.AllowsDataLoss() || d.Approved[PasswordStep(n.id)]
	if live == nil || n.createOnly || isAllowed || !entry.DropsPassword() {
		return false
	}
	keys := strings.Join(entry.droppedPasswords(entry.Decision.Object), ", ")
	progress.hold("it would lose the key " + keys + ", which a chart generated and which may unlock stored data: " +
		nameSome(entry.Decision.Unlocks) +
		"; to lose nothing, revert the change, or copy the value before approving" + howToAsk)
	progress.step.ID = PasswordStep(n.id)
	return true
}

// Unlocks returns the stored data that a made-up password in one of the record's objects may unlock.
// That is the claims of the object itself and of the workloads that read it. For a Secret other than a TLS certificate,
// it is also all stored data of the same chart.
func (r Record) Unlocks(id object.ID) []object.ID {
	entry := r.Entries[id]
	if entry.Decision.MadeUp || !id.IsSecret() {
		return entry.Decision.Unlocks
	}
	// A record that was stored before entries had MadeUp mentions such a Secret only in the render's warning.
	isAboutIt := func(warning string) bool { return strings.Contains(warning, id.String()+" differs at each render") }
	if !slices.ContainsFunc(r.Accepted.Warnings, isAboutIt) {
		return entry.Decision.Unlocks
	}
	decisions := make([]policydata.Decision, 0, len(r.Entries))
	for _, each := range r.Entries {
		decisions = append(decisions, each.Decision)
	}
	return release.Unlocks(id, nil, decisions)
}

// isKeptForItsPassword reports whether a departed object stays only because stored data may need its password.
// Such an object is no sign that its chart is installed.
func (e *Entry) isKeptForItsPassword() bool {
	return e != nil && e.Departed && len(e.Decision.Unlocks) > 0
}
